package controllers

import (
	"slices"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	ingressGroupPrefix = "group.ingress.k8s.aws/"

	ingress      = "Ingress.networking.k8s.io"
	gateway      = "Gateway.gateway.networking.k8s.io"
	gatewayClass = "GatewayClass.gateway.networking.k8s.io"
	latticeGroup = "application-networking.k8s.aws"
)

// Checked against the controller's source and chart.
var awsLoadBalancerController = &Controller{
	Name:    "aws-load-balancer-controller",
	Images:  []string{"aws-load-balancer-controller"},
	Charts:  []string{"aws-load-balancer-controller"},
	Classes: []string{"ingress.k8s.aws/alb", "service.k8s.aws/nlb", "gateway.k8s.aws/alb", "gateway.k8s.aws/nlb"},
	Needs: []Need{
		{Kind: ingress, Finalizer: "ingress.k8s.aws/resources", LoadBalancer: true},
		{Kind: ingress, Finalizer: ingressGroupPrefix + "*", LoadBalancer: true},
		{Kind: "Service", Finalizer: "service.k8s.aws/resources", LoadBalancer: true},
		{Kind: gateway, Finalizer: "gateway.k8s.aws/alb", LoadBalancer: true},
		{Kind: gateway, Finalizer: "gateway.k8s.aws/nlb", LoadBalancer: true},
		{Kind: "TargetGroupBinding.elbv2.k8s.aws", Finalizer: "elbv2.k8s.aws/resources", LoadBalancer: true, FollowsIfLabelled: []string{
			"ingress.k8s.aws/stack", "ingress.k8s.aws/stack-name", "service.k8s.aws/stack-name",
			"gateway.k8s.aws.alb/stack-name", "gateway.k8s.aws.nlb/stack-name",
		}},
		{Kind: "GlobalAccelerator.aga.k8s.aws", Finalizer: "aga.k8s.aws/resources", LoadBalancer: true},
		{Kind: gatewayClass, Finalizer: "gateway.k8s.aws/gatewayclass", Stage: 1, Effect: Harmless},
		{Kind: "*.gateway.k8s.aws", Finalizer: "gateway.k8s.aws/*", Stage: 2, Effect: Harmless},
	},
}

// Checked against Kubernetes' source, and the source and charts of the VPC Lattice controller and Envoy Gateway.
// EKS Auto Mode is closed source, so its entry rests on finalizers that users have published.
var loadBalancers = []*Controller{
	awsLoadBalancerController,
	{
		Name: "cloud-controller-manager", External: true,
		Needs: []Need{{Kind: "Service", Finalizer: "service.kubernetes.io/load-balancer-cleanup", LoadBalancer: true}},
	},
	{
		Name: "eks-auto-mode", External: true,
		Needs: []Need{
			{Kind: ingress, Finalizer: "*.eks.amazonaws.com/*", LoadBalancer: true},
			{Kind: "Service", Finalizer: "*.eks.amazonaws.com/*", LoadBalancer: true},
		},
	},
	{
		Name: "vpc-lattice", Images: []string{"aws-gateway-controller"}, Charts: []string{"aws-gateway-controller-chart"},
		Classes: []string{"application-networking.k8s.aws/gateway-api-controller"},
		Needs: []Need{
			{Kind: "HTTPRoute.gateway.networking.k8s.io", Finalizer: "httproute.k8s.aws/resources", LoadBalancer: true},
			{Kind: "GRPCRoute.gateway.networking.k8s.io", Finalizer: "grpcroute.k8s.aws/resources", LoadBalancer: true},
			{Kind: "TLSRoute.gateway.networking.k8s.io", Finalizer: "tlsroute.k8s.aws/resources", LoadBalancer: true},
			{Kind: "ServiceExport." + latticeGroup, Finalizer: "serviceexport.k8s.aws/resources", LoadBalancer: true},
			{Kind: "ServiceExport.multicluster.x-k8s.io", Finalizer: "serviceexport.k8s.aws/resources", LoadBalancer: true},
			{Kind: "VpcAssociationPolicy." + latticeGroup, Finalizer: "vpcassociationpolicies." + latticeGroup + "/resources", LoadBalancer: true},
			{Kind: gateway, Finalizer: "gateway.k8s.aws/resources", Stage: 1, LoadBalancer: true},
		},
	},
	{
		Name: "envoy-gateway", Images: []string{"envoyproxy/gateway"}, Charts: []string{"gateway-helm"},
		Classes: []string{"gateway.envoyproxy.io/gatewayclass-controller"},
		Kinds:   []KindEffect{{"*.gateway.networking.k8s.io", Harmless}, {"*.gateway.envoyproxy.io", Harmless}},
	},
}

// MakesLoadBalancers reports whether objects of a class get a load balancer in AWS.
func MakesLoadBalancers(implementation string) bool {
	return slices.Contains(awsLoadBalancerController.Classes, implementation) || implementation == "eks.amazonaws.com/alb"
}

// Stack is the value of the stack tag on an object's load balancer: its Ingress group, or "namespace/name".
func Stack(o *object.Object) string {
	for _, finalizer := range o.Finalizers {
		if name, grouped := strings.CutPrefix(finalizer, ingressGroupPrefix); grouped {
			return name
		}
	}
	return o.ID.Path()
}

var attributeAnnotations = []string{
	"alb.ingress.kubernetes.io/load-balancer-attributes",
	"service.beta.kubernetes.io/aws-load-balancer-attributes",
}

// Protection names the annotation that turns on deletion protection for an object's load balancer, if any.
// The controller would hold such an object for ever.
func Protection(o *object.Object) string {
	for _, annotation := range attributeAnnotations {
		for attribute := range strings.SplitSeq(o.Annotations[annotation], ",") {
			key, value, _ := strings.Cut(attribute, "=")
			if on, _ := strconv.ParseBool(strings.TrimSpace(value)); on && strings.TrimSpace(key) == "deletion_protection.enabled" {
				return annotation
			}
		}
	}
	return ""
}

// LoadBalancerKinds lists the kinds that can stand for a load balancer.
var LoadBalancerKinds = loadBalancerKinds()

func loadBalancerKinds() (kinds []ident.Kind) {
	for _, c := range Table {
		for _, need := range c.Needs {
			if kind := ident.ParseKind(need.Kind); need.LoadBalancer && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}
