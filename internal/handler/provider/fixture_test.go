package provider_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const (
	stackID       = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/7f1c2e40"
	rootID        = "arn:aws:cloudformation:us-east-1:123456789012:stack/root/0a0a0a0a"
	teardownARN   = "arn:aws:states:us-east-1:123456789012:stateMachine:teardown"
	installARN    = "arn:aws:states:us-east-1:123456789012:stateMachine:install"
	executionName = "helm-delete-15160d8be7be44c7ac1dfe117fa475e7"
	executionARN  = "arn:aws:states:us-east-1:123456789012:execution:teardown:" + executionName
	// marker is in every event's response URL and chart values.
	marker = "hunter2"
)

type object = map[string]any

// event is a request as the framework sends it, with good properties under those given. A nil one is left out.
func event(t testing.TB, requestType string, properties object) provider.Event {
	all := object{"ClusterName": "prod", "Region": "eu-west-1", "ProjectName": "shop", "Charts": `{"web":{"values":{"password":"` + marker + `"}}}`}
	maps.Copy(all, properties)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return overlay(t, provider.Event{}, object{
		"RequestType": requestType, "StackId": stackID, "RequestId": "request-1", "LogicalResourceId": "HelmTeardown",
		"ResponseURL": "https://bucket.example/answer?signature=" + marker, "ResourceProperties": all,
	})
}

// overlay lays a value over an event through JSON, as the framework does with onevent's result.
func overlay(t testing.TB, e provider.Event, value any) provider.Event {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &e))
	return e
}

func stack(status cfntypes.StackStatus, root string) *cloudformation.DescribeStacksOutput {
	return &cloudformation.DescribeStacksOutput{Stacks: []cfntypes.Stack{{StackName: new("shop"), StackStatus: status, RootId: &root}}}
}

func running(arns ...string) *sfn.ListExecutionsOutput {
	page := &sfn.ListExecutionsOutput{}
	for _, arn := range arns {
		page.Executions = append(page.Executions, types.ExecutionListItem{ExecutionArn: &arn})
	}
	return page
}

// fixture is a stack that is being deleted, with nothing running. Every test that uses it also shows
// that the marker reaches no log, result or error.
type fixture struct {
	*awsxtest.Script
	t       *testing.T
	log     *strings.Builder
	starter provider.Starter
	poller  provider.Poller
}

func newFixture(t *testing.T) *fixture {
	script := awsxtest.New(t).
		On("DescribeStacks", stack("DELETE_IN_PROGRESS", "")).
		On("DescribeStackEvents", history(stackID, "DELETE_IN_PROGRESS", "CREATE_COMPLETE")).
		On("PutParameter", &ssm.PutParameterOutput{}).
		On("ListExecutions", running()).
		On("StopExecution", &sfn.StopExecutionOutput{}).
		On("StartExecution", &sfn.StartExecutionOutput{})
	cfg := script.Config()
	return &fixture{
		Script: script, t: t, log: awsxtest.CaptureLog(t),
		starter: provider.Starter{
			Stacks: cloudformation.NewFromConfig(cfg), History: cloudformation.NewFromConfig(cfg),
			Parameters: ssm.NewFromConfig(cfg), Executions: sfn.NewFromConfig(cfg),
			TeardownMachine: teardownARN + ":3", InstallMachine: installARN + ":live",
		},
		poller: provider.Poller{Executions: sfn.NewFromConfig(cfg), TeardownMachine: teardownARN + ":3"},
	}
}

func (f *fixture) onEvent(e provider.Event) (provider.Result, error) {
	result, err := f.starter.OnEvent(f.t.Context(), e)
	f.assertNoLeak(result, err)
	return result, err
}

func (f *fixture) isComplete(e provider.Event) (bool, error) {
	result, err := f.poller.IsComplete(f.t.Context(), e)
	f.assertNoLeak(result, err)
	return result.IsComplete, err
}

func (f *fixture) assertNoLeak(result any, err error) {
	encoded, _ := json.Marshal(result)
	said := f.log.String() + string(encoded)
	if err != nil {
		said += err.Error()
	}
	assert.NotContains(f.t, said, marker)
}
