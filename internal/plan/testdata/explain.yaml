rule: explanations
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {may: [Widget], status: {readyReplicas: 1}}
  release shop/app:
    Widget shop/main: {finalizers: [example.test/cleanup], terminating: true}
cases:
  - name: a controller that runs is never said to need repair
    says: ["cause: FinalizerStuck Widget shop/main has been deleting for 1m", "next: read the log of ops/operator", "hopeless false"]
    omits: [repair, will hold]
  - name: one without a ready pod is
    with:
      release ops/operator: {Deployment ops/operator: {status: {readyReplicas: 0}}}
      Widget lab/next: {finalizers: [example.test/cleanup]}
    says:
      - "next: repair that controller"
      - hopeless true
      - "needs ops/operator, which has no ready pod (0/1). It will hold Widget lab/next"
      - "stuck: Widget lab/next on example.test/cleanup, deleting false, down true"
    run: all Data=delete
  - name: a finalizer that nothing serves comes before one whose controller runs
    with:
      release shop/app:
        Gadget shop/old: {finalizers: [gone.test/cleanup], terminating: true}
        Widget shop/second: {finalizers: [example.test/cleanup], terminating: true}
    says:
      - "cause: FinalizerStuck Gadget shop/old has been deleting for 1m, and nothing in the cluster serves gone.test/cleanup"
      - "others [Widget shop/main Widget shop/second]"
      - Nothing in the cluster serves the finalizer gone.test/cleanup
  - name: a controller in no release is named
    with:
      Deployment tools/keeper: {may: [Hive], status: {readyReplicas: 1}}
      release farm/farm: {Hive farm/east: {finalizers: [example.test/swarm], terminating: true}}
    says: ["and its controller is Deployment tools/keeper"]
  - name: a controller that AWS runs is not said to be missing
    with:
      release blog/blog:
        Service blog/web: {finalizers: [service.kubernetes.io/load-balancer-cleanup], terminating: true}
    says: ["next: find out what the controller of that finalizer waits for"]
    omits: [will hold]
  - name: what still names the object is the likely cause
    run: shop/app
    with:
      Gadget shop/user: {spec: {widgetRef: {name: main}}}
    says: ["It waits for Gadget shop/user", "next: remove Gadget shop/user"]
  - name: a Namespace is explained by what is stuck inside it
    with:
      release base/base: {Namespace lab: {terminating: true}}
      Gadget lab/old: {finalizers: [gone.test/cleanup], terminating: true}
    says: ["cause: FinalizerStuck Gadget lab/old"]
  - name: or by a kind that cannot be listed
    with:
      release base/base: {Namespace lab: {terminating: true}}
      gaps: {Gadget: WebhookFailed}
    says: ["cause: WebhookFailed Namespace lab cannot be emptied"]
    run: base/base
  - name: a pod that outlives its owner is named
    with:
      release blog/blog: {StatefulSet blog/web: {absent: true}}
      Pod blog/web-0: {owners: [StatefulSet blog/web]}
    says: ["cause: ObjectsRemain Pod blog/web-0 is still there"]
  - name: a volume waits for its attachment
    with:
      release blog/blog:
        PV disk: {driver: disks.test, finalizers: [external-attacher/disks-test], terminating: true}
      VolumeAttachment disk: {spec: {source: {persistentVolumeName: disk}}}
    says: ["It waits for VolumeAttachment disk", "stuck: PersistentVolume disk on external-attacher/disks-test"]
  - name: a drain waits for a pod, but not for a DaemonSet's
    with:
      release shop/app: {Widget shop/main: {absent: true}}
      Deployment kube-system/karpenter: {image: karpenter/controller, status: {readyReplicas: 1}}
      NodeClaim spare: {finalizers: [karpenter.sh/termination], terminating: true}
      Node spare: {owners: [NodeClaim spare], finalizers: [karpenter.sh/termination], terminating: true}
      DaemonSet lab/agent: {pods: 1, node: spare}
      Pod lab/slow: {node: spare}
    holds: {Node spare: [Pod lab/slow], NodeClaim spare: [Node spare]}
    stuck: ["It waits for Pod lab/slow"]
  - name: an override strips a finalizer only once its object is terminating
    run: all Data=delete strip=example.test/cleanup
    with:
      Widget lab/next: {finalizers: [example.test/cleanup]}
    holds: {Widget shop/main: [Deployment ops/operator], Widget lab/next: [Deployment ops/operator]}
    now: [delete Widget lab/next, strip-finalizer Widget shop/main, wait Widget shop/main]
    says: ["so what it guarded may be orphaned", "action: strip-finalizer Widget lab/next"]
    omits: ["stuck:", matches nothing]
---
rule: warnings
cluster:
  release shop/app: {ConfigMap shop/settings: {}}
cases:
  - name: overrides and settings that match nothing are named
    run: all skip=shop/ap skipHooks=shop/app strip=gone.test/hold strip=ConfigMap/shop/settings=gone.test/other Quiesce=ops/absent
    says:
      - shop/ap an override skips it, but it is not installed
      - shop/app an override skips its hooks, but this teardown would run none
      - "The override that strips gone.test/hold matches nothing: no object"
      - "The override that strips gone.test/other matches nothing: ConfigMap shop/settings does not carry it"
      - Deployment ops/absent is named in Quiesce, but is not there
  - name: a plain release gives none
    omits: [warning, removal]
  - name: each volume is named, with what becomes of it
    with:
      release shop/app: {PVC shop/cache: {}, PVC shop/files: {}}
      PV cache: {claim: PVC shop/cache, driver: disks.test}
      PV files: {claim: PVC shop/files, driver: disks.test, reclaim: Retain}
    says:
      - volume vol-cache goes with it
      - volume vol-files is retained
      - "removal: PersistentVolumeClaim shop/cache"
      - "volume: gone, and so is volume vol-cache"
      - "volume: gone, but volume vol-files of claim shop/files is retained"
      - volumes [vol-files]
  - name: a volume whose finalizer is stripped is not said to be gone
    run: all strip=external-provisioner.volume.kubernetes.io/finalizer
    with:
      release shop/app: {PVC shop/cache: {}}
      PV cache: {claim: PVC shop/cache, driver: disks.test, finalizers: [external-provisioner.volume.kubernetes.io/finalizer]}
    says: ["volume vol-cache of claim shop/cache may remain"]
  - name: a load balancer that the user keeps is told to the steps in AWS
    with:
      release shop/app: {Service shop/web: {keep: true, spec: {type: LoadBalancer}}}
    says: ["cloud: going [], held [shop/web]"]
---
rule: a Crossplane provider is down
cluster:
  release xp/crossplane: {Deployment xp/crossplane: {image: crossplane/crossplane, status: {readyReplicas: 1}}}
  Provider.pkg.crossplane.io rds: {}
  Deployment xp/provider-rds: {owners: [Provider rds], spec: {template: {spec: {serviceAccountName: rds}}}}
  ClusterRoleBinding rds: {roleRef: {kind: ClusterRole, name: rds}, subjects: [{kind: ServiceAccount, namespace: xp, name: rds}]}
  ClusterRole rds: {rules: [{apiGroups: [rds.aws.test], resources: [instances, instances/status], verbs: [update]}]}
  release shop/db: {Instance.rds.aws.test orders: {finalizers: [finalizer.managedresource.crossplane.io]}}
cases:
  - name: the plan names the provider, and not Crossplane
    run: shop/db
    says: ["needs Deployment xp/provider-rds, which has no ready pod"]
