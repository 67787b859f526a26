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

func (d *decider) spread() {
	for ; len(d.unspread) > 0; d.unspread = d.unspread[1:] {
		o := d.unspread[0]
		for _, rule := range Rules {
			if rule.spreads != nil && !o.Terminating() {
				rule.spreads(d, o)
			}
		}
	}
}

// keepDependents keeps what a kept object owns or manages, unless a selected release holds it.
func keepDependents(d *decider, kept *object.Object) {
	reason := d.keptFor(kept)
	reason.Inherited = true
	for _, dependent := range slices.Concat(d.m.Children(kept), d.m.Managed(kept)) {
		switch {
		case d.Selected[d.m.Holder(dependent)]:
		case reason.Code.outOfScope():
			d.keep(dependent, reason)
		case dependent.Is(object.Registrations...): // it has to go if its Services do
		case d.mustGo[dependent] != "" && d.mustGo[kept] == "": // whoever keeps a database has not asked to keep its load balancer
		default:
			d.keep(dependent, reason)
		}
	}
}

// keepWhatWouldTakeItAlong keeps each object whose delete would take a kept one along, unless that link can be cut.
func keepWhatWouldTakeItAlong(d *decider, kept *object.Object) {
	code := d.Why(kept)
	if code == KeptKind && isNamespaceDefault(kept) {
		return
	}
	_, mayBeData := keepUnknownFinalizers(d, kept) // the user's own reason to keep it may have come first
	isData := d.m.Profile(kept).Effect.DestroysData() || mayBeData || code.Is(OtherController, UsesData, OwnsKept)
	if owners := d.m.Owners(kept); isData && !slices.ContainsFunc(owners, d.Keeps) {
		for _, owner := range owners {
			// An undeclared owner of data is part of it. Any other goes, and the object is anchored.
			if !d.Selected[d.m.Home(owner)] {
				d.keep(owner, Reason{Code: OwnsKept, About: kept})
			}
		}
	}
	for _, enclosure := range d.m.Enclosing(kept) {
		d.keep(enclosure, Reason{Code: EnclosesKept, About: kept})
	}
	d.keepControllersAbove(kept)
}

// keepControllersAbove follows the links up from a kept object. It keeps a resource whose controller would delete that
// object and cannot be told not to, such as a kro instance or a Crossplane claim. The other deployers can be detached.
func (d *decider) keepControllersAbove(kept *object.Object) {
	for pending := d.mustNotBePruned(kept); len(pending) > 0; pending = pending[1:] {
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

// mustNotBePruned lists what no controller may delete, for the sake of one kept object. Usually that is the object itself.
//
// A release that was merely not selected is the exception. Its own installer may uninstall it, as it would with Helm.
// That does not extend to data, even in its manifest, to what the user keeps, or to a Namespace or CRD that the release only uses.
func (d *decider) mustNotBePruned(kept *object.Object) []*object.Object {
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
