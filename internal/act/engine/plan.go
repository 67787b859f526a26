package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const (
	// maxPlans bounds how often new work can send a run back to Plan.
	maxPlans = 6
	// maxRejections is about two minutes of tries. An access entry can lag, but not for longer.
	maxRejections = 9
)

// Preview plans a teardown and changes nothing, not even the state.
func (e *Engine) Preview(ctx context.Context, t workflow.Target, declared []chartlist.Entry) (plan.Plan, error) {
	if e.Bounded {
		var cancel context.CancelFunc
		ctx, cancel = e.bound(ctx, t.Deadline, lookTime)
		defer cancel()
	}
	return e.cluster.plan(ctx, plan.Request{Settings: t.Settings, Skipped: t.Overrides.SkipReleases, Declared: declared})
}

// Plan is read-only. It sets out the releases and their order, or refuses. It keeps what progress there is.
func (e *Engine) Plan(ctx context.Context, s *workflow.State, declared []chartlist.Entry) {
	s.Error = nil // from waking the worker
	if p, ok := e.look(ctx, s, workflow.Plan, declared); ok {
		e.Adopt(s, p)
	}
}

// LookAgain is the closing look. Only a fresh plan with nothing in it lets a run succeed.
func (e *Engine) LookAgain(ctx context.Context, s *workflow.State, declared []chartlist.Entry) {
	p, ok := e.look(ctx, s, workflow.LookAgain, declared)
	switch {
	case !ok:
	case len(p.Releases) == 0 && len(p.Refusals) == 0 && !p.GitOps:
		e.noteFindings(s, p)
		s.Cloud.Held, s.Cloud.HeldNodePools = p.Cloud.Held, p.Cloud.HeldNodePools
		s.Clear = true
		s.Go(workflow.CheckLeftovers)
	default:
		s.Go(workflow.Plan)
	}
	e.fit(s)
}

// look takes a plan. If it cannot, it arranges for the action to be repeated for as long as the window lasts.
func (e *Engine) look(ctx context.Context, s *workflow.State, action workflow.Action, declared []chartlist.Entry) (plan.Plan, bool) {
	p, err := e.Preview(ctx, s.Target, declared)
	if errors.Is(err, ErrClusterGone) {
		s.Cloud.ClusterGone = true
		s.Releases = slices.DeleteFunc(s.Releases, func(r workflow.Release) bool { return r.Phase != workflow.Removed })
		e.note(s, report.Note{Kind: report.Warning, Text: "The cluster no longer exists, so only the steps in AWS were taken"})
		err = nil
	}
	if err == nil {
		s.Setbacks = 0
		return p, true
	}
	cause, final := explain(err)
	s.Setbacks++
	pause := max(backoff(s.Setbacks, maxBackoff), time.Second)
	if final || kube.Unauthorized(err) && s.Setbacks > maxRejections || e.Clock.Now().Add(pause).After(s.Target.Deadline) {
		s.Fail(*cause)
		return p, false
	}
	if s.Setbacks == 1 {
		e.Observe(Event{Cause: cause})
	}
	s.Next, s.WaitSeconds = action, int(pause.Seconds())
	return p, false
}

// Adopt makes a plan the state's.
func (e *Engine) Adopt(s *workflow.State, p plan.Plan) {
	defer e.fit(s)
	s.Plans++
	s.Releases = merge(s, p)
	s.GitOps = p.GitOps
	s.Cloud.Going, s.Cloud.Held, s.Cloud.HeldNodePools = p.Cloud.Going, p.Cloud.Held, p.Cloud.HeldNodePools
	e.noteFindings(s, p)

	refusals := p.Refusals
	if s.Plans > maxPlans && (len(p.Releases) > 0 || p.GitOps) {
		var back []string
		for _, r := range p.Releases {
			back = append(back, string(r.ID))
		}
		for _, removal := range p.Removals {
			back = append(back, removal.Object.String())
		}
		refusals = append(refusals, report.Cause{
			Code: report.KeepsComingBack, Detail: fmt.Sprintf("After %d passes there is again something to remove: %s", maxPlans, report.Some(back, 0)),
		})
	}
	if e.Bounded {
		refusals = append(refusals, checkFit(s, p)...)
	}
	if len(refusals) > 0 {
		s.Fail(refusals...)
		return
	}
	s.Go(workflow.CheckProtection)
}

// merge lays out the plan's releases, keeping the progress of those that were already known.
func merge(s *workflow.State, p plan.Plan) []workflow.Release {
	earlier := map[ident.Release]workflow.Release{}
	for _, r := range s.Releases {
		earlier[r.ID] = r
	}
	index := map[ident.Release]int{}
	var releases []workflow.Release
	for i, planned := range p.Releases {
		r := earlier[planned.ID]
		if r.Phase == workflow.Removed { // it is back, or something that it had to leave can now go
			r = workflow.Release{}
			s.Notes = slices.DeleteFunc(s.Notes, func(n report.Note) bool { return n.Release == planned.ID && fate.IsShelterNote(n) })
		}
		r.ID, r.Brief, r.Needs = planned.ID, planned.Brief, nil
		index[r.ID] = i
		releases = append(releases, r)
	}
	for _, edge := range p.Edges {
		from := &releases[index[edge.From]]
		from.Needs = append(from.Needs, index[edge.To])
	}
	// One that is under way and no longer in the plan still has to be seen gone.
	for _, r := range s.Releases {
		if _, planned := index[r.ID]; !planned {
			r.Needs = nil
			releases = append(releases, r)
		}
	}
	return releases
}

// noteFindings takes over a plan's notes, but for its guesses at what the steps will find.
func (e *Engine) noteFindings(s *workflow.State, p plan.Plan) {
	ours := map[report.Note]bool{}
	for _, r := range s.Releases {
		ours[plan.NotInstalled(r.ID)] = true
	}
	stale := func(n report.Note) bool { return ours[n] }
	// This plan says afresh which releases cannot be read.
	s.Notes = slices.DeleteFunc(s.Notes, func(n report.Note) bool { return stale(n) || n.Kind == report.Unchecked && n.Release != "" })
	e.note(s, slices.DeleteFunc(slices.Clone(p.Notes), func(n report.Note) bool { return stale(n) || fate.IsShelterNote(n) })...)
}

// note adds to the report and announces what is new. An object is reported as kept only once.
func (e *Engine) note(s *workflow.State, notes ...report.Note) {
	if fresh := record(s, notes); len(fresh) > 0 {
		e.Observe(Event{Notes: fresh})
	}
}

func record(s *workflow.State, notes []report.Note) (fresh []report.Note) {
	if len(notes) == 0 {
		return nil
	}
	kept := map[string]bool{}
	for _, n := range s.Notes {
		kept[n.Object] = kept[n.Object] || n.Kind == report.Kept && n.Object != ""
	}
	before := len(s.Notes)
	s.Note(slices.DeleteFunc(slices.Clone(notes), func(n report.Note) bool { return n.Kind == report.Kept && kept[n.Object] })...)
	return slices.Clone(s.Notes[before:])
}
