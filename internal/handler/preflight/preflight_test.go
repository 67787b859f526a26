package preflight_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/preflight"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

var reachable = &lambda.InvokeOutput{}

func workerFails(errorType, message string) *lambda.InvokeOutput {
	return &lambda.InvokeOutput{FunctionError: new("Unhandled"), Payload: fmt.Appendf(nil, `{"errorType":%q,"errorMessage":%q}`, errorType, message)}
}

func stackIn(status types.StackStatus) any {
	return &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{StackStatus: status}}}
}

func healthy(t *testing.T) *awsxtest.Script {
	return awsxtest.New(t).
		On("DescribeStacks", stackIn("UPDATE_IN_PROGRESS")).
		On("ListExecutions", &sfn.ListExecutionsOutput{}).
		On("Invoke", reachable).
		On("DeleteParameter", &ssm.DeleteParameterOutput{})
}

type outcome struct {
	err  error
	took time.Duration
	log  string
}

// deploy sends one request. more is JSON members that add to, or replace, good properties.
func deploy(t *testing.T, script *awsxtest.Script, requestType, more string) (o outcome) {
	cfg, log := script.Config(), awsxtest.CaptureLog(t)
	checker := preflight.Checker{
		Stacks: cloudformation.NewFromConfig(cfg), Parameters: ssm.NewFromConfig(cfg), Executions: sfn.NewFromConfig(cfg), Functions: lambda.NewFromConfig(cfg),
		Worker: "worker", InstallMachine: "arn:aws:states:us-east-1:123456789012:stateMachine:install",
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		result, err := checker.OnEvent(t.Context(), provider.Event{
			RequestType: requestType, StackID: "stack",
			ResourceProperties: json.RawMessage(`{"ClusterName":"prod","Region":"us-east-1","ProjectName":"shop"` + more + `}`),
		})
		assert.Equal(t, "helm-teardown-preflight", result.PhysicalResourceID)
		o = outcome{err, time.Since(began), log.String()}
	})
	return o
}

func TestCreateAsksTheWorkerAndLiftsAnOldFence(t *testing.T) {
	script := healthy(t)
	require.NoError(t, deploy(t, script, "Create", "").err)

	assert.Equal(t, []string{"ListExecutions", "Invoke", "DeleteParameter"}, script.Operations())
	assert.Equal(t, "/shop/addons/us-east-1/_teardown", *awsxtest.Inputs[ssm.DeleteParameterInput](script)[0].Name)
	var asked workflow.Event
	require.NoError(t, json.Unmarshal(awsxtest.Inputs[lambda.InvokeInput](script)[0].Payload, &asked))
	assert.Equal(t, workflow.Event{Action: workflow.CheckAccess, Target: workflow.Target{ClusterName: "prod", Region: "us-east-1"}}, asked)
}

func TestAFenceThatCannotBeLiftedFailsTheCreate(t *testing.T) {
	assert.NoError(t, deploy(t, healthy(t).On("DeleteParameter", awsxtest.Error("ParameterNotFound")), "Create", "").err)
	assert.ErrorContains(t, deploy(t, healthy(t).On("DeleteParameter", awsxtest.Error("AccessDeniedException")), "Create", "").err, "lift the fence")
}

func TestUpdateChecksButLeavesTheFence(t *testing.T) {
	script := healthy(t)
	require.NoError(t, deploy(t, script, "Update", "").err)
	assert.Equal(t, []string{"DescribeStacks", "ListExecutions", "Invoke"}, script.Operations())
	assert.Error(t, deploy(t, script, "Update", `,"Scope":"most"`).err)
}

func TestNeitherARollbackNorADeleteCanFail(t *testing.T) {
	assert.NoError(t, deploy(t, awsxtest.New(t).On("DescribeStacks", stackIn("UPDATE_ROLLBACK_IN_PROGRESS")), "Update", `,"Scope":"most"`).err)
	assert.NoError(t, deploy(t, awsxtest.New(t), "Delete", `,"Scope":"most"`).err)
}

func TestWhatFailsADeployAtOnce(t *testing.T) {
	for want, c := range map[string]struct {
		script *awsxtest.Script
		more   string
	}{
		"property Strays": {healthy(t), `,"Strays":"keep"`},
		"SSM reserves":    {healthy(t), `,"ProjectName":"aws-shop"`},
		"leaves no time":  {healthy(t), `,"Drain":"full","Timeout":"17m"`},
		"type Standard":   {healthy(t).On("ListExecutions", awsxtest.Error("StateMachineTypeNotSupported")), ""},
		"no such cluster": {healthy(t).On("Invoke", workerFails("BadInput", "no such cluster")), ""},
	} {
		o := deploy(t, c.script, "Create", c.more)
		assert.ErrorContains(t, o.err, want)
		assert.Zero(t, o.took, want)
		assert.NotContains(t, c.script.Operations(), "DeleteParameter")
	}
}

func TestLagIsWaitedOut(t *testing.T) {
	denied := workerFails("AccessDenied", "not let in")
	o := deploy(t, healthy(t).On("Invoke", awsxtest.Error("AccessDeniedException"), denied, denied, denied, reachable), "Create", "")
	require.NoError(t, o.err)
	assert.Equal(t, 1, strings.Count(o.log, "not let in"), "an unchanged error is logged once")

	o = deploy(t, healthy(t).On("ListExecutions", awsxtest.Error("AccessDeniedException"), &sfn.ListExecutionsOutput{}), "Create", "")
	assert.NoError(t, o.err)
}

func TestPatienceEnds(t *testing.T) {
	for want, c := range map[string]struct {
		answer any
		more   string
		took   time.Duration
	}{
		"not let in":         {workerFails("AccessDenied", "not let in"), "", 2 * time.Minute},
		"no route":           {workerFails("ClusterUnreachable", "no route"), `,"Drain":"observed","Timeout":"9s"`, 9 * time.Second},
		"without saying why": {&lambda.InvokeOutput{FunctionError: new("Unhandled")}, "", 2 * time.Minute},
		"is not active":      {awsxtest.Error("ResourceNotReadyException"), "", 10 * time.Minute},
	} {
		o := deploy(t, healthy(t).On("Invoke", c.answer), "Create", c.more)
		assert.ErrorContains(t, o.err, want)
		assert.Equal(t, c.took, o.took, want)
		assert.Less(t, o.took, properties.PreflightTimeout)
	}
}
