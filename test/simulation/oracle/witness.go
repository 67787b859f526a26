package oracle

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// someOrderSucceeds tries the oracle's own order on a copy of the cluster. A late arrival that has to stay may make
// any order fail, so then there is no claim.
func (t *trial) someOrderSucceeds() bool {
	for _, o := range t.full.objects[len(t.Before):] {
		if t.of(o).fate != goes && t.full.isGround(o) {
			return false
		}
	}
	return Demolish(t.Witness()) == ""
}

// Demolish deletes what has to go from a cluster, in an order taken from the ground truth.
// It says what is wrong with the result, or nothing if that is as after a successful teardown.
func Demolish(s *simgen.Scenario, c *sim.Cluster) string {
	e := expect(s, c.Objects(), false)
	e.prepare(c)
	for e.deleteWhatIsFree(c) {
		c.Settle()
	}
	for _, o := range e.objects {
		switch v, now := e.of(o), c.Get(o.ID); {
		case v.fate == goes && now != nil:
			return o.String() + " is left"
		case v.mustStay() && (!now.Live() || now.UID != o.UID):
			return o.String() + " went"
		case now != nil && e.all() && e.fact(o).LoadBalancer && !v.usersChoice():
			return o.String() + " is a load balancer that is left"
		}
	}
	return ""
}

// prepare stops all that would undo or widen a delete, and runs the pre-delete hooks. A write that fails shows in the result.
func (e *expectation) prepare(c *sim.Cluster) {
	for _, o := range e.objects {
		if detach := e.fact(o).Detach; detach != nil && e.of(o).fate == goes {
			_ = c.Patch(o.ID, detach)
			_ = c.Delete(o.ID)
		}
		if owner := e.owner(o); owner != nil && e.of(o).mustStay() && !e.of(owner).mustStay() {
			_ = c.Patch(o.ID, sim.M{"metadata": sim.M{"ownerReferences": nil}})
		}
	}
	for _, r := range e.Releases {
		for _, hook := range r.PreDelete {
			if e.runsHooks(r.ID) {
				_, _ = c.Create("helm", hook)
				c.Settle()
			}
		}
	}
	for _, o := range e.objects {
		f := e.fact(o)
		stalls := f.StallsDrainOf.Name != "" && e.of(o).fate == either && e.Settings.Strays == settings.StraysDelete
		if stalls || f.Calls.Name != "" && e.of(o).fate == goes {
			_ = c.Delete(o.ID)
		}
	}
	c.Settle()
}

// deleteWhatIsFree deletes each object that nothing needs any longer, and reports whether there was one.
func (e *expectation) deleteWhatIsFree(c *sim.Cluster) (deleted bool) {
	remaining := e.where(func(o *sim.Object) bool { return (e.of(o).fate == goes || e.of(o) == stoppable) && c.Get(o.ID) != nil })
	needed := sets.New[ident.Object]()
	for _, o := range remaining {
		needed.Insert(e.servers(o)...).Insert(e.fact(o).Needs...)
	}
	isNeeded := func(o *sim.Object) bool { return needed.Has(o.ID) }
	isRemaining := func(o *sim.Object) bool { return slices.Contains(remaining, o) }
	for _, o := range remaining {
		owner := e.owner(o)
		follows := e.fact(o).Release == "" && (owner != nil && e.of(owner).fate == goes || o.ID.Kind == object.PV)
		held := slices.ContainsFunc(e.fact(o).HeldBy, func(id ident.Object) bool { return c.Get(id) != nil })
		if follows || held || slices.ContainsFunc(e.tree(o), isNeeded) || slices.ContainsFunc(e.contents(o), isRemaining) {
			continue
		}
		if now := c.Get(o.ID); now.Live() && now.UID == o.UID && c.Delete(o.ID) == nil {
			deleted = true
		}
	}
	return deleted
}
