package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// The tags here are spelled out, not taken from the product's constants.

func ingressTags(cluster, stack string) tags {
	return tags{"elbv2.k8s.aws/cluster": cluster, "ingress.k8s.aws/stack": stack}
}

func karpenterTags(cluster, pool string) tags {
	return tags{"kubernetes.io/cluster/" + cluster: "owned", "karpenter.sh/nodepool": pool, "eks:eks-cluster-name": cluster}
}

func (t tags) with(key, value string) tags {
	more := maps.Clone(t)
	more[key] = value
	return more
}

func (w *world) ec2() *ec2.Client { return ec2.NewFromConfig(w.admin()) }
func (w *world) elb() *elb.Client { return elb.NewFromConfig(w.admin()) }

func (w *world) network() *string {
	if w.vpc == "" {
		w.vpc = *must(w.ec2().CreateVpc(w.t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
		for i, zone := range []string{"us-east-1a", "us-east-1b"} {
			input := &ec2.CreateSubnetInput{VpcId: &w.vpc, AvailabilityZone: &zone, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i))}
			w.subnets = append(w.subnets, *must(w.ec2().CreateSubnet(w.t.Context(), input)).Subnet.SubnetId)
		}
	}
	return &w.vpc
}

func tagging(kind ec2types.ResourceType, t tags) []ec2types.TagSpecification {
	if len(t) == 0 {
		return nil
	}
	spec := ec2types.TagSpecification{ResourceType: kind}
	for key, value := range t {
		spec.Tags = append(spec.Tags, ec2types.Tag{Key: &key, Value: &value})
	}
	return []ec2types.TagSpecification{spec}
}

func elbTags(t tags) (list []elbtypes.Tag) {
	for key, value := range t {
		list = append(list, elbtypes.Tag{Key: &key, Value: &value})
	}
	return list
}

func (w *world) securityGroup(t tags) string {
	return *must(w.ec2().CreateSecurityGroup(w.t.Context(), &ec2.CreateSecurityGroupInput{
		GroupName: new(unique("group")), Description: new("test"), VpcId: w.network(),
		TagSpecifications: tagging(ec2types.ResourceTypeSecurityGroup, t),
	})).GroupId
}

// rule lets one group reach another, and returns the rule's id.
func (w *world) rule(group, referred string, egress bool) string {
	permissions := []ec2types.IpPermission{{
		IpProtocol: new("tcp"), FromPort: new(int32(80)), ToPort: new(int32(80)),
		UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: &referred}},
	}}
	if egress {
		input := &ec2.AuthorizeSecurityGroupEgressInput{GroupId: &group, IpPermissions: permissions}
		return *must(w.ec2().AuthorizeSecurityGroupEgress(w.t.Context(), input)).SecurityGroupRules[0].SecurityGroupRuleId
	}
	input := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}
	return *must(w.ec2().AuthorizeSecurityGroupIngress(w.t.Context(), input)).SecurityGroupRules[0].SecurityGroupRuleId
}

func (w *world) loadBalancer(t tags, groups ...string) string {
	w.network()
	return *must(w.elb().CreateLoadBalancer(w.t.Context(), &elb.CreateLoadBalancerInput{
		Name: new(unique("lb")), Subnets: w.subnets, SecurityGroups: groups, Tags: elbTags(t),
	})).LoadBalancers[0].LoadBalancerArn
}

func (w *world) protect(balancer string) {
	must(w.elb().ModifyLoadBalancerAttributes(w.t.Context(), &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &balancer,
		Attributes:      []elbtypes.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new("true")}},
	}))
}

func (w *world) targetGroup(t tags, behind ...string) string {
	arn := must(w.elb().CreateTargetGroup(w.t.Context(), &elb.CreateTargetGroupInput{
		Name: new(unique("targets")), VpcId: w.network(), Protocol: elbtypes.ProtocolEnumHttp, Port: new(int32(80)), Tags: elbTags(t),
	})).TargetGroups[0].TargetGroupArn
	for _, balancer := range behind {
		must(w.elb().CreateListener(w.t.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: &balancer, Protocol: elbtypes.ProtocolEnumHttp, Port: new(1000 + serial.Add(1)),
			DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: arn}},
		}))
	}
	return *arn
}

func (w *world) instance(t tags, groups ...string) string {
	w.network()
	return *must(w.ec2().RunInstances(w.t.Context(), &ec2.RunInstancesInput{
		ImageId: new("ami-12345678"), MinCount: new(int32(1)), MaxCount: new(int32(1)), SubnetId: &w.subnets[0],
		SecurityGroupIds: groups, TagSpecifications: tagging(ec2types.ResourceTypeInstance, t),
	})).Instances[0].InstanceId
}

func (w *world) volume(t tags) string {
	return *must(w.ec2().CreateVolume(w.t.Context(), &ec2.CreateVolumeInput{
		AvailabilityZone: new("us-east-1a"), Size: new(int32(1)), TagSpecifications: tagging(ec2types.ResourceTypeVolume, t),
	})).VolumeId
}

// ingress is all that the load balancer controller makes for one Ingress.
type ingress struct{ balancer, targets, group string }

func (w *world) ingress(cluster, stack string, shared ...string) ingress {
	t := ingressTags(cluster, stack)
	group := w.securityGroup(t)
	balancer := w.loadBalancer(t, append(shared, group)...)
	return ingress{balancer: balancer, targets: w.targetGroup(t, balancer), group: group}
}

func (i ingress) ids() []string { return []string{i.balancer, i.targets, i.group} }

// surviving asks the emulator for each resource by its id.
func (w *world) surviving(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		exists, err := w.exists(id)
		if awsx.NotFound(err) {
			return true
		}
		return !must(exists, err)
	})
}

func (w *world) exists(id string) (_ bool, err error) {
	ctx, one := w.t.Context(), []string{id}
	switch {
	case strings.Contains(id, ":loadbalancer/"):
		_, err = w.elb().DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: one})
	case strings.Contains(id, ":targetgroup/"):
		_, err = w.elb().DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: one})
	case strings.HasPrefix(id, "sg-"):
		_, err = w.ec2().DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: one})
	case strings.HasPrefix(id, "vol-"):
		_, err = w.ec2().DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: one})
	case strings.HasPrefix(id, "sgr-"):
		rules := must(w.ec2().DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{})).SecurityGroupRules
		return slices.ContainsFunc(rules, func(r ec2types.SecurityGroupRule) bool { return aws.ToString(r.SecurityGroupRuleId) == id }), nil
	default:
		instance := must(w.ec2().DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: one})).Reservations[0].Instances[0]
		return instance.State.Name != ec2types.InstanceStateNameTerminated, nil
	}
	return true, err
}
