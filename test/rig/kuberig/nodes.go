package kuberig

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NodeName is where pods run unless they ask for another node.
const NodeName = "rig-node"

// NodePoolLabel is on each of Karpenter's nodes. A pod asks for such a node by this key in its nodeSelector.
const NodePoolLabel = "karpenter.sh/nodepool"

func (k *kubelet) noteNode(o metav1.Object, gone bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.nodes[o.GetName()] = o.(*corev1.Node)
	if gone {
		delete(k.nodes, o.GetName())
	} else if k.cluster.runsPrograms() && !isRegistered(o.(*corev1.Node)) {
		go persist(k.ctx, func() error { return k.register(o.GetName()) })
	}
	k.wakeAll()
}

// schedule stands in for kube-scheduler. A pod for which there is no node stays Pending.
func (k *kubelet) schedule(pod *corev1.Pod) error {
	node := k.nodeFor(pod)
	if node == "" {
		return nil
	}
	return ignoreGone(k.client.CoreV1().Pods(pod.Namespace).Bind(k.ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{}))
}

func (k *kubelet) nodeFor(pod *corev1.Pod) string {
	if k.cluster.runsPrograms() {
		return "" // the real scheduler decides
	}
	pool := pod.Spec.NodeSelector[NodePoolLabel]
	if pool == "" {
		return NodeName
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, node := range k.nodes {
		if node.Labels[NodePoolLabel] == pool && node.DeletionTimestamp == nil {
			return node.Name
		}
	}
	return ""
}

// startScheduling runs kube-scheduler, and gives it the one Node that the cluster has without Karpenter.
func (c *Cluster) startScheduling(ctx context.Context) (err error) {
	if c.scheduler, err = c.spawn("kube-scheduler", "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0"); err != nil {
		return err
	}
	room := corev1.ResourceList{"cpu": resource.MustParse("64"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("110")}
	_, err = c.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName, Labels: map[string]string{corev1.LabelHostname: NodeName, corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}, metav1.CreateOptions{})
	return err
}

func isNotReadyTaint(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }

// isRegistered reports whether a Node has lost the taint that the API server gives each new one.
func isRegistered(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, isNotReadyTaint)
}

// register makes a new Node ready, as its kubelet and the node lifecycle controller would.
func (k *kubelet) register(name string) error {
	const isReady = `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`
	nodes := k.client.CoreV1().Nodes()
	node, err := nodes.Patch(k.ctx, name, types.StrategicMergePatchType, []byte(isReady), metav1.PatchOptions{}, "status")
	if err != nil {
		return ignoreGone(err)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isNotReadyTaint)
	_, err = nodes.Update(k.ctx, node, metav1.UpdateOptions{})
	return ignoreGone(err) // the change that made it conflict brings another attempt
}

// isOrphan reports whether a pod's Node has gone, so that no kubelet would look after it. The caller holds mu.
func (k *kubelet) isOrphan(pod *corev1.Pod) bool {
	return k.cluster.runsPrograms() && pod.Spec.NodeName != "" && k.nodes[pod.Spec.NodeName] == nil
}
