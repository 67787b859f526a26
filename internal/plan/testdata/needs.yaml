rule: beforeNeeds
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {may: [Widget], mounts: [Secret ops/licence]}
    Secret ops/licence: {}
  release shop/app:
    Widget shop/main: {finalizers: [example.test/cleanup]}
    ConfigMap shop/settings: {}
cases:
  - name: all of a release goes before its controller's
    edges: [shop/app > ops/operator finalizer]
    now: [delete Widget shop/main]
    says: ["its Widget shop/main carries example.test/cleanup, and ops/operator ships its CRD"]
    order: [Widget shop/main < ConfigMap shop/settings < Deployment ops/operator = Secret ops/licence]
  - name: a stray goes at once, beside the releases
    run: all Data=delete
    with:
      Widget lab/trial: {finalizers: [example.test/cleanup]}
    now: [delete Widget lab/trial, delete Widget shop/main]
    says: ['release: ops/operator in phase "", held by cluster']
  - name: a release that needs nothing does not wait
    with:
      release blog/blog: {ConfigMap blog/theme: {}}
    now: [delete ConfigMap blog/theme, delete Widget shop/main]
    run: ops/operator> shop/app> blog/blog>
  - name: an object that is already terminating still holds its controller
    with:
      release shop/app: {Widget shop/main: {terminating: true}}
    now: [wait Widget shop/main]
  - name: a controller that stays orders nothing
    run: shop/app
    edges: []
  - name: the object goes before what the controller mounts from another release
    with:
      release ops/operator: {Deployment ops/operator: {mounts: [Secret ops/token]}}
      release ops/tokens: {Secret ops/token: {}}
    edges: [shop/app > ops/operator finalizer, shop/app > ops/tokens finalizer]
  - name: a controller in the table is found by its permissions, where no record has its CRDs
    with:
      release cloud/umbrella: {Deployment cloud/topics: {may: [Topic.sns.services.k8s.aws]}}
      release mail/mail:
        Topic.sns.services.k8s.aws mail/bounces: {finalizers: [finalizers.sns.services.k8s.aws/Topic]}
    edges: [mail/mail > cloud/umbrella evidence, shop/app > ops/operator finalizer]
  - name: a wildcard grant is only a guess
    with:
      release cd/deployer: {Deployment cd/deployer: {may: ["*"]}}
      release blog/blog:
        ConfigMap blog/theme: {finalizers: [unknown.test/hold]}
    says: ["edge: blog/blog > cd/deployer"]
    order: [ConfigMap blog/theme < Deployment cd/deployer]
  - name: a workload that may only read the kind is no controller
    with:
      release ops/viewer: {Deployment ops/viewer: {may: [get Widget]}}
    edges: [shop/app > ops/operator finalizer]
---
rule: beforeNeeds
cluster:
  release ops/operator:
    crds: [Farm, Crop]
    Deployment ops/operator: {may: [Farm]}
  release land/farm:
    Farm land/north: {}
  Deployment land/reaper: {may: [Crop], owners: [Farm land/north]}
cases:
  - name: an object goes before the resource that runs its controller, in one release and in two
    with:
      release land/farm:
        Crop land/wheat: {finalizers: [example.test/harvest]}
      release land/plot:
        Crop land/barley: {finalizers: [example.test/harvest]}
    order: [Crop land/barley < Farm land/north, Crop land/wheat < Farm land/north < Deployment land/reaper]
  - name: so does one that the same resource owns
    with:
      Crop land/rye: {finalizers: [example.test/harvest], owners: [Farm land/north]}
    order: [Crop land/rye < Farm land/north]
  - name: an object goes before the stray that runs its controller
    with:
      Farm land/south: {finalizers: [example.test/sell]}
      Deployment land/miller: {may: [Mill], owners: [Farm land/south]}
      release town/mill:
        Mill town/old: {finalizers: [example.test/stop]}
    order: [Mill town/old < Farm land/south < Deployment ops/operator]
    run: all Data=delete
  - name: a controller in no release outlives its objects when the whole cluster goes
    with:
      Deployment tools/keeper: {may: [Hive], manager: kubectl}
      Hive land/east: {finalizers: [example.test/swarm]}
    order: [Hive land/east]
    never: [Deployment tools/keeper]
    run: all Data=delete
---
rule: beforeNeeds
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {may: [Widget]}
  release red/team:
    Widget red/main: {finalizers: [example.test/cleanup]}
    Role red/manager: {}
    RoleBinding red/manager: &grant
      roleRef: {kind: Role, name: manager}
      subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]
  release blue/team:
    Widget blue/main: {finalizers: [example.test/cleanup]}
  release blue/access:
    Role blue/manager: {}
    RoleBinding blue/manager: *grant
cases:
  - name: a role that a tenant gives the controller is needed only in that namespace
    edges: [blue/team > blue/access finalizer, blue/team > ops/operator finalizer, red/team > ops/operator finalizer]
    omits: [cycle]
  - name: a role that the controller's own release has elsewhere is needed everywhere
    with:
      release ops/operator:
        Role locks/manager: {}
        RoleBinding locks/manager: *grant
    order: [Widget red/main < Role locks/manager]
---
rule: beforeNeeds
cluster:
  release xp/crossplane:
    Deployment xp/crossplane: {image: crossplane/crossplane}
  release xp/packages:
    Provider.pkg.crossplane.io aws: {}
  release xp/accounts:
    ProviderConfig.aws.test main: {finalizers: [in-use.crossplane.io]}
  release shop/files:
    Bucket.aws.test photos: {finalizers: [finalizer.managedresource.crossplane.io]}
cases:
  - name: each stage is gone before the next
    order: [Bucket photos < ProviderConfig main < Provider aws < Deployment xp/crossplane]
    says: ["its Bucket photos has to be gone before crossplane can remove any Provider"]
  - name: a stage that is empty is passed over
    with:
      release xp/accounts: {ProviderConfig.aws.test main: {absent: true}}
    order: [Bucket photos < Provider aws]
  - name: objects that own one of a later stage do not wait for each other
    with:
      release shop/sites:
        Site east: {finalizers: [composite.apiextensions.crossplane.io]}
        Site west: {finalizers: [composite.apiextensions.crossplane.io]}
      ProviderConfig.aws.test east: {finalizers: [in-use.crossplane.io], owners: [Site east]}
      ProviderConfig.aws.test west: {finalizers: [in-use.crossplane.io], owners: [Site west]}
    now: [delete Bucket photos, delete Site east, delete Site west]
---
rule: beforeNeeds
cluster:
  release ceph/operator:
    Deployment ceph/operator: {image: rook/ceph}
  release ceph/cluster:
    CephCluster.ceph.rook.io ceph/main: {finalizers: [cephcluster.ceph.rook.io]}
    CephBlockPool.ceph.rook.io ceph/fast: {finalizers: [cephblockpool.ceph.rook.io]}
cases:
  - name: a volume goes before the storage system that it is in
    with:
      release shop/db: {PVC shop/data: {}}
      PV disk: {claim: PVC shop/data, driver: ceph.rbd.csi.ceph.com}
    order: [PV disk < CephBlockPool ceph/fast < CephCluster ceph/main]
  - name: so does a snapshot
    run: all Data=delete
    with: &snapshot
      VolumeSnapshot shop/nightly: {}
      VolumeSnapshotContent nightly:
        spec:
          driver: ceph.rbd.csi.ceph.com
          deletionPolicy: Delete
          volumeSnapshotRef: {namespace: shop, name: nightly, uid: VolumeSnapshot.snapshot.storage.k8s.io/shop/nightly}
    order: [VolumeSnapshot shop/nightly < VolumeSnapshotContent nightly < CephBlockPool ceph/fast]
  - name: a snapshot that stays keeps the storage system
    with: *snapshot
    never: [CephBlockPool ceph/fast, CephCluster ceph/main]
  - name: a bucket goes before its object store
    run: all Data=delete
    with: &bucket
      release ceph/cluster:
        CephObjectStore.ceph.rook.io ceph/files: {finalizers: [cephobjectstore.ceph.rook.io]}
      ObjectBucketClaim.objectbucket.io shop/photos: {finalizers: [objectbucket.io/finalizer]}
    order: [ObjectBucketClaim shop/photos < CephObjectStore ceph/files]
  - name: a bucket that stays keeps the store that would wait for it
    with: *bucket
    holds: {CephObjectStore ceph/files: [ObjectBucketClaim shop/photos]}
    never: [CephObjectStore ceph/files, ObjectBucketClaim shop/photos]
  - name: a volume of another driver is not in it
    with:
      release shop/db: {PVC shop/data: {}}
      PV disk: {claim: PVC shop/data, driver: ebs.csi.aws.com}
    edges: [ceph/cluster > ceph/operator finalizer]
---
rule: beforeNeeds
cluster:
  release csi/driver:
    CSIDriver disks.test: {}
    DaemonSet csi/node: {}
cases:
  - name: a pod with an inline volume goes first, in the driver's release and in another
    with:
      release csi/driver:
        Deployment csi/console: {driver: disks.test, pods: 1}
      release shop/app:
        Deployment shop/web: {driver: disks.test, pods: 1}
    edges: [shop/app > csi/driver finalizer]
    order: [Pod shop/web-0 < Pod csi/console-0 < DaemonSet csi/node = CSIDriver disks.test]
  - name: a claim and its volume go first
    with:
      release shop/app: {PVC shop/data: {}}
      PV disk: {claim: PVC shop/data, driver: disks.test}
    order: [PVC shop/data < PV disk < DaemonSet csi/node]
  - name: the driver is left running if the claim stays
    with:
      release shop/app:
        StatefulSet shop/db: {templates: [data], pods: 1}
      PVC shop/data-db-0: {driver: disks.test}
    order: [Pod shop/db-0]
    never: [PVC shop/data-db-0, DaemonSet csi/node]
  - name: a volume of another driver gives no edge, nor does a StorageClass
    with:
      release shop/app:
        Deployment shop/web: {driver: other.test, pods: 1}
        StorageClass fast: {provisioner: disks.test}
    edges: []
---
rule: beforeNeeds
cluster:
  release shop/storage: {PVC shop/files: {}}
cases:
  - name: the release that mounts a claim goes before the one that holds it
    with:
      release shop/app:
        Deployment shop/web: {mounts: [PVC shop/files], pods: 1}
    edges: [shop/app > shop/storage finalizer]
    order: [Pod shop/web-0 < PVC shop/files]
  - name: a pod in no release that holds the claim goes first when the whole cluster goes
    with:
      Pod shop/helper: {mounts: [PVC shop/files]}
    order: [Pod shop/helper < PVC shop/files]
    says: ["removal: Pod shop/helper"]
  - name: a claim goes before the release that holds its volume
    with:
      release disks/disks: {PV disk: {claim: PVC shop/files, reclaim: Retain}}
    edges: [shop/storage > disks/disks finalizer]
  - name: a claim of the same name in another namespace gives no edge
    with:
      release blog/app:
        Deployment blog/web: {mounts: [PVC blog/files], pods: 1}
    edges: []
---
rule: beforeNeeds
cluster:
  release ops/converter:
    Service ops/convert: {selects: converter}
    Deployment ops/converter: {}
  release ops/kinds:
    CRD Widget: {calls: Service ops/convert}
  release shop/app:
    Widget shop/main: {}
cases:
  - name: a resource without a finalizer goes before the webhook, and so does its CRD
    order: [Widget shop/main < CRD Widget < Deployment ops/converter = Service ops/convert]
    says: ["its Widget shop/main needs the conversion webhook behind Service ops/convert"]
  - name: a CRD without objects needs no conversion
    with:
      release shop/app: {Widget shop/main: {absent: true}}
    edges: []
  - name: a webhook whose Service is not there orders nothing
    with:
      release ops/converter: {Service ops/convert: {absent: true}}
    edges: [shop/app > ops/kinds evidence]
---
rule: beforeWhatTakesItAlong
cluster:
  release shop/app:
    Job shop/goodbye: {hook: pre-delete, absent: true}
  release shop/adopter: {ConfigMap shop/parent: {}}
cases:
  - name: an object that another release's has adopted goes after its own release's hooks
    with:
      release shop/app: {Secret shop/key: {owners: [ConfigMap shop/parent]}}
    order: [run-hook Job shop/goodbye < Secret shop/key < ConfigMap shop/parent]
  - name: a dependent that no manifest holds gives no edge
    with:
      Secret shop/key: {owners: [ConfigMap shop/parent]}
    edges: []
---
rule: copiesFirst
cluster:
  release live/books: {ConfigMap live/books: {}}
  release trial/books:
    installedIn: live
    Job trial/goodbye: {hook: pre-delete, absent: true}
cases:
  - name: a copy runs its hooks while the original still has its records
    run: trial/books live/books
    order: [run-hook Job trial/goodbye < Secret live/sh.helm.release.v1.books.v1]
---
rule: beforeWhatTakesItAlong
cluster:
  release base/base:
    Namespace shop: {}
    CRD Widget: {}
cases:
  - name: a release goes before the Namespace that it is in
    with:
      release shop/app: {ConfigMap shop/settings: {}}
    edges: [shop/app > base/base evidence]
    order: [ConfigMap shop/settings < Secret shop/sh.helm.release.v1.app.v1 < Namespace shop]
  - name: a resource goes before its CRD, even against the chart list
    run: blog/app base/base Strays=delete
    with:
      release blog/app: {Widget blog/main: {}}
    order: [Widget blog/main < CRD Widget]
  - name: what only goes with the Namespace does not hold it back
    with:
      ConfigMap shop/scratch: {manager: kubectl}
    order: [Namespace shop < Secret base/sh.helm.release.v1.base.v1, ConfigMap shop/scratch]
    says: ["removal: ConfigMap shop/scratch"]
  - name: a release elsewhere gives no edge
    with:
      release blog/app: {ConfigMap blog/settings: {}}
    edges: []
---
rule: beforeNeeds
cluster:
  release ops/operator:
    crds: [Report, Archive]
    Deployment ops/operator: {may: [Report, Archive]}
  release shop/keys: {Secret shop/login: {}}
  release shop/archive:
    Archive shop/cold: {spec: {passwordSecretRef: {name: login}}}
cases:
  - name: an object with a finalizer goes before the Secret that it names through another
    with:
      release shop/app:
        Report shop/sales: {finalizers: [example.test/withdraw], spec: {archiveName: cold}}
    order: [Report shop/sales < Archive shop/cold, Report shop/sales < Secret shop/login]
    says: ["its Report shop/sales has a finalizer and refers to Secret shop/login"]
  - name: an object without one needs nothing that it names
    edges: [shop/archive > ops/operator evidence]
  - name: a name in a field of another meaning is no reference
    with:
      release shop/app:
        Report shop/sales: {finalizers: [example.test/withdraw], spec: {title: login, owner: cold}}
    edges: [shop/app > ops/operator finalizer, shop/archive > ops/operator evidence]
  - name: a stray goes before the release's object that is held for its sake
    with:
      release shop/archive:
        Archive shop/cold: {finalizers: [example.test/in-use]}
      Job lab/export: {}
      Report lab/export:
        finalizers: [example.test/in-use]
        owners: [Job lab/export]
        spec: {archiveRef: {namespace: shop, name: cold}}
    holds: {Archive shop/cold: [Report lab/export]}
    order: [Job lab/export < Report lab/export < Archive shop/cold]
    run: all Data=delete
  - name: a Gateway that was applied by hand goes before the class that it holds
    with:
      release edge/proxy: {Deployment edge/proxy: {may: [GatewayClass]}}
      GatewayClass public: {finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}
      Gateway web/door: {spec: {gatewayClassName: public}}
      Service edge/door: {owners: [GatewayClass public], spec: {type: LoadBalancer}}
    holds: {GatewayClass public: [Gateway web/door]}
    order: [Gateway web/door < GatewayClass public < Deployment edge/proxy, Service edge/door]
  - name: an object goes before the resource that defines its kind, under an operator with a wildcard grant
    with:
      release maker/maker:
        crds: [Mould]
        Deployment maker/maker: {may: ["*"]}
      release maker/moulds:
        Mould bricks: {finalizers: [example.test/made], spec: {makes: {kind: Brick}}}
      release yard/wall:
        Brick yard/first: {finalizers: [example.test/made]}
    order: [Brick yard/first < Mould bricks < Deployment maker/maker]
---
rule: beforeNeeds
cluster:
  release ops/operator: {crds: [Widget, Gadget], Deployment ops/operator: {may: [Widget, Gadget]}}
  release shop/app: {Widget shop/main: {finalizers: [example.test/cleanup]}}
cases:
  - name: a workload
    with:
      release shop/app: {Widget shop/main: {spec: {targetRef: {kind: Deployment, name: web}}}}
      release shop/web: {Deployment shop/web: {}}
    order: [Widget shop/main < Deployment shop/web]
  - name: a claim
    with:
      release shop/app: {Widget shop/main: {spec: {claimName: dumps}}}
      release shop/disk: {PVC shop/dumps: {}}
    order: [Widget shop/main < PVC shop/dumps]
  - name: a Secret whose namespace has a field of its own
    with:
      release shop/app: {Widget shop/main: {spec: {secretName: login, secretNamespace: vault}}}
      release vault/keys: {Secret vault/login: {}}
    order: [Widget shop/main < Secret vault/login]
  - name: a Secret named with its namespace
    with:
      release shop/app: {Widget shop/main: {spec: {secretRef: vault/login}}}
      release vault/keys: {Secret vault/login: {}}
    order: [Widget shop/main < Secret vault/login]
  - name: a resource at cluster scope names a Secret in its operator's namespace
    with:
      release shop/app: {Gadget issuer: {finalizers: [example.test/cleanup], spec: {secretRef: {name: login}}}}
      release ops/keys: {Secret ops/login: {}}
    order: [Gadget issuer < Secret ops/login]
---
rule: beforeNeeds
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget, Namespace]}}
cases:
  - name: an object goes before the part of its controller's aggregated role that covers it
    with:
      release shop/app: {Widget shop/main: {finalizers: [example.test/cleanup]}}
      ClusterRole whole: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
      ClusterRoleBinding whole: {roleRef: {name: whole}, subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]}
      release ops/plugin: {ClusterRole part: {labels: {part: "yes"}, rules: [{apiGroups: [example.test], resources: [widgets], verbs: [update]}]}}
      release ops/other: {ClusterRole other: {labels: {part: "yes"}, rules: [{apiGroups: [other.test], resources: [things], verbs: [update]}]}}
    edges: [shop/app > ops/operator finalizer, shop/app > ops/plugin finalizer]
  - name: a Namespace goes before the controller in its own release
    with:
      release ops/operator: {Namespace tenant: {finalizers: [example.test/evict]}, ConfigMap tenant/limits: {}}
    order: [ConfigMap tenant/limits < Namespace tenant < Deployment ops/operator]
---
rule: hooksBeforeNeeds
cluster:
  release ops/badges: {CSIDriver badges.test: {}, DaemonSet ops/badges: {}}
cases:
  - name: a hook with an inline volume
    with:
      release shop/app:
        Job shop/backup: {hook: post-delete, absent: true, spec: {template: {spec: {volumes: [{csi: {driver: badges.test}}]}}}}
    edges: [shop/app > ops/badges finalizer]
  - name: a hook that mounts another release's claim
    with:
      release shop/app: {Job shop/backup: {hook: post-delete, absent: true, mounts: [PVC shop/dumps]}}
      release shop/disk: {PVC shop/dumps: {driver: badges.test}}
    edges: [shop/app > ops/badges finalizer, shop/app > shop/disk finalizer, shop/disk > ops/badges finalizer]
  - name: a hook runs before the Secrets that its pod reads, whoever holds or makes them
    with:
      release shop/app: {Job shop/backup: {hook: pre-delete, absent: true, mounts: [Secret shop/held, Secret shop/made]}}
      release shop/keys: {Secret shop/held: {}}
      release ops/secrets: {Deployment ops/secrets: {image: external-secrets/external-secrets}}
      ExternalSecret.external-secrets.io shop/made: {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup]}
      Secret shop/made: {owners: [ExternalSecret shop/made]}
    order: [run-hook Job shop/backup < Secret shop/held, run-hook Job shop/backup < ExternalSecret shop/made]
---
rule: hooksBeforeNeeds
cluster:
  release data/postgres: {StatefulSet data/postgres: {}, Service data/postgres: {selects: postgres}}
  release shop/cache: {Deployment shop/redis: {}, Service shop/redis: {selects: redis}}
  release shop/app: {Job shop/backup: {hook: pre-delete, absent: true}}
cases:
  - name: a hook runs before the server at a URL in its environment
    with:
      release shop/app:
        Job shop/backup: {spec: {template: {spec: {containers: [{env: [{name: DB, value: "postgres://app@postgres.data.svc.cluster.local:5432/shop"}]}]}}}}
    order: [run-hook Job shop/backup < StatefulSet data/postgres = Service data/postgres]
  - name: a script names one pod, and a Service in the hook's own namespace
    with:
      release shop/app:
        Job shop/backup: {spec: {template: {spec: {initContainers: [{command: [sh, -c, "pg_dump -h postgres-0.postgres.data; redis-cli -h redis save."]}]}}}}
    now: [run-hook Job shop/backup]
  - name: a hook that waits for a Service to go does not call it
    with:
      release shop/app: {Job shop/backup: {spec: {template: {spec: {containers: [{command: [kubectl, wait, --for=delete, service, redis]}]}}}}}
    now: &all [delete Deployment shop/redis, delete Service data/postgres, delete Service shop/redis, delete StatefulSet data/postgres, run-hook Job shop/backup]
  - name: a short name does not reach another namespace, and a public one reaches none
    with:
      release shop/app: {Job shop/backup: {spec: {template: {spec: {containers: [{args: [postgres, "https://redis.example.com", postgres.data.example.com]}]}}}}}
    now: *all
  - name: an operator runs that server for a resource
    with:
      release data/orders: {Database data/orders: {}}
      Service data/orders-rw: {owners: [Database data/orders]}
      release shop/app: {Job shop/backup: {hook: post-delete, spec: {template: {spec: {containers: [{args: [--host=orders-rw.data]}]}}}}}
    run: shop/app> data/orders>
    order: [run-hook Job shop/backup < Database data/orders]
---
rule: hooksBeforeNeeds
cluster:
  release shop/app:
    ServiceAccount shop/backup: {}
    Job shop/backup: {hook: pre-delete, absent: true, spec: {template: {spec: {serviceAccountName: backup}}}}
  release ops/roles: {ClusterRole backups: {rules: [{apiGroups: [velero.io], resources: [backups], verbs: [create]}]}}
  release ops/velero: {crds: [Schedule], Deployment ops/velero: {may: [Schedule]}}
  Schedule.velero.io ops/nightly: {absent: true}
cases:
  - name: nothing ties them together
    order: [ClusterRole backups = Deployment ops/velero = run-hook Job shop/backup]
  - name: a hook runs before its binding, that binding's role, and the operator of what that role names
    with:
      release shop/access:
        RoleBinding shop/backup: &binding {roleRef: {kind: ClusterRole, name: backups}, subjects: [{kind: ServiceAccount, name: backup}]}
    order: [run-hook Job shop/backup < RoleBinding shop/backup = ClusterRole backups = Deployment ops/velero]
  - name: that operator's own resources wait too, but nothing else of those releases does
    with:
      release shop/access: {RoleBinding shop/backup: *binding}
      release ops/velero: {Schedule ops/weekly: {}, Service ops/door: {spec: {type: LoadBalancer}}}
      release ops/roles: {Ingress ops/site: {finalizers: [ingress.k8s.aws/resources]}}
    run: shop/app> shop/access> ops/velero> ops/roles>
    now: [delete Ingress ops/site, delete Service ops/door, run-hook Job shop/backup]
  - name: the binding is a hook too
    with:
      release shop/app: {RoleBinding shop/backup: {<<: *binding, hook: pre-delete, absent: true}}
    order: [run-hook Job shop/backup < ClusterRole backups = Deployment ops/velero]
  - name: so is the role
    with:
      release shop/app: {Role shop/backup: {hook: pre-delete, absent: true, rules: [{apiGroups: [velero.io], resources: [backups], verbs: [get]}]}}
    order: [run-hook Job shop/backup < Deployment ops/velero]
  - name: a hook runs before its identity in AWS, although that names its ServiceAccount
    with:
      release shop/identity:
        PodIdentityAssociation.eks.services.k8s.aws shop/backup:
          finalizers: [finalizers.eks.services.k8s.aws/PodIdentityAssociation]
          spec: {namespace: shop, serviceAccount: backup}
    order: [run-hook Job shop/backup < PodIdentityAssociation shop/backup < ServiceAccount shop/backup]
  - name: a hook runs before the SecretProviderClass of its volume, and before that provider
    with:
      release shop/app: {Job shop/backup: {spec: {template: {spec: {volumes: [{csi: {volumeAttributes: {secretProviderClass: login}}}]}}}}}
      release shop/login: {SecretProviderClass.secrets-store.csi.x-k8s.io shop/login: {}}
      release ops/provider: {DaemonSet ops/provider: {image: aws-secrets-manager/secrets-store-csi-driver-provider-aws}}
    order: [run-hook Job shop/backup < SecretProviderClass shop/login, run-hook Job shop/backup < DaemonSet ops/provider]
  - name: a hook runs before its ServiceAccount's pull secret
    with:
      release shop/app: {ServiceAccount shop/backup: {imagePullSecrets: [{name: registry}]}}
      release shop/registry: {Secret shop/registry: {}}
    order: [run-hook Job shop/backup < Secret shop/registry]
  - name: even if that account is a hook too
    with:
      release shop/app: {ServiceAccount shop/backup: {imagePullSecrets: [{name: registry}], hook: pre-delete, absent: true}}
      release shop/registry: {Secret shop/registry: {}}
    order: [run-hook Job shop/backup < Secret shop/registry]
  - name: a hook that is a custom resource runs before what it names
    with:
      release shop/app: {Export shop/last: {hook: pre-delete, absent: true, spec: {storeRef: {kind: Store, name: vault}}}}
      release shop/store: {Store shop/vault: {}}
    order: [run-hook Export shop/last < Store shop/vault]
---
rule: the stack's manifests
cluster:
  manifest Ops: {Namespace ops: {}}
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}}
  manifest Main:
    Widget ops/main: {finalizers: [example.test/cleanup]}
cases:
  - name: the resource goes before its operator, and that before its Namespace
    edges: ["ops/operator > stack:Ops evidence", "stack:Main > ops/operator finalizer", "stack:Main > stack:Ops evidence"]
    order: [Widget ops/main < Deployment ops/operator < Namespace ops]
    says: [all that it holds goes with it]
  - name: so it does if one manifest has both
    with:
      manifest Main: {Widget ops/main: {absent: true}}
      manifest Ops: {Widget ops/second: {finalizers: [example.test/cleanup]}}
    order: [Widget ops/second < Deployment ops/operator < Namespace ops]
---
rule: a known operator's own helper
cluster:
  release kafka/strimzi: {crds: [Kafka, KafkaTopic], Deployment kafka/strimzi: {image: strimzi/operator, may: [Kafka, KafkaTopic]}}
  release streams/kafka:
    Kafka.kafka.strimzi.io streams/events: {}
    KafkaTopic.kafka.strimzi.io streams/orders: {finalizers: [strimzi.io/topic-operator]}
  Deployment streams/entity-operator: {owners: [Kafka streams/events], mayHere: [KafkaTopic]}
cases:
  - name: a topic goes before the Kafka that runs its controller
    order: [KafkaTopic streams/orders < Kafka streams/events < Deployment kafka/strimzi]
---
rule: what a hook left in the stack's Namespace
cluster:
  manifest Shop: {Namespace shop: {}}
  release shop/base: {Deployment shop/base: {}}
  release shop/app:
    Deployment shop/app: {}
    ServiceAccount shop/migrator: {hook: pre-install}
cases:
  - name: it does not keep its release from going first
    run: shop/base shop/app
    order: [Deployment shop/app < Deployment shop/base < Namespace shop]
    omits: [cycle]
---
rule: a controller relies on objects in another chart
cluster:
  release kube-system/balancers:
    Deployment kube-system/balancers: {image: eks/aws-load-balancer-controller, spec: {template: {spec: {serviceAccountName: balancers}}}}
    ServiceAccount kube-system/balancers: {annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::1:role/balancers"}}
  release shop/app: {Ingress shop/web: {finalizers: [ingress.k8s.aws/resources]}}
cases:
  - name: its IAM role outlasts the load balancer
    with:
      release ops/roles:
        Role.iam.services.k8s.aws ops/balancers: {status: {ackResourceMetadata: {arn: "arn:aws:iam::1:role/balancers"}}}
    edges: [shop/app > kube-system/balancers finalizer, shop/app > ops/roles finalizer]
  - name: so does its pod identity
    with:
      release ops/roles:
        PodIdentityAssociation.eks.services.k8s.aws ops/balancers: {spec: {namespace: kube-system, serviceAccount: balancers}}
    order: [Ingress shop/web < PodIdentityAssociation ops/balancers]
  - name: so does a NetworkPolicy that selects its pods, and no other
    with:
      release ops/egress: {NetworkPolicy.networking.k8s.io kube-system/out: {spec: {podSelector: {matchLabels: {app: balancers}}}}}
      release ops/other: {NetworkPolicy.networking.k8s.io kube-system/other: {spec: {podSelector: {matchLabels: {app: other}}}}}
    edges: [shop/app > kube-system/balancers finalizer, shop/app > ops/egress finalizer]
---
rule: GitHub's runner scale set
cluster:
  release ops/arc: {Deployment ops/arc: {image: gha-runner-scale-set-controller}}
  release ci/runners:
    AutoscalingRunnerSet.actions.github.com ci/runners: {finalizers: [autoscalingrunnerset.actions.github.com/finalizer], spec: {githubConfigSecret: token}}
    Secret ci/token: {finalizers: [actions.github.com/cleanup-protection]}
  AutoscalingListener.actions.github.com ops/listener:
    finalizers: [autoscalinglistener.actions.github.com/finalizer]
    spec: {autoscalingRunnerSetNamespace: ci, autoscalingRunnerSetName: runners}
  Pod ops/listener: {image: gha-runner-scale-set-controller, owners: [AutoscalingListener ops/listener]}
cases:
  - name: its listener neither keeps it nor passes for its controller
    order: [AutoscalingRunnerSet ci/runners < Secret ci/token < Deployment ops/arc]
---
rule: Argo CD is in the middle of a sync
cluster:
  release argo/argo: {Deployment argo/controller: {image: argoproj/argocd}}
  Job shop/migrate: {finalizers: [argocd.argoproj.io/hook-finalizer], terminating: true}
cases:
  - name: its hook is let go
    now: [strip-finalizer Job shop/migrate, wait Job shop/migrate]
    says: [argocd.argoproj.io/hook-finalizer guards nothing]
---
rule: ACK's resources have one name
cluster:
  release shop/network:
    InternetGateway.ec2.services.k8s.aws shop/main: {finalizers: [finalizers.ec2.services.k8s.aws/InternetGateway]}
    RouteTable.ec2.services.k8s.aws shop/main: {finalizers: [finalizers.ec2.services.k8s.aws/RouteTable], spec: {routes: [{gatewayRef: {from: {name: main}}}]}}
    Subnet.ec2.services.k8s.aws shop/main: {finalizers: [finalizers.ec2.services.k8s.aws/Subnet], spec: {routeTableRefs: [{from: {name: main}}]}}
    NATGateway.ec2.services.k8s.aws shop/main: {finalizers: [finalizers.ec2.services.k8s.aws/NATGateway], spec: {subnetRef: {from: {name: main}}}}
cases:
  - name: a reference that fits two of them yields in a cycle
    newer: [RouteTable shop/main, Subnet shop/main]
    order: [NATGateway shop/main < Subnet shop/main < RouteTable shop/main < InternetGateway shop/main]
