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
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// repeatAfter is how often an event that has not changed is sent again, to show that the run is alive.
	repeatAfter = time.Minute
	// eventTime bounds the reading of events for the report of one failure.
	eventTime = 2 * time.Second
)

func (r *round) release(id ident.Release) *workflow.Release {
	return &r.s.Releases[slices.IndexFunc(r.s.Releases, func(known workflow.Release) bool { return known.ID == id })]
}

func anyFailed(s *workflow.State) bool {
	return slices.ContainsFunc(s.Releases, func(r workflow.Release) bool { return r.Failed })
}

// foremost gives as many of the first items as the state names of a release's waits.
func foremost[T any](items []T) []T { return items[:min(len(items), workflow.MaxWaiting)] }

// installedSince reports whether a release has been installed since Plan. It has to pass Plan and its checks first.
func installedSince(s *workflow.State, p plan.Plan) bool {
	underWay := make(map[ident.Release]bool, len(s.Releases))
	for _, known := range s.Releases {
		underWay[known.ID] = known.Phase != workflow.Removed
	}
	return slices.ContainsFunc(p.Releases, func(r *plan.Release) bool { return r.Records > 0 && !underWay[r.ID] })
}

// admit adds a plan's releases and load balancers to the state. A release that had been removed is back. If it has
// been installed again it starts afresh, and otherwise it goes on with what has turned up late.
func admit(s *workflow.State, p plan.Plan) {
	index := make(map[ident.Release]int, len(s.Releases))
	for i, known := range s.Releases {
		index[known.ID] = i
	}
	for _, planned := range p.Releases {
		switch i, known := index[planned.ID]; {
		case !known:
			s.Releases = append(s.Releases, workflow.Release{ID: planned.ID})
		case s.Releases[i].Phase != workflow.Removed:
		case planned.Records > 0:
			s.Releases[i] = workflow.Release{ID: planned.ID}
		default:
			s.Releases[i].Phase, s.Releases[i].Ended = planned.Phase, 0
			s.News = slices.DeleteFunc(s.News, func(n workflow.News) bool { return n.Release == planned.ID })
		}
	}
	s.Cloud.Going = lists.Union(s.Cloud.Going, p.Cloud.Going)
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
	if state.ID == ident.Cluster && r.cache.strayIsNew(planned.Steps, state.Cause != nil) {
		state.Failed, state.Active, state.Hopeless = false, now, 0 // each stray has the full time, and none holds back another
	}
	if state.Failed {
		return false
	}
	waits := r.latest.Ranked(planned)
	steps := r.survey(planned)
	r.show(state, planned, waits, steps.cause, sending)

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
	case sending || steps.untried > 0:
	case r.refreshed(ctx, state, waits, deadline) && !r.passed(lastCall(r.s.Target)):
	case steps.final && steps.retried == 0 && len(waits) == 0:
		r.end(state, steps.cause)
	case !late || !r.passed(r.lastStep[state.ID].Add(graceTime)) && !r.passed(lastCall(r.s.Target)):
	case steps.cause != nil:
		r.end(state, steps.cause)
	case len(waits) > 0:
		r.failWaiting(ctx, state, planned)
	default:
		r.end(state, &report.Cause{Code: report.OutOfTime, Detail: fmt.Sprintf("time ran out before its %s were dealt with", planned.Phase)})
	}
	return !state.Failed
}

// pausing reports whether a wait is one that ends by itself, and has the round wake up for that.
func (r *round) pausing(w plan.Wait) bool { return !w.Until.IsZero() && !r.passed(w.Until) }

// deadline is when a release's time is up. A wait that will not end by itself shortens it, and the window caps it.
func (r *round) deadline(state *workflow.Release, planned *plan.Release, waits []plan.Wait) time.Time {
	t := r.s.Target
	timeout := cmp.Or(planned.Timeout, time.Duration(t.Settings.ReleaseTimeout))
	chosenByUser := planned.Timeout != 0 || timeout != settings.DefaultReleaseTimeout
	var patience time.Duration
	for _, w := range foremost(waits) {
		if w.Patience > 0 {
			patience = min(cmp.Or(patience, w.Patience), w.Patience)
		} else if !chosenByUser && r.latest.Hopeless(w) {
			patience = cmp.Or(patience, hopelessTime)
		}
	}

	end := earliest(t.Deadline, t.Time(state.Active).Add(timeout))
	if patience == 0 {
		state.Hopeless = 0
		return end
	}
	state.Hopeless = cmp.Or(state.Hopeless, t.Offset(time.Now()))
	return earliest(end, t.Time(state.Hopeless).Add(patience))
}

// failWaiting ends a release whose wait has not ended. It adds the latest warning of the first witness that has one.
func (r *round) failWaiting(ctx context.Context, state *workflow.Release, planned *plan.Release) {
	cause, witnesses := r.latest.Explain(planned)
	ctx, cancel := context.WithDeadline(ctx, earliest(time.Now().Add(eventTime), r.requestsEnd()))
	defer cancel()
	for _, o := range foremost(witnesses) {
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
