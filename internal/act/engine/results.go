package engine

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// update stores a release's progress, and announces its end.
func (e *Engine) update(s *workflow.State, i int, r workflow.Release) {
	if !r.Open() {
		r.Ended = max(s.Target.Offset(e.Clock.Now()), r.Started)
		done := workflow.Release{ID: r.ID, Phase: r.Phase, Started: r.Started, Ended: r.Ended}
		if r.Failed {
			done.Failed, done.Cause, done.Needs, done.Brief = true, r.Cause, r.Needs, r.Brief
		}
		r = done
		e.Observe(Event{Release: r.ID, Phase: r.Phase, Failed: r.Failed, Cause: r.Cause})
	}
	s.Releases[i] = r
}

// absorb applies the Map's results.
func (e *Engine) absorb(s *workflow.State) {
	now := e.Clock.Now()
	for _, result := range s.Results {
		i := slices.IndexFunc(s.Releases, func(r workflow.Release) bool { return r.ID == result.Release && r.Open() })
		if i < 0 {
			continue
		}
		r := s.Releases[i]
		record(s, result.Notes) // the step has announced them
		s.OmittedNotes += result.OmittedNotes
		if result.TaskError != "" {
			s.Steps++ // its retries and its catch can double an iteration's events
			result.Cause = &report.Cause{Code: report.TaskFailed, Detail: "the worker failed with " + report.Clip(result.TaskError, 100)}
		}
		progress(&r, result.Phase)
		if result.Cause != nil {
			r.Setbacks++
			r.NotBefore = notBefore(s.Target, now, backoff(2*r.Setbacks-1, maxStepBackoff))
			r.Failed = result.Final
			e.setBack(&r, result.Cause)
		} else {
			r.Setbacks, r.Cause, r.NotBefore = 0, nil, 0
		}
		if result.Swept {
			r.Sweeps++
			r.NotBefore = max(r.NotBefore, notBefore(s.Target, now, settling(r.Sweeps, result.Settle)))
		}
		e.update(s, i, r)
	}
	s.Work, s.Results = nil, nil
}

func settling(sweeps int, long bool) time.Duration {
	wait := settleTime
	if long {
		wait = longSettleTime
	}
	if sweeps > 1 {
		wait = max(wait, backoff(sweeps-1, maxBackoff))
	}
	return wait
}

// progress moves a release on. It never moves one back, so that objects which return count as sweeps.
func progress(r *workflow.Release, phase workflow.Phase) {
	if r.Phase.Before(phase) {
		r.Phase, r.Sweeps = phase, 0
	}
}

// setBack records an error, and announces it unless it is the same as before.
func (e *Engine) setBack(r *workflow.Release, cause *report.Cause) {
	same := r.Cause != nil && r.Cause.Code == cause.Code && (r.Cause.Detail == "" || r.Cause.Object == cause.Object && r.Cause.Detail == cause.Detail)
	r.Cause = cause
	if !same && !r.Failed {
		e.Observe(Event{Release: r.ID, Phase: r.Phase, Cause: cause})
	}
}
