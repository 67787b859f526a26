package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// keepsDataOf reports whether the settings keep data of this object's kind. A load balancer object is never data.
func (d *decider) keepsDataOf(o *object.Object) bool {
	traits := d.m.Traits(o)
	return !d.deletesData(o.ID.Kind) && !traits.LoadBalancer && !traits.Follows
}

func (d *decider) deletesData(kind ident.Kind) bool {
	if d.Settings.KeepsKind(kind) {
		return false
	}
	return d.Settings.Data == settings.DataDelete || d.Settings.DeletesKind(kind)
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
		kept = !d.declaredByRelease(o)
	}
	return Reason{Code: Data, Detail: o.ID.Kind.String()}, kept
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
		return owner.ID.Kind == object.Pod || owner.ID.Kind == object.StatefulSet && d.m.ListedBy(owner.ID) != ""
	})
}

func (d *decider) hasUnlistedClaims(namespace string) bool {
	return slices.ContainsFunc(d.m.OfKind(object.PVC), func(claim *object.Object) bool {
		return claim.ID.Namespace == namespace && d.m.Holder(claim) == "" && d.keepsDataOf(claim)
	})
}

// keepPossibleData keeps a stray custom resource whose controller could act outside the cluster, when the whole
// cluster goes. Keeping it is no worse than deleting the cluster, while its finalizer may drop a database.
func keepPossibleData(d *decider, o *object.Object) (Reason, bool) {
	traits := d.m.Traits(o)
	if !d.all() || !o.Custom() || traits.Effect != controllers.Unknown || !traits.Finalized && !d.ownsDemands.Has(o) {
		return Reason{}, false
	}
	if !d.keepsDataOf(o) || d.declaredByRelease(o) {
		return Reason{}, false
	}
	why := d.whyPossiblyData(o, traits.Demands)
	return Reason{Code: PossiblyData, Detail: fmt.Sprintf("%s; to have it deleted, add %s", why, o.ID.Kind)}, why != ""
}

func (d *decider) whyPossiblyData(o *object.Object, demands []controllers.Demand) string {
	if d.m.GapFor(object.PVC) != nil {
		return "the claims that it may own could not be listed"
	}
	candidates := d.m.Operators(o)
	for _, demand := range demands {
		likely := d.m.Servers(o, demand).Likely
		if len(likely) == 0 {
			return "its controller cannot be identified"
		}
		candidates = append(slices.Clip(candidates), likely...)
	}
	for _, candidate := range candidates {
		if how := d.m.ReachOutside(candidate.Workload); how != "" {
			return fmt.Sprintf("its controller %s %s", d.m.Name(candidate.Workload), how)
		}
	}
	return ""
}

// findOwnersOfDemands marks the objects without a finalizer that could be deleted for another's sake: the
// owners of a stray, and what holds another's finalizer in place.
func (d *decider) findOwnersOfDemands() {
	d.ownsDemands = sets.New[*object.Object]()
	for _, o := range d.m.Objects {
		if traits := d.m.Traits(o); len(o.Owners) > 0 && (len(traits.Demands) > 0 || traits.LoadBalancer) {
			d.ownsDemands.Insert(d.m.Ancestors(o)[1:]...)
		}
		for _, referrer := range d.m.NamedBy(o) {
			if o.Custom() && d.heldFor(o, referrer) {
				d.ownsDemands.Insert(d.m.Ancestors(referrer)...)
			}
		}
	}
}

// isData reports whether the Data setting decides about an object that is in no release.
func (d *decider) isData(o *object.Object) bool {
	traits := d.m.Traits(o)
	return traits.Effect >= controllers.Outside || traits.Effect == controllers.Unknown && traits.Finalized && o.Custom()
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
