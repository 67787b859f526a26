rule: drainLast
cluster:
  NodePool general: {}
  NodeClaim general-1: {owners: [NodePool general], finalizers: [karpenter.sh/termination]}
  Node worker: {owners: [NodeClaim general-1], finalizers: [karpenter.sh/termination]}
  EC2NodeClass.karpenter.k8s.aws default: {finalizers: [karpenter.k8s.aws/termination]}
  release shop/app:
    Deployment shop/web: {pods: 1, node: worker}
    Job shop/goodbye: {hook: post-delete, absent: true}
cases:
  - name: the nodes go after the releases and their hooks, and before Karpenter and its CRDs
    with:
      release kube-system/kinds: {CRD NodePool: {}, CRD NodeClaim: {}}
      release kube-system/karpenter: &karpenter
        Deployment kube-system/karpenter: {image: karpenter/controller}
    order:
      - Pod shop/web-0 < run-hook Job shop/goodbye < NodePool general < Node worker < EC2NodeClass default < Deployment kube-system/karpenter
      - NodeClaim general-1 < CRD NodeClaim = CRD NodePool
  - name: they go last too if Karpenter is no release
    with: *karpenter
    order: [run-hook Job shop/goodbye < NodePool general < Node worker]
    never: [Deployment kube-system/karpenter]
  - name: a release that holds a NodePool goes after the others
    with:
      <<: *karpenter
      release nodes/pools: {NodePool spare: {}}
    edges: [shop/app > nodes/pools last-out]
  - name: the other resources of that release go earlier if a finalizer that may need any pod has to wait for them
    with:
      <<: *karpenter
      release nodes/pools: {NodePool spare: {}, Widget nodes/main: {finalizers: [example.test/cleanup]}}
      release ops/operator:
        crds: [Widget]
        Deployment ops/operator: {may: [Widget]}
        Widget ops/own: {finalizers: [example.test/cleanup]}
    order: [Widget nodes/main < Widget ops/own < Deployment shop/web < NodePool spare]
  - name: otherwise they wait for the other releases, since one may be the nodes' IAM role
    with:
      <<: *karpenter
      release nodes/pools: {NodePool spare: {}, Widget nodes/main: {}}
    order: [run-hook Job shop/goodbye < Widget nodes/main]
  - name: a NodePool of Auto Mode is left to EKS
    with:
      <<: *karpenter
      NodePool general: {spec: {template: {spec: {nodeClassRef: {group: eks.amazonaws.com}}}}}
    never: [NodePool general, Node worker]
    says: ["pools [general]"]
  - name: a driver that nothing needs goes before the nodes
    with:
      <<: *karpenter
      release csi/driver: {CSIDriver disks.test: {}, DaemonSet csi/node: {}}
    order: [DaemonSet csi/node < NodePool general]
  - name: a NodeClaim gets its deadline once the drain has begun, and budgets are left alone
    with:
      <<: *karpenter
      Deployment lab/api: {pods: 1, node: worker}
      PDB lab/api: {selects: api}
    order: [Pod shop/web-0 < NodePool general < set-deadline NodeClaim general-1]
    never: [PDB lab/api]
    says: ["action: set-deadline NodeClaim general-1 with cluster: after 2m"]
    holds: {NodeClaim general-1: [Pod lab/api-0]}
    stuck: ["cause: FinalizerStuck NodeClaim general-1"]
  - name: one that Karpenter removes by itself before then gets none
    with: {<<: *karpenter, NodeClaim general-1: {terminating: true}}
    omits: ["step: set-deadline"]
  - name: on a shared cluster the pods have somewhere to go
    run: kube-system/karpenter Strays=delete
    with: {release kube-system/karpenter: *karpenter}
    never: [set-deadline NodeClaim general-1]
  - name: the drain is last inside a chart that holds Karpenter with other things
    with:
      release kube-system/platform:
        <<: *karpenter
        Deployment kube-system/portal: {pods: 1, node: worker}
        NodePool own: {}
    order: [Pod kube-system/portal-0 < NodePool general < Deployment kube-system/karpenter, Pod kube-system/portal-0 < NodePool own < Deployment kube-system/karpenter]
  - name: a driver is left running for an evicted pod's volume, and its records go last of all
    with:
      <<: *karpenter
      release csi/driver: {CSIDriver disks.test: {}, DaemonSet csi/node: {}}
      Pod lab/db: {node: worker, mounts: [PVC lab/data]}
      PVC lab/data: {driver: disks.test}
    order: [Node worker < Secret csi/sh.helm.release.v1.driver.v1]
    never: [DaemonSet csi/node]
  - name: a webhook that the drain takes down goes just before it
    with:
      <<: *karpenter
      Deployment lab/guard: {pods: 1, node: worker}
      Service lab/guard: {selects: guard}
      ValidatingWebhookConfiguration guard: {calls: Service lab/guard}
    order: [run-hook Job shop/goodbye < ValidatingWebhookConfiguration guard < NodePool general]
  - name: the plan warns if the drain takes down Karpenter itself
    with: {Deployment kube-system/karpenter: {image: karpenter/controller, pods: 1, node: worker}}
    says: ["Deployment kube-system/karpenter runs only on Karpenter's own nodes"]
---
rule: infrastructureLast
cluster:
  release shop/app: {ConfigMap shop/settings: {}}
  release kube-system/karpenter: {Deployment kube-system/karpenter: {image: karpenter/controller}}
  release kube-system/dns: {Deployment kube-system/dns: {image: coredns}}
  release kube-system/network: {DaemonSet kube-system/network: {image: cilium/cilium}}
cases:
  - name: Karpenter, the DNS and the network go last, whatever the chart list says
    run: shop/app kube-system/karpenter kube-system/dns kube-system/network
    order: [ConfigMap shop/settings < Deployment kube-system/karpenter < Deployment kube-system/dns < DaemonSet kube-system/network]
  - name: they go after the strays too, and the DNS and the network only if declared
    with:
      Service lab/web: {spec: {type: LoadBalancer}}
    holds: {Service lab/web: [Secret shop/sh.helm.release.v1.app.v1]}
    order: [Service lab/web < Deployment kube-system/karpenter]
    never: [Deployment kube-system/dns, DaemonSet kube-system/network]
---
rule: outliveHosts
cluster:
  release shop/app: {Ingress shop/web: {}}
cases:
  - name: external-dns outlives the last host name by one sync
    with:
      release dns/sync: &sync
        Deployment dns/sync: {image: external-dns, status: {readyReplicas: 1}}
    edges: [shop/app > dns/sync last-out]
    order: [Ingress shop/web < time passes < Deployment dns/sync]
  - name: one in no release has its sync when the whole cluster goes
    with: *sync
    order: [Ingress shop/web < time passes]
    never: [Deployment dns/sync]
  - name: on a cluster that lives on, nothing waits for it
    run: shop/app
    with: *sync
    never: [time passes]
  - name: a retry waits too, since the last host may have only just gone
    with:
      release dns/sync: *sync
      release shop/app: {Ingress shop/web: {absent: true}}
    says: ["cause: OutOfTime time ran out while it waited for the next sync of external-dns"]
    order: [time passes < Deployment dns/sync]
  - name: one that never deletes records is not waited for
    with:
      release dns/sync:
        Deployment dns/sync: {spec: {template: {spec: {containers: [{image: external-dns, args: [--policy=upsert-only]}]}}}}
    edges: []
    never: [time passes]
    says: ["The policy of dns/sync never deletes DNS records"]
  - name: a long interval is cut short
    with:
      release dns/sync:
        Deployment dns/sync: {spec: {template: {spec: {containers: [{image: external-dns, args: [--interval=1h]}]}}}}
    says: ["dns/sync syncs every 1h but is given only 10m"]
---
rule: a chart holds a NodePool with other things
cluster:
  release kube-system/karpenter: {Deployment kube-system/karpenter: {image: karpenter/controller}}
  NodeClaim one: {finalizers: [karpenter.sh/termination], owners: [NodePool main]}
  Node one: {finalizers: [karpenter.sh/termination], owners: [NodeClaim one]}
  Deployment kube-system/ebs: {image: eks/aws-ebs-csi-driver, manager: eks, pods: 1, node: one}
  Deployment kube-system/balancers: {image: eks/aws-load-balancer-controller, pods: 1, node: one}
  release shop/app:
    Deployment shop/web: {pods: 1, node: one, mounts: [PVC shop/files]}
    PVC shop/files: {}
  PV files: {claim: PVC shop/files, driver: ebs.csi.aws.com}
cases:
  - name: a volume goes before another chart's NodePool
    with: {release shop/pools: {NodePool main: {}}}
    order: [PV files < NodePool main]
  - name: its volume goes before the drain evicts the driver
    with: {release shop/app: {NodePool main: {}}}
    order: [PV files < NodePool main]
  - name: its load balancer goes before the drain evicts the controller
    with:
      release shop/app:
        NodePool main: {}
        Ingress shop/web: {finalizers: [ingress.k8s.aws/resources]}
        Deployment shop/web: {absent: true, pods: 0}
        PVC shop/files: {absent: true}
      PV files: {absent: true}
    order: [Ingress shop/web < NodePool main]
