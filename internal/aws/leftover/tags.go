package leftover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// The tags by which controllers mark what they create.
const (
	// tagController holds the cluster's name on all that the AWS Load Balancer Controller makes.
	tagController = "elbv2.k8s.aws/cluster"
	// tagOwnedPrefix, with the cluster's name after it, is set by Karpenter, the EBS CSI driver and the
	// built-in service controller. EKS sets it too, so by itself it makes nothing a leftover.
	tagOwnedPrefix = "kubernetes.io/cluster/"
	tagService     = "kubernetes.io/service-name"
	tagNodePool    = "karpenter.sh/nodepool"
	tagNodeClass   = "karpenter.k8s.aws/ec2nodeclass"
	tagRegion      = "topology.kubernetes.io/region"
	// tagEKSName holds the cluster's name on what Auto Mode makes, and on Karpenter's instances.
	tagEKSName = "eks:eks-cluster-name"
	// tagClusterGroup holds the cluster's name on the security group that EKS makes for it.
	tagClusterGroup = "aws:eks:cluster-name"
	// tagCNIName is set only if the VPC CNI was told the cluster's name. tagCNINode always is.
	tagCNIName    = "cluster.k8s.amazonaws.com/name"
	tagCNINode    = "node.k8s.amazonaws.com/instance_id"
	tagCNICreated = "node.k8s.amazonaws.com/createdAt"
	tagCSIName    = "ebs.csi.aws.com/cluster-name"
	tagClaim      = "kubernetes.io/created-for/pvc/name"
	tagClaimSpace = "kubernetes.io/created-for/pvc/namespace"
	tagSnapshot   = "CSIVolumeSnapshotName"
	tagGuardDuty  = "GuardDutyManaged"
	tagStackID    = "aws:cloudformation:stack-id"
	tagStackName  = "aws:cloudformation:stack-name"
)

var (
	// Each of these holds "namespace/name" of the object behind a load balancer, or an Ingress group's name.
	controllerStackTags = []string{"ingress.k8s.aws/stack", "service.k8s.aws/stack", "gateway.k8s.aws.alb/stack", "gateway.k8s.aws.nlb/stack"}
	autoModeStackTags   = []string{"ingress.eks.amazonaws.com/stack", "service.eks.amazonaws.com/stack"}

	// otherOwnerTags mark what CloudFormation, an Auto Scaling group, EKS or Auto Mode removes by itself.
	otherOwnerTags = slices.Concat(autoModeStackTags, []string{
		tagStackID, tagStackName, "aws:autoscaling:groupName", "aws:ec2:managed-launch", "eks:nodegroup-name", "eks:kubernetes-node-pool-name",
	})

	// nameTags each hold the name of a cluster.
	nameTags = []string{tagController, tagEKSName, tagClusterGroup, tagCNIName, tagCSIName, "eks:cluster-name"}
)

type tags map[string]string

// tagsOf reads the tags of any of the SDK's types.
func tagsOf[Tag any](list []Tag, read func(Tag) (key, value *string)) tags {
	t := tags{}
	for _, tag := range list {
		key, value := read(tag)
		t[aws.ToString(key)] = aws.ToString(value)
	}
	return t
}

func ec2Tags(list []ec2types.Tag) tags {
	return tagsOf(list, func(tag ec2types.Tag) (*string, *string) { return tag.Key, tag.Value })
}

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

func (t tags) ofAStack() bool { return t.has(tagStackID) || t.has(tagStackName) }

func (t tags) otherOwner() bool { return slices.ContainsFunc(otherOwnerTags, t.has) }

// ofAnother reports whether any tag gives the resource to a different cluster.
func (t tags) ofAnother(cluster string) bool {
	for key, value := range t {
		if name, ok := strings.CutPrefix(key, tagOwnedPrefix); ok && name != cluster {
			return true
		}
		if slices.Contains(nameTags, key) && value != cluster {
			return true
		}
	}
	return false
}

// byController reports whether the cluster's load balancer controller made the resource, and nobody else owns it.
func (t tags) byController(cluster string) bool {
	return t.is(tagController, cluster) && !t.otherOwner() && !t.has(tagClusterGroup)
}

// byServiceController reports whether EKS's built-in service controller made the resource for a Service of the cluster.
func (t tags) byServiceController(cluster string) bool {
	return t.ownedBy(cluster) && t.has(tagService) && !t.otherOwner()
}

// byAutoMode reports whether Auto Mode made the resource for an Ingress or a Service of the cluster.
func (t tags) byAutoMode(cluster string) bool {
	return t.is(tagEKSName, cluster) && slices.ContainsFunc(autoModeStackTags, t.has) && !t.ofAStack()
}

// byKarpenter reports whether the cluster's self-hosted Karpenter launched the instance.
func (t tags) byKarpenter(cluster string) bool {
	return t.ownedBy(cluster) && t.has(tagNodePool) && !t.otherOwner()
}

// forNodeClass reports whether the cluster's Karpenter made the resource for an EC2NodeClass.
func (t tags) forNodeClass(cluster string) bool {
	return t.ownedBy(cluster) && t.has(tagNodeClass) && !t.otherOwner()
}

// forStorage reports whether the EBS CSI driver or Auto Mode has tagged a volume or a snapshot for the cluster.
func (t tags) forStorage(cluster string) bool {
	return t.ownedBy(cluster) || t.is(tagCSIName, cluster) || t.is(tagEKSName, cluster)
}

// servedObject names the cluster's object that a load balancer goes with, whichever controller serves it.
func (t tags) servedObject(cluster string) string {
	switch {
	case t.is(tagController, cluster):
		return t.first(controllerStackTags)
	case t.is(tagEKSName, cluster):
		return t.first(autoModeStackTags)
	case t.ownedBy(cluster):
		return t[tagService]
	}
	return ""
}

// clusterGroup reports whether a security group is the cluster's, so that its rules may be revoked.
func (t tags) clusterGroup(cluster string) bool {
	return t.is(tagController, cluster) || t.is(tagClusterGroup, cluster) || t.has(tagOwnedPrefix+cluster)
}
