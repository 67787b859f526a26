package graph

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// indexOwners follows the owner references. Like the garbage collector, it ignores an owner in another namespace.
func (m *Model) indexOwners() {
	m.owners = make(index[*object.Object, *object.Object], len(m.Objects)/2)
	for _, o := range m.Objects {
		for _, reference := range o.Owners {
			owner := m.byUID[reference.UID]
			if owner == nil || owner == o {
				continue
			}
			if owner.ID.Namespace == "" || owner.ID.Namespace == o.ID.Namespace {
				m.owners.add(o, owner)
				m.children.add(owner, o)
			}
		}
	}
}

// Owners lists an object's owners that exist.
func (m *Model) Owners(o *object.Object) []*object.Object {
	if len(o.Owners) == 0 {
		return nil
	}
	return slices.Clip(m.owners[o])
}

// Children lists the objects that name this one as an owner.
func (m *Model) Children(o *object.Object) []*object.Object { return m.children[o] }

// Collectable reports whether the garbage collector can follow all of an object's owner references. It never
// deletes an object whose owner is of an unknown kind, one at cluster scope whose owner has a namespace, or one that is anchored.
func (m *Model) Collectable(o *object.Object) bool {
	for _, reference := range o.Owners {
		if !m.canFollow(o, reference) {
			return false
		}
	}
	return len(o.Owners) > 0 && !o.Anchored
}

func (m *Model) canFollow(o *object.Object, reference object.OwnerReference) bool {
	resource, served := m.Resources[reference.ID.Kind]
	if o.ID.Namespace == "" && resource.Namespaced {
		return false
	}
	if served && m.GapFor(reference.ID.Kind) == nil {
		return true
	}
	// The collector saw the owner go too, even if its kind has gone since.
	return o.ID.Namespace != "" && m.seenGone(reference.UID)
}

func (m *Model) seenGone(uid types.UID) bool { return m.SeenGone != nil && m.SeenGone(uid) }

// OwnerUnseen reports whether an object has an owner that may exist, but whose kind cannot be listed.
func (m *Model) OwnerUnseen(o *object.Object) bool {
	return slices.ContainsFunc(o.Owners, func(r object.OwnerReference) bool {
		return m.GapFor(r.ID.Kind) != nil && !m.Exists(r.UID) && !m.seenGone(r.UID) && m.descendants[r.UID] == ""
	})
}

// OwnerGone reports whether all of an object's owners are gone, so that the garbage collector will come for it.
func (m *Model) OwnerGone(o *object.Object) bool {
	return len(m.Owners(o)) == 0 && m.Collectable(o)
}

// OwnersSeenGone is OwnerGone, where the deletion of each owner was observed. Without that, a new owner may just not have been seen yet.
func (m *Model) OwnersSeenGone(o *object.Object) bool {
	return m.OwnerGone(o) && lists.Every(o.Owners, func(r object.OwnerReference) bool { return m.seenGone(r.UID) })
}

// Ancestors lists an object, its owners and theirs, nearest first.
func (m *Model) Ancestors(o *object.Object) []*object.Object {
	if len(o.Owners) == 0 {
		return []*object.Object{o}
	}
	return walk(o, m.Owners, math.MaxInt)
}

// WithDescendants lists some objects and all that they own, directly or not.
func (m *Model) WithDescendants(objects []*object.Object) (all []*object.Object) {
	for _, o := range objects {
		all = append(all, walk(o, m.Children, math.MaxInt)...)
	}
	return all
}

// DependentsOf lists the objects that name one of some UIDs as their owner or their claim, whether that still exists or not.
func (m *Model) DependentsOf(uids []types.UID) []*object.Object {
	if len(uids) == 0 {
		return nil
	}
	owners := sets.New(uids...)
	return lists.Only(m.Objects, func(o *object.Object) bool {
		return owners.Has(o.Storage.BoundUID) || slices.ContainsFunc(o.Owners, func(r object.OwnerReference) bool { return owners.Has(r.UID) })
	})
}

// walk lists an object and what it leads to within a number of hops, nearest first. Each is listed once, even in a cycle.
func walk(start *object.Object, next func(*object.Object) []*object.Object, hops int) []*object.Object {
	found := append(make([]*object.Object, 0, 4), start)
	seen := map[*object.Object]bool{start: true}
	for frontier := found; len(frontier) > 0 && hops > 0; hops-- {
		before := len(found)
		for _, from := range frontier {
			for _, to := range next(from) {
				if !seen[to] {
					found, seen[to] = append(found, to), true
				}
			}
		}
		frontier = found[before:]
	}
	return found
}

// Roots lists an object's top-most owners. An object without owners, or one whose owners form a cycle, is its own root.
func (m *Model) Roots(o *object.Object) []*object.Object {
	roots := lists.Only(m.Ancestors(o), func(a *object.Object) bool { return len(m.Owners(a)) == 0 })
	if len(roots) == 0 {
		return []*object.Object{o}
	}
	return roots
}

// Exists reports whether the object with this UID is there.
func (m *Model) Exists(uid types.UID) bool { return m.byUID[uid] != nil }
