package simcluster

// The kinds of the snapshot controller.
var (
	Snapshot        = Custom("VolumeSnapshot.snapshot.storage.k8s.io")
	SnapshotContent = ClusterCustom("VolumeSnapshotContent.snapshot.storage.k8s.io")
)

// Their finalizers.
const (
	SnapshotFinalizer = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection"
	ContentFinalizer  = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"
)

// ContentFor is the content of a snapshot, with the deletion policy Delete. Its id is "snap-NAMESPACE-SNAPSHOT".
func ContentFor(snapshot *Object, driver string) Manifest {
	reference := M{"namespace": snapshot.Namespace, "name": snapshot.Name, "uid": snapshot.UID}
	return SnapshotContent.New(contentName(snapshot)).Finalized(ContentFinalizer).
		With(M{"deletionPolicy": "Delete", "driver": driver, "volumeSnapshotRef": reference}, "spec").
		With("snap-"+snapshot.Namespace+"-"+snapshot.Name, "status", "snapshotHandle")
}

func contentName(snapshot *Object) string {
	return "snapcontent-" + snapshot.Namespace + "-" + snapshot.Name
}

// ReleaseSnapshot is the snapshot controller's Cleanup for a snapshot. Under the policy Delete, it deletes the content and waits for that.
func ReleaseSnapshot(w World, snapshot *Object) (obstacle string) {
	content := w.Get(SnapshotContent.Kind.Object("", contentName(snapshot)))
	if content == nil || content.Body.Text("spec", "deletionPolicy") != "Delete" {
		return ""
	}
	_ = w.Delete(content.ID) // the next pass tries again
	return "its content is still there"
}
