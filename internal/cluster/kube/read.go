package kube

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

const (
	metadataPage = 1000
	fullPage     = 200
)

// request runs send against the kind's resource, and wraps any failure in an Error. If the kind does
// not exist, or the server says that the named object does not, it gives the zero T and no error.
// A 404 for the path itself proves nothing, so it is checked against fresh discovery.
func request[T any](ctx context.Context, c *Client, verb string, id ident.Object, send func(context.Context, Resource, string) (T, error)) (T, error) {
	var none T
	var earliest time.Time
	for {
		r, err := c.resolve(ctx, id.Kind, earliest)
		if err != nil {
			return none, wrap(verb, id, err)
		} else if r == nil {
			return none, nil
		}
		if !r.Namespaced {
			id.Namespace = ""
		}
		result, err := call(ctx, func(ctx context.Context) (T, error) { return send(ctx, *r, id.Namespace) })
		switch {
		case err == nil:
			return result, nil
		case objectMissing(err, id.Name) && verb != "create":
			return none, nil
		case apierrors.IsNotFound(err) && earliest.IsZero():
			earliest = time.Now()
		default:
			return none, wrap(verb, id, err)
		}
	}
}

func objectMissing(err error, name string) bool {
	var status apierrors.APIStatus
	if name == "" || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}

// Get reads an object's metadata. It gives nil only if the object was seen not to exist.
// The namespace is ignored for a kind at cluster scope.
func (c *Client) Get(ctx context.Context, id ident.Object) (*Object, error) {
	return request(ctx, c, "get", id, func(ctx context.Context, r Resource, namespace string) (*Object, error) {
		m, err := c.meta.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, id.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return newObject(id.Kind, m), nil
	})
}

// GetFull is Get with the Body.
func (c *Client) GetFull(ctx context.Context, id ident.Object) (*Object, error) {
	return request(ctx, c, "get", id, func(ctx context.Context, r Resource, namespace string) (*Object, error) {
		u, err := c.full.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, id.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return newObject(id.Kind, u), nil
	})
}

// Query selects objects of one kind. An empty Namespace means all.
type Query struct {
	Kind           ident.Kind
	Namespace      string
	Labels, Fields string
	Full           bool
}

// List reads every page. A failed list is an error, never an empty result.
func (c *Client) List(ctx context.Context, q Query) ([]*Object, error) {
	var objects []*Object
	if err := c.Scan(ctx, q, func(o *Object) { objects = append(objects, o) }); err != nil {
		return nil, err
	}
	return objects, nil
}

// Scan is List one object at a time, so that no more than a page of bodies is in memory.
func (c *Client) Scan(ctx context.Context, q Query, visit func(*Object)) error {
	options := metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields, Limit: metadataPage}
	if q.Full {
		options.Limit = fullPage
	}
	for {
		page, err := request(ctx, c, "list", q.Kind.Object(q.Namespace, ""), func(ctx context.Context, r Resource, namespace string) (runtime.Object, error) {
			if q.Full {
				return c.full.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
			}
			return c.meta.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
		})
		if err != nil || page == nil {
			return err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			visit(newObject(q.Kind, item.(metav1.Object)))
			return nil
		})
		if options.Continue = page.(metav1.ListInterface).GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
}

// Await blocks until the object differs from o or is gone, or ctx ends. It reports whether the object
// seems gone. That is a hint for when to look again, and no proof.
func (c *Client) Await(ctx context.Context, o *Object) (gone bool, err error) {
	r, err := c.resolve(ctx, o.ID.Kind, time.Time{})
	if r == nil {
		return err == nil, err
	}
	objects := c.meta.Resource(r.GroupVersionResource).Namespace(o.ID.Namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", o.ID.Name).String()}
	list, err := objects.List(ctx, options)
	if err != nil {
		return false, err
	}
	if len(list.Items) == 0 || list.Items[0].ResourceVersion != o.ResourceVersion {
		return len(list.Items) == 0, nil
	}
	options.ResourceVersion = list.ResourceVersion
	changes, err := objects.Watch(ctx, options)
	if err != nil {
		return false, err
	}
	defer changes.Stop()
	change, open := <-changes.ResultChan()
	if !open || change.Type == watch.Error {
		return false, errors.New("the watch ended")
	}
	return change.Type == watch.Deleted, nil
}
