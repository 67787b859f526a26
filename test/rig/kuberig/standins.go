package kuberig

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
	DeployerImage     = "fluxcd/kustomize-controller"
	OperatorImage     = "widget-operator"
)

// Resource is short for a schema.GroupVersionResource.
func Resource(group, version, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
}

func (c *Cluster) standardControllers() []Controller {
	return slices.Concat(c.loadBalancerController(), c.karpenter(), []Controller{
		c.deployer(),
		{Image: OperatorImage, Resource: Resource("example.com", "v1", "widgets"), Finalizer: "example.com/cleanup"},
		{Image: CertManagerImage, Resource: Resource("acme.cert-manager.io", "v1", "challenges"), Finalizer: "acme.cert-manager.io/finalizer"},
		{Image: CSIImage, Resource: Resource("", "v1", "persistentvolumeclaims"), Provision: c.provisionVolume, Gone: c.reclaimVolume},
		{Image: CSIImage, Resource: Resource("", "v1", "persistentvolumes"), Finalizer: "external-provisioner.volume.kubernetes.io/finalizer"},
	})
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
