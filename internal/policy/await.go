package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// awaitTerminating waits for an object that somebody else has deleted, if its release or its controller goes.
func awaitTerminating(d *decider) {
	for _, o := range d.m.Objects {
		switch {
		case d.Decisions[o] != nil:
		case o.Terminating() && (d.Selected[d.m.Home(o)] || d.wouldLeak(o)):
			d.seeOut(o)
		case d.brokenNeed(o, d.workloadWillGo) != nil && d.onItsWayOut(o) && !d.heldByPodThatStays(o):
			d.seeOut(o)
		}
	}
}

// maxDeletionAge covers a retry after an earlier attempt's whole window. What was deleted longer ago is stuck for reasons of its own.
const maxDeletionAge = 2 * time.Hour

// wouldLeak reports whether a controller is still deleting some outside infrastructure, and is about to go with the whole cluster.
func (d *decider) wouldLeak(o *object.Object) bool {
	if !d.all() || d.m.Profile(o).Effect != controllers.Outside || d.Now.Sub(o.DeletedAt) > maxDeletionAge {
		return false
	}
	return d.brokenNeed(o, func(*graph.Workload) bool { return true }) != nil
}

// heldByPodThatStays reports whether a claim cannot go, however long ago it was deleted.
func (d *decider) heldByPodThatStays(claim *object.Object) bool {
	return slices.ContainsFunc(d.m.Users(claim), func(user *object.Object) bool { return d.holdsClaims(user) && !d.willGo(user) })
}

// holdsClaims reports whether a user of claims is a pod that keeps them from going, and is not about to stop.
func (d *decider) holdsClaims(user *object.Object) bool {
	return user.Is(object.Pod) && !d.onItsWayOut(user)
}

// awaitContents waits for whatever else is in a Namespace or a CRD that goes. That can be another CRD.
func awaitContents(d *decider) {
	for _, enclosure := range d.m.OfKind(object.Namespace, object.CRD) {
		if !d.Goes(enclosure) {
			continue
		}
		// Objects without owners come first, so that the others go with their owners unless those are elsewhere.
		ownerless := lists.Only(d.m.Contents(enclosure), func(o *object.Object) bool { return len(d.m.Owners(o)) == 0 })
		for _, inside := range append(ownerless, d.m.Contents(enclosure)...) {
			d.await(inside, d.Decisions[enclosure].Release, Reason{Code: GoesWithHolder, About: enclosure}, enclosure)
		}
	}
}

// awaitVolumes waits for each volume that its driver deletes because its claim has gone.
func awaitVolumes(d *decider) {
	for _, volume := range d.m.OfKind(controllers.Volumes...) {
		claim := volume.Storage.Bound
		if d.isReleasedAndRetained(volume) && d.deletesAllData(claim.Kind) && d.mayDeleteStrays() {
			d.await(volume, ident.Cluster, Reason{Code: Stray, Detail: "a teardown retained it, its claim has gone, and the settings delete such data"})
		}
		if !d.awaitsReclaim(volume) {
			continue
		}
		with := cmp.Or(d.m.Remembered(volume.Storage.BoundUID), d.m.ListedBy(claim), d.m.MadeBy(claim))
		deletedByThisRun := with != "" && d.m.Releases[with] == nil // as a stray, or with the last of a release
		switch {
		case d.Selected[with]:
			d.await(volume, with, Reason{Code: FollowsItsObject})
		case deletedByThisRun, d.deletesAllData(claim.Kind), d.brokenNeed(volume, d.workloadWillGo) != nil:
			d.await(volume, ident.Cluster, Reason{Code: FollowsItsObject})
		}
	}
}

// awaitAttachments waits for a driver that goes to detach each volume that no pod will mount.
func awaitAttachments(d *decider) {
	for _, attachment := range d.m.OfKind(object.VolumeAttachment) {
		volume := d.m.BoundTo(attachment)
		if volume == nil || d.brokenNeed(attachment, d.workloadWillGo) == nil {
			continue
		}
		pods := lists.Only(d.m.Users(d.m.BoundTo(volume)), func(user *object.Object) bool { return user.Is(object.Pod) })
		if lists.Every(pods, d.goesOrIsTerminating) {
			d.await(attachment, ident.Cluster, Reason{Code: FollowsItsObject}, pods...)
		}
	}
}

// isReleasedAndRetained reports whether a volume is still there only because a teardown set it to Retain.
func (d *decider) isReleasedAndRetained(volume *object.Object) bool {
	return volume.Is(object.PV) && volume.Storage.RetainedByTeardown && d.hasLostItsClaim(volume)
}

// awaitsReclaim reports whether a volume's claim is known to have gone, so that its driver will delete it.
func (d *decider) awaitsReclaim(volume *object.Object) bool {
	return volume.Storage.DeletedWithClaim && d.hasLostItsClaim(volume)
}

func (d *decider) hasLostItsClaim(volume *object.Object) bool {
	return volume.Storage.BoundUID != "" && d.m.BoundTo(volume) == nil && d.m.GapFor(volume.Storage.Bound.Kind) == nil
}
