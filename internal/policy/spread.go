package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func (d *decider) spread() {
	for ; len(d.unspread) > 0; d.unspread = d.unspread[1:] {
		o := d.unspread[0]
		for _, rule := range d.rules {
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
	isData := d.m.Profile(kept).Effect.DestroysData() || d.mayBeKeptData(kept) || code.Is(OtherController, UsesData, OwnsKept)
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
