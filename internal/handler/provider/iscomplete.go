package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

const (
	// answerBy is when CloudFormation gets an answer at the latest. The workflow reports well before
	// that; CloudFormation's own hour, and the framework's, would end with no explanation.
	answerBy = 58 * time.Minute
	// visibleWithin is how long a new execution may be unknown to DescribeExecution.
	visibleWithin = 2 * time.Minute
)

// Completion is IsComplete's answer.
type Completion struct{ IsComplete bool }

// Poller is the iscomplete handler.
type Poller struct {
	Executions Executions
	// TeardownMachine is the value of properties.EnvTeardownMachine.
	TeardownMachine string
}

// IsComplete reads the execution's status and changes nothing. Any error fails the resource at once,
// while the teardown runs on, so a failed call that can pass is answered with "not yet".
func (p Poller) IsComplete(ctx context.Context, event Event) (Completion, error) {
	if isDelete, err := event.IsDelete(); !isDelete || event.TeardownSkipped {
		return Completion{IsComplete: err == nil}, err
	}
	teardown, err := teardownMachine(p.Executions, p.TeardownMachine)
	if err != nil {
		return Completion{}, err
	}
	arn := teardown.ARN.Execution(event.ExecutionName())
	// An event that does not say when it began is bounded only by the framework's timeout.
	age := time.Since(cmp.Or(event.TeardownBegan, time.Now()))

	out, err := p.Executions.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &arn}, teardown.InRegion)
	switch {
	case awsx.HasCode(err, "ExecutionDoesNotExist") && age < visibleWithin, passing(err) && age < answerBy:
		return Completion{}, nil
	case err != nil:
		return Completion{}, fmt.Errorf("read the Helm teardown execution %s: %w", arn, err)
	case out.Status == types.ExecutionStatusSucceeded:
		return Completion{IsComplete: true}, nil
	case out.Status == types.ExecutionStatusAborted:
		return Completion{}, stopped(cmp.Or(aws.ToString(out.Cause), aws.ToString(out.Error)), arn)
	case out.Status != types.ExecutionStatusRunning:
		cause := awsx.ExecutionCause(aws.ToString(out.Error), aws.ToString(out.Cause))
		return Completion{}, failure(out.Status, cmp.Or(cause, "no failure detail"), arn)
	case age >= answerBy:
		return Completion{}, failure(out.Status, fmt.Sprintf("%s: It has not ended after %s, and CloudFormation waits only an hour. "+
			"Next: open the execution to see which step it is in, and delete the stack again.", report.OutOfTime, report.Span(age)), arn)
	}
	return Completion{}, nil
}

func passing(err error) bool { return awsx.Transient(err) || errors.Is(err, context.DeadlineExceeded) }

// stopped begins with the reason that was given for the stop, if there was one.
func stopped(reason, arn string) error {
	if reason == "" {
		return failure(types.ExecutionStatusAborted, awsx.Stopped, arn)
	}
	return failure(types.ExecutionStatusAborted, awsx.Fit(reason, awsx.MaxMessageBytes/2)+"\n"+awsx.Stopped, arn)
}

// failure cuts the detail, never the execution's ARN.
func failure(status types.ExecutionStatus, detail, arn string) error {
	head, tail := fmt.Sprintf("Helm teardown execution %s: ", status), "\nExecution: "+arn
	return errors.New(head + awsx.Fit(detail, awsx.MaxMessageBytes-report.JSONSize(head+tail)) + tail)
}
