package kuberig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Inventory is every object in the cluster, by its exact name, such as "Ingress.networking.k8s.io/shop/web".
type Inventory map[string]metav1.ObjectMeta

// Names lists the objects in order.
func (inv Inventory) Names() []string { return slices.Sorted(maps.Keys(inv)) }

// chatter is what the control plane keeps rewriting by itself.
var chatter = []string{"Event", "Lease", "IPAddress", "ComponentStatus", "Endpoints"}

type servedKinds map[ident.Kind]schema.GroupVersionResource

// kinds lists what can be listed and deleted, leaving out groups whose APIService is down.
func (c *Cluster) kinds() (servedKinds, error) {
	lists, err := c.Client.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	kinds := servedKinds{}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			kinds[ident.Kind{Group: version.Group, Kind: r.Kind}] = version.WithResource(r.Name)
		}
	}
	return kinds, nil
}

// inventory lists the objects of these kinds, but for events, leases and the like.
func (c *Cluster) inventory(ctx context.Context, kinds servedKinds) (Inventory, error) {
	inventory := Inventory{}
	for kind, resource := range kinds {
		if slices.Contains(chatter, kind.Kind) {
			continue
		}
		list, err := c.meta.Resource(resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // its CRD has just gone
		} else if err != nil {
			return nil, fmt.Errorf("list %s: %w", kind, err)
		}
		for _, o := range list.Items {
			// The API server keeps an APIService for each CRD's group.
			if o.Labels["kube-aggregator.kubernetes.io/automanaged"] == "" {
				inventory[kind.Object(o.Namespace, o.Name).Exact()] = o.ObjectMeta
			}
		}
	}
	return inventory, nil
}

// Added is the whole cluster's Inventory, without what a new one has.
func (c *Cluster) Added(ctx context.Context) (Inventory, error) {
	kinds, err := c.kinds()
	if err != nil {
		return nil, err
	}
	return c.added(ctx, kinds)
}

func (c *Cluster) added(ctx context.Context, kinds servedKinds) (Inventory, error) {
	inventory, err := c.inventory(ctx, kinds)
	maps.DeleteFunc(inventory, func(name string, _ metav1.ObjectMeta) bool {
		_, ok := c.baseline[name]
		return ok
	})
	return inventory, err
}

// Resource gives the client for an object's kind and namespace, and the object's name, from its exact name.
// If the kind is not served, the error is a NotFound.
func (c *Cluster) Resource(exact string) (dynamic.ResourceInterface, string, error) {
	o, err := ident.ParseObject(exact)
	if err != nil {
		return nil, "", err
	}
	kinds, err := c.kinds()
	if err != nil {
		return nil, "", err
	}
	resource, ok := kinds[o.Kind]
	if !ok {
		return nil, "", apierrors.NewNotFound(schema.GroupResource{Group: o.Kind.Group, Resource: o.Kind.Kind}, o.Name)
	}
	return c.Dynamic.Resource(resource).Namespace(o.Namespace), o.Name, nil
}

// Get reads an object by its exact name.
func (c *Cluster) Get(ctx context.Context, exact string) (*unstructured.Unstructured, error) {
	objects, name, err := c.Resource(exact)
	if err != nil {
		return nil, err
	}
	return objects.Get(ctx, name, metav1.GetOptions{})
}

// Apply creates or updates the objects in a YAML stream, as `kubectl apply` would.
// Objects of namespaced kinds must name their namespace.
func (c *Cluster) Apply(ctx context.Context, manifest string) error {
	return c.applyAs(ctx, "kubectl", nil, manifest)
}

// applyAs is Apply for another field manager, which adds labels of its own.
func (c *Cluster) applyAs(ctx context.Context, manager string, marks map[string]string, manifest string) error {
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
	for {
		var o unstructured.Unstructured
		if err := decoder.Decode(&o.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if o.Object == nil {
			continue
		}
		if len(marks) > 0 {
			o.SetLabels(labels.Merge(o.GetLabels(), marks))
		}
		exact := ident.Kind{Group: o.GroupVersionKind().Group, Kind: o.GetKind()}.Object(o.GetNamespace(), o.GetName()).Exact()
		var objects dynamic.ResourceInterface
		err := until(ctx, "the kind of "+exact, func(context.Context) (err error) {
			objects, _, err = c.Resource(exact)
			return err
		})
		if err == nil {
			_, err = objects.Apply(ctx, o.GetName(), &o, metav1.ApplyOptions{FieldManager: manager, Force: true})
		}
		if err != nil {
			return fmt.Errorf("apply %s: %w", exact, err)
		}
	}
}
