rule: beforeEveryWorkload
cluster:
  release ops/operator: {crds: [Client], Deployment ops/operator: {may: [Client]}}
  release auth/server: {Deployment auth/server: {}, Service auth/server: {}}
  release shop/app: {Client shop/app: {finalizers: [example.test/unregister]}}
cases:
  - name: a server waits for a finalizer that may call it
    now: [delete Client shop/app]
    order: [Client shop/app < Deployment auth/server]
    says: ['release: auth/server in phase "", held by shop/app']
  - name: so does its load balancer, and a resource that runs a server
    with:
      release auth/server: {Service auth/server: {spec: {type: LoadBalancer}}, Realm auth/main: {}}
      StatefulSet auth/main: {owners: [Realm auth/main]}
    order: [Client shop/app < Realm auth/main = Service auth/server]
  - name: even if that resource has such a finalizer too
    with:
      release auth/server: {Realm auth/main: {finalizers: [example.test/stop]}}
      StatefulSet auth/main: {owners: [Realm auth/main]}
    order: [Client shop/app < Realm auth/main < Deployment auth/server]
  - name: resources that each run a workload go together
    with:
      release auth/server: {Realm auth/main: {finalizers: [example.test/stop]}, Realm auth/spare: {finalizers: [example.test/stop]}}
      StatefulSet auth/main: {owners: [Realm auth/main]}
      StatefulSet auth/spare: {owners: [Realm auth/spare]}
    order: [Realm auth/main = Realm auth/spare]
  - name: if it is stuck, the other hooks and finalizers are still tried, and the workloads stay
    with:
      release auth/server: {Job auth/goodbye: {hook: pre-delete, absent: true}, Client auth/own: {finalizers: [example.test/unregister]}}
    holds: {Client shop/app: [Client shop/app]}
    order: [run-hook Job auth/goodbye]
    never: [Deployment auth/server, Deployment ops/operator]
    stuck: ["cause: FinalizerStuck Client shop/app"]
  - name: an entry that says what it needs is trusted
    run: all ops/operator> auth/server> shop/app>operator
    now: [delete Client shop/app, delete Deployment auth/server, delete Service auth/server]
  - name: the chart list can put a workload first
    run: all ops/operator> shop/app> auth/server>app
    order: [Deployment auth/server < Client shop/app]
  - name: a known finalizer holds only its own controller
    with:
      release shop/app: {Client shop/app: {finalizers: [finalizer.managedresource.crossplane.io]}}
    now: [delete Client shop/app, delete Deployment auth/server, delete Service auth/server]
  - name: on a shared cluster only the controller waits
    run: ops/operator> auth/server> shop/app>
    now: [delete Client shop/app, delete Deployment auth/server, delete Service auth/server]
---
rule: recordsOfLeftRunningLast
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {may: [Widget]}
    Widget ops/sample: {finalizers: [example.test/cleanup]}
    Job ops/before: {hook: pre-delete, absent: true}
    Job ops/after: {hook: post-delete, absent: true}
  release shop/app: {Widget shop/main: {finalizers: [example.test/cleanup]}, Deployment shop/web: {pods: 1}}
  Widget lab/kept: {finalizers: [example.test/cleanup], manager: kubectl}
cases:
  - name: its pre-delete hooks run after what needs it, its resources go, and its records go last
    order:
      - Widget shop/main < run-hook Job ops/before < Widget ops/sample < mark-running Deployment ops/operator
      - Secret shop/sh.helm.release.v1.app.v1 < Secret ops/sh.helm.release.v1.operator.v1
    never: [Deployment ops/operator, run-hook Job ops/after, Widget lab/kept]
  - name: after a failure elsewhere it keeps its records
    with: {release blog/blog: {ConfigMap blog/theme: {}}}
    holds: {ConfigMap blog/theme: [ConfigMap blog/theme]}
    never: [Secret ops/sh.helm.release.v1.operator.v1]
    stuck: ['release: ops/operator in phase "", held by blog/blog']
  - name: the advice on a stuck resource names what the operator stays for
    with: {release ops/operator: {Deployment ops/operator: {status: {readyReplicas: 1}}}}
    holds: {Widget shop/main: [Widget lab/kept]}
    stuck: ["left running for Widget lab/kept. If it waits for those, add Widget.example.test to DeleteKinds"]
---
rule: afterAdmissionPolicy
cluster:
  release shop/app: {Service shop/web: {spec: {type: LoadBalancer}}}
  release blog/blog: {ConfigMap blog/theme: {}}
cases:
  - name: only load balancers wait for the policy
    now: [delete ConfigMap blog/theme]
    order: [enforce ValidatingAdmissionPolicy helm-teardown = enforce ValidatingAdmissionPolicyBinding helm-teardown < Service shop/web]
    says: ["To lift it, run `kubectl delete validatingadmissionpolicybinding helm-teardown`"]
  - name: one that an earlier teardown left gets a new expiry
    with:
      ValidatingAdmissionPolicy helm-teardown: {annotations: {helm-teardown/expires: "2026-03-01T12:30:00Z"}}
      ValidatingAdmissionPolicyBinding helm-teardown: {}
    order: [enforce ValidatingAdmissionPolicy helm-teardown < Service shop/web]
  - name: a cluster that is too old for it gets a warning
    with: {unserved: [ValidatingAdmissionPolicy]}
    now: [delete ConfigMap blog/theme, delete Service shop/web]
    says: [The admission policy could not be created]
  - name: a shared cluster gets none
    run: shop/app
    omits: [ValidatingAdmissionPolicy]
  - name: a cluster without a load balancer gets it too, since one may be about to come back
    with: {release shop/app: {Service shop/web: {spec: {type: ClusterIP}}}}
    order: [enforce ValidatingAdmissionPolicy helm-teardown = Service shop/web]
---
rule: one load balancer
cluster:
  release shop/app: {Ingress shop/web: {finalizers: [group.ingress.k8s.aws/public], spec: {ingressClassName: alb}}}
  release ops/dashboard:
    Ingress ops/dashboard: {finalizers: [group.ingress.k8s.aws/public]}
    IngressClass alb: {}
    Job ops/goodbye: {hook: pre-delete, absent: true}
cases:
  - name: the members of a group are deleted together, although one release is to go before the other
    order: [run-hook Job ops/goodbye < Ingress shop/web = Ingress ops/dashboard]
---
rule: a group of which only one member has been deleted
cluster:
  release team/app:
    Namespace shop: {}
    Ingress team/web: {finalizers: [group.ingress.k8s.aws/public]}
  release ops/site: {Ingress shop/web: {finalizers: [group.ingress.k8s.aws/public], terminating: true}}
  TargetGroupBinding.elbv2.k8s.aws shop/web: {finalizers: [elbv2.k8s.aws/resources], labels: {ingress.k8s.aws/stack: public}}
cases:
  - name: the other member does not wait for that one's binding
    run: team/app ops/site
    says: ["step: delete Ingress team/web"]
---
rule: a retry finds a stray member of a group deleted, and the other in its controller's chart
cluster:
  release team/app:
    Deployment team/balancers: {image: aws-load-balancer-controller}
    Ingress team/web: {finalizers: [group.ingress.k8s.aws/public]}
  Ingress team/stray: {finalizers: [group.ingress.k8s.aws/public], terminating: true}
cases:
  - name: the other member does not wait for it
    run: team/app Strays=delete
    holds: {Ingress team/stray: [Ingress team/web]}
    order: [Ingress team/web < Deployment team/balancers]
---
rule: a detached deployer's finalizer
cluster:
  Kustomization flux/apps: {finalizers: [finalizers.fluxcd.io], spec: {suspend: true}, terminating: true}
cases:
  - name: it is removed if Flux is busy with a health check
    says: ["step: detach Kustomization flux/apps"]
  - name: not if the object is not suspended
    with: {Kustomization flux/apps: {spec: {suspend: false}}}
    omits: ["step: detach"]
---
rule: EKS Auto Mode
cluster:
  release kube-system/pools:
    NodeClass.eks.amazonaws.com gpu: {finalizers: [eks.amazonaws.com/termination]}
    NodePool gpu: {spec: {template: {spec: {nodeClassRef: {group: eks.amazonaws.com}}}}}
  NodeClaim gpu-1: {owners: [NodePool gpu], spec: {nodeClassRef: {group: eks.amazonaws.com}}, finalizers: [karpenter.sh/termination]}
  Node gpu-1: {owners: [NodeClaim gpu-1], finalizers: [karpenter.sh/termination]}
cases:
  - name: its finalizers are served from outside
    omits: [Nothing in the cluster serves]
    order: [NodePool gpu < NodeClaim gpu-1 < NodeClass gpu]
  - name: its nodes get a deadline too
    with: {Pod shop/db: {node: gpu-1}}
    holds: {NodeClaim gpu-1: [Pod shop/db]}
    order: [NodePool gpu < set-deadline NodeClaim gpu-1]
    stuck: ["cause: FinalizerStuck NodeClaim gpu-1"]
---
rule: afterUnreadRecords
cluster:
  release shop/settings: {Secret shop/token: {}}
  release shop/app: {record: failing}
cases:
  - name: no Secret goes at first
    says: [the records of shop/app]
    omits: ["step: delete Secret shop/token"]
    stuck: ["release: shop/app"]
  - name: a corrupt record is not waited for, since its hooks will never run
    with: {release shop/app: {record: unreadable}}
    omits: [the records of shop/app]
    stuck: ["cause: RecordUndecodable"]
