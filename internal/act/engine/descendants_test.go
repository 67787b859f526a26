package engine_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	sim "github.com/helmteardown/helm-teardown/internal/rig/simcluster"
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
