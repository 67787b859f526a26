package kuberig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const bindingFinalizer = "elbv2.k8s.aws/resources"

var bindings = Resource("elbv2.k8s.aws", "v1", "targetgroupbindings")

func bindingName(o *unstructured.Unstructured) string {
	return "k8s-" + strings.ToLower(o.GetKind()) + "-" + o.GetName()
}

// bind gives an object its TargetGroupBinding. As with the real controller, only labels tie the two: it has no owner.
func (c *Cluster) bind(ctx context.Context, o *unstructured.Unstructured) error {
	var binding unstructured.Unstructured
	binding.SetGroupVersionKind(bindings.GroupVersion().WithKind("TargetGroupBinding"))
	binding.SetName(bindingName(o))
	binding.SetFinalizers([]string{bindingFinalizer})
	label := strings.ToLower(o.GetKind()) + ".k8s.aws/stack"
	binding.SetLabels(map[string]string{label: Stack(o)})
	if namespace, name, alone := strings.Cut(Stack(o), "/"); alone {
		binding.SetLabels(map[string]string{label + "-namespace": namespace, label + "-name": name})
	}
	_, err := c.Dynamic.Resource(bindings).Namespace(o.GetNamespace()).Create(ctx, &binding, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// unbind deletes an object's TargetGroupBinding, and waits until it has gone.
func (c *Cluster) unbind(ctx context.Context, o *unstructured.Unstructured) error {
	return until(ctx, "a TargetGroupBinding to go", func(ctx context.Context) error {
		err := c.Dynamic.Resource(bindings).Namespace(o.GetNamespace()).Delete(ctx, bindingName(o), metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, errors.New("it is still there"))
	})
}

// bindingsMade checks that a running controller has given each of its objects a TargetGroupBinding.
func (c *Cluster) bindingsMade(ctx context.Context) error {
	if !c.kubelet.running(LoadBalancerImage) {
		return nil
	}
	for _, resource := range []schema.GroupVersionResource{ingresses, services} {
		list, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, o := range list.Items {
			if !hasLoadBalancer(&o) || o.GetDeletionTimestamp() != nil {
				continue
			}
			if _, err := c.meta.Resource(bindings).Namespace(o.GetNamespace()).Get(ctx, bindingName(&o), metav1.GetOptions{}); err != nil {
				return fmt.Errorf("the binding of %s: %w", Stack(&o), err)
			}
		}
	}
	return nil
}
