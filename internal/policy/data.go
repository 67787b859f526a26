package policy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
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
// sets a retention policy of Delete. Any other claim is data, whatever owns it.
func (d *decider) madeToGoWithOwner(claim *object.Object) bool {
	return claim.Is(object.PVC) && slices.ContainsFunc(claim.Owners, func(owner object.OwnerReference) bool {
		fromTemplate := d.m.MadeBy(claim.ID) != ""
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
	if home := d.m.Home(claim); d.Selected[home] {
		return home
	}
	if d.m.OnlyNamedLikeAReplicas(claim) {
		return ""
	}
	candidates := []ident.Release{d.m.MadeBy(claim.ID)}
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
