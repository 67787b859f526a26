package kuberig

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The AWS Load Balancer Controller's finalizers. A group's ends in the group's name.
const (
	ingressFinalizer = "ingress.k8s.aws/resources"
	groupFinalizer   = "group.ingress.k8s.aws/"
	serviceFinalizer = "service.k8s.aws/resources"
)

var (
	ingresses = Resource("networking.k8s.io", "v1", "ingresses")
	services  = Resource("", "v1", "services")
)

// loadBalancers is what stands behind the load balancer controller.
type loadBalancers struct {
	mu             sync.Mutex
	create, remove Action
}

// OnLoadBalancers has the stand-in load balancer controller call create for each Ingress or Service that carries
// its finalizer, perhaps more than once. It calls remove before it lets go of the last one of a Stack.
func (c *Cluster) OnLoadBalancers(create, remove Action) {
	c.balancers.mu.Lock()
	defer c.balancers.mu.Unlock()
	c.balancers.create, c.balancers.remove = create, remove
}

// Stack names the load balancer of an Ingress or Service, as the controller's tags do: its group, or "namespace/name".
func Stack(o metav1.Object) string {
	for _, finalizer := range o.GetFinalizers() {
		if group, ok := strings.CutPrefix(finalizer, groupFinalizer); ok {
			return group
		}
	}
	return o.GetNamespace() + "/" + o.GetName()
}

func hasLoadBalancer(o metav1.Object) bool {
	return slices.ContainsFunc(o.GetFinalizers(), func(f string) bool {
		return f == ingressFinalizer || f == serviceFinalizer || strings.HasPrefix(f, groupFinalizer)
	})
}

func (c *Cluster) loadBalancerController() []Controller {
	provision := func(resource schema.GroupVersionResource) Action {
		return func(ctx context.Context, o *unstructured.Unstructured) error {
			if !hasLoadBalancer(o) {
				return nil
			}
			return c.rebuild(ctx, resource, o)
		}
	}
	finalize := func(resource schema.GroupVersionResource) Action {
		return func(ctx context.Context, o *unstructured.Unstructured) error {
			if err := c.rebuild(ctx, resource, o); err != nil {
				return err
			}
			return c.unbind(ctx, o)
		}
	}
	return []Controller{
		{Image: LoadBalancerImage, Resource: ingresses, Finalizer: ingressFinalizer, Provision: provision(ingresses), Finalize: finalize(ingresses)},
		{Image: LoadBalancerImage, Resource: ingresses, Finalizer: groupFinalizer, Finalize: finalize(ingresses)},
		{Image: LoadBalancerImage, Resource: services, Finalizer: serviceFinalizer, Provision: provision(services), Finalize: finalize(services)},
		{Image: LoadBalancerImage, Resource: bindings, Finalizer: bindingFinalizer},
	}
}

// rebuild makes an object's load balancer serve those members of its stack that are not being deleted.
// While they do not make a valid whole it fails, so that no deleted member is let go.
func (c *Cluster) rebuild(ctx context.Context, resource schema.GroupVersionResource, o *unstructured.Unstructured) error {
	c.balancers.mu.Lock()
	defer c.balancers.mu.Unlock()
	members, err := c.members(ctx, resource, Stack(o))
	if err != nil {
		return err
	}
	if anyHas(members, "ssl-redirect") && !anyHas(members, "listen-ports") {
		return errors.New("a member redirects to a listener that none declares")
	}
	for _, member := range members {
		if err := c.bind(ctx, &member); err != nil {
			return err
		}
	}
	inAWS := c.balancers.create
	if len(members) == 0 {
		inAWS = c.balancers.remove
	}
	if inAWS == nil {
		return nil
	}
	return inAWS(ctx, o)
}

func (c *Cluster) members(ctx context.Context, resource schema.GroupVersionResource, stack string) ([]unstructured.Unstructured, error) {
	var options metav1.ListOptions
	if _, name, alone := strings.Cut(stack, "/"); alone {
		options.FieldSelector = "metadata.name=" + name
	}
	list, err := c.Dynamic.Resource(resource).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(o unstructured.Unstructured) bool {
		return o.GetDeletionTimestamp() != nil || Stack(&o) != stack
	}), nil
}

func anyHas(members []unstructured.Unstructured, annotation string) bool {
	return slices.ContainsFunc(members, func(o unstructured.Unstructured) bool {
		return o.GetAnnotations()["alb.ingress.kubernetes.io/"+annotation] != ""
	})
}
