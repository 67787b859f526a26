package stack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
)

// StatusVersion is the format of a Status in JSON.
const StatusVersion = 1

// Status is one look at a stack's teardowns.
type Status struct {
	Version     int              `json:"version"`
	Stack       string           `json:"stack"`
	StackStatus string           `json:"stackStatus"`
	Fences      []Fence          `json:"fences,omitempty"`
	Teardowns   []TeardownStatus `json:"teardowns"`
	// Failures lists the other resources that have left the stack stuck.
	Failures []Failure `json:"failures,omitempty"`
	// Problems lists what could not be read. The rest is still true.
	Problems []string `json:"problems,omitempty"`
	// At is when the look began.
	At time.Time `json:"-"`
}

// TeardownStatus is the latest attempt of one teardown.
type TeardownStatus struct {
	Cluster string `json:"cluster"`
	StackID string `json:"stackId"`
	Setup
	Overrides override.Set   `json:"overrides,omitzero"`
	Execution *Execution     `json:"execution,omitempty"`
	Report    *report.Report `json:"report,omitempty"`
	// Sweep is the report of the sweep that followed the cluster's deletion.
	Sweep   *report.Sweep `json:"sweep,omitempty"`
	Console string        `json:"console,omitempty"`
}

// Failed reports whether the latest attempt ended without success.
func (t TeardownStatus) Failed() bool {
	if t.Sweep != nil && !t.Sweep.Succeeded {
		return true
	}
	if t.Execution != nil {
		return !t.Execution.Running() && t.Execution.Status != types.ExecutionStatusSucceeded
	}
	return t.Report != nil && !t.Report.Succeeded
}

// Failed reports whether some teardown or another resource failed, or something could not be read.
func (s Status) Failed() bool {
	return len(s.Problems)+len(s.Failures) > 0 || slices.ContainsFunc(s.Teardowns, TeardownStatus.Failed)
}

// Status reads what it can, and changes nothing.
func (c *Client) Status(ctx context.Context, s Stack) Status {
	status, _ := c.look(ctx, s, c.setups(ctx, s))
	return status
}

// look also says whether a problem may pass by itself.
func (c *Client) look(ctx context.Context, s Stack, setups []Setup) (status Status, transient bool) {
	status = Status{Version: StatusVersion, Stack: s.Name, StackStatus: string(s.Status), Teardowns: []TeardownStatus{}, At: time.Now()}
	note := func(err error) {
		if err != nil {
			status.Problems = append(status.Problems, report.Plain(err.Error()))
			transient = transient || awsx.Transient(err)
		}
	}
	var err error
	status.Fences, err = c.Fences(ctx, s)
	note(err)
	status.Failures, err = c.failures(ctx, s)
	note(err)
	for i, t := range s.Teardowns {
		one := TeardownStatus{Cluster: t.Cluster, StackID: t.StackID, Setup: setups[i]}
		one.Overrides, err = c.ReadOverrides(ctx, t)
		note(err)
		one.Execution, err = c.newest(ctx, t, "")
		note(err)
		note(c.readOutcome(ctx, t, &one))
		one.Sweep, err = archive.LatestSweep(ctx, c.logs, t.ReportGroup)
		note(err)
		one.Console = console(t, one.Execution)
		status.Teardowns = append(status.Teardowns, one)
	}
	return status, transient
}

// ReadOverrides gives the overrides for a teardown's next delete. One that is gone has none.
func (c *Client) ReadOverrides(ctx context.Context, t Teardown) (override.Set, error) {
	if !t.Deployed() {
		return override.Set{}, nil
	}
	store, err := overridestore.New(c.ssm, t.StackID, t.Cluster)
	if err != nil {
		return override.Set{}, err
	}
	return store.Read(ctx)
}

// readOutcome never shows an earlier attempt's report beside a later execution.
func (c *Client) readOutcome(ctx context.Context, t Teardown, into *TeardownStatus) error {
	if into.Execution.Running() {
		return c.readProgress(ctx, into.Execution)
	}
	var run string
	if into.Execution != nil {
		run = into.Execution.Name
	}
	record, err := archive.Latest(ctx, c.logs, t.ReportGroup, run)
	if awsx.NotFound(err) {
		err = nil
	}
	if record != nil {
		into.Report = &record.Report
	} else if into.Execution != nil {
		var ending error
		into.Report, ending = c.readEnding(ctx, into.Execution)
		err = errors.Join(err, ending)
	}
	return err
}

// console links to the execution, or else to the stored reports. It is empty in a partition with no known console.
func console(t Teardown, e *Execution) string {
	stack, err := arn.Parse(t.StackID)
	host := map[string]string{
		"aws":        stack.Region + ".console.aws.amazon.com",
		"aws-cn":     "console.amazonaws.cn",
		"aws-us-gov": "console.amazonaws-us-gov.com",
	}[stack.Partition]
	switch {
	case err != nil || host == "":
		return ""
	case e != nil:
		return fmt.Sprintf("https://%s/states/home?region=%s#/v2/executions/details/%s", host, stack.Region, e.ARN)
	}
	// That console escapes a name twice, with '$' for the second '%'.
	group := strings.ReplaceAll(url.QueryEscape(t.ReportGroup), "%", "$25")
	return fmt.Sprintf("https://%s/cloudwatch/home?region=%s#logsV2:log-groups/log-group/%s", host, stack.Region, group)
}

// maxBlindLooks is how many looks in a row may fail for passing reasons before Watch gives up.
const maxBlindLooks = 10

// Watch hands each look to observe until no teardown is running or about to, and returns the last.
// If the stack is not being deleted, that is the first.
func (c *Client) Watch(ctx context.Context, s Stack, every time.Duration, observe func(Status)) (Status, error) {
	ran, setups := make([]bool, len(s.Teardowns)), c.setups(ctx, s)
	for blind := 0; ; {
		status, transient := c.look(ctx, s, setups)
		if ctx.Err() != nil {
			return status, ctx.Err()
		}
		if transient && blind < maxBlindLooks {
			blind++
		} else {
			blind = 0
			observe(status)
			if transient || !expecting(s, status, ran) {
				return status, nil
			}
		}
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(every):
		}
		if s.ID == "" {
			continue
		}
		switch now, err := c.describe(ctx, s.ID); {
		case err == nil:
			s.Status = now.Status
		case !awsx.Transient(err):
			return status, err
		}
	}
}

// expecting reports whether more is to come. While the stack is going, a failure that was never
// seen running may be an earlier delete's, with this one's execution still to start.
func expecting(s Stack, status Status, ran []bool) (more bool) {
	for i, t := range status.Teardowns {
		ran[i] = ran[i] || t.Execution.Running()
		succeeded := t.Report != nil && t.Report.Succeeded
		more = more || t.Execution.Running() || s.Going() && s.Teardowns[i].Deployed() && !ran[i] && !succeeded
	}
	return more
}
