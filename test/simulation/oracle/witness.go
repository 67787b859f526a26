package oracle

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// someOrderSucceeds tries the oracle's own order on copies of the cluster, once for each reading.
func (t *trial) someOrderSucceeds() bool {
	for _, cautious := range []bool{true, false} {
		s, c := t.Witness()
		if !read(newPicture(s, c.Objects()), cautious).demolish(c) {
			return false
		}
	}
	return true
}

// demolish deletes what goes in an order taken from the ground truth, and reports whether all of it went.
func (r *reading) demolish(c *sim.Cluster) bool {
	r.prepare(c)
	doomed := r.where(r.deletes)
	r.deleteInOrder(c, doomed)
	return !slices.ContainsFunc(doomed, func(o *sim.Object) bool { return c.Get(o.ID) != nil && r.verdictOn(o).fate == goes })
}

// prepare stops all that would undo, widen or stall a delete, and runs the pre-delete hooks. A write that fails shows in the result.
func (r *reading) prepare(c *sim.Cluster) {
	if r.all() {
		rule := sim.M{"apiGroups": sim.L{"*"}, "resources": sim.L{"services", "ingresses", "gateways"}, "operations": sim.L{"CREATE"}}
		c.Apply(sim.NewManifest(sim.AdmissionPolicy, "witness").With(sim.L{rule}, "spec", "matchConstraints", "resourceRules"),
			sim.NewManifest(sim.AdmissionPolicyBinding, "witness").With("witness", "spec", "policyName"))
	}
	for _, o := range r.objects {
		if detach := r.fact(o).Detach; detach != nil && r.deletes(o) {
			_ = c.Patch(o.ID, detach)
			_ = c.Delete(o.ID)
		}
		if r.remains(o) && r.deletes(r.owner(o)) {
			_ = c.Patch(o.ID, sim.M{"metadata": sim.M{"ownerReferences": nil}})
		}
		if o.ID.Kind == sim.NodeClaim.Kind && r.all() {
			_ = c.Patch(o.ID, sim.M{"metadata": sim.M{"annotations": sim.M{sim.TerminateBy: time.Now().Format(time.RFC3339)}}})
		}
	}
	for _, release := range r.Releases {
		for _, hook := range release.PreDelete {
			if r.runsHooks(release.ID) {
				_, _ = c.Create("helm", hook)
				c.Settle()
			}
		}
	}
	for _, o := range r.objects {
		if r.fact(o).Calls.Name != "" && r.deletes(o) {
			_ = c.Delete(o.ID)
		}
	}
	c.Settle()
}

// deleteInOrder deletes each of the objects once none of the others needs it. It gives those whose deletion was refused or did not finish.
func (p *picture) deleteInOrder(c *sim.Cluster, objects []*sim.Object) (stuck []*sim.Object) {
	for {
		objects = slices.DeleteFunc(slices.Clone(objects), func(o *sim.Object) bool { return c.Get(o.ID) == nil || c.Get(o.ID).UID != o.UID })
		stuck = nil
		progress := false
		for _, o := range p.free(c, objects) {
			if c.Get(o.ID).Live() && c.Delete(o.ID) == nil {
				progress = true
			} else {
				stuck = append(stuck, o)
			}
		}
		if !progress {
			return stuck
		}
		c.Settle()
	}
}

// free picks the objects that none of the others needs, and that do not go by way of one of the others.
func (p *picture) free(c *sim.Cluster, objects []*sim.Object) []*sim.Object {
	pending, needed := sets.New(objects...), sets.New[ident.Object]()
	for _, o := range objects {
		f := p.fact(o)
		needed.Insert(p.servers(o)...).Insert(f.Names...).Insert(f.ConvertedBy...).Insert(f.Reaches)
		for _, container := range p.containers(o) {
			needed.Insert(container.ID)
		}
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *sim.Object) bool {
		f := p.fact(o)
		follows := f.Release == "" && pending.HasAny(p.owner(o), p.claimOf(o), p.byID[f.Follows])
		held := slices.ContainsFunc(f.HeldBy, func(id ident.Object) bool { return c.Get(id) != nil })
		return follows || held || isNamespaceDefault(o) || slices.ContainsFunc(p.tree(o), func(part *sim.Object) bool { return needed.Has(part.ID) })
	})
}
