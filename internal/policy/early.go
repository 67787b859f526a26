package policy

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// These rules give an object a delete of its own, since it would get stuck if it went only with another.

// removeBeforeEnclosures gives an object a turn of its own, if it would otherwise go only with its Namespace or CRD
// and what it needs would have gone by then. It goes either way, so a possible need is enough.
func removeBeforeEnclosures(d *decider) {
	if !slices.ContainsFunc(d.m.OfKind(object.Namespace, object.CRD), d.Goes) {
		return
	}
	for _, o := range d.m.Objects {
		if d.Decisions[o] != nil || d.m.Profile(o).Follows {
			continue
		}
		enclosure := d.goingEnclosure(o)
		if enclosure == nil || !d.cannotWaitForEnclosure(o) {
			continue
		}
		for _, root := range append(d.m.Roots(o), o) {
			if d.Decisions[root] == nil && d.willGo(root) {
				d.remove(root, d.Decisions[enclosure].Release, Reason{Code: Stray, Detail: fmt.Sprintf("it is part of %s, which goes", enclosure.ID)})
			}
		}
	}
}

// cannotWaitForEnclosure reports whether an object has to go before its Namespace or CRD does.
func (d *decider) cannotWaitForEnclosure(o *object.Object) bool {
	switch {
	case controllers.IngressGroup(o) != "": // the other members may not be able to go without it
		return true
	case d.all() && d.m.Profile(o).Finalized: // its controller may be any workload, and the last drain may evict it
		return true
	case !d.all() && d.Goes(d.m.NodeOf(o)): // it could hold up a drain, which has no deadline on a shared cluster
		return true
	}
	return slices.ContainsFunc(d.m.NeedsAndUses(o), d.goesTooEarly)
}

// goesTooEarly reports whether the teardown takes away what meets a need.
// It is no wider than that, since a delete of ours is refused if a deployer that stays would undo it.
func (d *decider) goesTooEarly(need *graph.Need) bool {
	switch need.Kind {
	case graph.Controller, graph.Driver, graph.Conversion:
		return slices.ContainsFunc(need.ForAnyCopy().Workloads, d.workloadWillGo)
	case graph.Access:
		return slices.ContainsFunc(need.Objects, d.willGo)
	case graph.Storage:
		return d.DeleteIsDue(need.Objects[0])
	case graph.Reference:
		return need.Sure && d.willGo(need.Objects[0])
	}
	return false
}

// removeBeforeOwnController deletes an object ahead of its owner if that owner also runs the object's controller.
// The garbage collector would delete both at once, and the finalizer would never be removed.
func removeBeforeOwnController(d *decider) {
	for _, o := range d.m.Objects {
		if decision := d.Decisions[o]; decision == nil || decision.Verb != Await || !o.Custom() {
			continue
		}
		owners := d.m.Ancestors(o)[1:]
		sharesOwner := func(w *graph.Workload) bool {
			above := d.m.Ancestors(w.Object)
			return !slices.Contains(above, o) && slices.ContainsFunc(above, func(a *object.Object) bool { return slices.Contains(owners, a) })
		}
		if len(owners) > 0 && d.brokenNeed(o, sharesOwner) != nil {
			d.deleteItself(o)
		}
	}
}
