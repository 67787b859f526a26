rule: the stack's manifests
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}}
  manifest Main:
    Widget shop/main: {finalizers: [example.test/cleanup]}
cases:
  - name: its resource is declared, so the operator goes too
    run: all
    want: {Widget shop/main: delete InStack, Deployment ops/operator: delete InManifest}
    units: {Widget shop/main: "stack:Main"}
  - name: it is no stray on a shared cluster
    run: ops/operator
    want: {Widget shop/main: delete InStack}
  - name: a retained one stays, and so does its operator
    with: {manifest Main: {retained: true}}
    run: all
    want: {Widget shop/main: keep RetainedByStack}
    running: [ops/operator]
  - name: what a retained one owns stays with it, apart from a load balancer
    with:
      manifest Main: {retained: true}
      Deployment shop/made: {owners: [Widget shop/main]}
      Service shop/public: {owners: [Widget shop/main], spec: {type: LoadBalancer}}
    run: all
    want: {Deployment shop/made: keep RetainedByStack, Service shop/public: delete LoadBalancer}
    running: [ops/operator]
  - name: kubectl ignores Helm's resource policy
    with: {manifest Main: {Widget shop/main: {keep: true}}}
    run: all
    want: {Widget shop/main: delete InStack}
  - name: it goes although an operator has adopted it
    with: {manifest Main: {Widget shop/main: {owners: [Gadget shop/top]}}, Gadget shop/top: {}}
    run: all
    want: {Widget shop/main: delete InStack, Gadget shop/top: nothing}
  - name: mere settings are left to CloudFormation
    with: {manifest Main: {ConfigMap shop/logging: {}, StorageClass gp3: {}, ENIConfig.crd.k8s.amazonaws.com zone-a: {}}}
    run: all
    want: {Widget shop/main: delete InStack, ConfigMap shop/logging: nothing, StorageClass gp3: nothing, ENIConfig zone-a: nothing}
  - name: a skipped one is left to CloudFormation
    run: all skip=stack:Main
    want: {Widget shop/main: keep Skipped}
---
rule: refuseToLoseWithStack
cluster:
  manifest Shop: {Namespace shop: {}}
  release shop/db: {StatefulSet shop/db: {templates: [data]}}
  PVC shop/data-db-0: {}
  PV rows: {claim: PVC shop/data-db-0, driver: disks.test}
cases:
  - name: a claim goes with the Namespace, and its volume is retained
    run: all
    want: &outlives {Namespace shop: delete InStack, PVC shop/data-db-0: await GoesWithHolder, PV rows: keep OutlivesClaim}
    retain: [PV rows]
    notes: {PV rows: "kept: volume", PVC shop/data-db-0: none}
  - name: so it does on a shared cluster, with all else that is inside
    with: {ConfigMap shop/by-hand: {}, release shop/other: {ConfigMap shop/theirs: {}}}
    run: shop/db
    want: {<<: *outlives, ConfigMap shop/by-hand: await GoesWithHolder, ConfigMap shop/theirs: await GoesWithHolder}
    retain: [PV rows]
  - name: the settings can delete the volume
    run: all Data=delete
    want: {Namespace shop: delete InStack, PVC shop/data-db-0: delete MadeByRelease, PV rows: await GoesWithOwner}
  - name: an unknown finalizer inside gets its turn while its operator runs
    with:
      release shop/operator: {Deployment shop/operator: {may: [Widget]}}
      Widget shop/main: {finalizers: [example.test/cleanup]}
    run: all
    want: {<<: *outlives, Widget shop/main: delete Stray}
    retain: [PV rows]
  - name: so does one whose controller cannot be told
    with: {Widget shop/main: {finalizers: [example.test/cleanup]}}
    run: all
    want: {<<: *outlives, Widget shop/main: delete Stray}
    retain: [PV rows]
  - name: so does one that a second copy of its operator inside may serve
    with:
      release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget], image: widgets}, Widget shop/main: {finalizers: [example.test/cleanup]}}
      release shop/operator: {Deployment shop/operator: {may: [Widget], image: widgets}}
    run: shop/db
    want: {<<: *outlives, Widget shop/main: delete Stray}
    retain: [PV rows]
  - name: no controller is left running inside
    with:
      release shop/operator: {Deployment shop/operator: {may: [Widget]}}
      Widget lab/trial: {finalizers: [example.test/cleanup]}
    run: all
    want: {<<: *outlives, Widget lab/trial: keep UnknownFinalizer, Deployment shop/operator: delete InManifest}
    retain: [PV rows]
  - name: an operator's helper outside the Namespace is left running
    with:
      release shop/operator: {crds: [Widget], Deployment shop/operator: {may: [Widget]}}
      release lab/site: {Gadget lab/site: {}}
      Deployment lab/helper: {may: [Widget], owners: [Gadget lab/site]}
      Widget lab/trial: {finalizers: [example.test/cleanup]}
    run: all
    want: {<<: *outlives, Gadget lab/site: keep NeededByKept, Deployment shop/operator: delete InManifest}
    running: [lab/site]
    retain: [PV rows]
  - name: but not if its owner goes with the stack's CRD
    with:
      manifest Shop: {CRD Machine: {}}
      release lab/other: {Machine lab/site: {}, Deployment lab/web: {}}
      Deployment lab/helper: {may: [Widget], owners: [Machine lab/site]}
      Widget lab/trial: {finalizers: [example.test/cleanup]}
    run: all
    want: {<<: *outlives, CRD Machine: delete InStack, Deployment lab/web: delete InManifest}
    retain: [PV rows]
  - name: the Namespace goes although its manifest has a controller that is left running
    with: {manifest Shop: {Deployment lab/operator: {may: [Widget]}}, Widget lab/trial: {finalizers: [example.test/cleanup]}}
    run: all
    want: *outlives
    running: ["stack:Shop"]
    retain: [PV rows]
  - name: a member of an Ingress group inside gets its turn with the others
    with:
      release ops/balancers: {Deployment ops/balancers: {image: aws-load-balancer-controller}}
      Ingress shop/web: {finalizers: [group.ingress.k8s.aws/public]}
    run: shop/db
    want: {<<: *outlives, Ingress shop/web: delete Stray}
    retain: [PV rows]
  - name: a pod inside goes before a declared claim that it holds
    with: {release shop/db: {PVC shop/uploads: {}}, Pod shop/debug: {mounts: [PVC shop/uploads]}}
    run: shop/db
    want: {<<: *outlives, PVC shop/uploads: delete InManifest, Pod shop/debug: delete Stray}
    retain: [PV rows]
  - name: a bucket inside cannot be saved
    with: &bucket
      Bucket.s3.services.k8s.aws shop/uploads: {finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
    run: all
    want: {Namespace shop: keep EnclosesKept, Bucket shop/uploads: keep Data}
    blockers: [KeptObjectBlocks Bucket shop/uploads]
    says: [goes when the stack deletes Namespace shop, retain the stack's resource Shop, "--skip-release stack:Shop"]
    retain: [PV rows]
  - name: nor can one of a release that is not selected
    with: {release shop/other: *bucket}
    run: shop/db
    blockers: [KeptObjectBlocks Bucket shop/uploads]
    retain: [PV rows]
  - name: nor can a claim whose volume is hidden
    with: {PV rows: {absent: true}, gaps: {PersistentVolume: AccessDenied}}
    run: all
    blockers: [KeptObjectBlocks PersistentVolumeClaim shop/data-db-0]
  - name: skipping the manifest gives the bucket up
    with: *bucket
    run: all skip=stack:Shop
    want: {Namespace shop: keep Skipped}
    retain: [PV rows]
  - name: the user keeps something inside
    with: {release shop/db: {Secret shop/password: {keep: true}}}
    run: all
    blockers: [KeptObjectBlocks Secret shop/password]
    retain: [PV rows]
  - name: the user keeps something of a release that is not selected, in a Namespace that is left to CloudFormation
    with:
      release shop/other: {Secret shop/password: {keep: true}}
      release default/spare: {ConfigMap shop/settings: {}}
    run: shop/db skip=default/spare
    blockers: [KeptObjectBlocks Secret shop/password]
    retain: [PV rows]
  - name: or keeps its kind
    with:
      release shop/other: {Widget shop/main: {}}
      release default/spare: {ConfigMap shop/settings: {}}
    run: shop/db skip=default/spare KeepKinds=Widget.example.test
    blockers: [KeptObjectBlocks Widget shop/main]
    retain: [PV rows]
  - name: an object that a skipped release has adopted is not called kept
    with:
      release shop/db: {ConfigMap shop/settings: {absent: true}}
      release default/spare: {ConfigMap shop/settings: {}}
    run: shop/db skip=default/spare
    retain: [PV rows]
    notes: {ConfigMap shop/settings: none}
  - name: the user keeps a kind that the stack applied
    with: {manifest Shop: {Widget lab/main: {}}}
    run: all KeepKinds=Widget.example.test
    want: *outlives
    blockers: [KeptObjectBlocks Widget lab/main]
    retain: [PV rows]
  - name: a Namespace that holds an add-on is left to CloudFormation
    with: {Deployment shop/agent: {manager: eks}, Service shop/old: {finalizers: [departed.test/resources]}}
    run: all
    want: {Namespace shop: keep EnclosesKept, PVC shop/data-db-0: keep Data}
    retain: [PV rows]
    notes:
      Namespace shop: "warning: is left for CloudFormation to delete"
      PVC shop/data-db-0: "warning: is left for CloudFormation"
      PV rows: "kept: volume"
      Service shop/old: none
  - name: the driver of a volume that outlives its claim is left running
    with: {release kube-system/disks: {CSIDriver disks.test: {}, Deployment kube-system/disks: {}}}
    run: all
    want: *outlives
    running: [kube-system/disks]
    retain: [PV rows]
---
rule: a claim is in the stack's Namespace, on a shared cluster
cluster:
  manifest Monitoring: {Namespace monitoring: {}}
  StatefulSet monitoring/db: {templates: [data], pods: 1}
  PVC monitoring/data-db-0: {}
  PV rows: {claim: PVC monitoring/data-db-0, driver: ebs.csi.aws.com}
  release shop/app: {ConfigMap shop/app: {}}
cases:
  - name: the Namespace goes, and the volume is retained
    run: shop/app
    want: {Namespace monitoring: delete InStack}
    retain: [PV rows]
  - name: with an add-on inside the volume is still retained
    with: {DaemonSet monitoring/node-exporter: {manager: eks}}
    run: shop/app
    retain: [PV rows]
  - name: and so is that of a release that is not selected
    with:
      DaemonSet monitoring/node-exporter: {manager: eks}
      release monitoring/logs: {PVC monitoring/logs: {}}
      PV logs: {claim: PVC monitoring/logs, driver: ebs.csi.aws.com}
    run: shop/app
    retain: [PV logs, PV rows]
---
rule: spareWhatIsStored
cluster:
  release ops/strimzi: {crds: [Kafka, KafkaTopic], Deployment ops/strimzi: {may: [Kafka, KafkaTopic]}}
  manifest Kafka: {Kafka.kafka.strimzi.io shop/main: {}}
  manifest Topic: {KafkaTopic.kafka.strimzi.io shop/orders: {finalizers: [strimzi.io/topic-operator]}}
  Deployment shop/main-entity-operator: {owners: [Kafka shop/main], mayHere: [KafkaTopic]}
  Pod shop/main-0: {owners: [Kafka shop/main], mounts: [PVC shop/data-main-0]}
  PVC shop/data-main-0: {}
  PV rows: {claim: PVC shop/data-main-0, driver: ebs.csi.aws.com}
cases:
  - name: it is not left for CloudFormation with its finalizer
    run: all
    want: {KafkaTopic shop/orders: "delete InStack, leave data on PV rows", Kafka shop/main: delete InStack}
    retain: [PV rows]
    notes: {KafkaTopic shop/orders: none}
  - name: a chart's topic goes before a Kafka that the stack takes away
    with:
      manifest Kafka: {CRD Kafka: {}}
      release shop/app: {KafkaTopic shop/events: {finalizers: [strimzi.io/topic-operator]}}
    run: all
    want: {KafkaTopic shop/orders: "delete InStack, leave data on PV rows", KafkaTopic shop/events: "delete InManifest, leave data on PV rows", Kafka shop/main: delete InStack, CRD Kafka: delete InStack}
    retain: [PV rows]
