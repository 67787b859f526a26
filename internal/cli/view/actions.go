package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// maxApart is how many things of one sort get a line each. More share one.
const maxApart = 3

// maxDeletesApart is the same for the deletes that a user may not expect, which most need to be seen by name.
const maxDeletesApart = 10

// writeActions names or counts every action, beginning with those that a user may not expect and cannot undo.
func (w *page) writeActions() {
	unexpected := map[ident.Object]bool{}
	for _, removal := range w.Removals {
		unexpected[removal.Object] = true
	}
	var data, extra, changes, routine []plan.Action
	for _, a := range w.Actions {
		switch removes := a.Verb == plan.Delete || a.Verb == plan.Await || a.Verb == plan.Detach; {
		case removes && a.Data:
			data = append(data, withWayToKeep(a))
		case a.Verb == plan.Detach && a.Code == policy.InManifest:
			changes = append(changes, a)
		case removes && unexpected[a.Object]:
			extra = append(extra, a)
		case removes, isBookkeeping(a):
			routine = append(routine, a)
		default:
			changes = append(changes, a)
		}
	}
	w.section("Data that is deleted", w.actions(data, maxDeletesApart))
	w.section("Also deleted, although no chart holds it", w.actions(extra, maxDeletesApart))
	w.section("Also done", w.actions(changes, maxApart))
	if w.verbose {
		w.section("With the releases", w.actions(routine, 0))
	} else {
		w.section("Deleted with the releases", tally(routine))
	}
}

// withWayToKeep says which chart holds some data, since that goes although the Data setting is keep.
func withWayToKeep(a plan.Action) plan.Action {
	if !a.Data || a.Code != policy.InManifest {
		return a
	}
	_, volume, hasVolume := strings.Cut(a.Reason, "; ")
	switch {
	case hasVolume:
	case a.Object.Kind.Group == "":
		volume = "any volume of it goes with it"
	default:
		volume = "the real " + a.Object.Kind.Kind + " behind it is deleted too, unless its own deletion policy retains that"
	}
	a.Reason = fmt.Sprintf("it is in the chart of %s, and %s. To keep it, use --keep-kind %s or KeepKinds", a.Release, volume, a.Object.Kind)
	return a
}

// verbs has the words for the actions whose reasons do not say what is done.
var verbs = map[plan.Verb]string{
	plan.Detach: "Detach ", plan.RunHook: "Run ", plan.Pause: "Pause ", plan.ScaleToZero: "Scale to zero ",
	plan.StripFinalizer: "Strip a finalizer from ", plan.Annotate: "Annotate ", plan.MarkRunning: "Annotate ", plan.SetDeadline: "Set a deadline on ",
}

// actions gives a line for each, or one for all that have the same sort of reason if there are more than apart of those.
func (w *page) actions(actions []plan.Action, apart int) (lines []string) {
	sortOf := func(a plan.Action) plan.Action {
		sort := plan.Action{Verb: a.Verb, Code: a.Code}
		if a.Data { // so that one bucket is not lost among many claims
			sort.Object.Kind = a.Object.Kind
		}
		return sort
	}
	for _, group := range lists.GroupBy(actions, sortOf) {
		if w.verbose || len(group) <= apart {
			for _, a := range group {
				lines = append(lines, fmt.Sprintf("%s%s: %s", verbs[a.Verb], a.Object, a.Reason))
			}
			continue
		}
		w.folded = true
		lines = append(lines, sumUp(group))
	}
	return lines
}

// sumUp puts actions of one sort on one line. It gives their reason only if they all have the same.
func sumUp(actions []plan.Action) string {
	first := actions[0]
	var objects []string
	var releases []ident.Release
	for _, a := range actions {
		objects, releases = append(objects, a.Object.String()), append(releases, a.Release)
	}
	switch {
	case first.Verb == plan.RunHook:
		return fmt.Sprintf("Run %s, of %s", report.Count(len(actions), "delete hook"), report.Some(slices.Compact(releases), 0))
	case slices.ContainsFunc(actions, func(a plan.Action) bool { return a.Reason != first.Reason }):
		return verbs[first.Verb] + report.Objects(objects)
	}
	return verbs[first.Verb] + report.Objects(objects) + ": " + first.Reason
}

// routineSorts has the words for the deletes that are only counted.
var routineSorts = []struct {
	codes []policy.Code
	words string
}{
	{[]policy.Code{policy.InManifest}, "in their manifests"},
	{[]policy.Code{policy.Record}, "of Helm's records"},
	{[]policy.Code{policy.SpentHook}, "that their hooks made"},
	{[]policy.Code{policy.GoesWithOwner, policy.OwnerGone}, "that deleted objects own"},
	{[]policy.Code{policy.GoesWithHolder}, "inside their Namespaces or of their CRDs"},
}

func tally(actions []plan.Action) []string {
	counts, total := map[policy.Code]int{}, 0
	for _, a := range actions {
		if !isBookkeeping(a) {
			counts[a.Code]++
			total++
		}
	}
	if total == 0 {
		return nil
	}
	var parts []string
	others := total
	for _, sort := range routineSorts {
		n := 0
		for _, code := range sort.codes {
			n += counts[code]
		}
		if others -= n; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, sort.words))
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("%d that go by themselves", others))
	}
	return []string{report.Count(total, "object") + ": " + strings.Join(parts, ", ")}
}

func isBookkeeping(a plan.Action) bool { return a.Verb == plan.Annotate || a.Verb == plan.MarkRunning }
