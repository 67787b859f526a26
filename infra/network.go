package infra

import (
	"cmp"
	"errors"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
)

const httpsPort = 443.0

// placeWorker puts the worker in a VPC if it has to be. No other function ever is: a VPC function needs
// NAT to reach AWS, and its network interfaces are slow to go.
func (t *HelmTeardown) placeWorker(worker *function, props *awslambda.FunctionProps) error {
	vpc := t.props.Vpc
	if vpc == nil && t.cluster.needsVpc() {
		if vpc = t.cluster.Vpc(); vpc == nil {
			return errors.New("property Vpc: is required, since the cluster's endpoint is private or restricted and this app creates none of its private subnets")
		}
	}
	if vpc == nil {
		if t.props.VpcSubnets != nil || len(t.props.SecurityGroups) > 0 {
			return errors.New("property Vpc: is required with VpcSubnets or SecurityGroups")
		}
		return nil
	}
	selection := cmp.Or(t.props.VpcSubnets, &awsec2.SubnetSelection{})
	subnets := vpc.SelectSubnets(selection)
	if *subnets.HasPublic {
		return errors.New("property VpcSubnets: a function in a public subnet has no route to the EKS API. Select private subnets")
	}
	groups := t.props.SecurityGroups
	if len(groups) == 0 {
		group, err := t.addSecurityGroup(vpc)
		if err != nil {
			return err
		}
		groups = []awsec2.ISecurityGroup{group}
	}
	props.Vpc, props.VpcSubnets, props.SecurityGroups = vpc, selection, &groups
	worker.subnets = subnets.SubnetIds
	worker.allow(networkInterfaces())
	return nil
}

// addSecurityGroup keeps the rule in this construct, so that a cluster in another stack never refers back to it.
func (t *HelmTeardown) addSecurityGroup(vpc awsec2.IVpc) (awsec2.ISecurityGroup, error) {
	clusterGroups := *t.cluster.Connections().SecurityGroups()
	if len(clusterGroups) == 0 {
		return nil, errors.New("property SecurityGroups: is required with Vpc, unless the cluster was imported with its ClusterSecurityGroupId")
	}
	group := awsec2.NewSecurityGroup(t, new("WorkerSecurityGroup"), &awsec2.SecurityGroupProps{
		Vpc:              vpc,
		Description:      new("Helm teardown worker"),
		AllowAllOutbound: new(false),
	})
	group.AddEgressRule(awsec2.Peer_AnyIpv4(), awsec2.Port_Tcp(new(httpsPort)), new("The cluster and the EKS API"), nil)
	awsec2.NewCfnSecurityGroupIngress(t, new("WorkerIngress"), &awsec2.CfnSecurityGroupIngressProps{
		GroupId:               clusterGroups[0].SecurityGroupId(),
		SourceSecurityGroupId: group.SecurityGroupId(),
		IpProtocol:            new("tcp"),
		FromPort:              new(httpsPort),
		ToPort:                new(httpsPort),
		Description:           new("Helm teardown worker"),
	})
	return group, nil
}
