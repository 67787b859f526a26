package kuberig

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	retryDelay = 100 * time.Millisecond
	// missedAnnotation is put on the copy of an object whose end no watch saw.
	missedAnnotation = "rig.test/missed"
)

type source[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// follow reports every object and every change until ctx ends, and calls listed after each list.
// An informer would back off for up to 30 s when a CRD comes and goes or the API server restarts.
func follow[L runtime.Object](ctx context.Context, from source[L], listed func(), handle func(o metav1.Object, gone bool)) {
	known := map[types.UID]metav1.Object{}
	for ; ctx.Err() == nil; sleep(ctx, retryDelay) {
		list, err := from.List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		version := any(list).(metav1.ListInterface).GetResourceVersion()
		missed := known
		known = map[types.UID]metav1.Object{}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // the callback never fails
			o := item.(metav1.Object)
			known[o.GetUID()] = o
			delete(missed, o.GetUID())
			handle(o, false)
			return nil
		})
		for _, o := range missed {
			o = o.(runtime.Object).DeepCopyObject().(metav1.Object)
			o.SetResourceVersion(version)
			o.SetAnnotations(map[string]string{missedAnnotation: "true"})
			handle(o, true)
		}
		listed()

		changes, err := from.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err != nil {
			continue
		}
		for change := range changes.ResultChan() {
			o, ok := change.Object.(metav1.Object)
			if !ok {
				break
			}
			known[o.GetUID()] = o
			if change.Type == watch.Deleted {
				delete(known, o.GetUID())
			}
			handle(o, change.Type == watch.Deleted)
		}
		changes.Stop()
	}
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// persist calls try until it succeeds or ctx ends.
func persist(ctx context.Context, try func() error) {
	for ctx.Err() == nil && try() != nil {
		sleep(ctx, retryDelay)
	}
}

// delay reads a duration from an annotation. Without one it is zero.
func delay(o metav1.Object, annotation string) time.Duration {
	d, _ := time.ParseDuration(o.GetAnnotations()[annotation])
	return d
}
