package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// maxWaiting is how many of a release's waits the state names.
	maxWaiting = 3
	// repeatAfter is how often an event that has not changed is sent again, to show that the run is alive.
	repeatAfter = time.Minute
	// eventTime bounds the reading of events for the report of one failure.
	eventTime = 2 * time.Second
)

func (r *round) release(id ident.Release) *workflow.Release {
	return &r.s.Releases[slices.IndexFunc(r.s.Releases, func(known workflow.Release) bool { return known.ID == id })]
}

// admit adds to the state what has turned up since Plan. It reports false for a release that has been installed
// since then. That has to pass Plan and its checks first.
func (r *round) admit(p plan.Plan) bool {
	phases := make(map[ident.Release]workflow.Phase, len(r.s.Releases))
	for _, known := range r.s.Releases {
		phases[known.ID] = known.Phase
	}
	for _, planned := range p.Releases {
		switch phase, known := phases[planned.ID]; {
		case known && phase != workflow.Removed:
		case planned.Records > 0:
			return false
		case known:
			again := r.release(planned.ID)
			again.Phase, again.Ended = planned.Phase, 0
			r.s.News = slices.DeleteFunc(r.s.News, func(n workflow.News) bool { return n.Release == planned.ID })
		default:
			r.s.Releases = append(r.s.Releases, workflow.Release{ID: planned.ID})
		}
	}
	r.s.Cloud.Going = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.s.Cloud.Going, p.Cloud.Going))))
	return true
}

// track brings every release's entry up to date with a plan. It reports whether any can still get somewhere.
func (r *round) track(ctx context.Context, p plan.Plan) (active bool) {
	planned := make(map[ident.Release]*plan.Release, len(p.Releases))
	for _, each := range p.Releases {
		planned[each.ID] = each
	}
	// A release can turn out to stay: the network's, say, once its records have been read. It was not removed.
	r.s.Releases = slices.DeleteFunc(r.s.Releases, func(state workflow.Release) bool {
		stays := planned[state.ID] == nil && state.Phase != workflow.Removed && len(p.Model().Stored[state.ID].Records) > 0
		return stays && !r.busy[lane{release: state.ID}]
	})
	sending := map[ident.Release]bool{}
	for l := range r.busy {
		sending[l.release] = true
	}
	for i := range r.s.Releases {
		switch state := &r.s.Releases[i]; {
		case planned[state.ID] != nil:
			active = r.trackRelease(ctx, state, planned[state.ID], sending[state.ID]) || active
		case state.Phase != workflow.Removed && !sending[state.ID]:
			r.end(state, nil)
		}
	}
	return active
}

func (r *round) trackRelease(ctx context.Context, state *workflow.Release, planned *plan.Release, sending bool) (active bool) {
	now := r.s.Target.Offset(time.Now())
	if state.ID == ident.Cluster && r.strayIsNew(state, planned) {
		state.Failed, state.Active, state.Hopeless = false, now, 0 // each stray has the full time, and none holds back another
	}
	if state.Failed {
		return false
	}
	waits := r.latest.Ranked(planned)
	trouble := r.troubleOf(planned)
	r.show(state, planned, waits, trouble.cause, sending)

	timed := len(planned.Steps) > 0 || slices.ContainsFunc(waits, func(w plan.Wait) bool { return !r.pausing(w) })
	if !timed {
		state.Active, state.Hopeless = 0, 0
		return len(waits) > 0
	}
	state.Started, state.Active = cmp.Or(state.Started, now), cmp.Or(state.Active, now)
	deadline := r.deadline(state, planned, waits)
	late := r.passed(deadline)
	switch {
	case len(waits) > 0 && waits[0].Final:
		r.failWaiting(ctx, state, planned)
	case sending || trouble.untried > 0:
	case r.refreshed(ctx, state, waits, deadline) && !r.passed(lastCall(r.s.Target)):
	case trouble.final && trouble.retried == 0 && len(waits) == 0:
		r.fail(ctx, state, *trouble.cause, nil)
	case !late || !r.passed(r.lastStep[state.ID].Add(graceTime)) && !r.passed(lastCall(r.s.Target)):
	case trouble.cause != nil:
		r.fail(ctx, state, *trouble.cause, nil)
	case len(waits) > 0:
		r.failWaiting(ctx, state, planned)
	default:
		r.fail(ctx, state, report.Cause{Code: report.OutOfTime, Detail: fmt.Sprintf("time ran out before its %s were dealt with", planned.Phase)}, nil)
	}
	return !state.Failed
}

// pausing reports whether a wait is one that ends by itself, and has the round wake up for that.
func (r *round) pausing(w plan.Wait) bool { return !w.Until.IsZero() && !r.passed(w.Until) }

// strayIsNew reports whether there is a step for a stray that has not been tried yet. If another process left the
// strays in trouble, the steps that it left are not new. Otherwise each new process would start their time again.
func (r *round) strayIsNew(state *workflow.Release, planned *plan.Release) bool {
	if r.memory.takenOver && state.Cause != nil {
		for _, step := range planned.Steps {
			r.memory.attemptOn(step.ID).inherited = true
		}
	}
	r.memory.takenOver = false
	return slices.ContainsFunc(planned.Steps, func(step plan.Step) bool {
		a := r.memory.attempts[step.ID]
		return a == nil || !a.inherited && !r.tried(step)
	})
}

func (r *round) tried(step plan.Step) bool {
	a := r.memory.attempts[step.ID]
	return a != nil && (a.failures > 0 || a.done[step.Verb] > 0 && step.Verb != plan.RunHook)
}

// trouble sums up a release's steps. Each is untried, is being retried, or has been given up on.
type trouble struct {
	untried, retried int
	// cause is the first refusal, or else says that an object is put back. final is set if some step has been given up on.
	cause *report.Cause
	final bool
}

func (r *round) troubleOf(planned *plan.Release) trouble {
	var t trouble
	var back *report.Cause
	var failing *plan.Step
	for _, step := range planned.Steps {
		a := r.memory.attempts[step.ID]
		switch {
		case failing != nil && step.Wave > failing.Wave && planned.ID != ident.Cluster:
			continue
		case step.IsJournal() && len(planned.Steps) > 1 && !r.tried(step): // it fares as the steps that it goes before
			continue
		case a != nil && (comesBackForGood(a, step) || a.cause != nil && a.final):
			t.final = true
		case r.tried(step):
			t.retried++
		default:
			t.untried++
			continue
		}
		if a.failures > 0 {
			failing, t.cause = &step, cmp.Or(t.cause, a.cause)
		}
		if back == nil && a.done[step.Verb] > 1 && (a.failures == 0 || comesBackForGood(a, step)) {
			back = &report.Cause{Code: report.KeepsComingBack, Object: step.ID.String(), Exact: step.ID.Exact(), Detail: "is put back each time, by something that still runs"}
		}
	}
	t.cause = cmp.Or(t.cause, back)
	return t
}

// deadline is when a release's time is up. A wait that will not end by itself shortens it, and the window caps it.
func (r *round) deadline(state *workflow.Release, planned *plan.Release, waits []plan.Wait) time.Time {
	t := r.s.Target
	timeout := cmp.Or(planned.Timeout, time.Duration(t.Settings.ReleaseTimeout))
	chosenByUser := planned.Timeout != 0 || timeout != settings.DefaultReleaseTimeout
	var patience time.Duration
	for _, w := range waits[:min(len(waits), maxWaiting)] {
		if w.Patience > 0 {
			patience = min(cmp.Or(patience, w.Patience), w.Patience)
		} else if !chosenByUser && r.latest.Hopeless(w) {
			patience = cmp.Or(patience, hopelessTime)
		}
	}

	ends := []time.Time{t.Deadline, t.Time(state.Active).Add(timeout)}
	if patience == 0 {
		state.Hopeless = 0
	} else {
		state.Hopeless = cmp.Or(state.Hopeless, t.Offset(time.Now()))
		ends = append(ends, t.Time(state.Hopeless).Add(patience))
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

func (r *round) failWaiting(ctx context.Context, state *workflow.Release, planned *plan.Release) {
	cause, witnesses := r.latest.Explain(planned)
	r.fail(ctx, state, cause, witnesses)
}

// fail ends a release with a cause, and adds the latest warning of the first witness that has one.
func (r *round) fail(ctx context.Context, state *workflow.Release, cause report.Cause, witnesses []*object.Object) {
	if state.Failed {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, slices.MinFunc([]time.Time{time.Now().Add(eventTime), r.requestsEnd()}, time.Time.Compare))
	defer cancel()
	for _, o := range witnesses[:min(len(witnesses), maxWaiting)] {
		if cause.Event == "" {
			cause.Event = r.api.LatestWarning(ctx, o)
		}
	}
	r.end(state, &cause)
}

// end marks a release as removed or, with a cause, as failed, and announces that.
func (r *round) end(state *workflow.Release, cause *report.Cause) {
	now := r.s.Target.Offset(time.Now())
	*state = workflow.Release{ID: state.ID, Phase: state.Phase, Failed: cause != nil, Cause: cause, Started: cmp.Or(state.Started, now), Ended: now}
	news := workflow.News{Release: state.ID, Failed: state.Failed}
	if state.Failed {
		news.Summary = report.Clip(cause.Headline(), report.MaxText)
	} else {
		state.Phase = workflow.Removed
		news.Summary = "Removed in " + report.Span(time.Duration(state.Ended-state.Started)*time.Millisecond)
	}
	leftRunning := !state.Failed && r.latest.Decisions().IsLeftRunning(state.ID)
	if leftRunning {
		news.Summary = "Left running, to go with the cluster"
	}
	r.changed = true
	delete(r.announced, state.ID)
	if state.Failed || state.ID != ident.Cluster {
		r.s.News = append(slices.DeleteFunc(r.s.News, func(n workflow.News) bool { return n.Release == state.ID }), news)
	}
	r.Observe(Event{Release: state.ID, Phase: state.Phase, Failed: state.Failed, LeftRunning: leftRunning, Cause: cause})
}

// listStuck has the state name every finalizer in the way, once anything has failed.
func (r *round) listStuck() {
	r.s.Stuck, r.s.MoreStuck = nil, 0
	if slices.ContainsFunc(r.s.Releases, func(each workflow.Release) bool { return each.Failed }) {
		r.s.Stuck = r.latest.Stuck()
	}
}
