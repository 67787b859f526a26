rule: selectReleases
cluster:
  release shop/web: {ConfigMap shop/web: {}}
  release kube-system/network: {DaemonSet kube-system/agent: {image: cilium/cilium}}
  release lab/old: {installed: "2020-01-01T00:00:00Z", ConfigMap lab/old: {}}
cases:
  - name: the network goes with the cluster
    run: all
    want: {DaemonSet kube-system/agent: keep ClusterService, ConfigMap lab/old: delete InManifest}
    notes: {kube-system/network: goes with the cluster}
  - name: unless it is declared
    run: all kube-system/network
    want: {DaemonSet kube-system/agent: delete InManifest}
  - name: an exclusion beats a declaration
    run: shop/web Exclude=shop/web
    want: {ConfigMap shop/web: keep Excluded}
    notes: {shop/web: "kept: excluded", lab/old: none}
  - name: a rollback leaves what was there before the stack
    with: {ConfigMap lab/recent: {release: lab/recent}}
    run: all rollback
    want: {ConfigMap lab/old: keep OlderThanStack, ConfigMap shop/web: delete InManifest, ConfigMap lab/recent: delete Annotated}
---
rule: checkAbsent
cluster:
  release shop/web: {ConfigMap shop/web: {}}
cases:
  - name: a declared release that is nowhere
    run: shop/none
    notes: {shop/none: "warning: not installed"}
  - name: it has a namesake
    run: lab/web
    want: {ConfigMap shop/web: keep NotSelected}
    notes: {lab/web: but there is shop/web}
  - name: it has a namesake and no namespace
    run: web
    blockers: [NamespaceUnclear]
---
rule: checkAbsentExclusion
cluster:
  release shop/web: {}
cases:
  - name: its namesake would go
    run: all Exclude=lab/web
    blockers: [NamespaceUnclear]
    says: ["lab/web is excluded but not installed, while shop/web would go"]
  - name: its namesake was declared
    run: shop/web Exclude=lab/web
    notes: {lab/web: check the name}
---
rule: checkNames
cluster:
  release flux/web: {installedIn: shop, ConfigMap shop/web: {}}
cases:
  - name: named by its records
    run: flux/web
    want: {ConfigMap shop/web: delete InManifest}
  - name: declared by where it runs
    run: shop/web
    blockers: [NamespaceUnclear]
    says: [call it flux/web]
  - name: it has been removed, and these records are a copy
    with: {release flux/web: {ConfigMap shop/web: {absent: true}, Secret shop/key: {keep: true}}}
    run: shop/web
    notes: {shop/web: but there is flux/web}
  - name: excluded by where it runs
    run: all Exclude=shop/web
    blockers: [NamespaceUnclear]
  - name: an exclusion holds even if the records look like a copy
    with: {release flux/web: {labels: {velero.io/restore-name: monday}}}
    run: all Exclude=flux/web
    want: {ConfigMap shop/web: keep Excluded}
---
rule: noteWhatStays
cluster:
  release shop/web:
    Widget shop/main: {keep: true}
    ConfigMap shop/adopted: {absent: true}
    ConfigMap shop/namesake: {absent: true}
  release shop/next: {ConfigMap shop/adopted: {}}
  ConfigMap shop/namesake: {owners: [Widget shop/main]}
  Secret shop/quiet: {owners: [Widget shop/main]}
  Gadget shop/part: {owners: [Widget shop/main], finalizers: [example.test/part]}
  PV spare: {reclaim: Retain}
  NodePool main: {}
cases:
  - name: on a shared cluster only what concerns the release
    run: shop/web KeepKinds=Wigdet.example.test
    notes:
      Widget shop/main: "kept: kept by helm.sh/resource-policy"
      Gadget shop/part: owned by Widget shop/main
      Secret shop/quiet: none
      ConfigMap shop/adopted: adopted by release shop/next
      ConfigMap shop/namesake: although it has the same name
      PV spare: none
      NodePool main: none
      "-": KeepKinds names Wigdet.example.test
  - name: with the whole cluster all that may cost money
    with: {PV going: {reclaim: Retain, terminating: true}}
    run: all
    notes: {PV spare: volume vol-spare, PV going: volume vol-going, NodePool main: its instances will be leftovers, "-": none}
  - name: the volume of a claim that the release's pod used
    with: {release shop/web: {Deployment shop/web: {mounts: [PVC shop/files]}}, PVC shop/files: {}, PV spare: {claim: PVC shop/files}}
    run: shop/web
    notes: {PV spare: of claim shop/files}
