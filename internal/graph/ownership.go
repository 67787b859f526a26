package graph

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// restoreLabel is on all that Velero has restored.
const restoreLabel = "velero.io/restore-name"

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

func (m *Model) indexReleases() {
	m.Releases = make(map[ident.Release]*helm.Release, len(m.Stored))
	var claimants index[ident.Release, ident.Release]
	for id, stored := range m.Stored {
		if len(stored.Revisions) > 0 {
			annotated := ident.NewRelease(cmp.Or(stored.Revisions[0].Namespace, id.Namespace()), id.Name())
			claimants.add(annotated, id)
		}
	}
	namespaces := map[ident.Release]string{}
	for annotated, ids := range claimants {
		if id := m.storedElsewhere(annotated, ids); id != "" {
			m.storedAs[annotated], namespaces[id] = id, annotated.Namespace()
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.Stored)) {
		r := helm.New(id, m.Stored[id], cmp.Or(namespaces[id], id.Namespace()))
		m.Releases[id] = r
		m.indexRelease(r)
		if r.Err != nil {
			m.unreadable.add(id.Name(), id)
		}
	}
	for _, manifest := range m.Manifests {
		m.Releases[manifest.ID()] = helm.FromManifest(manifest)
		m.indexRelease(m.Releases[manifest.ID()])
	}
}

// storedElsewhere picks the records that stand for a release although they are in another namespace, as Flux
// stores them. If the release has records of its own, any others are copies. If there are several others, nobody
// can say which is the copy, unless a HelmRelease names exactly one. Records that Velero restored count only if
// there are no others, and a HelmRelease names them.
func (m *Model) storedElsewhere(annotated ident.Release, claimants []ident.Release) ident.Release {
	if _, hasOwn := m.Stored[annotated]; hasOwn || slices.Contains(m.Removing, annotated) {
		return ""
	}
	originals := lists.Only(claimants, func(id ident.Release) bool { return m.Stored[id].Records[0].Labels[restoreLabel] == "" })
	if len(originals) == 1 {
		return originals[0]
	}
	if len(originals) > 0 {
		claimants = originals
	}
	named := lists.Only(claimants, func(id ident.Release) bool { return len(m.installers[id]) > 0 || m.Stored[id].Confirmed() })
	if len(named) != 1 {
		return ""
	}
	m.restsOnInstaller[named[0]] = !m.Stored[named[0]].Confirmed()
	return named[0]
}

// RestsOnInstaller reports whether a release's records would pass for a copy, were it not for the GitOps object that names them.
func (m *Model) RestsOnInstaller(id ident.Release) bool { return m.restsOnInstaller[id] }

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

func (m *Model) indexRelease(r *helm.Release) {
	// What a copy lists at cluster scope is the original's.
	mayClaim := func(id ident.Object) bool { return id.Namespace != "" || !r.IsCopy() }
	for _, item := range r.Items {
		id := item.ID
		if !m.Resources[id.Kind].Namespaced {
			id.Namespace = ""
		}
		if item.Current && mayClaim(id) {
			m.listedBy.add(id, r.ID)
		}
	}
	for _, hook := range r.Hooks {
		o := m.Find(hook.ID)
		if o == nil || !mayClaim(o.ID) {
			continue
		}
		if _, ok := r.HookOf(o); ok {
			m.indexHook(r, o)
		}
	}
}

// indexHook settles whose a hook's object is. Several releases can have a hook of one name, and only a mark says which made it.
func (m *Model) indexHook(r *helm.Release, o *object.Object) {
	switch first := m.HookOf(o); {
	case first == "", r.MarkOf(o).Event != "":
		delete(m.hookOf, o)
		m.hookOf.add(o, r.ID)
	case first != r.ID && m.Releases[first].MarkOf(o).Event == "":
		m.hookOf.add(o, r.ID)
	}
}

// StoredAs is the release whose records account for objects that are annotated with the given name.
// That is the same name, unless the records are in another namespace.
func (m *Model) StoredAs(annotated ident.Release) ident.Release {
	if _, hasOwn := m.Stored[annotated]; hasOwn || annotated == "" {
		return annotated
	}
	// Records that cannot be read might say that they are this release's. Then its objects are not abandoned.
	return cmp.Or(m.storedAs[annotated], m.unreadable.first(annotated.Name()), annotated)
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
		if id := cmp.Or(m.holder[a], m.HookOf(a), m.descendants[a.UID], m.holderOfClaim(a)); id != "" {
			return id
		}
		for _, reference := range a.Owners {
			if id := m.formerHolder(reference); id != "" && (m.Collectable(a) || m.OwnerUnseen(a) || a.Anchored) {
				return id
			}
		}
	}
	return ""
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

// ReleaseIDs lists the releases in order of name.
func (m *Model) ReleaseIDs() []ident.Release { return slices.Sorted(maps.Keys(m.Releases)) }

// Unexplained lists the releases whose older revisions have to be read, since the cluster holds an object
// that may be in one: it is annotated for the release, or a hook made it in the namespace of a release that is selected.
// If selects is nil, all are.
func (m *Model) Unexplained(selects func(ident.Release) bool) map[ident.Release]bool {
	wanted, hookNamespaces := map[ident.Release]bool{}, map[string]bool{}
	for _, o := range m.Objects {
		if len(o.Annotations) == 0 {
			continue
		}
		_, listed := m.Item(o)
		switch {
		case listed, m.HookOf(o) != "":
		case len(o.Owners) > 0 && !o.ByHelm: // its controller copied the owner's annotations
		case o.Release() != "":
			wanted[m.StoredAs(o.Release())] = true
		case o.HasAnnotation(object.HookAnnotation):
			hookNamespaces[o.ID.Namespace] = true
		}
	}
	for id, r := range m.Releases {
		if hookNamespaces[r.Namespace] && (selects == nil || selects(id)) {
			wanted[id] = true
		}
	}
	return wanted
}
