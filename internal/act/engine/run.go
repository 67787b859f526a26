package engine

import (
	"context"
	"maps"

	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// CloudSteps are the workflow's steps in AWS, by action.
type CloudSteps map[workflow.Action]workflow.Task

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
	if e.runner(declared, cloud).Run(ctx, s, s.Next) != nil {
		e.absorb(s)
		s.Fail(report.Cause{Code: report.Interrupted, Detail: "The teardown was stopped before it had finished"})
	}
	return s.Report(e.Clock.Now())
}

// runner has this engine perform the worker's stages of the workflow's table.
func (e *Engine) runner(declared []chartlist.Entry, cloud CloudSteps) workflow.Runner {
	tasks := map[workflow.Action]workflow.Task{}
	for _, stage := range workflow.Table {
		if stage.Function == workflow.WorkerFunction {
			tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error {
				e.Do(ctx, stage.Action, s, declared)
				return nil
			}
		}
	}
	maps.Copy(tasks, cloud)
	return workflow.Runner{Tasks: tasks, Step: e.Step, After: e.Clock.After}
}
