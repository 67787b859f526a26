package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestAClaimThatCannotBeListedOutlivesTheResourceAboveIt(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.installOperator()
		c.Install(app, widget("db"))
		c.Apply(sim.StatefulSet("db").In("shop").OwnedBy(c.Object("Widget.example.com/shop/db")))
		c.Apply(claim("rows").In("shop").OwnedBy(c.Object("StatefulSet.apps/shop/db")))
		c.Inject(sim.Forbid(object.PVC, "list", "watch"))

		c.succeeds(only(app, operator))

		c.assertLeft("PersistentVolumeClaim/shop/rows")
	})
}

func TestAHelmReleaseIsDetachedBeforeItsOwnerCanTakeItAlong(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installFlux()
		c.Apply(widgets.Definition())
		c.Install("flux/sets", widgets.New("set"))
		c.Own(fluxApp, "Widget.example.com/flux/set")
		c.failing("patch", fluxApp, sim.ErrThrottled)

		c.fails(report.Throttled, only("flux/sets"), set("Exclude", string(store)))
		c.assertIntact(fluxApp)

		c.Heal()
		c.succeeds(only("flux/sets"), set("Exclude", string(store)))
		assert.False(t, c.Exists(fluxApp))
		assert.True(t, c.Installed(store))
	})
}

func TestAFinalizerInAnOperatorsOwnNamespaceIsServedBeforeTheOperatorGoes(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Run(sim.Controller{Workload: string(operator), Kind: object.Secret, Finalizer: cleanup})
		c.Install(operator, sim.Namespace("ops"), widgets.Definition(), sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret)))
		c.Apply(sim.Secret("login").In("ops").Finalized(cleanup))

		c.succeeds(all)

		c.assertLeft()
	})
}

func TestWhatACrossplaneClaimTakesAlongIsSeenGoneBeforeCrossplane(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const composite, instance = "Gadget.example.org/db", "Instance.example.org/db"
		instances := sim.ClusterCustom("Instance.example.org")
		serve := func(m sim.Manifest, finalizer string, cleanup func(sim.World, *sim.Object) string) sim.Manifest {
			c.Run(sim.Controller{Workload: "ops/crossplane", Kind: m.ID().Kind, Finalizer: finalizer, Cleanup: cleanup})
			return m.Finalized(finalizer)
		}
		c.Install("ops/crossplane", running("crossplane", "crossplane/crossplane:v1"), widgets.Definition(), gadgets.Definition(), instances.Definition())
		c.Install(app, serve(widgets.New("db"), "finalizer.apiextensions.crossplane.io", func(w sim.World, _ *sim.Object) string {
			assert.NoError(t, w.Delete(sim.ID(composite)))
			return ""
		}))
		c.Apply(serve(gadgets.New("db"), "composite.apiextensions.crossplane.io", nil).
			With(sim.M{"apiVersion": "example.com/v1", "kind": "Widget", "namespace": "shop", "name": "db"}, "spec", "claimRef"))
		c.Apply(serve(instances.New("db"), "finalizer.managedresource.crossplane.io", nil).OwnedBy(c.Object(composite)))

		r := c.succeeds(all)

		c.AssertOrder(instance, record(app, 1), "Deployment.apps/ops/crossplane")
		assert.NotContains(t, r.Text(), "was to stay")
		c.assertLeft()
	})
}

func TestWhatACRDOwnsOutlivesIt(t *testing.T) {
	for _, through := range []bool{false, true} {
		t.Run(fmt.Sprint(through), func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.installOperator()
				c.Apply(parts.Definition())
				c.ApplyAs("operator", sim.Deployment("agent").In("ops"), claim("disk").In("ops"), parts.New("p").In("ops"), sim.LoadBalancer("front").In("ops").Finalized(cloudCleanup))
				c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup})
				for _, o := range []string{"Deployment.apps/ops/agent", "Part.example.org/ops/p", "Service/ops/front"} {
					c.Own(o, widgetCRD)
				}
				c.Own("PersistentVolumeClaim/ops/disk", map[bool]string{false: widgetCRD, true: "Part.example.org/ops/p"}[through])
				c.Apply(widget("stray"))
				c.asPlanned(all, set("DeleteKinds", "Widget.example.com"))
				c.assertIntact("PersistentVolumeClaim/ops/disk")
				assert.False(t, c.Exists("Service/ops/front"))
				assert.False(t, c.Exists("Widget.example.com/default/stray"))
			})
		})
	}
}
