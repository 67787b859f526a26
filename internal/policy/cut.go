package policy

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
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
		case volume.Storage.Retained && d.Goes(volume) && (claim == nil || !claim.Terminating()):
			d.Precautions = append(d.Precautions, Precaution{Measure: Unretain, Object: volume})
		case claim == nil, !volume.Storage.MayBeReclaimed, d.Goes(volume), d.isScratch(claim):
		case d.Refused.Has(volume.ID):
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

// belongsToOthers reports whether a claim or a snapshot is somebody else's, on a cluster that lives on.
func (d *decider) belongsToOthers(claim *object.Object) bool {
	return slices.Contains([]Code{NotSelected, OlderThanStack, PredatesStack}, d.keptFor(claim).Code)
}

// volumesInScope lists the volumes and snapshots that the teardown could reach: all of them if the whole cluster goes.
func (d *decider) volumesInScope() []*object.Object {
	volumes := lists.Except(d.m.OfKind(controllers.Volumes...), func(volume *object.Object) bool { return d.belongsToOthers(d.m.BoundTo(volume)) })
	if d.all() || len(volumes) == 0 {
		return volumes
	}
	swept := sets.New[string]()
	for o, decision := range d.Decisions {
		if decision.Verb != Keep && d.m.Profile(o).DeletesClaims {
			swept.Insert(o.ID.Namespace)
		}
	}
	return lists.Only(volumes, func(volume *object.Object) bool {
		return swept.Has(volume.Storage.Bound.Namespace) || d.concernsSelected(volume)
	})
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

// anchorWhatStays keeps the garbage collector off a kept object whose owners go. If it cannot be anchored, they orphan their dependents.
func anchorWhatStays(d *decider) {
	for _, o := range d.m.Objects {
		if !d.Keeps(o) || o.Anchored || !d.losesItsOwners(o) {
			continue
		}
		if namespace := d.m.Namespace(cmp.Or(o.ID.Namespace, metav1.NamespaceSystem)); namespace != nil && !d.Refused.Has(o.ID) {
			d.Precautions = append(d.Precautions, Precaution{Anchor, o, namespace})
		} else {
			d.orphanAll(d.m.Ancestors(o)[1:])
		}
	}
}

func (d *decider) losesItsOwners(o *object.Object) bool {
	owners := d.m.Owners(o)
	return slices.ContainsFunc(owners, d.Goes) && lists.Every(owners, d.goesOrIsDeleted)
}

// orphanWhatIsUnseen stands in for that if the claims, snapshots or backups that the settings keep cannot be
// listed. Any custom resource may own one, and so may a StatefulSet that no manifest holds.
func orphanWhatIsUnseen(d *decider) {
	if !slices.ContainsFunc(d.m.Gaps, func(gap graph.Gap) bool { return controllers.Stores(gap.Kind) && !d.deletesData(gap.Kind) }) {
		return
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || d.m.Profile(o).Effect == controllers.Harmless {
			continue
		}
		if _, listed := d.m.Item(o); o.Custom() || o.Is(object.StatefulSet) && !listed {
			d.orphanAll(d.m.Ancestors(o))
		}
	}
}

// orphanAll has those of some owners that are yet to be deleted leave their dependents in place. The dependents that go
// are then deleted one by one. A CRD cannot do that, since the API server ignores the propagation policy of its delete.
func (d *decider) orphanAll(owners []*object.Object) {
	for _, owner := range owners {
		if !d.Goes(owner) || owner.Terminating() || owner.Is(object.CRD) || d.Decisions[owner].Orphan {
			continue
		}
		d.deleteItself(owner).Orphan = true
		for _, child := range d.m.Children(owner) {
			if d.Goes(child) {
				decision := d.deleteItself(child)
				decision.After = append(decision.After, owner)
			}
		}
	}
}

// checkSoundness refuses if a delete would still take a kept object along. The rules before it are meant to rule that out.
func (d *decider) checkSoundness() {
	cut := sets.New[*object.Object]()
	for _, precaution := range d.Precautions {
		cut.Insert(precaution.Object)
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || o.Terminating() {
			continue
		}
		for _, link := range d.m.TakesAlong(o) {
			if d.Keeps(link.To) && !link.To.Terminating() && d.isUncut(link, cut.Has(link.To)) {
				detail := fmt.Sprintf("would be deleted with %s. It is %s", o.ID, d.keptFor(link.To))
				d.refuse(causeFor(report.KeptObjectBlocks, d.m.Holder(link.To), link.To, detail))
			}
		}
	}
}

func (d *decider) isUncut(link graph.Link, precaution bool) bool {
	kept := link.To
	switch link.How {
	case graph.Owns:
		return d.losesItsOwners(kept) && !kept.Anchored && !precaution && !d.Decisions[link.From].Orphan
	case graph.Reclaims:
		return !kept.Storage.Retained && !precaution
	case graph.Manages:
		return lists.Every(d.m.Managers(kept), d.Goes)
	case graph.Encloses:
		return !isNamespaceDefault(kept)
	}
	return false // an installer may uninstall a release that was not selected, as it would with Helm
}
