package controllers

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const autoModeGroup = "eks.amazonaws.com"

// AutoMode is EKS Auto Mode. AWS runs its load balancing, its storage and its Karpenter outside the cluster.
//
// It is closed source, so this entry rests on AWS's documentation and on finalizers that users have published.
var AutoMode = &Controller{
	Name: "eks-auto-mode", External: true,
	Classes: []string{"eks.amazonaws.com/alb", "eks.amazonaws.com/nlb", "eks.amazonaws.com/gateway-alb", "eks.amazonaws.com/gateway-nlb"},
	Cleanups: []Cleanup{
		{Kind: ingress, Finalizer: "*eks.amazonaws.com/*", LoadBalancer: true},
		{Kind: "Service", Finalizer: "*eks.amazonaws.com/*", LoadBalancer: true},
		{Kind: gateway, Finalizer: "*eks.amazonaws.com*", LoadBalancer: true},
		{Kind: "TargetGroupBinding." + autoModeGroup, Finalizer: "*eks.amazonaws.com/*", LoadBalancer: true},
		{Kind: gatewayClass, Finalizer: "*eks.amazonaws.com*", Stage: 1, Effect: Harmless},
		{Kind: "*." + autoModeGroup, Finalizer: "*eks.amazonaws.com*", Stage: 2, Effect: Harmless},
	},
	Read: func(o *object.Object, raw *object.Raw) {
		switch {
		case o.Is(NodePool, NodeClaim):
			b := raw.Body()
			group := cmp.Or(b.Text("spec", "template", "spec", "nodeClassRef", "group"), b.Text("spec", "nodeClassRef", "group"))
			o.RunByEKS = group == autoModeGroup
		case o.ID.Kind.Group == autoModeGroup:
			o.RunByEKS = !IsBinding(o)
		}
	},
}

// AutoModeCapacity is the profile of a NodePool, a NodeClaim or a Node of Auto Mode.
// They have Karpenter's kinds and finalizer, but no Karpenter in the cluster serves them.
func AutoModeCapacity(p Profile) Profile {
	p.Cleanups = slices.Clone(p.Cleanups)
	for i, cleanup := range p.Cleanups {
		if cleanup.Controller == Karpenter {
			p.Cleanups[i].Controller = AutoMode
		}
	}
	return p
}
