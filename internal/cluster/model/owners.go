package model

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
)

// Owners lists an object's owners that exist. Like the garbage collector, it ignores one in another namespace.
func (m *Model) Owners(o *object.Object) []*object.Object {
	var owners []*object.Object
	for _, reference := range o.Owners {
		owner := m.byUID[reference.UID]
		if owner != nil && owner != o && (owner.ID.Namespace == "" || owner.ID.Namespace == o.ID.Namespace) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// Children lists the objects that name this one as an owner.
func (m *Model) Children(o *object.Object) []*object.Object { return m.children[o] }

// Collectable reports whether the garbage collector can follow all of an object's owner references. It never
// deletes an object whose owner is of an unknown kind, or one at cluster scope whose owner has a namespace.
func (m *Model) Collectable(o *object.Object) bool {
	for _, reference := range o.Owners {
		if m.SeenGone != nil && m.SeenGone(reference.UID) && o.ID.Namespace != "" {
			continue
		}
		resource, served := m.Resources[reference.ID.Kind]
		if !served || resource.Namespaced && o.ID.Namespace == "" || m.GapFor(reference.ID.Kind) != nil {
			return false
		}
	}
	return len(o.Owners) > 0
}

// OwnerGone reports whether all of an object's owners are gone, so that the garbage collector will come for it.
func (m *Model) OwnerGone(o *object.Object) bool {
	return len(o.Owners) > 0 && len(m.Owners(o)) == 0 && m.Collectable(o)
}

// OwnersSeenGone is OwnerGone, where the deletion of each owner was observed. Without that, a new owner may just not have been seen yet.
func (m *Model) OwnersSeenGone(o *object.Object) bool {
	return m.SeenGone != nil && m.OwnerGone(o) && !slices.ContainsFunc(o.Owners, func(r object.OwnerReference) bool { return !m.SeenGone(r.UID) })
}

// Ancestors lists an object, its owners and theirs, nearest first.
func (m *Model) Ancestors(o *object.Object) []*object.Object {
	chain := []*object.Object{o}
	for i := 0; i < len(chain); i++ {
		for _, owner := range m.Owners(chain[i]) {
			if !slices.Contains(chain, owner) { // references can form a cycle
				chain = append(chain, owner)
			}
		}
	}
	return chain
}

// Roots lists an object's top-most owners. An object without owners, or one whose owners form a cycle, is its own root.
func (m *Model) Roots(o *object.Object) []*object.Object {
	roots := slices.DeleteFunc(m.Ancestors(o), func(a *object.Object) bool { return len(m.Owners(a)) > 0 })
	if len(roots) == 0 {
		return []*object.Object{o}
	}
	return roots
}

// Exists reports whether the object with this UID is there.
func (m *Model) Exists(uid types.UID) bool { return m.byUID[uid] != nil }
