package engine_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

var ephemeral = set("Ephemeral", "true")

func TestEphemeralDoesWithoutTheControllersOfLoadBalancersAndNodes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(lb, c.loadBalancerController(), sim.Service("lb"), sim.Webhooks("lb", string(lb), object.Ingress, "UPDATE"))
		c.Install(app, ingress("app"))
		c.Apply(bindings.Definition(), sim.BindingFor(ingress("app").In("shop")))
		c.installKarpenter()
		c.Install("kube-system/pool", nodePools.New("pool"), nodeClasses.New("pool"))
		c.launch("pool")
		c.Break(string(lb))
		c.Break(string(karpenter))
		assert.Empty(t, c.plan(ephemeral).Obstacles)

		r := c.succeeds(ephemeral)

		assert.Len(t, r.Removed, 4)
		assert.False(t, c.Exists("Node/pool"))
		assertNote(t, r.Notes, report.Changed, "Ingress shop/app", "without its controller")
	})
}

func TestEphemeralStripsNoOtherFinalizer(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.succeeds(ephemeral)
		assert.Empty(t, c.sent("patch", appRoute), "its controller ran")

		c.installOperator()
		c.Install("shop/widgets", widget("one"))
		c.Break(string(operator))
		c.fails(report.FinalizerStuck, ephemeral)
		assert.True(t, c.Exists("Widget.example.com/shop/one"))
	})
}

func TestEphemeralHoldsTheVolumesOfWhatIsKept(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Run(sim.Driver{Name: ebs})
		c.Apply(sim.CSIDriver(ebs), sim.StorageClass("gp3", ebs).With("Retain", "reclaimPolicy"))
		c.Install(app, claim("kept").Kept(), claim("listed"), sim.StatefulSet("app", claim("data")))
		c.Install("shop/db", sim.StatefulSet("db", claim("data")))
		exclude := set("Exclude", "shop/db")
		kept := []string{"vol-shop-data-db-0", "vol-shop-kept"}

		assert.Equal(t, kept, c.plan(ephemeral, exclude).Cloud.Held)
		assert.Len(t, c.plan(ephemeral, set("KeepKinds", "PersistentVolumeClaim")).Cloud.Held, 4)
		c.succeeds(ephemeral, exclude)
		assert.False(t, c.Exists(appClaim))
		assert.Equal(t, kept, c.plan(ephemeral, exclude).Cloud.Held, "once the release has gone")

		c.Apply(sim.SnapshotContent.Definition())
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Object.Kind == sim.SnapshotContent.Kind {
				return sim.ErrInternal
			}
			return nil
		})
		assert.Equal(t, []string{workflow.EveryVolume}, c.plan(ephemeral, exclude).Cloud.Held)
	})
}
