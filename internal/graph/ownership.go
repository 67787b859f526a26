package graph

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// ownership is the one definition of which release an object belongs to.
type ownership struct {
	// storedAs maps the name in Helm's annotations to the release whose records are in another namespace.
	storedAs         map[ident.Release]ident.Release
	restsOnInstaller map[ident.Release]bool
	// unreadable lists, by their name, the releases whose records cannot be read.
	unreadable index[string, ident.Release]
	// listedBy has the releases whose current manifests have an object of some name, and hookOf those whose hooks may
	// have made an object. If there are several, the first counts.
	listedBy    index[ident.Object, ident.Release]
	hookOf      index[*object.Object, ident.Release]
	holder      map[*object.Object]ident.Release
	held        index[ident.Release, *object.Object]
	home        map[*object.Object]ident.Release
	descendants map[types.UID]ident.Release
}

func (m *Model) indexOwnership() {
	m.ownership = ownership{
		storedAs: map[ident.Release]ident.Release{}, restsOnInstaller: map[ident.Release]bool{},
		listedBy: make(index[ident.Object, ident.Release], len(m.Objects)/2), holder: make(map[*object.Object]ident.Release, len(m.Objects)/2),
		home: make(map[*object.Object]ident.Release, len(m.Objects)), descendants: map[types.UID]ident.Release{},
	}
	m.indexReleases()
	m.indexDescendants()
	for _, o := range m.Objects {
		if id := cmp.Or(m.findHolder(o), m.manifestOf(o)); id != "" {
			m.holder[o] = id
			m.held.add(id, o)
			delete(m.hookOf, o)
		}
	}
	for _, o := range m.Objects {
		if id := m.findHome(o); id != "" {
			m.home[o] = id
			if m.Releases[id] == nil && id != ident.Cluster {
				m.Releases[id] = helm.New(id, helm.Stored{}, id.Namespace())
			}
			if m.holder[o] == id && helm.WasLeftRunning(o) {
				m.Releases[id].Recall(o)
			}
		}
	}
}

// indexDescendants ties the remembered UIDs to their releases. One that still hangs from live owners needs no tie, since
// it belongs where they do. If somebody has freed it, or one of those owners, it therefore belongs to no release.
func (m *Model) indexDescendants() {
	remembered := map[types.UID]Descendant{}
	maps.Copy(remembered, m.Descendants)
	for _, id := range m.ReleaseIDs() {
		for uid, ownerless := range m.Releases[id].Journal.Descendants {
			remembered[uid] = Descendant{id, ownerless || remembered[uid].Ownerless}
		}
	}
	adrift := func(root *object.Object) bool {
		return len(root.Owners) > 0 || root.Terminating() || remembered[root.UID].Ownerless
	}
	for uid, d := range remembered {
		if o := m.byUID[uid]; o == nil || o.Terminating() || d.Ownerless || slices.ContainsFunc(m.Roots(o), adrift) {
			m.descendants[uid] = d.Release
		}
	}
}

func (m *Model) findHolder(o *object.Object) ident.Release {
	if id, isRecord := helm.RecordOf(o); isRecord {
		return id
	}
	if o.HasAnnotation(helm.MarkAnnotation) {
		return ""
	}
	annotated := o.Release()
	if annotated == "" {
		// It was installed before Helm annotated objects, or a controller made it again.
		if len(o.Owners) == 0 {
			return m.listedBy.first(o.ID)
		}
		return ""
	}
	if o.Is(object.Namespace) && m.descendants[o.UID] == annotated {
		return annotated // its records have just gone, and any others are copies
	}
	id := m.StoredAs(annotated)
	r := m.Releases[id]
	if r == nil {
		r = helm.New(id, helm.Stored{}, id.Namespace())
	}
	if _, listed := r.Item(o.ID); listed {
		return id
	}
	if len(o.Owners) > 0 || m.HookOf(o) != "" {
		return ""
	}
	if r.Err != nil || annotationsAreTrue(r, o) {
		return id
	}
	return ""
}

// manifestOf is the stack's manifest that names an object. Unlike Helm, kubectl deletes by name, whatever annotations or owners the object has.
func (m *Model) manifestOf(o *object.Object) ident.Release {
	if id := m.listedBy.first(o.ID); id.IsManifest() {
		return id
	}
	return ""
}

// annotationsAreTrue judges an object that is annotated for a release but in none of its manifests.
// Operators, restores and people copy Helm's annotations onto objects that Helm never made.
func annotationsAreTrue(r *helm.Release, o *object.Object) bool {
	if o.ID == object.Namespace.Object("", r.ID.Namespace()) {
		return true // a chart can hold its own Namespace only if someone annotated it by hand
	}
	if !o.ByHelm || o.Labels[restoreLabel] != "" {
		return false
	}
	return o.ID.Namespace == "" || r.Uses(o.ID.Namespace)
}

func (m *Model) findHome(o *object.Object) ident.Release {
	for _, a := range m.Ancestors(o) {
		if id := cmp.Or(m.holder[a], m.HookOf(a), m.descendants[a.UID], m.holderOfManager(a)); id != "" {
			return id
		}
		for _, reference := range a.Owners {
			if id := m.formerHolder(reference); id != "" && m.followsItsOwners(a) {
				return id
			}
		}
	}
	return ""
}

// followsItsOwners is false for an object that the garbage collector has left, and will leave, although its owners have gone.
func (m *Model) followsItsOwners(o *object.Object) bool {
	return m.Collectable(o) || m.OwnerUnseen(o) || o.Anchored || o.Terminating()
}

// formerHolder is the release that an owner belonged to, if that owner has gone or cannot be seen.
func (m *Model) formerHolder(owner object.OwnerReference) ident.Release {
	if m.Exists(owner.UID) {
		return ""
	}
	return cmp.Or(m.descendants[owner.UID], m.ListedBy(owner.ID))
}

// ListedBy is the release whose current manifest has an object of this name, whether that exists or not.
func (m *Model) ListedBy(id ident.Object) ident.Release {
	return cmp.Or(m.listedBy.first(id), m.listedBy.first(id.Kind.Object("", id.Name)))
}

// Holder is the release that this very object belongs to, if any. The release may have no records left.
func (m *Model) Holder(o *object.Object) ident.Release { return m.holder[o] }

// OtherHolders lists the releases that have as good a claim to an object as its holder: their manifests or their hooks
// have it too, and no annotation says whose it is.
func (m *Model) OtherHolders(o *object.Object) []ident.Release {
	all := m.hookOf[o]
	if m.holder[o] != "" && o.Release() == "" {
		all = m.listedBy[o.ID]
	}
	if len(all) == 0 {
		return nil
	}
	return all[1:]
}

// Held lists the objects that a release holds, and its records.
func (m *Model) Held(id ident.Release) []*object.Object { return m.held[id] }

// WasLeftRunning reports whether a teardown has marked a release as left running.
func (m *Model) WasLeftRunning(id ident.Release) bool {
	return slices.ContainsFunc(m.held[id], helm.WasLeftRunning)
}

// HookOf is the release whose hook made an object, if any.
func (m *Model) HookOf(o *object.Object) ident.Release { return m.hookOf.first(o) }

// Home is the release of an object or of its nearest owner that has one, even if that owner has gone.
// It is ident.Cluster for what is left of a stray.
func (m *Model) Home(o *object.Object) ident.Release { return m.home[o] }

// Remembered is the release that a journal ties a UID to, if any.
func (m *Model) Remembered(uid types.UID) ident.Release { return m.descendants[uid] }

// Item is an object's entry in its release's manifests.
func (m *Model) Item(o *object.Object) (helm.Item, bool) {
	if id := m.holder[o]; id != "" {
		return m.Releases[id].Item(o.ID)
	}
	return helm.Item{}, false
}
