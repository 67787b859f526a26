package kuberig

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Reset forces the cluster back to how it started, which is much quicker than starting another.
func (c *Cluster) Reset(ctx context.Context) error {
	c.StopStandIns()
	c.kubelet.repairAll()
	err := until(ctx, "an empty cluster", func(ctx context.Context) error {
		if err := c.clearObstacles(ctx); err != nil {
			return err
		}
		kinds, err := c.kinds()
		if err != nil {
			return err
		}
		// It takes several passes. Only the one that may be the last pays for listing every kind.
		added, err := c.added(ctx, c.inUse(kinds))
		if err == nil && len(added) == 0 {
			added, err = c.added(ctx, kinds)
		}
		if err != nil || len(added) == 0 {
			return err
		}
		c.force(ctx, added, kinds)
		return fmt.Errorf("%d objects remain, such as %s", len(added), added.Names()[0])
	})
	if err != nil {
		return err
	}
	c.Timeline.clear()
	c.beginLease()
	return nil
}

// inUse leaves out the built-in kinds of which the timeline has seen nothing.
func (c *Cluster) inUse(kinds servedKinds) servedKinds {
	seen := map[ident.Kind]bool{}
	for _, event := range c.Timeline.Events() {
		o, _ := ident.ParseObject(event.Object) // the timeline wrote it
		seen[o.Kind] = true
	}
	used := servedKinds{}
	for kind, resource := range kinds {
		if _, builtIn := c.builtIn[kind]; seen[kind] || !builtIn {
			used[kind] = resource
		}
	}
	return used
}

// clearObstacles removes the webhooks that would fail lists and deletes.
func (c *Cluster) clearObstacles(ctx context.Context) error {
	for _, resource := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations", "validatingadmissionpolicybindings"} {
		objects := c.meta.Resource(Resource("admissionregistration.k8s.io", "v1", resource))
		if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
			return err
		}
	}
	crds, err := c.meta.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, crd := range crds.Items {
		patch := []byte(`{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
		if _, err := c.meta.Resource(definitions).Patch(ctx, crd.Name, types.MergePatchType, patch, metav1.PatchOptions{}); ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}

// force makes one attempt at each object. Failures show up as objects that remain.
// Namespaces and CRDs wait until they are empty, or their contents would linger in etcd.
func (c *Cluster) force(ctx context.Context, added Inventory, kinds servedKinds) {
	var contents, containers []ident.Object
	for _, name := range added.Names() {
		o, _ := ident.ParseObject(name) // Inventory wrote it
		if slices.Contains([]string{"Namespace", "CustomResourceDefinition"}, o.Kind.Kind) || o.Kind.Kind == "ServiceAccount" && o.Name == "default" {
			containers = append(containers, o)
		} else {
			contents = append(contents, o)
		}
	}
	if len(contents) == 0 {
		contents = containers
	}
	for _, o := range contents {
		objects := c.meta.Resource(kinds[o.Kind]).Namespace(o.Namespace)
		_ = objects.Delete(ctx, o.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if len(added[o.Exact()].Finalizers) > 0 && o.Kind.Kind != "CustomResourceDefinition" {
			_, _ = objects.Patch(ctx, o.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
	}
	for _, o := range contents {
		if o.Kind.Kind == "Namespace" {
			_ = c.Client.CoreV1().Events(o.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
			if namespace, err := c.Client.CoreV1().Namespaces().Get(ctx, o.Name, metav1.GetOptions{}); err == nil {
				namespace.Spec = corev1.NamespaceSpec{}
				_, _ = c.Client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
			}
		}
	}
}
