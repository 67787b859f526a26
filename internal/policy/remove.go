package policy

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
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
	awaitVolumes(d)
	awaitAttachments(d)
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
	case d.deletedByOthers.Has(o), o.Is(object.Node): // only its NodeClaim's controller ever deletes a Node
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
	if d.deletedByOthers.Has(o) {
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

func (d *decider) goesOrIsTerminating(o *object.Object) bool { return d.Goes(o) || o.Terminating() }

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

// deleteItself turns a wait for an object into a delete.
func (d *decider) deleteItself(o *object.Object) *Decision {
	decision := d.Decisions[o]
	if !o.Is(object.Node) {
		decision.Verb, decision.Via = Delete, nil
	}
	return decision
}
