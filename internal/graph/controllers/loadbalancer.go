package controllers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const (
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
	Cleanups: []Cleanup{
		{Kind: ingress, Finalizer: "ingress.k8s.aws/resources", LoadBalancer: true},
		{Kind: ingress, Finalizer: "group.ingress.k8s.aws/*", LoadBalancer: true},
		{Kind: "Service", Finalizer: "service.k8s.aws/resources", LoadBalancer: true},
		{Kind: gateway, Finalizer: "gateway.k8s.aws/alb", LoadBalancer: true},
		{Kind: gateway, Finalizer: "gateway.k8s.aws/nlb", LoadBalancer: true},
		{Kind: "TargetGroupBinding.elbv2.k8s.aws", Finalizer: "elbv2.k8s.aws/resources", LoadBalancer: true},
		{Kind: "GlobalAccelerator.aga.k8s.aws", Finalizer: "aga.k8s.aws/resources", LoadBalancer: true},
		{Kind: gatewayClass, Finalizer: "gateway.k8s.aws/gatewayclass", Stage: 1, Effect: Harmless},
		{Kind: "*.gateway.k8s.aws", Finalizer: "gateway.k8s.aws/*", Stage: 2, Effect: Harmless},
	},
	Read: readProtection,
}

// Checked against Kubernetes' source, and the source and charts of the VPC Lattice controller and Envoy Gateway.
var loadBalancers = []*Controller{
	awsLoadBalancerController,
	{
		Name: "cloud-controller-manager", External: true,
		Cleanups: []Cleanup{{Kind: "Service", Finalizer: "service.kubernetes.io/load-balancer-cleanup", LoadBalancer: true}},
	},
	{
		// Every implementation of the Gateway API keeps a class for as long as a Gateway uses it.
		Name:     "gateway-api",
		Cleanups: []Cleanup{{Kind: gatewayClass, Finalizer: "gateway-exists-finalizer.gateway.networking.k8s.io", Stage: 1, Effect: Harmless}},
	},
	{
		Name: "vpc-lattice", Images: []string{"aws-gateway-controller"}, Charts: []string{"aws-gateway-controller-chart"},
		Classes: []string{"application-networking.k8s.aws/gateway-api-controller"},
		Cleanups: []Cleanup{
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
	return slices.Contains(awsLoadBalancerController.Classes, implementation) || slices.Contains(AutoMode.Classes, implementation)
}

// IngressGroup names the group with which an Ingress shares its load balancer, if any.
func IngressGroup(o *object.Object) string {
	for _, finalizer := range o.Finalizers {
		if domain, name, _ := strings.Cut(finalizer, "/"); strings.HasPrefix(domain, "group.ingress.") {
			return name
		}
	}
	return ""
}

// BalancerID is the value of the stack tag on an object's load balancer: its Ingress group, or "namespace/name".
func BalancerID(o *object.Object) string { return cmp.Or(IngressGroup(o), o.ID.Path()) }

// BindingKind is the same for the controller and for Auto Mode, although their API groups differ.
const BindingKind = "TargetGroupBinding"

// IsBinding reports whether an object is a TargetGroupBinding.
func IsBinding(o *object.Object) bool { return o.ID.Kind.Kind == BindingKind }

// BalancerOfBinding is the BalancerID of the Ingress, the Service or the Gateway for which a controller made a TargetGroupBinding.
// Only labels such as "ingress.k8s.aws/stack-name" say so. It is empty for a binding that somebody else made.
func BalancerOfBinding(binding *object.Object) string {
	for key, value := range binding.Labels {
		switch domain, name, _ := strings.Cut(key, "/"); name {
		case "stack":
			return value
		case "stack-name":
			return binding.Labels[domain+"/stack-namespace"] + "/" + value
		}
	}
	return ""
}

// Abandons reports whether stripping a finalizer gives up on the load balancer for which a controller made a binding.
// It is stripped from one object or, if that is zero, from all.
func Abandons(binding *object.Object, from ident.Object, finalizer string) bool {
	stack := BalancerOfBinding(binding)
	if group := IngressGroup(&object.Object{Finalizers: []string{finalizer}}); group != "" {
		return group == stack
	}
	domain, _, _ := strings.Cut(finalizer, "/")
	return binding.Labels[domain+"/stack-name"] != "" && (from == ident.Object{} || from.Path() == stack)
}

const protectionAttribute = "deletion_protection.enabled"

// readProtection reads a Gateway's LoadBalancerConfiguration, or an Ingress class's IngressClassParams.
func readProtection(o *object.Object, raw *object.Raw) {
	if kind := o.ID.Kind.Kind; kind != "LoadBalancerConfiguration" && kind != "IngressClassParams" {
		return
	}
	for _, attribute := range raw.Body().Maps("spec", "loadBalancerAttributes") {
		if attribute.Text("key") == protectionAttribute {
			o.Protects, _ = strconv.ParseBool(attribute.Text("value"))
		}
	}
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
			if on, _ := strconv.ParseBool(strings.TrimSpace(value)); on && strings.TrimSpace(key) == protectionAttribute {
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
		for _, cleanup := range c.Cleanups {
			if cleanup.LoadBalancer {
				kinds = lists.Add(kinds, ident.ParseKind(cleanup.Kind))
			}
		}
	}
	return kinds
}

// Balances reports whether the controller makes load balancers for objects of a kind.
func (c *Controller) Balances(kind ident.Kind) bool {
	return slices.ContainsFunc(c.Cleanups, func(cleanup Cleanup) bool { return cleanup.LoadBalancer && cleanup.Kind == kind.String() })
}
