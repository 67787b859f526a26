package kuberig

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

var definitions = Resource("apiextensions.k8s.io", "v1", "customresourcedefinitions")

// Change is what happened to an object.
type Change int

// The changes. An object without finalizers is Doomed and Gone at the same revision.
const (
	Created Change = iota
	Doomed
	Gone
)

// Event is one change, as the API server reported it.
type Event struct {
	Change Change
	// Object is the exact name.
	Object string
	// Revision is etcd's, which orders all events without reference to any clock.
	Revision int64
	Time     time.Time
	// Inexact is set if the change was found by a list, and so may have happened at an earlier revision.
	Inexact bool
}

// Timeline records when objects came and went, from watches alone.
type Timeline struct {
	cluster *Cluster

	mu       sync.Mutex
	events   []Event
	watching map[schema.GroupVersionResource]context.CancelFunc
}

// follow watches every kind that is served now, and returns once all have been listed.
// Settle calls it, so kinds are watched from before their objects are deleted.
func (t *Timeline) follow(ctx context.Context) error {
	kinds, err := t.cluster.kinds()
	if err != nil {
		return err
	}
	var pending []chan struct{}
	t.mu.Lock()
	before := t.watching
	t.watching = map[schema.GroupVersionResource]context.CancelFunc{}
	for kind, resource := range kinds {
		if stop, ok := before[resource]; ok {
			t.watching[resource] = stop
			delete(before, resource)
		} else if !slices.Contains(chatter, kind.Kind) {
			listed := make(chan struct{})
			pending = append(pending, listed)
			t.watching[resource] = t.watch(kind, resource, sync.OnceFunc(func() { close(listed) }))
		}
	}
	for _, stop := range before {
		stop()
	}
	t.mu.Unlock()

	for _, listed := range pending {
		select {
		case <-listed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			return errors.New("a new kind cannot be listed")
		}
	}
	return nil
}

func (t *Timeline) watch(kind ident.Kind, resource schema.GroupVersionResource, listed func()) context.CancelFunc {
	ctx, stop := context.WithCancel(t.cluster.life)
	next := map[types.UID]Change{}
	go follow(ctx, t.cluster.meta.Resource(resource), listed, func(o metav1.Object, gone bool) {
		reached := Created
		if gone {
			reached = Gone
		} else if o.GetDeletionTimestamp() != nil {
			reached = Doomed
		}
		revision, _ := strconv.ParseInt(o.GetResourceVersion(), 10, 64) // with etcd it is always a number
		t.mu.Lock()
		defer t.mu.Unlock()
		for ; next[o.GetUID()] <= reached; next[o.GetUID()]++ {
			t.events = append(t.events, Event{next[o.GetUID()], kind.Object(o.GetNamespace(), o.GetName()).Exact(), revision, time.Now(), o.GetAnnotations()[missedAnnotation] != ""})
		}
		if gone {
			delete(next, o.GetUID())
		}
	})
	return stop
}

// clear forgets the events, and the kinds that CRDs defined.
func (t *Timeline) clear() {
	_ = t.follow(t.cluster.life) // stale watches only cost retries
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = nil
}

// Events lists what has been seen so far.
func (t *Timeline) Events() []Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.events)
}

// When waits for the latest such change to an object, given by its exact name.
func (t *Timeline) When(ctx context.Context, change Change, exact string) (found Event, err error) {
	err = until(ctx, "a change to "+exact, func(context.Context) error {
		// An earlier object of the same name does not count.
		for _, event := range slices.Backward(t.Events()) {
			if event.Object == exact && event.Change == change {
				found = event
				return nil
			} else if event.Object == exact && event.Change == Created {
				break
			}
		}
		return errors.New("it has not happened")
	})
	return found, err
}
