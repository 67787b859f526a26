package awsrig

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startMachine deploys a machine that begins at state S and may invoke only the function named after the stack.
func startMachine(t *testing.T, a *AWS, name, states string) *sfn.StartExecutionOutput {
	t.Helper()
	stack := created(t, a, name, fmt.Sprintf(`
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {}
      Policies:
        - PolicyName: invoke
          PolicyDocument:
            Statement: {Effect: Allow, Action: lambda:InvokeFunction, Resource: "arn:aws:lambda:*:function:%s"}
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties: {RoleArn: !GetAtt Role.Arn, Definition: {StartAt: S, States: {%s}}}
Outputs: {Machine: {Value: !Ref Machine}}`, name, states))
	execution, err := sfn.NewFromConfig(a.Config()).StartExecution(t.Context(),
		&sfn.StartExecutionInput{StateMachineArn: new(stack.Outputs["Machine"])})
	require.NoError(t, err)
	return execution
}

func closed(t *testing.T, a *AWS, name string) (execution Execution) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		all, err := a.Executions(context.Background(), name+"-")
		require.NoError(t, err)
		execution = all[0]
		assert.NotEqual(t, "RUNNING", execution.Status)
	}, 2*time.Minute, 100*time.Millisecond)
	return execution
}

func TestAChoiceOnAMissingPathIsARuntimeError(t *testing.T) {
	a := shared(t)
	startMachine(t, a, "choice", `S: {Type: Choice, Choices: [{Variable: $.x, StringEquals: a, Next: E}], Default: E}, E: {Type: Succeed}`)

	assert.Equal(t, "States.Runtime", closed(t, a, "choice").Error)
}

func TestAMachineInvokesOnlyWhatItsRoleAllows(t *testing.T) {
	a := shared(t)
	other := a.StandIn("other", func(context.Context, json.RawMessage) (any, error) { return nil, nil })
	startMachine(t, a, "denied", fmt.Sprintf(`S: {Type: Task, Resource: "%s", End: true}`, other))

	assert.Equal(t, "Lambda.AccessDeniedException", closed(t, a, "denied").Error)
}

func TestAnInjectedErrorIsRetriedByItsName(t *testing.T) {
	a := shared(t)
	function := a.StandIn("waking", func(context.Context, json.RawMessage) (any, error) { return "awake", nil })
	var calls atomic.Int32
	a.BeforeInvoke("waking", func(Call) error {
		if calls.Add(1) == 1 {
			return ErrNotReady
		}
		return nil
	})
	startMachine(t, a, "waking", fmt.Sprintf(
		`S: {Type: Task, Resource: "%s", Retry: [{ErrorEquals: [Lambda.ResourceNotReadyException]}], End: true}`, function))

	assert.JSONEq(t, `"awake"`, string(closed(t, a, "waking").Output))
	assert.EqualValues(t, 2, calls.Load())
}

func TestAStopClosesTheExecutionWhileItsTaskRuns(t *testing.T) {
	a := shared(t)
	running := make(chan context.Context)
	function := a.StandIn("stopped", func(ctx context.Context, _ json.RawMessage) (any, error) {
		running <- ctx
		<-t.Context().Done()
		return nil, nil
	})
	execution := startMachine(t, a, "stopped", fmt.Sprintf(`S: {Type: Task, Resource: "%s", End: true}`, function))
	task := <-running

	_, err := sfn.NewFromConfig(a.Config()).StopExecution(t.Context(), &sfn.StopExecutionInput{ExecutionArn: execution.ExecutionArn})

	require.NoError(t, err)
	assert.Equal(t, "ABORTED", closed(t, a, "stopped").Status)
	assert.NoError(t, task.Err())
}
