package oracle

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// checkAftermath deletes what a successful teardown has left, as the rest of a stack's deletion might.
// Each delete has to finish if it would have without the teardown, and the volumes that were called kept have to survive.
func (t *trial) checkAftermath() {
	excused := t.checkNothingIsStranded()
	stuck := t.later.deleteTheRest(t.Cluster)
	if len(stuck) > 0 && !excused {
		s, untouched := t.Witness()
		anyway := newPicture(s, untouched.Objects()).deleteTheRest(untouched)
		for _, o := range stuck {
			if !slices.ContainsFunc(anyway, func(other *sim.Object) bool { return other.ID == o.ID }) {
				t.find(Lasting, "%s can no longer be deleted", o)
			}
		}
	}
	for _, change := range t.Cluster.History() {
		if isDestroyed(change.Object) && t.callsKept(change.Object) {
			t.find(Lasting, "%s is called kept, but it is destroyed when what remains is deleted", handleOf(change.Object))
			return
		}
	}
}

// deleteTheRest deletes all but the controllers, the nodes and the cluster's own objects, and gives what is stuck.
func (p *picture) deleteTheRest(c *sim.Cluster) []*sim.Object {
	spared := sets.New[ident.Object]()
	for _, controller := range p.Controllers {
		spared.Insert(controller.Support...).Insert(controller.Plugin)
	}
	for id, f := range p.Facts {
		if spared.Insert(f.ConvertedBy...); f.Calls.Name != "" {
			spared.Insert(id, f.Calls, object.Deployment.Object(f.Calls.Namespace, f.Calls.Name))
		}
	}
	isSpared := func(o *sim.Object) bool {
		top := p.top(o)
		own := p.Facts[top.ID] == nil && top.ID.Kind != object.PVC && top.ID.Kind != object.PV
		return own || spared.Has(top.ID) || top.ID.Kind == simgen.NodePool.Kind || top.ID.Kind == object.Node
	}
	return p.deleteInOrder(c, p.where(func(o *sim.Object) bool { return !isSpared(o) && !slices.ContainsFunc(p.contents(o), isSpared) }))
}

// checkNothingIsStranded requires each object that remains to have what it cannot go without.
// It reports whether one lacks something that the rules do not promise it.
func (t *trial) checkNothingIsStranded() (excused bool) {
	for _, o := range t.Later {
		f := t.later.fact(o)
		for _, id := range slices.Concat(t.later.servers(o), f.ConvertedBy, f.Names, []ident.Object{f.Reaches}) {
			switch {
			case id.Name == "" || t.later.byID[id] != nil:
			case t.isPromised(o, id):
				t.find(Lasting, "%s remains, and cannot go without %s", o, id)
			default:
				excused = true
			}
		}
	}
	return excused || len(t.Trouble) > 0 || !t.all() && slices.ContainsFunc(t.Later, t.lostItsNodes)
}

// lostItsNodes reports whether a webhook ran only on nodes that have gone. In scope declared the user named their release.
func (t *trial) lostItsNodes(configuration *sim.Object) bool {
	return slices.ContainsFunc(t.expectation, func(r *reading) bool { return r.isDrained(t.fact(configuration).Calls) })
}

// isPromised reports whether the rules say that an object that remains does not lose another.
func (t *trial) isPromised(o *sim.Object, needed ident.Object) bool {
	f, candidates := t.fact(o), t.later.candidates(o)
	obscure := slices.ContainsFunc(candidates, func(c *simgen.Controller) bool { return c.Obscure && slices.Contains(c.Support, needed) })
	seemsServed := slices.ContainsFunc(candidates, func(c *simgen.Controller) bool {
		isSure := !c.Obscure || c.Instance != "" // two copies of an operator run one image, so what shows one shows both
		return isSure && len(c.Support) > 0 && t.later.byID[c.Support[0]] != nil
	})
	switch {
	case t.later.isOfSkippedRelease(o) || t.isPassedOver(o) || needed == f.Reaches || o.Terminating() && t.later.onLostNode(o):
		return false
	case t.byUID[o.UID] == nil && t.later.owner(o) == nil, !t.seenBy(o, t.doomed[t.byID[needed].UID].At):
		return false // it came back, or it came too late
	case slices.Contains(f.Names, needed):
		return t.all()
	case obscure:
		return t.all() && len(sure(candidates)) == 0 && !t.later.isOfKeptRelease(o)
	}
	return t.all() && !t.later.isOfKeptRelease(o) || !seemsServed
}

// isDestroyed reports whether this version of a volume or of a snapshot's content shows that its data is lost.
func isDestroyed(o *sim.Object) bool {
	return o.ID.Kind == object.PV && sim.Erased(o) || o.ID.Kind == sim.SnapshotContent.Kind && o.Terminating() && isReclaimed(o)
}

// callsKept reports whether the report says that a volume or a snapshot is kept, by its id or by what it is bound to.
func (t *trial) callsKept(volume *sim.Object) bool {
	bound := t.byID[t.fact(volume).Follows]
	if claim := t.claimOf(volume); claim != nil {
		bound = claim
	}
	return slices.ContainsFunc(t.report.Notes, func(n report.Note) bool {
		return n.Kind == report.Kept && (slices.Contains(strings.Fields(n.Text), handleOf(volume)) || bound != nil && n.Object == bound.ID.String())
	})
}
