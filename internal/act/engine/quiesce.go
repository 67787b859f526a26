package engine

import (
	"context"
	"errors"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Quiesce stops what would undo the teardown. It covers all releases, so it has the whole window, and
// asks to be repeated each minute until it is done.
func (e *Engine) Quiesce(ctx context.Context, s *workflow.State) {
	defer e.fit(s)
	s.Go(workflow.Deregister)
	if s.Cloud.ClusterGone || !s.GitOps && len(s.Target.Settings.Quiesce) == 0 {
		return
	}
	round, cancel := e.within(ctx, roundTime)
	defer cancel()
	sweeps := map[ident.Object]int{}
	for failures := 0; round.Err() == nil; {
		done, err := e.quiesceOnce(round, s, sweeps)
		if done {
			return
		}
		if err == nil || round.Err() != nil {
			continue
		}
		cause, final := explain(err)
		if final || !e.Clock.Now().Before(s.Target.Deadline) {
			s.Fail(*cause)
			return
		}
		if failures++; failures == 1 {
			e.Observe(Event{Cause: cause})
		}
		e.sleep(round, min(backoff(failures, maxBackoff), s.Target.Deadline.Sub(e.Clock.Now())))
	}
	s.Go(workflow.Quiesce)
}

func (e *Engine) quiesceOnce(round context.Context, s *workflow.State, sweeps map[ident.Object]int) (done bool, err error) {
	ctx, cancel := e.bound(round, s.Target.Deadline, stepTime)
	defer cancel()
	move, err := e.cluster.quiesce(ctx, s)
	if err != nil {
		return false, err
	} else if move.Phase == workflow.Removed {
		if s.Plans == 1 { // later, what is missing may have gone with its release
			e.note(s, move.Notes...)
		}
		return true, nil
	}
	left := s.Target.Deadline.Sub(e.Clock.Now())
	switch first := move.Objects[0].ID; {
	case move.Waits() && left <= 0:
		s.Fail(e.cluster.diagnose(ctx, newDoctor(s), move))
		return true, nil
	case move.Waits():
		e.Observe(Event{Waiting: names(move.Objects)})
		e.await(round, move, e.Clock.Now().Sub(s.Target.Started), left)
	case sweeps[first] >= maxSweeps:
		s.Fail(*comesBack(move))
		return true, nil
	default:
		if err = move.Do(ctx); errors.Is(err, kube.ErrChanged) && left > 0 {
			return false, nil
		} else if err == nil {
			e.note(s, move.Notes...)
			sweeps[first]++
			e.sleep(round, time.Duration(sweeps[first]-1)*firstBackoff)
		}
	}
	return false, err
}
