package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
)

func executionARN(e awsrig.Execution) *string {
	return new(strings.Replace(e.StateMachine, ":stateMachine:", ":execution:", 1) + ":" + e.Name)
}

// assertRefused waits for an execution to end, which must be because no delete stands behind it.
func (s *scenario) assertRefused(arn *string, why string) {
	s.t.Helper()
	var out *sfn.DescribeExecutionOutput
	require.Eventually(s.t, func() bool {
		var err error
		out, err = sfn.NewFromConfig(rig.Config()).DescribeExecution(s.t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: arn})
		return err == nil && out.Status != "RUNNING"
	}, patience, 250*time.Millisecond)
	require.EqualValues(s.t, "FAILED", out.Status)
	assert.EqualValues(s.t, report.NotAStackDelete, *out.Error)
	assert.Contains(s.t, *out.Cause, why)
}

// startByHand starts the state machine of the live stack, or of one nested in it, with a name and an input that look right.
// It returns the execution's ARN.
func (s *scenario) startByHand() *string {
	s.t.Helper()
	pages := ssm.NewGetParametersByPathPaginator(ssm.NewFromConfig(rig.Config()), &ssm.GetParametersByPathInput{Path: new("/helm-teardown"), Recursive: new(true)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(s.t.Context())
		require.NoError(s.t, err)
		for _, parameter := range page.Parameters {
			var locator struct{ Cluster, Project, StateMachineArn string }
			if json.Unmarshal([]byte(*parameter.Value), &locator) != nil || locator.Cluster != s.name || locator.StateMachineArn == "" {
				continue
			}
			started, err := sfn.NewFromConfig(rig.Config()).StartExecution(s.t.Context(), &sfn.StartExecutionInput{
				StateMachineArn: &locator.StateMachineArn, Name: new(workflow.ExecutionPrefix + strings.Repeat("0", 32)),
				Input: new(fmt.Sprintf(`{"ClusterName": %q, "Region": %q, "ProjectName": %q, "Scope": "all"}`, s.name, awsrig.Region, locator.Project)),
			})
			require.NoError(s.t, err)
			return started.ExecutionArn
		}
	}
	require.FailNow(s.t, "the stack has no teardown")
	return nil
}

// refuseInvocations has Lambda turn away the first calls of one function.
func (s *scenario) refuseInvocations(function string, times int32, refusal *awsrig.ServiceError) (left *atomic.Int32) {
	left = new(atomic.Int32)
	left.Store(times)
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		if strings.Contains(call.Function, function) && left.Add(-1) >= 0 {
			return refusal
		}
		return nil
	})
	return left
}

func TestOnlyADeleteTearsDownAndItOutlastsLambdasRefusals(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	client, before := sfn.NewFromConfig(rig.Config()), s.contents()

	s.assertRefused(s.startByHand(), "was not started by a delete")

	// An operator stops the teardown just as it is about to remove something.
	stop := sync.OnceValue(func() error {
		_, err := client.StopExecution(t.Context(), &sfn.StopExecutionInput{ExecutionArn: executionARN(s.lastTeardown())})
		return err
	})
	var stopping atomic.Bool
	stopping.Store(true)
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		if event := eventOf[workflow.Event](call); stopping.Load() && event.Action == workflow.Advance && event.Execution.RedriveCount == 0 {
			assert.NoError(t, stop())
			return errCrashed
		}
		return nil
	})
	assert.Contains(t, s.delete("DELETE_FAILED"), "The teardown was stopped before it had finished")
	stopped := s.lastTeardown()
	stopping.Store(false)

	_, err := client.RedriveExecution(t.Context(), &sfn.RedriveExecutionInput{ExecutionArn: executionARN(stopped)})
	require.NoError(t, err)
	s.assertRefused(executionARN(stopped), "was redriven")
	assert.Equal(t, workflow.StageOf(workflow.Advance).Name, s.lastTeardown().States()[0], "it resumed in the middle")

	again, err := client.StartExecution(t.Context(), &sfn.StartExecutionInput{
		StateMachineArn: &stopped.StateMachine, Name: new(rand.Text()), Input: new(string(stopped.Input)),
	})
	require.NoError(t, err)
	s.assertRefused(again.ExecutionArn, "was not started by a delete")
	assert.Equal(t, before, s.contents())

	// With the SDK's default of three attempts, CDK's framework gives up after six refusals.
	throttled := s.refuseInvocations("TeardownIsComplete", 6, &awsrig.ServiceError{Status: http.StatusTooManyRequests, Code: "TooManyRequestsException"})
	s.refuseInvocations("TeardownWorker", 1, &awsrig.ServiceError{Status: http.StatusConflict, Code: "ResourceConflictException"})
	s.destroy()

	s.assertShopWent()
	assert.Negative(t, throttled.Load())
	history, _ := json.Marshal(s.lastTeardown().History)
	assert.Contains(t, string(history), "Lambda.ResourceConflictException")
}
