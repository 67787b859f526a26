package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// These rules are about what a controller deletes when one of its objects goes, as Argo CD does with an Application.

// keepControllersAbove follows the links up from a kept object. It keeps a resource whose controller would delete that
// object and cannot be told not to, such as a kro instance or a Crossplane claim. The other deployers can be detached.
func (d *decider) keepControllersAbove(kept *object.Object) {
	for pending := d.shieldedFor(kept); len(pending) > 0; pending = pending[1:] {
		o := pending[0]
		if d.endangers[o] != nil {
			continue
		}
		d.endangers[o] = kept
		for _, link := range d.m.TakenAlongBy(o) {
			switch deployer := controllers.DeployerOf(link.From); {
			case link.How == graph.Reclaims:
			case link.How == graph.Manages && len(d.m.Managers(o)) > 1: // a group's binding stays with the member that stays
			case link.How == graph.Manages, link.How == graph.Prunes && !deployer.Detachable():
				d.keep(link.From, Reason{Code: DeletesKept, About: kept})
			case link.How == graph.Prunes && d.detachedAnyway(link.From):
			default:
				pending = append(pending, link.From)
			}
		}
	}
}

// shieldedFor lists what no controller may delete, for the sake of one kept object. Usually that is the object itself.
//
// A release that was merely not selected is the exception. Its own installer may uninstall it, as it would with Helm.
// That does not extend to data, even in its manifest, to what the user keeps, or to a Namespace or CRD that the release only uses.
func (d *decider) shieldedFor(kept *object.Object) []*object.Object {
	switch d.Why(kept) {
	case PartOfCluster, EnclosesKept, UsesData: // a StatefulSet, for example, can go without its claims
		return nil
	case NotSelected:
	default:
		return []*object.Object{kept}
	}
	home := d.m.Home(kept)
	data := d.m.Profile(kept).IsData() && !d.deletesData(kept.ID.Kind)
	deployedByOther := slices.ContainsFunc(d.m.DeployersOf(kept), func(link graph.Link) bool { return link.From.Installs != home })
	if data || deployedByOther || d.isOfKeptKind(kept) {
		return []*object.Object{kept}
	}
	above := slices.Concat(d.m.Owners(kept), d.m.Enclosing(kept))
	if d.hasResourcePolicy(kept) { // Helm spares the object itself
		return above
	}
	return lists.Except(above, func(o *object.Object) bool { return d.m.Home(o) == home || d.deployedWithInstaller(o, home) })
}

// deployedWithInstaller reports whether only the deployers of a release's installer would delete an object.
// That is Flux's usual layout: one Kustomization applies a HelmRelease and its Namespace.
func (d *decider) deployedWithInstaller(o *object.Object, id ident.Release) bool {
	above := sets.New[*object.Object]()
	for _, installer := range d.m.Installers(id) {
		for _, link := range d.m.DeployersOf(installer) {
			above.Insert(link.From)
		}
	}
	own := d.m.DeployersOf(o)
	return len(o.Owners) == 0 && len(own) > 0 && lists.Every(own, func(link graph.Link) bool { return above.Has(link.From) })
}

// detachFromWhatStays detaches any other deployer that goes, if its controller would remove something that has to stay.
// A stray is always detached, since nobody asked for what it deployed to go. A chart's own otherwise cleans up, as it would with Helm.
func detachFromWhatStays(d *decider) {
	for _, o := range d.m.Deployers() {
		deployer, decision := controllers.DeployerOf(o), d.Decisions[o]
		if !d.Goes(o) || !deployer.Detachable() {
			continue
		}
		if d.prunesTooMuch(o) {
			d.detach(o)
			decision.WouldPrune = d.endangers[o]
		}
		if decision.Detach && deployer.Orphan && !d.all() {
			d.orphanAll([]*object.Object{o})
		}
		if decision.Detach && !decision.First { // the garbage collector could delete it before it has been detached
			d.orphanAll(d.m.Ancestors(o)[1:])
		}
	}
}

// prunesTooMuch reports whether a deployer's own cleanup would remove something that stays, or that nobody asked to go.
func (d *decider) prunesTooMuch(deployer *object.Object) bool {
	createsKept := func(link graph.Link) bool { return d.Keeps(link.To) && link.To == d.m.Find(deployer.Creates) }
	switch {
	case d.endangers[deployer] != nil, d.Selected[deployer.Installs], slices.ContainsFunc(d.m.DeployedBy(deployer), createsKept):
		return true
	case deployer.Terminating(), d.m.Holder(deployer) != "":
		return false
	}
	return d.m.Home(deployer) == "" || d.m.Remembered(deployer.UID) != "" // a try to detach a stray ties it to a release, even if that try fails
}

// mayBePruned reports whether the cleanup of a GitOps object that goes may take an object along.
func (d *decider) mayBePruned(o *object.Object) bool {
	return slices.ContainsFunc(d.m.DeployersAbove(o), func(deployer *object.Object) bool { return d.Prunes(deployer) && !d.prunesTooMuch(deployer) })
}

// pruner finds the deployer whose own cleanup deletes an object that no rule keeps, or nil.
func (d *decider) pruner(o *object.Object) *object.Object {
	for _, link := range d.m.DeployersOf(o) {
		if link.Sure && !d.Keeps(o) && d.Prunes(link.From) {
			return link.From
		}
	}
	return nil
}
