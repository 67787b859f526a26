package policy

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// anchorWhatStays keeps the garbage collector off a kept object whose owners go. If it cannot be anchored, they orphan their dependents.
func anchorWhatStays(d *decider) {
	for _, o := range d.m.Objects {
		if !d.Keeps(o) || o.Anchored || !d.losesItsOwners(o) {
			continue
		}
		if namespace := d.m.Namespace(cmp.Or(o.ID.Namespace, metav1.NamespaceSystem)); namespace != nil && !d.CannotPatch.Has(o.ID) {
			d.Precautions = append(d.Precautions, Precaution{Anchor, o, namespace})
		} else {
			d.orphanAll(d.m.Ancestors(o)[1:])
		}
	}
}

func (d *decider) losesItsOwners(o *object.Object) bool {
	owners := d.m.Owners(o)
	return slices.ContainsFunc(owners, d.Goes) && lists.Every(owners, d.goesOrIsTerminating)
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
