package graph

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// How is the way in which one object's delete takes another along.
type How int

// The ways.
const (
	// Owns is the garbage collector's. It waits until all of an object's owners have gone.
	Owns How = iota
	// Reclaims is a CSI driver's, with the volume of a claim or the content of a snapshot.
	Reclaims
	// Manages is a controller's, without an owner reference. It waits until all of an object's managers have gone.
	Manages
	// Encloses is that of a Namespace or a CRD.
	Encloses
	// Prunes is a GitOps controller's, with what it has deployed.
	Prunes
)

// Link says that deleting From takes To along.
type Link struct {
	From, To *object.Object
	How      How
	Sure     bool
}

// TakesAlong lists the links from an object.
func (m *Model) TakesAlong(o *object.Object) []Link {
	var links []Link
	for _, child := range m.children[o] {
		links = append(links, m.owns(o, child))
	}
	if volume := m.volumes[o]; volume != nil {
		links = append(links, reclaims(o, volume)...)
	}
	for _, managed := range m.managed[o] {
		links = append(links, Link{o, managed, Manages, true})
	}
	for _, inside := range m.Contents(o) {
		links = append(links, Link{o, inside, Encloses, true})
	}
	return append(links, m.DeployedBy(o)...)
}

// TakenAlongBy lists the links to an object.
func (m *Model) TakenAlongBy(o *object.Object) []Link {
	var links []Link
	for _, owner := range m.owners[o] {
		links = append(links, m.owns(owner, o))
	}
	if claim := m.BoundTo(o); claim != nil {
		links = append(links, reclaims(claim, o)...)
	}
	for _, manager := range m.managers[o] {
		links = append(links, Link{manager, o, Manages, true})
	}
	for _, enclosure := range m.Enclosing(o) {
		links = append(links, Link{enclosure, o, Encloses, true})
	}
	return append(links, m.DeployersOf(o)...)
}

// owns is only possible if the garbage collector cannot follow the references now. It may come to know an owner's kind later.
func (m *Model) owns(owner, child *object.Object) Link {
	return Link{owner, child, Owns, m.Collectable(child)}
}

func reclaims(claim, volume *object.Object) []Link {
	storage := volume.Storage
	if !storage.GoesWithClaim() {
		return nil
	}
	return []Link{{claim, volume, Reclaims, storage.DeletedWithClaim || storage.RetainedByTeardown}}
}

// management relates the objects that a controller deletes together, although no owner reference ties them:
// a Crossplane claim and its composite, or an Ingress and its TargetGroupBindings.
type management struct {
	managed, managers index[*object.Object, *object.Object]
	// byBalancer lists the objects behind each load balancer, by its controllers.BalancerID.
	byBalancer index[string, *object.Object]
}

func (m *Model) indexManagement() {
	type place struct{ stack, namespace string }
	var beside index[place, *object.Object]
	kinds := []ident.Kind{object.Ingress, object.Service, object.Gateway}
	mayBeHidden := slices.ContainsFunc(kinds, func(kind ident.Kind) bool { return m.GapFor(kind) != nil })
	for _, o := range m.OfKind(kinds...) {
		if m.profiles[o].LoadBalancer {
			stack := controllers.BalancerID(o)
			m.byBalancer.add(stack, o)
			beside.add(place{stack, o.ID.Namespace}, o)
		}
	}
	for _, o := range m.custom {
		if manager := m.byID[o.ManagedBy]; manager != nil {
			m.manage(manager, o)
		}
		if !controllers.IsBinding(o) {
			continue
		}
		stack := controllers.BalancerOfBinding(o)
		// A group's labels name no member, but an Ingress's binding is in its own namespace.
		managers := beside[place{stack, o.ID.Namespace}]
		if len(managers) == 0 {
			managers = m.byBalancer[stack]
		}
		for _, balancer := range managers {
			m.manage(balancer, o)
		}
		if len(m.byBalancer[stack]) > 0 || stack != "" && mayBeHidden {
			profile := m.profiles[o]
			profile.Follows = true
			m.profiles[o] = profile
		}
	}
}

func (m *Model) manage(manager, o *object.Object) {
	m.managed.add(manager, o)
	m.managers.add(o, manager)
}

// IngressGroup lists the members of the group that an Ingress is in, if any.
func (m *Model) IngressGroup(o *object.Object) []*object.Object {
	return m.byBalancer[controllers.IngressGroup(o)]
}

// Managers lists the objects with which a controller deletes this one, although they do not own it.
func (m *Model) Managers(o *object.Object) []*object.Object { return m.managers[o] }

// holderOfManager is the release that holds an object's manager, such as the claim of a Crossplane composite.
// If that manager has gone, the object still belongs to its release, but only if it is being deleted too.
func (m *Model) holderOfManager(o *object.Object) ident.Release {
	switch {
	case o.ManagedBy.Name == "":
		return ""
	case o.Terminating():
		return m.ListedBy(o.ManagedBy)
	}
	return m.holder[m.byID[o.ManagedBy]]
}

// Managed is the inverse of Managers.
func (m *Model) Managed(manager *object.Object) []*object.Object { return m.managed[manager] }
