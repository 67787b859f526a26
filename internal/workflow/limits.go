package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Step Functions allows 256 KiB in a payload, of which the execution's input may take 96.
const (
	// MaxReleases is the most that one execution takes on.
	MaxReleases = 600
	// MaxWaiting is how many of a release's waits the state names.
	MaxWaiting = 3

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
	handleBytes     = 3 << 10
	awaitedBytes    = 2 << 10
	returnBytes     = 2 << 10
	descendantBytes = 4 << 10

	// orderBytes is the part of fixedBytes beyond which the order between releases is kept only in part.
	orderBytes = 8 << 10

	maxRefusals = 12
	// releaseGrowth is what a release's progress adds to its entry.
	releaseGrowth = 64
)

// CheckFit refuses a plan that one execution could not see through.
func (s *State) CheckFit() []report.Cause {
	s.fitOrder()
	bytes := size(s.Releases) + len(s.Releases)*releaseGrowth + size(s.Cloud.Going) + size(s.Cloud.Held) + len(s.Memory.Kept)
	releases := len(lists.Except(s.Releases, func(r Release) bool { return r.ID.Namespace() == "" }))
	cause := report.Cause{Code: report.TooLarge}
	switch {
	case releases > MaxReleases:
		cause.Detail = fmt.Sprintf("There are %d releases to remove, and one execution takes at most %d", releases, MaxReleases)
	case bytes > fixedBytes:
		cause.Detail = fmt.Sprintf("The releases, load balancers and kept objects take %d KiB of state, and one execution has room for %d", bytes>>10, fixedBytes>>10)
	default:
		return nil
	}
	s.Releases, s.Cloud, s.Memory = nil, Cloud{}, Memory{} // or the refusal itself might not get through
	return []report.Cause{cause}
}

// Fit cuts each part of the state down to its share, and gives the notes that the caller has to log.
// A volume's id is lost with the cluster, so of each kind of note those for which aboutVolume holds stay longest.
func (s *State) Fit(aboutVolume func(report.Note) bool) (toLog []report.Note) {
	s.fitCauses()
	s.fitReleases()
	s.fitOrder()
	toLog = slices.Concat(s.fitVolumes(), s.fitMemory())

	named := map[string]bool{}
	toFront(s.Stuck, func(stuck report.Stuck) bool { // so that a cut list still names every finalizer
		first := !named[stuck.Finalizer]
		named[stuck.Finalizer] = true
		return first
	})
	s.MoreStuck += cut(&s.Stuck, stuckBytes)
	toFront(s.News, func(n News) bool { return n.Failed })
	cut(&s.News, newsBytes)
	s.OmittedNotes += cutNotes(&s.Notes, noteBytes, aboutVolume)
	s.OmittedFindings += cutNotes(&s.Findings, findingBytes, aboutVolume)
	return toLog
}

func (s *State) fitCauses() {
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
}

// fitReleases keeps the first releases' causes and waits whole, and shortens the others'.
func (s *State) fitReleases() {
	causes, waiting := 0, 0
	for i := range s.Releases {
		r := &s.Releases[i]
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

// fitOrder shortens the lists of what each release comes after, as an operator does after every app that uses it.
// Each plan works those out again from the cluster. The failed releases stay, since the report says what they hold back.
func (s *State) fitOrder() {
	failed, total := map[ident.Release]bool{}, 0
	for _, r := range s.Releases {
		failed[r.ID] = r.Failed
		total += size(r.After)
	}
	if total <= len(s.Releases)*len("null")+orderBytes {
		return
	}
	for i, r := range s.Releases {
		toFront(r.After, func(id ident.Release) bool { return failed[id] })
		s.Releases[i].After = r.After[:min(len(r.After), MaxWaiting)]
	}
}

// fitVolumes cuts the list of volumes to watch. If the next call starts cold and one that was cut has gone by then,
// nothing could name it any more. So those are logged now, and the report says so.
func (s *State) fitVolumes() (toLog []report.Note) {
	all := s.Memory.Volumes
	toFront(all, func(v Volume) bool { return v.Going })
	cut(&s.Memory.Volumes, volumeBytes)
	for _, v := range all[len(s.Memory.Volumes):] {
		if v.Going {
			toLog = append(toLog, report.Note{Kind: report.Warning, Object: v.Object, Text: "is to be deleted. It will then be " + v.Text})
		}
	}
	if len(toLog) == 0 {
		return nil
	}
	warning := report.Note{Kind: report.Warning, Text: "The plan deletes more volumes than this report has room for. The worker's log names each of them"}
	return append(toLog, s.Note(warning)...)
}

// fitMemory cuts the lists that later calls read, and says so in the report.
func (s *State) fitMemory() (toLog []report.Note) {
	warn := func(omitted int, what, consequence string) {
		if omitted > 0 {
			toLog = append(toLog, s.Note(report.Note{Kind: report.Warning, Text: "The workflow's state has no room for all " + what + ". " + consequence})...)
		}
	}
	warn(cut(&s.Memory.Awaited, awaitedBytes)+cutMap(s.Memory.Descendants, descendantBytes)+cutMap(s.Memory.Ownerless, descendantBytes),
		"that is waited for", "If the worker was restarted, some pods of deleted objects may not have been waited for")
	warn(cut(&s.Cloud.Volumes, handleBytes)+cut(&s.Cloud.Snapshots, handleBytes),
		"kept volumes", "The list of what still costs money may lack some that have no tag of the cluster")
	warn(cut(&s.Memory.Refused, returnBytes)+cutMap(s.Memory.Returns, returnBytes),
		"objects that resisted a change", "Some were tried again")
	return toLog
}

// cutNotes drops the least surprising notes until the rest fit, and counts them.
func cutNotes(notes *[]report.Note, room int, prefer func(report.Note) bool) (omitted int) {
	if size(*notes) <= room {
		return 0
	}
	toFront(*notes, prefer)
	priority := []report.NoteKind{report.Overridden, report.Unchecked, report.Warning, report.Changed, report.Kept}
	slices.SortStableFunc(*notes, func(a, b report.Note) int { return slices.Index(priority, a.Kind) - slices.Index(priority, b.Kind) })
	return cut(notes, room)
}

// cut keeps as many of the first items as fit, and counts the rest.
func cut[T any](items *[]T, room int) (omitted int) {
	all := *items
	for i, item := range all {
		if room -= size(item) + len(","); room < len("[]") {
			*items = all[:i]
			return len(all) - i
		}
	}
	return 0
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

// toFront moves the items that have to survive a cut to the front, and otherwise keeps the order.
func toFront[T any](items []T, matters func(T) bool) {
	var first, rest []T
	for _, item := range items {
		if matters(item) {
			first = append(first, item)
		} else {
			rest = append(rest, item)
		}
	}
	copy(items, append(first, rest...))
}

func size(v any) int {
	data, _ := json.Marshal(v) // plain data
	return len(data)
}
