package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// announcement is what a release's latest event said, and when.
type announcement struct {
	text string
	at   time.Time
}

// show writes to the state what a release is doing, and tells the observer if that has changed.
func (r *round) show(state *workflow.Release, planned *plan.Release, waits []plan.Wait, cause *report.Cause, sending bool) {
	var waiting []workflow.Waiting
	for _, w := range foremost(waits) {
		waiting = lists.Add(waiting, r.latest.Describe(w))
	}
	sameThings := slices.EqualFunc(waiting, state.Waiting, func(a, b workflow.Waiting) bool { return a.String() == b.String() })
	if !sameThings || (cause == nil) != (state.Cause == nil) {
		r.changed = true
	}
	state.Waiting, state.MoreWaiting, state.Cause = waiting, max(len(waits)-workflow.MaxWaiting, 0), cause
	if state.Phase.Before(planned.Phase) {
		state.Phase = planned.Phase
	}

	event := Event{Release: state.ID, Phase: state.Phase}
	switch {
	case cause != nil:
		event.Cause = cause
		r.announce(event, cause.Headline())
	case len(waiting) > 0 && len(planned.Steps) == 0 && !sending && r.waitedAWhile(state):
		event.Waiting, event.More = waiting, state.MoreWaiting
		r.announce(event, fmt.Sprint(waiting, event.More))
	}
}

// waitedAWhile keeps quiet about the moment that it takes a watch to confirm a delete.
func (r *round) waitedAWhile(state *workflow.Release) bool {
	const moment = 250 * time.Millisecond
	return r.passed(r.lastStep[state.ID].Add(moment))
}

// announceSteps says that a release is deleting, unless it is only trying again.
func (r *round) announceSteps(planned *plan.Release, steps []plan.Step) {
	if planned.Phase != workflow.Pending && slices.ContainsFunc(steps, func(step plan.Step) bool { return !r.cache.attemptOn(step.ID).tried(step) }) {
		r.announce(Event{Release: planned.ID, Phase: planned.Phase}, string(planned.Phase))
	}
}

func (r *round) announce(event Event, text string) {
	if last := r.announced[event.Release]; last.text != text || time.Since(last.at) >= repeatAfter {
		r.announced[event.Release] = announcement{text, time.Now()}
		r.Observe(event)
	}
}
