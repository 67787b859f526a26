package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// maxPlans bounds how often new work can send a run back to Plan.
const maxPlans = 6

// Preview plans a teardown and changes nothing.
func (e *Engine) Preview(ctx context.Context, t workflow.Target) (plan.Plan, error) {
	return e.look(ctx, &workflow.State{Target: t})
}

func (e *Engine) look(ctx context.Context, s *workflow.State) (plan.Plan, error) {
	e.recall(s)
	m, err := e.observe(ctx, s)
	if err != nil {
		return plan.Plan{}, err
	}
	return plan.Make(m, e.request(s)), nil
}

// lookOrRepeat takes a plan. If it cannot, it arranges for the action to be repeated for as long as the window lasts.
// If the cluster has gone, it goes on to the given action.
func (e *Engine) lookOrRepeat(ctx context.Context, s *workflow.State, action, ifGone workflow.Action) (plan.Plan, bool) {
	p, err := e.look(ctx, s)
	switch {
	case err == nil:
		return p, true
	case isGone(err):
		e.clusterGone(s)
		s.Clear = action == workflow.LookAgain
		s.Go(ifGone)
	default:
		if pause, retry := e.setBack(s, err, time.Duration(s.Target.Settings.Timeout)); retry {
			s.Next, s.WaitSeconds = action, int(max(pause, time.Second).Seconds())
		}
	}
	return p, false
}

// plan is read-only. It sets out the releases and their order, or refuses. It keeps what progress there is.
func (e *Engine) plan(ctx context.Context, s *workflow.State) {
	s.Error, s.News = nil, nil // the error is from waking the worker
	if p, ok := e.lookOrRepeat(ctx, s, workflow.Plan, workflow.CheckProtection); ok {
		for _, obstacle := range p.Obstacles {
			e.Observe(Event{Notes: []report.Note{obstacle}})
		}
		e.Adopt(s, p)
	}
}

// Adopt makes a plan the state's.
func (e *Engine) Adopt(s *workflow.State, p plan.Plan) {
	refusals := p.Refusals
	if p.Observed() {
		e.recall(s)
		e.learn(s, p)
		admit(s, p)
		e.conclude(s, p)
		s.Plans++
		s.MustQuiesce = !p.Prepared
		refusals = slices.Concat(refusals, comesBack(s, p))
		if e.Bounded {
			refusals = append(refusals, s.CheckFit()...)
		}
	}
	if len(refusals) > 0 {
		s.Fail(refusals...)
	} else {
		s.Enforcing = s.Enforcing || p.Enforcing // the call that creates the policy may never answer
		s.Go(workflow.CheckProtection)
		if time.Now().Before(e.trustedUntil) {
			e.follow()
		}
	}
	e.fit(s)
}

func comesBack(s *workflow.State, p plan.Plan) []report.Cause {
	if s.Plans <= maxPlans || len(p.Releases) == 0 {
		return nil
	}
	var back []string
	for _, r := range p.Releases {
		if r.ID != ident.Cluster {
			back = append(back, string(r.ID))
		}
	}
	for _, removal := range p.Removals {
		back = append(back, removal.Object.String())
	}
	detail := fmt.Sprintf("After %d passes there is again something to remove: %s", maxPlans, report.Some(back, 0))
	return []report.Cause{{Code: report.KeepsComingBack, Detail: detail}}
}

// lookAgain is the closing look. It trusts no watch: only a fresh read with nothing left to do lets a run succeed.
func (e *Engine) lookAgain(ctx context.Context, s *workflow.State) {
	e.Close()
	s.News = nil
	p, ok := e.lookOrRepeat(ctx, s, workflow.LookAgain, workflow.CheckLeftovers)
	switch {
	case !ok:
	case len(p.Releases) > 0 || len(p.Refusals) > 0:
		s.Go(workflow.Plan)
	default:
		e.learn(s, p)
		e.conclude(s, p)
		s.Clear = true
		s.Go(workflow.CheckLeftovers)
	}
	e.fit(s)
}
