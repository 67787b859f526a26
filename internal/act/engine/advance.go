package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/helmteardown/helm-teardown/internal/act/uninstall"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const (
	// admitEvery is how often a round sees whether it has room for more releases.
	admitEvery = 10 * time.Millisecond
	// slowLook is how long looks that may hang can keep new releases from starting.
	slowLook = time.Second
	// cheapRounds is how many rounds may hand out work the moment it is ready. Later ones gather for longer.
	cheapRounds = 300
)

// Advance takes in the last round's results and watches the releases that are ready. It returns as soon
// as one can take its next step, or after about a minute. It is the only step that waits on releases,
// and it changes nothing in the cluster.
func (e *Engine) Advance(ctx context.Context, s *workflow.State) {
	defer e.fit(s)
	e.absorb(s)
	s.Rounds++
	if e.Bounded && spent(s) > spentEvents {
		e.giveUpOnHistory(s)
		return
	}
	limit := roundTime
	if s.Cloud.AcceleratorPending {
		now := e.Clock.Now()
		due := s.Target.Time(s.AcceleratorSeen).Add(clamp(now.Sub(s.Target.Started)/10, 2*time.Second, 20*time.Second))
		switch {
		case !now.Before(s.Target.Deadline):
			s.Fail(report.Cause{Code: report.AcceleratorPending, Detail: "The accelerator is still not DEPLOYED, so no load balancer was deleted"})
			return
		case !now.Before(due):
			s.AcceleratorSeen = s.Target.Offset(now)
			s.Go(workflow.CheckAccelerator)
			return
		}
		limit = min(due.Sub(now), s.Target.Deadline.Sub(now))
	}

	r := &round{Engine: e, s: s, doctor: newDoctor(s), watched: map[int]bool{}, outcomes: make(chan outcome), admitted: e.Clock.Now()}
	r.run(ctx, limit)
	s.Steps += len(s.Work)
	switch {
	case len(s.Work) > 0:
		s.Go(workflow.Step)
	case r.replan:
		s.Go(workflow.Plan)
	case len(s.Ready()) > 0 || s.Cloud.AcceleratorPending:
		s.Go(workflow.Advance)
	case slices.ContainsFunc(s.Releases, func(r workflow.Release) bool { return r.Failed }):
		s.Go(workflow.Report)
	default:
		s.Go(workflow.LookAgain)
	}
}

func newDoctor(s *workflow.State) *uninstall.Doctor {
	doctor := &uninstall.Doctor{Briefs: map[ident.Release]workflow.Brief{}}
	for _, r := range s.Releases {
		if len(r.Brief.Duties) > 0 {
			doctor.Briefs[r.ID] = r.Brief
		}
	}
	return doctor
}

// round is one call of Advance. Only its own goroutine touches the state; watchers get copies.
type round struct {
	*Engine
	s        *workflow.State
	doctor   *uninstall.Doctor
	watched  map[int]bool
	running  int
	outcomes chan outcome
	replan   bool
	admitted time.Time
	// looking counts the watchers that are reading the cluster, and not waiting.
	looking atomic.Int32
}

func (r *round) run(parent context.Context, limit time.Duration) {
	ctx, stop := r.within(parent, limit)
	defer stop()
	var gathered <-chan struct{}
	admit := r.admit(ctx)
	for ctx.Err() == nil && (r.running > 0 || gathered == nil && (admit != nil || r.s.Cloud.AcceleratorPending)) {
		select {
		case <-ctx.Done():
		case <-gathered:
			stop()
		case <-admit:
			admit = r.admit(ctx)
		case o := <-r.outcomes:
			r.take(o)
			if len(r.s.Work) >= maxWork {
				stop()
			} else if (len(r.s.Work) > 0 || r.replan) && gathered == nil {
				gathered = r.gather(ctx, r.running)
			}
			if !o.release.Open() && ctx.Err() == nil {
				admit = r.admit(ctx)
			}
		}
	}
	stop()
	for r.running > 0 {
		r.take(<-r.outcomes)
	}
}

// gather says when a release that is ready has waited long enough for others to share its round.
// It waits for the looks that are in progress, but not for ever: one may hang.
func (r *round) gather(ctx context.Context, others int) <-chan struct{} {
	const glance, perLook = 2 * time.Millisecond, 10 * time.Millisecond
	least := time.Duration(0)
	if r.Bounded { // a round then costs time and history
		least = 20*time.Millisecond + clamp(time.Duration(r.s.Rounds-cheapRounds)*50*time.Millisecond, 0, 20*time.Second)
	}
	ctx, cancel := r.within(ctx, least+time.Duration(others)*perLook)
	go func() {
		defer cancel()
		for pause := least; r.sleep(ctx, pause) && r.looking.Load() > 0; {
			pause = glance
		}
	}()
	return ctx.Done()
}

// admit watches every ready release that is under way, and starts as many new ones as the round is
// likely to have room for. Looking at more would be wasted, round after round.
// If some have to wait, the channel says when to call again.
func (r *round) admit(ctx context.Context) (again <-chan time.Time) {
	var fresh []int
	for _, i := range r.s.Ready() {
		switch release := r.s.Releases[i]; {
		case r.watched[i] || release.Brief.LoadBalancers && r.s.Cloud.AcceleratorPending:
		case release.Started == 0:
			fresh = append(fresh, i)
		default:
			r.watch(ctx, i)
		}
	}
	now, room := r.Clock.Now(), max(maxWork-len(r.s.Work)-int(r.looking.Load()), 0)
	if now.Sub(r.admitted) >= slowLook {
		room = maxWork
	}
	for _, i := range fresh[:min(room, len(fresh))] {
		release := &r.s.Releases[i]
		release.Started = r.s.Target.Offset(now.Add(time.Duration(release.Brief.Linger)))
		if release.Brief.Linger > 0 {
			release.NotBefore = release.Started
		}
		r.admitted = now
		r.Observe(Event{Release: release.ID})
		r.watch(ctx, i)
	}
	if len(fresh) > room {
		return r.Clock.After(admitEvery)
	}
	return nil
}

func (r *round) watch(ctx context.Context, i int) {
	r.watched[i] = true
	r.running++
	r.looking.Add(1)
	w := &watcher{Engine: r.Engine, target: r.s.Target, doctor: r.doctor, looking: &r.looking, outcome: outcome{index: i, release: r.s.Releases[i]}}
	go func() { r.outcomes <- w.watch(ctx) }()
}

func (r *round) take(o outcome) {
	r.running--
	r.replan = r.replan || o.replan
	if o.work != nil && len(r.s.Work) < maxWork {
		r.s.Work = append(r.s.Work, *o.work)
		o.release.LastTry = !r.Clock.Now().Before(o.work.Until)
	}
	r.note(r.s, o.notes...)
	r.update(r.s, o.index, o.release)
}
