package provider_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestExecutionNames(t *testing.T) {
	content, err := os.ReadFile("testdata/execution-names.json")
	require.NoError(t, err)
	var vectors []struct {
		Event provider.Event
		Name  string
	}
	require.NoError(t, json.Unmarshal(content, &vectors))
	require.NotEmpty(t, vectors)
	for _, v := range vectors {
		assert.Equal(t, v.Name, v.Event.ExecutionName())
	}
}

func TestCreateAndUpdateCallNothing(t *testing.T) {
	for requestType, id := range map[string]string{"Create": "helm-teardown", "Update": "earlier-id"} {
		f := newFixture(t)
		f.starter.TeardownMachine, f.poller.TeardownMachine = "", ""
		e := event(t, requestType, object{"ClusterName": nil})
		if requestType == "Update" {
			e.PhysicalResourceID = id
		}

		result, err := f.onEvent(e)
		require.NoError(t, err)
		encoded, _ := json.Marshal(result)
		assert.JSONEq(t, `{"PhysicalResourceId":"`+id+`"}`, string(encoded))

		complete, err := f.isComplete(overlay(t, e, result))
		require.NoError(t, err)
		assert.True(t, complete)
		assert.Empty(t, f.Calls())
	}
}

func TestUnknownRequestTypeIsAnError(t *testing.T) {
	f := newFixture(t)
	_, err := f.onEvent(event(t, "delete", nil))
	assert.ErrorContains(t, err, "RequestType")
	complete, err := f.isComplete(event(t, "", nil))
	assert.ErrorContains(t, err, "RequestType")
	assert.False(t, complete)
	assert.Empty(t, f.Calls())
}

// whyDeleted is the calls that tell whether the stack is going, and whether its first deploy failed.
var whyDeleted = []string{"DescribeStacks", "DescribeStacks", "DescribeStackEvents"}

func TestDeleteFencesThenStopsThenStarts(t *testing.T) {
	f := newFixture(t)
	f.On("ListExecutions", running("install-1"), running("earlier-attempt", executionARN))
	e := event(t, "Delete", nil)
	e.PhysicalResourceID = "earlier-id"

	result, err := f.onEvent(e)

	require.NoError(t, err)
	assert.Equal(t, "earlier-id", result.PhysicalResourceID)
	assert.False(t, result.TeardownBegan.IsZero())
	assert.Equal(t, slices.Concat(whyDeleted, []string{"PutParameter", "ListExecutions", "StopExecution", "ListExecutions", "StopExecution", "StartExecution"}), f.Operations())
	assert.Equal(t, awsxtest.Call{Operation: "PutParameter", Region: "eu-west-1", Input: &ssm.PutParameterInput{
		Name: new("/shop/addons/eu-west-1/_teardown"), Value: new(executionName), Type: "String", Overwrite: new(true),
	}}, f.Calls()[len(whyDeleted)])
	lists, stops := awsxtest.Inputs[sfn.ListExecutionsInput](f.Script), awsxtest.Inputs[sfn.StopExecutionInput](f.Script)
	assert.Equal(t, []string{installARN, teardownARN}, []string{*lists[0].StateMachineArn, *lists[1].StateMachineArn})
	assert.Equal(t, []string{"install-1", "earlier-attempt"}, []string{*stops[0].ExecutionArn, *stops[1].ExecutionArn})
	start := awsxtest.Inputs[sfn.StartExecutionInput](f.Script)[0]
	assert.Equal(t, []string{teardownARN, executionName}, []string{*start.StateMachineArn, *start.Name})
	assert.Contains(t, *start.Input, marker, "chart overrides do reach the workflow")
}

func TestRepeatedDeleteAsksForTheSameExecution(t *testing.T) {
	f := newFixture(t)
	f.starter.InstallMachine = ""
	f.On("ListExecutions", running(), running(executionARN)).On("StartExecution", &sfn.StartExecutionOutput{}, awsxtest.Error("ExecutionAlreadyExists"))
	for range 2 {
		_, err := f.onEvent(event(t, "Delete", nil))
		require.NoError(t, err)
	}
	starts := awsxtest.Inputs[sfn.StartExecutionInput](f.Script)
	assert.Equal(t, starts[0], starts[1])
	assert.Equal(t, slices.Repeat(slices.Concat(whyDeleted, []string{"PutParameter", "ListExecutions", "StartExecution"}), 2), f.Operations())
}

func TestAnInstallMachineThatIsGoneHasNothingToStop(t *testing.T) {
	f := newFixture(t)
	f.On("ListExecutions", awsxtest.Error("StateMachineDoesNotExist"), running())

	_, err := f.onEvent(event(t, "Delete", nil))

	require.NoError(t, err)
	assert.Contains(t, f.Operations(), "StartExecution")
}

func TestDeleteActsOnlyIfTheStackIsGoing(t *testing.T) {
	going := []cfntypes.StackStatus{"DELETE_IN_PROGRESS", "DELETE_FAILED", "DELETE_COMPLETE", "ROLLBACK_IN_PROGRESS", "ROLLBACK_FAILED", "ROLLBACK_COMPLETE"}
	for _, status := range cfntypes.StackStatus("").Values() {
		for name, c := range map[string]struct {
			stacks     []any
			properties object
			acts       bool
		}{
			"own":                    {stacks: []any{stack(status, "")}, acts: slices.Contains(going, status)},
			"own, with its cluster":  {stacks: []any{stack(status, rootID)}, properties: object{"OwnsCluster": "true"}, acts: slices.Contains(going, status)},
			"root":                   {stacks: []any{stack("DELETE_IN_PROGRESS", rootID), stack(status, "")}, acts: slices.Contains(going, status)},
			"root, but owns cluster": {stacks: []any{stack("DELETE_IN_PROGRESS", rootID), stack(status, "")}, properties: object{"OwnsCluster": "True"}, acts: true},
			"teardown on removal":    {stacks: []any{stack(status, "")}, properties: object{"OnRemoval": "teardown"}, acts: true},
		} {
			t.Run(string(status)+"/"+name, func(t *testing.T) {
				f := newFixture(t)
				f.On("DescribeStacks", c.stacks...)
				e := event(t, "Delete", c.properties)

				result, err := f.onEvent(e)

				require.NoError(t, err)
				if c.acts {
					assert.Contains(t, f.Operations(), "StartExecution")
					return
				}
				complete, err := f.isComplete(overlay(t, e, result))
				require.NoError(t, err)
				assert.True(t, complete)
				assert.Equal(t, []string{"DescribeStacks"}, slices.Compact(f.Operations()))
				assert.Contains(t, f.log.String(), string(status), "it logs why")
			})
		}
	}
}

func TestDeleteFailsIfItCannotTellWhetherTheStackIsGoing(t *testing.T) {
	for want, stacks := range map[string][]any{
		"AccessDenied":   {awsxtest.Error("AccessDenied")},
		"Throttling":     {stack("DELETE_IN_PROGRESS", rootID), awsxtest.Error("Throttling")},
		"unknown status": {stack("DELETE_PAUSED", "")},
		"0 stacks":       {&cloudformation.DescribeStacksOutput{}},
	} {
		f := newFixture(t)
		f.On("DescribeStacks", stacks...)
		_, err := f.onEvent(event(t, "Delete", nil))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, []string{"DescribeStacks"}, slices.Compact(f.Operations()))
	}

	f, e := newFixture(t), event(t, "Delete", nil)
	e.StackID = ""
	_, err := f.onEvent(e)
	assert.ErrorContains(t, err, "StackId")
	assert.Empty(t, f.Calls())
}

func TestAFailedStepEndsTheDeleteWithItsCode(t *testing.T) {
	failure := awsxtest.Error("AccessDeniedException")
	for _, c := range []struct {
		operation string
		answers   []any
	}{
		{"PutParameter", []any{failure}},
		{"ListExecutions", []any{failure}},
		{"ListExecutions", []any{running(), failure}},
		{"StopExecution", []any{failure}},
		{"StopExecution", []any{&sfn.StopExecutionOutput{}, failure}},
		{"StartExecution", []any{failure}},
	} {
		f := newFixture(t)
		f.On("ListExecutions", running("one")).On(c.operation, c.answers...)

		_, err := f.onEvent(event(t, "Delete", nil))

		assert.Equal(t, "AccessDeniedException", awsx.Code(err), c.operation)
		assert.Equal(t, c.operation, f.Operations()[len(f.Calls())-1], "nothing follows the failure")
	}
}

func TestBadInputWritesAndStopsNothing(t *testing.T) {
	for name, values := range map[string][]any{
		"ClusterName":         {nil, "", "my cluster", 7, []any{"prod"}},
		"Region":              {nil, "", "Europe"},
		"ProjectName":         {nil, "", "aws-shop", "my shop"},
		"RegistryRegion":      {"moon", object{}},
		"EndpointGroupArn":    {"group", "arn:aws:globalaccelerator::123456789012:accelerator/a"},
		"KedaOperatorRoleArn": {[]any{}},
		"EnabledCharts":       {"web", []any{1}, []any{"Not A Name"}},
		"Charts": {
			`{"web":{"values":{"password":"` + marker, `["` + marker + `"]`, `"` + marker + `"`, marker, "null", 7, `{} {}`,
			`{"web":"` + marker + `"}`, `{"web":{},"web":{}}`, `{"web":{"namespace":"Not One"}}`,
			`{"web":{"values":"` + strings.Repeat(marker, 20_000) + `"}}`,
			`{"web":{"values":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}}`,
		},
		"Releases":        {"web", `{"name":"web"}`, `[{"namespace":"web"}]`, `[{"name":"web","timeout":"soon"}]`},
		"OwnsCluster":     {"yes"},
		"Scope":           {"everything", object{}},
		"Exclude":         {"web", []any{"a/b", 1}},
		"Strays":          {"keep"},
		"Data":            {true},
		"Leftovers":       {"ignore"},
		"Drain":           {"none"},
		"InFlightSeconds": {"-1", "1.5", "3600"},
		"OnRemoval":       {"delete"},
		"Quiesce":         {"web"},
		"Timeout":         {"56m", "10"},
		"ReleaseTimeout":  {"0s"},
	} {
		for _, value := range values {
			f := newFixture(t)
			_, err := f.onEvent(event(t, "Delete", object{name: value}))
			assert.ErrorContains(t, err, name, "%s: %.60v", name, value)
			assert.Empty(t, f.Calls())
		}
	}
}

func TestABadOrderWritesAndStopsNothing(t *testing.T) {
	for want, releases := range map[string]string{
		"cycle":           `[{"name":"a","needs":["b"]},{"name":"b","needs":["a"]}]`,
		"not in the list": `[{"name":"a","needs":["zebra"]}]`,
		"listed twice":    `[{"name":"a"},{"name":"a"}]`,
	} {
		f := newFixture(t)
		_, err := f.onEvent(event(t, "Delete", object{"Releases": releases}))
		assert.ErrorContains(t, err, want)
		assert.Empty(t, f.Calls())
	}
}

func TestABadEnvironmentWritesAndStopsNothing(t *testing.T) {
	for name, machines := range map[string][2]string{"TEARDOWN_STATE_MACHINE_ARN": {"", installARN}, "INSTALL_STATE_MACHINE_ARN": {teardownARN, "install"}} {
		f := newFixture(t)
		f.starter.TeardownMachine, f.starter.InstallMachine = machines[0], machines[1]
		_, err := f.onEvent(event(t, "Delete", nil))
		assert.ErrorContains(t, err, name)
		assert.Empty(t, f.Calls())
	}
}
