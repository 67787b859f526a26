package generate

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
)

// feature is something that changes the construct's resources. Its part of the data is whatever a synth with it
// shows that is new. The TypeScript construct only says when to turn it on.
type feature struct {
	name string
	// needs names the features that are on whenever this one is.
	needs []string
	// setUp is nil if the feature is what happens when all its needs meet. It is then on whenever they are.
	setUp func(*sample)
}

// features is in the order in which they are applied.
var features = []feature{
	{name: "nested", setUp: func(*sample) {}}, // newSample makes the nested stack
	{name: "accessEntry", setUp: func(s *sample) { s.keepsAccessEntry = true }},
	{name: "sharedWorkerRole", setUp: func(s *sample) {
		role := awsiam.NewRole(s.stack, new("Given"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil)})
		s.props.WorkerRole = role
	}},
	{name: "kubectlRole", setUp: func(s *sample) {
		s.props.KubectlRole = awsiam.Role_FromRoleArn(s.stack, new("Kubectl"), s.input("KubectlRoleArn"), nil)
	}},
	{name: "installer", setUp: func(s *sample) {
		s.props.InstallStateMachine = awsstepfunctions.StateMachine_FromStateMachineArn(s.stack, new("Installer"), s.input("InstallStateMachineArn"))
	}},
	{name: "endpointGroup", setUp: func(s *sample) { s.props.EndpointGroupArn = *s.input("EndpointGroupArn") }},
	{name: "registry", setUp: func(s *sample) { s.props.RegistryRegion = *s.input("RegistryRegion") }},
	{name: "deleteLeftovers", setUp: func(s *sample) { s.props.Leftovers = infra.LeftoversDelete }},
	{name: "deleteLeftoversByClusterName", needs: []string{"deleteLeftovers"}, setUp: func(s *sample) {
		s.props.CfnCluster = nil
		s.props.Cluster = awseks.Cluster_FromClusterAttributes(s.stack, new("Named"), &awseks.ClusterAttributes{ClusterName: new(clusterMarker)})
	}},
	{name: "logKey", setUp: func(s *sample) {
		s.props.LogEncryptionKey = awskms.NewKey(s.stack, new(keyID), nil)
		s.standsFor(s.props.LogEncryptionKey.KeyArn(), "LogEncryptionKeyArn")
	}},
	{name: "vpc", setUp: func(s *sample) {
		s.props.Vpc = awsec2.Vpc_FromVpcAttributes(s.stack, new("Vpc"), &awsec2.VpcAttributes{
			VpcId: s.input("VpcId"), AvailabilityZones: jsii.Strings("zone"),
			PrivateSubnetIds: &[]*string{s.listInput("SubnetIds")}, PrivateSubnetRouteTableIds: jsii.Strings("table"),
		})
		s.props.SecurityGroups = []awsec2.ISecurityGroup{awsec2.SecurityGroup_FromSecurityGroupId(s.stack, new("Group"), s.listInput("SecurityGroupIds"), nil)}
	}},
	{name: "securityGroup", needs: []string{"vpc"}, setUp: func(s *sample) { s.props.SecurityGroups = nil }},
	{name: "sweep", setUp: func(s *sample) { s.props.Sweep = infra.SweepReport }},
	{name: "sweepWithLogKey", needs: []string{"sweep", "logKey"}},
	{name: "sweepDeletes", needs: []string{"sweep"}, setUp: func(s *sample) {
		s.props.Sweep = infra.SweepDelete
		s.subnet = awsec2.NewCfnSubnet(s.stack, new("Subnet"), &awsec2.CfnSubnetProps{VpcId: s.input("SweepVpcId")})
		s.cluster.SetResourcesVpcConfig(&awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: &[]*string{s.subnet.Ref()}})
	}},
	{name: "sweepDeletesWithTheVpc", needs: []string{"sweep", "sweepDeletes"}, setUp: func(s *sample) {
		s.subnet.SetVpcId(awsec2.NewCfnVPC(s.stack, new("OwnVpc"), nil).Ref())
		s.standsFor(s.subnet.VpcId(), "SweepVpcId")
	}},
	{name: "sweepDeletesLeftovers", needs: []string{"sweep", "sweepDeletes", "deleteLeftovers"}},
}
