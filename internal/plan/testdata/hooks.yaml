rule: afterUninstallers
cluster:
  release store/store:
    crds: [Shelf]
    Deployment store/keeper: {may: [Shelf]}
    Job store/uninstall: {hook: pre-delete, absent: true}
cases:
  - name: a pre-delete hook has the first try at what its operator made
    with:
      Shelf store/first: {finalizers: [example.test/empty]}
    now: [run-hook Job store/uninstall]
    order: [run-hook Job store/uninstall < Shelf store/first < Deployment store/keeper]
    run: all Data=delete
  - name: what somebody applied goes before the hook
    with: &applied
      Shelf store/first: {finalizers: [example.test/empty], manager: kubectl}
    order: [Shelf store/first < run-hook Job store/uninstall]
    run: all Data=delete
  - name: but if its delete is refused, the hook runs all the same
    with: *applied
    resisting: [Shelf store/first]
    now: [delete Shelf store/first, run-hook Job store/uninstall]
    run: all Data=delete
  - name: what is in another namespace is not the operator's own
    with:
      Shelf shop/first: {finalizers: [example.test/empty]}
    now: [delete Shelf shop/first]
    run: all Data=delete
  - name: a hook that is skipped has no try
    run: all Data=delete skipHooks=store/store
    with:
      Shelf store/first: {finalizers: [example.test/empty]}
    now: [delete Shelf store/first]
  - name: a controller that cannot be left running waits for a hook that may end the need for another
    with:
      Shelf store/first: {finalizers: [example.test/empty]}
      Ticket.queue.test store/turn: {owners: [Deployment store/keeper], finalizers: [queue.test/in-use]}
      release queue/queue: {crds: [Ticket], Deployment queue/queue: {may: [Ticket]}}
      manifest Queue: {Namespace queue: {}}
    order: [run-hook Job store/uninstall < Deployment queue/queue]
  - name: the plan warns that the hook may delete data
    with:
      Shelf store/first: {finalizers: [example.test/empty]}
    says: ["its pre-delete hook may itself delete what the teardown keeps: Shelf store/first"]
---
rule: hooks
cluster:
  release shop/app:
    ConfigMap shop/settings: {}
    Job shop/goodbye: {hook: pre-delete, absent: true}
  Node worker: {}
cases:
  - name: hooks run one at a time, and their Jobs are removed
    with:
      release shop/app:
        ServiceAccount shop/account: {hook: pre-delete, hookPolicy: hook-succeeded, absent: true}
        Secret shop/left: {hook: pre-delete, absent: true}
    order:
      - run-hook ServiceAccount shop/account < run-hook Job shop/goodbye < run-hook Secret shop/left < ConfigMap shop/settings
      - ServiceAccount shop/account = Job shop/goodbye
    never: [Secret shop/left]
    omits: [cannot run]
  - name: a hook of both events is in the plan for each
    with:
      release shop/app: {Job shop/goodbye: {hook: "pre-delete,post-delete"}}
    says: ["it is a pre-delete hook", "it is a post-delete hook"]
  - name: what Helm left of a hook makes room for a new one
    with:
      release shop/app: {Job shop/goodbye: {absent: false}}
    says: ["step: run-hook Job shop/goodbye"]
    order: [run-hook Job shop/goodbye < ConfigMap shop/settings]
  - name: a hook's CRD or Namespace that is there is used as it is
    with:
      release shop/app:
        CRD Widget: {hook: pre-delete}
        Namespace tools: {hook: pre-delete}
    never: [CRD Widget, Namespace tools]
  - name: a namesake that is no hook is not replaced
    with:
      Job shop/goodbye: {}
    never: [Job shop/goodbye, ConfigMap shop/settings]
    stuck: ["cause: HookFailed Job shop/goodbye has the name of a pre-delete hook"]
  - name: a hook of a kind that the cluster lacks fails
    with:
      release shop/app: {Gadget shop/farewell: {hook: pre-delete, absent: true}}
      unserved: [Gadget]
    stuck: ["is a pre-delete hook of a kind that the cluster does not have"]
  - name: a hook of a kind that cannot be listed waits
    with:
      gaps: {Job: AccessDenied}
    stuck: ["cause: AccessDenied"]
  - name: a hook that runs is waited for
    with:
      release shop/app:
        Job shop/goodbye: &ours
          absent: false
          annotations:
            helm-teardown/hook: '{"version":1,"record":"Secret/shop/sh.helm.release.v1.app.v1","event":"pre-delete","run":"this"}'
    now: [wait Job shop/goodbye]
    stuck: ["cause: HookTimedOut Job shop/goodbye", "final false, hopeless false"]
  - name: one that no node can run is hopeless
    with:
      release shop/app: {Job shop/goodbye: *ours}
      Node worker: {absent: true}
    stuck: ["It cannot run, since the cluster has no node that answers", "hopeless true"]
  - name: one that failed in this run stops its release
    with:
      release shop/app:
        Job shop/goodbye: &failed
          <<: *ours
          status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}
    never: [ConfigMap shop/settings, Job shop/goodbye]
    stuck: ["cause: HookFailed Job shop/goodbye is a pre-delete hook and failed: BackoffLimitExceeded", "final true"]
  - name: it stays for its log, even if its policy says to delete it
    with:
      release shop/app: {Job shop/goodbye: {<<: *failed, hookPolicy: hook-failed}}
    now: [wait Job shop/goodbye]
    stuck: ["kubectl logs -n shop job/goodbye"]
  - name: one that failed in an earlier run is run again
    with:
      release shop/app:
        Job shop/goodbye:
          <<: *failed
          annotations: &earlier
            helm-teardown/hook: >-
              {"version":1,"record":"Secret/shop/sh.helm.release.v1.app.v1","event":"pre-delete","run":"earlier","until":"2026-03-01T12:05:00Z"}
    order: [run-hook Job shop/goodbye < ConfigMap shop/settings]
  - name: one that an earlier run started, and that still has time, is waited for
    with:
      release shop/app: {Job shop/goodbye: {absent: false, annotations: *earlier}}
    stuck: ["cause: HookTimedOut"]
  - name: a hook that the journal shows as passed does not run again
    with:
      release shop/app:
        annotations: {helm-teardown/journal: '{"version":1,"passed":["pre-delete Job.batch/shop/goodbye"]}'}
    now: [delete ConfigMap shop/settings]
    says: ["Job shop/goodbye is a pre-delete hook that has already passed, and is not run again"]
  - name: the plan warns of a hook whose name another object has
    with:
      release shop/app: {ServiceAccount shop/cleaner: {hook: pre-delete, absent: true}}
      ServiceAccount shop/cleaner: {}
    says: ["cannot run, since an object of that name is there"]
    stuck: ["cause: HookFailed ServiceAccount shop/cleaner"]
  - name: the plan warns of a hook whose account does not exist
    with:
      release shop/app:
        Job shop/goodbye: &asCleaner {spec: {template: {spec: {serviceAccountName: cleaner}}}}
    says: ["is a delete hook that cannot run, since ServiceAccount shop/cleaner does not exist"]
  - name: but not if another hook makes it
    with:
      release shop/app:
        Job shop/goodbye: *asCleaner
        ServiceAccount shop/cleaner: {hook: pre-delete, absent: true}
    omits: [cannot run]
  - name: it warns of a post-delete hook whose account goes with the release
    with:
      release shop/app:
        Job shop/goodbye: {<<: *asCleaner, hook: post-delete}
        ServiceAccount shop/cleaner: {}
    says: ["ServiceAccount shop/cleaner is deleted with the release before then"]
---
rule: what a hook's pod needs in order to start
cluster:
  release shop/base: {Secret shop/registry: {}, PriorityClass.scheduling.k8s.io batch: {}}
  release shop/app: {Job shop/bye: {hook: pre-delete, absent: true}}
cases:
  - name: a hook runs before the Secret that it mounts goes
    with: {release shop/app: {Job shop/bye: {mounts: [Secret shop/registry]}}}
    order: [run-hook Job shop/bye < Secret shop/registry]
  - name: and before its pull secret
    with: {release shop/app: {Job shop/bye: {spec: {template: {spec: {imagePullSecrets: [{name: registry}]}}}}}}
    order: [run-hook Job shop/bye < Secret shop/registry]
  - name: and before its priority class
    with: {release shop/app: {Job shop/bye: {spec: {template: {spec: {priorityClassName: batch}}}}}}
    order: [run-hook Job shop/bye < PriorityClass batch]
---
rule: a hook is a custom resource
cluster:
  release ops/backups: {crds: [Archive], Deployment ops/backups: {may: [Archive]}}
  release shop/app:
    Archive shop/last: {hook: pre-delete, absent: true}
    Job shop/wait: {hook: pre-delete, absent: true}
cases:
  - name: its operator outlasts all the hooks
    edges: [shop/app > ops/backups finalizer]
    order: [run-hook Job shop/wait < Deployment ops/backups]
---
rule: an uninstaller would destroy a kept volume
cluster:
  release storage/longhorn:
    crds: [Volume]
    DaemonSet storage/manager: {image: longhornio/longhorn-manager}
    Job storage/uninstall: {hook: pre-delete, absent: true}
  Volume.longhorn.io storage/rows: {finalizers: [longhorn.io]}
  PV rows: {claim: PVC shop/rows, driver: driver.longhorn.io}
cases:
  - name: it is not run
    with: {PVC shop/rows: {}}
    says: ["its pre-delete hook is not run, since that would destroy volume vol-rows"]
    never: [run-hook Job storage/uninstall]
  - name: on a shared cluster the teardown is refused, even for a volume that has lost its claim
    with: {PV rows: {reclaim: Retain}}
    run: storage/longhorn
    says: ["refusal: KeptObjectBlocks"]
    never: [run-hook Job storage/uninstall]
    stuck: [KeptObjectBlocks]
  - name: its post-delete hook still runs, if nothing needs the driver
    with:
      PV rows: {reclaim: Retain}
      Volume.longhorn.io storage/rows: {absent: true}
      release storage/longhorn: {Job storage/tidy: {hook: post-delete, absent: true}}
    order: [DaemonSet storage/manager < run-hook Job storage/tidy]
    never: [run-hook Job storage/uninstall]
  - name: it is run once the last volume has gone
    with: {release shop/db: {PVC shop/rows: {}}}
    order: [PV rows < run-hook Job storage/uninstall]
  - name: another driver's volume is not at risk
    with: {PVC shop/rows: {}, PV rows: {driver: ebs.csi.aws.com}}
    order: [retain PV rows < run-hook Job storage/uninstall]
---
rule: a chart has a volume that another's claim takes along
cluster:
  release shop/volumes:
    PV files: {claim: PVC shop/files, driver: disks.test}
    Job shop/backup: {hook: pre-delete, absent: true}
  release shop/app: {PVC shop/files: {}}
cases:
  - name: its pre-delete hook runs first
    order: [run-hook Job shop/backup < PVC shop/files]
