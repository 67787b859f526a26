package simcluster

import (
	"cmp"
	"context"
	"errors"
	"sort"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// watchLife is how long the API server keeps a watch open.
const watchLife = 10 * time.Minute

// client answers as kube.Client does in front of a real API server.
type client struct{ c *Cluster }

// send delays a request, lets the faults at it, performs it under the lock, and logs it.
func (a client) send(ctx context.Context, r Request, perform func() error) error {
	c := a.c
	c.mu.Lock()
	latency, faults := c.timing.Latency, c.faults
	c.mu.Unlock()
	if !kube.Sleep(ctx, latency) {
		return &kube.Error{Verb: r.Verb, Object: r.Object, Err: ctx.Err()}
	}
	r.At = time.Now()
	var fault error
	for _, inject := range faults {
		fault = cmp.Or(fault, inject(ctx, r))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	fault = cmp.Or(fault, c.authorize(r))
	r.Target, r.Err = c.objects[r.Object], fault
	if fault == nil || errors.Is(fault, ErrAnswerLost) {
		r.Err = perform()
	}
	c.requests = append(c.requests, r)
	return translate(r, cmp.Or(fault, r.Err))
}

func translate(r Request, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err) && !errors.Is(err, errNoPath) && r.Verb != "create":
		return kube.ErrGone
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return kube.ErrChanged
	}
	return &kube.Error{Verb: r.Verb, Object: r.Object, Err: err}
}

func (a client) Discover(ctx context.Context) (catalog kube.Catalog, err error) {
	err = a.send(ctx, Request{Verb: "discover"}, func() error {
		catalog.Down = a.c.down()
		if a.c.group != "" {
			catalog.Caller = []string{"teardown", a.c.group}
		}
		for _, kind := range a.c.order {
			if a.c.kinds[kind].served && catalog.Down[kind.Group] == "" {
				catalog.Resources = append(catalog.Resources, a.c.kinds[kind].resource)
			}
		}
		return nil
	})
	return catalog, err
}

// open finds a kind for a list or a watch. The caller holds the lock.
func (c *Cluster) open(kind ident.Kind) (*collection, error) {
	objects := c.kinds[kind]
	switch {
	case objects == nil || !objects.served:
		return nil, errNoPath
	case len(objects.objects) == 0:
		return objects, nil
	}
	return objects, c.convert(kind)
}

func (a client) List(ctx context.Context, r object.Resource, visit func(*object.Raw)) (version string, err error) {
	var objects []*Object
	err = a.send(ctx, Request{Verb: "list", Object: r.Kind.Object("", "")}, func() error {
		_, err := a.c.open(r.Kind)
		objects, version = a.c.all(r.Kind), strconv.Itoa(a.c.version)
		return err
	})
	if err != nil {
		return "", err
	}
	for _, o := range objects {
		visit(o.listed())
	}
	return version, nil
}

func (a client) Watch(ctx context.Context, r object.Resource, version string, visit func(*object.Raw, bool)) (string, error) {
	c, request := a.c, Request{Verb: "watch", Object: r.Kind.Object("", "")}
	var kind *collection
	err := a.send(ctx, request, func() (err error) {
		kind, err = c.open(r.Kind)
		return err
	})
	if err != nil {
		return version, err
	}
	reached, _ := strconv.Atoi(version) // without a version the watch starts at the beginning
	for end := time.After(watchLife); ; {
		c.mu.Lock()
		pending := kind.changes[sort.Search(len(kind.changes), func(i int) bool { return kind.changes[i].Version > reached }):]
		changed, served, lag, expired := kind.changed, kind.served, c.timing.WatchLag, reached < c.expired
		c.mu.Unlock()
		if expired {
			return strconv.Itoa(reached), translate(request, apierrors.NewResourceExpired("too old resource version"))
		}
		for _, change := range pending {
			if wait := time.Until(change.At.Add(lag)); wait > 0 && !kube.Sleep(ctx, wait) {
				break
			}
			visit(change.Object.listed(), change.What == Gone)
			reached = change.Version
		}
		if !served {
			return strconv.Itoa(reached), nil
		}
		select {
		case <-changed:
		case <-end:
			return strconv.Itoa(reached), nil
		case <-ctx.Done():
			return strconv.Itoa(reached), translate(request, ctx.Err())
		}
	}
}

// scoped drops the namespace of an object at cluster scope, as the request's path does.
func scoped(r object.Resource, id ident.Object) ident.Object {
	if !r.Namespaced {
		id.Namespace = ""
	}
	return id
}

// exchange sends a request that is answered with an object.
func (a client) exchange(ctx context.Context, r Request, form func(*Object) *object.Raw, perform func() (*Object, error)) (*object.Raw, error) {
	var o *Object
	err := a.send(ctx, r, func() (err error) {
		o, err = perform()
		return err
	})
	if err != nil {
		return nil, err
	}
	return form(o), nil
}

func (a client) Get(ctx context.Context, r object.Resource, id ident.Object) (*object.Raw, error) {
	id = scoped(r, id)
	whole := func(o *Object) *object.Raw { return o.whole() }
	raw, err := a.exchange(ctx, Request{Verb: "get", Object: id}, whole, func() (*Object, error) { return a.c.find(id) })
	if errors.Is(err, kube.ErrGone) {
		return nil, nil
	}
	return raw, err
}

func (a client) LatestWarning(ctx context.Context, o *object.Object) (warning string) {
	_ = a.send(ctx, Request{Verb: "list", Object: object.Event.Object(o.ID.Namespace, "")}, func() error { // a failure gives no warning
		warning = a.c.warnings[o.UID]
		return nil
	})
	return warning
}

func (a client) Delete(ctx context.Context, r object.Resource, id ident.Object, options metav1.DeleteOptions) error {
	id = scoped(r, id)
	return a.send(ctx, Request{Verb: "delete", Object: id, Options: options}, func() error { return a.c.delete(ByClient, id, options) })
}

func (a client) Patch(ctx context.Context, r object.Resource, id ident.Object, patch object.Body) (*object.Raw, error) {
	id = scoped(r, id)
	return a.exchange(ctx, Request{Verb: "patch", Object: id, Body: patch}, (*Object).listed, func() (*Object, error) {
		return a.c.patch(ByClient, id, patch)
	})
}

func (a client) Create(ctx context.Context, r object.Resource, id ident.Object, manifest object.Body) (*object.Raw, error) {
	id = scoped(r, id)
	return a.exchange(ctx, Request{Verb: "create", Object: id, Body: manifest}, (*Object).listed, func() (*Object, error) {
		o, err := Decode(Manifest(manifest).With(id.Name, "metadata", "name").In(id.Namespace))
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return a.c.create(ByClient, o)
	})
}
