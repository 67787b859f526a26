package engine

import (
	"context"
	"errors"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
)

// dispatch starts a batch in every lane that has steps and is not busy.
func (r *round) dispatch(ctx context.Context, p plan.Plan) {
	g, resources := gate{r.api, r.mirror}, p.Model().Resources
	for _, planned := range p.Releases {
		if r.release(planned.ID).Failed && planned.ID != ident.Cluster {
			continue
		}
		lanes := map[lane][]plan.Step{}
		for _, step := range r.survey(planned).sendable {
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

// awaitLanes takes in the batches that are still under way.
func (r *round) awaitLanes(ctx context.Context) {
	for len(r.busy) > 0 {
		r.takeIn(ctx, <-r.finished)
	}
}

// takeIn records how a lane's steps fared.
func (r *round) takeIn(ctx context.Context, b batch) {
	delete(r.busy, b.lane)
	var notes []report.Note
	for _, o := range b.outcomes {
		// Even a request that failed may have taken effect, if only its answer was lost.
		for uid, ownerless := range o.step.Descendants {
			r.cache.addDescendant(uid, graph.Descendant{Release: b.lane.release, Ownerless: ownerless})
		}
		a := r.cache.attemptOn(o.step.ID)
		switch {
		case o.err == nil:
			r.succeeded(b.lane.release, o.step, a)
			if o.step.Note.Text != "" {
				notes = append(notes, o.step.Note)
			}
		case errors.Is(o.err, kube.ErrGone):
			a.failures, a.cause = 0, nil
		case errors.Is(o.err, kube.ErrChanged):
			a.failures++
			a.cause, a.notBefore = nil, time.Now().Add(backoff(conflictPause, a.failures))
		case ctx.Err() == nil:
			r.failed(b.lane.release, o, a)
		}
	}
	r.note(r.s, notes...)
}

func (r *round) succeeded(id ident.Release, step plan.Step, a *attempt) {
	now := time.Now()
	a.failures, a.cause = 0, nil
	if step.IsJournal() {
		delete(r.cache.attempts, step.Passed) // another release may have a hook of that name
		return
	}
	a.done[step.Verb]++
	if repeats := a.done[step.Verb] - 1; repeats > 0 && step.Verb != plan.RunHook {
		a.notBefore = now.Add(backoff(errorPause, repeats))
	} else {
		r.lastStep[id] = now
	}
	if step.Verb == plan.Delete && step.Settle == 0 {
		r.lastDelete[id] = now
	}
}

func (r *round) failed(id ident.Release, o outcome, a *attempt) {
	cause, final := explain(o.err)
	a.failures++
	a.cause, a.notBefore = cause, time.Now().Add(backoff(errorPause, a.failures))
	if o.step.IsPrecaution() && (final || a.failures >= refusedAfter && isRefusal(cause.Code)) {
		r.s.Memory.Refused = append(r.s.Memory.Refused, o.step.ID)
		delete(r.cache.attempts, o.step.ID)
		if o.step.Verb == plan.Enforce {
			r.note(r.s, report.Note{Kind: report.Warning, Text: plan.NoPolicy + ". " + cause.Detail})
		}
		return
	}
	if final && id != ident.Cluster && !r.release(id).Failed {
		r.end(r.release(id), cause)
	}
	a.final = final
}

// isRefusal tells an answer from an outage. No outage makes the teardown go on without a precaution.
func isRefusal(code report.Code) bool {
	return code == report.DeleteRefused || code == report.WebhookFailed
}
