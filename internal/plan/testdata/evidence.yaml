rule: beforeOperators
cluster:
  release ops/operator:
    Deployment ops/operator: {may: [Widget]}
  release shop/app:
    Widget shop/main: {}
cases:
  - name: a resource without a finalizer goes before its operator
    edges: [shop/app > ops/operator evidence]
  - name: an operator that only uses the kind gives no edge beside the one that ships it
    with:
      release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}}
      release ops/user: {Deployment ops/user: {may: [Widget]}}
    edges: [shop/app > ops/operator evidence]
  - name: nor beside an operator in the object's own release
    with:
      release shop/app: {Widget shop/main: {}, Deployment shop/operator: {may: [Widget]}}
    edges: []
  - name: the chart list beats that
    run: shop/app ops/operator
    edges: [ops/operator > shop/app list-order]
    omits: [cycle]
  - name: one that keeps coming back does not hold its operator
    resisting: [Widget shop/main]
    edges: []
  - name: an operator with a wildcard grant gives no edge
    with:
      release ops/operator: {Deployment ops/operator: {may: ["*"]}}
    edges: []
---
rule: beforeClasses
cluster:
  release edge/classes:
    IngressClass public: {spec: {controller: ingress.k8s.aws/alb}}
    StorageClass fast: {}
  release edge/balancer:
    Deployment edge/balancer: {image: aws-load-balancer-controller}
cases:
  - name: an Ingress that has no finalizer yet goes before its class and that class's controller
    with:
      release shop/app: {Ingress shop/web: {spec: {ingressClassName: public}}}
    edges: [shop/app > edge/balancer evidence, shop/app > edge/classes evidence]
  - name: so does one in no release
    with:
      Ingress lab/web: {spec: {ingressClassName: public}}
    order: [Ingress lab/web < IngressClass public, Ingress lab/web < Deployment edge/balancer]
  - name: a claim goes before its class
    with:
      release shop/app: {PVC shop/data: {spec: {storageClassName: fast}}}
    edges: [shop/app > edge/classes evidence]
  - name: an Ingress of another class gives no edge
    with:
      release shop/app: {Ingress shop/web: {spec: {ingressClassName: private}}}
    edges: []
---
rule: beforeWebhooks
cluster:
  release guard/guard:
    Deployment guard/guard: {}
    Service guard/guard: {selects: guard}
  release shop/app:
    ConfigMap shop/settings: {}
  Namespace shop: {labels: {tier: front}}
cases:
  - name: a delete that a webhook could fail goes first
    with:
      ValidatingWebhookConfiguration guard:
        webhooks:
          - &webhook
            clientConfig: {service: {namespace: guard, name: guard}}
            rules: [{apiGroups: [""], resources: [configmaps], operations: [DELETE]}]
    edges: [shop/app > guard/guard evidence]
    says: ["deleting its ConfigMap shop/settings passes through ValidatingWebhookConfiguration guard"]
  - name: a webhook that fails open gives no edge
    with:
      ValidatingWebhookConfiguration guard: {webhooks: [{<<: *webhook, failurePolicy: Ignore}]}
    edges: []
  - name: nor does one that leaves out the object
    with:
      ValidatingWebhookConfiguration guard: {webhooks: [{<<: *webhook, objectSelector: {matchLabels: {guarded: "yes"}}}]}
    edges: []
  - name: nor does one for another version
    with:
      ValidatingWebhookConfiguration guard:
        webhooks: [{<<: *webhook, matchPolicy: Exact, rules: [{apiGroups: [""], apiVersions: [v2], resources: [configmaps], operations: [DELETE]}]}]
    edges: []
  - name: nor does one that leaves out the namespace
    with:
      ValidatingWebhookConfiguration guard: {webhooks: [{<<: *webhook, namespaceSelector: {matchLabels: {tier: back}}}]}
    edges: []
  - name: nor one that leaves out the object
    with:
      ValidatingWebhookConfiguration guard: {webhooks: [{<<: *webhook, objectSelector: {matchLabels: {guarded: "yes"}}}]}
    edges: []
  - name: nor one for exactly another version
    with:
      ValidatingWebhookConfiguration guard:
        webhooks: [{<<: *webhook, matchPolicy: Exact, rules: [{apiGroups: [""], apiVersions: [v2], resources: [configmaps], operations: [DELETE]}]}]
    edges: []
  - name: one with match conditions may be sent the request
    with:
      ValidatingWebhookConfiguration guard: {webhooks: [{<<: *webhook, matchConditions: [{expression: "request.name == 'other'"}]}]}
    says: ["may pass through ValidatingWebhookConfiguration guard"]
  - name: no edge comes from one for the other scope
    with:
      ValidatingWebhookConfiguration guard:
        webhooks: [{<<: *webhook, rules: [{apiGroups: ["*"], resources: ["*"], operations: ["*"], scope: Cluster}]}]
    edges: []
  - name: nor one for creates and updates
    with:
      ValidatingWebhookConfiguration guard: &writes
        webhooks: [{<<: *webhook, rules: [{apiGroups: ["*"], resources: ["*"], operations: [CREATE, UPDATE]}]}]
    edges: []
  - name: the removal of a finalizer is an update
    with:
      ValidatingWebhookConfiguration guard: *writes
      release shop/app: {ConfigMap shop/settings: {finalizers: [unknown.test/hold]}}
    edges: [shop/app > guard/guard evidence]
  - name: a resource goes before the server of its API
    with:
      release guard/guard: {APIService v1.example.test: {calls: Service guard/guard}}
      release shop/app: {Widget shop/main: {}}
    edges: [shop/app > guard/guard evidence]
---
rule: beforeWhatServesPods
cluster:
  release mesh/mesh:
    Deployment mesh/injector: {}
    Service mesh/injector: {selects: injector}
    MutatingWebhookConfiguration injector:
      webhooks:
        - &injector
          clientConfig: {service: {namespace: mesh, name: injector}}
          namespaceSelector: {matchLabels: {mesh: "on"}}
          rules: [{apiGroups: [""], resources: [pods], operations: [CREATE]}]
  release shop/app:
    Job shop/goodbye: {hook: post-delete, absent: true}
  Namespace shop: {labels: {mesh: "on"}}
cases:
  - name: a hook runs while the webhook that its pod has to pass is there
    edges: [shop/app > mesh/mesh evidence]
    order: [run-hook Job shop/goodbye < Deployment mesh/injector]
  - name: a hook in a namespace that the webhook leaves out gives no edge
    with:
      Namespace shop: {labels: {mesh: "off"}}
    edges: []
  - name: nor does one that is skipped
    run: all skipHooks=shop/app
    edges: []
  - name: a mutating webhook counts even if it fails open
    with:
      release mesh/mesh:
        MutatingWebhookConfiguration injector: {webhooks: [{<<: *injector, failurePolicy: Ignore}]}
    edges: [shop/app > mesh/mesh evidence]
  - name: whatever may bind pods to nodes is a scheduler
    with:
      release ops/placer:
        Deployment ops/placer: {spec: {template: {spec: {serviceAccountName: placer}}}}
        ClusterRoleBinding placer: {roleRef: {kind: ClusterRole, name: placer}, subjects: [{kind: ServiceAccount, namespace: ops, name: placer}]}
        ClusterRole placer: {rules: [{apiGroups: [""], resources: [pods/binding], verbs: [create]}]}
    order: [run-hook Job shop/goodbye < Deployment ops/placer]
  - name: pods go before a webhook and a scheduler, and those before a network plugin
    with:
      release shop/app: {Deployment shop/web: {pods: 1}}
      release ops/scheduler: {Deployment ops/scheduler: {image: kube-scheduler}}
      release ops/plugin: {DaemonSet ops/plugin: {spec: {template: {spec: {volumes: [{hostPath: {path: /opt/cni/bin}}]}}}}}
    order: [Pod shop/web-0 < Deployment mesh/injector = Deployment ops/scheduler < DaemonSet ops/plugin]
---
rule: beforeDefinitions
cluster:
  release ops/kinds: {CRD Widget: {}}
  release ops/operator:
    Deployment ops/operator: {may: [Widget]}
cases:
  - name: an operator goes before the release of its CRDs
    edges: [ops/operator > ops/kinds evidence]
  - name: a workload that only reads them gives no edge
    with:
      release ops/operator: {Deployment ops/operator: {may: [get Widget]}}
    edges: []
---
rule: beforeControllersOfUnseenObjects
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {}
  release ops/helper:
    Deployment ops/helper: {may: [Widget]}
  release edge/balancer:
    Deployment edge/balancer: {image: aws-load-balancer-controller}
  release shop/app:
    Widget shop/main: {absent: true}
    Service shop/web: {absent: true, spec: {type: LoadBalancer}}
cases:
  - name: the controllers of what Helm has yet to create stay
    with:
      release shop/app: {status: pending-install, labels: {modifiedAt: "1772366390"}}
    edges: [shop/app > edge/balancer evidence, shop/app > ops/helper evidence, shop/app > ops/operator evidence]
    stuck: ["cause: InstallsRunning"]
  - name: so do those of a kind that cannot be listed
    with:
      gaps: {Widget: AccessDenied}
    edges: [shop/app > ops/helper evidence, shop/app > ops/operator evidence]
    stuck: ["cause: AccessDenied"]
  - name: an object that is known to be gone gives no edge
    edges: []
---
rule: what evidence holds back
cluster:
  release db/postgres:
    Deployment db/operator: {may: [Pooler, Database]}
    Database db/main: {}
  release db/web:
    Pooler db/web: {}
    Deployment db/web: {pods: 1}
    Job db/dump: {hook: pre-delete, absent: true}
    CRD Gadget.other.test: {}
cases:
  - name: the other release's custom resources wait, since a hook or a pod may use them
    order: [run-hook Job db/dump < Pod db/web-0 < Database db/main]
  - name: a CRD is deleted with its operator, which could otherwise fill it again while it stops
    order: [Deployment db/web = CRD Gadget]
  - name: only the release's own records wait for an empty CRD
    holds: {CRD Gadget: [Deployment db/operator]}
    order: [Deployment db/operator < Secret db/sh.helm.release.v1.web.v1]
  - name: so does its post-delete hook
    with: {release db/web: {Job db/goodbye: {hook: post-delete, absent: true}}}
    holds: {CRD Gadget: [Pod db/web-0]}
    order: [CRD Gadget < run-hook Job db/goodbye]
---
rule: a stray Ingress
cluster:
  release shop/app: {Service shop/web: {}, Ingress shop/own: {finalizers: [ingress.k8s.aws/resources]}}
  Ingress shop/extra: {finalizers: [ingress.k8s.aws/resources], spec: {defaultBackend: {service: {name: web}}}}
cases:
  - name: it holds back the Service that it names, and not that release's own load balancers
    order: [Ingress shop/extra = Ingress shop/own < Service shop/web]
---
rule: a node agent of a service mesh
cluster:
  release istio/cni: {DaemonSet istio/cni: {spec: {template: {spec: {volumes: [{hostPath: {path: /opt/cni/bin}}]}}}}}
  release istio/ztunnel: {chart: ztunnel, DaemonSet istio/ztunnel: {image: docker.io/istio/ztunnel, spec: {template: {spec: {volumes: [{hostPath: {path: /var/run/ztunnel}}]}}}}}
  Namespace shop: {labels: {istio.io/dataplane-mode: ambient}}
  release shop/app: {Job shop/bye: {hook: pre-delete, absent: true}}
cases:
  - name: ztunnel outlasts a hook
    order: [run-hook Job shop/bye < DaemonSet istio/cni, run-hook Job shop/bye < DaemonSet istio/ztunnel]
