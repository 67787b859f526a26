rule: anchorWhatStays
cluster:
  release shop/db: {Widget shop/db: {}}
  StatefulSet shop/db: {owners: [Widget shop/db], pods: 1}
  Service shop/db: {owners: [Widget shop/db]}
  PVC shop/rows: {owners: [StatefulSet shop/db]}
cases:
  - name: only the kept object is changed
    run: shop/db
    want:
      PVC shop/rows: keep Data
      Widget shop/db: delete InManifest
      StatefulSet shop/db: await GoesWithOwner
      Service shop/db: await GoesWithOwner
      Pod shop/db-0: await GoesWithOwner
    anchor: [PVC shop/rows]
  - name: nothing is anchored if nothing stays
    run: shop/db Data=delete
    want: {Widget shop/db: delete InManifest, PVC shop/rows: await GoesWithOwner}
  - name: or if another owner stays
    with: {PVC shop/rows: {owners: [StatefulSet shop/db, Secret shop/anchor]}, Secret shop/anchor: {keep: true}}
    run: shop/db
    want: {Widget shop/db: delete InManifest, PVC shop/rows: keep ResourcePolicy}
  - name: an owner that is being deleted does not stay
    with: {PVC shop/rows: {owners: [Widget shop/db, Secret shop/anchor]}, Secret shop/anchor: {terminating: true}}
    run: shop/db
    want:
      Widget shop/db: delete InManifest
      StatefulSet shop/db: await GoesWithOwner
      Service shop/db: await GoesWithOwner
    anchor: [PVC shop/rows]
  - name: if it cannot be patched, each owner orphans its dependents, and the others are deleted one by one
    run: shop/db
    refused: [PVC shop/rows]
    want:
      Widget shop/db: delete InManifest, orphan
      StatefulSet shop/db: delete GoesWithOwner, orphan, after Widget shop/db
      Service shop/db: delete GoesWithOwner, after Widget shop/db
      Pod shop/db-0: delete GoesWithOwner, after StatefulSet shop/db
  - name: one that is anchored needs nothing more
    with: &anchored {PVC shop/rows: {owners: [StatefulSet shop/db, Namespace shop], annotations: {helm-teardown/anchored: '{"version":1}'}}}
    run: shop/db
    want: {PVC shop/rows: keep Data}
  - name: a later teardown that deletes data does not wait for the garbage collector
    with: *anchored
    run: shop/db Data=delete
    want: {PVC shop/rows: "delete GoesWithOwner, after StatefulSet shop/db"}
---
rule: detachFromWhatStays
cluster:
  release apps/parent:
    HelmRelease apps/child: {finalizers: [finalizers.fluxcd.io]}
    Kustomization apps/tree: {finalizers: [finalizers.fluxcd.io]}
    Application apps/root: {finalizers: [resources-finalizer.argocd.argoproj.io]}
  release apps/child: {ConfigMap apps/child: {}}
cases:
  - name: as with Helm, and with a warning, if nothing has to stay
    run: apps/parent
    want: {HelmRelease apps/child: delete InManifest, Kustomization apps/tree: delete InManifest, Application apps/root: delete InManifest}
    notes: {"-": "HelmRelease apps/child: its controller will uninstall release apps/child"}
  - name: its release is excluded
    run: apps/parent Exclude=apps/child
    want: {HelmRelease apps/child: "delete InManifest, detach", Kustomization apps/tree: delete InManifest}
  - name: its release has a claim in its manifest
    with: {release apps/child: {PVC apps/uploads: {}, Service apps/door: {spec: {type: LoadBalancer}}}}
    run: apps/parent
    want: {HelmRelease apps/child: "delete InManifest, detach", Kustomization apps/tree: delete InManifest}
    notes: {"-": "HelmRelease apps/child: what it deployed stays, with nothing to manage it: Service apps/door, release apps/child"}
  - name: it applied a claim
    with: {PVC apps/rows: {labels: &fromTree {kustomize.toolkit.fluxcd.io/name: tree, kustomize.toolkit.fluxcd.io/namespace: apps}}}
    run: apps/parent
    want: {Kustomization apps/tree: "delete InManifest, detach", Application apps/root: delete InManifest}
  - name: it applied the Namespace of a claim
    with: {Namespace lab: {labels: *fromTree}, PVC lab/rows: {}}
    run: apps/parent
    want: {Kustomization apps/tree: "delete InManifest, detach"}
  - name: that Namespace holds nothing that has to stay
    with: {Namespace lab: {labels: *fromTree}}
    run: apps/parent
    want: {Kustomization apps/tree: delete InManifest}
    notes: {"-": "Kustomization apps/tree: its controller may delete what it deployed: Namespace lab"}
  - name: it applied another Application, which applied a claim
    with:
      Application apps/leaf: {annotations: {argocd.argoproj.io/tracking-id: "root:argoproj.io/Application:apps/leaf"}}
      PVC lab/rows: {labels: {app.kubernetes.io/instance: apps_leaf}}
      Service lab/door: {labels: {app.kubernetes.io/instance: apps_leaf}, spec: {type: LoadBalancer}}
    run: apps/parent
    want: {Application apps/root: "delete InManifest, detach"}
    notes: {"-": "Application apps/root: what it deployed stays, with nothing to manage it: Service lab/door, Application apps/leaf"}
  - name: a Crossplane object made a Namespace
    with:
      release apps/parent: {Object.kubernetes.crossplane.io lab: {spec: {forProvider: {manifest: {apiVersion: v1, kind: Namespace}}}}}
      Namespace lab: {}
    run: apps/parent
    want: {Object lab: "delete InManifest, detach"}
  - name: it applied the Namespace of a release that was not selected
    with: {Namespace team: {labels: *fromTree}, release team/wiki: {ConfigMap team/wiki: {}}}
    run: apps/parent
    want: {Kustomization apps/tree: "delete InManifest, detach", HelmRelease apps/child: delete InManifest}
  - name: it applied the CRD of such a release's resource
    with: {CRD Widget: {labels: *fromTree}, release team/wiki: {Widget team/wiki: {}}}
    run: apps/parent
    want: {Kustomization apps/tree: "delete InManifest, detach"}
  - name: it has taken over the objects of a release
    with: {release team/wiki: {record: lost, PVC team/pages: {labels: {argocd.argoproj.io/instance: root}}}}
    run: apps/parent
    want: {Application apps/root: "delete InManifest, detach"}
  - name: the release that it installs has a resource that owns a claim
    with: &database {release apps/child: {Widget apps/db: {}}, PVC apps/rows: {owners: [Widget apps/db]}}
    run: apps/parent
    want: {HelmRelease apps/child: "delete InManifest, detach"}
  - name: and the settings delete data
    with: *database
    run: apps/parent Data=delete
    want: {HelmRelease apps/child: delete InManifest}
  - name: the release that it installs has a kind that the user keeps
    run: apps/parent KeepKinds=ConfigMap
    want: {HelmRelease apps/child: "delete InManifest, detach"}
  - name: that release's Namespace holds an object with the resource policy
    with: {release apps/child: {Namespace vault: {}, Secret vault/key: {keep: true}}}
    run: apps/parent
    want: {HelmRelease apps/child: "delete InManifest, detach"}
  - name: only an Application's status says that it applied a claim
    with:
      release apps/parent:
        Application apps/root: {spec: {destination: {name: in-cluster}}, status: &lists {resources: [{kind: PersistentVolumeClaim, namespace: lab, name: rows}]}}
      PVC lab/rows: {}
    run: apps/parent
    want: {Application apps/root: "delete InManifest, detach"}
  - name: that status is about another cluster
    with:
      release apps/parent: {Application apps/root: {spec: {destination: {name: spoke}}, status: *lists}}
      PVC lab/rows: {}
    run: apps/parent
    want: {Application apps/root: delete InManifest}
---
rule: stopRestorers
cluster:
  release shop/web: {ConfigMap shop/web: {}}
cases:
  - name: a Crossplane release that is kept as data is paused
    with: &crossplane {Release.helm.crossplane.io web: {finalizers: [finalizer.managedresource.crossplane.io], spec: {forProvider: {namespace: shop}}}}
    run: all
    want: {Release web: keep Data}
    pause: [Release web]
  - name: it is a stray on a shared cluster
    with: *crossplane
    run: shop/web
    blockers: [StrayBlocks Release web]
  - name: a kro instance that made a load balancer
    with:
      Widget lab/stack: {finalizers: [kro.run/finalizer]}
      Widget lab/other: {finalizers: [kro.run/finalizer]}
      Service lab/door: {spec: {type: LoadBalancer}, labels: {kro.run/instance-id: Widget.example.test/lab/stack}}
    run: all
    want: {Service lab/door: delete LoadBalancer}
    pause: [Widget lab/stack]
  - name: a HelmRelease in a release that stays is refused
    with: {release ops/gitops: {HelmRelease shop/web: {}}}
    run: shop/web Strays=delete
    blockers: [OutOfScopeBlocks HelmRelease shop/web]
  - name: unless it is suspended
    with: {release ops/gitops: {HelmRelease shop/web: {spec: {suspend: true}}}}
    run: shop/web
  - name: a kept one cannot be paused
    with: {HelmRelease shop/web: {keep: true}}
    run: all
    blockers: [KeptObjectBlocks HelmRelease shop/web]
  - name: a Crossplane release for another cluster is left alone
    with:
      Release.helm.crossplane.io web: {spec: {forProvider: {namespace: shop}, providerConfigRef: {name: spoke}}}
      ProviderConfig.helm.crossplane.io spoke: {spec: {credentials: {source: Secret}}}
    run: shop/web Strays=delete
    notes: {Release web: seems to be for another cluster}
---
rule: stopRestorers
cluster:
  release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
  Ingress lab/door: {finalizers: [ingress.k8s.aws/resources], labels: {argocd.argoproj.io/instance: site}}
cases:
  - name: an Application that stays is refused
    with: {Application argo/site: &syncing {spec: {syncPolicy: {automated: {}}}}, Application argo/other: *syncing}
    run: ops/balancer Strays=delete
    want: {Ingress lab/door: delete Stray, Application argo/site: nothing}
    blockers: [OutOfScopeBlocks Application argo/site]
    says: [would re-create Ingress lab/door, out of Git]
  - name: unless it does not sync by itself
    with: {Application argo/site: {}}
    run: ops/balancer Strays=delete
    want: {Ingress lab/door: delete Stray}
  - name: or goes with its release
    with: {release argo/apps: {Application argo/site: *syncing}}
    run: ops/balancer argo/apps Strays=delete
    want: {Ingress lab/door: delete Stray}
  - name: or its release is skipped
    with: {release argo/apps: {Application argo/site: *syncing}}
    run: ops/balancer skip=argo/apps Strays=delete
    want: {Ingress lab/door: delete Stray}
  - name: a Crossplane object is paused
    with: {Object.kubernetes.crossplane.io door: {spec: {forProvider: {manifest: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: lab}}}}}}
    run: ops/balancer Strays=delete
    want: {Ingress lab/door: delete Stray}
    pause: [Object door]
---
rule: refuseToStrand
cluster:
  release ops/operator: {Deployment ops/operator: {may: [Widget]}}
  release shop/web: {Widget shop/main: {finalizers: [example.test/cleanup]}}
cases:
  - name: another release's object
    run: ops/operator
    blockers: [OutOfScopeBlocks Widget shop/main]
    says: ["part of release shop/web, which stays"]
  - name: an excluded release's
    run: all Exclude=shop/web
    blockers: [OutOfScopeBlocks Widget shop/main]
  - name: a skipped release holds nothing back
    run: all skip=shop/web
  - name: a kept object on a shared cluster
    with: &kept {release shop/web: {Widget shop/main: {keep: true}}}
    run: ops/operator shop/web
    blockers: [KeptObjectBlocks Widget shop/main]
  - name: with the whole cluster its controller is left running
    with: *kept
    run: all
    running: [ops/operator]
  - name: so is that of a load balancer that the user keeps
    with:
      release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller}}
      Ingress lab/door: {keep: true, finalizers: [ingress.k8s.aws/resources]}
    run: all
    running: [ops/balancer]
  - name: a known controller's grant does not count while another candidate stays
    with: {release ops/kueue: {Deployment ops/kueue: {image: kueue/kueue, may: [Widget]}}}
    run: ops/kueue
  - name: a kept claim needs its driver
    with: {release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}, PVC lab/rows: {driver: disks.test}}
    run: ops/disks
    blockers: [KeptObjectBlocks PersistentVolumeClaim lab/rows]
    says: ["needs the driver disks.test, which ops/disks runs"]
---
rule: refuseToLeaveLoadBalancers
cluster:
  release shop/web:
    Service shop/door:
      spec: {type: LoadBalancer}
      annotations: {service.beta.kubernetes.io/aws-load-balancer-attributes: "a=b, deletion_protection.enabled=true"}
  release shop/other: {}
cases:
  - name: it would be deleted
    run: shop/web
    blockers: [DeletionProtected Service shop/door]
  - name: it stays anyway
    run: shop/other
---
rule: refuseHiddenLoadBalancers
cluster:
  release shop/web: {}
cases:
  - name: Ingresses are forbidden
    with: {gaps: {Ingress: AccessDenied}}
    run: all
    blockers: [AccessDenied]
    says: [Load balancers could be left unseen]
  - name: the group of Gateways is down
    with: {gaps: {"*.gateway.networking.k8s.io": APIServiceDown}}
    run: all
    blockers: [APIServiceDown]
  - name: another group is
    with: {gaps: {"*.metrics.test": APIServiceDown}}
    run: all
  - name: on a shared cluster it does not matter
    with: {gaps: {Ingress: AccessDenied}}
    run: shop/web
  - name: so does a kind for which only a less common controller makes one
    with: {gaps: {HTTPRoute.gateway.networking.k8s.io: Throttled}}
    run: all
    blockers: [Throttled]
---
rule: orphanWhatIsUnseen
cluster:
  release shop/db: {Widget shop/db: {}, StatefulSet shop/cache: {}}
  StatefulSet shop/db: {owners: [Widget shop/db]}
cases:
  - name: claims cannot be listed
    with: &forbidden {gaps: {PVC: AccessDenied}}
    run: shop/db
    want: &orphaning
      Widget shop/db: delete InManifest, orphan
      StatefulSet shop/db: delete GoesWithOwner, orphan, after Widget shop/db
      StatefulSet shop/cache: delete InManifest
  - name: backups cannot be listed
    with: {gaps: {Backup.velero.io: AccessDenied}}
    run: shop/db
    want: *orphaning
  - name: the settings delete them anyway
    with: *forbidden
    run: shop/db Data=delete
    want: {Widget shop/db: delete InManifest}
  - name: the kind is no data
    with: {gaps: {Lease: AccessDenied}}
    run: shop/db
    want: {Widget shop/db: delete InManifest}
---
rule: refuseToStrand
cluster:
  release ops/first: {Deployment ops/first: {may: [Widget], image: widgets}, Widget shop/main: {finalizers: [example.test/cleanup], keep: true}}
  release ops/second: {Deployment ops/second: {may: [Widget], image: widgets}}
cases:
  - name: another copy of its operator stays
    run: ops/first
    want: {Deployment ops/first: delete InManifest}
  - name: the last copy goes
    run: ops/first ops/second
    blockers: [KeptObjectBlocks Widget shop/main]
  - name: the other copy does not stand in for a conversion webhook
    with:
      release ops/first: {Service ops/convert: {selects: first}}
      CRD Widget: {calls: Service ops/convert}
    run: ops/first
    blockers: [KeptObjectBlocks Widget shop/main]
    says: [needs the conversion webhook behind Service ops/convert]
