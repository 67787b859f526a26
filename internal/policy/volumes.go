package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// retainVolumes sets every volume and snapshot that is kept to Retain. Then no operator, hook or Namespace can destroy it.
// It takes that back if the claim is now to be deleted after all.
func retainVolumes(d *decider) {
	for _, volume := range d.volumesInScope() {
		claim := d.m.BoundTo(volume)
		switch {
		case volume.Terminating():
		case volume.Storage.RetainedByTeardown && d.Goes(volume) && (claim == nil || !claim.Terminating()):
			d.Precautions = append(d.Precautions, Precaution{Measure: Unretain, Object: volume})
		case claim == nil, !volume.Storage.MayBeDeletedWithClaim, d.Goes(volume), d.isScratch(claim):
		case d.CannotPatch.Has(volume.ID):
			d.note(report.Warning, "", volume, "could not be set to Retain, so deleting "+claim.ID.String()+" or its Namespace destroys it")
		default:
			d.Precautions = append(d.Precautions, Precaution{Measure: Retain, Object: volume})
		}
	}
}

// isScratch reports whether a claim is that of a pod's ephemeral volume, which is meant to go whenever that pod does.
func (d *decider) isScratch(claim *object.Object) bool {
	isEphemeral := func(owner object.OwnerReference) bool {
		return owner.ID.Kind == object.Pod && d.isEphemeral(claim, owner.ID)
	}
	return claim != nil && !d.Goes(claim) && !d.isOfKeptKind(claim) && slices.ContainsFunc(claim.Owners, isEphemeral)
}

// volumesInScope lists the volumes and snapshots that the teardown or its stack could reach.
func (d *decider) volumesInScope() []*object.Object {
	swept := sets.New[string]()
	for o, decision := range d.Decisions {
		if decision.Verb != Keep && d.mayDeleteClaims(o) {
			swept.Insert(o.ID.Namespace)
		}
	}
	return lists.Only(d.m.OfKind(controllers.Volumes...), func(volume *object.Object) bool {
		switch claim := d.m.BoundTo(volume); {
		case d.withStack[claim] != nil:
			return true
		case d.Why(claim).Is(NotSelected, OlderThanStack, PredatesStack): // it is somebody else's, on a cluster that lives on
			return false
		}
		return d.all() || swept.Has(volume.Storage.Bound.Namespace) || d.concernsSelected(volume)
	})
}

// mayDeleteClaims reports whether an object's operator may delete the claims beside it. For an unknown finalizer that is
// assumed only of an undeclared object, which Helm would not have deleted.
func (d *decider) mayDeleteClaims(o *object.Object) bool {
	return d.m.Profile(o).DeletesClaims || o.Custom() && d.m.Profile(o).Unknown && d.isUndeclared(o)
}

// concernsSelected reports whether a volume, its claim or a user of that claim goes, or a selected release has made or mounts the claim.
func (d *decider) concernsSelected(volume *object.Object) bool {
	bound, claim := volume.Storage.Bound, d.m.BoundTo(volume)
	if d.Goes(volume) || d.Goes(claim) || slices.ContainsFunc(d.m.Users(claim), d.Goes) {
		return true
	}
	homes := []ident.Release{d.m.Home(volume), d.m.Remembered(volume.Storage.BoundUID), d.m.ListedBy(bound), d.m.MadeBy(bound), d.m.Home(claim)}
	for _, user := range d.m.Users(claim) {
		homes = append(homes, d.m.Home(user))
	}
	return slices.ContainsFunc(homes, func(id ident.Release) bool { return d.Selected[id] })
}

// VolumeText names a volume or a snapshot by its id in the storage system, which is lost with the cluster.
func VolumeText(volume *object.Object) string {
	storage := volume.Storage
	switch {
	case !volume.Is(object.PV):
		return "snapshot " + storage.Handle + " of " + storage.Bound.Path()
	case storage.Bound.Name == "":
		return "volume " + storage.Handle
	}
	return "volume " + storage.Handle + " of claim " + storage.Bound.Path()
}
