package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Outcome answers a Report event. It calls nothing, so it works however the run ended.
func (e Event) Outcome(now time.Time) Outcome {
	var s State
	if e.State != nil {
		s = *e.State
	}
	if s.Target.Run == "" {
		s.Target.Run, s.Target.Started = e.Execution.Name, e.Execution.StartTime
	}
	if e.Input != nil {
		s.Target.StackID = cmp.Or(s.Target.StackID, e.Input.StackID)
		s.Target.ClusterName = cmp.Or(s.Target.ClusterName, e.Input.ClusterName)
	}
	r := s.Report(now)
	out := Outcome{Succeeded: r.Succeeded, Cause: r.Reason(), Report: r}
	if !r.Succeeded {
		out.Error = r.Causes[0].Code
	}
	return out
}

// Report sums up the state. It succeeds only if the closing look found nothing and nothing failed.
func (s *State) Report(now time.Time) report.Report {
	r := report.Report{
		Version:      report.Version,
		StackID:      s.Target.StackID,
		Cluster:      s.Target.ClusterName,
		Run:          s.Target.Run,
		Started:      s.Target.Started.UTC(),
		Finished:     now.UTC(),
		Notes:        slices.Concat(s.Notes, s.Findings),
		OmittedNotes: s.OmittedNotes + s.OmittedFindings,
		Removed:      s.removals(),
	}
	stuck, held := s.failures()
	for i, release := range s.Releases {
		switch {
		case release.Phase == Removed || release.ID == ident.Cluster && !release.Failed:
		case held[i]:
			r.HeldBack = append(r.HeldBack, release.ID)
		default:
			r.Remaining = append(r.Remaining, release.ID)
		}
	}
	for _, id := range s.LeftRunning { // one that still has its records is not done yet
		if !slices.Contains(r.HeldBack, id) && !slices.Contains(r.Remaining, id) {
			r.LeftRunning = append(r.LeftRunning, id)
		}
	}
	r.Causes = slices.Concat(s.Causes, s.interruption(), stuck)
	if len(r.Causes) == 0 && (!s.Clear || len(r.Remaining) > 0) {
		r.Causes = []report.Cause{{Code: report.OutOfTime, Detail: "The teardown ended before the cluster was seen to be clear"}}
	}
	// Running out of time explains least, and what holds most back explains most.
	weight := func(c report.Cause) int {
		switch {
		case c.Code == report.OutOfTime:
			return -1
		case c.Release == "":
			return len(s.Releases)
		}
		return len(c.HoldsBack)
	}
	slices.SortStableFunc(r.Causes, func(a, b report.Cause) int { return cmp.Compare(weight(b), weight(a)) })
	if r.Succeeded = len(r.Causes) == 0; !r.Succeeded {
		r.Stuck, r.MoreStuck = s.Stuck, s.MoreStuck
		r.Bypass = s.Target.bypass(r)
	}
	return r
}

func (s *State) removals() []report.Removal {
	gone := lists.Except(s.Releases, func(r Release) bool {
		return r.Phase != Removed || r.ID == ident.Cluster || slices.Contains(s.LeftRunning, r.ID)
	})
	slices.SortStableFunc(gone, func(a, b Release) int { return cmp.Compare(a.Ended, b.Ended) })
	var removals []report.Removal
	for _, r := range gone {
		removals = append(removals, report.Removal{Release: r.ID, Seconds: float64(r.Ended-r.Started) / 1000})
	}
	return removals
}

// failures gives each failed release's cause, and folds every release held back under the first that holds it.
func (s *State) failures() (causes []report.Cause, held map[int]bool) {
	held = map[int]bool{}
	later := map[ident.Release][]int{}
	for i, r := range s.Releases {
		for _, earlier := range r.After {
			later[earlier] = append(later[earlier], i)
		}
	}
	for _, r := range s.Releases {
		if !r.Failed {
			continue
		}
		cause := *cmp.Or(r.Cause, &report.Cause{Code: report.OutOfTime})
		if r.ID != ident.Cluster || cause.Release == "" && cause.Object != "" {
			cause.Release = cmp.Or(cause.Release, r.ID)
		}
		for queue := slices.Clone(later[r.ID]); len(queue) > 0; queue = queue[1:] {
			if next := s.Releases[queue[0]]; !held[queue[0]] && next.Open() {
				held[queue[0]] = true
				queue = append(queue, later[next.ID]...)
				cause.HoldsBack = append(cause.HoldsBack, next.ID)
			}
		}
		causes = append(causes, cause)
	}
	return causes, held
}

// interruption explains the endings that the state machine, not a step, decided on.
func (s *State) interruption() []report.Cause {
	switch {
	case s.Error != nil:
		var lambda struct {
			Message string `json:"errorMessage"`
		}
		_ = json.Unmarshal([]byte(s.Error.Cause), &lambda) // only a function's own errors are JSON
		detail := fmt.Sprintf("A task of the workflow kept failing with %s: %s", s.Error.Error, cmp.Or(lambda.Message, s.Error.Cause))
		return []report.Cause{{Code: report.TaskFailed, Detail: report.Clip(detail, report.MaxText)}}
	case s.Installs.OutOfTime:
		return []report.Cause{{
			Code:   report.InstallsRunning,
			Detail: fmt.Sprintf("An install may still be running, and waiting for it would pass the timeout of %s", s.Target.Settings.Timeout),
		}}
	}
	return nil
}
