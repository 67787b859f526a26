package drain

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

const pageSize = 100

// API is the part of Step Functions that stopping executions takes.
type API interface {
	ListExecutions(context.Context, *sfn.ListExecutionsInput, ...func(*sfn.Options)) (*sfn.ListExecutionsOutput, error)
	StopExecution(context.Context, *sfn.StopExecutionInput, ...func(*sfn.Options)) (*sfn.StopExecutionOutput, error)
	DescribeExecution(context.Context, *sfn.DescribeExecutionInput, ...func(*sfn.Options)) (*sfn.DescribeExecutionOutput, error)
}

// Machine is a state machine whose executions can be stopped.
type Machine struct {
	API API
	ARN awsname.StateMachine
}

// Installer is the machine that properties.EnvInstallMachine names, or nil if that is empty.
func Installer(api API, arn string) (*Machine, error) {
	if arn == "" {
		return nil, nil
	}
	parsed, err := awsname.ParseStateMachine(arn)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", properties.EnvInstallMachine, err)
	}
	return &Machine{API: api, ARN: parsed}, nil
}

// InRegion sends a call to the machine's region, whatever the client's is.
func (m Machine) InRegion(o *sfn.Options) { o.Region = m.ARN.Region() }

// StopRunning stops every RUNNING execution but those whose ARNs are spared, and returns how many it
// listed. One that cannot be stopped does not keep the rest from being tried. It is safe to repeat.
func (m Machine) StopRunning(ctx context.Context, spared ...string) (int, error) {
	// Stopping changes the listing, so all pages are read first.
	running, err := m.running(ctx)
	if err != nil {
		return 0, err
	}
	running = slices.DeleteFunc(running, func(arn string) bool { return slices.Contains(spared, arn) })
	var failures []error
	for _, arn := range running {
		if err := m.stop(ctx, arn); err != nil {
			failures = append(failures, fmt.Errorf("stop %s: %w", arn, err))
		}
	}
	return len(running), errors.Join(failures...)
}

func (m Machine) running(ctx context.Context) ([]string, error) {
	var arns []string
	input := sfn.ListExecutionsInput{StateMachineArn: new(m.ARN.String()), StatusFilter: types.ExecutionStatusRunning, MaxResults: pageSize}
	for pages := sfn.NewListExecutionsPaginator(m.API, &input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx, m.InRegion)
		if machineGone(err) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list the executions of %s: %w", m.ARN, err)
		}
		for _, execution := range page.Executions {
			if arn := aws.ToString(execution.ExecutionArn); !slices.Contains(arns, arn) {
				arns = append(arns, arn)
			}
		}
	}
	return arns, nil
}

func (m Machine) stop(ctx context.Context, arn string) error {
	_, err := m.API.StopExecution(ctx, &sfn.StopExecutionInput{
		ExecutionArn: &arn,
		Error:        new("HelmTeardown"),
		Cause:        new("Stopped because a Helm teardown of this stack has begun."),
	}, m.InRegion)
	switch {
	case err == nil:
		slog.InfoContext(ctx, "stopped an execution", "execution", arn)
		return nil
	case awsx.HasCode(err, "ExecutionDoesNotExist", "ExecutionNotRunning"):
		return nil
	case !awsx.HasCode(err, "ValidationException"):
		return err
	}
	out, describeErr := m.API.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &arn}, m.InRegion)
	switch {
	case awsx.HasCode(describeErr, "ExecutionDoesNotExist"):
		return nil
	case describeErr != nil:
		return fmt.Errorf("%w; and then %w", err, describeErr)
	case !closed(out.Status):
		return fmt.Errorf("it is still %s: %w", out.Status, err)
	}
	return nil
}

// lastClosed is when the newest execution closed, or zero if there never was one.
// Closed executions are listed newest stop first, so one page is enough.
func (m Machine) lastClosed(ctx context.Context) (time.Time, error) {
	page, err := m.API.ListExecutions(ctx, &sfn.ListExecutionsInput{StateMachineArn: new(m.ARN.String()), MaxResults: pageSize}, m.InRegion)
	if machineGone(err) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	var last time.Time
	for _, execution := range page.Executions {
		if !closed(execution.Status) || execution.StopDate == nil {
			return time.Time{}, fmt.Errorf("%s is listed as %s, with no time of closing", aws.ToString(execution.ExecutionArn), execution.Status)
		}
		last = later(last, *execution.StopDate)
	}
	return last, nil
}

// machineGone reports that the state machine no longer exists. Step Functions ends a machine's executions before it goes.
func machineGone(err error) bool { return awsx.HasCode(err, "StateMachineDoesNotExist") }

func closed(status types.ExecutionStatus) bool {
	return slices.Contains([]types.ExecutionStatus{
		types.ExecutionStatusSucceeded, types.ExecutionStatusFailed, types.ExecutionStatusTimedOut, types.ExecutionStatusAborted,
	}, status)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
