rule: keepUnknownFinalizers
cluster:
  release ops/operator: {Deployment ops/operator: {may: [Widget]}}
  Widget shop/main: {finalizers: [example.test/cleanup]}
cases:
  - name: the resource stays, and its operator is left running
    run: all
    want: {Widget shop/main: keep UnknownFinalizer, Deployment ops/operator: keep LeftRunning, Secret ops/sh.helm.release.v1.operator.v1: delete Record}
    running: [ops/operator]
    notes:
      Widget shop/main: add Widget.example.test to DeleteKinds
      ops/operator: "left running, since Widget shop/main stays and carries example.test/cleanup"
      Deployment ops/operator: none
  - name: it stays even if nothing serves it
    with: {release ops/operator: {Deployment ops/operator: {may: []}}}
    run: all
    want: {Widget shop/main: keep UnknownFinalizer, Deployment ops/operator: delete InManifest}
  - name: one that an earlier release marked as possible data still stays
    with: {Widget shop/main: {annotations: {helm-teardown/possible-data: '{"version":1}'}}}
    run: all
    want: {Widget shop/main: keep UnknownFinalizer}
    running: [ops/operator]
  - name: DeleteKinds lets it go
    run: all DeleteKinds=Widget.example.test
    want: {Widget shop/main: delete Stray, Deployment ops/operator: delete InManifest}
  - name: on a shared cluster the Strays setting decides
    run: ops/operator Strays=delete
    want: {Widget shop/main: delete Stray}
  - name: the table knows a kind to be harmless
    with: &keda
      Widget shop/main: {absent: true}
      release ops/keda: {Deployment ops/keda: {image: kedacore/keda}}
      ScaledObject.keda.sh shop/web: {finalizers: [finalizer.keda.sh]}
    run: all
    want: {ScaledObject shop/web: delete Stray}
  - name: an unknown owner is not deleted for a harmless resource's sake
    with: {<<: *keda, ScaledObject.keda.sh shop/web: {finalizers: [finalizer.keda.sh], owners: [Gadget shop/top]}, Gadget shop/top: {}}
    run: all
    want: {Gadget shop/top: nothing, ScaledObject shop/web: nothing}
    running: [ops/keda]
  - name: a harmless resource stays if strays do
    with: *keda
    run: all Strays=block
    want: {ScaledObject shop/web: nothing}
    running: [ops/keda]
  - name: one that a load balancer object owns goes with that
    with: {Widget shop/main: {owners: [Gateway shop/front]}, Gateway shop/front: {}}
    run: all
    want: {Gateway shop/front: delete LoadBalancer, Widget shop/main: await GoesWithOwner}
  - name: an ApplicationSet without a finalizer is no data
    with:
      Widget shop/main: {absent: true}
      ApplicationSet argo/all: {}
      Application argo/one: {owners: [ApplicationSet argo/all], finalizers: [resources-finalizer.argocd.argoproj.io]}
    run: all
    want: {ApplicationSet argo/all: "delete Deploys, detach", Application argo/one: "delete Deploys, detach"}
  - name: a sensor does not hold its bus
    with:
      Widget shop/main: {absent: true}
      release ops/events: {Deployment ops/events: {image: argoproj/argo-events}, EventBus.argoproj.io ops/default: {finalizers: [eventbus-controller]}}
      Sensor.argoproj.io ops/push: {finalizers: [sensor-controller]}
    run: all
    want: {Sensor ops/push: delete Stray, EventBus ops/default: delete InManifest}
---
rule: what is left running
cluster:
  release ops/operator:
    Namespace ops: {}
    CRD Widget: {}
    Deployment ops/operator: {may: [Widget], mounts: [Secret ops/login], pods: 1}
    ConfigMap ops/flags: {}
  release ops/secrets: {Secret ops/login: {}, Secret ops/other: {}}
  Widget shop/main: {finalizers: [example.test/cleanup]}
cases:
  - name: all of its release, and what it needs of another
    run: all
    want:
      ConfigMap ops/flags: keep LeftRunning
      Pod ops/operator-0: keep LeftRunning
      Secret ops/login: keep NeededByKept
      Secret ops/other: delete InManifest
    running: [ops/operator]
  - name: but not its load balancers, its custom resources, or a claim with the workload that mounts it
    with:
      release ops/operator:
        Service ops/console: {spec: {type: LoadBalancer}}
        Widget ops/sample: {finalizers: [example.test/cleanup]}
        PVC ops/charts: {}
        Deployment ops/museum: {mounts: [PVC ops/charts]}
    run: all
    want: {Service ops/console: delete InManifest, Widget ops/sample: delete InManifest, PVC ops/charts: delete InManifest, Deployment ops/museum: delete InManifest}
    running: [ops/operator]
  - name: the controller's own claim stays, and so its driver runs on too
    with:
      release ops/operator: {Deployment ops/operator: {mounts: [PVC ops/state]}, PVC ops/state: {driver: disks.test}}
      release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}
    run: all
    want: {PVC ops/state: keep InUse, DaemonSet ops/disks: keep LeftRunning}
    running: [ops/disks, ops/operator]
  - name: a driver for an undeclared pod's inline volume
    with: {Widget shop/main: {absent: true}, release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}, Pod lab/app: {driver: disks.test}}
    run: all
    want: {Pod lab/app: nothing}
    running: [ops/disks]
  - name: on a shared cluster that is refused
    with: {release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}, Pod lab/app: {driver: disks.test}}
    run: ops/disks Strays=delete
    blockers: [OutOfScopeBlocks Pod lab/app]
  - name: a conversion webhook for a resource without a finalizer
    with: &converts
      Widget shop/main: {finalizers: []}
      release ops/operator: {CRD Widget: {calls: Service ops/convert}, Service ops/convert: {selects: operator}}
      Namespace shop: {}
    run: all KeepKinds=Widget.example.test
    running: [ops/operator]
  - name: it goes on running once the drain has evicted that webhook
    with:
      Widget shop/main: {absent: true}
      release ops/operator:
        CRD Widget: {calls: Service ops/convert}
        Service ops/convert: {selects: operator}
        Deployment ops/operator: {annotations: {helm-teardown/left-running: '{"version":1}'}}
      gaps: {Widget: WebhookFailed}
    run: all
    running: [ops/operator]
  - name: a controller that another resource runs keeps that resource
    with:
      release shop/broker: {Broker shop/broker: {}}
      Deployment shop/topics: {owners: [Broker shop/broker], may: [Topic]}
      Topic shop/orders: {finalizers: [topics.test/cleanup]}
    run: all
    want: {Broker shop/broker: keep NeededByKept}
    running: [ops/operator, shop/broker]
  - name: without its records it is still known by what it was marked with
    with:
      release ops/operator: {Deployment ops/operator: {absent: true}, CRD Widget: {absent: true}, record: lost}
      CRD Widget: {}
      Deployment ops/operator: {release: ops/operator, annotations: {helm-teardown/left-running: '{"version":1,"crds":["widgets.example.test"]}'}}
    run: all
    want: {Deployment ops/operator: keep LeftRunning}
    running: [ops/operator]
  - name: an excluded release is refused even so
    with: {release shop/web: {Widget shop/theirs: {finalizers: [example.test/cleanup]}}}
    run: all Exclude=shop/web
    running: [ops/operator]
    blockers: [OutOfScopeBlocks Widget shop/theirs]
---
rule: keepWhatIsStored
cluster:
  release kafka/shop: {KafkaTopic.kafka.strimzi.io kafka/orders: {finalizers: [strimzi.io/topic-operator]}}
  Kafka.kafka.strimzi.io kafka/events: {}
  Deployment kafka/topics: {owners: [Kafka kafka/events], may: [KafkaTopic]}
  PVC kafka/rows: {owners: [Kafka kafka/events]}
cases:
  - name: a declared topic stays with the volume that it is stored on
    run: all
    want: {KafkaTopic kafka/orders: keep StoredOnKept}
  - name: on a shared cluster the Kafka is in use, so its topic goes
    run: kafka/shop
    want: {KafkaTopic kafka/orders: delete InManifest}
  - name: it goes with that data
    run: all Data=delete
    want: {KafkaTopic kafka/orders: delete InManifest, Kafka kafka/events: delete Stray}
---
rule: retainVolumes
cluster:
  release shop/db: {StatefulSet shop/db: {templates: [rows]}}
  PVC shop/rows-db-0: {}
  PV rows: {claim: PVC shop/rows-db-0, driver: disks.test}
  PVC lab/theirs: {}
  PV theirs: {claim: PVC lab/theirs, driver: disks.test}
cases:
  - name: every kept volume, with the whole cluster
    run: all
    retain: [PV rows, PV theirs]
  - name: only the release's own, on a shared one
    run: shop/db
    retain: [PV rows]
  - name: and those that its operator is known to delete
    with: {release shop/db: {Widget lab/sql: {finalizers: [percona.com/delete-pxc-pvc]}}}
    run: shop/db
    retain: [PV rows, PV theirs]
  - name: and those beside a stray whose finalizer is not known, since Helm would not have set that off
    with:
      release shop/db: {crds: [Widget], Deployment shop/operator: {may: [Widget]}}
      Widget lab/sql: {finalizers: [example.test/cleanup]}
    run: shop/db Strays=delete
    want: {Widget lab/sql: delete Stray}
    retain: [PV rows, PV theirs]
  - name: but not beside one whose finalizer is known
    with:
      release shop/db: {Deployment shop/balancers: {image: aws-load-balancer-controller}}
      TargetGroupBinding.elbv2.k8s.aws lab/web: {finalizers: [elbv2.k8s.aws/resources]}
    run: shop/db Strays=delete
    want: {TargetGroupBinding lab/web: delete Stray}
    retain: [PV rows]
  - name: and those of a stray's workload
    with:
      release shop/db: {crds: [Widget], Deployment shop/operator: {may: [Widget]}}
      Widget lab/sql: {finalizers: [example.test/cleanup]}
      StatefulSet lab/sql: {owners: [Widget lab/sql], mounts: [PVC lab/theirs]}
    run: shop/db Strays=delete Data=delete
    want: {Widget lab/sql: delete Stray, PVC shop/rows-db-0: delete MadeByRelease}
    retain: [PV theirs]
  - name: not what was there before a stack that is rolled back
    with: {PVC lab/theirs: {created: 2026-01-01T00:00:00Z}}
    run: all rollback
    retain: [PV rows]
  - name: a snapshot's content
    with:
      VolumeSnapshot shop/nightly: {}
      VolumeSnapshotContent nightly:
        spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: shop, name: nightly, uid: VolumeSnapshot.snapshot.storage.k8s.io/shop/nightly}}
    run: all
    retain: [PV rows, PV theirs, VolumeSnapshotContent nightly]
  - name: if that is refused the teardown goes on, and says so
    run: shop/db
    refused: [PV rows]
    notes: {PV rows: could not be set to Retain}
  - name: it is done only once
    with: &retained {PV rows: {reclaim: Retain, annotations: {helm-teardown/retained: '{"version":1}'}}}
    run: shop/db
  - name: a later teardown that deletes the claim takes it back
    with: *retained
    run: shop/db Data=delete
    want: {PVC shop/rows-db-0: delete MadeByRelease, PV rows: await GoesWithOwner}
    unretain: [PV rows]
  - name: it is not taken back for a volume in no release if strays stay
    with: {PVC shop/rows-db-0: {absent: true}, PV rows: {reclaim: Retain, annotations: {helm-teardown/retained: '{"version":1}'}}}
    run: all Data=delete Strays=block
    want: {PV rows: nothing}
    retain: [PV theirs]
  - name: nor is a policy that the user set
    with: {PV rows: {reclaim: Retain}}
    run: shop/db Data=delete
    want: {PVC shop/rows-db-0: delete MadeByRelease, PV rows: nothing}
---
rule: keepOwnAccess
cluster:
  release ops/platform:
    ClusterRole admins: {}
    ClusterRoleBinding admins: {roleRef: {name: admins}, subjects: [{kind: Group, name: sso-admins}]}
    ClusterRoleBinding everybody: {roleRef: {name: view}, subjects: [{kind: Group, name: "system:authenticated"}]}
    ServiceAccount ops/runner: {}
    ConfigMap kube-system/aws-auth: {}
cases:
  - name: the binding of one of the caller's groups
    run: all
    caller: [ada, sso-admins, "system:authenticated"]
    want:
      ClusterRoleBinding admins: keep OwnAccess
      ClusterRole admins: keep OwnAccess
      ConfigMap kube-system/aws-auth: keep OwnAccess
      ClusterRoleBinding everybody: delete InManifest
    notes: {ClusterRoleBinding admins: its own access}
  - name: the caller's ServiceAccount
    run: ops/platform
    caller: ["system:serviceaccount:ops:runner"]
    want: {ServiceAccount ops/runner: keep OwnAccess, ClusterRoleBinding admins: delete InManifest}
  - name: a master needs no binding
    run: all
    caller: [ada, sso-admins, "system:masters"]
    want: {ClusterRoleBinding admins: delete InManifest}
---
rule: a run keeps what its plan kept
cluster:
  release shop/web: {PVC shop/files: {}}
cases:
  - name: the pod that mounted a claim has ended since
    run: shop/web
    promised: [PVC shop/files]
    want: {PVC shop/files: keep Promised}
---
rule: what a Namespace always has
cluster:
  release shop/tenant: {ServiceAccount shop/default: {}}
cases:
  - name: it goes with its Namespace
    with: {release shop/tenant: {Namespace shop: {}}}
    run: shop/tenant
    want: {ServiceAccount shop/default: await GoesWithHolder}
  - name: it is named if that stays
    run: shop/tenant
    want: {ServiceAccount shop/default: nothing}
    notes: {ServiceAccount shop/default: would only make it again}
---
rule: a left-running operator's CRDs are in another chart
cluster:
  release ops/crds: {CRD Database: {}, CRD MariaDB: {}, CRD User: {}}
  release ops/operator: {Deployment ops/operator: {may: [Database, MariaDB, User]}}
  Database.k8s.mariadb.com shop/orders: {finalizers: [database.k8s.mariadb.com/finalizer]}
  MariaDB.k8s.mariadb.com shop/absent: {absent: true}
  User.k8s.mariadb.com shop/absent: {absent: true}
cases:
  - name: they stay with the operator
    run: all
    want: {CRD Database: keep EnclosesKept, CRD MariaDB: keep NeededByKept, CRD User: keep NeededByKept}
    running: [ops/operator]
---
rule: a declared Kafka runs the controller of a kept topic
cluster:
  release ops/strimzi: {crds: [Kafka, KafkaTopic], Deployment ops/strimzi: {may: [Kafka, KafkaTopic]}}
  release shop/kafka:
    Kafka.kafka.strimzi.io shop/main: {}
    KafkaTopic.kafka.strimzi.io shop/orders: {finalizers: [strimzi.io/topic-operator]}
  Deployment shop/main-entity-operator: {owners: [Kafka shop/main], mayHere: [KafkaTopic]}
  Pod shop/main-0: {owners: [Kafka shop/main], mounts: [PVC shop/data-main-0]}
  PVC shop/data-main-0: {}
cases:
  - name: the Kafka stays, since its topic operator goes with it
    run: all
    want: {Kafka shop/main: keep NeededByKept, KafkaTopic shop/orders: keep StoredOnKept}
    running: [ops/strimzi, shop/kafka]
  - name: so does its node pool, which is all that ties the topic to the claim
    with:
      release shop/kafka: {KafkaNodePool.kafka.strimzi.io shop/brokers: {}}
      Pod shop/main-0: {owners: [KafkaNodePool shop/brokers]}
    run: all
    want: {KafkaNodePool shop/brokers: keep NeededByKept, KafkaTopic shop/orders: keep StoredOnKept}
    running: [ops/strimzi, shop/kafka]
  - name: on a shared cluster the Kafka cannot go while another release has a topic in it
    with:
      release shop/kafka: {KafkaTopic.kafka.strimzi.io shop/orders: {absent: true}}
      release shop/billing: {KafkaTopic.kafka.strimzi.io shop/invoices: {finalizers: [strimzi.io/topic-operator]}}
    run: shop/kafka
    blockers: [OutOfScopeBlocks KafkaTopic shop/invoices]
    says: [which Deployment shop/main-entity-operator serves]
---
rule: a kept resource names a Secret by its name and a key
cluster:
  release shop/db: {Secret shop/admin: {}}
  DBInstance.rds.services.k8s.aws shop/orders:
    finalizers: [finalizers.rds.services.k8s.aws/DBInstance]
    spec: {masterUserPassword: {namespace: shop, name: admin, key: password}}
cases:
  - name: the Secret stays
    run: all
    want: {DBInstance shop/orders: keep Data, Secret shop/admin: keep NeededByKept}
---
rule: a Crossplane claim was applied by hand
cluster:
  release xp/config:
    ProviderConfig.aws.test default: {finalizers: [in-use.crossplane.io], spec: {credentials: {secretRef: {namespace: xp, name: login}}}}
    Secret xp/login: {}
  Database.platform.test shop/ledger: {finalizers: [finalizer.apiextensions.crossplane.io]}
  XDatabase.platform.test ledger:
    finalizers: [composite.apiextensions.crossplane.io]
    spec: {claimRef: {apiVersion: platform.test/v1, kind: Database, namespace: shop, name: ledger}}
  Instance.aws.test ledger: {owners: [XDatabase ledger], finalizers: [finalizer.managedresource.crossplane.io]}
cases:
  - name: the advice names all the kinds that keep each other
    run: all
    notes:
      Database shop/ledger: &kinds add Database.platform.test and Instance.aws.test and XDatabase.platform.test to DeleteKinds
      Instance ledger: *kinds
  - name: on a shared cluster its ProviderConfig stays with its Secret
    run: xp/config
    want: {ProviderConfig default: keep BehindData, Secret xp/login: keep NeededByKept}
---
rule: a workload of a release that is left running owns a resource with a finalizer
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}, Job ops/train: {}}
  Widget shop/main: {finalizers: [example.test/cleanup]}
  Ticket ops/train: {owners: [Job ops/train], finalizers: [queue.test/in-use]}
cases:
  - name: the report names that resource
    run: all
    running: [ops/operator]
    notes: {Ticket ops/train: "kept: owned by Job ops/train"}
---
rule: a claim of a release that is left running turns out to stay
cluster:
  release shop/app:
    crds: [Widget]
    Deployment shop/operator: {may: [Widget]}
    Deployment shop/web: {mounts: [PVC shop/files]}
    PVC shop/files: {}
  Widget lab/trial: {finalizers: [example.test/cleanup]}
cases:
  - name: its workload goes if the claim does
    run: all
    want: {Deployment shop/web: delete InManifest, PVC shop/files: delete InManifest}
    running: [shop/app]
  - name: and stays if the claim is kept later than the release was
    with: {Pod shop/debug: {mounts: [PVC shop/files]}}
    run: all Strays=block
    want: {Deployment shop/web: keep LeftRunning, PVC shop/files: keep InUse}
    running: [shop/app]
---
rule: a kept database of ACK refers to a chart's resources
cluster:
  release shop/infra:
    Key.kms.services.k8s.aws shop/disk: {finalizers: [finalizers.kms.services.k8s.aws/Key]}
    Key.kms.services.k8s.aws shop/other: {finalizers: [finalizers.kms.services.k8s.aws/Key]}
    SecurityGroup.ec2.services.k8s.aws shop/access: {finalizers: [finalizers.ec2.services.k8s.aws/SecurityGroup]}
  DBInstance.rds.services.k8s.aws shop/orders:
    finalizers: [finalizers.rds.services.k8s.aws/DBInstance]
    spec: {kmsKeyRef: {from: {name: disk}}, vpcSecurityGroupRefs: [{from: {name: access}}]}
cases:
  - name: its key and its security group stay
    run: all
    want: &needed {Key shop/disk: keep NeededByKept, SecurityGroup shop/access: keep NeededByKept, Key shop/other: delete InManifest}
  - name: so they do on a shared cluster
    run: shop/infra
    want: *needed
---
rule: a controller deletes an object with another that does not own it
cluster:
  release ops/rook: {Deployment ops/rook: {image: rook/ceph}}
  release shop/app:
    ObjectBucketClaim.objectbucket.io shop/files: {finalizers: [objectbucket.io/finalizer]}
  ObjectBucket.objectbucket.io files: {finalizers: [objectbucket.io/finalizer], spec: {claimRef: {kind: ObjectBucketClaim, namespace: shop, name: files}}}
cases:
  - name: it goes with that, and keeps nothing
    run: all
    want: {ObjectBucket files: await GoesWithOwner, ObjectBucketClaim shop/files: delete InManifest}
---
rule: the need for a release cannot be seen once its records have gone
cluster:
  release shop/app:
    record: lost
    Deployment shop/operator: {annotations: {helm-teardown/left-running: '{"version":1}'}}
    Secret shop/settings: {}
cases:
  - name: the same run goes on leaving all of it running
    run: all
    promised: [Deployment shop/operator]
    want: {Deployment shop/operator: keep Promised, Secret shop/settings: keep LeftRunning}
    running: [shop/app]
  - name: a later one removes it
    run: all
    want: {Deployment shop/operator: delete Annotated, Secret shop/settings: delete Annotated}
---
rule: the stack takes away the conversion webhook of a resource for which a second operator is left running
cluster:
  CRD Widget: {calls: Service ops/convert}
  release team/operator: {Deployment team/operator: {may: [Widget], annotations: {helm-teardown/left-running: '{"version":1}'}}}
  gaps: {Widget: WebhookFailed}
cases:
  - name: that operator still stays
    run: all
    running: [team/operator]
---
rule: a pod that stays has scratch space
cluster:
  release ops/cache: {Deployment ops/cache: {keep: true}}
  Pod ops/cache-0: {owners: [Deployment ops/cache], spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {}}}]}}
  PVC ops/cache-0-scratch: {owners: [Pod ops/cache-0]}
  PV scratch: {claim: PVC ops/cache-0-scratch, driver: disks.test}
cases:
  - name: its claim is not called kept
    run: all
    notes: {PVC ops/cache-0-scratch: none, PV scratch: lasts only as long as that pod}
---
rule: the garbage collector is about to delete the controller of a kept resource
cluster:
  release shop/app: {Broker shop/main: {absent: true}, ConfigMap shop/settings: {}}
  Deployment shop/topics: {owners: [Broker shop/main], may: [Topic]}
  Topic shop/orders: {finalizers: [topics.test/cleanup]}
  seenGone: [Broker shop/main]
cases:
  - name: its release is not left running for that
    run: all
    want: {ConfigMap shop/settings: delete InManifest}
