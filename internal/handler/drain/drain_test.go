package drain_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const installer = "arn:aws:states:eu-west-1:123456789012:stateMachine:install"

var (
	none    = &sfn.ListExecutionsOutput{}
	stopped = &sfn.StopExecutionOutput{}
	// epoch is the time at which a synctest bubble starts.
	epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func running(arns ...string) *sfn.ListExecutionsOutput {
	page := &sfn.ListExecutionsOutput{}
	for _, arn := range arns {
		page.Executions = append(page.Executions, types.ExecutionListItem{ExecutionArn: &arn, Status: types.ExecutionStatusRunning})
	}
	return page
}

func closedAgo(ages ...time.Duration) *sfn.ListExecutionsOutput {
	page := &sfn.ListExecutionsOutput{}
	for _, age := range ages {
		page.Executions = append(page.Executions, types.ExecutionListItem{Status: types.ExecutionStatusAborted, StopDate: new(epoch.Add(-age))})
	}
	return page
}

func check(t *testing.T, script *awsxtest.Script, event drain.Event) (result workflow.Installs, err error) {
	awsxtest.CaptureLog(t)
	synctest.Test(t, func(t *testing.T) {
		result, err = drain.Drainer{API: sfn.NewFromConfig(script.Config()), InstallMachine: installer + ":live"}.Check(t.Context(), event)
	})
	return result, err
}

func TestEveryPageIsReadBeforeTheFirstStop(t *testing.T) {
	first, empty := running("a", "b"), running()
	first.NextToken, empty.NextToken = new("2"), new("3")
	script := awsxtest.New(t).On("ListExecutions", first, empty, running("b", "c")).On("StopExecution", stopped)

	result, err := check(t, script, drain.Event{})

	require.NoError(t, err)
	assert.Equal(t, 3, result.StoppedExecutions)
	assert.Equal(t, []string{"ListExecutions", "ListExecutions", "ListExecutions", "StopExecution", "StopExecution", "StopExecution"}, script.Operations())
	assert.Equal(t, sfn.ListExecutionsInput{
		StateMachineArn: new(installer), StatusFilter: types.ExecutionStatusRunning, MaxResults: 100, NextToken: new("3"),
	}, awsxtest.Inputs[sfn.ListExecutionsInput](script)[2])
	for _, call := range script.Calls() {
		assert.Equal(t, "eu-west-1", call.Region)
	}
}

func TestAMachineThatIsGoneHasNothingToStopOrWaitFor(t *testing.T) {
	script := awsxtest.New(t).On("ListExecutions", awsxtest.Error("StateMachineDoesNotExist"))

	result, err := check(t, script, drain.Event{Drain: settings.DrainObserved})

	require.NoError(t, err)
	assert.Zero(t, result)
}

func TestARedrivenTeardownStopsNoInstall(t *testing.T) {
	script := awsxtest.New(t)

	result, err := check(t, script, drain.Event{Execution: workflow.Execution{RedriveCount: 1}})

	require.NoError(t, err)
	assert.Zero(t, result)
	assert.Empty(t, script.Calls())
}

func TestWhichFailedStopsAreFine(t *testing.T) {
	status := func(s types.ExecutionStatus) any { return &sfn.DescribeExecutionOutput{Status: s} }
	for i, c := range []struct {
		code      string
		described any
		fails     string
	}{
		{code: "ExecutionDoesNotExist"},
		{code: "ExecutionNotRunning"},
		{code: "ValidationException", described: awsxtest.Error("ExecutionDoesNotExist")},
		{code: "ValidationException", described: status("SUCCEEDED")},
		{code: "ValidationException", described: status("FAILED")},
		{code: "ValidationException", described: status("TIMED_OUT")},
		{code: "ValidationException", described: status("ABORTED")},
		{code: "ValidationException", described: status("RUNNING"), fails: "still RUNNING"},
		{code: "ValidationException", described: status("PENDING_REDRIVE"), fails: "still PENDING_REDRIVE"},
		{code: "ValidationException", described: awsxtest.Error("ThrottlingException"), fails: "ThrottlingException"},
		{code: "AccessDeniedException", fails: "AccessDeniedException"},
		{code: "StateMachineDoesNotExist", fails: "StateMachineDoesNotExist"},
	} {
		t.Run(fmt.Sprint(i, c.code), func(t *testing.T) {
			script := awsxtest.New(t).On("ListExecutions", running("a", "b")).On("StopExecution", awsxtest.Error(c.code), stopped)
			if c.described != nil {
				script.On("DescribeExecution", c.described)
			}

			result, err := check(t, script, drain.Event{})

			assert.Equal(t, "b", aws.ToString(awsxtest.Inputs[sfn.StopExecutionInput](script)[1].ExecutionArn), "the rest is still tried")
			if c.fails != "" {
				assert.ErrorContains(t, err, c.fails)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, 2, result.StoppedExecutions)
		})
	}
}

func TestHowLongToWait(t *testing.T) {
	observed := drain.Event{Drain: settings.DrainObserved}
	waited := workflow.Installs{QuietAt: epoch}
	undated := &sfn.ListExecutionsOutput{Executions: []types.ExecutionListItem{{Status: types.ExecutionStatusFailed}}}
	// An observed look is two listings: what is running, then the history. The second look comes 3 s after the first.
	for name, c := range map[string]struct {
		event         drain.Event
		listings      []any
		stopped, wait int
		outOfTime     bool
	}{
		"full waits on an idle stack":        {listings: []any{none}, wait: 960},
		"full waits only once":               {event: drain.Event{Installs: waited}, listings: []any{none}},
		"a late execution starts it again":   {event: drain.Event{Installs: waited}, listings: []any{running("a")}, stopped: 1, wait: 960},
		"an early call waits for the rest":   {event: drain.Event{Installs: workflow.Installs{QuietAt: epoch.Add(1500 * time.Millisecond)}}, listings: []any{none}, wait: 2},
		"the window is a setting":            {event: drain.Event{WaitForInFlightSeconds: new(30)}, listings: []any{none}, wait: 30},
		"no window":                          {event: drain.Event{WaitForInFlightSeconds: new(0)}, listings: []any{none}},
		"no window still looks again":        {event: drain.Event{WaitForInFlightSeconds: new(0)}, listings: []any{running("a")}, stopped: 1, wait: 1},
		"a wait up to the deadline":          {event: drain.Event{Deadline: epoch.Add(960 * time.Second)}, listings: []any{none}, wait: 960},
		"a wait past the deadline":           {event: drain.Event{Deadline: epoch.Add(959 * time.Second)}, listings: []any{none}, wait: 960, outOfTime: true},
		"no wait is never out of time":       {event: drain.Event{Deadline: epoch.Add(-time.Hour), Installs: waited}, listings: []any{none}},
		"observed, never installed":          {event: observed, listings: []any{none}},
		"observed, installed long ago":       {event: observed, listings: []any{none, closedAgo(time.Hour), none, closedAgo(time.Hour)}},
		"observed, the newest counts":        {event: observed, listings: []any{none, closedAgo(time.Hour, time.Minute), none, closedAgo(time.Hour, time.Minute)}, wait: 897},
		"observed, running":                  {event: observed, listings: []any{running("a")}, stopped: 1, wait: 960},
		"observed, running on second look":   {event: observed, listings: []any{none, none, running("a")}, stopped: 1, wait: 960},
		"observed, closed on second look":    {event: observed, listings: []any{none, none, none, closedAgo(0)}, wait: 957},
		"observed, closed on first look":     {event: observed, listings: []any{none, closedAgo(0), none}, wait: 957},
		"observed, the listings disagree":    {event: observed, listings: []any{none, running("a"), none}, wait: 960},
		"observed, no time of closing":       {event: observed, listings: []any{none, none, none, undated}, wait: 960},
		"observed, the history is throttled": {event: observed, listings: []any{none, awsxtest.Error("ThrottlingException"), none}, wait: 960},
		"observed, a clock that is ahead":    {event: observed, listings: []any{none, closedAgo(-time.Hour), none}, wait: 960},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := check(t, awsxtest.New(t).On("ListExecutions", c.listings...).On("StopExecution", stopped), c.event)
			require.NoError(t, err)
			result.QuietAt = time.Time{}
			assert.Equal(t, workflow.Installs{StoppedExecutions: c.stopped, WaitSeconds: c.wait, OutOfTime: c.outOfTime}, result)
		})
	}
}

func TestAFailedListingIsNotAnEmptyOne(t *testing.T) {
	denied := awsxtest.Error("AccessDeniedException")
	for _, listings := range [][]any{{denied}, {none, none, denied}} {
		_, err := check(t, awsxtest.New(t).On("ListExecutions", listings...), drain.Event{Drain: settings.DrainObserved})
		assert.ErrorContains(t, err, "AccessDeniedException")
	}
}

func TestBadInputStopsNothing(t *testing.T) {
	for _, event := range []drain.Event{{Drain: "quick"}, {WaitForInFlightSeconds: new(-1)}} {
		_, err := check(t, awsxtest.New(t), event)
		assert.Error(t, err)
	}
	_, err := drain.Drainer{InstallMachine: "install"}.Check(t.Context(), drain.Event{})
	assert.ErrorContains(t, err, properties.EnvInstallMachine)
}

func TestWithoutAnInstallerThereIsNothingToWaitFor(t *testing.T) {
	result, err := drain.Drainer{}.Check(t.Context(), drain.Event{})
	require.NoError(t, err)
	assert.Zero(t, result)
}

func TestEventIsReadFromTheWorkflowsState(t *testing.T) {
	state := workflow.NewState(workflow.Target{Started: epoch, Settings: settings.Settings{Drain: settings.DrainObserved, InFlightSeconds: new(7)}})
	state.Installs.QuietAt = epoch
	encoded, err := json.Marshal(state)
	require.NoError(t, err)

	var event drain.Event
	require.NoError(t, json.Unmarshal(encoded, &event))
	assert.Equal(t, drain.Event{Drain: settings.DrainObserved, WaitForInFlightSeconds: new(7), Deadline: state.Deadline, Installs: state.Installs}, event)
}
