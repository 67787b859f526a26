package snapshot

import (
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// Source is where snapshots come from.
type Source struct {
	Client *kube.Client
	Store  *release.Store
}

type taker struct {
	Source
	mu sync.Mutex
	s  *Snapshot
}

func (src Source) taker() *taker {
	return &taker{Source: src, s: &Snapshot{
		Releases: map[ident.Release]*release.Release{}, Unreadable: map[ident.Release]error{}, Resources: map[ident.Kind]kube.Resource{},
	}}
}

// Take reads the whole cluster with one paged list per kind, and every release's records.
// What a dead webhook, a dead APIService or RBAC hides becomes a Gap, unless it could hide a record.
func (src Source) Take(ctx context.Context) (*Snapshot, error) {
	t := src.taker()
	kinds, err := t.allKinds(ctx, false)
	if err != nil {
		return nil, err
	}
	err = t.list(ctx, "", kinds, func(kind ident.Kind, err error) bool {
		aggregated := !kube.BuiltIn(kind) && apierrors.IsServiceUnavailable(err)
		return !slices.Contains(release.Storage, kind) && (kube.Forbidden(err) || aggregated || kube.CauseOf(err).Code == report.WebhookFailed)
	})
	if err != nil {
		return nil, err
	}
	records := map[ident.Release][]*kube.Object{}
	for _, o := range t.s.Objects {
		if id, ok := release.RecordOf(o.Object); ok {
			records[id] = append(records[id], o.Object)
		}
	}
	t.readReleases(ctx, slices.Collect(maps.Keys(records)), func(ctx context.Context, id ident.Release) (*release.Release, error) {
		return t.Store.Decode(ctx, id, records[id])
	})
	slices.SortFunc(t.s.Gaps, func(a, b Gap) int { return release.CompareKinds(a.Kind, b.Kind) })
	return t.s.Index(), ctx.Err()
}

// allKinds lists the kinds whose objects can be deleted, and notes the groups that are down.
func (t *taker) allKinds(ctx context.Context, namespacedOnly bool) ([]ident.Kind, error) {
	catalog, err := t.Client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	t.s.Resources = catalog.Resources
	for group, name := range catalog.Down {
		t.s.Gaps = append(t.s.Gaps, Gap{ident.Kind{Group: group}, &kube.Error{Verb: "discover", Err: kube.APIServiceError{Name: name}}})
	}
	var kinds []ident.Kind
	for kind, resource := range catalog.Resources {
		isEvent := kind.Kind == kube.Event.Kind && kube.BuiltIn(kind)
		if resource.Stored && !isEvent && (resource.Namespaced || !namespacedOnly) {
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, release.CompareKinds)
	return kinds, nil
}

// list adds the objects of the given kinds. A failure that tolerable accepts becomes a Gap.
func (t *taker) list(ctx context.Context, namespace string, kinds []ident.Kind, tolerable func(ident.Kind, error) bool) error {
	one := func(kind ident.Kind, full bool) error {
		var found []*Object
		err := t.Client.Scan(ctx, kube.Query{Kind: kind, Namespace: namespace, Full: full}, func(o *kube.Object) { found = append(found, Digest(o)) })
		t.mu.Lock()
		defer t.mu.Unlock()
		switch {
		case err == nil:
			t.s.Objects = append(t.s.Objects, found...)
		case tolerable != nil && tolerable(kind, err):
			t.s.Gaps = append(t.s.Gaps, Gap{kind, err})
		default:
			return err
		}
		return nil
	}
	err := kube.Each(kinds, func(_ int, kind ident.Kind) error {
		if kind == kube.Pod {
			return nil
		}
		return one(kind, readers[kind] != nil)
	})
	if err != nil || !slices.Contains(kinds, kube.Pod) {
		return err
	}
	// Pods are many and large. Their bodies matter only for which claims they mount and where they run.
	return one(kube.Pod, slices.ContainsFunc(t.s.Objects, func(o *Object) bool {
		return o.ID.Kind == kube.Claim || o.ID.Kind == controllers.NodeClaim
	}))
}

// readReleases notes the releases that cannot be read. Their live objects speak for them, and they get their own time later.
func (t *taker) readReleases(ctx context.Context, ids []ident.Release, read func(context.Context, ident.Release) (*release.Release, error)) {
	_ = kube.Each(ids, func(_ int, id ident.Release) error { // failures go into Unreadable
		r, err := read(ctx, id)
		t.mu.Lock()
		defer t.mu.Unlock()
		if err != nil {
			t.s.Unreadable[id] = err
		} else if len(r.Records) > 0 {
			t.s.Releases[id] = r
		}
		return nil
	})
}

// Part selects what TakePart reads.
type Part struct {
	// Kinds are listed across the cluster. Without any, all that is in Namespace is listed.
	Kinds     []ident.Kind
	Namespace string
	// Matters picks the objects whose owners, holders and data have to be known. Nil means all.
	Matters func(*Object) bool
	// Known is a release that has already been read.
	Known *release.Release
	// Named are releases that the caller has to recognise, wherever their records are stored.
	Named []ident.Release
}

// TakePart reads enough of the cluster to judge some objects as a whole snapshot would.
// It has no gaps: whatever cannot be read is an error.
func (src Source) TakePart(ctx context.Context, part Part) (*Snapshot, error) {
	t := src.taker()
	if part.Known != nil {
		t.s.Releases[part.Known.ID] = part.Known
	}
	kinds := part.Kinds
	if len(kinds) == 0 {
		var err error
		if kinds, err = t.allKinds(ctx, true); err != nil {
			return nil, err
		} else if len(t.s.Gaps) > 0 {
			return nil, t.s.Gaps[0].Err
		}
	}
	if err := t.list(ctx, part.Namespace, kinds, nil); err != nil {
		return nil, err
	}
	subjects := slices.DeleteFunc(slices.Clone(t.s.Objects), func(o *Object) bool { return part.Matters != nil && !part.Matters(o) })
	if len(subjects) == 0 {
		return t.s.Index(), nil
	}
	users, err := t.addStorage(ctx, part.Namespace, kinds)
	if err != nil {
		return nil, err
	}
	related, err := t.addOwners(ctx, append(subjects, users...))
	if err != nil {
		return nil, err
	}
	// Only a record can say whether annotations that Helm did not write are true.
	doubted := map[ident.Release]bool{}
	for _, id := range part.Named {
		doubted[id] = true
	}
	for _, o := range related {
		if id := o.Release(); id != "" && t.s.Releases[id] == nil && (!o.ByHelm || len(o.Owners) > 0) {
			doubted[id] = true
		}
	}
	t.readReleases(ctx, slices.Collect(maps.Keys(doubted)), t.Store.Load)
	return t.s.Index(), ctx.Err()
}

// addStorage adds what tells whether an object is data, and gives the claims and their users.
func (t *taker) addStorage(ctx context.Context, namespace string, listed []ident.Kind) ([]*Object, error) {
	missing := func(kinds ...ident.Kind) []ident.Kind {
		return slices.DeleteFunc(kinds, func(kind ident.Kind) bool { return slices.Contains(listed, kind) })
	}
	if err := t.list(ctx, namespace, missing(kube.Claim), nil); err != nil {
		return nil, err
	}
	claims := t.s.Index().OfKind(kube.Claim)
	if len(claims) == 0 {
		return nil, nil
	}
	more := missing(kube.StatefulSet, kube.Volume)
	if slices.Contains(listed, kube.Claim) {
		more = append(more, missing(kube.Pod)...)
	}
	if err := t.list(ctx, namespace, more, nil); err != nil {
		return nil, err
	}
	t.s.Index()
	for _, claim := range claims {
		if user := t.s.UserOf(claim); user != nil {
			claims = append(claims, user)
		}
	}
	return claims, nil
}

// addOwners reads the objects' owners, and theirs, and gives them all. An owner that is absent
// afterwards was seen to be gone.
func (t *taker) addOwners(ctx context.Context, objects []*Object) ([]*Object, error) {
	known := map[types.UID]*Object{}
	for _, o := range t.s.Objects {
		known[o.UID] = o
	}
	visited := map[types.UID]bool{}
	for i := 0; i < len(objects); i++ {
		for _, reference := range objects[i].Owners {
			if visited[reference.UID] {
				continue
			}
			visited[reference.UID] = true
			if known[reference.UID] == nil {
				id := kube.KindOf(reference.APIVersion, reference.Kind).Object(objects[i].ID.Namespace, reference.Name)
				owner, err := t.Client.Get(ctx, id)
				if err != nil {
					return nil, err
				} else if owner == nil || owner.UID != reference.UID {
					continue
				}
				known[owner.UID] = Digest(owner)
				t.s.Objects = append(t.s.Objects, known[owner.UID])
			}
			objects = append(objects, known[reference.UID])
		}
	}
	return objects, nil
}
