package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/simulation/oracle"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

var (
	first   = flag.Uint64("first", 0, "the first seed")
	seeds   = flag.Uint64("seeds", 300, "how many clusters to simulate")
	replays = flag.Uint64("replays", 2, "how many clusters to replay on the real API server")
	explain = flag.Bool("explain", false, "print each cluster with the oracle's verdicts, what happened to it, and the report")
)

func TestMain(m *testing.M) { kuberig.Main(m) }

func simulate(t *testing.T, trial Trial) (result Result) {
	synctest.Test(t, func(t *testing.T) { result = Simulate(t, trial) })
	return result
}

// To look into a finding: go test ./test/simulation -run GeneratedClusters -first SEED -seeds 1 -explain -v
func TestGeneratedClusters(t *testing.T) { search(t, simgen.Generate) }

func TestGeneratedStacks(t *testing.T) { search(t, simgen.GenerateInStack) }

func search(t *testing.T, generate func(uint64) *simgen.Scenario) {
	outcomes := map[oracle.Outcome]int{}
	for seed := *first; seed < *first+*seeds; seed++ {
		result := simulate(t, Trial{Generate: generate, Seed: seed, Mode: ModeOf(seed)})
		outcomes[result.Outcome]++
		if *explain {
			t.Log(describe(result))
		}
		if n := len(result.Findings); n > 0 {
			t.Errorf("seed %d, %s: %s (and %d more)", seed, ModeOf(seed), result.Findings[0], n-1)
		}
	}
	t.Log(outcomes)
	if *seeds >= 100 {
		assert.Greater(t, outcomes[oracle.Succeeded], int(*seeds*2/5), "many clusters must be torn down, or the checks show little")
	}
}

func describe(r Result) string {
	s, text := r.Scenario, &strings.Builder{}
	request, _ := json.Marshal([]any{s.Settings, s.Overrides, s.Declared, s.Manifests}) // plain data
	fmt.Fprintf(text, "seed %d %s, %s\n%s\n%q %q\n", s.Seed, r.Outcome, ModeOf(s.Seed), request, s.Features, s.Trouble)
	text.WriteString(oracle.Explain(s, r.Run.Before))
	for _, change := range r.Run.History {
		if change.What != sim.Modified || change.By == sim.ByClient {
			fmt.Fprintln(text, change)
		}
	}
	for _, write := range r.Run.Writes {
		if write.Err != nil {
			fmt.Fprintln(text, write)
		}
	}
	for _, report := range r.Run.Reports {
		data, _ := json.Marshal(report) // plain data
		fmt.Fprintf(text, "%s\n", data)
	}
	for _, finding := range r.Findings {
		fmt.Fprintln(text, finding)
	}
	return text.String()
}
