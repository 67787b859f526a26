package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// reportCall bounds each of Report's three calls, which together must fit in the minute held back for it.
const reportCall = 15 * time.Second

// Event is a workflow.Event whose input is not yet decoded, so that a malformed one still gets a report.
type Event struct {
	workflow.Event
	Input json.RawMessage `json:",omitempty"`
}

// Handler is the cloud function.
type Handler struct {
	Steps *Steps
	// ReportGroup is the value of properties.EnvReportGroup.
	ReportGroup string
}

// Handle answers Report with a workflow.Outcome, Preview with a Preview, and every other action with the next workflow.State.
func (h Handler) Handle(ctx context.Context, event Event) (any, error) {
	switch {
	case event.Action == workflow.Preview && event.State != nil:
		return h.Steps.Preview(ctx, event.State)
	case awsx.MayOnlyPreview(ctx):
		return nil, fmt.Errorf("a call to %s may only preview", awsx.PreviewQualifier)
	}
	if answer, refused := event.RefuseRedrive(h.Steps.now()); refused {
		return answer, nil
	}
	var step func(context.Context, *workflow.State) error
	switch event.Action {
	case workflow.Begin:
		return h.Steps.begin(ctx, event.Input, event.Execution)
	case workflow.Report:
		return h.report(ctx, event), nil
	case workflow.CheckProtection:
		step = h.checkAndRecord
	case workflow.Deregister:
		step = h.Steps.Deregister
	case workflow.CheckAccelerator:
		step = h.Steps.CheckAccelerator
	case workflow.CheckLeftovers:
		step = h.Steps.CheckLeftovers
	default:
		return nil, fmt.Errorf("%.40q is not an action of the cloud function", event.Action)
	}
	if event.State == nil {
		return nil, fmt.Errorf("action %s came without a state", event.Action)
	}
	return event.State, step(ctx, event.State)
}

// report always answers: what it cannot store or tidy becomes a warning in the report itself.
func (h Handler) report(ctx context.Context, event Event) workflow.Outcome {
	var in workflow.Input
	_ = json.Unmarshal(event.Input, &in) // Begin has reported bad input; what does decode names the stack
	event.Event.Input = &in
	outcome := event.Outcome(h.Steps.now())

	attempt := func(what string, call func(context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, reportCall)
		defer cancel()
		if err := call(ctx); err != nil {
			slog.WarnContext(ctx, "could not "+what, "error", err)
			outcome.Report.Notes = append(outcome.Report.Notes, report.Note{Kind: report.Warning, Text: awsx.CouldNot(what, err).Detail})
		}
	}
	if event.State != nil && clusterGoes(event.State.Target) {
		attempt("record the cluster's volumes and snapshots", func(ctx context.Context) error {
			return h.record(ctx, event.State, search(event.State).Cluster)
		})
	}
	// After a success the resource is gone, and nothing else would ever delete its overrides.
	if outcome.Succeeded && !event.State.Target.Overrides.Empty() {
		attempt("delete the spent overrides", func(ctx context.Context) error {
			store, err := overridestore.New(ssm.NewFromConfig(h.Steps.config), outcome.Report.StackID, outcome.Report.Cluster)
			if err != nil {
				return err
			}
			return store.Write(ctx, override.Set{})
		})
	}
	attempt("store this report", func(ctx context.Context) error {
		record := archive.Record{Report: outcome.Report, Project: in.ProjectName, Region: in.Region}
		return archive.Write(ctx, cloudwatchlogs.NewFromConfig(h.Steps.config), h.ReportGroup, record)
	})
	slog.InfoContext(ctx, "teardown ended", "run", outcome.Report.Run, "succeeded", outcome.Succeeded, "reason", outcome.Cause)
	return outcome
}
