package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestAWatchThatSaysNothingFailsNoWait(t *testing.T) {
	for _, timeout := range []string{"3s", "10m"} {
		t.Run(timeout, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Install(app, sim.ConfigMap("app"))
				c.Inject(func(ctx context.Context, r sim.Request) error {
					if r.Verb == "watch" && r.Object.Kind == object.ConfigMap {
						<-ctx.Done()
					}
					return ctx.Err()
				})

				r := c.succeeds(only(app), set("ReleaseTimeout", timeout))

				assert.Less(t, r.took(), 20*time.Second)
			})
		})
	}
}

func TestTheMostReleasesFitTheStateThoughEachUsesSevenOperators(t *testing.T) {
	const operators = 7
	simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
		var resources sim.Manifests
		for i := range operators {
			kind, name := sim.Custom(fmt.Sprintf("Kind%d.group%[1]d.test", i)), fmt.Sprint("operator-", i)
			c.Install(ident.NewRelease("ops", name), kind.Definition(), sim.Operator(name, sim.May(kind.Kind)))
			resources = append(resources, kind.New("app"))
		}
		var apps sim.Manifests
		for i := range workflow.MaxReleases - operators {
			r := sim.Release{ID: ident.NewRelease(fmt.Sprint("team-payments-", i), "checkout-service"), Templates: resources}
			apps = append(apps, sim.Join(r.Objects(), r.Record())...)
		}
		c.ApplyAs("helm", apps)

		assert.Len(t, c.succeeds(all).Removed, workflow.MaxReleases)
	})
}

func TestTenantsThatEachBundleAnOperatorGoTogether(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition())
		for i := range 30 {
			name := fmt.Sprint("operator-", i)
			c.Install(ident.NewRelease(fmt.Sprint("preview-", i), "app"), sim.Operator(name, sim.May(widgets.Kind)), widget("app"))
		}
		c.Run(sim.Controller{Workload: "preview-7/operator-7", Kind: widgets.Kind, Finalizer: cleanup})

		assert.Empty(t, c.plan(all).Edges)
		assert.Less(t, c.succeeds(all).took(), 10*time.Second)
	})
}

func TestAHookOfNoReleaseCostsOnlyTheHistoryOfTheSelected(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		for range 3 {
			c.Install(app, sim.ConfigMap("app"))
			c.Install("shop/other", sim.ConfigMap("other"))
		}
		c.Apply(sim.Job("migrate").Hook("pre-upgrade").In("shop"))

		c.plan(only(app))

		assert.Len(t, c.sent("get", record(app, 1)), 1)
		assert.Empty(t, c.sent("get", record("shop/other", 1)))
	})
}
