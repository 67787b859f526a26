rule: removeReleaseObjects
cluster:
  release shop/web:
    Deployment shop/web: {pods: 1}
    older: {ConfigMap shop/old: {}}
cases:
  - name: every revision's objects, and their pods
    run: shop/web
    want:
      Deployment shop/web: delete InManifest
      ConfigMap shop/old: delete InManifest
      Pod shop/web-0: await GoesWithOwner
      Secret shop/sh.helm.release.v1.web.v2: delete Record
    units: {Pod shop/web-0: shop/web}
  - name: Helm's annotations count only if Helm wrote them where the release was
    with:
      Secret shop/true: {release: shop/web}
      Secret shop/copied: {release: shop/web, manager: replicator}
      Secret shop/restored: {release: shop/web, labels: {velero.io/restore-name: monday}}
      Secret lab/elsewhere: {release: shop/web}
    run: shop/web
    want: {Secret shop/true: delete Annotated, Secret shop/copied: nothing, Secret shop/restored: nothing, Secret lab/elsewhere: nothing}
    notes: {Secret lab/elsewhere: did not install it here}
  - name: a pod goes with its StatefulSet, and not with their Namespace
    with: {release shop/web: {Namespace shop: {}, StatefulSet shop/db: {pods: 1}}}
    run: shop/web
    want: {Pod shop/db-0: await GoesWithOwner}
    via: {Pod shop/db-0: [StatefulSet shop/db]}
  - name: a child with another owner that stays
    with: {ConfigMap shop/shared: {owners: [Deployment shop/web, Secret shop/other]}, Secret shop/other: {}}
    run: shop/web
    want: {ConfigMap shop/shared: nothing}
  - name: what hooks left
    with:
      release shop/web:
        Job shop/migrate: {hook: pre-install, pods: 1}
        Secret shop/seed: {hook: pre-install}
        Secret shop/helper: {hook: pre-delete, hookPolicy: hook-succeeded, annotations: &mark {helm-teardown/hook: '{"version":1,"event":"pre-delete","record":"Secret/shop/sh.helm.release.v1.web.v2"}'}}
        CRD Widget: {hook: pre-delete, hookPolicy: hook-succeeded, annotations: *mark}
    run: shop/web
    want: {Job shop/migrate: delete SpentHook, Pod shop/migrate-0: await GoesWithOwner, Secret shop/seed: nothing, Secret shop/helper: delete SpentHook, CRD Widget: nothing}
    notes: {Secret shop/seed: left by a hook}
  - name: the child of a custom resource that is missing is left to the garbage collector
    with: &ownerGone {release shop/web: {Widget shop/main: {absent: true}}, Secret shop/part: {owners: [Widget shop/main]}}
    run: shop/web
    want: {Secret shop/part: await OwnerGone}
  - name: it is deleted if its owner was seen to go
    with: {<<: *ownerGone, seenGone: [Widget shop/main]}
    run: shop/web
    want: {Secret shop/part: delete OwnerGone}
  - name: what the journal remembers after it was orphaned
    with:
      release shop/web: {annotations: {helm-teardown/descendants: '{"version":1,"ownerless":["StatefulSet.apps/shop/made"]}'}}
      StatefulSet shop/made: {}
    run: shop/web
    want: {StatefulSet shop/made: delete MadeByRelease}
---
rule: removeRegistrations
cluster:
  release ops/guard: {Service ops/guard: {}}
  release ops/other: {Service ops/other: {}}
  ValidatingWebhookConfiguration made: {calls: Service ops/guard}
  APIService v1.metrics.test: {calls: Service ops/guard}
  MutatingWebhookConfiguration both:
    webhooks: [{clientConfig: {service: {namespace: ops, name: guard}}}, {clientConfig: {service: {namespace: ops, name: other}}}]
  MutatingWebhookConfiguration outside: {webhooks: [{clientConfig: {url: "https://hook.test"}}]}
cases:
  - name: only if all of its Services go
    run: ops/guard
    want: &registrations
      ValidatingWebhookConfiguration made: delete Registration
      APIService v1.metrics.test: delete Registration
      MutatingWebhookConfiguration both: nothing
      MutatingWebhookConfiguration outside: nothing
    units: {ValidatingWebhookConfiguration made: ops/guard}
  - name: or have gone
    with: {release ops/guard: {Service ops/guard: {absent: true}}}
    run: ops/guard
    want: *registrations
  - name: even if its owner is a Namespace that stays
    with: {ValidatingWebhookConfiguration made: {owners: [Namespace ops]}}
    run: ops/guard
    want: *registrations
  - name: but not if it is a release that stays
    with: {ValidatingWebhookConfiguration made: {owners: [ClusterRole other]}, release ops/other: {ClusterRole other: {}}}
    run: ops/guard
    want: {ValidatingWebhookConfiguration made: keep NotSelected, APIService v1.metrics.test: delete Registration}
---
rule: removeDeployers
cluster:
  release shop/web: {ConfigMap shop/web: {}}
  HelmRelease shop/web: {labels: {kustomize.toolkit.fluxcd.io/name: root}}
  HelmRelease shop/other: {}
  Application argo/shop: {}
cases:
  - name: all of them with the whole cluster
    run: all
    want: {HelmRelease shop/web: "delete Deploys, detach", HelmRelease shop/other: "delete Deploys, detach", Application argo/shop: "delete Deploys, detach"}
  - name: otherwise only a selected release's
    run: shop/web Strays=delete
    want: {HelmRelease shop/web: "delete Deploys, detach", HelmRelease shop/other: nothing, Application argo/shop: nothing}
    notes: {"-": "HelmRelease shop/web: Kustomization root will re-create it"}
  - name: it is a stray
    run: shop/web
    blockers: [StrayBlocks HelmRelease shop/web]
  - name: an excluded controller keeps those that would put nothing back
    with:
      release argo/argo: &argo {Deployment argo/controller: {image: argoproj/argocd}}
      Application argo/door: {spec: {syncPolicy: {automated: {}}}}
      Service lab/door: {spec: {type: LoadBalancer}, labels: {argocd.argoproj.io/instance: door}}
    run: all Exclude=argo/argo
    want:
      Application argo/shop: nothing
      Application argo/door: delete Deploys, detach
      Service lab/door: delete LoadBalancer
      HelmRelease shop/web: delete Deploys, detach
      HelmRelease shop/other: delete Deploys, detach
  - name: on a shared cluster, those that would put back a stray go if their controller does
    with:
      release argo/argo: *argo
      release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
      Application argo/root: {spec: {syncPolicy: {automated: {}}}}
      Application argo/door: {spec: {syncPolicy: {automated: {}}}, labels: {argocd.argoproj.io/instance: root}}
      Ingress lab/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: door}}
    run: argo/argo ops/balancer Strays=delete
    want: {Ingress lab/door: delete Stray, Application argo/door: "delete Deploys, detach", Application argo/root: "delete Deploys, detach", Application argo/shop: nothing}
---
rule: removeStrays
cluster:
  release ops/operator: {Deployment ops/operator: {may: [Widget]}}
  Widget shop/main: {finalizers: [example.test/cleanup]}
  Widget shop/plain: {}
cases:
  - name: refused by default on a shared cluster
    run: ops/operator
    want: {Widget shop/main: nothing}
    blockers: [StrayBlocks Widget shop/main]
    says: ["carries example.test/cleanup, and ops/operator may update that kind"]
  - name: only what needs the controller
    run: ops/operator Strays=delete
    want: {Widget shop/main: delete Stray, Widget shop/plain: nothing}
    units: {Widget shop/main: cluster}
  - name: by way of its top-most owner
    with: &owned {Widget shop/main: {owners: [Job shop/sum]}, Job shop/sum: {pods: 1}}
    run: ops/operator Strays=delete
    want: {Job shop/sum: delete Stray, Widget shop/main: await GoesWithOwner, Pod shop/sum-0: await GoesWithOwner}
  - name: not by way of an owner whose own controller stays
    with:
      release ops/databases: {Deployment ops/databases: {may: [Gadget]}}
      Gadget shop/db: {finalizers: [example.test/drop]}
      Widget shop/main: {owners: [Gadget shop/db]}
    run: ops/operator Strays=delete
    want: {Gadget shop/db: nothing}
    blockers: [OutOfScopeBlocks Widget shop/main]
    says: [may belong to ops/databases, (its owner is Gadget shop/db)]
  - name: itself too, if the garbage collector would not
    with: {Widget shop/main: {owners: [Job shop/sum, Gizmo shop/unknown]}, Job shop/sum: {}, unserved: [Gizmo]}
    run: ops/operator Strays=delete
    want: {Job shop/sum: delete Stray, Widget shop/main: delete Stray}
  - name: one that is already being deleted is waited for, even under block
    with: {Widget shop/main: {terminating: true}}
    run: ops/operator
    want: {Widget shop/main: await AlreadyDeleting}
  - name: so is one whose owner has gone
    with: {Widget shop/main: {owners: [Job shop/sum]}}
    run: ops/operator
    want: {Widget shop/main: await OwnerGone}
  - name: it does not wait for its Namespace, and takes its pods along
    with: {<<: *owned, release shop/base: {Namespace shop: {}}, Pod shop/sum-0: {owners: [Job shop/sum]}}
    run: ops/operator shop/base Strays=delete
    want: {Job shop/sum: delete Stray, Pod shop/sum-0: await GoesWithOwner, Widget shop/plain: await GoesWithHolder}
  - name: a stray's operator makes more strays, in a Namespace that goes
    with:
      release lab/base: {Namespace lab: {}}
      Deployment lab/second: {may: [Gadget]}
      Gadget lab/late: {finalizers: [example.test/late]}
      ConfigMap lab/part: {owners: [Gadget lab/late]}
    run: lab/base Strays=delete
    want: {Deployment lab/second: await GoesWithHolder, Gadget lab/late: delete Stray, ConfigMap lab/part: await GoesWithOwner}
    units: {ConfigMap lab/part: cluster}
  - name: with the whole cluster the controller need not be a release
    with: {release ops/operator: {Deployment ops/operator: {absent: true}}, Deployment lab/operator: {may: [Widget]}}
    run: all Data=delete
    want: {Widget shop/main: delete Stray, Deployment lab/operator: nothing}
  - name: a finalizer on a Secret protects it
    with: {release ops/operator: {Deployment ops/operator: {may: [Widget, Secret]}}, Secret shop/login: {finalizers: [example.test/protect]}}
    run: all Data=delete
    want: {Secret shop/login: nothing, Widget shop/main: delete Stray}
    running: [ops/operator]
  - name: a Node is only ever waited for
    with:
      release ops/karpenter: {Deployment ops/karpenter: {image: karpenter/controller}}
      NodePool main: {}
      NodeClaim main-1: {owners: [NodePool main], finalizers: [karpenter.sh/termination]}
      Node one: {owners: [NodeClaim main-1], finalizers: [karpenter.sh/termination]}
      Node two: {owners: [NodeClaim main-2], finalizers: [karpenter.sh/termination]}
    run: ops/karpenter Strays=delete
    want: {NodePool main: delete Stray, NodeClaim main-1: await GoesWithOwner, Node one: await GoesWithOwner, Node two: await OwnerGone}
---
rule: removeWhatMustGo
cluster:
  Service lab/door: {spec: {type: LoadBalancer}}
  Service lab/inside: {}
cases:
  - name: with the whole cluster
    run: all
    want: {Service lab/door: delete LoadBalancer, Service lab/inside: nothing}
  - name: not on a shared one
    run: Strays=delete
    want: {Service lab/door: nothing}
  - name: it is a stray
    run: all Strays=block
    blockers: [StrayBlocks Service lab/door]
  - name: not one that the user keeps
    run: all KeepKinds=Service
    want: {Service lab/door: keep KeptKind}
  - name: an Ingress whose finalizer has yet to come
    with: {IngressClass alb: {spec: {controller: ingress.k8s.aws/alb}}, Ingress lab/new: {spec: {ingressClassName: alb}}, Ingress lab/nginx: {}}
    run: all
    want: {Ingress lab/new: delete LoadBalancer, Ingress lab/nginx: nothing, Service lab/door: delete LoadBalancer}
  - name: a Gateway is no data
    with: {Gateway lab/front: {finalizers: [gateway.k8s.aws/alb]}}
    run: all Data=delete
    want: {Gateway lab/front: delete LoadBalancer, Service lab/door: delete LoadBalancer}
  - name: one that a kept object owns takes its own children along
    with: &keptOwner
      Service lab/door: {owners: [StatefulSet lab/db]}
      StatefulSet lab/db: {mounts: [PVC lab/rows]}
      PVC lab/rows: {}
      Endpoints lab/door: {owners: [Service lab/door]}
    run: all
    want: {Service lab/door: delete LoadBalancer, Endpoints lab/door: await GoesWithOwner, StatefulSet lab/db: keep UsesData}
  - name: but that is a stray too
    with: *keptOwner
    run: all Strays=block
    blockers: [StrayBlocks Service lab/door]
  - name: one whose kept owner is stuck terminating
    with: {Service lab/door: {owners: [Widget lab/db]}, Widget lab/db: {terminating: true, finalizers: [gone.test/x]}}
    run: all
    want: {Service lab/door: delete LoadBalancer}
---
rule: removeClaimUsers
cluster:
  PVC lab/rows: {}
  Deployment lab/db: {mounts: [PVC lab/rows], pods: 1}
  Deployment lab/other: {}
cases:
  - name: the workload, so that its pod stays away
    run: all Data=delete
    want: {PVC lab/rows: delete Stray, Deployment lab/db: delete HoldsClaim, Pod lab/db-0: await GoesWithOwner, Deployment lab/other: nothing}
  - name: not for a claim that stays
    run: all
    want: {Deployment lab/db: keep UsesData}
---
rule: awaitVolumes and awaitAttachments
cluster:
  release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}
  release shop/db: {PVC shop/rows: {absent: true}}
  PV rows: {claim: PVC shop/rows, driver: disks.test}
cases:
  - name: the volume of a release's claim that has gone
    run: shop/db
    want: {PV rows: await FollowsItsObject}
    units: {PV rows: shop/db}
  - name: anybody's, before its driver goes
    run: ops/disks
    want: {PV rows: await FollowsItsObject}
    units: {PV rows: cluster}
  - name: not a retained one
    with: {PV rows: {reclaim: Retain}}
    run: shop/db
    want: {PV rows: nothing}
    notes: {PV rows: "kept: volume vol-rows"}
  - name: not if the claim may be there unseen
    with: {gaps: {PVC: AccessDenied}}
    run: ops/disks
    want: {PV rows: nothing}
  - name: the attachment of a volume whose pod goes
    with:
      release shop/db: {PVC shop/rows: {absent: false}, Deployment shop/db: {mounts: [PVC shop/rows], pods: 1}}
      VolumeAttachment rows: {finalizers: [external-attacher/disks-test], spec: {attacher: disks.test, source: {persistentVolumeName: rows}}}
    run: all
    want: {VolumeAttachment rows: await FollowsItsObject}
    via: {VolumeAttachment rows: [Pod shop/db-0]}
---
rule: removeBeforeOwnController
cluster:
  release shop/bus: {Widget shop/bus: {}}
  Gadget shop/topic: {owners: [Widget shop/bus], finalizers: [example.test/topic]}
cases:
  - name: its owner also runs its controller
    with: {Deployment shop/topics: {owners: [Widget shop/bus], may: [Gadget]}}
    run: shop/bus
    want: {Gadget shop/topic: delete GoesWithOwner}
  - name: its controller runs elsewhere
    with: {Deployment ops/topics: {may: [Gadget]}}
    run: shop/bus
    want: {Gadget shop/topic: await GoesWithOwner}
---
rule: awaitTerminating
cluster:
  release shop/web: {Widget shop/main: {keep: true, terminating: true}}
  ConfigMap shop/part: {owners: [Widget shop/main]}
  Gadget lab/stuck: {terminating: true, finalizers: [gone.test/cleanup]}
cases:
  - name: a kept object that a hook has deleted
    run: all
    want: {Widget shop/main: await AlreadyDeleting, ConfigMap shop/part: await GoesWithOwner, Gadget lab/stuck: nothing}
    notes: {Gadget lab/stuck: still has its finalizer gone.test/cleanup}
  - name: not a skipped release's
    run: all skip=shop/web
    want: {Widget shop/main: keep Skipped}
---
rule: passOverDeadNodes
cluster:
  release shop/web: {Namespace shop: {terminating: true}, Pod shop/web: {node: one, terminating: true}}
  Node one: {status: {conditions: [{type: Ready, status: Unknown}]}}
cases:
  - name: with the whole cluster
    with: {release shop/web: {record: lost}}
    run: all
    want: {Pod shop/web: nothing, Namespace shop: nothing}
    notes: {Pod shop/web: its node one does not answer, Namespace shop: holds only pods}
  - name: nor is a claim that it holds, and the volume is named
    with:
      release shop/web: {Pod shop/web: {mounts: [PVC shop/logs]}, PVC shop/logs: {terminating: true}}
      PV logs: {claim: PVC shop/logs, driver: disks.test}
    run: all ReleaseTimeout=1m
    want: {Pod shop/web: nothing, PVC shop/logs: nothing, PV logs: nothing}
    notes: {PVC shop/logs: "not waited for, since Pod shop/web holds it", PV logs: goes on costing money}
  - name: nor is the attachment of a volume that it holds
    with:
      release shop/web: {Pod shop/web: {mounts: [PVC shop/logs]}, PVC shop/logs: {terminating: true}}
      release kube-system/disks: {CSIDriver disks.test: {}, Deployment kube-system/disks: {}}
      PV logs: {claim: PVC shop/logs, driver: disks.test}
      VolumeAttachment logs: {spec: {attacher: disks.test, source: {persistentVolumeName: logs}}}
    run: all ReleaseTimeout=1m
    want: {VolumeAttachment logs: nothing, PV logs: nothing}
  - name: nor once nothing ties the pod to a release
    with:
      Pod shop/loose: {node: one, terminating: true, mounts: [PVC shop/logs]}
      release shop/web: {PVC shop/logs: {terminating: true}, Namespace shop: {absent: true}}
    run: all
    want: {PVC shop/logs: nothing}
  - name: not on a shared one
    run: shop/web
    want: {Pod shop/web: delete InManifest}
  - name: not if the node answers
    with: {Node one: {status: {conditions: [{type: Ready, status: "False"}]}}}
    run: all
    want: {Pod shop/web: delete InManifest}
  - name: not if a controller has yet to clean up
    with: {release shop/web: {Pod shop/web: {finalizers: [example.test/cleanup]}}}
    run: all
    want: {Pod shop/web: delete InManifest}
---
rule: removeBeforeEnclosures
cluster:
  release ops/operator: {Namespace ops: {}, Deployment ops/operator: {may: [Widget, Secret, Service]}}
  Secret ops/login: {finalizers: [example.test/protect]}
  Service ops/door: {finalizers: [unnamed.test/cleanup]}
cases:
  - name: what is no stray, but is in a Namespace that goes after its controller
    run: all
    want: {Secret ops/login: delete Stray, Service ops/door: delete Stray}
    units: {Secret ops/login: ops/operator}
  - name: a pod with an inline volume of a driver that goes
    with:
      release ops/operator: {Namespace shop: {}, CSIDriver disks.test: {}}
      Deployment shop/web: {driver: disks.test, pods: 1}
      Deployment shop/other: {driver: other.test, pods: 1}
    run: all
    want: {Deployment shop/web: delete Stray, Deployment shop/other: await GoesWithHolder, Secret ops/login: delete Stray, Service ops/door: delete Stray}
  - name: a resource that holds the finalizer of a release's, while their controller stays
    with:
      release shop/app: {Namespace shop: {}, Gadget shop/outlet: {finalizers: [example.test/in-use]}}
      Deployment lab/gadgets: {may: [Gadget, Sprocket]}
      Sprocket shop/export: {finalizers: [example.test/cleanup], spec: {gadgetRef: {kind: Gadget, name: outlet}}}
    run: shop/app Strays=delete
    want: {Gadget shop/outlet: delete InManifest, Sprocket shop/export: delete Stray}
  - name: not if that Namespace stays
    run: all KeepKinds=Namespace
    want: {Secret ops/login: nothing, Service ops/door: nothing}
    running: [ops/operator]
---
rule: a resource waits for its Namespace, and its controller loses its role there first
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}}
  release shop/app:
    Namespace shop: {}
    Role shop/manager: {}
    RoleBinding shop/manager: {roleRef: {kind: Role, name: manager}, subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]}
  Widget shop/trial: {finalizers: [example.test/cleanup]}
cases:
  - name: it gets a turn of its own
    run: shop/app Strays=delete
    want: {Widget shop/trial: delete Stray}
