package kuberig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The drain here follows Karpenter 1.14's, in pkg/controllers/node/termination.
const (
	// DrainDeadline, on a NodeClaim, is the RFC 3339 time by which Karpenter ends its drain, whatever is in the way.
	DrainDeadline = "karpenter.sh/nodeclaim-termination-timestamp"

	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
	disruptedTaint = "karpenter.sh/disrupted"
)

var (
	nodeClaims = Resource("karpenter.sh", "v1", "nodeclaims")
	nodes      = Resource("", "v1", "nodes")
)

func (c *Cluster) karpenter() []Controller {
	const termination = "karpenter.sh/termination"
	return []Controller{
		{Image: KarpenterImage, Resource: Resource("karpenter.sh", "v1", "nodepools"), Provision: c.launchNode},
		{Image: KarpenterImage, Resource: nodeClaims, Finalizer: termination, Finalize: c.deleteNode},
		{Image: KarpenterImage, Resource: nodes, Finalizer: termination, Finalize: c.terminateNode},
		{Image: KarpenterImage, Resource: Resource("karpenter.k8s.aws", "v1", "ec2nodeclasses"), Finalizer: "karpenter.k8s.aws/termination"},
	}
}

// launchNode gives a NodePool one NodeClaim and its Node, both named after the pool.
func (c *Cluster) launchNode(ctx context.Context, pool *unstructured.Unstructured) error {
	const child = `
apiVersion: %[1]s
kind: %[2]s
metadata:
  name: %[3]s
  labels: {karpenter.sh/nodepool: %[3]s}
  annotations: {rig.test/finalize-after: 300ms}
  finalizers: [karpenter.sh/termination]
  ownerReferences: [{apiVersion: karpenter.sh/v1, kind: %[4]s, name: %[3]s, uid: %[5]s}]
`
	if err := c.Apply(ctx, fmt.Sprintf(child, "karpenter.sh/v1", "NodeClaim", pool.GetName(), "NodePool", pool.GetUID())); err != nil {
		return err
	}
	claim, err := c.Dynamic.Resource(nodeClaims).Get(ctx, pool.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	return c.Apply(ctx, fmt.Sprintf(child, "v1", "Node", pool.GetName(), "NodeClaim", claim.GetUID()))
}

// deleteNode holds a NodeClaim until its Node has gone.
func (c *Cluster) deleteNode(ctx context.Context, claim *unstructured.Unstructured) error {
	err := c.Dynamic.Resource(nodes).Delete(ctx, claim.GetName(), metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Join(err, errors.New("the node has not gone yet"))
}

// terminateNode holds a Node until it is drained and its volumes are detached. It deletes the NodeClaim too.
func (c *Cluster) terminateNode(ctx context.Context, node *unstructured.Unstructured) error {
	var deadline time.Time
	claims := c.Dynamic.Resource(nodeClaims)
	claim, err := claims.Get(ctx, node.GetName(), metav1.GetOptions{})
	if err == nil {
		err = claims.Delete(ctx, claim.GetName(), metav1.DeleteOptions{})
	}
	if err == nil && claim.GetAnnotations()[DrainDeadline] != "" {
		deadline, err = time.Parse(time.RFC3339, claim.GetAnnotations()[DrainDeadline])
	}
	if ignoreGone(err) != nil {
		return err
	}
	if err := c.awaitDrain(ctx, node.GetName(), deadline); err != nil {
		return err
	}
	if isWithin(0, deadline) {
		return nil
	}
	return c.awaitVolumeDetachment(ctx, node.GetName())
}

// isWithin reports whether there is a deadline, and at most this much time is left.
func isWithin(d time.Duration, deadline time.Time) bool {
	return !deadline.IsZero() && time.Until(deadline) <= d
}

func (c *Cluster) awaitDrain(ctx context.Context, node string, deadline time.Time) error {
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return err
	}
	var waiting []error
	for _, pod := range pods.Items {
		if holdsUpDrain(&pod) {
			waiting = append(waiting, fmt.Errorf("pod %s is still there", pod.Name), c.evict(ctx, &pod, deadline))
		}
	}
	return errors.Join(waiting...)
}

func holdsUpDrain(pod *corev1.Pod) bool {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return false
	}
	if pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > time.Minute {
		return false
	}
	return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == disruptedTaint) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

// evict uses the Eviction API, which obeys budgets. One grace period before the deadline it deletes the pod instead.
func (c *Cluster) evict(ctx context.Context, pod *corev1.Pod, deadline time.Time) error {
	pods := c.Client.CoreV1().Pods(pod.Namespace)
	switch grace := time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second; {
	case isWithin(grace, deadline):
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(max(int64(time.Until(deadline).Seconds()), 1))})
	case pod.DeletionTimestamp != nil, pod.Annotations[doNotDisrupt] == "true":
		return nil
	default:
		return pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}})
	}
}

func (c *Cluster) awaitVolumeDetachment(ctx context.Context, node string) error {
	attachments, err := c.Client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, attachment := range attachments.Items {
		if attachment.Spec.NodeName == node {
			return fmt.Errorf("%s is still attached", attachment.Name)
		}
	}
	return nil
}
