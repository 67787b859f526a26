package oracle

import (
	"encoding/json"
	"slices"
	"strings"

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
			if t.full.fact(o).Release == removal.Release && t.of(o).fate == goes && t.after.byUID[o.UID] != nil {
				t.find(Truthful, "%s is called removed, but %s is there", removal.Release, o)
			}
		}
	}
	for _, id := range t.report.HeldBack {
		if len(t.first.records(id)) > 0 && len(t.after.records(id)) == 0 {
			t.find(Truthful, "%s is called held back, but it has no records", id)
		}
	}
	for _, r := range t.full.Releases {
		went := len(t.first.records(r.ID)) > 0 && len(t.after.records(r.ID)) == 0
		named := slices.ContainsFunc(t.report.Removed, func(removal report.Removal) bool { return removal.Release == r.ID })
		if went && !named && len(t.Reports) == 1 && t.report.Succeeded {
			t.find(Truthful, "%s went, but is not called removed", r.ID)
		}
	}
}

func (t *trial) checkKept(note report.Note) {
	named := func(o *sim.Object) bool { return o.ID.String() == note.Object }
	i := slices.IndexFunc(t.After, named)
	if i >= 0 && t.After[i].Terminating() || i < 0 && slices.ContainsFunc(t.full.objects, named) {
		t.find(Truthful, "%s is called kept, but it was deleted: %s", note.Object, note.Text)
	}
}

// checkNamed requires a successful report to name the volumes that went, and in scope all whatever may still cost money.
func (t *trial) checkNamed(text string) {
	for _, o := range t.Before {
		left, v := t.after.byUID[o.UID] != nil, t.of(o)
		switch {
		case o.ID.Kind == object.PV && !left && len(t.Reports) > 1:
			// An interrupted attempt may not have seen it go.
		case o.ID.Kind == object.PV && (!left || t.full.all()):
			if !strings.Contains(text, handleOf(o)) {
				t.find(Truthful, "it does not name the volume %s (left: %t)", handleOf(o), left)
			}
		case !left || !t.full.all() || v == notSelected || v == skipped || o.ID.Kind == object.PVC || o.ID.Kind == object.Node:
		case slices.ContainsFunc(t.full.candidates(o), func(c *simgen.Controller) bool { return c.Finalizer != "" }):
			if !strings.Contains(text, o.ID.Path()) && !t.isPassedOver(o) {
				t.find(Truthful, "it does not name %s, which is left with a controller's finalizer", o)
			}
		}
	}
}
