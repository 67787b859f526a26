package kuberig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The images of the charts in testdata/charts, as Break and Controller name them.
const (
	LoadBalancerImage = "aws-load-balancer-controller"
	CertManagerImage  = "cert-manager-controller"
	CSIImage          = "aws-ebs-csi-driver"
	KarpenterImage    = "karpenter/controller"
	OperatorImage     = "widget-operator"
)

const loadBalancerFinalizer = "ingress.k8s.aws/resources"

// Resource is short for a schema.GroupVersionResource.
func Resource(group, version, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
}

var (
	nodeClaims = Resource("karpenter.sh", "v1", "nodeclaims")
	nodes      = Resource("", "v1", "nodes")
)

// loadBalancers is what stands behind the load balancer controller.
type loadBalancers struct {
	mu             sync.Mutex
	create, remove Action
}

// OnLoadBalancers has the stand-in load balancer controller call create for each Ingress or Service
// that carries its finalizer, perhaps more than once, and remove before it lets one go.
func (c *Cluster) OnLoadBalancers(create, remove Action) {
	c.balancers.mu.Lock()
	defer c.balancers.mu.Unlock()
	c.balancers.create, c.balancers.remove = create, remove
}

func (l *loadBalancers) controller(resource schema.GroupVersionResource, finalizer string) Controller {
	call := func(action *Action) Action {
		return func(ctx context.Context, o *unstructured.Unstructured) error {
			l.mu.Lock()
			defer l.mu.Unlock()
			if *action == nil || !slices.Contains(o.GetFinalizers(), finalizer) {
				return nil
			}
			return (*action)(ctx, o)
		}
	}
	return Controller{Image: LoadBalancerImage, Resource: resource, Finalizer: finalizer, Provision: call(&l.create), Finalize: call(&l.remove)}
}

func (c *Cluster) standardControllers() []Controller {
	const termination = "karpenter.sh/termination"
	return []Controller{
		c.balancers.controller(Resource("networking.k8s.io", "v1", "ingresses"), loadBalancerFinalizer),
		c.balancers.controller(Resource("", "v1", "services"), "service.k8s.aws/resources"),
		{Image: OperatorImage, Resource: Resource("example.com", "v1", "widgets"), Finalizer: "example.com/cleanup"},
		{Image: CertManagerImage, Resource: Resource("acme.cert-manager.io", "v1", "challenges"), Finalizer: "acme.cert-manager.io/finalizer"},

		{Image: CSIImage, Resource: Resource("", "v1", "persistentvolumeclaims"), Provision: c.provisionVolume, Gone: c.reclaimVolume},
		{Image: CSIImage, Resource: Resource("", "v1", "persistentvolumes"), Finalizer: "external-provisioner.volume.kubernetes.io/finalizer"},

		{Image: KarpenterImage, Resource: Resource("karpenter.sh", "v1", "nodepools"), Provision: c.launchNode},
		{Image: KarpenterImage, Resource: nodeClaims, Finalizer: termination, Finalize: c.drainNode},
		{Image: KarpenterImage, Resource: nodes, Finalizer: termination},
		{Image: KarpenterImage, Resource: Resource("karpenter.k8s.aws", "v1", "ec2nodeclasses"), Finalizer: "karpenter.k8s.aws/termination"},
	}
}

// provisionVolume gives a claim a volume named after its UID, whose id is "vol-" and the claim's name.
func (c *Cluster) provisionVolume(ctx context.Context, claim *unstructured.Unstructured) error {
	return c.Apply(ctx, fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pvc-%[1]s
  annotations: {pv.kubernetes.io/provisioned-by: ebs.csi.aws.com, rig.test/finalize-after: 300ms}
  finalizers: [external-provisioner.volume.kubernetes.io/finalizer]
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-%[3]s}
  claimRef: {namespace: %[2]s, name: %[3]s, uid: %[1]s}
`, claim.GetUID(), claim.GetNamespace(), claim.GetName()))
}

func (c *Cluster) reclaimVolume(ctx context.Context, claim *unstructured.Unstructured) error {
	volumes := c.Client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, "pvc-"+string(claim.GetUID()), metav1.GetOptions{})
	if err == nil && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		err = volumes.Delete(ctx, volume.Name, metav1.DeleteOptions{})
	}
	return ignoreGone(err)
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

// drainNode stalls, as an eviction would, while a pod on the node has a budget that allows no disruption.
func (c *Cluster) drainNode(ctx context.Context, claim *unstructured.Unstructured) error {
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, budget := range budgets.Items {
		pods, err := c.Client.CoreV1().Pods(budget.Namespace).List(ctx, metav1.ListOptions{
			LabelSelector: metav1.FormatLabelSelector(budget.Spec.Selector), FieldSelector: "spec.nodeName=" + claim.GetName(),
		})
		if err != nil || len(pods.Items) > 0 && budget.Spec.MaxUnavailable.String() == "0" {
			return errors.Join(err, errors.New("a disruption budget refuses the eviction"))
		}
	}
	err = c.Dynamic.Resource(nodes).Delete(ctx, claim.GetName(), metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Join(err, errors.New("the node has not gone yet"))
}
