package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// If it depended on that order, the decisions would also change during a run, as objects go and others come first.
func TestWhatGoesDoesNotDependOnTheOrderOfTheObjects(t *testing.T) {
	var faults []string
	for seed := *first; seed < *first+*seeds; seed++ {
		generate := simgen.Generate
		if seed%2 == 0 {
			generate = simgen.GenerateInStack
		}
		synctest.Test(t, func(t *testing.T) {
			d := &driver{scenario: generate(seed)}
			e := engine.New(optionsFor(d.scenario, d.scenario.Simulate(t).Connect))
			defer e.Close()
			target := d.newState().Target
			p, err := e.Preview(t.Context(), target)
			require.NoError(t, err)
			request := policy.Request{
				Settings: target.Settings, Overrides: target.Overrides, ChartList: d.scenario.Declared, KeepInstalledBefore: target.KeepInstalledBefore, Now: time.Now(),
			}
			want := p.Decisions()

			observed := p.Model().Observation
			objects := slices.Clone(observed.Objects)
			observed.Objects = objects
			random := rand.New(rand.NewPCG(seed, 3))
			for range 3 {
				random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
				got := policy.Decide(graph.New(observed), request)
				for _, o := range objects {
					if want.Goes(o) != got.Goes(o) {
						faults = append(faults, fmt.Sprintf("seed %d: %s is %s, or %s", seed, o.ID, want.Why(o), got.Why(o)))
					}
				}
				if len(got.Blockers) != len(want.Blockers) {
					faults = append(faults, fmt.Sprintf("seed %d: %d blockers, or %d", seed, len(want.Blockers), len(got.Blockers)))
				}
			}
		})
	}
	assert.Empty(t, strings.Join(lists.Union(faults), "\n"))
}
