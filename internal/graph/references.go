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
	byName   map[name][]*object.Object
	names    map[*object.Object][]*object.Object
	namedBy  map[*object.Object][]*object.Object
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
		if len(o.Defines) == 0 || !m.traits[o].Finalized {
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
		for _, operator := range m.Operators(from) { // a ClusterIssuer's Secret, for example, is in its operator's namespace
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

// Names lists the objects that an object refers to by name.
func (m *Model) Names(o *object.Object) []*object.Object { return m.names[o] }

// NamedBy is the inverse of Names.
func (m *Model) NamedBy(o *object.Object) []*object.Object { return m.namedBy[o] }

// Reaches lists the objects that an object refers to, directly or through others.
func (m *Model) Reaches(o *object.Object) []*object.Object {
	if len(m.names[o]) == 0 {
		return nil
	}
	return walk(o, m.Names, maxHops)[1:]
}

// Definers lists the resources from which a controller may have made an object's kind at run time.
// Such a resource has a finalizer and names the kind in its spec.
func (m *Model) Definers(o *object.Object) []*object.Object { return m.definers[o.ID.Kind] }
