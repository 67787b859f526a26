package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/helmteardown/helm-teardown/internal/act/uninstall"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// outcome is how a watcher left its release.
type outcome struct {
	index   int
	release workflow.Release
	work    *workflow.Work
	replan  bool
	notes   []report.Note
}

// watcher follows one release for one round. Whatever holds it up costs the others nothing.
type watcher struct {
	*Engine
	outcome
	target   workflow.Target
	doctor   *uninstall.Doctor
	looking  *atomic.Int32
	failures int
}

// watch returns when the release is ready for a step, is gone or has failed, or when the round ends.
func (w *watcher) watch(round context.Context) outcome {
	defer w.looking.Add(-1)
	for round.Err() == nil && !w.look(round) {
		continue
	}
	return w.outcome
}

// idle marks the watcher as waiting, until the function that it gives is called.
func (w *watcher) idle() (done func()) {
	w.looking.Add(-1)
	return func() { w.looking.Add(1) }
}

func (w *watcher) pause(round context.Context, d time.Duration) {
	defer w.idle()()
	w.sleep(round, d)
}

// look makes one observation, or waits once. It reports whether there is an outcome.
func (w *watcher) look(round context.Context) bool {
	r, now := &w.release, w.Clock.Now()
	until := deadline(w.target, *r)
	late := !now.Before(until)
	if pause := w.target.Time(r.NotBefore).Sub(now); r.NotBefore != 0 && pause > 0 {
		if !late {
			w.pause(round, min(pause, until.Sub(now)))
			return false
		} else if now.Before(w.target.Time(r.Started)) {
			return w.fail(&report.Cause{Code: report.OutOfTime, Detail: "it had not yet run for one more sync interval"})
		}
	}

	ctx, cancel := w.bound(round, until, stepTime)
	defer cancel()
	work := workflow.Work{Release: r.ID, Brief: r.Brief, Until: until}
	move, err := w.cluster.next(ctx, w.target, work)
	if err == nil && r.Setbacks > 0 && move.Probe != nil {
		err = move.Probe(ctx) // a delete that would fail again is not worth a step
	}
	switch {
	case round.Err() != nil:
		return true
	case errors.Is(err, kube.ErrChanged) && !late:
		w.pause(round, settleTime)
		return false
	case err != nil:
		cause, final := explain(err)
		if final || late {
			return w.fail(cause)
		}
		w.failures++
		w.setBack(r, cause)
		w.pause(round, min(backoff(w.failures, maxBackoff), until.Sub(w.Clock.Now())))
		return false
	}

	w.failures = 0
	progress(r, move.Phase)
	switch {
	case move.Phase == workflow.Removed:
		w.notes = move.Notes
	case move.Replan:
		w.replan = true
	case move.Do != nil:
		work.Step, work.Retry = move.Phase, r.Setbacks > 0
		return w.offer(work, move, late)
	case move.Failure != nil || late:
		// The round may end at any moment, and a diagnosis cut short would be the final one.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(round), leastTime)
		defer cancel()
		return w.fail(new(w.cluster.diagnose(ctx, w.doctor, move)))
	default:
		r.Cause = nil
		w.Observe(Event{Release: r.ID, Phase: r.Phase, Waiting: names(move.Objects)})
		defer w.idle()()
		w.await(round, move, now.Sub(w.target.Time(r.Started)), until.Sub(w.Clock.Now()))
		return false
	}
	return true
}

// offer asks for a step. Past its time a release gets one more, since it may be all but gone.
func (w *watcher) offer(work workflow.Work, move *uninstall.Move, late bool) bool {
	r := &w.release
	switch {
	case move.Sweep && (r.Sweeps >= maxSweeps || late && r.LastTry && r.Sweeps > 1):
		return w.fail(comesBack(move))
	case late && (r.LastTry || w.Clock.Now().After(lastCall(w.target))):
		return w.fail(cmp.Or(r.Cause, &report.Cause{Code: report.OutOfTime, Detail: fmt.Sprintf("time ran out before its %s were dealt with", move.Phase)}))
	}
	w.work = &work
	return true
}

func (w *watcher) fail(cause *report.Cause) bool {
	w.release.Failed, w.release.Cause = true, cause
	return true
}

func comesBack(move *uninstall.Move) *report.Cause {
	o := move.Objects[0].ID
	return &report.Cause{Code: report.KeepsComingBack, Object: o.String(), Exact: o.Exact(), Detail: "is put back each time, by something that still runs"}
}

// await watches a move's objects. It also gives up now and then, for what a watch cannot see, and does
// so less often the longer a release has waited.
func (e *Engine) await(round context.Context, move *uninstall.Move, waited, left time.Duration) {
	ctx, cancel := e.within(round, min(clamp(waited/4, time.Second, maxBackoff), left))
	defer cancel()
	if !e.cluster.await(ctx, move.Objects) {
		e.sleep(ctx, clamp(waited/50, 20*time.Millisecond, 5*time.Second)) // it may be changing all the time
	}
}

func names(objects []*kube.Object) []string {
	ids := make([]string, len(objects))
	for i, o := range objects {
		ids[i] = o.ID.String()
	}
	return ids
}
