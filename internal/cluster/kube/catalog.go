package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// absenceLife is how long a catalog may be trusted to say that a kind does not exist.
const absenceLife = time.Second

var (
	crds = schema.GroupVersionResource{Group: CRD.Group, Version: "v1", Resource: "customresourcedefinitions"}

	errUndiscovered = errors.New("the kind exists, but the API server does not serve it yet")
)

// Resource is where a kind is served.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
	// Stored is false for kinds, such as metrics, that cannot be both listed and deleted.
	Stored bool
}

// Catalog is what the API server serves.
type Catalog struct {
	Resources map[ident.Kind]Resource
	// Down maps each group whose discovery failed to the name of its APIService.
	Down map[string]string

	fetched time.Time
}

type catalogCache struct {
	discovery *discovery.DiscoveryClient
	turn      chan struct{}
	latest    atomic.Pointer[Catalog]
}

// Catalog asks the API server afresh. It fails if discovery leaves out a kind that a CRD serves, as it
// does for a while after a restart.
func (c *Client) Catalog(ctx context.Context) (*Catalog, error) {
	for try := 0; ; try++ {
		catalog, err := c.catalog.since(ctx, time.Now())
		if err != nil {
			return nil, err
		}
		listed := map[string]bool{}
		for _, r := range catalog.Resources {
			listed[r.GroupResource().String()] = true
		}
		err = c.checkUnserved(ctx, func(name, group string) bool { return !listed[name] && catalog.Down[group] == "" }, "")
		if err == nil || apierrors.IsForbidden(err) {
			return catalog, nil
		} else if !errors.Is(err, errUndiscovered) || try == len(blips) || !Sleep(ctx, blips[try]) {
			return nil, wrap("discover", ident.Object{}, err)
		}
	}
}

// since gives a catalog fetched no earlier than the given time. Concurrent callers share one fetch.
func (cache *catalogCache) since(ctx context.Context, earliest time.Time) (*Catalog, error) {
	if latest := cache.latest.Load(); latest != nil && !latest.fetched.Before(earliest) {
		return latest, nil
	}
	select {
	case cache.turn <- struct{}{}:
		defer func() { <-cache.turn }()
	case <-ctx.Done():
		return nil, discoveryError(ctx.Err())
	}
	if latest := cache.latest.Load(); latest != nil && !latest.fetched.Before(earliest) {
		return latest, nil
	}
	catalog, err := call(ctx, cache.fetch)
	if err != nil {
		return nil, discoveryError(err)
	}
	cache.latest.Store(catalog)
	return catalog, nil
}

func discoveryError(err error) error { return &Error{Verb: "discover", Err: err} }

func (cache *catalogCache) fetch(ctx context.Context) (*Catalog, error) {
	catalog := &Catalog{Resources: map[ident.Kind]Resource{}, Down: map[string]string{}, fetched: time.Now()}
	lists, err := cache.discovery.ServerPreferredResourcesWithContext(ctx)
	if failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err); partial {
		for version, cause := range failed {
			if BuiltIn(ident.Kind{Group: version.Group}) {
				return nil, cause
			}
			catalog.Down[version.Group] = version.Version + "." + version.Group
		}
	} else if err != nil {
		return nil, err
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			catalog.Resources[ident.Kind{Group: version.Group, Kind: r.Kind}] = Resource{
				GroupVersionResource: version.WithResource(r.Name),
				Namespaced:           r.Namespaced,
				Stored:               slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete"),
			}
		}
	}
	for _, essential := range []ident.Kind{Secret, Deployment, Job, Ingress, ClusterRole, CRD} {
		if _, ok := catalog.Resources[essential]; !ok {
			return nil, errUndiscovered
		}
	}
	return catalog, nil
}

// resolve finds a served version of a kind. It gives nil only if the kind truly does not exist.
func (c *Client) resolve(ctx context.Context, kind ident.Kind, earliest time.Time) (*Resource, error) {
	var catalog *Catalog
	for _, since := range []time.Time{earliest, time.Now().Add(-absenceLife)} {
		var err error
		if catalog, err = c.catalog.since(ctx, since); err != nil {
			return nil, err
		}
		if r, ok := catalog.Resources[kind]; ok {
			return &r, nil
		}
	}
	if name, down := catalog.Down[kind.Group]; down {
		return nil, APIServiceError{name}
	}
	if BuiltIn(kind) {
		return nil, nil
	}
	return nil, c.checkUnserved(ctx, func(_, group string) bool { return group == kind.Group }, kind.Kind)
}

// checkUnserved fails if any of the suspected CRDs serves the kind after all, or any kind if that is empty.
func (c *Client) checkUnserved(ctx context.Context, suspected func(name, group string) bool, kind string) error {
	list, err := call(ctx, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
		return c.meta.Resource(crds).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		if _, group, _ := strings.Cut(item.Name, "."); !suspected(item.Name, group) {
			continue
		}
		crd, err := c.GetFull(ctx, CRD.Object("", item.Name))
		if err != nil {
			return err
		}
		if crd == nil || kind != "" && crd.Text("status", "acceptedNames", "kind") != kind ||
			!slices.ContainsFunc(crd.Maps("status", "conditions"), func(c Body) bool { return c.Text("type") == "Established" && c.Text("status") == "True" }) {
			continue
		}
		for _, version := range crd.Maps("spec", "versions") {
			if served, _, _ := unstructured.NestedBool(version, "served"); served {
				return fmt.Errorf("%s: %w", item.Name, errUndiscovered)
			}
		}
	}
	return nil
}
