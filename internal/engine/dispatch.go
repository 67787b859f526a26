package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
)

// conflictPause is how long a watch gets to bring the change that made a step fail.
const conflictPause = 20 * time.Millisecond

// dispatch starts a batch in every lane that has steps and is not busy.
func (r *round) dispatch(ctx context.Context, p plan.Plan) {
	g, resources := gate{r.api, r.mirror}, p.Model().Resources
	for _, planned := range p.Releases {
		if r.release(planned.ID).Failed && planned.ID != ident.Cluster {
			continue
		}
		lanes := map[lane][]plan.Step{}
		for _, step := range r.sendable(planned) {
			if l := laneOf(planned.ID, step); !r.busy[l] && len(lanes[l]) < maxBatch {
				lanes[l] = append(lanes[l], step)
			}
		}
		for l, steps := range lanes {
			r.busy[l] = true
			r.announceSteps(planned, steps)
			go func() { r.finished <- batch{l, r.sender.send(ctx, g, resources, steps)} }()
		}
	}
}

// sendable leaves out the steps that have to wait. In a release, one that has failed also holds back the later waves.
func (r *round) sendable(planned *plan.Release) []plan.Step {
	var steps []plan.Step
	var failing *plan.Step
	for _, step := range planned.Steps {
		if failing != nil && step.Wave > failing.Wave && planned.ID != ident.Cluster {
			break
		}
		if step.Settle > 0 && !r.passed(r.settledAt(planned.ID, step.Settle)) {
			break
		}
		switch a := r.memory.attempts[step.ID]; {
		case a == nil:
			steps = append(steps, step)
		case comesBackForGood(a, step):
		case r.passed(a.notBefore):
			steps = append(steps, step)
		case a.failures > 0:
			failing = &step
		}
	}
	if failing != nil && failing.Change().Create != nil { // each try at a hook begins with the journal, so that waits too
		return slices.DeleteFunc(steps, plan.Step.IsJournal)
	}
	return steps
}

// settledAt is when a release's last delete has stood for long enough. If this round has sent none, the one before may have.
func (r *round) settledAt(id ident.Release, settle time.Duration) time.Time {
	if last, sent := r.lastDelete[id]; sent {
		return last.Add(settle)
	}
	return r.began.Add(settle)
}

func comesBackForGood(a *attempt, step plan.Step) bool {
	return !step.IsJournal() && a.done[step.Verb] > maxReturns
}

// takeIn records how a lane's steps fared.
func (r *round) takeIn(ctx context.Context, b batch) {
	delete(r.busy, b.lane)
	var notes []report.Note
	for _, o := range b.outcomes {
		a := r.memory.attemptOn(o.step.ID)
		switch {
		case o.err == nil:
			r.succeeded(b.lane.release, o.step, a)
			if o.step.Note.Text != "" {
				notes = append(notes, o.step.Note)
			}
		case errors.Is(o.err, kube.ErrGone):
			a.failures, a.cause = 0, nil
			r.remember(b.lane.release, o.step) // an earlier try of the same request may have deleted it
		case errors.Is(o.err, kube.ErrChanged):
			a.failures++
			a.cause, a.notBefore = nil, time.Now().Add(min(conflictPause<<min(a.failures-1, 8), maxBackoff))
		case ctx.Err() == nil:
			if o.step.Verb == plan.Detach {
				r.remember(b.lane.release, o.step) // only the answer may have been lost
			}
			r.refused(ctx, b.lane.release, o, a)
		}
	}
	r.note(r.s, notes...)
}

func (r *round) succeeded(id ident.Release, step plan.Step, a *attempt) {
	now := time.Now()
	a.failures, a.cause = 0, nil
	r.remember(id, step)
	if step.IsJournal() {
		delete(r.memory.attempts, step.Passed) // another release may have a hook of that name
		return
	}
	a.done[step.Verb]++
	if repeats := a.done[step.Verb] - 1; repeats > 0 && step.Verb != plan.RunHook {
		a.notBefore = now.Add(backoff(repeats))
	} else {
		r.lastStep[id] = now
	}
	if step.Verb == plan.Delete && step.Settle == 0 {
		r.lastDelete[id] = now
	}
}

func (r *round) remember(id ident.Release, step plan.Step) {
	for uid, ownerless := range step.Descendants {
		r.memory.addDescendant(uid, graph.Descendant{Release: id, Ownerless: ownerless})
	}
}

func (r *round) refused(ctx context.Context, id ident.Release, o outcome, a *attempt) {
	cause, final := explain(o.err)
	a.failures++
	a.cause, a.notBefore = cause, time.Now().Add(backoff(a.failures))
	if o.step.IsPrecaution() && (final || a.failures >= refusedAfter && isRefusal(cause.Code)) {
		r.s.Memory.Refused = append(r.s.Memory.Refused, o.step.ID)
		delete(r.memory.attempts, o.step.ID)
		if o.step.Verb == plan.Enforce {
			r.note(r.s, report.Note{Kind: report.Warning, Text: plan.NoPolicy + ". " + cause.Detail})
		}
		return
	}
	if final && id != ident.Cluster {
		r.fail(ctx, r.release(id), *cause, nil)
	}
	a.final = final
}

// isRefusal tells an answer from an outage. No outage makes the teardown go on without a precaution.
func isRefusal(code report.Code) bool {
	return code == report.DeleteRefused || code == report.WebhookFailed
}
