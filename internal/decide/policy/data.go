package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/model"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// keepsDataOf reports whether the settings keep data of this object's kind. A load balancer object is never data.
func (d *decider) keepsDataOf(o *object.Object) bool {
	traits := d.m.Traits(o)
	return !d.deletesData(o.ID.Kind) && !traits.LoadBalancer && !traits.Follows
}

func (d *decider) deletesData(kind ident.Kind) bool {
	if d.choice(kind).keep {
		return false
	}
	return d.Settings.Data == settings.DataDelete || d.choice(kind).delete
}

// keepData keeps the claims, snapshots, backups and outside infrastructure that no manifest asks to delete.
func keepData(d *decider, o *object.Object) (Reason, bool) {
	effect := d.m.Traits(o).Effect
	if effect < controllers.Outside || !d.keepsDataOf(o) {
		return Reason{}, false
	}
	_, listed := d.m.Item(o)
	var kept bool
	switch effect {
	case controllers.DeletesClaims:
		kept = !listed || d.hasUnlistedClaims(o.ID.Namespace)
	case controllers.Stored:
		kept = !listed && !d.madeToGoWithOwner(o)
	default:
		kept = !d.declaredByRelease(o) || d.m.Home(o) == ident.Cluster
	}
	return Reason{Code: Data, Detail: o.ID.Kind.String()}, kept
}

// keepSnapshotContents keeps a VolumeSnapshotContent that would not follow a snapshot. Deleting its CRD
// would lose the snapshot's id, or even the snapshot.
func keepSnapshotContents(d *decider, o *object.Object) (Reason, bool) {
	if !o.Is(controllers.Volumes...) || o.Is(object.PV) {
		return Reason{}, false
	}
	if _, listed := d.m.Item(o); listed || o.Storage.Reclaimed {
		return Reason{}, false
	}
	return Reason{Code: Data, Detail: o.ID.Kind.String()}, !d.deletesData(o.ID.Kind)
}

// declaredByRelease reports whether a manifest holds an object, or one of its owners. For example, a chart's
// Crossplane composite declares the managed resources that it is made of.
func (d *decider) declaredByRelease(o *object.Object) bool {
	if d.m.Holder(o) == "" && d.m.HookOf(o) == "" {
		return d.m.Home(o) != ""
	}
	_, listed := d.m.Item(o)
	return listed
}

// madeToGoWithOwner recognises the claim of a pod's ephemeral volume, and that of a StatefulSet whose manifest
// sets a retention policy of Delete.
func (d *decider) madeToGoWithOwner(claim *object.Object) bool {
	return claim.Is(object.PVC) && slices.ContainsFunc(claim.Owners, func(owner object.OwnerReference) bool {
		if owner.ID.Kind == object.StatefulSet {
			return d.m.ListedBy(owner.ID) != ""
		}
		return owner.ID.Kind == object.Pod
	})
}

// hasUnlistedClaims reports whether a namespace may hold a claim that is in no manifest, and is kept as data.
func (d *decider) hasUnlistedClaims(namespace string) bool {
	if d.unlistedClaims == nil {
		d.unlistedClaims = sets.New[string]()
		for _, claim := range d.m.OfKind(object.PVC) {
			if _, listed := d.m.Item(claim); !listed {
				d.unlistedClaims.Insert(claim.ID.Namespace)
			}
		}
	}
	if d.deletesData(object.PVC) {
		return false
	}
	return d.unlistedClaims.Has(namespace) || d.m.GapFor(object.PVC) != nil
}

// keepPossibleData keeps a stray custom resource whose controller could act outside the cluster, when the whole
// cluster goes. Keeping it is no worse than deleting the cluster, while its finalizer may drop a database.
func keepPossibleData(d *decider, o *object.Object) (Reason, bool) {
	if !d.all() || !o.Custom() {
		return Reason{}, false
	}
	traits := d.m.Traits(o)
	if atRisk := traits.Finalized || d.ownsDemands.Has(o); !atRisk || traits.Effect != controllers.Unknown {
		return Reason{}, false
	}
	if !d.keepsDataOf(o) || d.declaredByRelease(o) {
		return Reason{}, false
	}
	why := d.whyPossiblyData(o, traits.Demands)
	return Reason{Code: PossiblyData, Detail: fmt.Sprintf("%s; to have it deleted, add %s", why, o.ID.Kind)}, why != ""
}

func (d *decider) whyPossiblyData(o *object.Object, demands []controllers.Demand) string {
	const unidentified = "its controller cannot be identified"
	if d.m.GapFor(object.PVC) != nil {
		return "the claims that it may own could not be listed"
	}
	// A second attempt no longer sees the controller for whose sake the first kept the object.
	if i := slices.IndexFunc(d.m.Shippers(o.ID.Kind), d.hasLostItsWorkloads); i >= 0 {
		return fmt.Sprintf("its controller may have gone with %s", d.m.Shippers(o.ID.Kind)[i])
	}
	candidates := d.m.Operators(o)
	mayUpdate := func(c model.Candidate) bool {
		return c.May(o.ID.Kind.Group, d.m.Resources[o.ID.Kind].Plural, "update", "patch")
	}
	for _, demand := range demands {
		servers := d.m.Servers(o, demand)
		likely := servers.Likely
		if len(likely) == 0 {
			return unidentified
		}
		candidates = slices.Concat(candidates, likely)
		// A release may ship the CRD and run something else. Then a workload with a wildcard grant is the controller.
		if !slices.ContainsFunc(likely, mayUpdate) {
			candidates = append(candidates, servers.Possible...)
		}
	}
	if len(candidates) == 0 {
		return unidentified
	}
	for _, candidate := range candidates {
		if how := d.m.ReachOutside(candidate.Workload); how != "" {
			return fmt.Sprintf("its controller %s %s", d.m.Name(candidate.Workload), how)
		}
	}
	return ""
}

// hasLostItsWorkloads reports whether a release runs nothing, although it did or may have.
func (d *decider) hasLostItsWorkloads(id ident.Release) bool {
	if len(d.m.WorkloadsOf(id)) > 0 {
		return false
	}
	r := d.m.Releases[id]
	return len(r.Records) == 0 || slices.ContainsFunc(r.Items, func(item release.Item) bool {
		return item.Current && slices.Contains(object.LongRunning, item.ID.Kind)
	})
}

// findOwnersOfDemands marks the objects without a finalizer that could be deleted for another's sake: the
// owners of a stray or of a pod that holds a claim, and what holds another's finalizer in place.
func (d *decider) findOwnersOfDemands() {
	d.ownsDemands = sets.New[*object.Object]()
	if !d.all() {
		return
	}
	for _, o := range d.m.Objects {
		if len(o.Owners) > 0 && d.mayBeStray(o) {
			d.ownsDemands.Insert(d.m.Ancestors(o)[1:]...)
		}
		for _, referrer := range d.m.NamedBy(o) {
			if o.Custom() && d.heldFor(o, referrer) {
				d.ownsDemands.Insert(d.m.Ancestors(referrer)...)
			}
		}
	}
}

func (d *decider) mayBeStray(o *object.Object) bool {
	traits := d.m.Traits(o)
	if len(traits.Demands) > 0 || traits.LoadBalancer {
		return true
	}
	return traits.Effect >= controllers.Outside || len(d.m.Claims(o)) > 0
}

// isData reports whether the Data setting decides about an object that is in no release.
func (d *decider) isData(o *object.Object) bool {
	traits := d.m.Traits(o)
	switch {
	case traits.LoadBalancer, traits.Follows:
		return false
	case traits.Effect == controllers.Unknown:
		return traits.Finalized && o.Custom()
	}
	return traits.Effect >= controllers.Outside
}

// releaseOfClaim is the selected release that holds a claim, or whose StatefulSet made it. Otherwise it is empty.
func (d *decider) releaseOfClaim(claim *object.Object) ident.Release {
	if !claim.Is(object.PVC) {
		return ""
	}
	candidates := []ident.Release{d.m.Home(claim), d.m.MadeBy(claim.ID)}
	for _, user := range d.m.Users(claim) {
		if slices.ContainsFunc(user.Pod.Templates, func(t string) bool { return object.ClaimStem(user.ID, t) == object.StemOf(claim.ID) }) {
			candidates = append(candidates, d.m.Home(user))
		}
	}
	for _, id := range candidates {
		if d.Selected[id] {
			return id
		}
	}
	return ""
}
