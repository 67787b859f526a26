package controllers

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var (
	snapshot        = ident.ParseKind("VolumeSnapshot.snapshot.storage.k8s.io")
	snapshotContent = ident.ParseKind("VolumeSnapshotContent.snapshot.storage.k8s.io")
	bucket          = ident.ParseKind("ObjectBucket.objectbucket.io")
	bucketClaim     = ident.ParseKind("ObjectBucketClaim.objectbucket.io")
)

// CSI stands for every CSI driver. They share their finalizers, and are told apart by the driver's name.
var CSI = &Controller{
	Name: "csi", External: true,
	Cleanups: []Cleanup{
		{Kind: object.PVC.String(), Effect: Stored},
		{Kind: object.PV.String(), Follows: true},
		{Kind: object.VolumeAttachment.String(), Finalizer: "external-attacher/*", Follows: true},
	},
}

// Checked against the EBS and EFS drivers' charts, the external snapshotter's source and manifests, and the source
// and charts of Longhorn's manager and of Rook.
var storage = []*Controller{
	CSI,
	{Name: "aws-ebs-csi-driver", Images: []string{"aws-ebs-csi-driver"}, Charts: []string{"aws-ebs-csi-driver"}, Drivers: []string{"ebs.csi.aws.com"}},
	{Name: "aws-efs-csi-driver", Images: []string{"aws-efs-csi-driver"}, Charts: []string{"aws-efs-csi-driver"}, Drivers: []string{"efs.csi.aws.com"}},
	{
		Name: "snapshot-controller", Images: []string{"snapshot-controller"}, Charts: []string{"snapshot-controller"},
		Cleanups: []Cleanup{
			{Kind: snapshot.String(), Finalizer: "snapshot.storage.kubernetes.io/*"},
			{Kind: snapshotContent.String(), Finalizer: "snapshot.storage.kubernetes.io/*", Follows: true},
		},
		Kinds: []KindEffect{{snapshot.String(), Stored}},
		Read:  readSnapshotContent,
	},
	{
		Name: "longhorn", Images: []string{"longhornio/longhorn-manager"}, Charts: []string{"longhorn"}, Drivers: []string{"driver.longhorn.io"},
		UninstallerWipes: true,
		// Its volumes are made of these, so they come after the claims and stay while any volume does.
		Cleanups: []Cleanup{{Kind: "*.longhorn.io", Finalizer: "longhorn.io", Stage: 1, Effect: Outside}},
	},
	{
		Name: "rook", Images: []string{"rook/ceph"}, Charts: []string{"rook-ceph"}, Drivers: []string{"*.csi.ceph.com"},
		Cleanups: []Cleanup{
			{Kind: "CephCluster.ceph.rook.io", Finalizer: "*.ceph.rook.io", Stage: 3, Effect: Outside},
			{Kind: "CephBlockPool.ceph.rook.io", Finalizer: "*.ceph.rook.io", Stage: 2, Effect: Outside},
			{Kind: "CephFilesystem.ceph.rook.io", Finalizer: "*.ceph.rook.io", Stage: 2, Effect: Outside},
			{Kind: "CephObjectStore.ceph.rook.io", Finalizer: "*.ceph.rook.io", Stage: 2, Effect: Outside},
			// An object store is not deleted while it has a bucket.
			{Kind: bucketClaim.String(), Finalizer: "objectbucket.io/finalizer", Effect: Outside},
			{Kind: bucket.String(), Finalizer: "objectbucket.io/finalizer", Effect: Outside, Follows: true},
			{Kind: "*.ceph.rook.io", Finalizer: "*.ceph.rook.io", Stage: 1, Effect: Outside},
		},
		Read: readBucket,
	},
}

// readBucket finds the claim with which Rook deletes a bucket.
func readBucket(o *object.Object, raw *object.Raw) {
	if o.Is(bucket) {
		claim := raw.Body().Map("spec", "claimRef")
		o.ManagedBy = bucketClaim.Object(claim.Text("namespace"), claim.Text("name"))
	}
}

// readSnapshotContent reads a snapshot's content as the volume of a claim is read: it stays or goes with its snapshot.
func readSnapshotContent(o *object.Object, raw *object.Raw) {
	if !o.Is(snapshotContent) {
		return
	}
	b := raw.Body()
	bound := b.Map("spec", "volumeSnapshotRef")
	o.Storage = object.StorageFacts{
		Driver: b.Text("spec", "driver"), Handle: b.Text("status", "snapshotHandle"),
		Bound: snapshot.Object(bound.Text("namespace"), bound.Text("name")), BoundUID: types.UID(bound.Text("uid")),
	}
	// Without a UID it was made by hand, for a snapshot that has never existed.
	o.Storage.DeletedWithClaim = o.ReadReclaimPolicy(b, &o.Storage) && o.Storage.BoundUID != ""
	o.Storage.MayBeDeletedWithClaim = o.Storage.DeletedWithClaim
}

// Volumes lists the kinds that stand for a volume or a snapshot in the storage system.
var Volumes = []ident.Kind{object.PV, snapshotContent}

// OfDriver reports whether a volume's finalizer is one that its CSI driver removes.
func OfDriver(finalizer string) bool {
	return matchesAny([]string{object.ProvisionerFinalizer, "external-attacher/*"}, finalizer)
}
