package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// keepData keeps the claims, snapshots, backups and outside infrastructure that no manifest asks to delete.
func keepData(d *decider, o *object.Object) (Reason, bool) {
	if d.mustKeepDeclaredVolume(o) {
		return Reason{Code: OutlivesClaim, About: d.m.BoundTo(o), Detail: o.Storage.Bound.String()}, true
	}
	if !d.isKeptData(o) || d.blocksStacksDelete(o) {
		return Reason{}, false
	}
	return Reason{Code: Data, Detail: o.ID.Kind.String()}, true
}

func (d *decider) isKeptData(o *object.Object) bool {
	return d.isUndeclaredData(o) && !d.deletesData(o.ID.Kind)
}

// mustKeepDeclaredVolume reports whether a declared volume has to stay, because it holds the data of a claim that cannot.
// Once that claim has been deleted, the only sign of this is that a teardown has set the volume to Retain.
func (d *decider) mustKeepDeclaredVolume(volume *object.Object) bool {
	if !volume.Is(controllers.Volumes...) || d.m.Holder(volume) == "" {
		return false
	}
	claim := d.m.BoundTo(volume)
	if claim == nil || claim.Terminating() {
		return volume.Storage.RetainedByTeardown && !d.deletesData(volume.Storage.Bound.Kind)
	}
	return volume.Storage.GoesWithClaim() && d.isKeptData(claim) && d.blocksStacksDelete(claim)
}

func (d *decider) isUndeclaredData(o *object.Object) bool {
	profile := d.m.Profile(o)
	isContent := o.Custom() && o.Is(controllers.Volumes...)
	if !isContent && !profile.IsData() {
		return false
	}
	switch listed := d.isInManifest(o); {
	case isContent && o.Storage.RetainedByTeardown: // one that still has its snapshot stays or goes with that
		return !listed && d.m.BoundTo(o) == nil
	case isContent:
		return !listed && !o.Storage.DeletedWithClaim
	case profile.Effect == controllers.Stored:
		return !listed && !d.madeToGoWithOwner(o)
	}
	return d.isUndeclared(o)
}

// keepUnknownFinalizers keeps an undeclared custom resource whose finalizer is not known to be harmless.
// Keeping it is no worse than deleting the cluster, while that finalizer may drop a database.
func keepUnknownFinalizers(d *decider, o *object.Object) (Reason, bool) {
	if !d.hasUnknownEffect(o) || d.deletesData(o.ID.Kind) || d.declaredByRelease(o) {
		return Reason{}, false
	}
	partOfWhatMustGo := slices.ContainsFunc(d.m.Ancestors(o), func(a *object.Object) bool { return d.mustGo[a] != "" })
	return Reason{Code: UnknownFinalizer, Detail: o.ID.Kind.String()}, !partOfWhatMustGo
}

// mayBeKeptData reports whether keepUnknownFinalizers would keep an object, even if another reason has come first.
func (d *decider) mayBeKeptData(o *object.Object) bool {
	_, kept := keepUnknownFinalizers(d, o)
	return kept && d.all()
}

func (d *decider) hasUnknownEffect(o *object.Object) bool {
	profile := d.m.Profile(o)
	return o.Custom() && profile.Finalized && profile.Effect == controllers.Unknown && !profile.Follows
}

// keepWhatUsesData keeps, for a kept claim, the undeclared workloads that mount it. They may be the database that it belongs to.
func keepWhatUsesData(d *decider, claim *object.Object) {
	if !claim.Is(object.PVC) {
		return
	}
	for _, user := range d.m.Users(claim) {
		if d.m.Home(user) == "" {
			d.keep(user, Reason{Code: UsesData, About: claim})
		}
		d.keepIfLeftRunning(user) // this claim may have been its only reason to go
	}
	for _, resource := range d.m.TemplatesWith(claim) { // its pods may have been evicted
		if d.m.Home(resource) == "" && d.m.Profile(resource).Effect != controllers.Harmless {
			d.keep(resource, Reason{Code: UsesData, About: claim})
		}
	}
}

// aboveClaim lists a claim and its users, with all of their owners. The database that it belongs to is among those.
func (d *decider) aboveClaim(claim *object.Object) []*object.Object {
	above := d.m.Ancestors(claim)
	for _, user := range slices.Concat(d.m.Users(claim), d.m.TemplatesWith(claim)) {
		above = append(above, d.m.Ancestors(user)...)
	}
	return above
}

// declaredByRelease reports whether a manifest holds an object, or one of its owners. For example, a chart's
// Crossplane composite declares the managed resources that it is made of. A teardown anchors only what it keeps.
func (d *decider) declaredByRelease(o *object.Object) bool {
	if d.m.Holder(o) != "" || d.m.HookOf(o) != "" {
		return d.isInManifest(o)
	}
	return d.m.Home(o) != "" && !o.Anchored && !slices.ContainsFunc(d.m.Ancestors(o), d.isOfOlderRevision)
}

// isUndeclared also holds for what is left of a stray.
func (d *decider) isUndeclared(o *object.Object) bool {
	return !d.declaredByRelease(o) || d.m.Home(o) == ident.Cluster
}

func (d *decider) isOfOlderRevision(o *object.Object) bool {
	item, listed := d.m.Item(o)
	return listed && !item.Newest
}

// isInManifest counts only the newest revision, as Helm's uninstall does. People take data out of a chart in order to keep it.
func (d *decider) isInManifest(o *object.Object) bool {
	item, _ := d.m.Item(o)
	return item.Newest
}

// madeToGoWithOwner recognises the claim of a pod's ephemeral volume, and that of a StatefulSet whose manifest
// sets a retention policy of Delete. Any other claim is data, whatever owns it.
func (d *decider) madeToGoWithOwner(claim *object.Object) bool {
	return claim.Is(object.PVC) && slices.ContainsFunc(claim.Owners, func(owner object.OwnerReference) bool {
		fromTemplate := d.m.MadeBy(claim.ID) != "" || d.m.ListedBy(owner.ID).IsManifest()
		switch owner.ID.Kind {
		case object.StatefulSet:
			return fromTemplate && strings.HasSuffix(object.StemOf(claim.ID).Name, "-"+owner.ID.Name)
		case object.Pod: // a StatefulSet also hands a claim to the pod that it is scaling away
			return d.isEphemeral(claim, owner.ID) || fromTemplate && strings.HasSuffix(claim.ID.Name, "-"+owner.ID.Name)
		}
		return false
	})
}

// isEphemeral has only the claim's name to go by once its pod has gone.
func (d *decider) isEphemeral(claim *object.Object, pod ident.Object) bool {
	volume, named := strings.CutPrefix(claim.ID.Name, pod.Name+"-")
	live := d.m.Find(pod)
	return named && (live == nil || slices.Contains(live.Pod.Ephemeral, volume))
}

// releaseOfClaim is the selected release that holds a claim, or whose StatefulSet made it. Otherwise it is empty.
func (d *decider) releaseOfClaim(claim *object.Object) ident.Release {
	if !claim.Is(object.PVC) {
		return ""
	}
	if home := d.m.Home(claim); d.Selected[home] {
		return home
	}
	if d.m.IsLookAlike(claim) {
		return ""
	}
	candidates := []ident.Release{d.m.MadeBy(claim.ID)}
	for _, user := range d.m.Users(claim) {
		if !slices.ContainsFunc(user.Pod.Templates, func(t string) bool { return object.ClaimStem(user.ID, t) == object.StemOf(claim.ID) }) {
			continue
		}
		for _, owner := range d.m.Ancestors(user) { // Home would also count a stray's StatefulSet that only goes with the release's CRD
			candidates = append(candidates, d.m.Holder(owner))
		}
	}
	return cmp.Or(lists.Only(candidates, func(id ident.Release) bool { return d.Selected[id] })...)
}
