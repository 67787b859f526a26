package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Step Functions allows 256 KiB in a payload and 25,000 events in a history.
const (
	// MaxReleases is the most that one execution takes on.
	MaxReleases = 600
	// maxWork is how many iterations an inline Map runs at once.
	maxWork = 40

	// What the state may hold. The rest of a payload is for the input, or for one round's results.
	graphBytes      = 112 << 10
	fullCauseBytes  = 16 << 10
	shortCauseBytes = 8 << 10
	noteBytes       = 16 << 10
	resultNoteBytes = 1 << 10
	// releaseGrowth is what a release's progress adds to its entry.
	releaseGrowth = 110
	maxRefusals   = 12

	// The events of one round (Advance, its Choice and the Map), and of one iteration.
	roundEvents = 11
	stepEvents  = 9
	// plannedEvents leaves room for retries, and spentEvents for the closing steps and the report.
	plannedEvents = 21_000
	spentEvents   = 23_000
)

func size(v any) int {
	data, _ := json.Marshal(v) // plain data
	return len(data)
}

// checkFit refuses a plan that one execution could not see through.
func checkFit(s *workflow.State, p plan.Plan) []report.Cause {
	steps, longest := 0, 0
	depth := make([]int, len(p.Releases)) // s.Releases begins with these, in this order
	for i, r := range p.Releases {
		steps += r.Steps
		depth[i] += r.Steps
		longest = max(longest, depth[i])
		for _, need := range s.Releases[i].Needs {
			depth[need] = max(depth[need], depth[i])
		}
	}
	events := spent(s) + steps*stepEvents + max(longest, steps/maxWork)*roundEvents
	bytes := size(s.Releases) + len(p.Releases)*releaseGrowth + size(s.Cloud)

	var detail string
	switch {
	case len(p.Releases) > MaxReleases:
		detail = fmt.Sprintf("There are %d releases to remove, and one execution takes at most %d", len(p.Releases), MaxReleases)
	case events > plannedEvents:
		detail = fmt.Sprintf("Removing these releases in this order takes about %d history events, and one execution has room for %d", events, plannedEvents)
	case bytes > graphBytes:
		detail = fmt.Sprintf("These releases and their order take %d KiB of state, and one execution has room for %d", bytes>>10, graphBytes>>10)
	default:
		return nil
	}
	s.Releases, s.Cloud = nil, workflow.Cloud{} // or the refusal itself might not get through
	return []report.Cause{{Code: report.TooLarge, Detail: detail}}
}

func spent(s *workflow.State) int { return s.Rounds*roundEvents + s.Steps*stepEvents }

// giveUpOnHistory ends a run while there is still room for its report. If errors used up the room, they are the cause.
func (e *Engine) giveUpOnHistory(s *workflow.State) {
	const full = "The execution's history is nearly full"
	for i, r := range s.Releases {
		if r.Open() && r.Cause != nil {
			r.Failed = true
			e.update(s, i, r)
		}
	}
	if slices.ContainsFunc(s.Releases, func(r workflow.Release) bool { return r.Failed }) {
		e.note(s, report.Note{Kind: report.Warning, Text: full + ", so the teardown ended early"})
		s.Go(workflow.Report)
		return
	}
	s.Fail(report.Cause{Code: report.TooLarge, Detail: full, Next: "remember that each attempt goes on from the last,"})
}

// fit cuts causes and notes down to their share of the state. Early causes stay whole.
func (e *Engine) fit(s *workflow.State) {
	if !e.Bounded {
		return
	}
	if extra := len(s.Causes) - maxRefusals; extra > 0 {
		s.Causes = s.Causes[:maxRefusals]
		s.Causes[maxRefusals-1].More += extra
	}
	for i := range s.Causes {
		c := &s.Causes[i]
		if extra := len(c.Others) - report.MaxNamed; extra > 0 {
			c.Others, c.More = c.Others[:report.MaxNamed], c.More+extra
		}
	}
	used := 0
	for i := range s.Releases {
		switch c := s.Releases[i].Cause; {
		case c == nil:
			continue
		case used > fullCauseBytes+shortCauseBytes:
			s.Releases[i].Cause = &report.Cause{Code: c.Code}
		case used > fullCauseBytes:
			s.Releases[i].Cause = &report.Cause{Code: c.Code, Object: c.Object, ServedBy: c.ServedBy}
		}
		used += size(s.Releases[i].Cause)
	}
	var omitted int
	s.Notes, omitted = fitNotes(s.Notes, noteBytes)
	s.OmittedNotes += omitted
}

// fitNotes drops the least surprising notes until the rest fit.
func fitNotes(notes []report.Note, room int) (kept []report.Note, omitted int) {
	if size(notes) <= room {
		return notes, 0
	}
	priority := []report.NoteKind{report.Overridden, report.Unchecked, report.Changed, report.Kept, report.Warning}
	slices.SortStableFunc(notes, func(a, b report.Note) int {
		return cmp.Compare(slices.Index(priority, a.Kind), slices.Index(priority, b.Kind))
	})
	for i, n := range notes {
		if room -= size(n) + len(","); room < len("[]") {
			return notes[:i], len(notes) - i
		}
	}
	return notes, 0
}
