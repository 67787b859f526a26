package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Step Functions allows 256 KiB in a payload, of which the execution's input may take 96.
const (
	// MaxReleases is the most that one execution takes on.
	MaxReleases = 600

	// What the state may hold: the releases, the load balancers and the kept objects' fingerprints,
	fixedBytes = 88 << 10
	// and then, at most, each of the parts that can be cut short.
	fullCauseBytes  = 8 << 10
	shortCauseBytes = 4 << 10
	waitingBytes    = 4 << 10
	stuckBytes      = 8 << 10
	newsBytes       = 4 << 10
	noteBytes       = 8 << 10
	findingBytes    = 10 << 10
	volumeBytes     = 6 << 10
	handleBytes     = 4 << 10
	awaitedBytes    = 2 << 10
	returnBytes     = 2 << 10
	descendantBytes = 4 << 10

	// orderBytes is the part of fixedBytes beyond which the order between releases is kept only in part.
	orderBytes = 8 << 10

	maxRefusals = 12
	// releaseGrowth is what a release's progress adds to its entry.
	releaseGrowth = 64
)

func size(v any) int {
	data, _ := json.Marshal(v) // plain data
	return len(data)
}

// checkFit refuses a plan that one execution could not see through.
func (e *Engine) checkFit(s *workflow.State) []report.Cause {
	if !e.Bounded {
		return nil
	}
	fitOrder(s)
	bytes := size(s.Releases) + len(s.Releases)*releaseGrowth + size(s.Cloud.Going) + size(s.Cloud.Held) + len(s.Memory.Kept)
	releases := len(slices.DeleteFunc(slices.Clone(s.Releases), func(r workflow.Release) bool { return r.ID.Namespace() == "" }))
	var cause report.Cause
	switch {
	case releases > MaxReleases:
		cause.Detail = fmt.Sprintf("There are %d releases to remove, and one execution takes at most %d", releases, MaxReleases)
	case bytes > fixedBytes:
		cause.Detail = fmt.Sprintf("The releases, load balancers and kept objects take %d KiB of state, and one execution has room for %d", bytes>>10, fixedBytes>>10)
	default:
		return nil
	}
	cause.Code = report.TooLarge
	s.Releases, s.Cloud, s.Memory = nil, workflow.Cloud{}, workflow.Memory{} // or the refusal itself might not get through
	return []report.Cause{cause}
}

// fitOrder shortens the lists of what each release comes after, as an operator does after every app that uses it.
// Each plan works those out again from the cluster. The failed releases stay, since the report says what they hold back.
func fitOrder(s *workflow.State) {
	failed, total := sets.New[ident.Release](), 0
	for _, r := range s.Releases {
		if total += size(r.After); r.Failed {
			failed.Insert(r.ID)
		}
	}
	if total <= len(s.Releases)*len("null")+orderBytes {
		return
	}
	for i := range s.Releases {
		after := s.Releases[i].After
		slices.SortStableFunc(after, func(a, b ident.Release) int { return compareFlags(failed.Has(b), failed.Has(a)) })
		s.Releases[i].After = after[:min(len(after), maxWaiting)]
	}
}

// fit cuts each part of the state down to its share. The worker's log has all of it.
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
	fitReleases(s.Releases)
	fitOrder(s)

	e.fitVolumes(s)

	var more, notes, findings int
	s.Stuck, more = cut(oneOfEachFirst(s.Stuck), stuckBytes)
	s.MoreStuck += more
	slices.SortStableFunc(s.News, func(a, b workflow.News) int { return compareFlags(b.Failed, a.Failed) })
	s.News, _ = cut(s.News, newsBytes)
	e.fitMemory(s)
	s.Notes, notes = cutNotes(s.Notes, noteBytes)
	s.OmittedNotes += notes
	s.Findings, findings = cutNotes(s.Findings, findingBytes)
	s.OmittedFindings = findings // every plan finds them again
}

// fitMemory cuts the lists that only a call in a new process reads, and says so in the report.
func (e *Engine) fitMemory(s *workflow.State) {
	var awaited, refused, volumes, snapshots int
	s.Memory.Refused, refused = cut(s.Memory.Refused, returnBytes)
	s.Memory.Awaited, awaited = cut(s.Memory.Awaited, awaitedBytes)
	s.Cloud.Volumes, volumes = cut(s.Cloud.Volumes, handleBytes)
	s.Cloud.Snapshots, snapshots = cut(s.Cloud.Snapshots, handleBytes)
	descendants := cutMap(s.Memory.Descendants, descendantBytes) + cutMap(s.Memory.Ownerless, descendantBytes)
	warn := func(omitted int, what, consequence string) {
		if omitted > 0 {
			e.note(s, report.Note{Kind: report.Warning, Text: "The workflow's state has no room for all " + what + ". " + consequence})
		}
	}
	warn(awaited+descendants, "that is waited for", "If the worker was restarted, some pods of deleted objects may not have been waited for")
	warn(volumes+snapshots, "kept volumes", "The list of what still costs money may lack some that have no tag of the cluster")
	warn(refused+cutMap(s.Memory.Returns, returnBytes), "objects that resisted a change", "Some were tried again")
}

// cutMap keeps as many of a map's entries as fit, and counts the rest.
func cutMap[K cmp.Ordered, V any](entries map[K]V, room int) (omitted int) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if need := size(key) + size(entries[key]); need <= room {
			room -= need
		} else {
			delete(entries, key)
			omitted++
		}
	}
	return omitted
}

// fitVolumes cuts the list of volumes to watch. If the next call starts cold and one that was cut has gone by then,
// nothing could name it any more. So those are logged now, and the report says so.
func (e *Engine) fitVolumes(s *workflow.State) {
	kept, _ := cut(s.Memory.Volumes, volumeBytes)
	var unwatched []report.Note
	for _, n := range s.Memory.Volumes[len(kept):] {
		if e.memory.goingVolumes.Has(n.Object) {
			unwatched = append(unwatched, report.Note{Kind: report.Warning, Object: n.Object, Text: "is to be deleted. It will then be " + n.Text})
		}
	}
	s.Memory.Volumes = kept
	if len(unwatched) > 0 {
		e.Observe(Event{Notes: unwatched})
		e.note(s, report.Note{Kind: report.Warning, Text: "The plan deletes more volumes than this report has room for. The worker's log names each of them"})
	}
}

func compareFlags(a, b bool) int {
	numbers := map[bool]int{true: 1}
	return cmp.Compare(numbers[a], numbers[b])
}

// fitReleases keeps the first releases' causes and waits whole, and shortens the others'.
func fitReleases(releases []workflow.Release) {
	causes, waiting := 0, 0
	for i := range releases {
		r := &releases[i]
		switch c := r.Cause; {
		case c == nil:
		case causes > fullCauseBytes+shortCauseBytes:
			r.Cause = &report.Cause{Code: c.Code}
		case causes > fullCauseBytes:
			r.Cause = &report.Cause{Code: c.Code, Object: c.Object, ServedBy: c.ServedBy}
		}
		if r.Cause != nil {
			causes += size(r.Cause)
		}
		if waiting > waitingBytes {
			r.Waiting, r.MoreWaiting = nil, 0
		} else if len(r.Waiting) > 0 {
			waiting += size(r.Waiting)
		}
	}
}

// oneOfEachFirst moves the first entry for each finalizer to the front, so that a cut list still names them all.
func oneOfEachFirst(stuck []report.Stuck) []report.Stuck {
	var first, rest []report.Stuck
	seen := map[string]bool{}
	for _, s := range stuck {
		if seen[s.Finalizer] {
			rest = append(rest, s)
		} else {
			first, seen[s.Finalizer] = append(first, s), true
		}
	}
	return append(first, rest...)
}

// cut keeps as many of the first items as fit, and counts the rest.
func cut[T any](items []T, room int) (kept []T, omitted int) {
	for i, item := range items {
		if room -= size(item) + len(","); room < len("[]") {
			return items[:i], len(items) - i
		}
	}
	return items, 0
}

// cutNotes drops the least surprising notes until the rest fit. A volume's id is lost with the cluster, so those stay longest.
func cutNotes(notes []report.Note, room int) (kept []report.Note, omitted int) {
	if size(notes) <= room {
		return notes, 0
	}
	priority := []report.NoteKind{report.Overridden, report.Unchecked, report.Warning, report.Changed, report.Kept}
	slices.SortStableFunc(notes, func(a, b report.Note) int {
		return cmp.Or(cmp.Compare(slices.Index(priority, a.Kind), slices.Index(priority, b.Kind)), compareFlags(aboutVolume(b), aboutVolume(a)))
	})
	return cut(notes, room)
}
