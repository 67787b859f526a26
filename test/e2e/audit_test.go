package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// marker is planted in chart values and Secret data. Like the response URL's signature, it must reach nobody.
const marker = "planted-marker-5f3a"

// audit checks what holds for every test: the roles allowed all that was needed, no execution met a
// runtime error, logs are structured, and no secret reached a log, a report or an error.
func (s *scenario) audit() {
	t, ctx := s.t, context.Background()
	denials, err := rig.Denials(ctx)
	require.NoError(t, err)
	for _, denial := range denials {
		if strings.Contains(denial.Role, "/"+s.name+"-") {
			assert.Contains(t, s.denied, denial.Action, "%+v", denial)
		}
	}

	executions, err := rig.Executions(ctx, s.name+"-")
	require.NoError(t, err)
	texts := slices.Clone(s.shown)
	for _, execution := range executions {
		for _, event := range execution.History {
			assert.NotContains(t, event.Details.Error+event.Details.Cause, "States.Runtime", "in %s", execution.StateMachine)
			// The other machine is CDK's waiter, whose input is CloudFormation's whole request.
			if stackrig.IsTeardown(execution) {
				texts = append(texts, event.Details.Output, event.Details.Cause)
			}
		}
	}
	functions := rig.Usage(s.name + "-")
	for _, function := range functions {
		texts = append(texts, function.Log)
		for line := range strings.Lines(function.Log) {
			assert.True(t, json.Valid([]byte(line)), "%s logged a line that is not JSON: %s", function.Function, line)
		}
	}
	for _, text := range texts {
		for _, secret := range []string{marker, awsrig.ResponseSignature, "k8s-aws-v1."} {
			assert.NotContains(t, text, secret)
		}
	}

	if t.Failed() {
		t.Log(describe(executions, functions))
	}
}

func describe(executions []awsrig.Execution, functions []awsrig.Usage) string {
	const tail = 3000
	var b strings.Builder
	for _, e := range executions {
		if stackrig.IsTeardown(e) {
			fmt.Fprintf(&b, "\n== %s %s\n%.*s\n", e.Name, e.Status, tail, strings.Join(e.States(), " > "))
		}
	}
	for _, f := range functions {
		if f.Log != "" {
			fmt.Fprintf(&b, "\n== %s\n%s", f.Function, f.Log[max(0, len(f.Log)-tail):])
		}
	}
	return b.String()
}
