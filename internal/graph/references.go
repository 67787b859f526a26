package graph

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// maxHops is how many references in a row are followed. A Kueue Workload reaches its flavor in three.
const maxHops = 4

// references relates objects to those that they name.
type references struct {
	byName  map[name][]*object.Object
	names   map[*object.Object][]*object.Object
	namedBy map[*object.Object][]*object.Object
	// definers lists the resources from which a controller may have made a kind at run time.
	// Such a resource has a finalizer and names the kind in its spec.
	definers map[ident.Kind][]*object.Object
}

type name struct{ namespace, name string }

func (m *Model) indexReferences() {
	m.references = references{
		names: map[*object.Object][]*object.Object{}, namedBy: map[*object.Object][]*object.Object{},
		definers: map[ident.Kind][]*object.Object{},
	}
	targets := slices.Concat(m.custom, m.OfKind(object.Passive...), m.OfKind(object.LongRunning...), m.OfKind(object.Service, object.PVC, object.IngressClass, object.StorageClass))
	m.byName = make(map[name][]*object.Object, len(targets))
	for _, o := range targets {
		key := name{o.ID.Namespace, o.ID.Name}
		m.byName[key] = append(m.byName[key], o)
	}
	for _, o := range m.Objects {
		if o.Class.Name != "" {
			m.link(o, m.byID[o.Class])
		}
		for _, reference := range o.References {
			m.resolve(o, reference)
		}
	}
	m.indexDefiners()
}

func (m *Model) indexDefiners() {
	kinds := map[string][]ident.Kind{}
	for _, kind := range m.byCRD {
		kinds[kind.Kind] = append(kinds[kind.Kind], kind)
	}
	for _, o := range m.custom {
		if len(o.Defines) == 0 || !m.profiles[o].Finalized {
			continue
		}
		for _, defined := range slices.Compact(slices.Sorted(slices.Values(o.Defines))) {
			for _, kind := range kinds[defined] {
				if kind != o.ID.Kind {
					m.definers[kind] = append(m.definers[kind], o)
				}
			}
		}
	}
}

func (m *Model) resolve(from *object.Object, reference object.Reference) {
	namespaces := []string{cmp.Or(reference.Namespace, from.ID.Namespace), ""}
	if namespaces[0] == "" && from.Custom() && reference.Fits(object.Secret) {
		for _, operator := range m.Operator(from).Workloads { // a ClusterIssuer's Secret, for example, is in its operator's namespace
			namespaces = append(namespaces, operator.ID.Namespace)
		}
	}
	for _, namespace := range namespaces {
		for _, to := range m.byName[name{namespace, reference.Name}] {
			if reference.Fits(to.ID.Kind) {
				m.link(from, to)
			}
		}
	}
}

// link records a reference, unless it names an object's own owner or child. Those go together anyway.
func (m *Model) link(from, to *object.Object) {
	if to == nil || to == from || slices.Contains(m.names[from], to) {
		return
	}
	if slices.Contains(m.Owners(to), from) || slices.Contains(m.Owners(from), to) {
		return
	}
	m.names[from] = append(m.names[from], to)
	m.namedBy[to] = append(m.namedBy[to], from)
}

// NamedBy lists the objects that refer to an object by name.
func (m *Model) NamedBy(o *object.Object) []*object.Object { return m.namedBy[o] }

// Reaches lists the objects that an object refers to, directly or through others.
func (m *Model) Reaches(o *object.Object) []*object.Object {
	if len(m.names[o]) == 0 {
		return nil
	}
	return walk(o, func(from *object.Object) []*object.Object { return m.names[from] }, maxHops)[1:]
}

// referenceNeeds gives what an object needs because it names it. A finalizer may read all that its object names, directly
// or through others. An object without one matters only to a named object's finalizer, which may wait for it.
func (m *Model) referenceNeeds(o *object.Object) (found []*Need) {
	if !m.profiles[o].Finalized {
		for _, named := range m.names[o] {
			if m.profiles[named].Finalized {
				found = append(found, m.objectNeed(Reference, named, m.belongTogether(o, named), "refers to"))
			}
		}
		return found
	}
	for _, named := range m.Reaches(o) {
		found = append(found, m.objectNeed(Reference, named, m.belongTogether(o, named), "has a finalizer and refers to"))
	}
	for _, definer := range m.definers[o.ID.Kind] {
		found = append(found, m.objectNeed(Reference, definer, true, "is of a kind that is defined by"))
	}
	return found
}

// belongTogether reports whether a custom resource's controller surely works with an object that it names.
// That holds for a Secret or the like, and for a resource of the same API group, controller or release of CRDs.
func (m *Model) belongTogether(o, named *object.Object) bool {
	switch {
	case !o.Custom():
		return false
	case named.Is(object.Passive...), named.ID.Kind.Group == o.ID.Kind.Group:
		return true
	}
	for _, cleanup := range m.profiles[o].Cleanups {
		if cleanup.Controller != nil && m.profiles[named].By(cleanup.Controller) {
			return true
		}
	}
	return slices.ContainsFunc(m.ReleasesWithCRD(o.ID.Kind), func(id ident.Release) bool { return slices.Contains(m.ReleasesWithCRD(named.ID.Kind), id) })
}
