package engine_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const cloudCleanup = "service.kubernetes.io/load-balancer-cleanup"

var parts = sim.Custom("Part.example.org")

func TestWhatAHookDeletesIsFollowedToItsDescendants(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition(), parts.Definition())
		c.Install(app, widgets.New("app"), sim.Job("cleanup").Hook("pre-delete"))
		c.Apply(parts.New("part").In("shop"), sim.LoadBalancer("front").In("shop").Finalized(cloudCleanup))
		c.Own("Part.example.org/shop/part", "Widget.example.com/shop/app")
		c.Own("Service/shop/front", "Part.example.org/shop/part")
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup, Delay: time.Minute})
		c.Program("shop/cleanup", func(w sim.World) object.Outcome {
			assert.NoError(t, w.Delete(sim.ID("Widget.example.com/shop/app")))
			return object.Succeeded
		})

		c.succeeds(only(app))

		c.assertLeft()
	})
}

func TestASecondAttemptStillWaitsForAStraysDescendants(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const front = "Service/default/front"
		c.installOperator()
		c.Apply(widget("blue"), sim.LoadBalancer("front").Finalized(cloudCleanup))
		c.Own(front, "Widget.example.com/default/blue")

		for range 2 {
			r := c.fails(report.FinalizerStuck, only(operator), set("Strays", "delete"))
			assert.Equal(t, front, r.Causes[0].Exact)
		}

		c.unhold(front)
		c.succeeds(only(operator))
		c.assertLeft()
	})
}

func TestADescendantIsStillWaitedForIfItsKindCanNoLongerBeListed(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition(), parts.Definition())
		c.Install(app, widgets.New("app"))
		c.Apply(parts.New("part").In("shop").Finalized(hold))
		c.Own("Part.example.org/shop/part", "Widget.example.com/shop/app")
		var dark atomic.Bool
		c.Inject(func(_ context.Context, r sim.Request) error {
			if dark.Load() && r.Object.Kind == parts.Kind {
				return sim.ErrInternal
			}
			return nil
		})
		time.AfterFunc(time.Second, func() {
			dark.Store(true)
			c.ExpireWatches()
		})

		assert.False(t, c.teardown(only(app)).Succeeded)
		assert.True(t, c.Installed(app))
	})
}

func TestAKindIsNotAwaitedOnceItsObjectsWereSeenToGo(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition(), parts.Definition())
		c.Install(app, widgets.New("app"))
		c.Install("blog/slow", sim.Deployment("slow").StoppingAfter(25*time.Second))
		c.Apply(parts.New("part").In("shop"))
		c.Own("Part.example.org/shop/part", "Widget.example.com/shop/app")
		var dark atomic.Bool
		c.Inject(func(_ context.Context, r sim.Request) error {
			if dark.Load() && r.Object.Kind == parts.Kind {
				return sim.ErrInternal
			}
			return nil
		})
		time.AfterFunc(15*time.Second, func() {
			assert.False(t, c.Installed(app))
			dark.Store(true)
			c.ExpireWatches()
		})

		c.succeeds(all)
	})
}

func TestWhatAHookOrphansStays(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const db = "StatefulSet.apps/shop/db"
		c.Apply(widgets.Definition())
		c.Install(app, widgets.New("app"), sim.Job("retain").Hook("pre-delete"))
		c.ApplyAs("operator", sim.StatefulSet("db").In("shop"))
		c.Own(db, "Widget.example.com/shop/app")
		c.Program("shop/retain", func(w sim.World) object.Outcome {
			assert.NoError(t, w.Patch(sim.ID(db), sim.M{"metadata": sim.M{"ownerReferences": nil}}))
			return object.Succeeded
		})

		r := c.succeeds(only(app))

		assert.True(t, c.Intact(db), r.Text())
	})
}

func TestASecondAttemptStillWaitsForAStraysVolume(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const rows = "PersistentVolumeClaim/default/rows"
		c.Apply(c.csiDriver().In(csi.Namespace()))
		c.installOperator()
		c.Apply(widget("blue"), claim("rows"))
		c.Own(rows, "Widget.example.com/default/blue")
		c.Break(string(csi))
		options := []option{only(operator), set("Strays", "delete"), set("Data", "delete")}
		require.False(t, c.teardown(options...).Succeeded)

		r := c.teardown(options...)

		assert.False(t, r.Succeeded)
		assert.Contains(t, r.Causes[0].Exact, volumeOf(rows))
	})
}

func TestWhatAnOperatorOrphansStays(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const db, owner = "StatefulSet.apps/shop/db", "Widget.example.com/shop/app"
		c.Apply(widgets.Definition())
		c.Install(app, widgets.New("app").Finalized("example.com/retain"))
		c.ApplyAs("operator", sim.StatefulSet("db").In("shop"))
		c.Own(db, owner)
		c.Run(sim.Func(func(w sim.World) {
			if o := w.Get(sim.ID(owner)); o != nil && !o.Live() {
				assert.NoError(t, w.Patch(sim.ID(db), sim.M{"metadata": sim.M{"ownerReferences": nil}}))
				assert.NoError(t, w.Patch(o.ID, sim.M{"metadata": sim.M{"finalizers": nil}}))
			}
		}))

		r := c.succeeds(only(app))

		assert.True(t, c.Intact(db), r.Text())
	})
}

func TestWhatAFreedResourceOwnsIsNoLongerTheReleases(t *testing.T) {
	for _, scope := range []string{"declared", "all"} {
		t.Run(scope, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				const db, part, data = "StatefulSet.apps/shop/db", "Part.example.org/shop/cluster", "PersistentVolumeClaim/shop/data-db-0"
				c.Apply(widgets.Definition(), parts.Definition(), c.csiDriver().In(csi.Namespace()))
				c.Install(app, widgets.New("app"), sim.Job("retain").Hook("pre-delete"))
				c.ApplyAs("operator", parts.New("cluster").In("shop"), sim.StatefulSet("db", claim("data")).In("shop"))
				c.Own(part, "Widget.example.com/shop/app")
				c.Own(db, part)
				c.Program("shop/retain", func(w sim.World) object.Outcome {
					assert.NoError(t, w.Patch(sim.ID(part), sim.M{"metadata": sim.M{"ownerReferences": nil}}))
					return object.Succeeded
				})
				options := []option{only(app), set("Data", "delete"), set("Strays", "delete")}
				if scope == "all" {
					options = []option{all}
				}

				r := c.teardown(options...)

				assert.True(t, r.Succeeded, r.Text())
				assert.True(t, c.Intact(part), r.Text())
				c.assertIntact(db, data)
			})
		})
	}
}

func TestAFreedStatefulSetKeepsItsClaim(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const db, owner = "StatefulSet.apps/shop/db", "Widget.example.com/shop/app"
		c.Apply(widgets.Definition(), c.csiDriver().In(csi.Namespace()))
		c.Install(app, widgets.New("app").Finalized("example.com/retain"))
		c.ApplyAs("operator", sim.StatefulSet("db", claim("data")).In("shop"))
		c.Own(db, owner)
		c.Run(sim.Func(func(w sim.World) {
			if o := w.Get(sim.ID(owner)); o != nil && !o.Live() {
				assert.NoError(t, w.Patch(sim.ID(db), sim.M{"metadata": sim.M{"ownerReferences": nil}}))
				assert.NoError(t, w.Patch(o.ID, sim.M{"metadata": sim.M{"finalizers": nil}}))
			}
		}))

		r := c.teardown(only(app), set("Data", "delete"))

		assert.True(t, r.Succeeded, r.Text())
		c.assertIntact(db, "PersistentVolumeClaim/shop/data-db-0")
	})
}

func TestAFreedResourceKeepsTheChartsClaimThatItMounts(t *testing.T) {
	for _, strays := range []string{"block", "delete"} {
		t.Run(strays, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				const db, part = "Deployment.apps/shop/db", "Part.example.org/shop/cluster"
				c.Apply(widgets.Definition(), parts.Definition(), c.csiDriver().In(csi.Namespace()))
				c.Install(app, widgets.New("app"), claim("rows"), sim.Job("retain").Hook("pre-delete"))
				c.ApplyAs("operator", parts.New("cluster").In("shop"), sim.Deployment("db").Mounting("rows").In("shop"))
				c.Own(part, "Widget.example.com/shop/app")
				c.Own(db, part)
				c.Program("shop/retain", func(w sim.World) object.Outcome {
					assert.NoError(t, w.Patch(sim.ID(part), sim.M{"metadata": sim.M{"ownerReferences": nil}}))
					return object.Succeeded
				})

				r := c.teardown(only(app), set("Strays", strays))

				assert.True(t, r.Succeeded && c.Intact(part), r.Text())
				c.assertIntact(db, "PersistentVolumeClaim/shop/rows")
			})
		})
	}
}
