rule: a controller with a wildcard grant is overlooked beside a client
cluster:
  release ui/dashboard: {Deployment ui/dashboard: {may: [Widget]}}
  release ops/operator: {Deployment ops/operator: {may: [ConfigMap]}}
  ClusterRole operator: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
  ClusterRoleBinding operator: {roleRef: {name: operator}, subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]}
  Widget lab/orders: {finalizers: [drop-database]}
cases:
  - name: both are left running
    run: all
    want: {Widget lab/orders: keep UnknownFinalizer}
    running: [ops/operator, ui/dashboard]
  - name: only the other if that ships the CRD
    with: {release ui/dashboard: {crds: [Widget]}}
    run: all
    want: {Widget lab/orders: keep UnknownFinalizer}
    running: [ui/dashboard]
  - name: or if the table knows the first to have other work
    with: {release ops/operator: {Deployment ops/operator: {image: argoproj/argocd}}}
    run: all
    want: {Widget lab/orders: keep UnknownFinalizer}
    running: [ui/dashboard]
  - name: a wildcard alone refuses nothing
    run: ui/dashboard Strays=delete
    want: {Widget lab/orders: delete Stray}
  - name: its objects stay if its grant names the API group
    with: {ClusterRole operator: {rules: [{apiGroups: [example.test], resources: ["*"], verbs: ["*"]}]}}
    run: ui/dashboard Strays=delete
  - name: or if it runs the same image
    with:
      release ui/dashboard: {Deployment ui/dashboard: {image: "registry.test/operator:2"}}
    run: ui/dashboard Strays=delete
  - name: then the CRD stays too
    with:
      release ui/dashboard: {CRD Widget: {}}
      ClusterRole operator: {rules: [{apiGroups: [example.test], resources: ["*"], verbs: ["*"]}]}
    run: ui/dashboard Strays=delete
    want: {Widget lab/orders: keep OtherController, CRD Widget: keep EnclosesKept}
    blockers: [OutOfScopeBlocks Widget lab/orders]
---
rule: a controller that runs as a CronJob is overlooked
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/ui: {}, CronJob ops/reconcile: {may: [Widget, get Secret]}}
  Widget lab/orders: {finalizers: [example.test/cleanup]}
cases:
  - name: it is left running
    run: all
    want: {Widget lab/orders: keep UnknownFinalizer}
    running: [ops/operator]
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
    want: {Link shop/one: nothing, Profile shop/fast: keep NeededByKept}
    running: [ops/relay]
  - name: a Secret
    with:
      release shop/app: {Secret shop/login: {finalizers: [example.test/in-use]}}
      Link shop/one: {spec: {secretRef: {name: login}}}
    run: all
    want: {Link shop/one: nothing, Secret shop/login: keep NeededByKept}
    running: [ops/relay]
  - name: somebody else's finalizer on a Secret deletes nothing
    with:
      release shop/app: {Secret shop/login: {finalizers: [other.test/in-use]}}
      Link shop/one: {spec: {secretRef: {name: login}}}
    run: all
    want: {Link shop/one: nothing}
