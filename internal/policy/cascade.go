package policy

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// remove decides to delete an object, unless it is kept, and works out all that it takes along.
func (d *decider) remove(o *object.Object, unit ident.Release, reason Reason) {
	if earlier := d.Decisions[o]; earlier != nil && earlier.Verb != Await {
		return
	}
	if o.Is(object.Node) { // only its NodeClaim's controller ever deletes one
		d.await(o, unit, reason)
		return
	}
	d.forgetCascade(o)
	d.decide(o, &Decision{Verb: Delete, Unit: unit, Reason: reason})
}

// forgetCascade drops the decision to wait for an object, and for all that it owns, so that they can be decided afresh.
// A pod that was only going with its Namespace then goes with the stray that owns it.
func (d *decider) forgetCascade(o *object.Object) {
	if decision := d.Decisions[o]; decision == nil || decision.Verb != Await {
		return
	}
	delete(d.Decisions, o)
	for _, child := range d.m.Children(o) {
		if d.takenAlong(child) {
			d.forgetCascade(child)
		}
	}
	for _, bound := range []*object.Object{d.m.VolumeOf(o), d.m.CompositeOf(o)} {
		if d.takenAlong(bound) {
			d.forgetCascade(bound)
		}
	}
}

// takenAlong reports whether an object goes only because its owner, its Namespace or its CRD does.
func (d *decider) takenAlong(o *object.Object) bool {
	decision := d.Decisions[o]
	if decision == nil || decision.Verb != Await {
		return false
	}
	return decision.Reason.Code == GoesWithHolder || decision.Reason.Code == GoesWithOwner
}

// await decides to wait for an object that has no decision yet.
func (d *decider) await(o *object.Object, unit ident.Release, reason Reason, via ...*object.Object) {
	if d.Decisions[o] != nil {
		return
	}
	if home := d.m.Home(o); d.Selected[home] {
		unit = home
	}
	d.decide(o, &Decision{Verb: Await, Unit: unit, Reason: reason, Via: via})
}

// decide records that an object goes, and follows owner references and a claim's volume to what Kubernetes deletes with it.
func (d *decider) decide(o *object.Object, decision *Decision) {
	d.Decisions[o] = decision
	d.removals++
	for _, child := range d.m.Children(o) {
		if owners := d.m.Owners(child); d.wouldBeCollected(child) {
			d.await(child, decision.Unit, Reason{Code: GoesWithOwner, About: o}, owners...)
		}
	}
	if volume := d.m.VolumeOf(o); volume != nil && volume.Storage.Reclaimed {
		d.await(volume, decision.Unit, Reason{Code: GoesWithOwner, About: o}, o)
	}
	if composite := d.m.CompositeOf(o); composite != nil {
		d.await(composite, decision.Unit, Reason{Code: GoesWithOwner, About: o}, o)
	}
}

// awaitContents waits for whatever else is in a Namespace or a CRD that goes. It comes after the other rules,
// since an object that goes for a reason of its own does not wait for its container.
func awaitContents(d *decider) {
	for _, container := range d.m.OfKind(object.Namespace, object.CRD) {
		if !d.Goes(container) {
			continue
		}
		for _, inside := range d.m.Contents(container) {
			d.await(inside, d.Decisions[container].Unit, Reason{Code: GoesWithHolder, About: container}, container)
		}
	}
}

// removeBeforeContainers gives an object a turn of its own, if it would otherwise go only with its Namespace or CRD
// and that would be too late. It goes either way, so weak evidence is enough.
func removeBeforeContainers(d *decider) {
	for _, o := range d.m.Objects {
		if !d.goesOnlyWithContainer(o) {
			continue
		}
		if why := d.whyBeforeContainer(o); why != "" {
			unit := d.Decisions[o].Unit
			for _, root := range d.m.Roots(o) {
				d.remove(root, unit, Reason{Code: Stray, Detail: o.ID.String() + " " + why})
			}
		}
	}
}

// whyBeforeContainer is worded to follow the object's name. By its container's turn its controller or the driver of
// its inline volume would have gone, or another object's finalizer would be waiting for it. Otherwise it is empty.
func (d *decider) whyBeforeContainer(o *object.Object) string {
	goes := func(c graph.Candidate) bool { return d.Goes(c.Object) }
	for _, driver := range o.Pod.InlineDrivers {
		if slices.ContainsFunc(d.m.Drivers(driver), goes) {
			return "has a volume of the driver " + driver
		}
	}
	traits := d.m.Traits(o)
	if !traits.Finalized || traits.Follows {
		return ""
	}
	for _, demand := range traits.Demands {
		candidates := d.m.Servers(o, demand).Best()
		if i := slices.IndexFunc(candidates, goes); i >= 0 {
			return Need(d.m, demand, candidates[i])
		}
	}
	for _, named := range d.m.Names(o) {
		if d.Goes(named) && !d.goesOnlyWithContainer(named) && d.heldFor(named, o) {
			return "refers to " + named.ID.String() + ", whose finalizer may wait for it"
		}
	}
	return ""
}

// wouldBeCollected reports whether the garbage collector would delete an object once all that goes has gone.
func (d *decider) wouldBeCollected(o *object.Object) bool {
	owners := d.m.Owners(o)
	return len(owners) > 0 && d.m.Collectable(o) && !slices.ContainsFunc(owners, func(owner *object.Object) bool { return !d.Goes(owner) })
}

// goesOnlyWithContainer reports whether nothing but the deletion of its Namespace or CRD removes an object.
func (d *decider) goesOnlyWithContainer(o *object.Object) bool {
	return d.takenAlong(o) && !slices.ContainsFunc(d.m.Ancestors(o), func(a *object.Object) bool {
		if claim := d.m.ClaimOf(a); d.Goes(claim) && !d.takenAlong(claim) {
			return true
		}
		return !d.takenAlong(a)
	})
}

// collect handles an object whose owners have gone. The garbage collector learns of a custom kind only every
// half minute, so where one is involved the object is deleted at once.
func (d *decider) collect(o *object.Object, unit ident.Release) {
	custom := o.Custom() || slices.ContainsFunc(o.Owners, func(owner object.OwnerReference) bool { return !object.BuiltIn(owner.ID.Kind) })
	if custom && d.m.OwnersSeenGone(o) {
		d.remove(o, unit, Reason{Code: OwnerGone})
	} else {
		d.await(o, unit, Reason{Code: OwnerGone})
	}
}

// orphanWhatStays keeps the garbage collector off a kept object whose owners go. They are deleted without their
// dependents, and those dependents that should go are then deleted one by one.
func orphanWhatStays(d *decider) {
	for _, o := range d.m.Objects {
		if len(o.Owners) == 0 || !d.lasts(o) {
			continue
		}
		// The garbage collector may come to know an owner's kind later, so whether it does now is not asked.
		if slices.ContainsFunc(d.m.Owners(o), func(owner *object.Object) bool { return !d.Goes(owner) && !owner.Terminating() }) {
			continue
		}
		d.orphanAll(d.m.Ancestors(o)[1:])
	}
}

// orphanWhatIsUnseen keeps the garbage collector off the claims, snapshots and backups that the settings keep, if their
// kind cannot be listed. Any custom resource may own one, and so may a StatefulSet that no manifest holds.
func orphanWhatIsUnseen(d *decider) {
	if !slices.ContainsFunc(d.m.Gaps, func(gap graph.Gap) bool { return controllers.Stores(gap.Kind) && !d.deletesData(gap.Kind) }) {
		return
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || d.m.Traits(o).Effect == controllers.Harmless {
			continue
		}
		if _, listed := d.m.Item(o); o.Custom() || o.Is(object.StatefulSet) && !listed {
			d.orphanAll(d.m.Ancestors(o))
		}
	}
}

// orphanAll has those of some owners that are yet to be deleted leave their dependents in place.
func (d *decider) orphanAll(owners []*object.Object) {
	for _, owner := range owners {
		switch {
		case !d.Goes(owner), owner.Terminating():
		case owner.Is(object.CRD):
			d.goAfterDependents(owner)
		default:
			d.orphan(owner)
		}
	}
}

// goAfterDependents stands in for orphan if the owner is a CRD, since the API server ignores the propagation policy of its delete.
func (d *decider) goAfterDependents(crd *object.Object) {
	if len(d.Decisions[crd].After) > 0 {
		return
	}
	decision := d.deleteItself(crd)
	for _, child := range d.m.Children(crd) {
		if d.Goes(child) {
			d.deleteItself(child)
			decision.After = append(decision.After, child)
		}
	}
}

func (d *decider) orphan(owner *object.Object) {
	if d.Decisions[owner].Orphan {
		return
	}
	d.deleteItself(owner).Orphan = true
	for _, child := range d.m.Children(owner) {
		if d.Goes(child) {
			decision := d.deleteItself(child)
			decision.After = append(decision.After, owner)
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

// removeBeforeOwnController deletes an object ahead of its owner if that owner also runs the object's controller.
// The garbage collector would delete both at once, and the finalizer would never be removed.
func removeBeforeOwnController(d *decider) {
	for _, o := range d.m.Objects {
		if len(o.Finalizers) == 0 || !o.Custom() {
			continue
		}
		if decision := d.Decisions[o]; decision == nil || decision.Verb != Await {
			continue
		}
		owners := d.m.Ancestors(o)[1:]
		for _, candidate := range d.candidates(o) {
			above := d.m.Ancestors(candidate.Object)
			if !slices.Contains(above, o) && slices.ContainsFunc(above, func(a *object.Object) bool { return slices.Contains(owners, a) }) {
				d.deleteItself(o)
			}
		}
	}
}

// awaitTerminating waits for a kept object that somebody else has deleted, if its release or its controller goes.
func awaitTerminating(d *decider) {
	for _, o := range d.m.Objects {
		if !o.Terminating() || d.Goes(o) || d.staying[d.m.Home(o)] == Skipped {
			continue
		}
		if !d.Selected[d.m.Home(o)] && d.heldByPodThatStays(o) {
			continue
		}
		blocksTheVPC := d.all() && d.m.Traits(o).LoadBalancer
		if d.Selected[d.m.Home(o)] || blocksTheVPC || len(d.removedControllers(o)) > 0 {
			delete(d.Decisions, o)
			d.await(o, ident.Cluster, Reason{Code: AlreadyDeleting})
		}
	}
}

// heldByPodThatStays reports whether a claim cannot go, however long ago it was deleted.
func (d *decider) heldByPodThatStays(claim *object.Object) bool {
	return slices.ContainsFunc(d.m.Users(claim), func(user *object.Object) bool { return d.holdsClaims(user) && !d.Goes(user) })
}

// awaitFollowers waits for what a controller removes by itself: the volume of a claim that has gone, or the
// attachment of a volume that no pod will mount.
func awaitFollowers(d *decider) {
	for _, o := range d.m.OfKind(controllers.Volumes...) {
		if !d.awaitsReclaim(o) {
			continue
		}
		unit := cmp.Or(d.m.Remembered(o.Storage.BoundUID), d.m.ListedBy(o.Storage.Bound), d.m.MadeBy(o.Storage.Bound))
		switch {
		case d.leaves(unit):
			d.await(o, unit, Reason{Code: FollowsItsObject})
		case len(d.removedControllers(o)) > 0, d.all() && d.deletesData(o.Storage.Bound.Kind):
			d.await(o, ident.Cluster, Reason{Code: FollowsItsObject})
		}
	}
	for _, attachment := range d.m.OfKind(object.VolumeAttachment) {
		volume := d.m.BoundTo(attachment)
		if volume == nil || len(d.removedControllers(attachment)) == 0 {
			continue
		}
		pods := slices.DeleteFunc(slices.Clone(d.m.Users(d.m.BoundTo(volume))), func(user *object.Object) bool { return !user.Is(object.Pod) })
		if !slices.ContainsFunc(pods, func(pod *object.Object) bool { return !d.Goes(pod) && !pod.Terminating() }) {
			d.await(attachment, ident.Cluster, Reason{Code: FollowsItsObject}, pods...)
		}
	}
}

// awaitsReclaim reports whether a volume's claim is known to have gone, so that its driver will delete it.
func (d *decider) awaitsReclaim(volume *object.Object) bool {
	return volume.Storage.Reclaimed && d.m.BoundTo(volume) == nil && d.m.GapFor(volume.Storage.Bound.Kind) == nil
}
