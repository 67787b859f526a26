package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/mirror"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// observe gives the cluster as it is now. It reads all of it again only if the mirror may have fallen behind.
func (e *Engine) observe(ctx context.Context, s *workflow.State) (*graph.Model, error) {
	t, began := s.Target, time.Now()
	e.records.Selects = func(id ident.Release) bool {
		return t.Settings.Scope == settings.ScopeAll || slices.ContainsFunc(e.ChartList, func(entry chartlist.Entry) bool { return entry.ID() == id })
	}
	if e.mirror != nil && time.Now().After(e.trustedUntil) {
		e.Close()
	}
	if e.mirror == nil {
		if err := e.load(ctx, t); err != nil {
			return nil, err
		}
	}
	known := graph.Known{Manifests: e.Manifests, Descendants: e.cache.descendants}
	for _, r := range s.Releases {
		known.Removing = append(known.Removing, r.ID)
	}
	select {
	case <-e.mirror.Changed(): // this model will show that change, so it is no reason for another
	default:
	}
	m, err := e.mirror.Model(known)
	if err != nil {
		e.Close()
		return nil, err
	}
	s.Setbacks, s.Blind = 0, 0
	s.Memory.FirstLook = cmp.Or(s.Memory.FirstLook, t.Offset(began))
	return m, nil
}

func (e *Engine) connect(ctx context.Context) error {
	if e.api != nil {
		return nil
	}
	api, err := e.Connect(ctx)
	if err == nil {
		e.api = api
	}
	return err
}

func (e *Engine) load(ctx context.Context, t workflow.Target) (err error) {
	if e.Bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, clamp(time.Until(t.Deadline), leastLookTime, lookTime))
		defer cancel()
	}
	if err := e.connect(ctx); err != nil {
		return err
	}
	if e.mirror, err = mirror.Load(ctx, e.api, &e.records); err != nil {
		e.api = nil // so that EKS is asked whether the cluster still exists
	}
	e.trustedUntil = time.Now().Add(unwatchedTime)
	return err
}

// follow keeps the mirror current. A Lambda's sandbox is frozen between calls, so that lasts only a little beyond each.
func (e *Engine) follow() {
	if e.mirror != nil {
		e.mirror.Follow()
		e.trustedUntil = time.Now().Add(frozenTime)
	}
}

// clusterGone ends the work in a cluster that no longer exists.
func (e *Engine) clusterGone(s *workflow.State) {
	s.Cloud.ClusterGone = true
	s.Cloud.Held, s.Cloud.HeldNodePools = nil, nil
	s.Releases = slices.DeleteFunc(s.Releases, func(r workflow.Release) bool { return r.Phase != workflow.Removed || r.ID == ident.Cluster })
	s.Setbacks, s.Blind, s.MustQuiesce, s.Enforcing, s.LeftRunning = 0, 0, false, false, nil
	s.Findings = slices.DeleteFunc(s.Findings, func(n report.Note) bool { return !aboutVolume(n) })
	s.Notes, s.OmittedFindings = slices.DeleteFunc(s.Notes, plan.IsPolicyNote), 0
	e.note(s, report.Note{Kind: report.Warning, Text: "The cluster no longer exists, so only the steps in AWS were taken"})
}

// setBack takes in a failure to read the cluster. It gives the pause before the next try, or fails the run if the
// failure will not pass, or has lasted for as long as patience.
func (e *Engine) setBack(s *workflow.State, err error, patience time.Duration) (pause time.Duration, retry bool) {
	cause, final := explain(err)
	now := time.Now()
	if s.Setbacks++; s.Setbacks == 1 {
		s.Blind = s.Target.Offset(now)
	}
	if kube.Unauthorized(err) || cause.Code == report.LoginFailed {
		patience = min(patience, loginPatience)
	}
	pause = backoff(errorPause, s.Setbacks)
	if next := now.Add(pause); final || next.After(s.Target.Deadline) || next.Sub(s.Target.Time(s.Blind)) > patience {
		s.Fail(*cause)
		return 0, false
	}
	if s.Setbacks == 1 {
		e.Observe(Event{Cause: cause})
	}
	return pause, true
}

// explain gives an error's cause, and whether trying again is pointless.
func explain(err error) (cause *report.Cause, final bool) {
	c := kube.CauseOf(err)
	return &c, c.Code == report.AccessDenied && !kube.Unauthorized(err)
}

func isGone(err error) bool { return errors.Is(err, ErrClusterGone) }

// awaited lists the objects whose change can let a plan go on. The rest of a busy cluster is looked at when idleTime has passed.
// It is nil if some wait names no object, since any change may then end it.
func awaited(p plan.Plan) sets.Set[ident.Object] {
	ids := sets.New[ident.Object]()
	for _, release := range p.Releases {
		for _, step := range release.Steps {
			ids.Insert(step.ID)
		}
		for _, w := range release.Waits {
			if w.Object != nil {
				ids.Insert(w.Object.ID)
			} else if w.Until.IsZero() {
				return nil
			}
		}
	}
	return ids
}

// refreshed lists afresh the kinds that a release waits for: less and less often while it waits, and once its time is up.
// It reports whether it did, in which case the plan may be out of date.
func (r *round) refreshed(ctx context.Context, state *workflow.Release, waits []plan.Wait, deadline time.Time) (did bool) {
	now, began := time.Now(), r.s.Target.Time(state.Active)
	since := now.Add(-max(refreshTime, now.Sub(began)/2))
	switch {
	case !now.Before(deadline):
		since = slices.MaxFunc([]time.Time{deadline.Add(-graceTime), r.lastStep[state.ID]}, time.Time.Compare)
	case since.Before(began):
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, r.requestsEnd())
	defer cancel()
	for _, w := range foremost(waits) {
		if w.Object != nil && r.mirror.Refresh(ctx, w.Object.ID.Kind, since) {
			did, r.wakeAt = true, now
		}
	}
	return did
}
