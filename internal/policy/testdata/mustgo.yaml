rule: removeWhatMustGo
cluster:
  release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
  Ingress lab/door: {finalizers: [ingress.k8s.aws/resources]}
  TargetGroupBinding.elbv2.k8s.aws lab/door:
    finalizers: [elbv2.k8s.aws/resources]
    labels: {ingress.k8s.aws/stack-namespace: lab, ingress.k8s.aws/stack-name: door}
cases:
  - name: a binding goes with its Ingress, and is never called kept
    run: all
    want: {Ingress lab/door: delete LoadBalancer, TargetGroupBinding lab/door: await GoesWithOwner}
    notes: {TargetGroupBinding lab/door: none}
  - name: one that has outlived its Ingress is deleted
    with: {Ingress lab/door: {absent: true}}
    run: all
    want: {TargetGroupBinding lab/door: delete LoadBalancer}
  - name: it does not matter that the controller is excluded
    run: all Exclude=ops/balancer
    want: {Ingress lab/door: delete LoadBalancer}
  - name: KeepKinds has it stay, with its controller
    run: all KeepKinds=Ingress.networking.k8s.io
    running: [ops/balancer]
    notes: {Ingress lab/door: would block the deletion of the VPC}
  - name: a Gateway that was applied by hand goes before it can hold its class
    with:
      release ops/edge: {Deployment ops/edge: {may: [GatewayClass]}}
      GatewayClass edge: {finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}
      Gateway lab/front: {spec: {gatewayClassName: edge}}
    run: all
    want: {GatewayClass edge: delete Stray, Gateway lab/front: delete LoadBalancer, Ingress lab/door: delete LoadBalancer}
  - name: an Ingress without a load balancer of its own goes if external-dns deletes records
    with: &dns
      Ingress lab/nginx: {}
      Deployment ops/dns: {image: external-dns}
    run: all
    want: {Ingress lab/nginx: delete HostName, Ingress lab/door: delete LoadBalancer}
  - name: so does a proxy's route that names its own target
    with:
      Deployment ops/dns: {image: external-dns}
      IngressRoute.traefik.io lab/fixed: {annotations: {external-dns.alpha.kubernetes.io/target: door.example.test}}
      IngressRoute lab/plain: {}
    run: all
    want: {IngressRoute lab/fixed: delete HostName, IngressRoute lab/plain: nothing, Ingress lab/door: delete LoadBalancer}
  - name: and stays if it never does
    with: {<<: *dns, Deployment ops/dns: {spec: {template: {spec: {containers: [{image: external-dns, args: [--policy=upsert-only]}]}}}}}
    run: all
    want: {Ingress lab/nginx: nothing, Ingress lab/door: delete LoadBalancer}
---
rule: EKS Auto Mode
cluster:
  GatewayClass alb: {spec: {controllerName: eks.amazonaws.com/gateway-alb}}
  Gateway lab/front: {spec: {gatewayClassName: alb}}
  Ingress lab/member: {finalizers: [group.ingress.eks.amazonaws.com/shared]}
  TargetGroupBinding.eks.amazonaws.com lab/member: {finalizers: [elbv2.eks.amazonaws.com/resources], labels: {ingress.eks.amazonaws.com/stack: shared}}
  TargetGroupBinding lab/own: {finalizers: [elbv2.eks.amazonaws.com/resources]}
  release ops/mesh: {Deployment ops/mesh: {may: [Ingress, Service]}}
cases:
  - name: its load balancers go, and nothing in the cluster is taken for their controller
    run: all
    want:
      Gateway lab/front: delete LoadBalancer
      Ingress lab/member: delete LoadBalancer
      TargetGroupBinding lab/member: await GoesWithOwner
      TargetGroupBinding lab/own: delete LoadBalancer
---
rule: the last drain
cluster:
  Deployment ops/karpenter: {image: karpenter/controller}
  NodePool main: {}
  NodeClaim main-1: {owners: [NodePool main]}
  Node one: {owners: [NodeClaim main-1]}
  Node static: {}
  Deployment lab/guard: {pods: 1, node: one}
  Service lab/guard: {selects: guard}
  ValidatingWebhookConfiguration guard: {calls: Service lab/guard}
  PDB lab/guard: {selects: guard}
cases:
  - name: a webhook whose pods it evicts goes, and budgets are left to the deadline
    run: all
    want: {NodePool main: delete Capacity, Node one: await GoesWithOwner, ValidatingWebhookConfiguration guard: delete Evicted, PDB lab/guard: nothing}
  - name: not one that has a pod elsewhere
    with: {Pod lab/guard-1: {owners: [ReplicaSet lab/guard], node: static}}
    run: all
    want: {NodePool main: delete Capacity, ValidatingWebhookConfiguration guard: nothing}
  - name: nor if the nodes stay
    run: all KeepKinds=NodePool.karpenter.sh
    want: {NodeClaim main-1: keep KeptKind, ValidatingWebhookConfiguration guard: nothing}
  - name: nor one whose pods are pending while the NodePools cannot be listed
    with: {Deployment lab/guard: {node: ""}, NodePool main: {absent: true}, NodeClaim main-1: {absent: true}, Node one: {absent: true}, gaps: {NodePool: Throttled}}
    run: all
    want: {ValidatingWebhookConfiguration guard: nothing}
  - name: the nodes are strays too
    run: all Strays=block
    blockers: [StrayBlocks NodePool main]
---
rule: refuseToLeaveLoadBalancers
cluster:
  release edge/edge:
    Gateway edge/front: {finalizers: [gateway.k8s.aws/alb], spec: {infrastructure: {parametersRef: {kind: LoadBalancerConfiguration, name: guarded}}}}
    LoadBalancerConfiguration.gateway.k8s.aws edge/guarded: {spec: {loadBalancerAttributes: [{key: deletion_protection.enabled, value: "true"}]}}
cases:
  - name: a Gateway is protected by the configuration that it names
    run: edge/edge
    blockers: [DeletionProtected Gateway edge/front]
    says: [LoadBalancerConfiguration edge/guarded]
  - name: a Service of the same name that stays has another load balancer
    with: {Service edge/front: {spec: {type: LoadBalancer}}}
    run: edge/edge
    blockers: [DeletionProtected Gateway edge/front]
  - name: so is one that an Application prunes
    with:
      release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
      release argo/apps: {Application argo/site: {finalizers: [resources-finalizer.argocd.argoproj.io]}}
      Gateway edge/site:
        finalizers: [gateway.k8s.aws/alb]
        labels: {argocd.argoproj.io/instance: site}
        spec: {infrastructure: {parametersRef: {kind: LoadBalancerConfiguration, name: guarded}}}
      release edge/edge: {Gateway edge/front: {absent: true}}
    run: ops/balancer argo/apps
    blockers: [DeletionProtected Gateway edge/site]
---
rule: a client is taken for a controller
cluster:
  release ops/secrets: {Deployment ops/secrets: {image: external-secrets/external-secrets}}
  ExternalSecret.external-secrets.io ci/token: {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup]}
  Widget ci/one: {finalizers: [cleanup]}
  ClusterRole edit: {rules: [{apiGroups: [external-secrets.io, example.test], resources: [externalsecrets, widgets], verbs: [update]}]}
cases:
  - name: a CI runner has the built-in role edit
    with:
      release ci/runner:
        Deployment ci/runner: {}
        RoleBinding ci/runner: {roleRef: {name: edit}, subjects: [{kind: ServiceAccount, name: default}]}
    run: ci/runner
    want: {Deployment ci/runner: delete InManifest}
  - name: a workload may update a kind whose known controller stays
    with: {release ci/updater: {Deployment ci/updater: {may: [ExternalSecret]}}}
    run: ci/updater
    want: {Deployment ci/updater: delete InManifest}
---
rule: what is left without its manager is named
cluster:
  Service team/web: {spec: {type: LoadBalancer}, labels: {vcluster.loft.sh/managed-by: hosts-x-team, argocd.argoproj.io/instance: shop}}
cases:
  - name: what a virtual cluster's syncer made
    with: {release hosts/team: {StatefulSet hosts/team: {image: loftsh/vcluster}}}
    run: hosts/team
    notes: {"-": "what it made stays, with nothing to manage it: Service team/web"}
  - name: an Application is not detached for a claim that it does not list
    with:
      release argo/apps:
        Application argo/shop:
          finalizers: [resources-finalizer.argocd.argoproj.io]
          status: {resources: [{kind: Service, namespace: team, name: web}]}
      PVC team/rows: {labels: {argocd.argoproj.io/instance: shop}}
    run: argo/apps
    want: {Application argo/shop: delete InManifest}
  - name: what a detached one leaves
    with:
      release argo/apps: {Application argo/shop: {finalizers: [resources-finalizer.argocd.argoproj.io]}}
      PVC team/rows: {labels: {argocd.argoproj.io/instance: shop}}
    run: argo/apps
    want: {Application argo/shop: "delete InManifest, detach"}
    notes: {"-": "what it deployed stays, with nothing to manage it: Service team/web"}
---
rule: stopRestorers
cluster:
  release shop/web: {Service shop/web: {}}
  Application argo/web: {spec: {syncPolicy: {automated: {}}}, status: {resources: [{kind: Service, namespace: shop, name: web}]}}
cases:
  - name: Argo CD has adopted a release
    run: shop/web Strays=delete
    blockers: [OutOfScopeBlocks Application argo/web]
    says: [would re-create Service shop/web]
---
rule: an Ingress group shares a protected load balancer
cluster:
  IngressClassParams.elbv2.k8s.aws shared: {spec: {group: {name: shared}, loadBalancerAttributes: [{key: deletion_protection.enabled, value: "true"}]}}
  IngressClass alb: {spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: shared}}}
  release shop/app: {Ingress shop/web: {finalizers: [group.ingress.k8s.aws/shared], spec: {ingressClassName: alb}}}
  release blog/app: {Ingress blog/web: {finalizers: [group.ingress.k8s.aws/shared], spec: {ingressClassName: alb}}}
cases:
  - name: one member goes and the load balancer stays
    run: shop/app
    want: {Ingress shop/web: delete InManifest, Ingress blog/web: keep NotSelected}
  - name: both go, and so would the load balancer
    run: shop/app blog/app
    blockers: [DeletionProtected Ingress blog/web, DeletionProtected Ingress shop/web]
