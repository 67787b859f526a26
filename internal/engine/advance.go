package engine

import (
	"context"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// quiesce stops what would undo the teardown. It asks to be repeated until that is done.
func (e *Engine) quiesce(ctx context.Context, s *workflow.State) {
	if !s.MustQuiesce {
		s.Go(workflow.Deregister)
		return
	}
	if s.Memory.QuiesceEnds == 0 {
		share := min(time.Duration(s.Target.Settings.ReleaseTimeout), time.Until(s.Target.Deadline)/4)
		s.Memory.QuiesceEnds = s.Target.Offset(time.Now().Add(share))
	}
	next := e.work(ctx, s, workflow.Quiesce)
	if next == workflow.Plan || next == workflow.LookAgain { // only Advance leads there, and it will find the same
		next = workflow.Deregister
	}
	s.Go(next)
}

// advance deletes whatever nothing else needs any more, and watches it go, until nothing is left that can go on.
// In the worker it hands back to the state machine earlier: when there is news, or after about a minute.
func (e *Engine) advance(ctx context.Context, s *workflow.State) {
	s.News = nil
	if s.Cloud.ClusterGone {
		s.Go(workflow.LookAgain)
		return
	}
	s.Go(e.work(ctx, s, workflow.Advance))
}

// goesOn is in place of the workflow's next action while a round has not ended.
const goesOn workflow.Action = ""

// round is one call of Quiesce or Advance. Only its own goroutine touches the state.
type round struct {
	*Engine
	s *workflow.State
	// action is the one that is being performed. A round that hands back unfinished asks for it again.
	action workflow.Action

	began time.Time
	// firstLook is how long the round's first observation took.
	firstLook time.Duration
	// latest is the newest plan. It is unobserved until the first look has succeeded.
	latest plan.Plan
	// wakeAt is when the plan has to be made again, even if the cluster does not change.
	wakeAt time.Time
	// changed is set once the state shows something else than when the round began.
	changed bool

	sender   sender
	busy     map[lane]bool
	finished chan batch
	// lastStep is when each release's latest step succeeded, and lastDelete its latest delete.
	lastStep, lastDelete map[ident.Release]time.Time
	// announced is what each release's latest event said, and when.
	announced map[ident.Release]announcement
}

// work performs a round, and gives the action that follows it.
func (e *Engine) work(ctx context.Context, s *workflow.State, action workflow.Action) workflow.Action {
	e.recall(s)
	s.Rounds++
	e.cache.rounds = s.Rounds
	r := &round{
		Engine: e, s: s, action: action, began: time.Now(),
		sender: sender{slots: make(chan struct{}, totalWidth)}, busy: map[lane]bool{}, finished: make(chan batch),
		lastStep: map[ident.Release]time.Time{}, lastDelete: map[ident.Release]time.Time{}, announced: map[ident.Release]announcement{},
	}
	requests, cancel := context.WithDeadline(ctx, r.requestsEnd())
	defer cancel()

	next := goesOn
	for next == goesOn {
		next = r.turn(ctx, requests)
	}
	r.awaitLanes(ctx)
	if r.latest.Observed() {
		e.conclude(s, r.latest)
	}
	e.fit(s)
	return next
}

func (r *round) requestsEnd() time.Time {
	end := lastCall(r.s.Target).Add(workflow.Reserve(r.s.Target.Settings.Timeout) / 3)
	if r.Bounded {
		return earliest(end, r.began.Add(callTime))
	}
	return end
}

// turn observes, plans, sends what can be sent, and then waits until there is reason to look again.
func (r *round) turn(ctx, requests context.Context) workflow.Action {
	if ctx.Err() != nil {
		return r.action
	}
	began := time.Now()
	m, err := r.observe(ctx, r.s)
	if err != nil {
		return r.blind(ctx, err)
	}
	r.follow()
	if !r.latest.Observed() {
		r.firstLook, r.sender.until = time.Since(began), r.roundEnd(time.Now())
		began = time.Now()
	}

	p := plan.Next(m, r.request(r.s))
	r.latest, r.wakeAt = p, time.Now().Add(idleTime)
	r.s.Enforcing = r.s.Enforcing || p.Enforcing
	r.learn(r.s, p)
	switch {
	case r.action == workflow.Quiesce && p.Prepared:
		return workflow.Deregister
	case installedSince(r.s, p):
		return workflow.Plan
	}
	admit(r.s, p)

	active := r.track(ctx, p)
	if next := r.ending(active); next != goesOn {
		return next
	}
	r.dispatch(requests, p)
	r.mirror.Await(awaited(p))
	r.wait(ctx, time.Since(began))
	return goesOn
}

// blind waits out a failure to read the cluster. Nothing is sent meanwhile.
func (r *round) blind(ctx context.Context, err error) workflow.Action {
	switch {
	case isGone(err):
		r.awaitLanes(ctx)
		r.latest = plan.Plan{} // nothing is left to check the report against
		r.clusterGone(r.s)
		return workflow.LookAgain
	case ctx.Err() != nil:
		return r.action
	}
	pause, retry := r.setBack(r.s, err, time.Duration(r.s.Target.Settings.ReleaseTimeout))
	if !retry {
		return workflow.Report
	}
	if r.Bounded { // the next read may take the whole of a call
		kube.Sleep(ctx, min(pause, time.Until(r.requestsEnd())))
		return r.action
	}
	kube.Sleep(ctx, pause)
	return goesOn
}

// roundEnd is when the round sends its last step.
func (r *round) roundEnd(now time.Time) time.Time {
	end := lastCall(r.s.Target)
	if r.Bounded {
		return earliest(end, now.Add(max(roundTime-now.Sub(r.began), leastRoundTime)))
	}
	return end
}

// ending gives the next action if the round is over, given whether any release has something to do or to wait for.
func (r *round) ending(active bool) workflow.Action {
	now, t := time.Now(), r.s.Target
	awaitsAccelerator := r.action == workflow.Advance && r.s.Cloud.AcceleratorPending
	switch {
	case awaitsAccelerator && r.passed(t.Deadline):
		r.s.Fail(report.Cause{Code: report.AcceleratorPending, Detail: "The accelerator is still not DEPLOYED, so no load balancer was deleted"})
		return workflow.Report
	case !active && len(r.busy) == 0 && !awaitsAccelerator:
		// Every release is removed, has failed, or is held back by one that has.
		if r.action == workflow.Quiesce || anyFailed(r.s) {
			return workflow.Report
		}
		return workflow.LookAgain
	case r.passed(lastCall(t)):
		return workflow.Report
	case r.passed(r.sender.until):
		return r.action
	case len(r.busy) > 0:
		return goesOn
	}

	elapsed := now.Sub(t.Started)
	if awaitsAccelerator && r.passed(r.earliestReturn(clamp(elapsed/10, 2*time.Second, 20*time.Second))) {
		return workflow.CheckAccelerator
	}
	// The execution shows only what a call hands back. Each call costs history, so late ones last longer.
	switch {
	case !r.Bounded:
	case len(r.s.News) > 0 && r.passed(r.earliestReturn(clamp(elapsed/30, 2*time.Second, 5*time.Second))):
		return r.action
	case r.changed && r.passed(r.earliestReturn(clamp(elapsed/10, 2*time.Second, 30*time.Second))):
		return r.action
	}
	return goesOn
}

// earliestReturn is when a round has lasted long enough. One that had to read the whole cluster lasts many times as
// long as that took, since the next call may have to do so too.
func (r *round) earliestReturn(least time.Duration) time.Time {
	const worthwhile = 8
	return r.began.Add(max(least, worthwhile*r.firstLook))
}

// passed reports whether a moment has come. If it has not, the round wakes up for it.
func (r *round) passed(moment time.Time) bool {
	if !time.Now().Before(moment) {
		return true
	}
	r.wakeAt = earliest(r.wakeAt, moment)
	return false
}

// wait returns once a new plan could differ. It first rests for as long as the last one took to make, so that on a
// large cluster planning leaves time for the requests and the watches.
func (r *round) wait(ctx context.Context, planning time.Duration) {
	kube.Sleep(ctx, min(planning, time.Second))
	select {
	case b := <-r.finished:
		r.takeIn(ctx, b)
	case <-r.mirror.Changed():
	case <-time.After(time.Until(r.wakeAt)):
	case <-ctx.Done():
	}
	for {
		select {
		case b := <-r.finished:
			r.takeIn(ctx, b)
		default:
			r.follow()
			return
		}
	}
}
