rule: keepOtherReleases
cluster:
  release shop/web:
    Namespace shop: {}
    ConfigMap shop/web: {}
  release shop/cache:
    Deployment shop/cache: {pods: 1}
cases:
  - name: a release that was not named
    run: shop/web Strays=delete
    want: {Deployment shop/cache: keep NotSelected, Pod shop/cache-0: keep NotSelected, Namespace shop: keep EnclosesKept, ConfigMap shop/web: delete InManifest}
  - name: an excluded release
    run: all Exclude=shop/cache
    want: {Deployment shop/cache: keep Excluded, Secret shop/sh.helm.release.v1.cache.v1: keep Excluded}
  - name: a skipped release
    run: all skip=shop/cache
    want: {Deployment shop/cache: keep Skipped}
  - name: the GitOps object that installs an excluded release
    with: {HelmRelease shop/cache: {}}
    run: all Exclude=shop/cache
    want: {HelmRelease shop/cache: keep Excluded}
  - name: both go if both are selected
    run: all
    want: {Deployment shop/cache: delete InManifest, Namespace shop: delete InManifest}
---
rule: keepByResourcePolicy
cluster:
  release shop/web:
    Secret shop/both: {keep: true}
    Secret shop/manifest: {keep: true, absent: true}
    Secret shop/live: {absent: true}
    Secret shop/plain: {}
  Secret shop/manifest: {release: shop/web}
  Secret shop/live: {release: shop/web, annotations: {helm.sh/resource-policy: retain}}
cases:
  - name: in the manifest or on the live object, whatever its value
    run: shop/web
    want:
      Secret shop/both: keep ResourcePolicy
      Secret shop/manifest: keep ResourcePolicy
      Secret shop/live: keep ResourcePolicy
      Secret shop/plain: delete InManifest
  - name: it beats DeleteKinds
    run: all DeleteKinds=Secret Data=delete
    want: {Secret shop/both: keep ResourcePolicy}
  - name: a policy that an upgrade took away no longer counts
    with: {release shop/web: {older: {Secret shop/plain: {keep: true}}}}
    run: shop/web
    want: {Secret shop/plain: delete InManifest}
  - name: it still counts if that upgrade failed
    with: {release shop/web: {status: failed, older: {status: deployed, Secret shop/plain: {keep: true}}}}
    run: shop/web
    want: {Secret shop/plain: keep ResourcePolicy}
---
rule: keepByKind
cluster:
  release shop/web:
    Secret shop/login: {}
    Widget shop/main: {}
    Job shop/migrate: {hook: pre-install}
cases:
  - name: even in a manifest, but not records or hooks
    run: shop/web KeepKinds=secret,Job.batch
    want:
      Secret shop/login: keep KeptKind
      Secret shop/sh.helm.release.v1.web.v1: delete Record
      Job shop/migrate: delete SpentHook
      Widget shop/main: delete InManifest
  - name: a whole group, over the Data setting
    with: {Gadget shop/loose: {finalizers: [example.test/x]}, release shop/web: {Job shop/migrate: {absent: true}}}
    run: all Data=delete KeepKinds=*.example.test
    want: {Widget shop/main: keep KeptKind, Gadget shop/loose: keep KeptKind}
  - name: an exact entry in DeleteKinds beats the group
    run: shop/web KeepKinds=*.example.test DeleteKinds=Widget.example.test
    want: {Widget shop/main: delete InManifest, Job shop/migrate: delete SpentHook}
---
rule: keepClusterObjects
cluster:
  release ops/base:
    Namespace kube-system: {}
    Namespace ops: {}
    Service default/kubernetes: {}
    DaemonSet kube-system/proxy: {manager: eks}
    Node static: {}
cases:
  - name: even if a manifest has them
    run: all
    want:
      Namespace kube-system: keep PartOfCluster
      Service default/kubernetes: keep PartOfCluster
      DaemonSet kube-system/proxy: keep PartOfCluster
      Node static: keep PartOfCluster
      Namespace ops: delete InManifest
  - name: a Namespace or a CRD in no release, whatever finalizer it has
    with:
      release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Namespace, CRD]}}
      Namespace team: {finalizers: [example.test/team]}
      CRD Widget: {finalizers: [example.test/definition]}
    run: all
    want: {Namespace team: keep PartOfCluster, CRD Widget: keep PartOfCluster}
    notes: {Namespace team: "kept: in no release"}
    running: [ops/operator]
  - name: Auto Mode's pools are not those of a Karpenter beside it
    with:
      release ops/karpenter: {Deployment ops/karpenter: {image: karpenter/controller}}
      NodePool auto: {spec: {template: {spec: {nodeClassRef: {group: eks.amazonaws.com}}}}}
      NodePool own: {spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws}}}}}
    run: all
    want: {NodePool auto: keep PartOfCluster, NodePool own: delete Capacity}
---
rule: keepData
cluster:
  release shop/db:
    StatefulSet shop/db: {templates: [rows], pods: 1}
    PVC shop/listed: {}
    Bucket.s3.services.k8s.aws shop/listed: {finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
  PVC shop/rows-db-0: {}
  VolumeSnapshot shop/nightly: {}
  Backup.velero.io shop/nightly: {}
  Bucket shop/loose: {finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
cases:
  - name: what no manifest holds
    run: all
    want:
      PVC shop/rows-db-0: keep Data
      VolumeSnapshot shop/nightly: keep Data
      Backup shop/nightly: keep Data
      Bucket shop/loose: keep Data
      PVC shop/listed: delete InManifest
      Bucket shop/listed: delete InManifest
    notes: {Bucket shop/loose: add Bucket.s3.services.k8s.aws to DeleteKinds}
  - name: all of it goes under Data delete
    run: all Data=delete
    want: {PVC shop/rows-db-0: delete MadeByRelease, VolumeSnapshot shop/nightly: delete Stray, Backup shop/nightly: delete Stray, Bucket shop/loose: delete Stray}
  - name: on a shared cluster only the release's own claims go
    run: shop/db Data=delete
    want: {PVC shop/rows-db-0: delete MadeByRelease, VolumeSnapshot shop/nightly: nothing, Bucket shop/loose: nothing}
  - name: DeleteKinds decides one kind
    run: all DeleteKinds=Bucket.s3.services.k8s.aws
    want: {Bucket shop/loose: delete Stray, Backup shop/nightly: keep Data}
  - name: a claim that the chart made to go with its StatefulSet or its pod
    with:
      PVC shop/rows-db-0: {owners: [StatefulSet shop/db]}
      release shop/db: {Pod shop/job: &scratch {spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {}}}]}}}
      PVC shop/job-scratch: {owners: [Pod shop/job]}
    run: shop/db
    want: {PVC shop/rows-db-0: await GoesWithOwner, PVC shop/job-scratch: await GoesWithOwner}
  - name: a pod in no release is not deleted for its ephemeral claim as if that were data
    with: {Pod lab/tool: *scratch, PVC lab/tool-scratch: {owners: [Pod lab/tool]}}
    run: all
    want: {Pod lab/tool: nothing, PVC lab/tool-scratch: nothing}
  - name: infrastructure that a manifest's resource is composed of
    with: {Bucket shop/loose: {owners: [Bucket shop/listed]}}
    run: shop/db
    want: {Bucket shop/loose: await GoesWithOwner}
  - name: without records nothing says that a claim was asked to go
    with: {release shop/db: {record: lost}}
    run: all
    want:
      PVC shop/listed: keep Data
      Bucket shop/listed: keep Data
      StatefulSet shop/db: delete Annotated
---
rule: keepData
cluster:
  release ops/snapshots: {CRD VolumeSnapshotContent: {}}
  VolumeSnapshotContent imported:
    spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: shop, name: to-come}}
    status: {snapshotHandle: snap-1}
cases:
  - name: one that was made by hand does not go with its CRD
    run: all
    want: {VolumeSnapshotContent imported: keep Data, CRD VolumeSnapshotContent: keep EnclosesKept}
    notes: {VolumeSnapshotContent imported: snapshot snap-1 of shop/to-come}
  - name: it does under Data delete
    run: all Data=delete
    want: {VolumeSnapshotContent imported: await GoesWithHolder}
  - name: one whose snapshot was deleted is about to follow it
    with: {VolumeSnapshotContent imported: {spec: {volumeSnapshotRef: {uid: gone}}}}
    run: all
    want: {VolumeSnapshotContent imported: await GoesWithHolder}
---
rule: keepWhatOthersServe
cluster:
  release red/operator:
    CRD Widget: {}
    Deployment red/operator: {mayHere: [Widget]}
  release blue/operator:
    Deployment blue/operator: {mayHere: [Widget]}
  Widget red/a: {finalizers: [example.test/cleanup]}
  Widget blue/b: {finalizers: [example.test/cleanup]}
cases:
  - name: an excluded instance keeps its objects, and so their CRD
    run: all Exclude=blue/operator Data=delete
    want: {Widget blue/b: keep OtherController, CRD Widget: keep EnclosesKept, Widget red/a: delete Stray}
  - name: so does one that was not named
    run: red/operator Strays=delete
    want: {Widget blue/b: keep OtherController, Widget red/a: delete Stray}
  - name: an excluded instance keeps even objects without a finalizer
    with: {Widget blue/b: {finalizers: []}}
    run: all Exclude=blue/operator Data=delete
    want: {Widget blue/b: keep OtherController, CRD Widget: keep EnclosesKept, Widget red/a: delete Stray}
  - name: if both instances go, so do their objects
    run: all Data=delete
    want: {Widget blue/b: delete Stray, Widget red/a: delete Stray, CRD Widget: delete InManifest}
  - name: DeleteKinds does not reach what an excluded controller serves
    run: all Exclude=blue/operator DeleteKinds=Widget.example.test
    want: {Widget blue/b: keep OtherController, CRD Widget: keep EnclosesKept, Widget red/a: delete Stray}
  - name: on a shared cluster DeleteKinds does not reach them
    run: red/operator Strays=delete DeleteKinds=Widget.example.test
    want: {Widget blue/b: keep OtherController, CRD Widget: keep EnclosesKept, Widget red/a: delete Stray}
---
rule: keepWhatOthersServe
cluster:
  release ops/databases: {Deployment ops/databases: {may: [Widget]}}
  release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
  Widget lab/orders: {finalizers: [example.test/cleanup]}
cases:
  - name: a database whose operator stays is not deleted for the sake of its claim
    with:
      Pod lab/orders-0: {owners: [Widget lab/orders], mounts: [PVC lab/rows]}
      PVC lab/rows: {driver: ebs.csi.aws.com}
    run: all Exclude=ops/databases Data=delete
    want: {Widget lab/orders: keep OtherController, PVC lab/rows: keep InUse}
    running: [ops/ebs]
  - name: what its resource owns does not go with a CRD
    with:
      release ops/definitions: {CRD Gadget: {}}
      Gadget lab/part: {owners: [Widget lab/orders]}
    run: ops/definitions Strays=delete
    want: {Gadget lab/part: keep OtherController, CRD Gadget: keep EnclosesKept}
  - name: with the whole cluster, what its data owns refuses nothing
    with:
      release ops/databases: {Deployment ops/databases: {may: [Widget, get Secret]}}
      release ops/gadgets: {CRD Gadget: {}, Deployment ops/gadgets: {may: [Gadget]}}
      Gadget lab/part: {owners: [Widget lab/orders], finalizers: [gadgets.test/cleanup]}
    run: all Exclude=ops/databases
    want: {Widget lab/orders: keep UnknownFinalizer, Gadget lab/part: keep UnknownFinalizer}
    running: [ops/gadgets]
  - name: a resource that a rival may serve does not go with its owner's CRD
    with:
      release ops/rival: {CRD Gadget: {}, Deployment ops/rival: {may: [Widget]}}
      Gadget lab/whole: {}
      Widget lab/orders: {owners: [Gadget lab/whole]}
    run: ops/rival Strays=delete
    want: {Widget lab/orders: keep OtherController, Gadget lab/whole: keep OwnsKept, CRD Gadget: keep EnclosesKept}
---
rule: DeleteKinds makes an ordinary stray of data
cluster:
  release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
  PVC lab/rows: {driver: ebs.csi.aws.com}
cases:
  - name: a claim goes before its driver
    run: all DeleteKinds=PersistentVolumeClaim
    want: {PVC lab/rows: delete Stray}
  - name: it stays if its driver is excluded
    run: all Exclude=ops/ebs DeleteKinds=PersistentVolumeClaim
    want: {PVC lab/rows: nothing}
---
rule: a claim that an undeclared pod mounts
cluster:
  release shop/web: {PVC shop/files: {}}
  Pod shop/shell: {mounts: [PVC shop/files]}
cases:
  - name: a pod in no release mounts it
    run: shop/web
    want: {PVC shop/files: keep InUse, Pod shop/shell: keep UsesData}
  - name: on a shared cluster even if strays may be deleted
    run: shop/web Strays=delete
    want: {PVC shop/files: keep InUse}
  - name: that pod is already stopping
    with: {Pod shop/shell: {terminating: true}}
    run: shop/web
    want: {PVC shop/files: delete InManifest, Pod shop/shell: nothing}
  - name: with the whole cluster the pod goes
    run: all
    want: {PVC shop/files: delete InManifest, Pod shop/shell: delete HoldsClaim}
---
rule: a volume that an undeclared claim is bound to
cluster:
  release ops/volumes: {PV share: {claim: PVC lab/share, reclaim: Retain}}
  PVC lab/share: {}
cases:
  - name: somebody else's claim is bound to it
    run: ops/volumes Data=delete
    want: {PV share: keep Bound, PVC lab/share: nothing}
  - name: that claim is a stray, since its driver goes
    with:
      release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
      release ops/volumes: {PV share: {driver: ebs.csi.aws.com}}
    run: ops/volumes ops/ebs Data=delete Strays=delete
    want: {PV share: delete InManifest, PVC lab/share: delete Stray}
  - name: that claim is gone
    with: {PVC lab/share: {absent: true}}
    run: ops/volumes
    want: {PV share: delete InManifest}
  - name: the claim is the release's own
    with: {PVC lab/share: {release: ops/volumes}, release ops/volumes: {PVC lab/share: {}}}
    run: ops/volumes
    want: {PV share: delete InManifest, PVC lab/share: delete InManifest}
---
rule: keepWhatEnclosesUndeclared
cluster:
  release shop/web:
    Namespace shop: {}
    CRD Widget: {}
    Deployment shop/web: {pods: 1}
  ServiceAccount shop/default: {}
  ConfigMap shop/kube-root-ca.crt: {}
  Lease shop/leader: {}
  Secret shop/from-a-hook: {annotations: {helm.sh/hook: pre-install}}
cases:
  - name: what every namespace has is nobody's loss
    run: shop/web
    want: {Namespace shop: delete InManifest, CRD Widget: delete InManifest, Lease shop/leader: await GoesWithHolder}
  - name: something made by hand
    with: &byHand {Secret shop/mine: {}, Widget lab/mine: {}}
    run: shop/web
    want: {Namespace shop: keep EnclosesUndeclared, CRD Widget: keep EnclosesUndeclared, Secret shop/mine: nothing}
    notes: {Namespace shop: "would also delete Secret shop/mine, which is in no release"}
  - name: unless strays may be deleted
    with: *byHand
    run: shop/web Strays=delete
    want: {Namespace shop: delete InManifest, Secret shop/mine: await GoesWithHolder, Widget lab/mine: await GoesWithHolder}
  - name: an object that outlives one terminating owner still counts
    with: {Secret shop/mine: {owners: [Node leaving, Node staying]}, Node leaving: {terminating: true}, Node staying: {}}
    run: shop/web
    want: {Namespace shop: keep EnclosesUndeclared}
---
rule: keepWhatIsUnseen
cluster:
  release ops/operator: {CRD Widget: {calls: Service ops/convert}, CRD Gadget: {}}
  gaps: {Widget: WebhookFailed}
cases:
  - name: its conversion webhook has gone
    run: all
    want: {CRD Widget: keep Unseen, CRD Gadget: delete InManifest}
  - name: a resource of the same API group stays, since a hidden one may refer to it
    with: {release shop/app: {Gadget shop/main: {finalizers: [example.test/cleanup]}}}
    run: all
    want: {Gadget shop/main: keep Unseen}
  - name: the webhook's workload may yet recover
    with: {release ops/operator: {Service ops/convert: {}}}
    run: all
    want: {CRD Widget: delete InManifest}
---
rule: keepWhatIsUnseen
cluster:
  release shop/home: {Namespace shop: {}}
  CRD Widget: {calls: Service ops/convert}
  gaps: {Widget: WebhookFailed}
cases:
  - name: the webhook's Service has gone
    run: all
    want: {Namespace shop: keep Unseen}
  - name: the webhook may yet recover
    with: {Service ops/convert: {}}
    run: all
    want: {Namespace shop: delete InManifest}
---
rule: keepWhatIsUnseen
cluster:
  PVC shop/rows: {owners: [Widget shop/main]}
  Service shop/front: {owners: [Widget shop/main], finalizers: [service.kubernetes.io/load-balancer-cleanup]}
  gaps: {Widget: WebhookFailed}
cases:
  - name: only the load balancer goes
    run: all Data=delete
    want: {PVC shop/rows: keep Unseen, Service shop/front: delete LoadBalancer}
  - name: a manifest names the owner
    with: {release shop/db: {Widget shop/main: {absent: true}}}
    run: all Data=delete Exclude=shop/db
    want: {PVC shop/rows: keep Excluded, Service shop/front: keep Excluded}
---
rule: keepWhatPredatesStack
cluster:
  release shop/new: {ConfigMap shop/new: {}}
  Deployment ops/karpenter: {image: karpenter/controller, created: &old 2026-01-01T00:00:00Z}
  NodePool main: {created: *old}
  NodeClaim main-1: {owners: [NodePool main], finalizers: [karpenter.sh/termination]}
  Application argo/team: {created: *old}
  Service lab/old: {spec: {type: LoadBalancer}, created: *old}
  Service lab/new: {spec: {type: LoadBalancer}}
cases:
  - name: a rollback removes only the strays that are newer than the stack
    run: all rollback
    want:
      NodePool main: keep PredatesStack
      NodeClaim main-1: keep PredatesStack
      Application argo/team: keep PredatesStack
      Service lab/old: keep PredatesStack
      Service lab/new: delete LoadBalancer
---
rule: a claim in the pod template of a custom resource
cluster:
  release shop/web: {PVC shop/uploads: {}}
cases:
  - name: a release that stays has a job without a pod just now
    with: &import
      release shop/import:
        ScaledJob shop/import: &job {spec: {jobTargetRef: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: uploads}}]}}}}}
    run: shop/web
    want: {PVC shop/uploads: keep InUse}
  - name: it is excluded
    with: *import
    run: all Exclude=shop/import
    want: {PVC shop/uploads: keep InUse}
  - name: it goes too
    with: *import
    run: all
    want: {PVC shop/uploads: delete InManifest}
  - name: the job is in no release, on a shared cluster
    with: {ScaledJob shop/import: *job}
    run: shop/web
    want: {PVC shop/uploads: keep InUse}
  - name: with the whole cluster such a job keeps nothing
    with: {ScaledJob shop/import: *job}
    run: all
    want: {PVC shop/uploads: delete InManifest, ScaledJob shop/import: nothing}
---
rule: the caller's role is an aggregated one
cluster:
  release ops/access:
    ClusterRoleBinding admins: {roleRef: {kind: ClusterRole, name: admins}, subjects: [{kind: Group, name: admins}]}
    ClusterRole admins: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: admins}}]}}
    ClusterRole admins-all: {labels: {part-of: admins}}
    ClusterRole readers: {}
cases:
  - name: its parts stay too
    run: all
    caller: [somebody, admins]
    want: {ClusterRole admins: keep OwnAccess, ClusterRole admins-all: keep OwnAccess, ClusterRole readers: delete InManifest}
---
rule: a stray owns an Ingress, whose controller stays while the CRD of its bindings is in a selected release
cluster:
  release kube-system/balancers: {Deployment kube-system/balancers: {image: eks/aws-load-balancer-controller}}
  release ops/operator: {CRD TargetGroupBinding: {}, CRD Widget: {}, Deployment ops/operator: {may: [Widget]}}
  Widget shop/site: {finalizers: [example.test/cleanup]}
  Ingress shop/site: {owners: [Widget shop/site], finalizers: [ingress.k8s.aws/resources]}
  TargetGroupBinding.elbv2.k8s.aws shop/site:
    finalizers: [elbv2.k8s.aws/resources]
    labels: {ingress.k8s.aws/stack-namespace: shop, ingress.k8s.aws/stack-name: site}
cases:
  - name: the load balancer goes with the stray, and only the CRD stays
    run: ops/operator Strays=delete
    want: {Widget shop/site: delete Stray, Ingress shop/site: await GoesWithOwner, CRD TargetGroupBinding: keep EnclosesUndeclared}
  - name: so does a Gateway that the stray owns
    with: {Gateway shop/site: {owners: [Widget shop/site], finalizers: [gateway.k8s.aws/alb]}}
    run: ops/operator Strays=delete
    want: {Widget shop/site: delete Stray, Gateway shop/site: await GoesWithOwner}
  - name: the CRD also stays for a group of which only one member is declared
    with:
      release shop/app: {Ingress shop/front: &member {finalizers: [group.ingress.k8s.aws/public]}}
      Ingress shop/admin: *member
      TargetGroupBinding.elbv2.k8s.aws shop/site: {absent: true}
      TargetGroupBinding.elbv2.k8s.aws shop/admin: {finalizers: [elbv2.k8s.aws/resources], labels: {ingress.k8s.aws/stack: public}}
      Widget shop/site: {absent: true}
      Ingress shop/site: {absent: true}
    run: ops/operator shop/app Strays=delete
    want: {CRD TargetGroupBinding: keep EnclosesUndeclared, TargetGroupBinding shop/admin: nothing}
---
rule: Ingresses cannot be listed
cluster:
  release ops/kinds: {CRD TargetGroupBinding: {}}
  TargetGroupBinding.elbv2.k8s.aws shop/site: {finalizers: [elbv2.k8s.aws/resources], labels: {ingress.k8s.aws/stack: public}}
  gaps: {Ingress: AccessDenied}
cases:
  - name: their bindings stay, and so does the CRD of those
    run: ops/kinds Strays=delete
    want: {TargetGroupBinding shop/site: keep Unseen, CRD TargetGroupBinding: keep EnclosesKept}
---
rule: data has been taken out of a chart
cluster:
  release shop/app:
    ConfigMap shop/settings: {}
    older:
      PVC shop/rows: {}
      Bucket.s3.services.k8s.aws shop/uploads: {finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
      Secret shop/old: {}
cases:
  - name: it stays, as it would with Helm, while the rest of that revision goes
    run: shop/app
    want: {PVC shop/rows: keep Data, Bucket shop/uploads: keep Data, Secret shop/old: delete InManifest}
  - name: the settings delete it
    run: shop/app Data=delete
    want: {PVC shop/rows: delete InManifest, Bucket shop/uploads: delete InManifest}
  - name: the upgrade that took it out has failed
    with: {release shop/app: {status: failed, older: {status: deployed}}}
    run: shop/app
    want: {PVC shop/rows: keep Data, Bucket shop/uploads: keep Data}
  - name: what a resource of that revision owns stays too
    with:
      release shop/app: {older: {Site shop/old: {}}}
      Bucket shop/assets: {owners: [Site shop/old], finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
    run: shop/app
    want: {Site shop/old: delete InManifest, Bucket shop/assets: keep Data}
    anchor: [Bucket shop/assets]
  - name: a retry keeps that once its owner has gone
    with:
      release shop/app: {status: failed, older: {status: deployed, Site shop/old: {absent: true}}}
      Namespace shop: {}
      Bucket shop/assets:
        owners: [Site shop/old, Namespace shop]
        annotations: {helm-teardown/anchored: '{"version":1}'}
        finalizers: [finalizers.s3.services.k8s.aws/Bucket]
    run: shop/app
    want: {Bucket shop/assets: keep Data}
  - name: a resource of that revision has an unknown finalizer, so the volumes beside it are retained
    with:
      release shop/app: {older: {Site shop/old: {finalizers: [example.test/cleanup]}}}
      PVC shop/pages: {}
      PV pages: {claim: PVC shop/pages, driver: disks.test}
    run: shop/app
    retain: [PV pages]
  - name: an uninstall has failed since
    with: {release shop/app: {status: uninstalling}}
    run: shop/app
    want: {PVC shop/rows: keep Data, Bucket shop/uploads: keep Data}
