rule: an Application is taken to put back what it does not
cluster:
  release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
cases:
  - name: manual sync with the cascade finalizer puts nothing back
    with:
      Ingress lab/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: site}}
      Application argo/site: {finalizers: [resources-finalizer.argocd.argoproj.io]}
    run: ops/balancer Strays=delete
    want: {Ingress lab/door: delete Stray}
  - name: an Application for another cluster is no reason to refuse
    with: &spoke
      Ingress lab/grafana: {finalizers: [ingress.k8s.aws/resources], labels: {app.kubernetes.io/instance: grafana}}
      Application argo/grafana: {spec: {destination: {server: "https://spoke.example.test"}, syncPolicy: {automated: {}}}}
    run: ops/balancer Strays=delete
    want: {Ingress lab/grafana: delete Stray}
  - name: an Application for another cluster is not deleted
    with:
      <<: *spoke
      release argo/argo: {Deployment argo/controller: {image: argoproj/argocd}}
    run: ops/balancer argo/argo Strays=delete
    want: {Ingress lab/grafana: delete Stray, Application argo/grafana: nothing}
  - name: a claim that a StatefulSet left is not in Git
    with:
      release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
      PVC lab/data-redis-0: {driver: ebs.csi.aws.com, labels: {app.kubernetes.io/instance: site}}
      Application argo/site:
        spec: {destination: {name: in-cluster}, syncPolicy: {automated: {}}}
        status: {resources: [{group: apps, kind: Deployment, namespace: lab, name: web}]}
    run: ops/ebs Strays=delete Data=delete
    want: {PVC lab/data-redis-0: delete Stray}
---
rule: an excluded Argo CD undoes or extends the teardown
cluster:
  release argo/argo: {Deployment argo/controller: {image: argoproj/argocd}}
cases:
  - name: an Application that would undo Quiesce is detached
    with:
      Application argo/monitor: {spec: {syncPolicy: {automated: {selfHeal: true}}}}
      Deployment lab/monitor: {labels: {argocd.argoproj.io/instance: monitor}}
    run: all Exclude=argo/argo Quiesce=lab/monitor
    want: {Application argo/monitor: "delete Deploys, detach"}
  - name: a chart's Application does not cascade into another cluster
    with:
      release argo/apps:
        Application argo/prod: {finalizers: [resources-finalizer.argocd.argoproj.io], spec: {destination: {name: prod}}}
    run: all Exclude=argo/argo
    want: {Application argo/prod: "delete InManifest, detach"}
---
rule: what Crossplane deploys to a cluster that it made is taken for a local object
cluster:
  release fleet/spoke: {Env fleet/spoke: {finalizers: [finalizer.apiextensions.crossplane.io]}}
  XEnv spoke:
    finalizers: [composite.apiextensions.crossplane.io]
    spec: {claimRef: {apiVersion: example.test/v1, kind: Env, namespace: fleet, name: spoke}}
  Cluster.eks.aws.upbound.io spoke: {owners: [XEnv spoke], finalizers: [finalizer.managedresource.crossplane.io]}
  ProviderConfig.kubernetes.crossplane.io spoke: {owners: [XEnv spoke], spec: {credentials: {source: Secret}}}
  Object.kubernetes.crossplane.io spoke-monitoring:
    owners: [XEnv spoke]
    spec: {providerConfigRef: {name: spoke}, forProvider: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}}}
cases:
  - name: the hub has no Namespace of that name
    run: fleet/spoke
    want: {Env fleet/spoke: delete InManifest, Cluster spoke: await GoesWithOwner}
  - name: the hub has a release in a Namespace of that name
    with: {release monitoring/grafana: {ConfigMap monitoring/grafana: {}}}
    run: fleet/spoke
    want: {Env fleet/spoke: delete InManifest, Cluster spoke: await GoesWithOwner}
  - name: the hub has a claim there, and the whole cluster goes
    with: {PVC monitoring/prometheus: {}}
    run: all
    want: {Env fleet/spoke: delete InManifest, Cluster spoke: await GoesWithOwner}
---
rule: a chart's Kustomization is detached for the sake of its own release
cluster:
  release apps/parent: {Kustomization apps/tree: {finalizers: [finalizers.fluxcd.io]}}
  Namespace team: {labels: &tree {kustomize.toolkit.fluxcd.io/name: tree, kustomize.toolkit.fluxcd.io/namespace: apps}}
  HelmRelease team/wiki: {labels: *tree, finalizers: [finalizers.fluxcd.io]}
  release team/wiki: {Service team/wiki: {spec: {type: LoadBalancer}}}
cases:
  - name: a chart's Kustomization applied both a HelmRelease and its Namespace
    run: apps/parent
    want: {Kustomization apps/tree: delete InManifest}
---
rule: a release comes back by way of its HelmRelease's parent
cluster:
  release shop/web: {ConfigMap shop/web: {}}
  HelmRelease shop/web: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}}
  Kustomization flux/apps: {}
cases:
  - name: under a parent that stays it is only suspended
    run: shop/web Strays=delete
    pause: [HelmRelease shop/web]
  - name: if it has to go because its controller does, that parent refuses the teardown
    with:
      HelmRelease shop/web: {finalizers: [finalizers.fluxcd.io]}
      release flux/helm: {Deployment flux/helm: {image: fluxcd/helm-controller}}
    run: shop/web flux/helm Strays=delete
    want: {HelmRelease shop/web: "delete Stray, detach"}
    blockers: [OutOfScopeBlocks Kustomization flux/apps]
    says: ["would re-create HelmRelease shop/web"]
  - name: under a suspended parent it goes
    with: {Kustomization flux/apps: {spec: {suspend: true}}}
    run: shop/web Strays=delete
    want: {HelmRelease shop/web: "delete Deploys, detach"}
  - name: the parent is detached too if its controller goes
    with: {release flux/flux: {Deployment flux/kustomize: {image: fluxcd/kustomize-controller}}}
    run: shop/web flux/flux Strays=delete
    want: {HelmRelease shop/web: "delete Deploys, detach", Kustomization flux/apps: "delete Deploys, detach"}
---
rule: what can wait for its Namespace is deleted ahead of it, and its Application refuses the teardown
cluster:
  release shop/web: {Namespace shop: {}}
  Application argo/site: {spec: {syncPolicy: {automated: {selfHeal: true}}}}
cases:
  - name: the controller of its finalizer stays
    with:
      release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
      Ingress shop/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: site}}
    run: shop/web Strays=delete
    want: {Ingress shop/door: await GoesWithHolder}
  - name: its claim goes with the Namespace too
    with:
      PVC shop/rows: {}
      Deployment shop/db:
        labels: {argocd.argoproj.io/instance: site}
        spec: {template: {spec: {volumes: [{name: rows, persistentVolumeClaim: {claimName: rows}}]}}}
    run: shop/web Strays=delete Data=delete
    want: {Deployment shop/db: await GoesWithHolder}
---
rule: a volume is both awaited and retained
cluster:
  release csi/driver: {CSIDriver disks.test: {}, DaemonSet csi/node: {}}
  release shop/web:
    Application argo/site: {finalizers: [resources-finalizer.argocd.argoproj.io]}
    Deployment shop/db: {mounts: [PVC shop/rows]}
  PVC shop/rows: {labels: {argocd.argoproj.io/instance: site}}
  PV rows: {claim: PVC shop/rows, driver: disks.test}
cases:
  - name: a claim that a chart's Application prunes takes its volume along
    run: shop/web csi/driver Data=delete
    want: {PVC shop/rows: await GoesWithOwner, PV rows: await GoesWithOwner}
---
rule: an Application merely mentions the kind of a kept resource
cluster:
  release argocd/argo-cd: {chart: argo-cd, Deployment argocd/controller: {image: quay.io/argoproj/argocd, may: ["*"]}}
  release ack/s3: {crds: [Bucket], Deployment ack/s3: {may: [Bucket]}}
  Application argocd/shop:
    finalizers: [resources-finalizer.argocd.argoproj.io]
    spec: {syncPolicy: {automated: {selfHeal: true}}}
  Bucket.s3.services.k8s.aws shop/files:
    finalizers: [finalizers.s3.services.k8s.aws/Bucket]
    annotations: {argocd.argoproj.io/tracking-id: "shop:s3.services.k8s.aws/Bucket:shop/files"}
  Ingress shop/web:
    finalizers: [ingress.k8s.aws/resources]
    annotations: {argocd.argoproj.io/tracking-id: "shop:networking.k8s.io/Ingress:shop/web"}
cases:
  - name: the Application is detached, and its Bucket stays
    run: all
    want: &detached {Application argocd/shop: "delete Deploys, detach", Ingress shop/web: delete LoadBalancer, Bucket shop/files: keep Data}
    running: [ack/s3]
  - name: ignoreDifferences does not keep the Application
    with: {Application argocd/shop: {spec: {ignoreDifferences: [{group: s3.services.k8s.aws, kind: Bucket, jsonPointers: [/spec/tagging]}]}}}
    run: all
    want: *detached
    running: [ack/s3]
---
rule: a chart has an app of apps and its project, on a shared cluster
cluster:
  release argo/root:
    Application argo/root: {finalizers: [resources-finalizer.argocd.argoproj.io]}
    AppProject.argoproj.io argo/team: {finalizers: [resources-finalizer.argocd.argoproj.io]}
  Application argo/shop: {finalizers: [resources-finalizer.argocd.argoproj.io], labels: {argocd.argoproj.io/instance: root}, spec: {project: team}}
  StatefulSet shop/db: {templates: [data], labels: {argocd.argoproj.io/instance: shop}}
  PVC shop/data-db-0: {}
cases:
  - name: it cleans up, since that leaves a StatefulSet's claim alone
    run: argo/root
    want: {Application argo/root: delete InManifest, AppProject argo/team: delete InManifest}
  - name: it is detached for a claim in Git, and the project stays for the other Application
    with: {PVC shop/uploads: {labels: {argocd.argoproj.io/instance: shop}}}
    run: argo/root
    want: {Application argo/root: "delete InManifest, detach", AppProject argo/team: keep NeededByKept}
---
rule: a refusal advises deleting an Application, which would prune a claim
cluster:
  release argo/argo: {Deployment argo/controller: {image: argoproj/argocd}}
  Application argo/hand: {finalizers: [resources-finalizer.argocd.argoproj.io]}
cases:
  - name: it advises the way that prunes nothing
    run: argo/argo
    blockers: [StrayBlocks Application argo/hand]
    says: ["set Strays to delete, which leaves what it deployed in place (a delete by hand would remove all of that),"]
  - name: so it does for the owner of one
    with: {ApplicationSet.argoproj.io argo/all: {}, Application argo/hand: {owners: [ApplicationSet argo/all]}}
    run: argo/argo
    blockers: [StrayBlocks Application argo/hand]
    says: [which leaves what it deployed in place]
