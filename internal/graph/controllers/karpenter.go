package controllers

import "github.com/helmteardown/helm-teardown/internal/api/ident"

// Karpenter's kinds.
var (
	NodePool  = ident.ParseKind("NodePool.karpenter.sh")
	NodeClaim = ident.ParseKind("NodeClaim.karpenter.sh")
)

// NodePoolLabel is on every Node that Karpenter made.
const NodePoolLabel = "karpenter.sh/nodepool"

// Karpenter is the self-hosted one. EKS Auto Mode uses the same kinds, with node classes of its own group.
//
// Checked against the source of its core and its AWS provider, and its chart.
var Karpenter = &Controller{
	Name: "karpenter", Images: []string{"karpenter/controller"}, Charts: []string{"karpenter"}, Role: Autoscaler,
	Cleanups: []Cleanup{
		{Kind: NodePool.String(), Effect: Harmless},
		{Kind: NodeClaim.String(), Finalizer: "karpenter.sh/termination", Effect: Harmless},
		{Kind: "Node", Finalizer: "karpenter.sh/termination"},
		{Kind: "EC2NodeClass.karpenter.k8s.aws", Finalizer: "karpenter.k8s.aws/termination", Stage: 1, Effect: Harmless},
	},
}

// DrainDeadline is the annotation on a NodeClaim that holds the time, in RFC 3339, at which Karpenter stops waiting
// for disruption budgets, do-not-disrupt annotations and volumes. Its own node repair uses it.
const DrainDeadline = "karpenter.sh/nodeclaim-termination-timestamp"
