package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Task performs one stage on the whole state. It returns an error where its function would fail.
type Task = func(context.Context, *State) error

// Runner does in one process what the state machine does, by the same table.
type Runner struct {
	// Tasks has a task for each action of the worker. Stages of the other functions may be left out.
	Tasks map[Action]Task
}

// Run performs the stages from the given one until the workflow reaches Report, which is left to the caller.
//
// If ctx ends first, Run returns its error. The causes that the interrupted stage added are dropped, since they
// only say that a request was cancelled.
func (r Runner) Run(ctx context.Context, s *State, from Action) error {
	for action := from; action != Report; {
		if err := ctx.Err(); err != nil {
			return err
		}
		stage, causes := StageOf(action), len(s.Causes)
		err := r.perform(ctx, stage, s)
		if ctx.Err() != nil && (err != nil || len(s.Causes) > causes) {
			s.Causes = s.Causes[:min(causes, len(s.Causes))]
			return ctx.Err()
		}
		next := stage.After(s)
		if err = cmp.Or(err, checkNext(stage, next, s)); err != nil {
			s.Error, next = &TaskError{Error: "Error", Cause: err.Error()}, Transition{To: Report}
		}
		if next.Pause != nil {
			select {
			case <-ctx.Done():
			case <-time.After(time.Duration(next.Pause.Seconds(s)) * time.Second):
			}
		}
		action = next.To
	}
	if BeforeReport.When.Holds(s) {
		_ = r.perform(context.WithoutCancel(ctx), StageOf(BeforeReport.To), s) // the report says what came of it
	}
	s.Go(Report)
	return nil
}

func (r Runner) perform(ctx context.Context, stage Stage, s *State) error {
	task := r.Tasks[stage.Action]
	switch {
	case stage.Action == Announce:
	case task != nil:
		return task(ctx, s)
	case stage.Optional != "":
		s.Go(stage.Optional)
	case stage.Function != DrainFunction:
		return fmt.Errorf("nothing performs %s", stage.Action)
	}
	return nil
}

// checkNext notices a stage that asks for an action to which the table gives it no way. The state machine
// goes to Report in that case too, but cannot say why.
func checkNext(stage Stage, next Transition, s *State) error {
	if stage.Function != DrainFunction && next.To == Report && s.Next != Report {
		return fmt.Errorf("%s asked for %s next, which the workflow's table does not allow", stage.Action, s.Next)
	}
	return nil
}
