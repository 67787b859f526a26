// Package helm reads Helm's records: what a release installed, its hooks, and the journal of its
// removal. It is the only package that imports Helm. It has no client, and keeps no chart values.
package helm

import (
	"cmp"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Stored is what has been read of a release's records.
type Stored struct {
	// Records are the Secrets or ConfigMaps that store the release, oldest first.
	Records []*object.Object
	// Revisions are the newest records, decoded, newest first. Older ones are read only if the cluster
	// holds something that these do not explain.
	Revisions []*Revision
	// Err says why a record that is needed could not be read.
	Err error
}

// SortRecords puts a release's records in order, oldest first. A change of HELM_DRIVER starts a second history, whose
// revisions count from 1 again. The history that was written to last then counts as the newer.
func SortRecords(records []*object.Object) {
	written := map[ident.Kind]time.Time{}
	for _, record := range records {
		if record.Created.After(written[record.ID.Kind]) {
			written[record.ID.Kind] = record.Created
		}
	}
	slices.SortStableFunc(records, func(a, b *object.Object) int {
		return cmp.Or(written[a.ID.Kind].Compare(written[b.ID.Kind]), cmp.Compare(RevisionOf(a), RevisionOf(b)))
	})
}

// Release is the union of a release's revisions. If its records are gone or unreadable, it is empty.
type Release struct {
	ID ident.Release
	Stored
	Journal Journal
	Chart   string
	// Namespace is where its objects are, unless their manifests name another.
	Namespace string
	// Items is every object of every revision. Each ID has a namespace, even for a kind at cluster scope.
	Items []Item
	// Hooks is every hook of every revision. Only those of the newest have events.
	Hooks []Hook
	CRDs  []string

	// index finds an item by its ID, and by that without a namespace, as it reads if the kind is at cluster scope.
	index      map[ident.Object]int
	namespaces map[string]bool
}

// New merges a release's revisions. After a failed upgrade the cluster holds objects of several.
//
// The namespace is the one in which the release is taken to be installed. If the records name another,
// they are a copy, as after a restore. Then whatever they place outside that namespace is the original's.
func New(id ident.Release, stored Stored, namespace string) *Release {
	r := &Release{ID: id, Stored: stored, Namespace: namespace}
	if len(stored.Records) > 0 {
		r.Journal = readJournal(r.Newest())
	}
	if len(stored.Revisions) == 0 {
		return r
	}
	size := len(stored.Revisions[0].Items)
	r.Items, r.index, r.namespaces = make([]Item, 0, size), make(map[ident.Object]int, 2*size), map[string]bool{}
	r.Chart = stored.Revisions[0].Chart
	if r.IsCopy() {
		r.Journal.Descendants = nil // they are the original's
	}
	current := stored.Revisions[0].Status != release.StatusUninstalled
	for i, revision := range stored.Revisions {
		r.addItems(revision, current, i == 0)
		r.addHooks(revision, i == 0)
		if current {
			r.CRDs = append(r.CRDs, revision.CRDs...)
		}
		current = current && !revision.Settled()
	}
	return r
}

// FromManifest gives a stack's manifest as a release that has neither records nor hooks.
func FromManifest(manifest ident.Manifest) *Release {
	revision := &Revision{}
	for _, id := range manifest.Objects {
		revision.Items = append(revision.Items, Item{ID: id})
	}
	return New(manifest.ID(), Stored{Revisions: []*Revision{revision}}, metav1.NamespaceDefault)
}

// IsCopy reports whether the records were written for a release in another namespace.
func (r *Release) IsCopy() bool {
	return len(r.Revisions) > 0 && cmp.Or(r.Revisions[0].Namespace, r.Namespace) != r.Namespace
}

// WrittenFor is the release of which the records are a copy.
func (r *Release) WrittenFor() ident.Release {
	return ident.NewRelease(r.Revisions[0].Namespace, r.ID.Name())
}

// place gives an id the release's namespace if it has none. It reports whether the object can be this release's.
func (r *Release) place(id *ident.Object) bool {
	id.Namespace = cmp.Or(id.Namespace, r.Namespace)
	return id.Namespace == r.Namespace || !r.IsCopy()
}

func (r *Release) addItems(revision *Revision, current, newest bool) {
	for _, item := range revision.Items {
		if !r.place(&item.ID) {
			continue
		}
		if i, seen := r.index[item.ID]; seen {
			if current && item.Keep {
				r.Items[i].Keep = true
			}
			continue
		}
		item.Current, item.Newest = current, current && newest
		r.index[item.ID], r.namespaces[item.ID.Namespace] = len(r.Items), true
		unscoped := item.ID.Kind.Object("", item.ID.Name)
		if _, seen := r.index[unscoped]; !seen {
			r.index[unscoped] = len(r.Items)
		}
		r.Items = append(r.Items, item)
	}
}

func (r *Release) addHooks(revision *Revision, newest bool) {
	for _, hook := range revision.Hooks {
		switch {
		case !r.place(&hook.ID):
		case newest:
			r.Hooks = append(r.Hooks, hook)
		default:
			r.Hooks = append(r.Hooks, Hook{ID: hook.ID}) // it never runs again, but it may have left something
		}
	}
}

// Newest is the record that holds the journal.
func (r *Release) Newest() *object.Object { return r.Records[len(r.Records)-1] }

// TurnOf orders the deletion of the records, from 0. The old ones go first and together, and the newest last, since it holds
// the journal. An old one that outlived the last settled one would be taken for it, and claim objects that are no longer the release's.
func (r *Release) TurnOf(record *object.Object) int {
	age := len(r.Records) - 1 - slices.Index(r.Records, record)
	settled := max(slices.IndexFunc(r.Revisions, (*Revision).Settled), 0)
	return max(settled+1-age, 0)
}

// Annotated is the name that Helm put on the release's objects. It differs from ID only if the records
// are stored in another namespace, as Flux can store them.
func (r *Release) Annotated() ident.Release { return ident.NewRelease(r.Namespace, r.ID.Name()) }

// Item finds a live object in the manifests.
func (r *Release) Item(id ident.Object) (Item, bool) {
	i, ok := r.index[id]
	if !ok {
		return Item{}, false
	}
	return r.Items[i], true
}

// Uses reports whether the release is in a namespace, or its manifests put anything there.
func (r *Release) Uses(namespace string) bool {
	return namespace == r.Namespace || r.namespaces[namespace]
}

// Installed is when the release's first revision was deployed, or zero if that is unknown.
func (r *Release) Installed() time.Time {
	switch {
	case len(r.Revisions) > 0 && !r.Revisions[0].FirstDeployed.IsZero():
		return r.Revisions[0].FirstDeployed
	case len(r.Records) > 0:
		return r.Records[0].Created
	}
	return time.Time{}
}
