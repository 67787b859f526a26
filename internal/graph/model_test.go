package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

type cluster struct {
	*graph.Model
	t *testing.T
}

func build(t *testing.T, parts ...string) cluster { return cluster{graphtest.Build(t, parts...), t} }

func (c cluster) get(name string) *object.Object { return graphtest.Get(c.t, c.Model, name) }

// relates asserts what a relation gives for an object.
func (c cluster) relates(relation func(*object.Object) []*object.Object, name string, want ...string) {
	c.t.Helper()
	assert.Equal(c.t, want, graphtest.Names(c.Model, relation(c.get(name))), name)
}

// answers asserts what a question about an object gives, for several objects.
func answers[T any](c cluster, question func(*object.Object) T, want map[string]T) {
	c.t.Helper()
	for name, answer := range want {
		assert.Equal(c.t, answer, question(c.get(name)), name)
	}
}

func TestOwnership(t *testing.T) {
	c := build(t, `
		release shop/web:
			Deployment shop/web: {pods: 1}
			ClusterRole web: {}
			Secret lab/listed: {}
			Secret shop/unannotated: {absent: true}
			Secret shop/adopted: {absent: true}
			Secret shop/operators: {absent: true}
			Deployment shop/gone: {absent: true}
			Job shop/migrate: {hook: pre-install, pods: 1}
			ClusterRole migrate: {hook: pre-install}
			older: {Secret shop/former: {absent: true}}
		release shop/next: {Secret shop/adopted: {}}
		Secret shop/unannotated: {}
		Secret shop/former: {}
		Secret shop/operators: {owners: [Secret shop/former]}
		Secret lab/annotated: {release: shop/web}
		Secret other/annotated: {release: shop/web}
		Secret shop/child: {release: shop/web, owners: [Secret shop/former]}
		Secret shop/marked: {release: shop/web, annotations: {helm-teardown/hook: "{}"}}
		Namespace shop: {release: shop/web, manager: kubectl}
		ReplicaSet shop/gone: {owners: [Deployment shop/gone]}
		Secret lost/one: {release: lost/app}
	`)
	answers(c, c.Holder, map[string]ident.Release{
		"Deployment shop/web": "shop/web", "ClusterRole web": "shop/web", "Secret shop/sh.helm.release.v1.web.v1": "shop/web",
		"Secret shop/unannotated": "shop/web", "Secret lab/annotated": "shop/web", "Namespace shop": "shop/web",
		"Secret shop/adopted": "shop/next", "Secret lost/one": "lost/app",
		"Secret shop/former": "", "Secret shop/operators": "", "Secret other/annotated": "", "Secret shop/child": "", "Secret shop/marked": "",
		"Pod shop/web-0": "", "Job shop/migrate": "",
	})
	answers(c, c.HookOf, map[string]ident.Release{"Job shop/migrate": "shop/web", "ClusterRole migrate": "shop/web", "Pod shop/migrate-0": ""})
	answers(c, c.Home, map[string]ident.Release{
		"Pod shop/web-0": "shop/web", "Pod shop/migrate-0": "shop/web", "ReplicaSet shop/gone": "shop/web", "Secret shop/child": "",
	})
	assert.Equal(t, []ident.Release{"lost/app", "shop/next", "shop/web"}, c.ReleaseIDs())
	assert.Equal(t, []string{"Secret lost/one"}, graphtest.Names(c.Model, c.Held("lost/app")))
}

func TestWhatIsRememberedOutlivesItsOwners(t *testing.T) {
	observed := graphtest.Observe(t, `Pod lab/a: {owners: [ReplicaSet lab/gone]}`)
	uid := graphtest.UID(object.ReplicaSet.Object("lab", "gone"))
	observed.Descendants = map[types.UID]graph.Descendant{uid: {Release: ident.Cluster, Ownerless: true}}
	c := cluster{graph.New(observed), t}

	assert.Equal(t, ident.Cluster, c.Remembered(uid))
	assert.Equal(t, ident.Cluster, c.Home(c.get("Pod lab/a")))
	assert.Empty(t, c.Releases)
}

func TestRecordsInAnotherNamespace(t *testing.T) {
	const flux = `release flux/web: {installedIn: shop, Secret shop/a: {}}`
	const rival = `release copy/web: {installedIn: shop}`
	for name, c := range map[string]struct {
		parts []string
		want  ident.Release
	}{
		"alone they stand for the release":  {[]string{flux}, "flux/web"},
		"not if it has records of its own":  {[]string{flux, `release shop/web: {Secret shop/a: {}}`}, "shop/web"},
		"not if Velero restored them":       {[]string{flux, `release flux/web: {labels: {velero.io/restore-name: a}}`}, "shop/web"},
		"not if others say the same":        {[]string{flux, rival}, "shop/web"},
		"unless a HelmRelease names them":   {[]string{flux, rival, `HelmRelease flux/web: {}`}, "flux/web"},
		"and none names the others":         {[]string{flux, rival, "HelmRelease flux/web: {}\nHelmRelease copy/web: {}"}, "shop/web"},
		"unreadable ones might be the same": {[]string{flux, `release flux/web: {record: unreadable}`}, "flux/web"},
	} {
		m := build(t, c.parts...)
		assert.Equal(t, c.want, m.Holder(m.get("Secret shop/a")), name)
	}
}

func TestOlderRevisionsAreWantedOnlyForWhatTheNewestDoNotExplain(t *testing.T) {
	wanted := build(t, `
		release a/app: {Deployment a/app: {}, Job a/hook: {hook: pre-install}}
		ReplicaSet a/app: {release: a/app, manager: kube-controller-manager, owners: [Deployment a/app]}
		release b/app: {}
		Secret b/old: {release: b/app}
		release c/app: {}
		Job c/old: {hook: pre-install}
	`).Unexplained(nil)
	assert.Equal(t, map[ident.Release]bool{"b/app": true, "c/app": true}, wanted)
}

func TestOwnersAreFollowedAsTheGarbageCollectorDoes(t *testing.T) {
	c := build(t, `
		Widget lab/a: {owners: [Widget lab/b]}
		Widget lab/b: {owners: [Widget lab/a, Widget lab/b]}
		Job lab/root: {pods: 1}
		Secret lab/leaf: {owners: [Pod lab/root-0, Node one]}
		Node one: {}
		Secret other/foreign: {owners: [Job lab/root]}
		Secret lab/abandoned: {owners: [Job lab/gone]}
		Secret lab/seen: {owners: [Gadget lab/seen]}
		Secret lab/unknown: {owners: [Gadget lab/unknown]}
		Secret lab/hidden: {owners: [Service lab/hidden]}
		ClusterRole wide: {owners: [Job lab/gone]}
		unserved: [Gadget]
		seenGone: [Gadget lab/seen]
		gaps: {Service: AccessDenied}
	`)
	c.relates(c.Ancestors, "Secret lab/leaf", "Secret lab/leaf", "Pod lab/root-0", "Node one", "Job lab/root")
	c.relates(c.Roots, "Secret lab/leaf", "Node one", "Job lab/root")
	c.relates(c.Roots, "Widget lab/a", "Widget lab/a")
	c.relates(c.Children, "Job lab/root", "Pod lab/root-0")
	answers(c, c.OwnerGone, map[string]bool{
		"Secret lab/abandoned": true, "Secret lab/seen": true, "Secret other/foreign": true,
		"Secret lab/unknown": false, "Secret lab/hidden": false, "ClusterRole wide": false, "Secret lab/leaf": false, "Node one": false,
	})
	answers(c, c.OwnersSeenGone, map[string]bool{"Secret lab/seen": true, "Secret lab/abandoned": false})
}

func TestContainersAndTheirGaps(t *testing.T) {
	const objects = "Widget lab/a: {}\nSecret lab/b: {}\nGadget.sick.test wide: {}\n"
	c := build(t, objects)
	c.relates(c.Contents, "Namespace lab", "Secret lab/b", "Widget lab/a")
	c.relates(c.Contents, "CRD Widget", "Widget lab/a")
	c.relates(c.Contents, "Secret lab/b")
	c.relates(c.Enclosing, "Gadget wide", "CRD Gadget")
	assert.Equal(t, c.get("Gadget wide"), c.Find(ident.ParseKind("Gadget.sick.test").Object("lab", "wide")))

	for gap, want := range map[string][]bool{"Widget": {true, true, false}, "Gadget": {false, false, true}, `"*.sick.test"`: {true, false, true}} {
		c := build(t, objects, "gaps: {"+gap+": AccessDenied}")
		hidden := func(name string) bool { return c.GapInside(c.get(name)) != nil }
		assert.Equal(t, want, []bool{hidden("Namespace lab"), hidden("CRD Widget"), hidden("CRD Gadget")}, gap)
	}
}

func TestStorage(t *testing.T) {
	c := build(t, `
		release shop/db: {StatefulSet shop/db: {templates: [rows], pods: 1, driver: inline.test}}
		PVC shop/rows-db-0: {driver: asked.test}
		PVC shop/rows-db-7: {driver: asked.test}
		PV rows: {claim: PVC shop/rows-db-0, driver: disks.test}
		PV former: {claim: PVC shop/rows-db-7, spec: {claimRef: {uid: earlier}}}
	`)
	c.relates(c.Users, "PVC shop/rows-db-0", "Pod shop/db-0", "StatefulSet shop/db")
	c.relates(c.Claims, "StatefulSet shop/db", "PVC shop/rows-db-0", "PVC shop/rows-db-7")
	answers(c, c.VolumeOf, map[string]*object.Object{"PVC shop/rows-db-0": c.get("PV rows"), "PVC shop/rows-db-7": nil})
	assert.EqualValues(t, "shop/db", c.MadeBy(object.PVC.Object("shop", "rows-db-3")))
}

func TestReferences(t *testing.T) {
	c := build(t, `
		Export lab/a: {spec: {outletRef: {kind: Outlet, name: depot}, ownerRef: {kind: Plan, name: top}}, owners: [Plan lab/top]}
		Plan lab/top: {}
		Outlet depot: {spec: {secretRef: {namespace: ops, name: login}, exportRef: {namespace: lab, name: a}}}
		Secret ops/login: {}
		Secret lab/login: {}
		ConfigMap ops/login: {}
		Pattern export: {finalizers: [example.test/x], spec: {makes: [{kind: Export}, {kind: Export}, {kind: Pattern}]}}
		Pattern idle: {spec: {kind: Export}}
	`)
	c.relates(c.Reaches, "Export lab/a", "Outlet depot", "Secret ops/login")
	c.relates(c.Reaches, "Plan lab/top")
	c.relates(c.NamedBy, "Secret ops/login", "Outlet depot")
}

func TestWorkloads(t *testing.T) {
	c := build(t, `
		release lab/web: {Deployment lab/web: {may: [Widget], mounts: [ConfigMap lab/flags], pods: 1}, Service lab/web: {selects: web}}
		ConfigMap lab/flags: {}
		Service lab/manual: {}
		release ops/net: {DaemonSet ops/agent: {image: cilium/cilium}, Deployment ops/ui: {}}
		Widget lab/a: {}
	`)
	w := c.Workloads()[0]
	assert.Len(t, c.Workloads(), 3)
	answers(c, c.Behind, map[string][]*graph.Workload{"Service lab/web": {w}, "Service lab/manual": nil})
	assert.Equal(t, []string{"Deployment lab/web", "ServiceAccount lab/web", "ConfigMap lab/flags", "ClusterRoleBinding lab-web", "ClusterRole lab-web"},
		graphtest.Names(c.Model, c.Operator(c.get("Widget lab/a")).Objects))
	assert.Equal(t, controllers.Network, c.RoleOf("ops/net"))
	c.relates(c.Pods, "Deployment lab/web", "Pod lab/web-0")
}
