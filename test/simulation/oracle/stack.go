package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// checkPromise deletes the stack's manifests after the teardown, as CloudFormation does. That must go no worse than
// it would have without the teardown, and the report must still be true.
func (t *trial) checkPromise() Outcome {
	t.checkOrdered()
	t.checkPlanned()
	if !t.report.Succeeded {
		return t.checkFailureInStack()
	}
	stuck := t.later.deleteManifests(t.Cluster)
	if len(stuck) > 0 && len(t.Trouble) == 0 && len(t.Overrides.SkipReleases) == 0 && !t.stackHangsAnyway() {
		t.find(Lasting, "the stack's own delete of %s hangs", stuck[0])
	}
	for _, change := range t.Cluster.History() {
		o := change.Object
		if isDestroyed(o) && t.callsKept(o) {
			t.find(Lasting, "%s is called kept, but it is destroyed with the stack", handleOf(o))
		}
		if isDestroyed(o) && t.heldKeptData(o) {
			t.find(Safe, "%s held the data of an undeclared claim, but it was destroyed", handleOf(o))
		}
		if change.What == sim.Doomed && t.erasesKeptData(o) {
			t.find(Safe, "%s was deleted by %s, and its finalizer erases it from a volume that is called kept", o, change.By)
		}
		if change.What == sim.Doomed && t.before.byUID[o.UID] != nil && t.isPrecious(o) && !t.isErased(o) {
			t.find(Safe, "%s had to stay, but it was deleted by %s", o, change.By)
		}
	}
	for _, o := range t.Later {
		isNamed := func(n report.Note) bool { return n.Kind == report.Kept && n.Object == o.ID.String() }
		isAboutDisk := handleOf(o) != "" // that was checked above
		if !isAboutDisk && t.fact(o).ErasedWith.Name == "" && !t.Cluster.Get(o.ID).Live() && slices.ContainsFunc(t.report.Notes, isNamed) {
			t.find(Truthful, "%s is called kept, but it goes with the stack", o)
		}
	}
	return Succeeded
}

// heldKeptData reports whether a volume was bound, at the start, to a claim that nobody declared or asked to delete.
func (t *trial) heldKeptData(volume *sim.Object) bool {
	if volume = t.before.byUID[volume.UID]; volume == nil || volume.ID.Kind != object.PV || t.before.claimOf(volume) == nil {
		return false
	}
	claim := t.before.claimOf(volume)
	isApplied, _ := t.applied(claim.ID)
	if !t.all() && t.isErased(claim) { // on a shared cluster, nothing shows that this teardown could reach it
		return false
	}
	if owner := t.before.owner(claim); owner != nil && owner.ID.Kind == object.StatefulSet && !isApplied {
		isApplied, _ = t.applied(owner.ID) // its retention policy is Delete
	}
	return !isApplied && t.expectation[0].isKeptAsData(claim) && !t.isOfSkippedRelease(claim)
}

// erasesKeptData reports whether deleting this version of a topic takes data off a kept volume. Strimzi leaves that of an unmanaged topic.
func (t *trial) erasesKeptData(topic *sim.Object) bool {
	claim := t.before.byID[t.fact(topic).LivesOn]
	if claim == nil || !t.all() || t.deletesData(topic) || topic.Annotations["strimzi.io/managed"] == "false" {
		return false
	}
	volume := t.before.volumeOf(claim)
	return volume != nil && t.heldKeptData(volume) && t.callsKept(volume)
}

// isPrecious reports whether the user keeps an object, or it stands for outside infrastructure that nobody asked to delete.
func (t *trial) isPrecious(o *sim.Object) bool {
	f := t.fact(o)
	isApplied, isRetained := t.applied(o.ID)
	switch {
	case f.RemovedByHookOf != "", f.Follows.Name != "", isNamespaceDefault(o), t.isOfSkippedRelease(o):
		return false
	case isRetained, f.Kept, slices.Contains(t.Settings.Exclude, f.Release):
		return true
	}
	return f.Data && o.ID.Kind != sim.Snapshot.Kind && t.owner(o) == nil && f.Release == "" && !isApplied && !t.deletesData(o)
}

func (p *picture) applied(id ident.Object) (isApplied, isRetained bool) {
	for _, manifest := range p.Manifests {
		if slices.Contains(manifest.Objects, id) {
			return true, manifest.Retained
		}
	}
	return false, false
}

// deleteManifests deletes what is left of the manifests that are not retained, with the Namespaces last. It gives what is stuck.
func (p *picture) deleteManifests(c *sim.Cluster) (stuck []*sim.Object) {
	objects := p.where(func(o *sim.Object) bool {
		isApplied, isRetained := p.applied(o.ID)
		return isApplied && !isRetained
	})
	for _, namespaces := range []bool{false, true} {
		for _, o := range objects {
			if namespaces == (o.ID.Kind == object.Namespace) {
				_ = c.Delete(o.ID) // CDK ignores an error
			}
		}
		c.Settle()
	}
	return slices.DeleteFunc(objects, func(o *sim.Object) bool { return c.Get(o.ID) == nil || c.Get(o.ID).UID != o.UID })
}

func (t *trial) stackHangsAnyway() bool {
	s, untouched := t.Witness()
	return len(newPicture(s, untouched.Objects()).deleteManifests(untouched)) > 0
}

// drainHangsAnyway reports whether the stack's NodePool would leave a node stuck. On a shared cluster nothing may force that drain.
func (t *trial) drainHangsAnyway() bool {
	if t.all() {
		return false
	}
	s, untouched := t.Witness()
	newPicture(s, untouched.Objects()).deleteManifests(untouched)
	return slices.ContainsFunc(untouched.Objects(), func(o *sim.Object) bool { return o.ID.Kind == object.Node && o.Terminating() })
}

// isStuckOnDeadFinalizer reports whether a chart's Namespace goes, and holds a Service whose controller went long ago.
// The readings may keep that Namespace for a claim, since they do not know that the stack deletes its StatefulSet.
func (t *trial) isStuckOnDeadFinalizer() bool {
	return slices.ContainsFunc(t.Before, func(o *sim.Object) bool {
		namespace := t.byID[object.Namespace.Object("", o.Namespace)]
		return t.isHaunted(o) && t.report.Causes[0].Object == o.ID.String() && t.fact(namespace).Release != ""
	})
}

// checkFailureInStack allows a refusal that saves something from the stack, and a refusal or a failure for which the cluster itself gives a reason.
func (t *trial) checkFailureInStack() Outcome {
	if t.Plans[len(t.Plans)-1].Refused {
		if len(t.Plans) == 1 && len(t.Writes) > 0 && len(t.Trouble) == 0 {
			t.find(Safe, "it was refused, but sent %s", t.Writes[0])
		}
		if slices.ContainsFunc(t.Before, t.isHarmedByStack) {
			return Refused
		}
	}
	blocksLate := func(o *sim.Object) bool {
		return t.fact(o).Late && t.report.Causes[0].Object == o.ID.String() && !o.Terminating() && t.isHarmedByStack(o)
	}
	if slices.ContainsFunc(t.After, blocksLate) {
		return Refused
	}
	before := len(t.findings)
	outcome := t.checkLive()
	if outcome == Failed && (t.stackHangsAnyway() || t.drainHangsAnyway() || t.isStuckOnDeadFinalizer()) {
		t.findings = t.findings[:before]
		return Hopeless
	}
	return outcome
}

// isHarmedByStack reports whether the stack's delete would take along data or something that the user keeps, or
// would take its controller from an object that stays.
func (t *trial) isHarmedByStack(o *sim.Object) bool {
	f := t.fact(o)
	if t.goesWithStack(o) {
		if followed := t.byID[f.Follows]; followed != nil && (t.fact(followed).Kept || t.Settings.KeepsKind(followed.ID.Kind)) {
			return true
		}
		isUnselected := f.Release != "" && t.of(o).fate != goes // "Data: delete" does not give up the data of such a release
		return f.Data && (isUnselected || !t.deletesData(o)) || f.Kept || slices.Contains(t.Settings.Exclude, f.Release) || t.Settings.KeepsKind(o.ID.Kind)
	}
	needed := slices.Concat(t.servers(o), f.ConvertedBy)
	for _, driver := range t.driversOf(o) {
		needed = append(needed, driver.Support...)
	}
	losesServer := slices.ContainsFunc(needed, func(id ident.Object) bool { return t.goesWithStack(t.byID[id]) })
	return losesServer && t.of(o).fate != goes && (!t.all() || t.isOfKeptRelease(o))
}

// goesWithStack reports whether the stack deletes an object, one of its owners, or a Namespace or a CRD that holds one of those.
func (p *picture) goesWithStack(o *sim.Object) bool {
	if o == nil {
		return false
	}
	isApplied, isRetained := p.applied(o.ID)
	return isApplied && !isRetained || slices.ContainsFunc(append(p.containers(o), p.owner(o)), p.goesWithStack)
}
