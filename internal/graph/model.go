// Package graph is a cluster in memory: its objects, its releases, and the relations between them.
// It has no client, so a test can build one from YAML.
//
// There are four relations, and each has one definition:
//
//   - A release holds an object: Holder and Home.
//   - A delete takes another object along: TakesAlong and TakenAlongBy.
//   - An object needs others in order to be deleted: Needs.
//   - A deployer puts an object back: RestoredBy.
//
// A Link or a Need is either sure or only possible.
package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Observation is what was read from a cluster. It is not atomic: each kind was read on its own.
type Observation struct {
	// Objects is sorted by object.Compare, so that every result derived from it is stable.
	Objects   []*object.Object
	Stored    map[ident.Release]helm.Stored
	Resources map[ident.Kind]object.Resource
	Gaps      []Gap
	// Caller is the user name and the groups by which the API server knows the teardown.
	Caller []string
	// SeenGone reports whether an object's deletion was observed, as opposed to its never having been seen.
	SeenGone func(types.UID) bool
	Known
}

// Known is what a teardown knows, and the cluster does not show.
type Known struct {
	// Manifests are the stack's own. The model has each as a release without records.
	Manifests []ident.Manifest
	// Descendants remembers whose objects these were, for releases that have no record to hold a journal.
	Descendants map[types.UID]Descendant
	// Removing lists the releases of this teardown. A copy of one's records does not take over once its own have gone.
	Removing []ident.Release
}

// Descendant is an entry of helm.Descendants, and the release that it goes with.
type Descendant struct {
	Release   ident.Release
	Ownerless bool
}

// Model is an Observation and its indexes. It is not safe for concurrent use.
type Model struct {
	Observation
	// Releases holds each release that has records, or that some object still belongs to.
	Releases map[ident.Release]*helm.Release

	byID        map[ident.Object]*object.Object
	byUID       map[types.UID]*object.Object
	byKind      index[ident.Kind, *object.Object]
	byNamespace index[string, *object.Object]
	custom      []*object.Object
	namespaces  map[string]*object.Object
	byCRD       map[string]ident.Kind
	definitions map[ident.Kind]*object.Object
	owners      index[*object.Object, *object.Object]
	children    index[*object.Object, *object.Object]
	profiles    map[*object.Object]controllers.Profile
	// staged lists the custom resources that are past the first stage of a known controller.
	staged []*object.Object

	management
	ownership
	storage
	references
	workloads
	deployerIndex
	needs
}

// New indexes an observation. The work is linear in the number of objects.
// The lists that a Model gives are its own, so clone one before changing it.
func New(observed Observation) *Model {
	m := &Model{Observation: observed}
	m.indexObjects()
	m.indexNamespacesAndCRDs()
	m.indexOwners()
	m.indexProfiles()
	m.indexManagement()
	m.indexDeployers()
	m.indexOwnership()
	m.indexStorage()
	m.indexWorkloads()
	return m
}

func (m *Model) indexObjects() {
	m.byID, m.byUID = make(map[ident.Object]*object.Object, len(m.Objects)), make(map[types.UID]*object.Object, len(m.Objects))
	for _, o := range m.Objects {
		m.byID[o.ID], m.byUID[o.UID] = o, o
		m.byKind.add(o.ID.Kind, o)
		m.byNamespace.add(o.ID.Namespace, o)
		if o.Custom() {
			m.custom = append(m.custom, o)
		}
	}
}

func (m *Model) indexNamespacesAndCRDs() {
	m.namespaces, m.byCRD, m.definitions = map[string]*object.Object{}, map[string]ident.Kind{}, map[ident.Kind]*object.Object{}
	for _, namespace := range m.byKind[object.Namespace] {
		m.namespaces[namespace.ID.Name] = namespace
	}
	for kind, resource := range m.Resources {
		if !object.BuiltIn(kind) {
			m.byCRD[resource.CRDName()] = kind
			m.definitions[kind] = m.byID[object.CRD.Object("", resource.CRDName())]
		}
	}
}

func (m *Model) indexProfiles() {
	m.profiles = map[*object.Object]controllers.Profile{}
	for _, o := range m.Objects {
		if len(o.Finalizers) == 0 && !object.NeedsBody(o.ID.Kind) {
			continue
		}
		p := controllers.ProfileOf(o)
		if o.Is(object.Ingress, object.Gateway) && controllers.MakesLoadBalancers(m.Implementation(o)) {
			p.LoadBalancer = true // its controller may not have added the finalizer yet
		}
		if p.By(controllers.Karpenter) && slices.ContainsFunc(m.Ancestors(o), runByEKS) {
			p = controllers.AutoModeCapacity(p)
		}
		if len(p.Cleanups) > 0 || p.LoadBalancer || p.Effect != controllers.Unknown {
			m.profiles[o] = p
		}
		if p.IsStaged() && o.Custom() {
			m.staged = append(m.staged, o)
		}
	}
}

func runByEKS(o *object.Object) bool { return o.RunByEKS }

// Profile is what the table of known controllers says about an object.
func (m *Model) Profile(o *object.Object) controllers.Profile { return m.profiles[o] }

// Implementation is the controller name of an object's class, or of the class itself.
func (m *Model) Implementation(o *object.Object) string {
	if class := m.byID[o.Class]; class != nil {
		return class.Implementation
	}
	return o.Implementation
}

// Find gives the object of that name, or nil. The namespace is ignored for a kind at cluster scope.
func (m *Model) Find(id ident.Object) *object.Object {
	if o := m.byID[id]; o != nil {
		return o
	}
	return m.byID[id.Kind.Object("", id.Name)]
}

// OfKind lists the objects of the given kinds.
func (m *Model) OfKind(kinds ...ident.Kind) []*object.Object {
	var objects []*object.Object
	for _, kind := range kinds {
		objects = append(objects, m.byKind[kind]...)
	}
	return objects
}

// Contents lists what deleting a Namespace or a CRD would delete with it.
func (m *Model) Contents(enclosure *object.Object) []*object.Object {
	switch enclosure.ID.Kind {
	case object.Namespace:
		return m.byNamespace[enclosure.ID.Name]
	case object.CRD:
		return m.byKind[m.byCRD[enclosure.ID.Name]]
	}
	return nil
}

// Enclosing lists the Namespace and the CRD whose deletion would delete an object.
func (m *Model) Enclosing(o *object.Object) []*object.Object {
	var enclosures []*object.Object
	if namespace := m.namespaces[o.ID.Namespace]; namespace != nil {
		enclosures = append(enclosures, namespace)
	}
	if crd := m.Definition(o.ID.Kind); crd != nil {
		enclosures = append(enclosures, crd)
	}
	return enclosures
}

// Namespace is the Namespace of that name, or nil.
func (m *Model) Namespace(name string) *object.Object { return m.namespaces[name] }

// Definition is a kind's CRD, or nil.
func (m *Model) Definition(kind ident.Kind) *object.Object { return m.definitions[kind] }
