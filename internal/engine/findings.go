package engine

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// note records what the teardown itself did, and announces it.
func (e *Engine) note(s *workflow.State, notes ...report.Note) {
	if len(notes) > 0 {
		e.announceNotes(s.Note(notes...))
	}
}

func (e *Engine) announceNotes(notes []report.Note) {
	if len(notes) > 0 {
		e.Observe(Event{Notes: notes})
	}
}

// subject is what a finding is about. Only the first finding about each is kept: it was made with the most evidence.
func subject(n report.Note) report.Note {
	switch {
	case n.Object != "":
		n.Release, n.Text = "", ""
	case n.Kind == report.Kept:
		n.Text = ""
	}
	return n
}

// addFindings takes in a plan's notes. A warning that is about no one object counts only from the first plan, since
// a later one would warn of what the teardown has done: that a declared release is not installed, for example.
// A warning about what a delete leads to is recorded for good, since it is still true once that object has gone.
func (e *Engine) addFindings(s *workflow.State, p plan.Plan) {
	aboutToGo, removed := sets.New[string](), sets.New[string]()
	for _, o := range p.Decisions().Going {
		name := o.ID.String()
		if !o.Terminating() {
			aboutToGo.Insert(name)
		}
		if p.Decisions().Why(o) != policy.AlreadyDeleting {
			removed.Insert(name)
		}
	}
	s.Findings, s.OmittedFindings = withoutOutdated(s.Findings, p.Notes), 0 // every plan finds the omitted ones again
	known := make(map[report.Note]bool, len(s.Findings))
	for _, n := range slices.Concat(s.Findings, s.Notes) {
		known[subject(n)] = true
	}
	var fresh, lasting []report.Note
	for _, n := range p.Notes {
		switch {
		case known[subject(n)], n.Kind == report.Warning && n.Object == "" && s.Plans > 0:
		case n.Kind == report.Warning && aboutToGo.Has(n.Object):
			lasting = append(lasting, n)
		default:
			fresh = append(fresh, n)
		}
		known[subject(n)] = true
	}
	e.note(s, lasting...)
	e.announceNotes(fresh)
	// What the teardown now removes is no longer kept. What somebody else deleted is left for conclude to report.
	s.Findings = slices.DeleteFunc(append(s.Findings, fresh...), func(n report.Note) bool { return n.Kind == report.Kept && removed.Has(n.Object) })
}

// withoutOutdated drops the findings that a plan's notes overtake: what could not be checked but now has been, and
// what was said about a volume that now reads otherwise. A new snapshot, for example, gets its id only after a while.
func withoutOutdated(findings, notes []report.Note) []report.Note {
	volumes := map[string]string{}
	for _, n := range notes {
		if n.Kind == report.Kept && aboutVolume(n) {
			volumes[n.Object] = n.Text
		}
	}
	return slices.DeleteFunc(findings, func(n report.Note) bool {
		if text, found := volumes[n.Object]; found && n.Kind == report.Kept {
			return text != n.Text
		}
		return n.Kind == report.Unchecked && !slices.Contains(notes, n)
	})
}

// conclude ends a call. It checks what the report would say against the latest observation, and saves the memory.
// Once anything has failed, it has the state name every finalizer in the way.
func (e *Engine) conclude(s *workflow.State, p plan.Plan) {
	present, staying := e.cache.presence(p.Model(), s.Findings)
	e.note(s, slices.Concat(checkFindings(s, p, present, staying), e.cache.trackVolumes(s, p, present))...)
	s.LeftRunning = slices.Sorted(maps.Keys(p.Decisions().LeftRunning))
	s.Cloud.Held, s.Cloud.HeldNodePools = p.Cloud.Held, p.Cloud.HeldNodePools
	s.Cloud.Volumes, s.Cloud.Snapshots = ebsOnly(s.Cloud.Volumes, p.Cloud.Volumes, "vol-"), ebsOnly(s.Cloud.Snapshots, p.Cloud.Snapshots, "snap-")
	s.Stuck, s.MoreStuck = nil, 0
	if anyFailed(s) {
		s.Stuck = p.Stuck()
	}
	e.cache.save(s, p)
}

// checkFindings drops the findings that are no longer true. It gives the notes for what was to stay, and has gone.
func checkFindings(s *workflow.State, p plan.Plan, present, staying sets.Set[string]) (gone []report.Note) {
	wasLeftRunning := sets.New(s.LeftRunning...)
	s.Findings = slices.DeleteFunc(s.Findings, func(n report.Note) bool {
		var lost bool
		switch {
		case n.Kind != report.Kept:
			return n.Kind == report.Warning && n.Object != "" && !present.Has(n.Object)
		case n.Object != "":
			lost = !staying.Has(n.Object)
		case wasLeftRunning.Has(n.Release) && !p.Decisions().IsLeftRunning(n.Release):
			return true // the need for it has gone
		case n.Release != "":
			lost = p.Model().Releases[n.Release] == nil
		}
		if lost && !aboutVolume(n) {
			gone = append(gone, report.Note{Kind: report.Changed, Release: n.Release, Object: n.Object, Text: "was to stay, but a hook, a controller or somebody else deleted it"})
		}
		return lost
	})
	return gone
}

// presence names the objects that exist, and those of them that are not being deleted.
func (c *cache) presence(m *graph.Model, findings []report.Note) (present, staying sets.Set[string]) {
	present, staying = sets.New[string](), sets.New[string]()
	for _, o := range m.Objects {
		if present.Insert(o.ID.String()); !o.Terminating() {
			staying.Insert(o.ID.String())
		}
	}
	for _, gap := range m.Gaps { // what cannot be seen is not known to have gone
		for _, n := range slices.AppendSeq(foundBefore(gap, findings), maps.Values(c.volumes)) {
			if mayHide(m, gap, n.Object) {
				present.Insert(n.Object)
				staying.Insert(n.Object)
			}
		}
	}
	return present, staying
}

// foundBefore lists the findings that are older than a gap. A later one is about an object that the gap did not hide.
func foundBefore(gap graph.Gap, findings []report.Note) []report.Note {
	if i := slices.Index(findings, plan.Unchecked(gap)); i >= 0 {
		findings = findings[:i]
	}
	return slices.Clone(findings)
}

// mayHide reports whether a gap may hide the object that a note names. If a whole API group is down, that is any
// object of a kind that the cluster does not list.
func mayHide(m *graph.Model, gap graph.Gap, name string) bool {
	kind := report.KindOf(name)
	if gap.Kind.Kind != "" {
		return gap.Kind.Kind == kind
	}
	if i := slices.IndexFunc(controllers.Volumes, func(volume ident.Kind) bool { return volume.Kind == kind }); i >= 0 {
		return controllers.Volumes[i].Group == gap.Kind.Group
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(m.Resources)), func(served ident.Kind) bool { return served.Kind == kind })
}

// trackVolumes gives the notes for the volumes that have gone, and saves the others.
func (c *cache) trackVolumes(s *workflow.State, p plan.Plan, present sets.Set[string]) (gone []report.Note) {
	going := map[string]bool{}
	for _, o := range p.Model().OfKind(controllers.Volumes...) {
		going[o.ID.String()] = p.Decisions().Goes(o)
	}
	s.Memory.Volumes = nil
	for _, name := range slices.Sorted(maps.Keys(c.volumes)) {
		if present.Has(name) {
			s.Memory.Volumes = append(s.Memory.Volumes, workflow.Volume{Note: c.volumes[name], Going: going[name]})
		} else {
			gone = append(gone, c.volumes[name])
			delete(c.volumes, name)
		}
	}
	return gone
}

func aboutVolume(n report.Note) bool {
	return slices.ContainsFunc(controllers.Volumes, func(kind ident.Kind) bool { return kind.Kind == report.KindOf(n.Object) })
}

// ebsOnly merges two lists of handles, and leaves out those that are not EBS's. A retained volume outlives its object.
func ebsOnly(earlier, now []string, prefix string) []string {
	return slices.DeleteFunc(lists.Union(earlier, now), func(handle string) bool { return !strings.Contains(handle, prefix) })
}
