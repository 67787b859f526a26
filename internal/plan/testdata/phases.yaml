rule: phases
cluster:
  release shop/app:
    Deployment shop/web: {pods: 1}
    ConfigMap shop/settings: {}
cases:
  - name: a release goes phase by phase
    with:
      release shop/app:
        Job shop/before: {hook: pre-delete, absent: true}
        Widget shop/main: {}
        Service shop/door: {spec: {type: LoadBalancer}}
        Job shop/after: {hook: post-delete, absent: true}
        Namespace extra: {}
        Namespace shop: {}
    says: ['release: shop/app in phase "pre-delete hooks"']
    order:
      - run-hook Job shop/before < Widget shop/main = Service shop/door < Deployment shop/web = ConfigMap shop/settings
      - Pod shop/web-0 < run-hook Job shop/after < Namespace extra < Namespace shop
      - Job shop/after < Secret shop/sh.helm.release.v1.app.v1
  - name: the pods of a resource go while its release's workloads run
    with:
      release shop/app: {Widget shop/main: {}}
      Pod shop/worker: {owners: [Widget shop/main]}
    order: [Widget shop/main < Pod shop/worker < Deployment shop/web]
  - name: the pods of a workload that an operator made are waited for
    with:
      release shop/app: {Widget shop/main: {}}
      Deployment shop/made: {owners: [Widget shop/main], pods: 1}
    order: [Pod shop/made-0 < Secret shop/sh.helm.release.v1.app.v1]
  - name: a resource that the release's pods put back does not wait for itself
    with:
      release shop/app: {Widget shop/main: {}}
    resisting: [Widget shop/main]
    now: [delete ConfigMap shop/settings, delete Deployment shop/web, delete Widget shop/main]
  - name: a webhook configuration that an operator made goes with its Service
    with:
      release shop/app: {Service shop/web: {selects: web}}
      ValidatingWebhookConfiguration made: {calls: Service shop/web}
    order: [ValidatingWebhookConfiguration made = Service shop/web]
    says: ["step: delete ValidatingWebhookConfiguration made deleted, since it is in no manifest"]
  - name: an object that has the resource policy only in the manifest gets it before the records go
    with:
      release shop/app: {Secret shop/key: {keep: true, absent: true}}
      Secret shop/key: {release: shop/app}
    order: [Pod shop/web-0 < annotate Secret shop/key = Secret shop/sh.helm.release.v1.app.v1]
    never: [Secret shop/key]
  - name: a kept claim is anchored before its owner goes
    with:
      release shop/app: {Widget shop/main: {}}
      PVC shop/data: {owners: [Widget shop/main]}
      Secret shop/login: {owners: [Widget shop/main]}
    order: [anchor PVC shop/data < Widget shop/main < Secret shop/login]
    never: [PVC shop/data]
  - name: a pod on a node that does not answer is not waited for when the whole cluster goes
    with: &deadNode
      release shop/app: {Deployment shop/web: {node: lost}}
      Node lost: {status: {conditions: [{type: Ready, status: Unknown}]}}
    holds: {Pod shop/web-0: [Node lost]}
    order: [Secret shop/sh.helm.release.v1.app.v1]
  - name: on a cluster that lives on it is, and the node is named
    run: shop/app
    with: *deadNode
    holds: {Pod shop/web-0: [Node lost]}
    stuck: ["next: find out why node lost does not stop that pod"]
  - name: a release without records goes all the same
    with:
      release shop/app: {record: lost}
    order: [Deployment shop/web < Pod shop/web-0]
---
rule: declared order
cluster:
  release a/one: {ConfigMap a/one: {}}
  release b/two: {ConfigMap b/two: {}}
  release c/three: {ConfigMap c/three: {}}
cases:
  - name: without a list, independent releases go at once
    now: [delete ConfigMap a/one, delete ConfigMap b/two, delete ConfigMap c/three]
  - name: a plain list goes in reverse
    run: b/two a/one c/three
    order: [ConfigMap c/three < ConfigMap a/one < ConfigMap b/two]
  - name: needs order only what they name
    run: a/one>two b/two c/three
    edges: [a/one > b/two needs]
    order: [ConfigMap a/one = ConfigMap c/three < ConfigMap b/two]
  - name: a list holds when the whole cluster goes, and the rest does not wait
    run: all a/one b/two
    now: [delete ConfigMap b/two, delete ConfigMap c/three]
  - name: a finalizer beats the list, with a warning
    run: a/one b/two>one
    with: &operator
      release a/one: {Widget a/main: {finalizers: [example.test/cleanup]}}
      release b/two: {Deployment b/operator: {may: [Widget]}}
    edges: [a/one > b/two finalizer]
    says: ["b/two does not go wholly before a/one, to break a cycle, although the chart list says that it needs it"]
  - name: an edge outlasts the object behind it
    with: *operator
    order: [Widget a/main < Secret a/sh.helm.release.v1.one.v1 < ConfigMap b/two]
