rule: afterDeployers
cluster:
  release edge/balancer: {Deployment edge/balancer: {image: aws-load-balancer-controller}}
  Ingress lab/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: site}}
cases:
  - name: a chart's Application goes before the stray that it would put back
    run: edge/balancer argo/apps Strays=delete
    with:
      release argo/apps: {Application argo/site: {spec: {syncPolicy: {automated: {}}}}}
    order: [Application argo/site < Ingress lab/door < Deployment edge/balancer]
  - name: so does one that is detached because its own controller goes
    run: edge/balancer argo/argo Strays=delete
    with:
      release argo/argo: {Deployment argo/controller: {image: argoproj/argocd}}
      Application argo/site: {spec: {syncPolicy: {automated: {}}}}
    order: [Application argo/site < Ingress lab/door < Deployment edge/balancer]
  - name: a release keeps its records until its HelmRelease has gone
    run: shop/app Strays=delete
    with:
      release shop/app: {}
      HelmRelease shop/app: {finalizers: [finalizers.fluxcd.io], terminating: true, spec: {suspend: true}}
    now: [wait HelmRelease shop/app]
---
rule: prepare
cluster:
  release shop/app: {ConfigMap shop/settings: {}}
cases:
  - name: GitOps objects are detached from the root down, before any release
    with:
      Kustomization flux/root: {finalizers: [finalizers.fluxcd.io]}
      HelmRelease shop/app:
        finalizers: [finalizers.fluxcd.io]
        labels: {kustomize.toolkit.fluxcd.io/name: root, kustomize.toolkit.fluxcd.io/namespace: flux}
      Application argo/other: {finalizers: [resources-finalizer.argocd.argoproj.io]}
    now: [detach Application argo/other, detach Kustomization flux/root]
    order: [detach Kustomization flux/root < detach HelmRelease shop/app < ConfigMap shop/settings]
    says: ["removal: HelmRelease shop/app", "step: detach Kustomization flux/root suspended and deleted"]
  - name: a deployer that is data is paused, and stays
    with:
      Release.helm.crossplane.io app:
        finalizers: [finalizer.managedresource.crossplane.io]
        spec: {forProvider: {namespace: shop}}
    order: [pause Release app < ConfigMap shop/settings]
    never: [Release app]
  - name: a quiesced Deployment stops after the deployers and before the releases
    run: all Quiesce=ops/monitor
    with:
      Application argo/monitor: {finalizers: [resources-finalizer.argocd.argoproj.io]}
      Deployment ops/monitor: {pods: 1}
    order: [detach Application argo/monitor < scale-to-zero Deployment ops/monitor < Pod ops/monitor-0 < ConfigMap shop/settings]
  - name: a quiesced pod that never stops has only its share of the time
    run: shop/app Quiesce=ops/monitor
    with:
      Deployment ops/monitor: {pods: 1}
    holds: {Pod ops/monitor-0: [Pod ops/monitor-0]}
    order: [time passes < ConfigMap shop/settings]
---
rule: a chart has a GitOps object and a pre-delete hook
cluster:
  release argo/apps:
    Application argo/root: {finalizers: [resources-finalizer.argocd.argoproj.io], spec: {syncPolicy: {automated: {}}}}
    HelmRelease shop/app: {finalizers: [finalizers.fluxcd.io]}
    Job argo/goodbye: {hook: pre-delete, absent: true}
  Application argo/leaf:
    finalizers: [resources-finalizer.argocd.argoproj.io]
    labels: {argocd.argoproj.io/instance: root}
    spec: {syncPolicy: {automated: {}}}
  Ingress lab/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: leaf}}
  release shop/app: {ConfigMap shop/settings: {}}
  release blog/blog: {ConfigMap blog/theme: {}}
cases:
  - name: it is suspended before anything else, and deleted after the hook
    now: [pause Application argo/root, pause HelmRelease shop/app]
    order:
      - pause Application argo/root < detach Application argo/leaf < run-hook Job argo/goodbye < Application argo/root
      - pause HelmRelease shop/app < ConfigMap shop/settings < HelmRelease shop/app < Secret shop/sh.helm.release.v1.app.v1
  - name: an object that seems to name it does not turn the chart list round
    with:
      release shop/app: {Service shop/door: {spec: {type: LoadBalancer}, finalizers: [service.kubernetes.io/load-balancer-cleanup]}}
    run: shop/app argo/apps
    edges: [argo/apps > shop/app list-order]
  - name: a release keeps its records for as long as that hook holds its HelmRelease
    with: {Job argo/goodbye: {}}
    never: [Secret shop/sh.helm.release.v1.app.v1]
    stuck: [HookFailed]
  - name: on a shared cluster, that keeps the hook from pruning a claim
    with: {PVC lab/rows: {labels: {argocd.argoproj.io/instance: leaf}}}
    run: argo/apps
    now: [pause Application argo/root]
    order: [pause Application argo/root < run-hook Job argo/goodbye < Application argo/root]
  - name: one that may clean up as it does with Helm is left as it is
    run: argo/apps
    now: [run-hook Job argo/goodbye]
