package vpcrig

import (
	"fmt"
	"strconv"

	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// classicPrefix begins the name of every classic load balancer.
const classicPrefix = "a0c1a551c"

// SecurityGroup makes a group with any name.
func (s *Scene) SecurityGroup(t Tags) string { return s.NamedGroup(Unique("group"), "test", t) }

// NamedGroup makes a security group.
func (s *Scene) NamedGroup(name, description string, t Tags) string {
	return *must(s.EC2.CreateSecurityGroup(s.t.Context(), &ec2.CreateSecurityGroupInput{
		GroupName: &name, Description: &description, VpcId: new(s.VPC()), TagSpecifications: t.EC2(ec2types.ResourceTypeSecurityGroup),
	})).GroupId
}

// Rule lets one group reach another, and returns the rule's id.
func (s *Scene) Rule(group, referred string, egress bool) string {
	permissions := []ec2types.IpPermission{{
		IpProtocol: new("tcp"), FromPort: new(int32(80)), ToPort: new(int32(80)),
		UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: &referred}},
	}}
	if egress {
		input := &ec2.AuthorizeSecurityGroupEgressInput{GroupId: &group, IpPermissions: permissions}
		return *must(s.EC2.AuthorizeSecurityGroupEgress(s.t.Context(), input)).SecurityGroupRules[0].SecurityGroupRuleId
	}
	input := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}
	return *must(s.EC2.AuthorizeSecurityGroupIngress(s.t.Context(), input)).SecurityGroupRules[0].SecurityGroupRuleId
}

// Interface makes a detached network interface.
func (s *Scene) Interface(description string, t Tags, groups ...string) string {
	return *must(s.EC2.CreateNetworkInterface(s.t.Context(), &ec2.CreateNetworkInterfaceInput{
		SubnetId: &s.Subnets()[0], Description: &description, Groups: groups, TagSpecifications: t.EC2(ec2types.ResourceTypeNetworkInterface),
	})).NetworkInterface.NetworkInterfaceId
}

// PodInterface makes a detached interface as the VPC CNI of that node does when it does not know the cluster's name.
func (s *Scene) PodInterface(node string, groups ...string) string {
	return s.Interface("aws-K8S-"+node, Tags{"node.k8s.amazonaws.com/instance_id": node}, groups...)
}

// HeldInterface makes an interface that an AWS service holds, and lets go of after that many listings.
func (s *Scene) HeldInterface(kind, description string, listings int, groups ...string) string {
	return s.Interface(description, Tags{"rig:held-as": kind, "rig:gone-after-listings": strconv.Itoa(listings)}, groups...)
}

// Attach makes an interface the second one of an instance.
func (s *Scene) Attach(eni, instance string) {
	must(s.EC2.AttachNetworkInterface(s.t.Context(), &ec2.AttachNetworkInterfaceInput{NetworkInterfaceId: &eni, InstanceId: &instance, DeviceIndex: new(int32(1))}))
}

// GuardDuty makes the endpoint and the group of Runtime Monitoring.
func (s *Scene) GuardDuty() (endpoint, group string) {
	t := Tags{"GuardDutyManaged": "true"}
	group = s.NamedGroup("GuardDutyManagedSecurityGroup-"+s.VPC(), "Associated with VPC-"+s.VPC(), t)
	return s.Endpoint("guardduty-data", t, group), group
}

// Endpoint makes an interface endpoint.
func (s *Scene) Endpoint(service string, t Tags, groups ...string) string {
	return *must(s.EC2.CreateVpcEndpoint(s.t.Context(), &ec2.CreateVpcEndpointInput{
		VpcId: new(s.VPC()), ServiceName: new("com.amazonaws.us-east-1." + service), VpcEndpointType: ec2types.VpcEndpointTypeInterface,
		SubnetIds: s.Subnets(), SecurityGroupIds: groups, TagSpecifications: t.EC2(ec2types.ResourceTypeVpcEndpoint),
	})).VpcEndpoint.VpcEndpointId
}

func elbTags(t Tags) []elbtypes.Tag {
	return listOf(t, func(k, v *string) elbtypes.Tag { return elbtypes.Tag{Key: k, Value: v} })
}

// LoadBalancer makes an application load balancer.
func (s *Scene) LoadBalancer(t Tags, groups ...string) string {
	return *must(s.ELB.CreateLoadBalancer(s.t.Context(), &elb.CreateLoadBalancerInput{
		Name: new(Unique("lb")), Subnets: s.Subnets(), SecurityGroups: groups, Tags: elbTags(t),
	})).LoadBalancers[0].LoadBalancerArn
}

// Protect turns a load balancer's deletion protection on.
func (s *Scene) Protect(balancer string) {
	must(s.ELB.ModifyLoadBalancerAttributes(s.t.Context(), &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &balancer,
		Attributes:      []elbtypes.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new("true")}},
	}))
}

// TargetGroup makes one, behind a listener of each of the load balancers.
func (s *Scene) TargetGroup(t Tags, behind ...string) string {
	arn := must(s.ELB.CreateTargetGroup(s.t.Context(), &elb.CreateTargetGroupInput{
		Name: new(Unique("targets")), VpcId: new(s.VPC()), Protocol: elbtypes.ProtocolEnumHttp, Port: new(int32(80)), Tags: elbTags(t),
	})).TargetGroups[0].TargetGroupArn
	for _, balancer := range behind {
		must(s.ELB.CreateListener(s.t.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: &balancer, Protocol: elbtypes.ProtocolEnumHttp, Port: new(1000 + serial.Add(1)),
			DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: arn}},
		}))
	}
	return *arn
}

// Ingress is all that the load balancer controller makes for one Ingress.
type Ingress struct{ Balancer, Targets, Group string }

// Ingress makes that. The load balancer also gets the shared groups.
func (s *Scene) Ingress(cluster, stack string, shared ...string) Ingress {
	t := IngressTags(cluster, stack)
	group := s.SecurityGroup(t)
	balancer := s.LoadBalancer(t, append(shared, group)...)
	return Ingress{Balancer: balancer, Targets: s.TargetGroup(t, balancer), Group: group}
}

// IDs lists the three.
func (i Ingress) IDs() []string { return []string{i.Balancer, i.Targets, i.Group} }

// ServiceGroup makes the k8s-elb-* group that the built-in service controller gives a classic load balancer.
func (s *Scene) ServiceGroup(cluster, service string) string {
	name := Unique(classicPrefix)
	return s.NamedGroup("k8s-elb-"+name, fmt.Sprintf("Security group for Kubernetes ELB %s (%s)", name, service), Owned(cluster))
}

// ClassicBalancer makes a classic load balancer as the built-in service controller does, and returns its name and its group.
func (s *Scene) ClassicBalancer(cluster, service string) (name, group string) {
	name, group = Unique(classicPrefix), s.ServiceGroup(cluster, service)
	t := Owned(cluster).With("kubernetes.io/service-name", service)
	must(s.classic.CreateLoadBalancer(s.t.Context(), &classic.CreateLoadBalancerInput{
		LoadBalancerName: &name, Subnets: s.Subnets(), SecurityGroups: []string{group},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
		Tags:      listOf(t, func(k, v *string) classictypes.Tag { return classictypes.Tag{Key: k, Value: v} }),
	}))
	return name, group
}

// Instance runs one.
func (s *Scene) Instance(t Tags, groups ...string) string {
	return *must(s.EC2.RunInstances(s.t.Context(), &ec2.RunInstancesInput{
		ImageId: new("ami-12345678"), MinCount: new(int32(1)), MaxCount: new(int32(1)), SubnetId: &s.Subnets()[0],
		SecurityGroupIds: groups, TagSpecifications: t.EC2(ec2types.ResourceTypeInstance),
	})).Instances[0].InstanceId
}

// InstanceWith runs one with an instance profile.
func (s *Scene) InstanceWith(profile string) string {
	return *must(s.EC2.RunInstances(s.t.Context(), &ec2.RunInstancesInput{
		ImageId: new("ami-12345678"), MinCount: new(int32(1)), MaxCount: new(int32(1)), SubnetId: &s.Subnets()[0],
		IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Name: &profile},
	})).Instances[0].InstanceId
}

// Terminate ends an instance.
func (s *Scene) Terminate(instance string) {
	must(s.EC2.TerminateInstances(s.t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{instance}}))
}

// Role makes a role, and returns its name.
func (s *Scene) Role() string {
	return *must(s.IAM.CreateRole(s.t.Context(), &iam.CreateRoleInput{RoleName: new(Unique("nodes")), AssumeRolePolicyDocument: new("{}")})).Role.RoleName
}

// InstanceProfile makes one whose name begins with prefix and that holds the role, if one is given. It returns the name.
func (s *Scene) InstanceProfile(prefix, role string, t Tags) string {
	name := Unique(prefix)
	must(s.IAM.CreateInstanceProfile(s.t.Context(), &iam.CreateInstanceProfileInput{
		InstanceProfileName: &name, Tags: listOf(t, func(k, v *string) iamtypes.Tag { return iamtypes.Tag{Key: k, Value: v} }),
	}))
	if role != "" {
		must(s.IAM.AddRoleToInstanceProfile(s.t.Context(), &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &role}))
	}
	return name
}

// LaunchTemplate makes one.
func (s *Scene) LaunchTemplate(t Tags) string {
	return *must(s.EC2.CreateLaunchTemplate(s.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: new(Unique("karpenter.k8s.aws/")), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new("ami-12345678")},
		TagSpecifications: t.EC2(ec2types.ResourceTypeLaunchTemplate),
	})).LaunchTemplate.LaunchTemplateId
}

// ClaimTags are the EBS CSI driver's on the volume of the claim shop/data, if the driver knows the cluster's name.
func ClaimTags(cluster string) Tags {
	return Owned(cluster).With("kubernetes.io/created-for/pvc/namespace", "shop").With("kubernetes.io/created-for/pvc/name", "data")
}

// Volume makes one of 20 GiB.
func (s *Scene) Volume(t Tags) string {
	return *must(s.EC2.CreateVolume(s.t.Context(), &ec2.CreateVolumeInput{
		AvailabilityZone: new("us-east-1a"), Size: new(int32(20)), TagSpecifications: t.EC2(ec2types.ResourceTypeVolume),
	})).VolumeId
}

// Snapshot makes one of a volume.
func (s *Scene) Snapshot(volume string, t Tags) string {
	input := &ec2.CreateSnapshotInput{VolumeId: &volume, TagSpecifications: t.EC2(ec2types.ResourceTypeSnapshot)}
	return *must(s.EC2.CreateSnapshot(s.t.Context(), input)).SnapshotId
}

// LogGroup makes one, and returns its name.
func (s *Scene) LogGroup(name string) string {
	must(s.logs.CreateLogGroup(s.t.Context(), &logs.CreateLogGroupInput{LogGroupName: &name}))
	return name
}
