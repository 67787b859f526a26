rule: the stack has the CRDs of snapshots
cluster:
  manifest SnapshotCrds: {CRD VolumeSnapshot: {}, CRD VolumeSnapshotContent: {}}
  Deployment kube-system/snapshot-controller: {image: sig-storage/snapshot-controller}
  VolumeSnapshot shop/nightly: {finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]}
  VolumeSnapshotContent nightly:
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
    spec: {driver: ebs.csi.aws.com, deletionPolicy: Delete, volumeSnapshotRef: {namespace: shop, name: nightly, uid: VolumeSnapshot.snapshot.storage.k8s.io/shop/nightly}}
    status: {snapshotHandle: snap-1}
cases:
  - name: a snapshot survives the stack's snapshot CRDs
    omits: ["snap-1 goes with it"]
    never: [VolumeSnapshotContent nightly, unretain VolumeSnapshotContent nightly]
    order: [retain VolumeSnapshotContent nightly < VolumeSnapshot shop/nightly]
---
rule: the stack has a Crossplane provider
cluster:
  release crossplane-system/crossplane:
    Deployment crossplane-system/crossplane: {image: crossplane/crossplane}
  Lock.pkg.crossplane.io lock: {finalizers: [lock.pkg.crossplane.io]}
  manifest Provider: {Provider.pkg.crossplane.io aws: {}}
  ProviderRevision.pkg.crossplane.io aws-1: {owners: [Provider aws], finalizers: [revision.pkg.crossplane.io]}
  Deployment crossplane-system/aws-1: {owners: [ProviderRevision aws-1], may: [ProviderConfig], pods: 1, node: worker}
  manifest Config: {ProviderConfig.aws.upbound.io default: {finalizers: [in-use.crossplane.io]}}
  Deployment kube-system/karpenter: {image: karpenter/controller}
  NodePool general: {}
  NodeClaim general-1: {owners: [NodePool general], finalizers: [karpenter.sh/termination]}
  Node worker: {owners: [NodeClaim general-1], finalizers: [karpenter.sh/termination]}
cases:
  - name: the Lock does not keep the stack's ProviderConfig
    order: [ProviderConfig default < NodePool general]
  - name: a ProviderConfig that was applied by hand is no reason to refuse
    with:
      ProviderConfig.aws.upbound.io spare: {finalizers: [in-use.crossplane.io]}
    omits: ["refusal:"]
    never: [ProviderConfig spare]
  - name: but a managed resource is
    with:
      Bucket.aws.upbound.io uploads: {finalizers: [finalizer.managedresource.crossplane.io]}
    stuck: ["KeptObjectBlocks Provider aws"]
---
rule: the stack has the definition of a kept Crossplane claim
cluster:
  release crossplane-system/crossplane:
    Deployment crossplane-system/crossplane: {image: crossplane/crossplane}
  manifest Definition: {CompositeResourceDefinition.apiextensions.crossplane.io databases: {finalizers: [offered.apiextensions.crossplane.io]}}
  CRD Database: {owners: [CompositeResourceDefinition databases]}
  Database.platform.test shop/orders: {finalizers: [finalizer.apiextensions.crossplane.io]}
cases:
  - name: a claim that goes with the stack's definition is refused
    says: ["refusal: KeptObjectBlocks"]
    stuck: [KeptObjectBlocks]
---
rule: the stack has a broker, and a chart has a queue in it
cluster:
  release ops/rabbit: {crds: [RabbitmqCluster, Queue], Deployment ops/rabbit: {may: [RabbitmqCluster, Queue], pods: 1, node: worker}}
  manifest Broker: {RabbitmqCluster.rabbitmq.com shop/main: {finalizers: [deletion.finalizers.rabbitmqclusters.rabbitmq.com]}}
  StatefulSet shop/main-server: {owners: [RabbitmqCluster shop/main], templates: [persistence], pods: 1, node: worker}
  PVC shop/persistence-main-server-0: {}
  release shop/app:
    Queue.rabbitmq.com shop/orders: {finalizers: [deletion.finalizers.queues.rabbitmq.com], spec: {rabbitmqClusterReference: {name: main}}}
  Deployment kube-system/karpenter: {image: karpenter/controller}
  NodePool general: {}
  NodeClaim general-1: {owners: [NodePool general], finalizers: [karpenter.sh/termination]}
  Node worker: {owners: [NodeClaim general-1], finalizers: [karpenter.sh/termination]}
cases:
  - name: the stack's broker is not left with its finalizer until after the drain
    order: [RabbitmqCluster shop/main < NodePool general]
    never: [Queue shop/orders]
---
rule: Velero is in the stack's Namespace
cluster:
  manifest Namespace: {Namespace velero: {}}
  release velero/velero: {Deployment velero/velero: {image: velero/velero}}
  Backup.velero.io velero/daily-20260301: {}
cases:
  - name: a Backup without a finalizer does not refuse the stack's Namespace
    omits: ["refusal:"]
---
rule: a resource in the stack's Namespace has its controller on a node that is drained
cluster:
  manifest Shop: {Namespace shop: {}}
  Deployment kube-system/karpenter: {image: karpenter/controller}
  NodeClaim general-1: {owners: [NodePool general], finalizers: [karpenter.sh/termination]}
  Node worker: {owners: [NodeClaim general-1], finalizers: [karpenter.sh/termination]}
  Deployment ops/operator: {may: [Widget], pods: 1, node: worker}
  Widget shop/main: {finalizers: [example.test/cleanup]}
cases:
  - name: the pool is in a manifest of its own
    with: {manifest Pool: {NodePool general: {}}}
    order: [Widget shop/main < NodePool general]
  - name: the pool is in the same manifest
    with: {manifest Shop: {NodePool general: {}}}
    order: [Widget shop/main < NodePool general]
  - name: the pool is in a chart in that Namespace
    with: {release shop/pools: {NodePool general: {}}}
    order: [Widget shop/main < NodePool general]
---
rule: the stack has the controller of a kept resource
cluster:
  manifest Operator: {Deployment ops/operator: {may: [Widget]}}
  Widget shop/main: {finalizers: [example.test/cleanup]}
cases:
  - name: the stack's controller is not said to go with the cluster
    says: [CloudFormation deletes it next]
    omits: ["It goes with the cluster"]
---
rule: the stack has a volume, and an Application has made its claim
cluster:
  manifest Files: {PV files: {claim: PVC shop/files, driver: efs.csi.aws.com, reclaim: Retain, finalizers: [kubernetes.io/pv-protection]}}
  manifest App:
    Application argocd/shop:
      finalizers: [resources-finalizer.argocd.argoproj.io]
      status: {resources: [{kind: PersistentVolumeClaim, namespace: shop, name: files}]}
  PVC shop/files: {annotations: {argocd.argoproj.io/tracking-id: "shop:/PersistentVolumeClaim:shop/files"}}
cases:
  - name: the stack's volume is not left bound for CloudFormation
    says: [volume vol-files is retained]
    order: [PVC shop/files < PV files]
  - name: the claim stays if strays may not be deleted
    run: all Strays=block
    never: [PVC shop/files]
  - name: a volume that would go with its claim is retained first, and left to CloudFormation
    with: {manifest Files: {PV files: {reclaim: Delete}}}
    says: [volume vol-files is retained]
    order: [retain PV files < PVC shop/files]
    never: [PV files]
