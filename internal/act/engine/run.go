package engine

import (
	"context"
	"sync"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// CloudSteps are the workflow's steps in AWS, by action.
type CloudSteps map[workflow.Action]func(context.Context, *workflow.State) error

// afterCloud says where each step in AWS leads when it is left out.
var afterCloud = map[workflow.Action]workflow.Action{
	workflow.CheckProtection:  workflow.Quiesce,
	workflow.Deregister:       workflow.Advance,
	workflow.CheckAccelerator: workflow.Advance,
	workflow.CheckLeftovers:   workflow.Report,
}

// Do performs one of the steps that take and give the whole state. It reports whether the action is one of those.
func (e *Engine) Do(ctx context.Context, action workflow.Action, s *workflow.State, declared []chartlist.Entry) bool {
	switch action {
	case workflow.Plan:
		e.Plan(ctx, s, declared)
	case workflow.Quiesce:
		e.Quiesce(ctx, s)
	case workflow.Advance:
		e.Advance(ctx, s)
	case workflow.LookAgain:
		e.LookAgain(ctx, s, declared)
	default:
		return false
	}
	return true
}

// Run does in this process what the state machine does, from the state's next action to the report.
// If ctx ends it stops between requests. Running again resumes.
func (e *Engine) Run(ctx context.Context, s *workflow.State, declared []chartlist.Entry, cloud CloudSteps) report.Report {
	for s.Next != workflow.Report {
		causes := len(s.Causes)
		e.turn(ctx, s, declared, cloud)
		if ctx.Err() != nil && (s.Next != workflow.Report || len(s.Causes) > causes) {
			s.Causes = s.Causes[:causes] // those only say that a request was cancelled
			e.absorb(s)
			s.Fail(report.Cause{Code: report.Interrupted, Detail: "The teardown was stopped before it had finished"})
		}
	}
	return s.Report(e.Clock.Now())
}

func (e *Engine) turn(ctx context.Context, s *workflow.State, declared []chartlist.Entry, cloud CloudSteps) {
	if !e.sleep(ctx, time.Duration(s.WaitSeconds)*time.Second) || e.Do(ctx, s.Next, s, declared) {
		return
	}
	switch step := cloud[s.Next]; {
	case s.Next == workflow.Step:
		s.Results = make([]workflow.Result, len(s.Work))
		var steps sync.WaitGroup
		for i, work := range s.Work {
			steps.Go(func() {
				if s.Results[i] = e.Step(ctx, s.Target, work); ctx.Err() != nil {
					s.Results[i].Cause = nil
				}
			})
		}
		steps.Wait()
		s.Go(workflow.Advance)
	case step == nil:
		s.Go(afterCloud[s.Next])
	default:
		if err := step(ctx, s); err != nil {
			s.Fail(report.Cause{Code: report.CloudError, Detail: report.Clip(err.Error(), report.MaxText)})
		}
	}
}
