package simulation

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/test/simulation/oracle"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// searchLimit is several times the number of clusters that it takes to catch every rule.
const searchLimit = 4000

// It replaces policy.Rules, so no test of this package may run in parallel.
func TestTheOracleCatchesTheAbsenceOfEachRule(t *testing.T) {
	var uncaught []string
	for _, rule := range policy.Rules {
		uncaught = append(uncaught, rule.Name)
	}
	require.NotEmpty(t, uncaught)
	for seed := *first; seed < *first+searchLimit && len(uncaught) > 0; seed++ {
		generate := simgen.Generate
		if seed%4 == 0 {
			generate = simgen.GenerateInStack
		}
		judge := func() []oracle.Finding {
			return simulate(t, Trial{Generate: generate, Seed: seed, Mode: Whole}).Findings
		}
		for _, rule := range rulesThatMatter(t, generate(seed), uncaught) {
			// A seed does not fix the order of requests, so each result has to come twice.
			if findings := without(rule, judge); len(findings) > 0 && len(without(rule, judge)) > 0 && judge() == nil && judge() == nil {
				t.Logf("without %s, seed %d: %.200s", rule, seed, findings[0])
				uncaught = slices.DeleteFunc(uncaught, func(other string) bool { return other == rule })
			}
		}
	}
	assert.Empty(t, uncaught, "the oracle finds no fault with a policy that lacks these")
}

// without calls a function while the policy lacks a rule.
func without[T any](name string, call func() T) T {
	rules := policy.Rules
	defer func() { policy.Rules = rules }()
	policy.Rules = slices.DeleteFunc(slices.Clone(rules), func(rule policy.Rule) bool { return rule.Name == name })
	return call()
}

// rulesThatMatter picks the rules without which a cluster's plan is another. That saves a whole run for each of the rest.
func rulesThatMatter(t *testing.T, s *simgen.Scenario, rules []string) (matter []string) {
	synctest.Test(t, func(t *testing.T) {
		d := &driver{scenario: s}
		e := engine.New(optionsFor(s, s.Simulate(t).Connect))
		defer e.Close()
		preview := func() string {
			p, err := e.Preview(t.Context(), d.newState().Target)
			return fmt.Sprint(p.Actions, p.Refusals, err)
		}
		whole := preview()
		matter = slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return without(rule, preview) == whole })
	})
	return matter
}
