package model

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
)

// maxHops is how many references in a row are followed. A Kueue Workload reaches its flavor in three.
const maxHops = 4

// references relates objects to those that they name.
type references struct {
	names    map[*object.Object][]*object.Object
	namedBy  map[*object.Object][]*object.Object
	definers map[string][]*object.Object
}

func (m *Model) indexReferences() {
	m.references = references{
		names: map[*object.Object][]*object.Object{}, namedBy: map[*object.Object][]*object.Object{}, definers: map[string][]*object.Object{},
	}
	m.byName = map[string][]*object.Object{}
	for _, o := range m.Objects {
		if o.Custom() || o.Is(object.Passive...) || o.Is(object.Service, object.IngressClass, object.StorageClass) {
			key := o.ID.Namespace + "/" + o.ID.Name
			m.byName[key] = append(m.byName[key], o)
		}
	}
	for _, o := range m.Objects {
		m.link(o, m.byID[o.Class])
		for _, reference := range o.References {
			m.resolve(o, reference)
		}
		for _, kind := range o.Defines {
			if m.traits[o].Finalized && !slices.Contains(m.definers[kind], o) {
				m.definers[kind] = append(m.definers[kind], o)
			}
		}
	}
}

func (m *Model) resolve(from *object.Object, reference object.Reference) {
	for _, namespace := range []string{cmp.Or(reference.Namespace, from.ID.Namespace), ""} {
		for _, to := range m.byName[namespace+"/"+reference.Name] {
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
	var reached []*object.Object
	frontier := []*object.Object{o}
	for range maxHops {
		start := len(reached)
		for _, from := range frontier {
			for _, to := range m.names[from] {
				if to != o && !slices.Contains(reached, to) {
					reached = append(reached, to)
				}
			}
		}
		frontier = reached[start:]
	}
	return reached
}

// Definers lists the resources from which a controller may have made an object's kind at run time.
// Such a resource has a finalizer and names the kind in its spec.
func (m *Model) Definers(o *object.Object) []*object.Object {
	if !o.Custom() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.definers[o.ID.Kind.Kind]), func(definer *object.Object) bool { return definer.ID.Kind == o.ID.Kind })
}
