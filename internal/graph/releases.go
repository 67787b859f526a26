package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// restoreLabel is on all that Velero has restored.
const restoreLabel = "velero.io/restore-name"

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
