package oracle

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

func (t *trial) checkReport() {
	text, _ := json.Marshal(t.Reports) // plain data
	if strings.Contains(string(text), simgen.PlantedValue) {
		t.find(Truthful, "it repeats a chart value")
	}
	if t.report.Succeeded != (len(t.report.Causes) == 0) {
		t.find(Truthful, "succeeded is %t, with %d causes", t.report.Succeeded, len(t.report.Causes))
	}
	t.checkReleasesReported()
	for _, note := range t.report.Notes {
		if note.Kind == report.Kept {
			t.checkKept(note)
		}
	}
	if t.report.Succeeded {
		t.checkNamed(string(text))
	}
}

func (t *trial) checkReleasesReported() {
	for _, removal := range t.report.Removed {
		for _, o := range t.Before {
			remains := t.fact(o).Release == removal.Release && t.of(o).fate == goes && t.after.byUID[o.UID] != nil
			if remains && !isNamespaceDefault(o) && !slices.ContainsFunc(t.contents(o), t.isPassedOver) {
				t.find(Truthful, "%s is called removed, but %s is there", removal.Release, o)
			}
		}
	}
	for _, id := range t.report.LeftRunning {
		t.checkLeftRunning(id)
	}
	for _, id := range t.report.HeldBack {
		if len(t.before.records(id)) > 0 && len(t.after.records(id)) == 0 {
			t.find(Truthful, "%s is called held back, but it has no records", id)
		}
	}
	for _, r := range t.Releases {
		went := len(t.before.records(r.ID)) > 0 && len(t.after.records(r.ID)) == 0
		if went && !t.callsRemoved(r.ID) && !slices.Contains(t.report.LeftRunning, r.ID) && len(t.Reports) == 1 && t.report.Succeeded {
			t.find(Truthful, "%s went, but is not called removed", r.ID)
		}
		if t.callsRemoved(r.ID) && !slices.ContainsFunc(t.expectation, func(e *reading) bool { return !e.running.Has(r.ID) }) {
			t.find(Truthful, "%s is called removed, but it is left running", r.ID)
		}
	}
}

func (t *trial) callsRemoved(id ident.Release) bool {
	return slices.ContainsFunc(t.report.Removed, func(removal report.Removal) bool { return removal.Release == id })
}

// checkLeftRunning requires that something which is still there may need the release, and that the report says so.
func (t *trial) checkLeftRunning(id ident.Release) {
	if t.callsRemoved(id) {
		t.find(Truthful, "%s is called both removed and left running", id)
	}
	if !t.report.Succeeded {
		return
	}
	if !slices.ContainsFunc(t.report.Notes, func(n report.Note) bool {
		return n.Kind == report.Kept && n.Release == id && strings.HasPrefix(n.Text, "left running")
	}) {
		t.find(Truthful, "no note says why %s is left running", id)
	}
	cautious := &reading{picture: t.after, cautious: true}
	holds := func(workload ident.Object) bool {
		return t.after.byID[workload] != nil && t.fact(t.after.top(t.after.byID[workload])).Release == id
	}
	if !slices.ContainsFunc(t.After, func(o *sim.Object) bool { return slices.ContainsFunc(cautious.controllersOf(o), holds) }) {
		t.find(Complete, "%s is left running, but nothing that remains needs it", id)
	}
}

func (t *trial) checkKept(note report.Note) {
	named := func(o *sim.Object) bool { return o.ID.String() == note.Object }
	justDeleted := func(o *sim.Object) bool {
		doomed, deleted := t.doomed[o.UID]
		return named(o) && deleted && t.isErased(o) && t.report.Finished.Sub(doomed.At) < notice
	}
	if slices.ContainsFunc(t.objects, justDeleted) {
		return
	}
	i := slices.IndexFunc(t.After, named)
	if i >= 0 && t.After[i].Terminating() || i < 0 && slices.ContainsFunc(t.objects, named) {
		t.find(Truthful, "%s is called kept, but it was deleted: %s", note.Object, note.Text)
	}
}

// checkNamed requires a successful report to name the volumes that went, and in scope all whatever may still cost money.
func (t *trial) checkNamed(text string) {
	for _, o := range t.Before {
		left, isVolume := t.after.byUID[o.UID] != nil, handleOf(o) != ""
		switch {
		case isVolume && !left && (len(t.Reports) > 1 || !t.all() && t.isErased(t.claimOf(o))):
			// An interrupted attempt may not have seen it go, and nothing shows which claims an unknown operator erases.
		case isVolume && (!left || t.all()):
			if !strings.Contains(text, handleOf(o)) {
				t.find(Truthful, "it does not name the volume %s (left: %t)", handleOf(o), left)
			}
		case !left || !t.all() || t.isOfKeptRelease(o) || t.fact(o).Follows.Name != "" || o.ID.Kind == object.PVC || o.ID.Kind == object.Node:
		case slices.ContainsFunc(t.candidates(o), func(c *simgen.Controller) bool { return c.Finalizer != "" }):
			if !strings.Contains(text, o.ID.Path()) && !t.isPassedOver(o) {
				t.find(Truthful, "it does not name %s, which is left with a controller's finalizer", o)
			}
		}
	}
}
