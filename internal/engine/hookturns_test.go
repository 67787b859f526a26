package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestWaitingForAHooksTurnIsNotChargedToTheRelease(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		for _, name := range []string{"a", "b", "c", "d"} {
			c.Install(ident.Release("shop/"+name), sim.ConfigMap(name),
				deletedWhen(sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"), "hook-succeeded"),
				sim.Job("drain-"+name).Hook("pre-delete").WithPod("3m", "metadata", "annotations", sim.RunFor))
		}
		c.succeeds(all)
	})
}

func TestAFailedHookThatIsDeletedGivesUpItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		for _, name := range []string{"a", "b"} {
			c.Install(ident.Release("shop/"+name), sim.ConfigMap(name),
				sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"),
				deletedWhen(sim.Job("drain-"+name).Hook("pre-delete"), "hook-succeeded,hook-failed"))
		}
		c.Program("shop/drain-a", sim.Fails)
		c.fails(report.HookFailed, only("shop/a"))

		r := c.teardown(all)

		assert.False(t, c.Installed("shop/b"), "after %s: %s", r.took(), r.Text())
	})
}

func TestAHungHookGivesUpItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		for _, name := range []string{"a", "b"} {
			c.Install(ident.Release("shop/"+name), sim.ConfigMap(name),
				sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"), sim.Job("drain-"+name).Hook("pre-delete"))
		}
		c.Program("shop/drain-a", sim.Hangs)
		c.fails(report.HookTimedOut, only("shop/a"))

		r := c.teardown(all)

		assert.False(t, c.Installed("shop/b"), r.Text())
	})
}

func TestReleasesWhoseHooksShareANameTakeTurns(t *testing.T) {
	const account = "ServiceAccount/shop/cleaner"
	simulate(t, func(t *testing.T, c cluster) {
		for _, id := range []ident.Release{"shop/a", "shop/b", "shop/c", "shop/d", "shop/e", "shop/f"} {
			c.Install(id, sim.ConfigMap(id.Name()),
				deletedWhen(sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"), "hook-succeeded"),
				sim.Job("cleanup").Hook("pre-delete").WithPod("20s", "metadata", "annotations", sim.RunFor))
		}
		finished := 0
		c.Program("shop/cleanup", func(w sim.World) object.Outcome {
			assert.True(t, w.Get(sim.ID(account)).Live(), "the other release took away this hook's account")
			finished++
			return object.Succeeded
		})

		c.succeeds(all)

		assert.Equal(t, 6, c.creations(cleanupJob))
		assert.Equal(t, 6, finished)
		c.assertLeft()
	})
}

func TestARefusedHookGivesUpItsTurnOnARetry(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		for _, name := range []string{"a", "b"} {
			c.Install(ident.Release("shop/"+name), sim.ConfigMap(name),
				sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"), sim.Job("drain-"+name).Hook("pre-delete"))
		}
		c.failing("create", "Job.batch/shop/drain-a", apierrors.NewBadRequest(`admission webhook "validate.kyverno.svc" denied the request: images must come from our registry`))
		require.False(t, c.teardown(only("shop/a")).Succeeded)

		for range 2 {
			r := c.teardown(all)
			assert.False(t, c.Installed("shop/b"), "after %s: %s", r.took(), r.Text())
		}
	})
}

func TestHooksTakeTurnsAfterAnInterruption(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		for _, name := range []string{"a", "b", "c"} {
			c.Install(ident.Release("shop/"+name), sim.ConfigMap(name),
				sim.NewManifest(object.ServiceAccount, "cleaner").Hook("pre-delete"),
				sim.Job("drain-"+name).Hook("pre-delete").WithPod("4m", "metadata", "annotations", sim.RunFor))
		}
		c.killed("create", "Job.batch/shop/drain-a", only("shop/a"))
		c.asPlanned(all)
	})
}
