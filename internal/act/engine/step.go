package engine

import (
	"context"
	"errors"

	"github.com/helmteardown/helm-teardown/internal/act/uninstall"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// maxMoves bounds one step. Each hook takes two or three.
const maxMoves = 100

// Step is one Map iteration. It takes a release as far as it can go without waiting. It decides from the
// cluster alone, so it is safe to run twice, or at once with itself.
func (e *Engine) Step(ctx context.Context, t workflow.Target, work workflow.Work) workflow.Result {
	ctx, cancel := e.bound(ctx, lastCall(t), stepTime)
	defer cancel()
	result := workflow.Result{Release: work.Release}
	if err := e.step(ctx, t, work, &result); err != nil {
		result.Cause, result.Final = explain(err)
	}
	if len(result.Notes) > 0 {
		e.Observe(Event{Notes: result.Notes})
	}
	if e.Bounded {
		result.Notes, result.OmittedNotes = fitNotes(result.Notes, resultNoteBytes)
	}
	return result
}

func (e *Engine) step(ctx context.Context, t workflow.Target, work workflow.Work, result *workflow.Result) (err error) {
	last := !e.Clock.Now().Before(work.Until)
	for range maxMoves {
		var move *uninstall.Move
		if move, err = e.cluster.next(ctx, t, work); errors.Is(err, kube.ErrChanged) {
			continue
		} else if err != nil {
			return err
		}
		if move.Phase != result.Phase {
			result.Phase, result.Swept = move.Phase, false
			if move.Do != nil && (!work.Retry || move.Phase != work.Step) { // or it would hide the error
				e.Observe(Event{Release: work.Release, Phase: move.Phase})
			}
		}
		switch {
		case move.Phase == workflow.Removed:
			addNotes(result, move.Notes)
			return nil
		case move.Do == nil, move.Sweep && result.Swept:
			return nil
		case move.Failure != nil:
			result.Cause, result.Final = new(e.cluster.diagnose(ctx, &uninstall.Doctor{}, move)), true
			_ = move.Do(ctx) // it only tidies up, and a retry does so too
			return nil
		}
		if err = move.Do(ctx); errors.Is(err, kube.ErrChanged) {
			continue
		} else if err != nil {
			return err
		}
		addNotes(result, move.Notes)
		if move.Sweep {
			result.Swept, result.Settle = true, move.Settle
			if !move.Phase.Before(workflow.Resources) && !last {
				return nil // what comes next cannot be undone, so first see whether anything comes back
			}
		}
	}
	return err
}

func addNotes(result *workflow.Result, notes []report.Note) {
	s := workflow.State{Notes: result.Notes}
	s.Note(notes...)
	result.Notes = s.Notes
}
