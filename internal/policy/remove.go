package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// removeWhatGoes decides about all that is not kept and has a reason to go.
func (d *decider) removeWhatGoes() {
	removeReleaseObjects(d)
	d.repeat(removeDeployers, removeRegistrations, removeWhatMustGo, removeStrays, removeClaimUsers)
	removeBeforeEnclosures(d)
	awaitTerminating(d)
	d.repeat(awaitContents)
	awaitFollowers(d)
	removeBeforeOwnController(d)
}

// repeat applies some rules until they find nothing new. One can give another more to do: an operator that goes makes strays of its objects.
func (d *decider) repeat(rules ...func(*decider)) {
	for before := -1; d.removals != before; {
		before = d.removals
		for _, apply := range rules {
			apply(d)
		}
	}
}

// remove decides to delete an object, unless it is kept, and works out all that it takes along.
func (d *decider) remove(o *object.Object, with ident.Release, reason Reason) {
	switch earlier := d.Decisions[o]; {
	case earlier != nil && earlier.Verb != Await:
	case d.lost.Has(o), o.Is(object.Node): // only its NodeClaim's controller ever deletes a Node
		d.await(o, with, reason)
	default:
		d.decide(o, &Decision{Verb: Delete, Release: with, Reason: reason})
	}
}

// await decides to wait for an object that has no decision yet.
func (d *decider) await(o *object.Object, with ident.Release, reason Reason, via ...*object.Object) {
	if d.Decisions[o] != nil {
		return
	}
	// What only goes with a Namespace or a CRD is no longer its own release's business. That release has to end first.
	if home := d.m.Home(o); d.Selected[home] && reason.Code != GoesWithHolder && !isMadeAgain(o) {
		with = home
	}
	if d.lost.Has(o) {
		reason = Reason{Code: AlreadyDeleting}
	}
	d.decide(o, &Decision{Verb: Await, Release: with, Reason: reason, Via: via})
}

// decide records that an object goes, and follows the links to what goes with it.
// The contents of a Namespace or a CRD come later, since they may have reasons of their own to go.
func (d *decider) decide(o *object.Object, decision *Decision) {
	d.Decisions[o] = decision
	d.removals++
	for _, link := range d.m.TakesAlong(o) {
		switch link.How {
		case graph.Owns:
			d.follow(link, "is owned by", d.m.Owners(link.To)...)
		case graph.Manages:
			d.follow(link, "goes with", d.m.Managers(link.To)...)
		case graph.Reclaims:
			d.follow(link, "goes with", o)
		}
	}
}

// follow has the dependent of a link go, if all the objects that it hangs from in that way do.
// The garbage collector leaves one that is anchored, so that is deleted after its owners.
func (d *decider) follow(link graph.Link, verb string, above ...*object.Object) {
	dependent, with := link.To, d.Decisions[link.From].Release
	switch reason := (Reason{Code: GoesWithOwner, About: link.From, Detail: verb}); {
	case d.Decisions[dependent] != nil, !lists.Every(above, d.Goes):
	case link.Sure:
		d.await(dependent, with, reason, above...)
	case link.How == graph.Owns && dependent.Anchored:
		d.decide(dependent, &Decision{Verb: Delete, Release: with, Reason: reason, After: above})
	}
}

func (d *decider) goesOrIsDeleted(o *object.Object) bool { return d.Goes(o) || o.Terminating() }

// goingEnclosure finds the Namespace or the CRD that goes and takes along an object, or one of its owners. Otherwise it is nil.
func (d *decider) goingEnclosure(o *object.Object) *object.Object {
	if d.Keeps(o) {
		return nil
	}
	for _, a := range d.m.Ancestors(o) {
		for _, enclosure := range d.m.Enclosing(a) {
			if d.Goes(enclosure) {
				return enclosure
			}
		}
	}
	return nil
}

// willGo reports whether an object goes, if only with its Namespace or CRD.
func (d *decider) willGo(o *object.Object) bool { return d.Goes(o) || d.goingEnclosure(o) != nil }

func (d *decider) workloadWillGo(w *graph.Workload) bool { return d.willGo(w.Object) }

// onItsWayOut reports whether an object has been deleted, or all of its owners have, whatever we do.
func (d *decider) onItsWayOut(o *object.Object) bool {
	return o.Terminating() || lists.Every(d.m.Roots(o), func(root *object.Object) bool { return root.Terminating() || d.m.OwnerGone(root) })
}

// seeOut waits for an object that is on its way out, or collects it if its owners have gone.
func (d *decider) seeOut(o *object.Object) {
	if d.m.OwnerGone(o) && !o.Terminating() {
		d.collect(o, ident.Cluster)
	} else {
		d.await(o, ident.Cluster, Reason{Code: AlreadyDeleting})
	}
}

// collect handles an object whose owners have gone. The garbage collector learns of a custom kind only every
// half minute, so where one is involved the object is deleted at once.
func (d *decider) collect(o *object.Object, with ident.Release) {
	custom := o.Custom() || o.HasCustomOwner()
	if custom && d.m.OwnersSeenGone(o) {
		d.remove(o, with, Reason{Code: OwnerGone})
	} else {
		d.await(o, with, Reason{Code: OwnerGone})
	}
}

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

// cannotWaitForEnclosure reports whether an object has to go before its Namespace or CRD does. It has to if something
// that it needs goes earlier. A member of an Ingress group always has to, since the other members may not be able to go without it.
func (d *decider) cannotWaitForEnclosure(o *object.Object) bool {
	return controllers.IngressGroup(o) != "" || slices.ContainsFunc(d.m.NeedsAndUses(o), d.goesTooEarly)
}

// goesTooEarly reports whether the teardown takes away what meets a need. That may be a controller or its role, a driver,
// a conversion webhook, a claim that a pod mounts, or an object that a finalizer reads.
// It is no wider than that, since a delete of ours is refused if a deployer that stays would undo it.
func (d *decider) goesTooEarly(need *graph.Need) bool {
	switch need.Kind {
	case graph.Controller, graph.Driver, graph.Conversion:
		return slices.ContainsFunc(cmp.Or(need.Among, need).Workloads, d.workloadWillGo)
	case graph.Access:
		return slices.ContainsFunc(need.Objects, d.willGo)
	case graph.Storage:
		return d.Deletes(need.Objects[0])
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
		if len(owners) > 0 && d.lostNeed(o, sharesOwner) != nil {
			d.deleteItself(o)
		}
	}
}

// deleteItself turns a wait for an object into a delete.
func (d *decider) deleteItself(o *object.Object) *Decision {
	decision := d.Decisions[o]
	if !o.Is(object.Node) {
		decision.Verb, decision.Via = Delete, nil
	}
	return decision
}
