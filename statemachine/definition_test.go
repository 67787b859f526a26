package statemachine

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/golden"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// parsed is what the tests read back from the committed definition.
type parsed struct {
	StartAt string
	States  map[string]parsedState
}

type parsedState struct {
	Type, Next, Default, Resource string
	Parameters                    map[string]any
	Choices                       []rule
	Retry, Catch                  []rule
	ItemProcessor                 *parsed
}

type rule struct {
	Next, Variable string
	ErrorEquals    []string
	IsPresent      bool
	And            []rule
}

func TestTheCommittedDefinitionIsTheTables(t *testing.T) {
	generated, err := generate()
	require.NoError(t, err)
	golden.Assert(t, "teardown.asl.json", generated)
}

func parse(t *testing.T) (m parsed) {
	require.NoError(t, json.Unmarshal([]byte(Definition), &m))
	return m
}

// all lists the states, with those inside the Map.
func (m parsed) all() map[string]parsedState {
	states := maps.Clone(m.States)
	for _, s := range m.States {
		if s.ItemProcessor != nil {
			maps.Copy(states, s.ItemProcessor.States)
		}
	}
	return states
}

func nexts(first []string, rules []rule) []string {
	for _, r := range rules {
		first = append(first, r.Next)
	}
	return slices.DeleteFunc(first, func(name string) bool { return name == "" })
}

func (s parsedState) onward() []string {
	return append(nexts([]string{s.Next}, s.Choices), nexts([]string{s.Default}, nil)...)
}

func TestTheDefinitionPassesASLValidator(t *testing.T) {
	host.Need(t, "node", "asl-validator")
	node, _ := host.Tool("node")
	validator, _ := host.Tool("asl-validator")
	validate := func(definition string) error {
		path := filepath.Join(t.TempDir(), "definition.json")
		definition = regexp.MustCompile(`\$\{(\w+)\}`).ReplaceAllString(definition, "arn:aws:lambda:us-east-1:123456789012:function:$1")
		require.NoError(t, os.WriteFile(path, []byte(definition), 0o600))
		if output, err := exec.Command(node, validator, "--json-path", path).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}

	assert.NoError(t, validate(Definition))
	assert.Error(t, validate(strings.Replace(Definition, `"Next": "Plan"`, `"Next": "Nowhere"`, 1)))
}

// On AWS a Choice on a missing path is a States.Runtime, which nothing can catch. The emulator hides that.
func TestEveryChoiceGuardsItsPath(t *testing.T) {
	for name, s := range parse(t).all() {
		if s.Type == "Choice" {
			assert.NotEmpty(t, s.Default, name)
		}
		for _, choice := range s.Choices {
			require.Len(t, choice.And, 2, name)
			assert.True(t, choice.And[0].IsPresent, name)
		}
	}
}

func TestEveryTaskRetriesAWakingFunctionAndCatchesAll(t *testing.T) {
	for name, s := range parse(t).all() {
		if s.Type == "Task" {
			assert.Subset(t, s.Retry[0].ErrorEquals, []string{
				"Lambda.ResourceNotReadyException", "Lambda.ENINotReadyException",
				"Lambda.CodeArtifactUserPendingException", "Lambda.TooManyRequestsException", "Lambda.ResourceConflictException",
			}, name)
			assert.Equal(t, []string{"States.ALL"}, s.Catch[len(s.Catch)-1].ErrorEquals, name)
		}
	}
}

func TestEveryTaskIsToldOfARedrive(t *testing.T) {
	for name, s := range parse(t).all() {
		if s.Type == "Task" {
			assert.Subset(t, s.Parameters["Execution"], map[string]any{"RedriveCount.$": "$$.Execution.RedriveCount"}, name)
		}
	}
}

// A missing path in Parameters is a States.Runtime too.
func TestEveryPathThatATaskSendsIsInEveryState(t *testing.T) {
	encoded, err := json.Marshal(workflow.NewState(workflow.Target{}))
	require.NoError(t, err)
	var fields map[string]any
	require.NoError(t, json.Unmarshal(encoded, &fields))
	for name, s := range parse(t).States {
		for _, value := range s.Parameters {
			if field, ok := strings.CutPrefix(fmt.Sprint(value), "$."); ok {
				assert.Contains(t, fields, field, name)
			}
		}
	}
}

// A new account may run only ten Lambda invocations at a time, and CloudFormation's poll of the teardown takes two.
func TestTheWorkflowInvokesOneFunctionAtATime(t *testing.T) {
	iteration := parse(t).States[nameOf(workflow.Announce)].ItemProcessor
	require.NotEmpty(t, iteration.States)
	for name, s := range iteration.States {
		assert.NotEqual(t, "Task", s.Type, name)
	}
}

func TestNoPathEndsWithoutTheReport(t *testing.T) {
	m := parse(t)
	seen := map[string]bool{"Report": true}
	for queue := []string{m.StartAt}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			require.NotEmpty(t, m.States[name].onward(), "%s ends the execution", name)
			queue = append(queue, nexts(m.States[name].onward(), m.States[name].Catch)...)
		}
	}
	assert.True(t, seen["Check cloud leftovers"])
}

// picture draws the tasks and waits. It leaves out the Choice states, and the many ways to Report.
func picture(m parsed) string {
	var visible func(name string) []string
	visible = func(name string) (found []string) {
		if s := m.States[name]; s.Type != "Choice" && s.Type != "Pass" {
			return []string{name}
		}
		for _, next := range m.States[name].onward() {
			found = append(found, visible(next)...)
		}
		return found
	}
	const lift = "Lift the admission policy"
	id := strings.NewReplacer(" ", "", "?", "").Replace
	lines, seen := []string{"flowchart TD"}, map[string]bool{}
	for queue := []string{m.StartAt}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		var targets []string
		for _, next := range m.States[name].onward() {
			targets = append(targets, visible(next)...)
		}
		if name != "Check cloud leftovers" {
			targets = slices.DeleteFunc(targets, func(target string) bool { return target == "Report" || target == lift })
		}
		if name == lift {
			targets = []string{"Report"}
		}
		queue = append(queue, targets...)
		shape := map[string]string{"Task": "[%s]", "Wait": "([%s])", "Map": "[[%s]]", "Succeed": "((%s))", "Fail": "((%s))"}[m.States[name].Type]
		line := "  " + id(name) + fmt.Sprintf(shape, name)
		if len(targets) > 0 {
			line += " --> " + strings.ReplaceAll(id(strings.Join(targets, "&")), "&", " & ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// generatedDefinition is not the embedded one, so that one run with -update brings the picture up to date too.
func generatedDefinition(t *testing.T) (m parsed) {
	generated, err := generate()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(generated), &m))
	return m
}

func TestTheManualsPictureIsOfThisDefinition(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```mermaid\n.*?```")
	require.Regexp(t, block, string(page))

	golden.Assert(t, "../docs/architecture.md", block.ReplaceAllLiteralString(string(page), "```mermaid\n"+picture(generatedDefinition(t))+"\n```"))
}
