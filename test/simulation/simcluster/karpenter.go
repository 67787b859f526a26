package simcluster

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// What Karpenter reads and writes.
const (
	Termination  = "karpenter.sh/termination"
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
	// TerminateBy is the annotation of a NodeClaim that gives its drain a deadline, in RFC 3339.
	TerminateBy = "karpenter.sh/nodeclaim-termination-timestamp"
)

// NodeClaim is the kind that stands for one of Karpenter's instances. Its Node has the same name here.
var NodeClaim = ClusterCustom("NodeClaim.karpenter.sh")

// Karpenter terminates deleted NodeClaims and Nodes. It evicts a Node's pods, which a disruption budget or the
// annotation DoNotDisrupt prevents, and then waits for its volumes to detach. The deadline TerminateBy ends every wait.
type Karpenter struct {
	// Workload is "namespace/name". Empty means a controller outside the cluster, as in EKS Auto Mode.
	Workload string
}

// Act serves the finalizer Termination on both kinds.
func (k Karpenter) Act(w World) {
	Controller{Workload: k.Workload, Kind: NodeClaim.Kind, Finalizer: Termination, Cleanup: terminate}.Act(w)
	Controller{Workload: k.Workload, Kind: object.Node, Finalizer: Termination, Cleanup: drain}.Act(w)
}

func terminate(w World, claim *Object) (obstacle string) {
	node := w.Get(object.Node.Object("", claim.Name))
	if node == nil {
		return ""
	}
	_ = w.Delete(node.ID) // the next pass tries again
	return "its Node is still there"
}

func drain(w World, node *Object) (obstacle string) {
	if overdue(w, w.Get(NodeClaim.Kind.Object("", node.Name))) {
		return "" // the instance is terminated, and Kubernetes removes the pods of a Node that has gone
	}
	for _, attachment := range w.All(object.VolumeAttachment) {
		if attachment.Body.Text("spec", "nodeName") == node.Name {
			obstacle = "it still has the volume of " + attachment.Name
		}
	}
	for _, pod := range w.All(object.Pod) {
		if pod.Body.Text("spec", "nodeName") != node.Name || toleratesDrain(pod) {
			continue
		}
		obstacle = "it still runs " + pod.Name
		if pod.Live() && pod.Annotations[DoNotDisrupt] == "" && !budgeted(w, pod) {
			_ = w.Delete(pod.ID) // the next pass tries again
		}
	}
	return obstacle
}

func overdue(w World, claim *Object) bool {
	if claim == nil {
		return false
	}
	deadline, err := time.Parse(time.RFC3339, claim.Annotations[TerminateBy])
	if err != nil {
		return false
	}
	// A new key each time makes this an alarm for the deadline itself.
	return w.Lasted("deadline "+time.Now().String()+claim.Name, time.Until(deadline))
}

// toleratesDrain reports whether a pod stays until its Node has gone. Karpenter evicts even a DaemonSet's pod, unless it tolerates the taint.
func toleratesDrain(pod *Object) bool {
	return slices.ContainsFunc(pod.Body.Maps("spec", "tolerations"), func(toleration object.Body) bool {
		return toleration.Text("operator") == "Exists" && toleration.Text("key") == ""
	})
}

// budgeted reports whether the Eviction API would refuse a pod. Every budget is taken to allow no disruption.
func budgeted(w World, pod *Object) bool {
	return slices.ContainsFunc(w.All(object.PDB), func(budget *Object) bool {
		return budget.Namespace == pod.Namespace && matches(budget.Body.Selector("spec", "selector"), pod)
	})
}

// Budget is a disruption budget that allows no eviction of the pods of the workload with the same name.
func Budget(name string) Manifest {
	return NewManifest(object.PDB, name).With(M{"maxUnavailable": 0, "selector": M{"matchLabels": M{"app": name}}}, "spec")
}

// Attachment attaches a volume to a node.
func Attachment(volume ident.Object, driver, node string) Manifest {
	spec := M{"attacher": driver, "nodeName": node, "source": M{"persistentVolumeName": volume.Name}}
	return NewManifest(object.VolumeAttachment, "csi-"+volume.Name).With(spec, "spec")
}
