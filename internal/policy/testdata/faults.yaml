# Faults that take several rules, or the model too, to avoid.
rule: a cascade reaches what has to stay
cluster:
  release app/site: {Widget app/site: {}, Secret app/key: {keep: true, owners: [Widget app/site]}}
  release app/certs: {ConfigMap app/bundle: {owners: [Widget app/site]}}
cases:
  - name: an operator adopted a kept object and another release's
    run: app/site
    want: {Widget app/site: delete InManifest, Secret app/key: keep ResourcePolicy, ConfigMap app/bundle: keep NotSelected}
    anchor: [ConfigMap app/bundle, Secret app/key]
---
rule: records are restored into another namespace
cluster:
  release prod/books: {Deployment prod/books: {pods: 1}, ClusterRole books: {}, Secret shared/books: {}}
  release copy/books:
    installedIn: prod
    annotations: {helm-teardown/descendants: '{"version":1,"ownerless":["Secret/prod/orphan"]}'}
    Deployment prod/books: {absent: true}
    ClusterRole books: {absent: true}
    Secret shared/books: {absent: true}
  Secret prod/orphan: {}
cases:
  - name: the original has its own
    run: copy/books
    want:
      Deployment prod/books: keep NotSelected
      ClusterRole books: keep NotSelected
      Secret shared/books: keep NotSelected
      Secret prod/orphan: nothing
      Secret copy/sh.helm.release.v1.books.v1: delete Record
  - name: the original has lost its own, and Velero labelled the copy
    with: {release prod/books: {record: lost}, release copy/books: {labels: {velero.io/restore-name: monday}}}
    run: copy/books
    want: {Deployment prod/books: keep NotSelected, ClusterRole books: keep NotSelected, Secret shared/books: nothing}
---
rule: two operators serve one kind
cluster:
  release one/operator: {Deployment one/operator: {may: [Widget]}}
  release two/operator: {Deployment two/operator: {may: [Widget]}}
  Widget lab/either: {finalizers: [example.test/cleanup]}
cases:
  - name: one stays
    run: one/operator Strays=delete
    want: {Widget lab/either: nothing}
  - name: the one that stays is no release
    with: {release two/operator: {Deployment two/operator: {absent: true}}, Deployment three/operator: {may: [Widget]}}
    run: one/operator Strays=delete
    want: {Widget lab/either: nothing}
  - name: a wildcard grant makes no rival
    with: {release two/operator: {Deployment two/operator: {may: ["*"], image: bystander}}}
    run: one/operator Strays=delete
    want: {Widget lab/either: delete Stray}
---
rule: a grant on a built-in kind is taken for serving a finalizer
cluster:
  release ops/mesh: {Deployment ops/mesh: {may: [Service, Secret]}}
  Service default/kubernetes: {finalizers: [departed.test/cleanup]}
  Service lab/web: {finalizers: [departed.test/cleanup]}
  release lab/app: {Secret lab/login: {finalizers: [example.test/protect]}}
cases:
  - name: nothing is deleted for it
    run: all
    want: {Service default/kubernetes: keep PartOfCluster, Service lab/web: nothing}
    notes: {Service lab/web: with its finalizer departed.test/cleanup}
  - name: nothing is refused for it
    run: ops/mesh
  - name: a finalizer named after the workload's own group is a second sign
    with: {release ops/mesh: {crds: [Route.departed.test]}}
    run: ops/mesh Strays=delete
    want: {Service default/kubernetes: keep PartOfCluster, Service lab/web: delete Stray}
---
rule: outside infrastructure is destroyed
cluster:
  release ops/infra: {Deployment ops/infra: {may: [Terraform, Cluster, Database, list Secret]}}
  Terraform.infra.contrib.fluxcd.io lab/vpc: {finalizers: [finalizers.tf.contrib.fluxcd.io]}
  Cluster.cluster.x-k8s.io lab/edge: {finalizers: [cluster.cluster.x-k8s.io]}
  Database lab/orders: {finalizers: [example.test/drop]}
  Queue.sqs.services.k8s.aws lab/jobs: {finalizers: [finalizers.sqs.services.k8s.aws/Queue]}
cases:
  - name: it is kept and named, whether its controller is known, unknown or run by EKS
    run: all
    want: {Terraform lab/vpc: keep Data, Cluster lab/edge: keep Data, Database lab/orders: keep UnknownFinalizer, Queue lab/jobs: keep Data}
    notes: {Queue lab/jobs: "kept: data", Database lab/orders: "kept: possibly data"}
    running: [ops/infra]
  - name: it goes when asked
    run: all Data=delete
    want: {Terraform lab/vpc: delete Stray, Cluster lab/edge: delete Stray, Database lab/orders: delete Stray, Queue lab/jobs: delete Stray}
  - name: a harmless resource owns some
    with:
      release ops/packer: {Deployment ops/packer: {may: [Widget]}}
      Widget lab/a: {finalizers: [example.test/unpack]}
      Widget lab/b: {finalizers: [example.test/unpack]}
      Queue.sqs.services.k8s.aws lab/jobs: {owners: [Widget lab/a]}
      VolumeSnapshot lab/nightly: {owners: [Widget lab/b]}
    run: all
    want: {Widget lab/a: keep UnknownFinalizer, Widget lab/b: keep UnknownFinalizer}
    running: [ops/infra, ops/packer]
---
rule: a missing owner is taken for a deleted one
cluster:
  PVC lab/rows: {owners: [Database lab/orders], driver: ebs.csi.aws.com}
  Deployment kube-system/ebs: {image: aws-ebs-csi-driver, manager: eks}
  unserved: [Database]
cases:
  - name: keep rules come first
    run: all
    want: {PVC lab/rows: keep Data}
  - name: under Data delete it is not left to the garbage collector
    run: all Data=delete
    want: {PVC lab/rows: delete Stray}
  - name: what is already being deleted is waited for, although its owner's kind has gone
    with:
      release lab/app: {Database lab/orders: {absent: true}}
      Service lab/front: {owners: [Database lab/orders], terminating: true, finalizers: [service.kubernetes.io/load-balancer-cleanup]}
    run: lab/app
    want: {Service lab/front: await AlreadyDeleting}
---
rule: a claim has several users
cluster:
  release lab/kept: {Deployment lab/kept: {mounts: [PVC lab/files], pods: 1}}
  Pod lab/a-shell: {mounts: [PVC lab/files]}
  PVC lab/files: {}
cases:
  - name: the one that stays decides
    run: all Exclude=lab/kept Data=delete
    want: {PVC lab/files: keep InUse, Pod lab/a-shell: keep UsesData}
---
rule: a load balancer outlives the teardown
cluster:
  release kube-system/network:
    DaemonSet kube-system/agent: {image: cilium/cilium}
    Service kube-system/ingress: {spec: {type: LoadBalancer}}
  release ops/operator: {Deployment ops/operator: {may: [Database]}}
  Database lab/orders: {}
  PVC lab/orders: {owners: [Database lab/orders]}
  Service lab/orders: {owners: [Database lab/orders], spec: {type: LoadBalancer}}
cases:
  - name: the network's goes, and so does a kept database's
    run: all
    want:
      Service kube-system/ingress: delete LoadBalancer
      DaemonSet kube-system/agent: keep ClusterService
      Service lab/orders: delete LoadBalancer
      Database lab/orders: keep OwnsKept
---
rule: a release has lost its records
cluster:
  release lab/app: {record: lost, Deployment lab/app: {pods: 1}}
cases:
  - name: its pods are waited for all the same
    run: all
    want: {Deployment lab/app: delete Annotated, Pod lab/app-0: await GoesWithOwner}
    units: {Pod lab/app-0: lab/app}
---
rule: the report names what is not there, or leaves out what is
cluster:
  release lab/app: {Database lab/app: {}}
  StatefulSet lab/app: {owners: [Database lab/app], templates: [rows]}
  PVC lab/rows-app-0: {}
  PV released: {claim: PVC lab/long-gone, reclaim: Retain, driver: ebs.csi.aws.com}
cases:
  - name: a kept claim, and a volume that has none
    run: all
    notes: {PVC lab/rows-app-0: "kept: data", PV released: "kept: volume vol-released"}
  - name: the operator has deleted that claim
    with: {PVC lab/rows-app-0: {terminating: true}}
    run: all
    notes: {PVC lab/rows-app-0: none}
---
rule: a volume of an in-tree provisioner outlives the CSI driver that replaced it
cluster:
  release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
  PV rows:
    claim: PVC lab/rows
    driver: kubernetes.io/aws-ebs
    annotations: {pv.kubernetes.io/migrated-to: ebs.csi.aws.com}
    spec: {csi: null, awsElasticBlockStore: {volumeID: vol-1}}
cases:
  - name: the driver waits until it has deleted the volume
    run: ops/ebs
    want: {PV rows: await FollowsItsObject}
  - name: a claim that stays needs that driver
    with: {PVC lab/rows: {}}
    run: ops/ebs
    blockers: [KeptObjectBlocks PersistentVolumeClaim lab/rows]
---
rule: two manifests have an object, and no annotation says whose it is
cluster:
  release shop/a: {Secret shop/login: {absent: true}}
  release shop/b: {Secret shop/login: {absent: true}}
  Secret shop/login: {}
cases:
  - name: it stays with the second
    run: shop/a
    want: {Secret shop/login: keep NotSelected}
  - name: it stays with the first
    run: shop/b
    want: {Secret shop/login: keep NotSelected}
  - name: it goes if both do
    run: all
    want: {Secret shop/login: delete InManifest}
---
rule: a pod in no release holds a claim that is only waited for
cluster:
  release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}
  Deployment shop/export: {mounts: [PVC shop/rows-db-0], pods: 1}
  PVC shop/rows-db-0: {driver: disks.test, terminating: true}
cases:
  - name: the claim goes with its StatefulSet
    with: {release shop/db: {StatefulSet shop/db: {templates: [rows]}}, PVC shop/rows-db-0: {terminating: false, owners: [StatefulSet shop/db]}}
    run: all
    want: {PVC shop/rows-db-0: await GoesWithOwner, Deployment shop/export: delete HoldsClaim}
  - name: somebody deleted the claim, and the settings delete data
    run: all Data=delete
    want: {PVC shop/rows-db-0: await AlreadyDeleting, Deployment shop/export: delete HoldsClaim}
  - name: if they keep data, the pod stays and the claim is not waited for
    run: all
    want: {PVC shop/rows-db-0: nothing, Deployment shop/export: nothing}
    running: [ops/disks]
  - name: a StatefulSet without a pod does not hold it
    with: {Deployment shop/export: {absent: true, pods: 0}, StatefulSet shop/db: {templates: [rows]}}
    run: all Data=delete
    want: {PVC shop/rows-db-0: await AlreadyDeleting, StatefulSet shop/db: nothing}
---
rule: a deployer that stays puts back what goes
cluster:
  release shop/web: {ConfigMap shop/web: {}}
cases:
  - name: an Application without its cascade finalizer still syncs
    with:
      release argo/apps: {Application argo/door: {spec: {syncPolicy: {automated: {}}}}}
      Service lab/door: &door {spec: {type: LoadBalancer}, labels: {argocd.argoproj.io/instance: door}}
    run: all Exclude=argo/apps
    want: {Service lab/door: delete LoadBalancer}
    blockers: [OutOfScopeBlocks Application argo/door]
  - name: unless it is synced by hand
    with: {release argo/apps: {Application argo/door: {}}, Service lab/door: *door}
    run: all Exclude=argo/apps
    want: {Service lab/door: delete LoadBalancer}
  - name: a Kustomization would apply another again, and that one a HelmRelease
    with:
      release flux/sync: {Kustomization flux/root: {}}
      Kustomization flux/apps: {labels: {kustomize.toolkit.fluxcd.io/name: root, kustomize.toolkit.fluxcd.io/namespace: flux}}
      HelmRelease shop/web: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}}
    run: all Exclude=flux/sync
    want: {HelmRelease shop/web: "delete Deploys, detach", Kustomization flux/apps: "delete Deploys, detach"}
    blockers: [OutOfScopeBlocks Kustomization flux/root]
  - name: a kro instance made a HelmRelease, or any other stray
    with:
      Widget lab/stack: {finalizers: [kro.run/finalizer]}
      Widget lab/nodes: {finalizers: [kro.run/finalizer]}
      HelmRelease shop/web: {labels: {kro.run/instance-id: Widget.example.test/lab/stack}}
      Deployment ops/karpenter: {image: karpenter/controller}
      NodePool main: {labels: {kro.run/instance-id: Widget.example.test/lab/nodes}}
    run: all
    want: {HelmRelease shop/web: "delete Deploys, detach", NodePool main: delete Capacity}
    pause: [Widget lab/stack, Widget lab/nodes]
---
rule: the garbage collector deletes a GitOps object before it is detached
cluster:
  release apps/parent: {Widget apps/set: {}}
  HelmRelease apps/child: {owners: [Widget apps/set], finalizers: [finalizers.fluxcd.io]}
  release apps/child: {ConfigMap apps/child: {}}
cases:
  - name: its owner leaves it in place
    run: apps/parent Exclude=apps/child
    want: {Widget apps/set: "delete InManifest, orphan", HelmRelease apps/child: "delete GoesWithOwner, detach, after Widget apps/set"}
  - name: there is no need if it goes first
    run: all
    want: {Widget apps/set: delete InManifest, HelmRelease apps/child: "delete Deploys, detach"}
---
rule: a client is taken for a controller that EKS runs
cluster:
  DBInstance.rds.services.k8s.aws payments/orders: {finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}
cases:
  - name: it may update the resource, but not its status
    with: {release tools/portal: {Deployment tools/portal: {may: [DBInstance]}}}
    run: tools/portal Strays=delete Data=delete
    want: {DBInstance payments/orders: nothing}
  - name: a release that ships the CRD is the controller
    with: {release ack/rds: {crds: [DBInstance], Deployment ack/rds: {may: [DBInstance]}}}
    run: ack/rds Strays=delete Data=delete
    want: {DBInstance payments/orders: delete Stray}
---
rule: a claim is taken for a StatefulSet's by its name
cluster:
  release shop/db: {StatefulSet shop/db: {templates: [rows], spec: {replicas: 2}}}
cases:
  - name: one that somebody applied has to have a replica's number
    with: {PVC shop/rows-db-1: {manager: kubectl}, PVC shop/rows-db-20260115: {manager: kubectl}, PVC shop/rows-db-7: {}}
    run: shop/db Data=delete
    want: {PVC shop/rows-db-1: delete MadeByRelease, PVC shop/rows-db-20260115: nothing, PVC shop/rows-db-7: delete MadeByRelease}
---
rule: records in another namespace are taken for a copy
cluster:
  release flux/web: {installedIn: shop, labels: {velero.io/restore-name: move}, Deployment shop/web: {labels: {velero.io/restore-name: move}}}
cases:
  - name: a HelmRelease names restored records
    with: {HelmRelease flux/web: {spec: {releaseName: web, targetNamespace: shop}}}
    run: flux/web Strays=delete
    want: {Deployment shop/web: delete InManifest, HelmRelease flux/web: "delete Deploys, detach"}
  - name: without one, the report says what stays
    run: flux/web
    want: {Deployment shop/web: nothing}
    notes: {flux/web: "look like a copy of those of shop/web, so these stay: Deployment shop/web"}
---
rule: a wildcard is taken for a grant on the status
cluster:
  DBInstance.rds.services.k8s.aws payments/orders: {finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}
cases:
  - name: a client whose grant covers the whole API group
    with:
      release tools/portal:
        Deployment tools/portal: {may: [ConfigMap]}
        ClusterRole rds: {rules: [{apiGroups: [rds.services.k8s.aws], resources: ["*"], verbs: [get, list, create, update, patch, delete]}]}
        ClusterRoleBinding rds: {roleRef: {name: rds}, subjects: [{kind: ServiceAccount, namespace: tools, name: portal}]}
    run: tools/portal Strays=delete Data=delete
    want: {DBInstance payments/orders: nothing}
---
rule: two releases have a hook of one name
cluster:
  release shop/a: {Job shop/migrate: {hook: pre-upgrade}}
  release shop/b: {Job shop/migrate: {hook: pre-upgrade}}
cases:
  - name: a Job that may be the hook of a release that stays
    run: shop/a
    want: {Job shop/migrate: keep NotSelected}
---
rule: a CRD is taken to orphan what it owns
cluster:
  release ops/operator: {CRD Widget: {}}
cases:
  - name: what it owns is anchored
    with: {PVC lab/rows: {owners: [CRD Widget]}}
    run: all
    want: {CRD Widget: delete InManifest, PVC lab/rows: keep Data}
    anchor: [PVC lab/rows]
---
rule: a claim is taken for scratch space because of its owner's kind
cluster:
  release shop/db: {StatefulSet shop/db: {templates: [data]}}
cases:
  - name: a pod owns it, but not for an ephemeral volume
    with: {Pod lab/driver: {mounts: [PVC lab/driver-results]}, PVC lab/driver-results: {owners: [Pod lab/driver]}}
    run: all
    want: {PVC lab/driver-results: keep Data}
  - name: a StatefulSet owns it, but has no template for it
    with: {PVC shop/backups: {owners: [StatefulSet shop/db]}}
    run: shop/db
    want: {PVC shop/backups: keep Data, StatefulSet shop/db: delete InManifest}
    anchor: [PVC shop/backups]
---
rule: a controller in a Rollout is not seen
cluster:
  release ops/first: {Deployment ops/first: {may: [Widget]}}
  Rollout lab/second: {}
  ReplicaSet lab/second: {owners: [Rollout lab/second]}
  Pod lab/second: {owners: [ReplicaSet lab/second], may: [Widget]}
  Widget lab/blue: {finalizers: [example.test/cleanup]}
cases:
  - name: what it may serve is not deleted
    run: ops/first Strays=delete
    want: {Widget lab/blue: nothing}
---
rule: a kind is spelt as for kubectl
cluster:
  release shop/web: {Widget shop/main: {}}
cases:
  - name: in the plural
    run: all KeepKinds=widgets.example.test
    want: {Widget shop/main: keep KeptKind}
    notes: {"-": none}
  - name: with its version
    run: all KeepKinds=Widget.v1.example.test
    want: {Widget shop/main: keep KeptKind}
