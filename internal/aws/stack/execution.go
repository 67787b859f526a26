package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// The workflow's state is near the end of the history, unless a wide Map has come since.
// Events carry their payloads, so the pages are small.
const (
	historyPage  = 50
	historyPages = 20
)

// Execution is one run of a teardown's state machine.
type Execution struct {
	Name    string                `json:"name"`
	ARN     string                `json:"arn"`
	Status  types.ExecutionStatus `json:"status"`
	Started time.Time             `json:"started"`
	Stopped time.Time             `json:"stopped,omitzero"`
	// Step and Releases are set while it runs, and when it was stopped before it could report.
	Step     string    `json:"step,omitempty"`
	Releases []Release `json:"releases,omitempty"`
	// Cause is set when it failed and stored no report.
	Cause string `json:"cause,omitempty"`
}

// Release is how far one release has come.
type Release struct {
	Release ident.Release `json:"release"`
	// Phase is "waiting", one of the release's steps, "removed", "left running" or "failed".
	Phase      string          `json:"phase"`
	WaitingFor []ident.Release `json:"waitingFor,omitempty"`
	// Waiting names a few of the objects that it waits for, and MoreWaiting counts the rest.
	Waiting     []workflow.Waiting `json:"waiting,omitempty"`
	MoreWaiting int                `json:"moreWaiting,omitempty"`
	Cause       *report.Cause      `json:"cause,omitempty"`
}

// Running reports whether there is an execution and it has not ended.
func (e *Execution) Running() bool { return e != nil && e.Status == types.ExecutionStatusRunning }

// Running names the teardown's running execution, if it has one.
func (c *Client) Running(ctx context.Context, t Teardown) (string, error) {
	execution, err := c.newest(ctx, t, types.ExecutionStatusRunning)
	if execution == nil {
		return "", err
	}
	return execution.Name, nil
}

// newest is the last execution to start with that status, or with any. It is nil if the machine is gone.
func (c *Client) newest(ctx context.Context, t Teardown, status types.ExecutionStatus) (*Execution, error) {
	if !t.Deployed() {
		return nil, nil
	}
	// The newest come first, so one page is enough.
	out, err := c.sfn.ListExecutions(ctx, &sfn.ListExecutionsInput{StateMachineArn: &t.StateMachine, StatusFilter: status})
	switch {
	case awsx.NotFound(err), err == nil && len(out.Executions) == 0:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list the teardown's executions: %w", err)
	}
	last := slices.MaxFunc(out.Executions, func(a, b types.ExecutionListItem) int {
		return aws.ToTime(a.StartDate).Compare(aws.ToTime(b.StartDate))
	})
	return &Execution{
		Name: aws.ToString(last.Name), ARN: aws.ToString(last.ExecutionArn), Status: last.Status,
		Started: aws.ToTime(last.StartDate).UTC(), Stopped: aws.ToTime(last.StopDate).UTC(),
	}, nil
}

// readProgress finds the last state that was entered with the whole workflow state as its input.
func (c *Client) readProgress(ctx context.Context, e *Execution) error {
	input := &sfn.GetExecutionHistoryInput{ExecutionArn: &e.ARN, ReverseOrder: true, MaxResults: historyPage}
	pages := sfn.NewGetExecutionHistoryPaginator(c.sfn, input)
	for range historyPages {
		if !pages.HasMorePages() {
			break
		}
		page, err := pages.NextPage(ctx)
		if awsx.NotFound(err) {
			break
		}
		if err != nil {
			return fmt.Errorf("read the history of %s: %w", e.Name, err)
		}
		slices.SortStableFunc(page.Events, func(a, b types.HistoryEvent) int { return cmp.Compare(b.Id, a.Id) })
		for _, event := range page.Events {
			entered := event.StateEnteredEventDetails
			if entered == nil {
				continue
			}
			e.Step = cmp.Or(e.Step, aws.ToString(entered.Name))
			var state workflow.State
			if json.Unmarshal([]byte(aws.ToString(entered.Input)), &state) == nil && state.Next != "" {
				e.Step, e.Releases = aws.ToString(entered.Name), releases(&state.Progress)
				return nil
			}
		}
	}
	return nil
}

func releases(progress *workflow.Progress) []Release {
	list := make([]Release, len(progress.Releases))
	for i, r := range progress.Releases {
		list[i] = Release{Release: r.ID, Phase: string(r.Phase), Waiting: r.Waiting, MoreWaiting: r.MoreWaiting, Cause: r.Cause}
		switch {
		case r.Failed:
			list[i].Phase = "failed"
		case r.Phase != workflow.Pending && len(r.Waiting) == 0 && slices.Contains(progress.LeftRunning, r.ID):
			list[i].Phase = "left running"
		case r.Phase == workflow.Pending:
			list[i].Phase, list[i].WaitingFor = "waiting", progress.WaitingFor(i)
		}
	}
	return list
}

// readEnding gets what an execution that stored no report has to say: its output, or its cause.
func (c *Client) readEnding(ctx context.Context, e *Execution) (*report.Report, error) {
	out, err := c.sfn.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &e.ARN})
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", e.Name, err)
	}
	var output report.Report
	if json.Unmarshal([]byte(aws.ToString(out.Output)), &output) == nil && output.Version == report.Version {
		return &output, nil
	}
	e.Cause = awsx.ExecutionCause(aws.ToString(out.Error), aws.ToString(out.Cause))
	if out.Status == types.ExecutionStatusAborted {
		e.Cause = strings.TrimSpace(awsx.Stopped + " " + e.Cause)
	}
	return nil, c.readProgress(ctx, e)
}
