package engine

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestTheGateRefusesAStepThatNoPlanMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := sim.New(t)
		c.Apply(sim.ConfigMap("precious"))
		resource, _ := c.Resource(object.ConfigMap)

		for _, verb := range []plan.Verb{plan.Delete, plan.Detach, plan.RunHook, plan.StripFinalizer} {
			err := gate{writer: c.API()}.pass(t.Context(), resource, plan.Step{Verb: verb, ID: sim.ID("ConfigMap/default/precious")})

			require.ErrorContains(t, err, "no plan asked for a change to ConfigMap default/precious")
		}
		assert.Empty(t, c.Requests())
	})
}
