rule: keepDependents
cluster:
  release shop/web:
    Widget shop/main: {keep: true}
    Secret shop/listed: {owners: [Widget shop/main]}
  Service shop/door: {owners: [Widget shop/main], spec: {type: LoadBalancer}}
cases:
  - name: apart from what a selected release holds, and load balancers
    run: all
    want: {Service shop/door: delete LoadBalancer, Secret shop/listed: delete InManifest}
  - name: what it manages too
    with:
      Ingress lab/door: {keep: true, finalizers: [ingress.k8s.aws/resources]}
      TargetGroupBinding.elbv2.k8s.aws lab/door: {labels: {ingress.k8s.aws/stack-namespace: lab, ingress.k8s.aws/stack-name: door}}
      ConfigMap shop/part: {owners: [Widget shop/main]}
    run: shop/web
    want: {TargetGroupBinding lab/door: keep ResourcePolicy, ConfigMap shop/part: keep ResourcePolicy}
  - name: the load balancer of a kept Gateway stays
    with: {Gateway shop/front: {keep: true}, Service shop/door: {owners: [Gateway shop/front]}}
    run: all
    want: {Service shop/door: keep ResourcePolicy}
    notes: {Service shop/door: "warning: stays, and so does its load balancer"}
---
rule: keepWhatWouldTakeItAlong
cluster:
  release ops/keda: {Deployment ops/keda: {image: kedacore/keda}}
  Widget.keda.sh shop/main: {finalizers: [finalizer.keda.sh]}
  StatefulSet shop/main: {owners: [Widget shop/main]}
  PVC shop/rows: {owners: [StatefulSet shop/main]}
cases:
  - name: all the way up
    run: all
    want: {PVC shop/rows: keep Data, StatefulSet shop/main: keep OwnsKept, Widget shop/main: keep OwnsKept}
    notes: {Widget shop/main: "the owner of StatefulSet shop/main, which stays"}
    running: [ops/keda]
  - name: not if another owner stays
    with: {PVC shop/rows: {owners: [StatefulSet shop/main, Secret shop/anchor]}, Secret shop/anchor: {keep: true}}
    run: all
    want: {PVC shop/rows: keep ResourcePolicy, Widget shop/main: delete Stray}
  - name: unless that owner is being deleted
    with: {PVC shop/rows: {owners: [StatefulSet shop/main, Secret shop/anchor]}, Secret shop/anchor: {keep: true, terminating: true}}
    run: all
    want: {Widget shop/main: keep OwnsKept}
    running: [ops/keda]
  - name: owners that form a cycle
    with: {Widget shop/main: {owners: [PVC shop/rows]}}
    run: all
    want: {Widget shop/main: keep OwnsKept, PVC shop/rows: keep Data}
    running: [ops/keda]
---
rule: keepWhatWouldTakeItAlong
cluster:
  release shop/stack: {Widget shop/stack: {finalizers: [kro.run/finalizer]}}
  PVC shop/rows: {labels: {kro.run/instance-id: Widget.example.test/shop/stack}}
cases:
  - name: kro would delete a claim that it made
    run: all
    want: {PVC shop/rows: keep Data, Widget shop/stack: keep DeletesKept}
  - name: both go under Data delete
    run: all Data=delete
    want: {PVC shop/rows: delete Stray, Widget shop/stack: delete InManifest}
  - name: the claim is another instance's
    with: {PVC shop/rows: {labels: {kro.run/instance-id: another}}}
    run: all
    want: {Widget shop/stack: delete InManifest}
  - name: it made the Namespace of a claim
    with: {PVC shop/rows: {absent: true}, Namespace lab: &made {labels: {kro.run/instance-id: Widget.example.test/shop/stack}}, PVC lab/rows: {}}
    run: all
    want: {Widget shop/stack: keep DeletesKept}
  - name: it made an Application that applied a claim
    with: &application {PVC shop/rows: {absent: true}, Application argo/lab: *made, PVC lab/rows: {labels: {argocd.argoproj.io/instance: lab}}}
    run: shop/stack
    want: {Widget shop/stack: keep DeletesKept}
  - name: with the whole cluster that Application is detached first
    with: *application
    run: all
    want: {Widget shop/stack: delete InManifest, Application argo/lab: "delete Deploys, detach"}
  - name: it made the Namespace of a release that was not selected
    with: {PVC shop/rows: {absent: true}, Namespace lab: *made, release lab/wiki: {ConfigMap lab/wiki: {}}}
    run: shop/stack
    want: {Widget shop/stack: keep DeletesKept}
  - name: a Crossplane claim stays if what it composed made the Namespace of a claim
    with: &composed
      PVC shop/rows: {absent: true}
      release shop/stack: {Env shop/lab: {finalizers: [finalizer.apiextensions.crossplane.io]}}
      XEnv lab:
        finalizers: [composite.apiextensions.crossplane.io]
        spec: {claimRef: {apiVersion: example.test/v1, kind: Env, namespace: shop, name: lab}}
      Object.kubernetes.crossplane.io lab: {owners: [XEnv lab], spec: {forProvider: {manifest: {apiVersion: v1, kind: Namespace}}}}
      PVC lab/rows: {}
    run: shop/stack
    want: {Env shop/lab: keep DeletesKept, XEnv lab: keep DeletesKept, Object lab: keep DeletesKept}
  - name: also with the whole cluster
    with: *composed
    run: all
    want: {Env shop/lab: keep DeletesKept, Object lab: keep DeletesKept}
---
rule: keepWhatWouldTakeItAlong
cluster:
  release shop/web: {Namespace shop: {}, CRD Widget: {}}
  ServiceAccount shop/default: {}
cases:
  - name: the Namespace and the CRD
    with: {Widget shop/main: {keep: true}}
    run: all
    want: {Namespace shop: keep EnclosesKept, CRD Widget: keep EnclosesKept}
  - name: not for an object that every namespace has
    run: all KeepKinds=ServiceAccount
    want: {Namespace shop: delete InManifest}
---
rule: keepWhatItNeeds
cluster:
  release shop/web: {PVC shop/files: {}, Deployment shop/web: {mounts: [PVC shop/files]}}
  release shop/report: {Deployment shop/report: {mounts: [PVC shop/files]}}
cases:
  - name: one of its users stays, even with no pod running
    run: shop/web Data=delete
    want: {PVC shop/files: keep InUse, Deployment shop/web: delete InManifest}
  - name: all of its users go
    run: shop/web shop/report
    want: {PVC shop/files: delete InManifest}
---
rule: keepWhatUsesData
cluster:
  release ops/keda: {Deployment ops/keda: {image: kedacore/keda}}
  Widget.keda.sh shop/main: {finalizers: [finalizer.keda.sh]}
  StatefulSet shop/main: {owners: [Widget shop/main], templates: [rows], pods: 1}
  PVC shop/rows-main-0: {}
cases:
  - name: a database that does not own its claims
    run: all
    want: {StatefulSet shop/main: keep UsesData, Widget shop/main: keep OwnsKept}
    running: [ops/keda]
  - name: a claim whose name only resembles the set's
    with: {PVC shop/rows-main-0: {absent: true}, PVC shop/rows-main-old: {}}
    run: all
    want: {Widget shop/main: delete Stray, PVC shop/rows-main-old: keep Data}
---
rule: keepWhatItNeeds
cluster:
  release shop/db:
    PV static: {claim: PVC shop/rows-db-0, reclaim: Retain}
    StatefulSet shop/db: {templates: [rows]}
    PVC shop/cache: {}
  PVC shop/rows-db-0: {}
  PV dynamic: {claim: PVC shop/cache, driver: disks.test}
cases:
  - name: a manifest's volume stays with a kept claim
    run: all
    want: {PV static: keep Bound, PV dynamic: await GoesWithOwner}
    notes: {PV static: volume vol-static of claim shop/rows-db-0}
  - name: a kept volume is retained if its driver would delete it with its claim
    with: {PV dynamic: {keep: true}}
    run: all
    want: {PVC shop/cache: delete InManifest}
    retain: [PV dynamic]
  - name: unless it already is
    with: {PV dynamic: {keep: true, reclaim: Retain}}
    run: all
    want: {PVC shop/cache: delete InManifest}
  - name: so is a static volume that its driver might delete
    with:
      release shop/db: {PVC shop/imported: {}}
      PV imported: {claim: PVC shop/imported, keep: true, driver: disks.test, annotations: {pv.kubernetes.io/provisioned-by: ""}}
    run: all
    want: {PVC shop/imported: delete InManifest}
    retain: [PV imported]
---
rule: keepWhatItNeeds
cluster:
  release ops/providers:
    Provider.pkg.crossplane.io aws: {}
    ProviderConfig.aws.test default: {finalizers: [in-use.crossplane.io]}
    CephCluster.ceph.rook.io ops/ceph: {finalizers: [cephcluster.ceph.rook.io]}
cases:
  - name: a provider stays with its resources
    with: {Bucket.aws.test logs: {finalizers: [finalizer.managedresource.crossplane.io]}, Bucket more: {finalizers: [finalizer.managedresource.crossplane.io]}}
    run: all
    want: {Provider aws: keep BehindData, ProviderConfig default: keep BehindData, CephCluster ops/ceph: delete InManifest}
  - name: a storage cluster stays with its volumes
    with: {PVC shop/rows: {}, PV rows: {claim: PVC shop/rows, driver: ops.rbd.csi.ceph.com}}
    run: all
    want: {CephCluster ops/ceph: keep BehindData, Provider aws: delete InManifest}
    retain: [PV rows]
  - name: so do the objects of which Longhorn's volumes are made
    with:
      release shop/db: {PVC shop/rows: {}}
      PV rows: {claim: PVC shop/rows, driver: driver.longhorn.io}
      Volume.longhorn.io storage/rows: {finalizers: [longhorn.io]}
    run: all Data=delete Exclude=shop/db
    want: {Volume storage/rows: keep BehindData}
    retain: [PV rows]
---
rule: keepWhatItNeeds
cluster:
  release ops/queues:
    Queue main: {finalizers: [example.test/in-use], spec: {flavorName: small}}
    Flavor small: {finalizers: [example.test/in-use]}
    Secret shop/login: {}
    Pool.other.test spare: {finalizers: [other.test/in-use]}
  Ticket shop/one: {keep: true, spec: {queueName: main, poolName: spare, secretName: login}}
cases:
  - name: what its own controller would hold, through several references
    run: all
    want: {Queue main: keep NeededByKept, Flavor small: keep NeededByKept, Secret shop/login: delete InManifest, Pool spare: delete InManifest}
  - name: a controller can span API groups
    with:
      Ticket shop/one: {finalizers: [finalizer.managedresource.crossplane.io]}
      release ops/queues: {Pool.other.test spare: {finalizers: [usage.apiextensions.crossplane.io]}}
    run: all
    want: {Pool spare: keep NeededByKept}
  - name: on a shared cluster the delete is tried
    run: ops/queues
    want: {Queue main: delete InManifest}
---
rule: keepWhatWouldTakeItAlong
cluster:
  release shop/db: {Database shop/db: {finalizers: [finalizer.apiextensions.crossplane.io]}}
  XDatabase db-1:
    finalizers: [composite.apiextensions.crossplane.io]
    spec: {claimRef: {apiVersion: example.test/v1, kind: Database, namespace: shop, name: db}}
  Instance db-1: {owners: [XDatabase db-1], finalizers: [finalizer.managedresource.crossplane.io]}
cases:
  - name: what a manifest's claim takes along is in the plan
    run: all
    want: {Database shop/db: delete InManifest, XDatabase db-1: await GoesWithOwner, Instance db-1: await GoesWithOwner}
  - name: it is still waited for once the claim has gone
    with: {release shop/db: {Database shop/db: {absent: true}}, XDatabase db-1: {terminating: true}}
    run: shop/db
    want: {XDatabase db-1: await AlreadyDeleting, Instance db-1: await GoesWithOwner}
    units: {Instance db-1: shop/db}
  - name: a composite that has outlived its claim is data
    with: {release shop/db: {Database shop/db: {absent: true}}}
    run: all
    want: {XDatabase db-1: keep Data, Instance db-1: keep Data}
  - name: the claim stays if a part has to
    run: all KeepKinds=Instance.example.test
    want: {Database shop/db: keep DeletesKept, XDatabase db-1: keep DeletesKept, Instance db-1: keep KeptKind}
  - name: the composite stays with a kept claim
    with: {release shop/db: {Database shop/db: {keep: true}}}
    run: all Data=delete
    want: {XDatabase db-1: keep ResourcePolicy, Instance db-1: keep ResourcePolicy}
---
rule: the user keeps the kind of a resource that may be data
cluster:
  release ops/kinds: {CRD Widget: {}}
  Widget shop/site: {}
  Gadget shop/store: {owners: [Widget shop/site], finalizers: [example.test/cleanup]}
cases:
  - name: its undeclared owner stays, as it would without that setting
    run: all KeepKinds=Gadget.example.test
    want: {Gadget shop/store: keep KeptKind, Widget shop/site: keep OwnsKept, CRD Widget: keep EnclosesKept}
