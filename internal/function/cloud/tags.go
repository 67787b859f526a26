package cloud

import (
	"cmp"
	"slices"
)

// The tags by which controllers mark what they create.
const (
	// tagController holds the cluster's name on all that the AWS Load Balancer Controller makes.
	tagController = "elbv2.k8s.aws/cluster"
	// tagOwnedPrefix, with the cluster's name after it, is set by Karpenter, the EBS CSI driver and the
	// in-tree service controller. EKS sets it too, so by itself it makes nothing a leftover.
	tagOwnedPrefix = "kubernetes.io/cluster/"
	tagNodePool    = "karpenter.sh/nodepool"
	// tagEKSName holds the cluster's name on what Auto Mode makes, and on Karpenter's instances.
	tagEKSName = "eks:eks-cluster-name"
	// tagClusterGroup holds the cluster's name on the security group that EKS makes for it.
	tagClusterGroup = "aws:eks:cluster-name"
	tagCSIName      = "ebs.csi.aws.com/cluster-name"
	tagClaim        = "kubernetes.io/created-for/pvc/name"
	tagClaimSpace   = "kubernetes.io/created-for/pvc/namespace"
)

var (
	// Each of these holds "namespace/name" of the object behind a load balancer, or an Ingress group's name.
	controllerStackTags = []string{"ingress.k8s.aws/stack", "service.k8s.aws/stack", "gateway.k8s.aws.alb/stack", "gateway.k8s.aws.nlb/stack"}
	autoModeStackTags   = []string{"ingress.eks.amazonaws.com/stack", "service.eks.amazonaws.com/stack"}
	inTreeStackTags     = []string{"kubernetes.io/service-name"}

	// otherOwnerTags mark what CloudFormation, an Auto Scaling group, EKS or Auto Mode removes by itself.
	otherOwnerTags = slices.Concat(autoModeStackTags, []string{
		"aws:cloudformation:stack-id", "aws:cloudformation:stack-name", "aws:autoscaling:groupName",
		"aws:ec2:managed-launch", "eks:nodegroup-name", "eks:kubernetes-node-pool-name",
	})
)

type tags map[string]string

func (t tags) has(key string) bool {
	_, ok := t[key]
	return ok
}

func (t tags) is(key, value string) bool { return t.has(key) && t[key] == value }

func (t tags) first(keys []string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, t[key])
	}
	return value
}

func (t tags) ownedBy(cluster string) bool { return t.is(tagOwnedPrefix+cluster, "owned") }

func (t tags) otherOwner() bool { return slices.ContainsFunc(otherOwnerTags, t.has) }

// byController reports whether the cluster's load balancer controller made the resource, and nobody else owns it.
func (t tags) byController(cluster string) bool {
	return t.is(tagController, cluster) && !t.otherOwner() && !t.has(tagClusterGroup)
}

// byKarpenter reports whether the cluster's self-hosted Karpenter launched the instance.
func (t tags) byKarpenter(cluster string) bool {
	return t.ownedBy(cluster) && t.has(tagNodePool) && !t.otherOwner()
}

// servedObject names the cluster's object that a load balancer goes with, whichever controller serves it.
func (t tags) servedObject(cluster string) string {
	switch {
	case t.is(tagController, cluster):
		return t.first(controllerStackTags)
	case t.is(tagEKSName, cluster):
		return t.first(autoModeStackTags)
	case t.ownedBy(cluster):
		return t.first(inTreeStackTags)
	}
	return ""
}

// clusterGroup reports whether a security group is the cluster's, so that its rules may be revoked.
func (t tags) clusterGroup(cluster string) bool {
	return t.is(tagController, cluster) || t.is(tagClusterGroup, cluster) || t.has(tagOwnedPrefix+cluster)
}
