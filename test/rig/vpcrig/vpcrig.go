// Package vpcrig makes, in the emulator, what a cluster and its controllers leave in an account.
// Its tags and names are spelled out, not taken from the product. Only tests import it.
package vpcrig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

var serial atomic.Int32

// Unique is a name that no other call returns.
func Unique(prefix string) string { return fmt.Sprintf("%s%d", prefix, serial.Add(1)) }

// Scene is one VPC. Its methods panic on an error, which is the test's own fault.
type Scene struct {
	EC2 *ec2.Client
	ELB *elb.Client
	EKS *eks.Client
	IAM *iam.Client

	t       testing.TB
	classic *classic.Client
	logs    *logs.Client
	dns     *route53.Client
	vpc     string
	subnets []string
}

// New calls nothing. The VPC is made when it is first needed.
func New(t testing.TB, config aws.Config) *Scene {
	return &Scene{
		EC2: ec2.NewFromConfig(config), ELB: elb.NewFromConfig(config), EKS: eks.NewFromConfig(config), IAM: iam.NewFromConfig(config),
		t: t, classic: classic.NewFromConfig(config), logs: logs.NewFromConfig(config), dns: route53.NewFromConfig(config),
	}
}

// Around is a scene in the VPC of a cluster that exists. It also gives the cluster's security group.
func Around(t testing.TB, config aws.Config, cluster string) (_ *Scene, group string) {
	s := New(t, config)
	network := must(s.EKS.DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &cluster})).Cluster.ResourcesVpcConfig
	s.vpc, s.subnets = *network.VpcId, network.SubnetIds
	return s, *network.ClusterSecurityGroupId
}

// VPC is the VPC's id.
func (s *Scene) VPC() string {
	if s.vpc == "" {
		s.vpc = *must(s.EC2.CreateVpc(s.t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
		for i, zone := range []string{"us-east-1a", "us-east-1b"} {
			input := &ec2.CreateSubnetInput{VpcId: &s.vpc, AvailabilityZone: &zone, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i))}
			s.subnets = append(s.subnets, *must(s.EC2.CreateSubnet(s.t.Context(), input)).Subnet.SubnetId)
		}
	}
	return s.vpc
}

// Subnets gives the ids of the VPC's subnets.
func (s *Scene) Subnets() []string {
	s.VPC()
	return s.subnets
}

// DeleteVPC deletes the subnets and the VPC, and returns the first refusal.
func (s *Scene) DeleteVPC() error {
	for _, subnet := range s.Subnets() {
		if _, err := s.EC2.DeleteSubnet(s.t.Context(), &ec2.DeleteSubnetInput{SubnetId: &subnet}); err != nil && !awsx.NotFound(err) {
			return err
		}
	}
	_, err := s.EC2.DeleteVpc(s.t.Context(), &ec2.DeleteVpcInput{VpcId: &s.vpc})
	return err
}

// Cluster creates an EKS cluster, and returns the security group that EKS makes for it.
func (s *Scene) Cluster(name string) string {
	return *must(s.EKS.CreateCluster(s.t.Context(), &eks.CreateClusterInput{
		Name: &name, RoleArn: new("arn:aws:iam::123456789012:role/cluster"), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: s.Subnets()},
	})).Cluster.ResourcesVpcConfig.ClusterSecurityGroupId
}

// DeleteCluster deletes an EKS cluster.
func (s *Scene) DeleteCluster(name string) {
	must(s.EKS.DeleteCluster(s.t.Context(), &eks.DeleteClusterInput{Name: &name}))
}

// NodeGroup adds a managed node group to a cluster.
func (s *Scene) NodeGroup(cluster, name string, t Tags) {
	must(s.EKS.CreateNodegroup(s.t.Context(), &eks.CreateNodegroupInput{
		ClusterName: &cluster, NodegroupName: &name, NodeRole: new("arn:aws:iam::123456789012:role/nodes"), Subnets: s.Subnets(), Tags: t,
	}))
}

// FargateProfile adds a Fargate profile to a cluster.
func (s *Scene) FargateProfile(cluster, name string) {
	must(s.EKS.CreateFargateProfile(s.t.Context(), &eks.CreateFargateProfileInput{
		ClusterName: &cluster, FargateProfileName: &name, PodExecutionRoleArn: new("arn:aws:iam::123456789012:role/pods"),
		Selectors: []ekstypes.FargateProfileSelector{{Namespace: new("shop")}},
	}))
}

// Tags is a resource's tags.
type Tags map[string]string

// Owned is the tag that many controllers, and EKS itself, put on what they make.
func Owned(cluster string) Tags { return Tags{"kubernetes.io/cluster/" + cluster: "owned"} }

// IngressTags are the AWS Load Balancer Controller's.
func IngressTags(cluster, stack string) Tags {
	return Tags{"elbv2.k8s.aws/cluster": cluster, "ingress.k8s.aws/stack": stack}
}

// KarpenterTags are those of Karpenter's instances.
func KarpenterTags(cluster, pool string) Tags {
	return Owned(cluster).With("karpenter.sh/nodepool", pool).With("eks:eks-cluster-name", cluster)
}

// NodeClassTags are those of Karpenter's instance profiles and launch templates.
func NodeClassTags(cluster, region string) Tags {
	return Owned(cluster).With("eks:eks-cluster-name", cluster).With("karpenter.k8s.aws/ec2nodeclass", "default").With("topology.kubernetes.io/region", region)
}

// With is a copy with one more tag.
func (t Tags) With(key, value string) Tags {
	more := Tags{}
	maps.Copy(more, t)
	more[key] = value
	return more
}

// EC2 is the tags as EC2 takes them for a new resource.
func (t Tags) EC2(kind ec2types.ResourceType) []ec2types.TagSpecification {
	if len(t) == 0 {
		return nil
	}
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: listOf(t, func(k, v *string) ec2types.Tag { return ec2types.Tag{Key: k, Value: v} })}}
}

func listOf[Tag any](t Tags, tag func(key, value *string) Tag) (list []Tag) {
	for key, value := range t {
		list = append(list, tag(&key, &value))
	}
	return list
}

// Surviving asks the emulator for each resource by its id or name, and lists those that exist.
func (s *Scene) Surviving(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		exists, err := s.exists(id)
		if awsx.NotFound(err) || awsx.HasCode(err, "NoSuchEntity") {
			return true
		}
		return !must(exists, err)
	})
}

func (s *Scene) exists(id string) (_ bool, err error) {
	ctx, one := s.t.Context(), []string{id}
	switch prefix, _, _ := strings.Cut(id, "-"); {
	case strings.Contains(id, ":loadbalancer/"):
		_, err = s.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: one})
	case strings.Contains(id, ":targetgroup/"):
		_, err = s.ELB.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: one})
	case strings.HasPrefix(id, classicPrefix):
		_, err = s.classic.DescribeLoadBalancers(ctx, &classic.DescribeLoadBalancersInput{LoadBalancerNames: one})
	case strings.HasPrefix(id, "/"):
		return len(must(s.logs.DescribeLogGroups(ctx, &logs.DescribeLogGroupsInput{LogGroupNamePrefix: &id})).LogGroups) > 0, nil
	case prefix == "vpc":
		_, err = s.EC2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: one})
	case prefix == "sg":
		_, err = s.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: one})
	case prefix == "eni":
		_, err = s.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{NetworkInterfaceIds: one})
	case prefix == "vol":
		_, err = s.EC2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: one})
	case prefix == "snap":
		_, err = s.EC2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: one})
	case prefix == "lt":
		return len(must(s.EC2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{LaunchTemplateIds: one})).LaunchTemplates) > 0, nil
	case prefix == "vpce":
		return must(s.EC2.DescribeVpcEndpoints(ctx, &ec2.DescribeVpcEndpointsInput{VpcEndpointIds: one})).VpcEndpoints[0].State != "deleted", nil
	case prefix == "sgr":
		rules := must(s.EC2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{})).SecurityGroupRules
		return slices.ContainsFunc(rules, func(r ec2types.SecurityGroupRule) bool { return aws.ToString(r.SecurityGroupRuleId) == id }), nil
	case prefix == "i":
		instance := must(s.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: one})).Reservations[0].Instances[0]
		return instance.State.Name != ec2types.InstanceStateNameTerminated, nil
	default:
		_, err = s.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &id})
	}
	return true, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
