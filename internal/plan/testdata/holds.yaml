rule: holdForBlockers
cluster:
  release ops/operator:
    crds: [Widget]
    Deployment ops/operator: {may: [Widget]}
  release blog/blog: {ConfigMap blog/theme: {}}
cases:
  - name: blockers with one cause are one refusal, and hold back only their controller
    run: ops/operator> blog/blog>
    with:
      Widget lab/one: {finalizers: [example.test/cleanup]}
      Widget lab/two: {finalizers: [example.test/cleanup]}
    says: ["refusal: StrayBlocks Widget lab/one", "others [Widget lab/two]"]
    order: [ConfigMap blog/theme]
    never: [Deployment ops/operator]
    stuck: ["cause: StrayBlocks Widget lab/one"]
  - name: a blocker without a controller holds back everything
    with:
      gaps: {Service: AccessDenied}
    says: ["refusal: AccessDenied"]
    never: [ConfigMap blog/theme]
    stuck: ["outlook: cluster final true"]
  - name: a kept object refuses nothing while its release's hook may yet remove it
    run: ops/operator
    with:
      release ops/operator:
        Widget ops/own: {keep: true, finalizers: [example.test/cleanup]}
        Job ops/uninstall: {hook: pre-delete, absent: true}
    omits: [refusal]
    now: [run-hook Job ops/uninstall]
    never: [Deployment ops/operator]
    stuck: ["refusal: KeptObjectBlocks Widget ops/own"]
  - name: when the whole cluster goes, the hook runs and the operator is left running
    with:
      release ops/operator:
        Widget ops/own: {keep: true, finalizers: [example.test/cleanup]}
        Job ops/uninstall: {hook: pre-delete, absent: true}
    omits: [refusal]
    order: [run-hook Job ops/uninstall < Secret ops/sh.helm.release.v1.operator.v1]
    never: [Deployment ops/operator]
  - name: a hook is no excuse for what somebody else made
    run: ops/operator
    with:
      release ops/operator:
        Job ops/uninstall: {hook: pre-delete, absent: true}
      Widget ops/mine: {finalizers: [example.test/cleanup], manager: kubectl}
    says: ["refusal: StrayBlocks Widget ops/mine"]
    never: [run-hook Job ops/uninstall]
    stuck: ["cause: StrayBlocks"]
---
rule: holdReleases
cluster:
  release shop/app: {ConfigMap shop/settings: {}}
  release blog/blog: {ConfigMap blog/theme: {}}
cases:
  - name: a release on which Helm was at work ten seconds ago waits, and others go on
    with:
      release shop/app: {status: pending-upgrade, labels: {modifiedAt: "1772366390"}}
    now: [delete ConfigMap blog/theme, "wait a Helm client, since the release is pending-upgrade"]
    says: ["shop/app is pending-upgrade, so the teardown will wait"]
    stuck: ["cause: InstallsRunning it has been pending-upgrade for 10s"]
  - name: after ten minutes that client is taken for dead
    with:
      release shop/app: {status: pending-upgrade, labels: {modifiedAt: "1772365800"}}
    now: [delete ConfigMap blog/theme, delete ConfigMap shop/settings]
  - name: but not while its hook still runs
    with:
      release shop/app:
        status: pending-upgrade
        labels: {modifiedAt: "1772365800"}
        Job shop/migrate: {hook: pre-upgrade}
    stuck: ["cause: InstallsRunning"]
  - name: a release whose record cannot be read is not touched
    with:
      release shop/app: {record: unreadable}
    says: ["shop/app cannot be removed while its records cannot be read", "unchecked: shop/app"]
    order: [ConfigMap blog/theme]
    never: [ConfigMap shop/settings]
    stuck: ["cause: RecordUndecodable", "outlook: shop/app final true"]
  - name: what passes for data keeps its controller until its release's record has been read
    with:
      release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget, get Secret]}}
      release team/wiki: {record: unreadable, Widget team/wiki: {finalizers: [example.test/cleanup]}}
    never: [Deployment ops/operator]
    stuck: ["release: ops/operator in phase \"\", held by team/wiki"]
---
rule: holdForGaps
cluster:
  release blog/blog: {ConfigMap blog/theme: {}}
  gaps: {Widget: ClusterError}
cases:
  - name: a kind that holds nothing of ours is reported and passed over
    says: ["unchecked: Could not list Widget"]
    order: [ConfigMap blog/theme]
  - name: a release with an object of that kind waits, and others go on
    with:
      release shop/app: {Widget shop/main: {absent: true}, ConfigMap shop/settings: {}}
    says: ["shop/app cannot be removed while some of its objects cannot be seen"]
    order: [ConfigMap blog/theme]
    never: [ConfigMap shop/settings]
    stuck: ["outlook: shop/app final false"]
  - name: so does the operator of that kind
    with:
      release ops/operator: {crds: [Widget], Deployment ops/operator: {}}
    never: [Deployment ops/operator]
    stuck: ["cause: ClusterError"]
  - name: even if its CRD comes in a chart of its own
    with:
      release ops/definitions: {CRD Widget: {}}
      release ops/operator: {Deployment ops/operator: {may: [Widget]}}
    never: [Deployment ops/operator]
    stuck: ["cause: ClusterError"]
  - name: but not if the kind's conversion webhook has gone with another operator
    with:
      gaps: {Widget: WebhookFailed}
      CRD Widget: {}
      release ops/operator: {Deployment ops/operator: {may: [Widget]}}
    order: [Deployment ops/operator]
  - name: a Namespace that may hold some stays, while the rest of its release goes
    with:
      release blog/blog: {Namespace drafts: {}}
    order: [ConfigMap blog/theme]
    never: [Namespace drafts]
    stuck: ["Namespace drafts may hold something that has to stay"]
  - name: external-dns waits while the Services that it may keep records for cannot be seen
    with:
      gaps: {Service: AccessDenied}
      release dns/sync: {Deployment dns/sync: {image: external-dns/external-dns}}
    run: dns/sync
    never: [Deployment dns/sync]
    stuck: ["cause: AccessDenied"]
  - name: a load balancer controller waits while its Services cannot be seen
    with:
      gaps: {Service: AccessDenied}
      release ops/balancers: {Deployment ops/balancers: {image: aws-load-balancer-controller}}
    run: ops/balancers
    never: [Deployment ops/balancers]
    stuck: ["cause: AccessDenied"]
  - name: a CSI driver waits while claims cannot be seen
    with:
      gaps: {PVC: ClusterError}
      release ops/ebs: {Deployment ops/ebs: {image: aws-ebs-csi-driver}}
      release ops/disks: {CSIDriver disks.test: {}}
    order: [ConfigMap blog/theme]
    never: [Deployment ops/ebs, CSIDriver disks.test]
    stuck: ["cause: ClusterError"]
  - name: a release whose pods cannot be seen waits
    with:
      gaps: {Pod: AccessDenied}
      release shop/app: {Deployment shop/web: {}}
    never: [Deployment shop/web]
    stuck: ["cause: AccessDenied"]
  - name: a release waits if it runs the conversion webhook that is failing
    with:
      gaps: {Widget: WebhookFailed}
      CRD Widget: {calls: Service ops/operator}
      release ops/operator: {Deployment ops/operator: {may: [Widget]}, Service ops/operator: {}}
    never: [Deployment ops/operator]
    stuck: ["cause: WebhookFailed"]
---
rule: holdForAccelerator
cluster:
  release shop/app:
    Service shop/web: {spec: {type: LoadBalancer}}
    Job shop/goodbye: {hook: pre-delete, absent: true}
  release blog/blog: {ConfigMap blog/theme: {}}
  Service lab/web: {spec: {type: LoadBalancer}}
cases:
  - name: load balancers and the hooks of their releases wait, and the rest goes on
    run: all accelerator
    never: [Service shop/web, Service lab/web, run-hook Job shop/goodbye]
    order: [ConfigMap blog/theme]
    stuck: ['release: shop/app in phase ""']
  - name: without an accelerator they go at once
    order: [Service lab/web, run-hook Job shop/goodbye < Service shop/web]
    says: ["cloud: going [lab/web shop/web], held []"]
---
rule: an Ingress group shares a load balancer
cluster:
  release shop/app: {Ingress shop/web: {finalizers: [group.ingress.k8s.aws/shared]}}
  release blog/app: {Ingress blog/web: {finalizers: [group.ingress.k8s.aws/shared]}}
cases:
  - name: one that another member keeps is not called going
    run: shop/app
    says: ["cloud: going [], held []"]
  - name: it goes with its last member
    run: shop/app blog/app
    says: ["cloud: going [shared], held []"]
---
rule: a conversion webhook is down
cluster:
  release shop/app: {Gadget shop/store: {finalizers: [example.test/in-use]}}
  Widget shop/export: {absent: true}
  gaps: {Widget: WebhookFailed}
cases:
  - name: a resource of the same API group waits, since a hidden one may be using it
    never: [Gadget shop/store]
    stuck: [may be in use by something that has to stay]
---
rule: beforeConversionWebhooks
cluster:
  release ops/operator:
    Deployment ops/operator: {}
    Service ops/operator: {selects: operator}
  CRD Widget: {calls: Service ops/operator}
  release shop/app: {Widget shop/main: {absent: true}, ConfigMap shop/settings: {}}
cases:
  - name: the webhook waits for a release whose resources have gone, even against the chart list
    run: shop/app ops/operator
    order: [ConfigMap shop/settings = Deployment ops/operator]
