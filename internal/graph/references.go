package graph

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// maxHops is how many references in a row are followed. A Kueue Workload reaches its flavor in three.
const maxHops = 4

// references relates objects to those that they name. Each index is filled when first needed.
type references struct {
	byName  index[name, *object.Object]
	named   cache[*object.Object, naming]
	namedBy index[*object.Object, *object.Object]
	// definers lists, by a kind's name, the resources from which a controller may have made that kind at run time.
	// Such a resource is at cluster scope, as a CRD is. It has a finalizer, and names the kind in its spec.
	definers index[string, *object.Object]
}

type name struct{ namespace, name string }

// naming is what one object refers to.
type naming struct {
	all []*object.Object
	// clear leaves out a reference that fits several custom resources, as "gatewayRef" does an InternetGateway and a NATGateway.
	clear []*object.Object
}

// withName lists the objects of that name which a reference can mean.
func (m *Model) withName(key name) []*object.Object {
	if m.byName == nil {
		m.byName = index[name, *object.Object]{}
		others := []ident.Kind{object.Service, object.PVC, object.IngressClass, object.StorageClass}
		for _, o := range slices.Concat(m.custom, m.OfKind(slices.Concat(object.Passive, object.LongRunning, others)...)) {
			m.byName.add(name{o.ID.Namespace, o.ID.Name}, o)
		}
	}
	return m.byName[key]
}

// names lists the objects that one refers to. It leaves out its own owners and children, which go together with it anyway.
func (m *Model) names(o *object.Object) []*object.Object { return m.naming(o).all }

func (m *Model) clearlyNames(o *object.Object) []*object.Object { return m.naming(o).clear }

func (m *Model) naming(o *object.Object) naming {
	if o.Names == nil && o.Class.Name == "" {
		return naming{}
	}
	isRelated := func(to *object.Object) bool {
		return to == o || slices.Contains(m.Owners(to), o) || slices.Contains(m.Owners(o), to)
	}
	return m.named.get(o, func() (n naming) {
		for _, fitting := range m.resolve(o) {
			fitting = lists.Except(fitting, isRelated)
			n.all = lists.Add(n.all, fitting...)
			if len(lists.Only(fitting, (*object.Object).Custom)) <= 1 {
				n.clear = lists.Add(n.clear, fitting...)
			}
		}
		return n
	})
}

// resolve lists, for each of an object's references, the objects that it fits.
func (m *Model) resolve(from *object.Object) (found [][]*object.Object) {
	if class := m.byID[from.Class]; class != nil {
		found = append(found, []*object.Object{class})
	}
	if from.Names == nil {
		return found
	}
	for _, reference := range from.Names().References {
		namespaces := []string{cmp.Or(reference.Namespace, from.ID.Namespace), ""}
		if namespaces[0] == "" && from.Custom() && reference.Fits(object.Secret) {
			for _, operator := range m.Operator(from).Workloads { // a ClusterIssuer's Secret, for example, is in its operator's namespace
				namespaces = append(namespaces, operator.ID.Namespace)
			}
		}
		fits := func(to *object.Object) bool { return reference.Fits(to.ID.Kind) }
		for _, namespace := range namespaces {
			found = append(found, lists.Only(m.withName(name{namespace, reference.Name}), fits))
		}
	}
	return found
}

// NamedBy lists the objects that refer to an object by name.
func (m *Model) NamedBy(o *object.Object) []*object.Object {
	if m.namedBy == nil {
		m.namedBy = index[*object.Object, *object.Object]{}
		for _, from := range m.Objects {
			for _, to := range m.names(from) {
				m.namedBy.add(to, from)
			}
		}
	}
	return m.namedBy[o]
}

// Reaches lists the objects that an object refers to, directly or through others.
func (m *Model) Reaches(o *object.Object) []*object.Object { return walk(o, m.names, maxHops)[1:] }

func (m *Model) definersOf(kind ident.Kind) []*object.Object {
	if m.definers == nil {
		m.definers = index[string, *object.Object]{}
		for _, o := range m.custom {
			if m.profiles[o].Finalized && o.ID.Namespace == "" {
				for _, defined := range lists.Union(o.Names().Defines) {
					m.definers.add(defined, o)
				}
			}
		}
	}
	return m.definers[kind.Kind]
}

// referenceNeeds gives what an object's finalizer may read: all that the object names, directly or through others.
func (m *Model) referenceNeeds(o *object.Object) (found []*Need) {
	if !m.profiles[o].Finalized {
		return nil
	}
	clearly := sets.New(walk(o, m.clearlyNames, maxHops)...)
	for _, named := range m.Reaches(o) {
		need := m.objectNeed(Reference, named, m.belongTogether(o, named), "has a finalizer and refers to")
		if !clearly.Has(named) {
			need = m.objectNeed(Reference, named, need.Sure, "has a finalizer and may refer to")
			need.Ambiguous = true
		}
		found = append(found, need)
	}
	for _, definer := range m.definersOf(o.ID.Kind) {
		if o.Custom() && definer.ID.Kind != o.ID.Kind {
			found = append(found, m.objectNeed(Reference, definer, m.belongTogether(o, definer), "is of a kind that is defined by"))
		}
	}
	return found
}

// NeedsAndUses adds to Needs what an object without a finalizer names, if that has a finalizer which may wait for it.
// Unlike Needs, it reads the spec of any custom resource.
func (m *Model) NeedsAndUses(o *object.Object) []*Need {
	found := slices.Clip(m.Needs(o))
	for _, named := range m.names(o) {
		if m.profiles[named].Finalized && !m.profiles[o].Finalized {
			found = append(found, m.objectNeed(Reference, named, m.belongTogether(o, named), "refers to"))
		}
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
