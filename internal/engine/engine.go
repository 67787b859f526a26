// Package engine performs the workflow's steps in the cluster, on the workflow's state. It observes, asks the plan
// package what can be done, and sends that through one gate. It decides nothing but when to retry and when to give up.
//
// The worker function calls one step per invocation and the CLI calls Run, so both behave alike.
package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/mirror"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// ErrClusterGone is how Options.Connect says that the cluster is known not to exist. Unreachable is not gone.
var ErrClusterGone = errors.New("the cluster does not exist")

// Options configures an Engine. Only Connect is required.
type Options struct {
	// Connect is called when the cluster is first needed, and again after each failure to read it.
	Connect   func(context.Context) (kube.API, error)
	ChartList []chartlist.Entry
	// Manifests are the stack's own.
	Manifests []ident.Manifest
	// Bounded keeps each call, and the state, within what Lambda and Step Functions allow.
	Bounded bool
	// Observe is told of progress. It must not block.
	Observe func(Event)
}

// Event is news of one release, or of a step that covers all if Release is empty.
type Event struct {
	Release ident.Release
	Phase   workflow.Phase
	// Waiting names a few of the things that have to go, or finish, first. More counts the rest.
	Waiting []workflow.Waiting
	More    int
	// Cause is an error that is being retried or, with Failed, the final one.
	Cause  *report.Cause
	Failed bool
	// LeftRunning is set if the release has ended with only its records removed.
	LeftRunning bool
	Notes       []report.Note
}

// WaitingText says on one line what is waited for.
func (e Event) WaitingText() string {
	if more := len(e.Waiting) - 1 + e.More; more > 0 {
		return fmt.Sprintf("%s and %d more", e.Waiting[0], more)
	}
	return e.Waiting[0].String()
}

// Engine works on one cluster, one call at a time. It holds only caches: a new one can carry on from any state.
type Engine struct {
	Options

	api     kube.API
	records mirror.Records
	mirror  *mirror.Mirror
	// trustedUntil is when the mirror has to be loaded again, unless it is in use.
	trustedUntil time.Time
	cache        *cache
}

// New makes an Engine. It connects when first needed. Close it when done.
func New(options Options) *Engine {
	if options.Observe == nil {
		options.Observe = func(Event) {}
	}
	return &Engine{Options: options}
}

// Close ends the engine's watches. It can still be used afterwards, and then reads the cluster again.
func (e *Engine) Close() {
	if e.mirror != nil {
		e.mirror.Close()
		e.mirror = nil
	}
}

// CloudSteps are the workflow's steps in AWS, by action.
type CloudSteps map[workflow.Action]workflow.Task

// Do performs one of the worker's steps. It reports whether the action is one of those.
func (e *Engine) Do(ctx context.Context, action workflow.Action, s *workflow.State) bool {
	switch action {
	case workflow.Plan:
		e.plan(ctx, s)
	case workflow.Quiesce:
		e.quiesce(ctx, s)
	case workflow.Advance:
		e.advance(ctx, s)
	case workflow.LookAgain:
		e.lookAgain(ctx, s)
	case workflow.LiftPolicy:
		e.liftPolicy(ctx, s)
	default:
		return false
	}
	if s.Next == workflow.Report || s.Next == workflow.CheckLeftovers {
		e.Close()
	}
	return true
}

// fit cuts the state down to what Step Functions allows. The worker's log has all of it.
func (e *Engine) fit(s *workflow.State) {
	if e.Bounded {
		e.announceNotes(s.Fit(aboutVolume))
	}
}

// Run does in this process what the state machine does, from the state's next action to the report.
// If ctx ends it stops between requests. Running again resumes.
func (e *Engine) Run(ctx context.Context, s *workflow.State, cloud CloudSteps) report.Report {
	tasks := map[workflow.Action]workflow.Task{}
	for _, stage := range workflow.Table {
		if stage.Function == workflow.WorkerFunction {
			tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error {
				e.Do(ctx, stage.Action, s)
				return ctx.Err()
			}
		}
	}
	maps.Copy(tasks, cloud)
	if (workflow.Runner{Tasks: tasks}).Run(ctx, s, s.Next) != nil {
		s.Fail(report.Cause{Code: report.Interrupted, Detail: "The teardown was stopped before it had finished"})
		e.liftPolicy(context.WithoutCancel(ctx), s)
	}
	return s.Report(time.Now())
}
