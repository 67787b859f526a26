package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	// parallelLists is how many kinds or records are fetched at once, and parallelRecords how many records are decoded.
	// A record takes up to 100 MB while that lasts.
	parallelLists   = 24
	parallelRecords = 3

	listTries = 3

	secondTry  = time.Second
	firstPause = 200 * time.Millisecond
	maxPause   = 20 * time.Second
	// healthyWatch is how long a watch that brought nothing must have lasted, for its end not to count as a failure.
	healthyWatch = 5 * time.Second
)

// errUnlisted is the state of a kind that appeared a moment ago.
var errUnlisted = errors.New("the kind is new, and has not been listed yet")

// Load reads the whole cluster. The records are a cache that outlives any one mirror.
func Load(ctx context.Context, api kube.Reader, records *Records) (*Mirror, error) {
	m := &Mirror{
		api: api, records: records, changed: make(chan struct{}, 1),
		reading: make(chan struct{}, parallelLists), decoding: make(chan struct{}, parallelRecords),
		collections: map[ident.Kind]*collection{}, definitions: map[string]*definition{},
		deleted: map[types.UID]time.Time{}, gone: sets.New[types.UID](), touched: sets.New[ident.Object](),
	}
	m.life, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := m.load(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Mirror) load(ctx context.Context) error {
	if err := m.discover(ctx); err != nil {
		return err
	}
	m.readDefinitions(ctx)
	// A kind whose list was cut short by the caller's deadline must not pass for a sick one.
	for ctx.Err() == nil {
		built, err := m.Model(graph.Known{}) // it starts the reads of the records that it lacks
		if err != nil || !anyUnread(built) {
			return err
		}
		m.records.await(ctx)
	}
	return &kube.Error{Verb: "read", Err: ctx.Err()}
}

// discover lists the kinds that the API server serves and that are not mirrored yet.
func (m *Mirror) discover(ctx context.Context) error {
	catalog, err := m.api.Discover(ctx)
	if err != nil {
		return err
	}
	lists, ctx := errgroup.WithContext(ctx)
	lists.SetLimit(parallelLists)
	for _, resource := range catalog.Resources {
		lists.Go(func() error { return m.add(ctx, resource) })
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(catalog.Caller) > 0 {
		m.caller = catalog.Caller
	}
	if !maps.Equal(m.down, catalog.Down) {
		m.down = catalog.Down
		m.signal()
	}
	return nil
}

// add lists a kind for the first time. It fails only if no model could be made without that kind.
func (m *Mirror) add(ctx context.Context, resource object.Resource) error {
	c := &collection{resource: resource, objects: map[ident.Object]*object.Object{}, err: errUnlisted, stop: func() {}}
	m.mu.Lock()
	known := m.collections[resource.Kind] != nil
	if !known {
		m.collections[resource.Kind] = c
	}
	m.mu.Unlock()
	if known {
		return nil
	}
	err := m.list(ctx, c)
	if mayPass(resource.Kind, err) && kube.Sleep(ctx, secondTry) {
		err = m.list(ctx, c)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.following && m.collections[resource.Kind] == c {
		m.follow(c)
	}
	if err != nil && !tolerable(resource.Kind, err) {
		return err
	}
	return nil
}

// mayPass reports whether a custom kind deserves a second try before it is passed over. Its objects may be all that
// says what has to go first, so a moment's trouble with the API server must not hide them.
func mayPass(kind ident.Kind, err error) bool {
	if err == nil || object.BuiltIn(kind) {
		return false
	}
	code := kube.CauseOf(err).Code
	return code == report.ClusterUnreachable || code == report.Throttled || code == report.ClusterError && apierrors.IsInternalError(err)
}

// tolerable reports whether a teardown can go on without a kind. A sick API group is passed over.
func tolerable(kind ident.Kind, err error) bool {
	if slices.Contains(helm.Storage, kind) {
		return false
	}
	if object.BuiltIn(kind) {
		return kube.Forbidden(err)
	}
	return !kube.Unauthorized(err)
}

// list replaces a collection's objects. If it fails, they stay as last seen.
func (m *Mirror) list(ctx context.Context, c *collection) error {
	m.mu.Lock()
	before := maps.Clone(c.objects)
	m.mu.Unlock()
	listed, version, err := m.listWhole(ctx, c.resource)

	m.mu.Lock()
	defer m.mu.Unlock()
	if fmt.Sprint(err) != fmt.Sprint(c.err) {
		m.signal()
	}
	if c.err, c.version = err, version; err == nil {
		m.replace(c, before, listed)
	}
	return err
}

// Refresh lists a kind again, unless that was tried since a given moment. It reports whether it did.
// A watch can stay open and say nothing, as behind a proxy that buffers.
func (m *Mirror) Refresh(ctx context.Context, kind ident.Kind, since time.Time) bool {
	m.mu.Lock()
	c := m.collections[kind]
	if c == nil || !c.listedAt.Before(since) {
		m.mu.Unlock()
		return false
	}
	before := maps.Clone(c.objects)
	m.mu.Unlock()
	listed, _, err := m.listWhole(ctx, c.resource)

	m.mu.Lock()
	defer m.mu.Unlock()
	if c.listedAt = time.Now(); err == nil { // otherwise the watch is still all that we have
		m.replace(c, before, listed)
	}
	return true
}

// replace takes in a list. An object counts as gone only if it was there before that list began. The caller holds the lock.
func (m *Mirror) replace(c *collection, before, listed map[ident.Object]*object.Object) {
	c.listedAt = time.Now()
	for id, old := range before {
		if listed[id] == nil {
			m.drop(c, id, old.UID)
		}
	}
	for _, o := range listed {
		m.put(c, o)
	}
}

// listWhole starts again if a list breaks off.
func (m *Mirror) listWhole(ctx context.Context, resource object.Resource) (listed map[ident.Object]*object.Object, version string, err error) {
	for range listTries {
		listed = map[ident.Object]*object.Object{}
		version, err = m.api.List(ctx, resource, func(raw *object.Raw) {
			o := controllers.Digest(resource.Kind, raw)
			listed[o.ID] = o
		})
		if !errors.Is(err, kube.ErrStartOver) {
			break
		}
	}
	return listed, version, err
}

// Follow keeps the mirror current from now until Close.
func (m *Mirror) Follow() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.following {
		return
	}
	m.following = true
	for _, c := range m.collections {
		m.follow(c)
	}
	m.running.Go(m.followKinds)
}

// follow watches a collection. Whenever the watch fails, as when RBAC forbids it, the kind is listed again.
// The caller holds the lock.
func (m *Mirror) follow(c *collection) {
	ctx, stop := context.WithCancel(m.life)
	c.stop = stop
	version, current := c.version, c.err == nil
	m.running.Go(func() {
		defer stop()
		for pause, canWatch := firstPause, true; ; {
			if current {
				began := time.Now()
				reached, err := m.api.Watch(ctx, c.resource, version, func(raw *object.Raw, gone bool) { m.apply(c, raw, gone) })
				current, canWatch = err == nil, err == nil || apierrors.IsResourceExpired(err)
				if canWatch && (reached != version || time.Since(began) > healthyWatch) {
					pause = firstPause
				}
				version = reached
			}
			// The watch of a kind ends just before its CRD has gone. The pause saves asking for that kind again.
			if !kube.Sleep(ctx, pause) {
				return
			}
			if !current {
				current = m.list(ctx, c) == nil
				m.mu.Lock()
				version = c.version
				m.mu.Unlock()
			}
			pause = nextPause(pause, current && !canWatch)
		}
	})
}

// nextPause backs off from a failure. It stays short for polling, as of a kind that can be listed but not watched.
func nextPause(pause time.Duration, polling bool) time.Duration {
	if polling {
		return min(2*pause, 2*time.Second)
	}
	return min(2*pause, maxPause)
}

func (m *Mirror) apply(c *collection, raw *object.Raw, gone bool) {
	o := controllers.Digest(c.resource.Kind, raw)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !gone {
		m.put(c, o)
		return
	}
	m.drop(c, o.ID, o.UID)
	if o.Is(object.CRD) && c.objects[o.ID] == nil {
		m.dropKind(o.ID.Name)
	}
}
