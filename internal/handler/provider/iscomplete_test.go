package provider_test

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

type execution = sfn.DescribeExecutionOutput

func poll(t *testing.T, answer any, age time.Duration) (bool, error) {
	f := newFixture(t)
	f.On("DescribeExecution", answer)
	complete, err := f.isComplete(overlay(t, event(t, "Delete", nil), provider.Result{TeardownBegan: time.Now().Add(-age)}))
	assert.Equal(t, []awsxtest.Call{{
		Operation: "DescribeExecution", Region: "us-east-1", Input: &sfn.DescribeExecutionInput{ExecutionArn: new(executionARN)},
	}}, f.Calls())
	return complete, err
}

func TestIsComplete(t *testing.T) {
	const late = 59 * time.Minute
	for name, c := range map[string]struct {
		answer   any
		age      time.Duration
		complete bool
		fails    string
	}{
		"succeeded":              {answer: &execution{Status: "SUCCEEDED"}, complete: true},
		"succeeded late":         {answer: &execution{Status: "SUCCEEDED"}, age: late, complete: true},
		"running":                {answer: &execution{Status: "RUNNING"}, age: 56 * time.Minute},
		"running too long":       {answer: &execution{Status: "RUNNING"}, age: late, fails: "Helm teardown execution RUNNING: OutOfTime: "},
		"cause":                  {answer: &execution{Status: "FAILED", Error: new("E"), Cause: new("one\ntwo")}, fails: "Helm teardown execution FAILED: one\ntwo\nExecution: " + executionARN},
		"cause, late":            {answer: &execution{Status: "FAILED", Cause: new("why")}, age: late, fails: "FAILED: why"},
		"error":                  {answer: &execution{Status: "ABORTED", Error: new("E"), Cause: new("")}, fails: "Helm teardown execution ABORTED: E\n"},
		"no detail":              {answer: &execution{Status: "TIMED_OUT"}, fails: "Helm teardown execution TIMED_OUT: no failure detail\n"},
		"another status":         {answer: &execution{Status: "PENDING_REDRIVE"}, fails: "execution PENDING_REDRIVE: "},
		"not yet visible":        {answer: awsxtest.Error("ExecutionDoesNotExist"), age: time.Minute},
		"never visible":          {answer: awsxtest.Error("ExecutionDoesNotExist"), age: 2 * time.Minute, fails: "ExecutionDoesNotExist"},
		"throttled":              {answer: awsxtest.Error("ThrottlingException"), age: 56 * time.Minute},
		"throttled too long":     {answer: awsxtest.Error("ThrottlingException"), age: late, fails: "ThrottlingException"},
		"a fault of the service": {answer: awsxtest.Error("InternalFailure"), age: 56 * time.Minute},
		"a fault that lasts":     {answer: awsxtest.Error("InternalFailure"), age: late, fails: "InternalFailure"},
		"a broken connection":    {answer: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}},
		"no answer in time":      {answer: context.DeadlineExceeded},
		"stopped":                {answer: &execution{Status: "ABORTED"}, fails: "ABORTED: Interrupted: The teardown was stopped before it had finished"},
		"stopped, at length":     {answer: &execution{Status: "ABORTED", Cause: new(strings.Repeat("why ", 8000))}, fails: "Next: delete the stack again"},
		"denied":                 {answer: awsxtest.Error("AccessDeniedException"), fails: "AccessDeniedException"},
		"a cause that quotes the input": {
			answer: &execution{Status: "FAILED", Error: new("States.Runtime"), Cause: new(`'$.x' could not be found in the input '{"password":"` + marker + `"}'`)},
			fails:  "could not be found in the input '...",
		},
	} {
		t.Run(name, func(t *testing.T) {
			complete, err := poll(t, c.answer, c.age)
			assert.Equal(t, c.complete, complete)
			if c.fails == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.fails)
			}
		})
	}
}

func TestALongCauseIsCutAndStillNamesTheExecution(t *testing.T) {
	for _, filler := range []string{"a", `"`, "\n", "日", "😀", "\x1b"} {
		_, err := poll(t, &execution{Status: "FAILED", Cause: new("FinalizerStuck: " + strings.Repeat(filler, 32_000))}, 0)
		require.Error(t, err)
		assert.LessOrEqual(t, report.JSONSize(err.Error()), awsx.MaxMessageBytes)
		assert.True(t, strings.HasPrefix(err.Error(), "Helm teardown execution FAILED: FinalizerStuck: "))
		assert.True(t, strings.HasSuffix(err.Error(), "...\nExecution: "+executionARN))
	}
}

func TestTheLongestReasonOfAReportIsNotCut(t *testing.T) {
	reason := strings.Repeat("a", 1700)
	f := newFixture(t)
	f.poller.TeardownMachine = "arn:aws-us-gov:states:us-gov-west-1:123456789012:stateMachine:" + strings.Repeat("n", 80)
	f.On("DescribeExecution", &execution{Status: "FAILED", Cause: &reason})
	_, err := f.isComplete(event(t, "Delete", nil))
	assert.ErrorContains(t, err, reason+"\n")
}

func TestIsCompleteNeedsAValidStateMachine(t *testing.T) {
	f := newFixture(t)
	f.poller.TeardownMachine = "arn:aws:states:us-east-1:123456789012:activity:teardown"
	_, err := f.isComplete(event(t, "Delete", nil))
	assert.ErrorContains(t, err, properties.EnvTeardownMachine)
}
