package engine_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/override"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

func annotatedFor(id ident.Release) string {
	return "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: " + id.Name() +
		", meta.helm.sh/release-namespace: " + id.Namespace() + "}"
}

// installOwningNamespace installs a chart that holds the Namespace of its own records, as users have to.
func (c cluster) installOwningNamespace(id ident.Release, documents ...string) {
	c.Apply(rig.Namespace(id.Namespace(), annotatedFor(id)))
	c.InstallYAML(id, append(documents, rig.Namespace(id.Namespace()))...)
}

func TestWhatIsNotTheReleasesIsLeftAlone(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("shared"), rig.ConfigMap("own"), rig.Deployment("web", rig.Pod{Image: "web"}))
	c.InstallRelease(rig.Release{ID: "shop/heir", Args: []string{"--take-ownership"}, Chart: c.Chart(map[string]string{
		"templates/all.yaml": rig.Stream(rig.ConfigMap("shared"), rig.Object("v1", "Pod", "lookalike", "spec: {containers: [{name: c, image: web}]}", "labels: {app: web}")),
	})})
	c.Apply(rig.ConfigMap("shop/copy", annotatedFor(app)))

	r := c.succeeds(only(app))

	c.assertLeft("ConfigMap/shop/shared", "ConfigMap/shop/copy", "Pod/shop/lookalike", record("shop/heir", 1))
	assertNote(t, r.Notes, report.Kept, "ConfigMap shop/shared", "adopted by release shop/heir")
}

func TestPodsAreSeenGoneBeforeTheRecords(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.Deployment("web", rig.Pod{Image: "web"}), rig.Job("work", rig.Pod{Image: "web"}))
	c.Hang("web")

	r := c.fails(report.ObjectsRemain, only(app), stuck(app, "Pod shop/web-"))
	assert.Contains(t, r.Causes[0].Object, "Pod shop/web-")
	assert.False(t, c.Exists("Deployment.apps/shop/web"))
	assert.True(t, c.Installed(app))

	c.succeeds(only(app), when(app, "Pod shop/web-", func(*attempt) { c.Repair("web") }))
	c.assertLeft()
}

func TestTheResourcePolicyKeepsAndIsReported(t *testing.T) {
	c := lease(t)
	const crd = "CustomResourceDefinition.apiextensions.k8s.io/gadgets.example.org"
	c.InstallYAML(app, rig.ConfigMap("in-manifest", keep), rig.ConfigMap("live"), rig.ConfigMap("edited", keep), rig.ConfigMap("goes"),
		rig.ConfigMap("misspelt", "annotations: {helm.sh/resource-policy: kepe}"), rig.CRD("Gadget.example.org", "Cluster", keep))
	c.Patch("ConfigMap/shop/live", `{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
	c.Patch("ConfigMap/shop/edited", `{"metadata":{"annotations":{"helm.sh/resource-policy":null}}}`)

	r := c.succeeds(all)
	for _, name := range []string{"in-manifest", "live", "edited", "misspelt"} {
		assertNote(t, r.Notes, report.Kept, "ConfigMap shop/"+name, "resource-policy")
	}
	assert.Empty(t, c.succeeds(all).Removed, "a second run must not take them for leftovers")
	c.assertLeft("ConfigMap/shop/in-manifest", "ConfigMap/shop/live", "ConfigMap/shop/edited", "ConfigMap/shop/misspelt")
	assert.True(t, c.Intact(crd))
}

func TestAKeptLoadBalancerBlocksItsController(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.InstallYAML(app, rig.Ingress("app", keep))

	r := c.refuses(report.KeptObjectBlocks, all)

	assert.Equal(t, "Ingress shop/app", r.Causes[0].Object)
	assert.Equal(t, lb, r.Causes[0].ServedBy)
}

func TestTheChartsOwnNamespaceGoesLastAndARetryFindsIt(t *testing.T) {
	c := lease(t)
	c.installOwningNamespace(app, rig.ClusterRole("app", "[]"), rig.Deployment("web", rig.Pod{Image: "web"}))
	c.Apply(rig.ConfigMap("shop/by-hand", held))

	for range 2 {
		r := c.fails(report.FinalizerStuck, all, stuck(app, "Namespace shop"), when(app, "Namespace shop", func(*attempt) { c.When(rig.Doomed, "ConfigMap/shop/by-hand") }))
		assert.Equal(t, "ConfigMap shop/by-hand", r.Causes[0].Object)
	}
	c.Patch("ConfigMap/shop/by-hand", unhold)
	c.succeeds(all)

	c.AssertOrder("ClusterRole.rbac.authorization.k8s.io/app", record(app, 1), "Namespace/shop")
}

func TestObjectsAreFoundAfterTheirNamespaceTookTheRecords(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ClusterRole("app", "[]"), rig.ClusterRole("kept", "[]", keep))
	c.Delete("Namespace/shop")
	c.When(rig.Gone, record(app, 1))

	assert.Equal(t, []ident.Release{app}, removed(c.succeeds(only(app))))

	assert.False(t, c.Exists("ClusterRole.rbac.authorization.k8s.io/app"))
	assert.True(t, c.Intact("ClusterRole.rbac.authorization.k8s.io/kept"))
}

func TestARecreatedObjectIsDeletedAgainABoundedNumberOfTimes(t *testing.T) {
	c := lease(t)
	var comebacks atomic.Int32
	// Putting it back from the engine's own events takes chance out of who is quicker.
	putBack := func(a *attempt) {
		a.watchers = append(a.watchers, func(e engine.Event) {
			if e.Phase == workflow.Resources && e.Cause == nil {
				a.clock.skip(20 * time.Second)
			}
		})
		through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/configmaps/phoenix") && comebacks.Add(-1) >= 0 {
				assert.NoError(t, c.Cluster.Apply(context.Background(), rig.ConfigMap("shop/phoenix")))
				time.AfterFunc(100*time.Millisecond, func() { a.clock.skip(20 * time.Second) })
			}
			return response, err
		})(a)
	}
	c.InstallYAML(app, rig.ConfigMap("phoenix"),
		rig.Object("rbac.authorization.k8s.io/v1", "ClusterRole", "whole", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: app}}]}"),
		rig.ClusterRole("part", `[{apiGroups: [""], resources: [pods], verbs: [get]}]`, "labels: {part: app}"))

	comebacks.Store(1000)
	r := c.fails(report.KeepsComingBack, only(app), putBack)
	assert.Equal(t, "ConfigMap shop/phoenix", r.Causes[0].Object)
	assert.EqualValues(t, 8, 1000-comebacks.Load())

	comebacks.Store(2)
	c.succeeds(only(app), putBack)
	c.assertLeft()
}

func TestAnObjectReplacedAfterItWasReadIsNotDeleted(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("contested"))
	replace := sync.OnceFunc(func() {
		c.Delete("ConfigMap/shop/contested")
		c.Apply(rig.ConfigMap("shop/contested", annotatedFor("shop/heir")))
	})

	c.succeeds(only(app), through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			replace()
		}
		return next.RoundTrip(r)
	}))

	c.assertLeft("ConfigMap/shop/contested")
}

func TestAFinalizerIsStrippedOnlyByExactObjectAndName(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("named", "finalizers: [example.com/hold, example.com/other, example.com/hold]"), rig.ConfigMap("unnamed", held))
	c.Apply(rig.ConfigMap("shop/alive", held))
	strip := func(names ...string) option {
		var set override.Set
		for _, name := range names {
			name, finalizer, _ := strings.Cut(name, "=")
			set.Strip = append(set.Strip, override.Strip{Object: ident.ParseKind("ConfigMap").Object("shop", name), Finalizer: finalizer})
		}
		return overriding(set)
	}
	finalizers := func(exact string) []string {
		o, err := c.Get(t.Context(), exact)
		require.NoError(t, err)
		return o.GetFinalizers()
	}

	r := c.fails(report.FinalizerStuck, only(app), strip("named=example.com/hold", "alive=example.com/hold"), stuck(app, "ConfigMap"))

	assert.Equal(t, []string{"example.com/other"}, finalizers("ConfigMap/shop/named"), "every copy goes")
	assert.Equal(t, []string{"example.com/hold"}, finalizers("ConfigMap/shop/unnamed"))
	assert.Equal(t, []string{"example.com/hold"}, finalizers("ConfigMap/shop/alive"), "nobody is deleting it")
	assertNote(t, r.Notes, report.Overridden, "ConfigMap shop/named", "example.com/hold was stripped")

	c.succeeds(only(app), strip("named=example.com/other", "unnamed=example.com/hold"))
}
