// Package controllers is all that is known about particular controllers, apart from the general rules.
// docs/order.md says where each fact was checked. It imports kube for its types, and calls nothing.
package controllers

import (
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Role puts a release late in the order although nothing carries its finalizer. Later roles go later.
type Role int

// The roles.
const (
	Ordinary Role = iota
	// DNSSync removes DNS records only when it next syncs.
	DNSSync
	// Capacity holds what Autoscaler makes nodes from. It is given by what a release holds, not by the table.
	Capacity
	Autoscaler
	ClusterDNS
	Network
)

// Controller is one entry of the table.
type Controller struct {
	Name string
	// Images are ends of repositories, and Charts are chart names. Either recognises a release.
	Images, Charts []string
	// Namespace, if set, is the only one in which it counts.
	Namespace string
	Role      Role
	// Classes are its controller names in IngressClass and GatewayClass, and its loadBalancerClass.
	Classes []string
	// Driver is the CSI driver that it runs.
	Driver string
	Needs  []Need
}

// Need says which objects cannot go without a controller.
type Need struct {
	// Kind may leave out its Kind, or be empty, to mean any.
	Kind ident.Kind
	// Finalizer is a pattern in which "*" stands for any text. Empty means every object of the kind, finalizer or not.
	Finalizer string
	// Stage orders a controller's objects: each stage is gone before the next is deleted.
	Stage int
	// Data is set for what is, or keeps alive, a volume or outside infrastructure.
	Data bool
	// LoadBalancer is set for what stands for a load balancer or a part of one.
	LoadBalancer bool
	// Follows is set for what the controller removes by itself once another object has gone.
	// FollowsIfLabelled limits that to objects with one of these labels.
	Follows           bool
	FollowsIfLabelled []string
}

var kind = ident.ParseKind

func group(name string) ident.Kind { return ident.Kind{Group: name} }

// The kinds and labels that rules outside the table refer to.
var (
	NodePool  = kind("NodePool.karpenter.sh")
	NodeClaim = kind("NodeClaim.karpenter.sh")
)

// NodePoolLabel is on every Node that Karpenter made.
const NodePoolLabel = "karpenter.sh/nodepool"

// CSI stands for every CSI driver. They share their finalizers, and are told apart by driver name.
var CSI = &Controller{
	Name: "csi",
	Needs: []Need{
		{Kind: kube.Claim, Data: true},
		{Kind: kube.Volume, Follows: true},
		{Kind: kube.VolumeAttachment, Finalizer: "external-attacher/*", Follows: true},
	},
}

// Table lists the known controllers. One without Images or Charts is no Helm release, unless the
// release that ships its CRDs runs it.
var Table = []*Controller{
	{
		Name:    "aws-load-balancer-controller",
		Images:  []string{"aws-load-balancer-controller"},
		Charts:  []string{"aws-load-balancer-controller"},
		Classes: []string{"ingress.k8s.aws/alb", "service.k8s.aws/nlb", "gateway.k8s.aws/alb", "gateway.k8s.aws/nlb"},
		Needs: []Need{
			{Kind: kube.Ingress, Finalizer: "ingress.k8s.aws/resources", LoadBalancer: true},
			{Kind: kube.Ingress, Finalizer: ingressGroupPrefix + "*", LoadBalancer: true},
			{Kind: kube.Service, Finalizer: "service.k8s.aws/resources", LoadBalancer: true},
			{Kind: kube.Gateway, Finalizer: "gateway.k8s.aws/alb", LoadBalancer: true},
			{Kind: kube.Gateway, Finalizer: "gateway.k8s.aws/nlb", LoadBalancer: true},
			{Kind: kind("TargetGroupBinding.elbv2.k8s.aws"), Finalizer: "elbv2.k8s.aws/resources", LoadBalancer: true, FollowsIfLabelled: []string{
				"ingress.k8s.aws/stack", "ingress.k8s.aws/stack-name", "service.k8s.aws/stack-name",
				"gateway.k8s.aws.alb/stack-name", "gateway.k8s.aws.nlb/stack-name",
			}},
			{Finalizer: "aga.k8s.aws/resources"},
			{Kind: kube.GatewayClass, Finalizer: "gateway.k8s.aws/gatewayclass", Stage: 1},
			{Kind: group("gateway.k8s.aws"), Finalizer: "gateway.k8s.aws/*", Stage: 2},
		},
	},
	{
		Name:  "cloud-controller-manager",
		Needs: []Need{{Kind: kube.Service, Finalizer: "service.kubernetes.io/load-balancer-cleanup", LoadBalancer: true}},
	},
	{
		Name: "eks-auto-mode",
		Needs: []Need{
			{Kind: kube.Ingress, Finalizer: "*.eks.amazonaws.com/*", LoadBalancer: true},
			{Kind: kube.Service, Finalizer: "*.eks.amazonaws.com/*", LoadBalancer: true},
		},
	},
	{
		Name:   "karpenter",
		Images: []string{"karpenter/controller"},
		Charts: []string{"karpenter"},
		Role:   Autoscaler,
		Needs: []Need{
			{Kind: NodePool},
			{Kind: NodeClaim, Finalizer: "karpenter.sh/termination"},
			{Kind: kube.Node, Finalizer: "karpenter.sh/termination"},
			{Kind: kind("EC2NodeClass.karpenter.k8s.aws"), Finalizer: "karpenter.k8s.aws/termination", Stage: 1},
		},
	},
	{
		Name:   "cert-manager",
		Images: []string{"cert-manager-controller"},
		Charts: []string{"cert-manager"},
		Needs: []Need{
			{Kind: kind("Challenge.acme.cert-manager.io"), Finalizer: "acme.cert-manager.io/finalizer"},
			{Kind: kind("Challenge.acme.cert-manager.io"), Finalizer: "finalizer.acme.cert-manager.io"},
		},
	},
	CSI,
	{Name: "aws-ebs-csi-driver", Images: []string{"aws-ebs-csi-driver"}, Charts: []string{"aws-ebs-csi-driver"}, Driver: "ebs.csi.aws.com"},
	{Name: "aws-efs-csi-driver", Images: []string{"aws-efs-csi-driver"}, Charts: []string{"aws-efs-csi-driver"}, Driver: "efs.csi.aws.com"},
	{
		Name:   "snapshot-controller",
		Images: []string{"snapshot-controller"},
		Charts: []string{"snapshot-controller"},
		Needs: []Need{
			{Kind: kind("VolumeSnapshot.snapshot.storage.k8s.io"), Finalizer: "snapshot.storage.kubernetes.io/*", Data: true},
			{Kind: kind("VolumeSnapshotContent.snapshot.storage.k8s.io"), Finalizer: "snapshot.storage.kubernetes.io/*", Data: true, Follows: true},
		},
	},
	{
		Name:   "keda",
		Images: []string{"kedacore/keda"},
		Charts: []string{"keda"},
		Needs:  []Need{{Kind: group("keda.sh"), Finalizer: "finalizer.keda.sh"}, {Kind: group("eventing.keda.sh"), Finalizer: "finalizer.keda.sh"}},
	},
	flux("helm", "helm-controller"),
	flux("kustomize", "kustomize-controller"),
	flux("source", "source-controller"),
	flux("notification", "notification-controller"),
	flux("image", "image-reflector-controller", "image-automation-controller"),
	{
		Name:   "argo-cd",
		Images: []string{"argoproj/argocd"},
		Charts: []string{"argo-cd"},
		Needs: []Need{
			{Kind: argoApplication, Finalizer: "*-finalizer.argocd.argoproj.io*"},
			{Kind: argoApplicationSet, Finalizer: argoCascade},
			{Kind: kind("AppProject.argoproj.io"), Finalizer: argoCascade, Stage: 1},
		},
	},
	{
		Name:   "crossplane",
		Images: []string{"crossplane/crossplane"},
		Charts: []string{"crossplane"},
		Needs: []Need{
			{Finalizer: "finalizer.apiextensions.crossplane.io", Data: true},
			{Finalizer: "composite.apiextensions.crossplane.io", Data: true},
			{Finalizer: "usage.apiextensions.crossplane.io", Data: true},
			{Finalizer: "finalizer.managedresource.crossplane.io", Data: true},
			{Finalizer: "finalizer.providerconfigusage.crossplane.io", Data: true, Follows: true},
			{Finalizer: "in-use.crossplane.io", Stage: 1, Data: true},
			// Deleting a definition or a package deletes the CRDs it made, and so the resources.
			{Finalizer: "defined.apiextensions.crossplane.io", Stage: 1, Data: true},
			{Finalizer: "offered.apiextensions.crossplane.io", Stage: 1, Data: true},
			{Finalizer: "revision.pkg.crossplane.io", Stage: 2, Data: true},
			{Kind: kind("Provider.pkg.crossplane.io"), Stage: 2, Data: true},
			{Kind: kind("Configuration.pkg.crossplane.io"), Stage: 2, Data: true},
		},
	},
	{Name: "ack", Needs: []Need{{Finalizer: "finalizers.*.services.k8s.aws/*", Data: true}}},
	{Name: "external-dns", Images: []string{"external-dns"}, Charts: []string{"external-dns"}, Role: DNSSync},
	{Name: "coredns", Images: []string{"coredns"}, Charts: []string{"coredns"}, Namespace: "kube-system", Role: ClusterDNS},
	{Name: "cilium", Images: []string{"cilium/cilium"}, Charts: []string{"cilium"}, Role: Network},
	{Name: "calico", Images: []string{"calico/node", "tigera/operator"}, Charts: []string{"tigera-operator"}, Role: Network},
	{Name: "aws-vpc-cni", Images: []string{"amazon-k8s-cni"}, Charts: []string{"aws-vpc-cni"}, Role: Network},
}

// flux is one of Flux's controllers. All use the same finalizer, so the API group tells them apart.
func flux(api string, images ...string) *Controller {
	c := &Controller{
		Name:   "flux-" + api,
		Charts: []string{"flux2"},
		Needs:  []Need{{Kind: group(api + ".toolkit.fluxcd.io"), Finalizer: fluxFinalizer}},
	}
	for _, image := range images {
		c.Images = append(c.Images, "fluxcd/"+image)
	}
	return c
}

// classStages has the kinds that need no controller themselves, but that one reads as it lets a load balancer go.
var classStages = map[ident.Kind]int{kind("IngressClassParams.elbv2.k8s.aws"): 1, kube.GatewayClass: 1}

// platformFinalizers are served by Kubernetes or EKS themselves, or come and go with something else.
var platformFinalizers = []string{
	"orphan", "foregroundDeletion", "kubernetes", "kubernetes.io/*",
	"customresourcecleanup.apiextensions.k8s.io", "batch.kubernetes.io/job-tracking",
	"resource.kubernetes.io/delete-protection", "networking.k8s.io/service-cidr-finalizer", "networking.k8s.aws/*",
	"snapshot.storage.kubernetes.io/pvc-as-source-protection", "provisioner.storage.kubernetes.io/*",
	"external-provisioner.volume.kubernetes.io/finalizer", "external-attacher/*",
}
