rule: a controller with a wildcard grant is overlooked beside a client
cluster:
  release ui/dashboard: {Deployment ui/dashboard: {may: [Widget]}}
  release ops/operator: {Deployment ops/operator: {may: [ConfigMap]}}
  ClusterRole admin: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
  ClusterRoleBinding admin: {roleRef: {name: admin}, subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]}
  Widget lab/orders: {finalizers: [drop-database]}
cases:
  - name: its resource may be data
    run: all
    want: {Widget lab/orders: keep PossiblyData}
    marks: [Widget lab/orders]
  - name: but not if the other ships the CRD
    with: {release ui/dashboard: {crds: [Widget]}}
    run: all
    want: {Widget lab/orders: delete Stray}
  - name: nor if the table knows it to have other work
    with: {release ops/operator: {Deployment ops/operator: {image: argoproj/argocd}}}
    run: all
    want: {Widget lab/orders: delete Stray}
  - name: a wildcard alone refuses nothing
    run: ui/dashboard Strays=delete
    want: {Widget lab/orders: delete Stray}
  - name: it is a rival if its grant names the API group
    with: {ClusterRole admin: {rules: [{apiGroups: [example.test], resources: ["*"], verbs: ["*"]}]}}
    run: ui/dashboard Strays=delete
    blockers: [OutOfScopeBlocks Widget lab/orders]
  - name: or if it runs the same image
    with:
      release ui/dashboard: {Deployment ui/dashboard: {image: "registry.test/operator:2"}}
    run: ui/dashboard Strays=delete
    blockers: [OutOfScopeBlocks Widget lab/orders]
  - name: a rival keeps the CRD too
    with:
      release ui/dashboard: {CRD Widget: {}}
      ClusterRole admin: {rules: [{apiGroups: [example.test], resources: ["*"], verbs: ["*"]}]}
    run: ui/dashboard Strays=delete
    want: {Widget lab/orders: keep RivalController, CRD Widget: keep HoldsKept}
    blockers: [OutOfScopeBlocks Widget lab/orders]
---
rule: a controller that runs as a CronJob is overlooked
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/ui: {}, CronJob ops/reconcile: {may: [Widget, get Secret]}}
  Widget lab/orders: {finalizers: [example.test/cleanup]}
cases:
  - name: its resource may be data
    run: all
    want: {Widget lab/orders: keep PossiblyData}
    marks: [Widget lab/orders]
---
rule: an operator holds a chart's object for a resource without a finalizer
cluster:
  release ops/relay: {crds: [Link, Profile.config.test], Deployment ops/relay: {may: [Link, Profile.config.test, update Secret]}}
cases:
  - name: a resource of another of its API groups
    with:
      release shop/app: {Profile.config.test shop/fast: {finalizers: [config.test/in-use]}}
      Link shop/one: {spec: {profileRef: {name: fast}}}
    run: all
    want: {Link shop/one: delete HoldsFinalizer}
  - name: a Secret
    with:
      release shop/app: {Secret shop/login: {finalizers: [example.test/in-use]}}
      Link shop/one: {spec: {secretRef: {name: login}}}
    run: all
    want: {Link shop/one: delete HoldsFinalizer}
  - name: somebody else's finalizer on a Secret deletes nothing
    with:
      release shop/app: {Secret shop/login: {finalizers: [other.test/in-use]}}
      Link shop/one: {spec: {secretRef: {name: login}}}
    run: all
    want: {Link shop/one: nothing}
