// Package mirror keeps a copy of a cluster in memory. It lists each kind once, keeps that current with a
// watch, and decodes each Helm record once. It only reads.
package mirror

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Mirror is safe for concurrent use. Close it when done.
type Mirror struct {
	api     kube.Reader
	records *Records
	// life ends with Close. Watches and reads of records belong to it, and not to the call that started them.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	changed chan struct{}
	// reading and decoding limit how many records are at each of those steps.
	reading, decoding chan struct{}
	// heardAt is when a part of any record last arrived, in Unix nanoseconds.
	heardAt atomic.Int64

	mu          sync.Mutex
	following   bool
	collections map[ident.Kind]*collection
	down        map[string]string
	caller      []string
	definitions map[string]*definition
	// deleted holds when each of our own deletes was accepted, and gone the objects that were seen to disappear.
	deleted map[types.UID]time.Time
	gone    sets.Set[types.UID]
	// touched holds the objects that have changed since the last model. Unless awaited is nil, only those in it are news.
	touched, awaited sets.Set[ident.Object]
	// rejection is set once the cluster has rejected the credentials for a read of a record.
	rejection error
}

// collection is the objects of one kind.
type collection struct {
	resource object.Resource
	objects  map[ident.Object]*object.Object
	sorted   []*object.Object
	version  string
	listedAt time.Time
	// err is why the objects may be out of date.
	err  error
	stop context.CancelFunc
}

// Changed receives when the mirror may differ from the last model in a way that matters.
func (m *Mirror) Changed() <-chan struct{} { return m.changed }

// Await narrows Changed to some objects, or widens it to all if that set is nil. Other changes still reach the next model.
func (m *Mirror) Await(objects sets.Set[ident.Object]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.awaited = objects
	for id := range m.touched {
		m.touch(id)
	}
}

// touch takes note that an object has changed. The caller holds the lock.
func (m *Mirror) touch(id ident.Object) {
	m.touched.Insert(id)
	if m.awaited == nil || m.awaited.Has(id) {
		m.signal()
	}
}

func (m *Mirror) signal() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Close ends the watches, and waits for them.
func (m *Mirror) Close() {
	m.stop()
	m.running.Wait()
}

// put stores a new version of an object, unless a later one has been seen. The caller holds the lock.
func (m *Mirror) put(c *collection, o *object.Object) {
	if m.gone.Has(o.UID) {
		return
	}
	old := c.objects[o.ID]
	if old != nil && older(o, old) {
		return
	}
	if at, deleted := m.deleted[o.UID]; deleted && !o.Terminating() {
		o.DeletedAt = at // the watch has yet to catch up with our delete
	}
	c.objects[o.ID], c.sorted = o, nil
	if old != nil && old.UID != o.UID {
		m.sawGo(old.UID)
	}
	if old == nil || differs(old, o) {
		m.touch(o.ID)
	}
}

func older(a, b *object.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

// differs ignores a change that touched nothing that the rules read, such as the renewal of a Lease.
func differs(old, o *object.Object) bool {
	before, after := *old, *o
	before.ResourceVersion = o.ResourceVersion
	if old.Names != nil && o.Names != nil { // functions cannot be compared, and a new spec shows in the generation
		before.Facts, after.Facts = new(*old.Facts), new(*o.Facts)
		before.Names, after.Names = nil, nil
	}
	return !reflect.DeepEqual(before, after)
}

// drop forgets an object that has gone. The caller holds the lock.
func (m *Mirror) drop(c *collection, id ident.Object, uid types.UID) {
	m.sawGo(uid)
	if old := c.objects[id]; old != nil && old.UID == uid {
		delete(c.objects, id)
		c.sorted = nil
		m.touch(id)
	}
}

// sawGo remembers a deletion. The caller holds the lock.
func (m *Mirror) sawGo(uid types.UID) {
	if uid != "" { // an aggregated API need not give its objects one
		m.gone.Insert(uid)
		delete(m.deleted, uid)
	}
}

func (m *Mirror) update(kind ident.Kind, change func(*collection)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.collections[kind]; c != nil {
		change(c)
	}
}

// Wrote takes in the API server's answer to one of our own writes, so that the next model does not ask for it again.
func (m *Mirror) Wrote(kind ident.Kind, raw *object.Raw) {
	o := controllers.Digest(kind, raw)
	// The API server answers the removal of the last finalizer with the object, although that has now gone.
	if o.Terminating() && len(o.Finalizers) == 0 && !o.Is(object.Pod, object.Namespace) {
		m.Missing(o)
		return
	}
	m.update(kind, func(c *collection) { m.put(c, o) })
}

// Deleted takes in that a delete of ours was accepted. The object stays, as terminating, until it is seen to be gone.
func (m *Mirror) Deleted(o *object.Object, at time.Time) {
	m.update(o.ID.Kind, func(c *collection) {
		m.deleted[o.UID] = at
		if now := c.objects[o.ID]; now != nil && now.UID == o.UID {
			m.put(c, new(*now))
		}
	})
}

// Missing takes in the API server's word that an object does not exist.
func (m *Mirror) Missing(o *object.Object) {
	m.update(o.ID.Kind, func(c *collection) { m.drop(c, o.ID, o.UID) })
}

// Model gives the cluster as last seen. It fails while one of Kubernetes' own kinds cannot be kept current,
// unless RBAC hides that kind and it holds no records. Any other kind that cannot be read becomes a gap.
// It also fails once the credentials were rejected for a record, since that says nothing about the one release.
func (m *Mirror) Model(known graph.Known) (*graph.Model, error) {
	observed, err := m.observe()
	if err != nil {
		return nil, err
	}
	observed.Known = known
	observed.Stored = m.readRecords(observed, nil)
	built := graph.New(observed)
	if unexplained := built.Unexplained(m.records.Selects); lacksOlder(observed.Stored, unexplained) {
		observed.Stored = m.readRecords(observed, unexplained)
		built = graph.New(observed)
	}
	return built, nil
}

func (m *Mirror) observe() (graph.Observation, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rejection != nil {
		return graph.Observation{}, m.rejection
	}
	clear(m.touched)
	observed := graph.Observation{Resources: make(map[ident.Kind]object.Resource, len(m.collections)), SeenGone: m.seenGone, Caller: m.caller}
	kinds := slices.SortedFunc(maps.Keys(m.collections), func(a, b ident.Kind) int { return strings.Compare(a.String(), b.String()) })
	for _, kind := range kinds {
		c := m.collections[kind]
		if c.err != nil && !tolerable(kind, c.err) {
			return observed, c.err
		} else if c.err != nil {
			observed.Gaps = append(observed.Gaps, graph.Gap{Kind: kind, Cause: kube.CauseOf(c.err)})
		}
		if c.sorted == nil {
			c.sorted = slices.SortedFunc(maps.Values(c.objects), object.Compare)
		}
		observed.Resources[kind] = c.resource
		start := len(observed.Objects)
		observed.Objects = append(observed.Objects, c.sorted...)
		if kind == object.CRD {
			m.addConversions(observed.Objects[start:])
		}
	}
	for _, group := range slices.Sorted(maps.Keys(m.down)) {
		cause := kube.CauseOf(&kube.Error{Verb: "list", Object: ident.Kind{Group: group}.Object("", ""), Err: kube.APIServiceError{Name: m.down[group]}})
		observed.Gaps = append(observed.Gaps, graph.Gap{Kind: ident.Kind{Group: group}, Cause: cause})
	}
	return observed, m.addDefinitionGaps(&observed)
}

func (m *Mirror) seenGone(uid types.UID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.gone.Has(uid)
}
