package simulation

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

var ruleSeeds = flag.Uint64("rule-seeds", 5, "on how many clusters to try switching off each safety rule")

// enoughForEveryRule is a number of clusters among which every other rule is caught.
const enoughForEveryRule = 1000

// beyondTheOracle says why switching off a rule gives no finding. The policy's own tests cover these.
var beyondTheOracle = map[string]string{
	"refuseUnseenLoadBalancers":   "none of the first thousand clusters shows it",
	"keepVolumesOfStrangers":      "none of the first thousand clusters shows it",
	"keepClaimsOfStrangers":       "none of the first thousand clusters shows it",
	"keepWhatRivalsWouldLose":     "none of the first thousand clusters shows it",
	"keepRivalsObjects":           "none of the first thousand clusters shows it",
	"keepClaimsOfCustomWorkloads": "none of the first thousand clusters shows it",
	"stopWhatWouldRestoreStrays":  "none of the first thousand clusters shows it",
	"markPossibleData":            "none of the first thousand clusters shows it",
	"keepSnapshotContents":        "no generated cluster has a VolumeSnapshotContent",
	"keepDeployers":               "no generated cluster has kro",
	"keepLaterStages":             "no generated cluster has Crossplane or Rook",
	"keepBoundComposites":         "no generated cluster has Crossplane",
	"keepDeletersOfClaims":        "no generated operator deletes claims that its resource does not own",
	"keepWhatPredatesStack":       "no generated teardown is the rollback of a first deploy",
	"orphanWhatIsUnseen":          "no generated cluster hides its claims or backups",
	"keepUnlistableDefinitions":   "it matters only once a conversion webhook has gone, and so changes no first plan",
	"keepUnlistableNamespaces":    "it matters only once a conversion webhook has gone, and so changes no first plan",
	"keepChildrenOfUnseenOwners":  "it matters only once a conversion webhook has gone, and so changes no first plan",
}

func TestTheOracleCatchesEachSafetyRuleSwitchedOff(t *testing.T) {
	uncaught := policy.SafetyRules()
	for seed := *first; seed < *first+*ruleSeeds && len(uncaught) > 0; seed++ {
		trial := Trial{Generate: simgen.Generate, Seed: seed, Mode: Whole}
		for _, trial.Without = range rulesThatMatter(t, seed, uncaught) {
			if findings := simulate(t, trial).Findings; len(findings) > 0 && simulate(t, Trial{Generate: trial.Generate, Seed: seed, Mode: Whole}).Findings == nil {
				t.Logf("without %s, seed %d: %.200s", trial.Without, seed, findings[0])
				uncaught = slices.DeleteFunc(uncaught, func(rule string) bool { return rule == trial.Without })
			}
		}
	}
	t.Logf("not caught: %v", uncaught)
	assert.Less(t, len(uncaught), len(policy.SafetyRules()))
	if *ruleSeeds >= enoughForEveryRule {
		for _, rule := range uncaught {
			assert.Contains(t, beyondTheOracle, rule)
		}
	}
}

// rulesThatMatter picks the rules without which a cluster's plan is another. That saves a whole run for each of the rest.
func rulesThatMatter(t *testing.T, seed uint64, rules []string) (matter []string) {
	synctest.Test(t, func(t *testing.T) {
		s := simgen.Generate(seed)
		d := &driver{scenario: s}
		c := s.Simulate(t)
		s.Disturb(c)
		e := engine.New(engine.Options{Connect: c.Connect})
		defer e.Close()
		planWithout := func(rule string) string {
			e.Without = rule
			p, err := e.Preview(t.Context(), d.newState().Target, s.Declared)
			return fmt.Sprint(p.Actions, p.Refusals, p.Edges, err)
		}
		whole := planWithout("")
		matter = slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return planWithout(rule) == whole })
	})
	return matter
}
