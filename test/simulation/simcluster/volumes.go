package simcluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	provisionerAnnotation = "volume.kubernetes.io/storage-provisioner"
	provisionedBy         = "pv.kubernetes.io/provisioned-by"
	provisionerFinalizer  = "external-provisioner.volume.kubernetes.io/finalizer"
	// erasing is the status message of a volume whose reclaim policy was Delete when it had no claim.
	erasing = "the disk is being erased"
)

// Driver is a CSI driver, together with Kubernetes' binding of its claims. It gives each claim of its StorageClasses
// a volume named "pvc-NAMESPACE-CLAIM" whose id is "vol-NAMESPACE-CLAIM", and reclaims that once the claim has gone.
// It reads the reclaim policy as the claim goes, so Retain comes too late after that.
// A pod that mounts one of its volumes can neither start nor stop without it.
type Driver struct {
	Name string
	// Workload provisions and reclaims. It is "namespace/name", or empty for one outside the cluster.
	Workload string
	// Plugin mounts and unmounts, if that is another workload.
	Plugin string
}

// NodePlugin is the workload that mounts and unmounts.
func (d Driver) NodePlugin() string { return cmp.Or(d.Plugin, d.Workload) }

// Act binds, provisions and reclaims.
func (d Driver) Act(w World) {
	for _, claim := range w.All(object.PVC) {
		if claim.Live() && claim.Body.Text("status", "phase") != "Bound" {
			d.bind(w, claim)
		}
	}
	for _, volume := range w.All(object.PV) {
		if volume.Body.Text("spec", "csi", "driver") == d.Name {
			d.tend(w, volume)
		}
	}
}

func (d Driver) bind(w World, claim *Object) {
	volume := w.Get(object.PV.Object("", cmp.Or(claim.Body.Text("spec", "volumeName"), "pvc-"+claim.Namespace+"-"+claim.Name)))
	reference := M{"namespace": claim.Namespace, "name": claim.Name, "uid": claim.UID}
	bound := M{"phase": "Bound"}
	if volume == nil {
		d.provision(w, claim, reference)
	} else if volume.Body.Text("spec", "csi", "driver") == d.Name && w.Patch(volume.ID, M{"spec": M{"claimRef": reference}, "status": bound}) == nil {
		annotations := M{}
		if volume.Annotations[provisionedBy] != "" {
			annotations[provisionerAnnotation] = d.Name
		}
		_ = w.Patch(claim.ID, M{"metadata": M{"annotations": annotations}, "spec": M{"volumeName": volume.Name}, "status": bound})
	}
}

func (d Driver) provision(w World, claim *Object, reference M) {
	class := w.Get(object.StorageClass.Object("", claim.Body.Text("spec", "storageClassName")))
	if class == nil || class.Body.Text("provisioner") != d.Name || !Running(w, d.Workload) {
		return
	}
	name, policy := claim.Namespace+"-"+claim.Name, cmp.Or(class.Body.Text("reclaimPolicy"), "Delete")
	volume := Volume("pvc-"+name, d.Name, "vol-"+name).Annotated(provisionedBy, d.Name).With(reference, "spec", "claimRef").
		With(policy, "spec", "persistentVolumeReclaimPolicy").With(class.Name, "spec", "storageClassName")
	if policy == "Delete" {
		volume = volume.Finalized(provisionerFinalizer)
	}
	_, _ = w.Create("csi-provisioner", volume)
}

func (d Driver) tend(w World, volume *Object) {
	released := volume.Body.Text("spec", "claimRef", "uid") != "" && ClaimOf(w, volume) == nil
	reclaimed := volume.Body.Text("spec", "persistentVolumeReclaimPolicy") == "Delete"
	switch {
	case Erased(volume):
		d.reclaim(w, volume)
	case released && reclaimed:
		_ = w.Patch(volume.ID, M{"status": M{"phase": "Released", "message": erasing}})
	case released && volume.Body.Text("status", "phase") != "Released":
		_ = w.Patch(volume.ID, M{"status": M{"phase": "Released"}})
	case reclaimed == volume.Has(provisionerFinalizer) || !Can(w, d.Workload, "update", volume.ID):
	case !reclaimed: // the provisioner keeps its finalizer in step with the policy
		setFinalizers(w, volume, without(volume.Finalizers, provisionerFinalizer))
	case volume.Live():
		setFinalizers(w, volume, append(slices.Clone(volume.Finalizers), provisionerFinalizer))
	}
}

func (d Driver) reclaim(w World, volume *Object) {
	switch {
	case !Can(w, d.Workload, "update", volume.ID) || !w.Lasted("reclaim "+string(volume.UID), time.Second):
	case volume.Live():
		_ = w.Delete(volume.ID)
	default:
		setFinalizers(w, volume, without(volume.Finalizers, provisionerFinalizer))
	}
}

// Erased reports whether a volume's data is lost, or will be as soon as its driver runs.
func Erased(volume *Object) bool { return volume.Body.Text("status", "message") == erasing }

// ClaimOf gives the claim that a volume is bound to, or nil.
func ClaimOf(w World, volume *Object) *Object {
	reference := volume.Body.Map("spec", "claimRef")
	claim := w.Get(object.PVC.Object(reference.Text("namespace"), reference.Text("name")))
	if claim == nil || string(claim.UID) != reference.Text("uid") {
		return nil
	}
	return claim
}

// ClaimsOf lists the claims that a pod mounts.
func ClaimsOf(pod *Object) (claims []ident.Object) {
	for _, volume := range pod.Body.Maps("spec", "volumes") {
		if name := volume.Text("persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, object.PVC.Object(pod.Namespace, name))
		} else if volume.Map("ephemeral") != nil {
			claims = append(claims, object.PVC.Object(pod.Namespace, pod.Name+"-"+volume.Text("name")))
		}
	}
	return claims
}

// DriversOf lists the drivers of a pod's volumes, inline ones too.
func DriversOf(w World, pod *Object) (drivers []string) {
	for _, volume := range pod.Body.Maps("spec", "volumes") {
		if name := volume.Text("csi", "driver"); name != "" {
			drivers = append(drivers, name)
		}
	}
	for _, id := range ClaimsOf(pod) {
		if claim := w.Get(id); claim != nil {
			if volume := w.Get(object.PV.Object("", claim.Body.Text("spec", "volumeName"))); volume != nil {
				drivers = append(drivers, volume.Body.Text("spec", "csi", "driver"))
			}
		}
	}
	return drivers
}
