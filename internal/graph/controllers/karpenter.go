package controllers

import (
	"cmp"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Karpenter's kinds.
var (
	NodePool  = ident.ParseKind("NodePool.karpenter.sh")
	NodeClaim = ident.ParseKind("NodeClaim.karpenter.sh")
)

// NodePoolLabel is on every Node that Karpenter made.
const NodePoolLabel = "karpenter.sh/nodepool"

const autoModeGroup = "eks.amazonaws.com"

// Karpenter is the self-hosted one. EKS Auto Mode uses the same kinds, with node classes of its own group.
//
// Checked against the source of its core and its AWS provider, and its chart. Auto Mode's group was not checked.
var Karpenter = &Controller{
	Name: "karpenter", Images: []string{"karpenter/controller"}, Charts: []string{"karpenter"}, Role: Autoscaler,
	Needs: []Need{
		{Kind: NodePool.String(), Effect: Harmless},
		{Kind: NodeClaim.String(), Finalizer: "karpenter.sh/termination", Effect: Harmless},
		{Kind: "Node", Finalizer: "karpenter.sh/termination"},
		{Kind: "EC2NodeClass.karpenter.k8s.aws", Finalizer: "karpenter.k8s.aws/termination", Stage: 1, Effect: Harmless},
	},
	Read: func(o *object.Object, b object.Body) {
		switch {
		case o.Is(NodePool, NodeClaim):
			group := cmp.Or(b.Text("spec", "template", "spec", "nodeClassRef", "group"), b.Text("spec", "nodeClassRef", "group"))
			o.RunByEKS = group == autoModeGroup
		case o.ID.Kind.Group == autoModeGroup:
			o.RunByEKS = true
		}
	},
}

// MayNotBeDisrupted reports whether Karpenter refuses to evict a pod, so that its node's drain waits for it.
func MayNotBeDisrupted(pod *object.Object) bool {
	value := pod.Annotations["karpenter.sh/do-not-disrupt"]
	return value != "" && value != "false" && pod.Pod.Outcome == ""
}
