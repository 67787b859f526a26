package kuberig

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Settle waits until every workload has its pods ready, and the stand-ins have made their volumes, nodes
// and TargetGroupBindings. Call it after installing and before breaking anything.
func (c *Cluster) Settle(ctx context.Context) error {
	err := until(ctx, "the cluster to settle", func(ctx context.Context) error {
		if c.runsPrograms() {
			return c.workloadsReady(ctx)
		}
		return errors.Join(c.workloadsReady(ctx), c.bindingsMade(ctx),
			c.provided(ctx, CSIImage, "persistentvolumeclaims", "persistentvolumes"),
			c.provided(ctx, KarpenterImage, "nodepools.karpenter.sh", "nodes"))
	})
	if err != nil {
		return err
	}
	if err := c.dropStaleMappings(ctx); err != nil {
		return err
	}
	return c.Timeline.follow(ctx)
}

func (c *Cluster) workloadsReady(ctx context.Context) error {
	deployments, err := c.Client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range deployments.Items {
		if d.Status.ObservedGeneration < d.Generation || d.Status.ReadyReplicas != *d.Spec.Replicas || d.Status.Replicas != *d.Spec.Replicas {
			return fmt.Errorf("deployment %s/%s is not ready", d.Namespace, d.Name)
		}
	}
	sets, err := c.Client.AppsV1().StatefulSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, s := range sets.Items {
		if s.Status.ReadyReplicas != *s.Spec.Replicas {
			return fmt.Errorf("stateful set %s/%s is not ready", s.Namespace, s.Name)
		}
	}
	return nil
}

// provided checks that a running stand-in has made one core object for each that asks for one.
func (c *Cluster) provided(ctx context.Context, image, asking, made string) error {
	if !c.kubelet.running(image) {
		return nil
	}
	asked, err := c.meta.Resource(schema.ParseGroupResource(asking).WithVersion("v1")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return ignoreGone(err)
	}
	have, err := c.meta.Resource(Resource("", "v1", made)).List(ctx, metav1.ListOptions{})
	if err == nil && len(have.Items) < len(asked.Items) {
		err = fmt.Errorf("%d %s for %d %s", len(have.Items), made, len(asked.Items), asking)
	}
	return err
}
