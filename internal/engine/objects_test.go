package engine_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestWhatIsNotTheReleasesIsLeftAlone(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("shared"), sim.ConfigMap("own"), sim.Deployment("web"))
		c.Install("shop/heir", sim.ConfigMap("shared"), sim.Pod("lookalike").Labelled("app", "web"))
		c.Apply(annotatedFor(app, sim.ConfigMap("copy").In("elsewhere")))

		r := c.succeeds(only(app))

		c.assertLeft("ConfigMap/shop/shared", "ConfigMap/elsewhere/copy", "Pod/shop/lookalike", record("shop/heir", 1))
		assertNote(t, r.Notes, report.Kept, "ConfigMap shop/shared", "adopted by release shop/heir")
	})
}

func TestAStuckFinalizerFailsEveryRetryUntilTheObjectIsGone(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, held(sim.ConfigMap("held")), sim.ConfigMap("free"))

		for range 2 {
			r := c.fails(report.FinalizerStuck, only(app))
			assert.Equal(t, "ConfigMap shop/held", r.Causes[0].Object)
			assert.Equal(t, []string{hold}, r.Causes[0].Finalizers)
			c.assertLeft("ConfigMap/shop/held", record(app, 1))
		}

		c.unhold("ConfigMap/shop/held")
		assert.Equal(t, []ident.Release{app}, c.succeeds(only(app)).removed())
		c.assertLeft()
	})
}

func TestPodsAreSeenGoneBeforeTheRecordsEvenByARetry(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.Deployment("web").StoppingAfter(15*time.Minute), sim.Job("work"))
		pod := c.All(object.Pod)[slices.IndexFunc(c.All(object.Pod), func(o *sim.Object) bool { return o.Labels["app"] == "web" })]

		r := c.fails(report.ObjectsRemain, only(app))
		assert.Equal(t, pod.ID.String(), r.Causes[0].Object)
		c.assertLeft(pod.String(), record(app, 1))

		c.succeeds(only(app))
		c.AssertOrder(pod.String(), record(app, 1))
	})
}

func TestTheResourcePolicyKeepsAndIsReported(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("in-manifest").Kept(), sim.ConfigMap("live"), sim.ConfigMap("edited").Kept(), sim.ConfigMap("goes"),
			sim.ConfigMap("misspelt").Annotated(object.PolicyAnnotation, "kepe"), widgets.Definition().Kept())
		c.patch("ConfigMap/shop/live", "keep", "metadata", "annotations", object.PolicyAnnotation)
		c.patch("ConfigMap/shop/edited", nil, "metadata", "annotations", object.PolicyAnnotation)

		r := c.succeeds(all)

		for _, name := range []string{"in-manifest", "live", "edited", "misspelt"} {
			assertNote(t, r.Notes, report.Kept, "ConfigMap shop/"+name, "resource-policy")
		}
		assert.Empty(t, c.succeeds(all).Removed, "a second run must not take them for leftovers")
		c.assertLeft("ConfigMap/shop/in-manifest", "ConfigMap/shop/live", "ConfigMap/shop/edited", "ConfigMap/shop/misspelt")
		c.assertIntact(widgetCRD)
	})
}

func TestTheChartsOwnNamespaceGoesLastAndARetryFindsIt(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.Namespace("shop"), sim.Operator("app"))
		c.Apply(held(sim.ConfigMap("by-hand").In("shop")))

		for range 2 {
			assert.Equal(t, "ConfigMap shop/by-hand", c.fails(report.FinalizerStuck, all).Causes[0].Object)
		}
		c.unhold("ConfigMap/shop/by-hand")
		c.succeeds(all)

		c.AssertOrder("ClusterRole.rbac.authorization.k8s.io/app", record(app, 1))
		c.AssertOrder("ClusterRole.rbac.authorization.k8s.io/app", "Namespace/shop")
		assert.False(t, c.Exists("Namespace/shop"))
	})
}

func TestObjectsAreFoundAfterTheirNamespaceTookTheRecords(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.NewManifest(object.ClusterRole, "app"), sim.NewManifest(object.ClusterRole, "kept").Kept())
		c.remove("Namespace/shop")
		c.Settle()

		assert.Equal(t, []ident.Release{app}, c.succeeds(only(app)).removed())

		c.assertLeft("ClusterRole.rbac.authorization.k8s.io/kept")
	})
}

func TestARecreatedObjectIsDeletedAgainABoundedNumberOfTimes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const phoenix = "ConfigMap/shop/phoenix"
		c.Install(app, sim.ConfigMap("phoenix"))
		c.SetTiming(sim.Timing{Latency: 10 * time.Millisecond, WatchLag: 10 * time.Millisecond, Reaction: 10 * time.Millisecond})
		var comebacks atomic.Int32
		c.Run(sim.Func(func(w sim.World) {
			if w.Get(sim.ID(phoenix)) == nil && comebacks.Add(-1) >= 0 {
				c.create(annotatedFor(app, sim.ConfigMap("phoenix")))
			}
		}))

		comebacks.Store(1000)
		r := c.fails(report.KeepsComingBack, only(app))
		assert.Equal(t, "ConfigMap shop/phoenix", r.Causes[0].Object)
		assert.Len(t, c.sent("delete", phoenix), 9)
		assert.True(t, c.Installed(app))

		comebacks.Store(2)
		c.succeeds(only(app))
		c.assertLeft()
	})
}

func TestWhatAReleasesOwnPodsPutBackGoesOnceTheyHave(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Install(operator, widgets.Definition(), c.widgetOperator(), widgets.New("default"), sim.ConfigMap("lock"))
		c.Run(sim.Restorer{Workload: string(operator), Delay: time.Millisecond, Objects: sim.Join(
			annotatedFor(operator, widgets.New("default")), annotatedFor(operator, sim.ConfigMap("lock")),
		)})

		c.succeeds(only(operator))

		c.Settle()
		c.assertLeft()
	})
}

func TestAFinalizerIsStrippedOnlyByExactObjectAndName(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const other = "example.org/other"
		c.Install(app, sim.ConfigMap("named").Finalized(hold).Finalized(other).Finalized(hold), held(sim.ConfigMap("unnamed")))
		c.Apply(held(sim.ConfigMap("alive").In("shop")))
		strip := func(name, finalizer string) option {
			return func(a *attempt) {
				a.target.Overrides.Strip = append(a.target.Overrides.Strip, override.Strip{Object: object.ConfigMap.Object("shop", name), Finalizer: finalizer})
			}
		}

		r := c.fails(report.FinalizerStuck, only(app), strip("named", hold), strip("alive", hold))

		assert.Equal(t, []string{other}, c.Object("ConfigMap/shop/named").Finalizers, "every copy goes")
		assert.Equal(t, []string{hold}, c.Object("ConfigMap/shop/unnamed").Finalizers)
		assert.Equal(t, []string{hold}, c.Object("ConfigMap/shop/alive").Finalizers, "nobody is deleting it")
		assertNote(t, r.Notes, report.Overridden, "ConfigMap shop/named", hold+" was stripped")

		c.succeeds(only(app), strip("named", other), strip("unnamed", hold))
	})
}
