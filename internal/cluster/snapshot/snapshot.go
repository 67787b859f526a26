// Package snapshot is a picture of a cluster, or of a part of one, and the relations between its objects.
// Take and TakePart read the cluster. Everything else is a plain function over the picture.
package snapshot

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Object is a live object without its body, and the facts that were read from that.
type Object struct {
	*kube.Object
	*Facts
}

// Gap is something that could not be listed.
type Gap struct {
	// Kind has only its Group if discovery failed.
	Kind ident.Kind
	Err  error
}

// Snapshot is not atomic: its lists were taken one after another.
type Snapshot struct {
	// Objects is sorted by exact name, so that every result derived from it is stable.
	Objects []*Object
	// Releases holds the releases whose records were read, and Unreadable those whose records could not be.
	Releases   map[ident.Release]*release.Release
	Unreadable map[ident.Release]error
	// Resources says what each kind is called in RBAC rules and CRD names.
	Resources map[ident.Kind]kube.Resource
	Gaps      []Gap

	byID        map[ident.Object]*Object
	byUID       map[types.UID]*Object
	byKind      map[ident.Kind][]*Object
	byNamespace map[string][]*Object
	listedBy    map[ident.Object]ident.Release
	storedAs    map[ident.Release]ident.Release
	storage     storageIndex
}

// Index makes the snapshot ready for use. Call it again after changing any field.
func (s *Snapshot) Index() *Snapshot {
	slices.SortFunc(s.Objects, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.ID.Kind.Kind, b.ID.Kind.Kind), cmp.Compare(a.ID.Kind.Group, b.ID.Kind.Group),
			cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	s.byID, s.byUID = make(map[ident.Object]*Object, len(s.Objects)), make(map[types.UID]*Object, len(s.Objects))
	s.byKind, s.byNamespace = map[ident.Kind][]*Object{}, map[string][]*Object{}
	for _, o := range s.Objects {
		s.byID[o.ID], s.byUID[o.UID] = o, o
		s.byKind[o.ID.Kind] = append(s.byKind[o.ID.Kind], o)
		s.byNamespace[o.ID.Namespace] = append(s.byNamespace[o.ID.Namespace], o)
	}
	s.listedBy = map[ident.Object]ident.Release{}
	s.storedAs = map[ident.Release]ident.Release{}
	for id, r := range s.Releases {
		if other := s.storedAs[r.Annotated()]; other == "" || id < other {
			s.storedAs[r.Annotated()] = id
		}
		for _, item := range r.Items {
			if o := s.Find(item.ID); o != nil && item.Current && (s.listedBy[o.ID] == "" || id < s.listedBy[o.ID]) {
				s.listedBy[o.ID] = id
			}
		}
	}
	s.indexStorage()
	return s
}

// Find gives the object of that name, or nil. The namespace is ignored for a kind at cluster scope.
func (s *Snapshot) Find(id ident.Object) *Object {
	return cmp.Or(s.byID[id], s.byID[id.Kind.Object("", id.Name)])
}

// OfKind lists the objects of the given kinds.
func (s *Snapshot) OfKind(kinds ...ident.Kind) []*Object {
	var objects []*Object
	for _, kind := range kinds {
		objects = append(objects, s.byKind[kind]...)
	}
	return objects
}

// Contents lists what deleting a Namespace or a CRD would delete with it.
func (s *Snapshot) Contents(container ident.Object) []*Object {
	if container.Kind == kube.Namespace {
		return s.byNamespace[container.Name]
	}
	for kind := range s.byKind {
		if s.CRDName(kind) == container.Name {
			return s.byKind[kind]
		}
	}
	return nil
}

// CRDName is the name that a CRD for the kind has, if there is one.
func (s *Snapshot) CRDName(kind ident.Kind) string {
	return s.Resources[kind].GroupResource().String()
}

// Root follows owner references as far as the owners exist. If the root has owners all the same, they
// are gone and the garbage collector will come for it.
func (s *Snapshot) Root(o *Object) *Object {
	const maxDepth = 32 // references can form a cycle
	for range maxDepth {
		owner := s.Owner(o)
		if owner == nil {
			break
		}
		o = owner
	}
	return o
}

// Owner is the object's controller if that exists, or else its first owner that does, or nil.
func (s *Snapshot) Owner(o *Object) *Object {
	var first *Object
	for _, reference := range o.Owners {
		owner := s.byUID[reference.UID]
		if owner != nil && reference.Controller != nil && *reference.Controller {
			return owner
		}
		first = cmp.Or(first, owner)
	}
	return first
}

// Abandoned reports whether the object had owners and all are gone.
func (s *Snapshot) Abandoned(o *Object) bool { return len(o.Owners) > 0 && s.Owner(o) == nil }

// StoredAs is the release whose records account for objects that are annotated with the given name.
// That is the same name, unless the records are in another namespace.
func (s *Snapshot) StoredAs(annotated ident.Release) ident.Release {
	if annotated == "" || s.Releases[annotated] != nil || s.Unreadable[annotated] != nil {
		return annotated
	}
	id := s.storedAs[annotated]
	for unreadable := range s.Unreadable { // its records might say so, and then these objects are not abandoned
		if s.storedAs[annotated] == "" && unreadable.Name() == annotated.Name() && (id == "" || unreadable < id) {
			id = unreadable
		}
	}
	return cmp.Or(id, annotated)
}

// Holder is the release that this very object belongs to, if any. The release may have no records left.
func (s *Snapshot) Holder(o *Object) ident.Release {
	id := cmp.Or(s.StoredAs(o.Release()), s.listedBy[o.ID])
	if id == "" {
		return ""
	}
	if s.Unreadable[id] != nil && len(o.Owners) == 0 || s.Release(id).Holds(o.Object) {
		return id
	}
	return ""
}

// Holding finds the nearest object, from o up through its owners, that a release holds.
// Without one it gives the root and no release.
func (s *Snapshot) Holding(o *Object) (*Object, ident.Release) {
	root := s.Root(o)
	for at := o; ; at = s.Owner(at) {
		if holder := s.Holder(at); holder != "" || at == root {
			return at, holder
		}
	}
}

// Release gives what is known of a release. If its records were not read, that is nothing.
func (s *Snapshot) Release(id ident.Release) *release.Release {
	if r := s.Releases[id]; r != nil {
		return r
	}
	return release.Absent(id)
}
