package infra_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/stretchr/testify/assert"

	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// releasedAwsAuthID is the logical id of the aws-auth manifest that the first release added to a cluster with the id Cluster.
const releasedAwsAuthID = "ClusterAwsAuthmanifestFE51F8AE"

func TestAwsAuthIsLeftAloneWhereCDKDoesNotManageIt(t *testing.T) {
	a := newApp(t)
	cluster := v1Cluster(a.stack, awseks.ClusterProps{DefaultCapacity: new(0.0)})
	nodes := raw(a.stack, "Nodes", "AWS::EKS::Nodegroup", map[string]any{"ClusterName": cluster.ClusterName()})
	a.teardown(a.stack, props{Cluster: cluster}).Node().AddDependency(nodes)

	tpl := a.synth(a.stack)

	assert.NotContains(t, encode(tpl), "aws-auth")
	kubectlRole := tpl.id("/CreationRole/Resource")
	assert.Contains(t, encode(tpl.at(workerPath).Properties["Environment"]), `"`+wiring.EnvClusterRole+`":{"Fn::GetAtt":["`+kubectlRole)
	assert.Contains(t, encode(tpl.at("/Worker/Policy/Resource").Properties), kubectlRole)
	assert.Contains(t, encode(tpl.Resources[kubectlRole].Properties), tpl.id("/Worker/Role/Resource"), "the role trusts the worker")

	// A stack that has the manifest keeps the resource, so CloudFormation sends no Delete for it.
	placeholder := tpl.Resources[releasedAwsAuthID]
	assert.Equal(t, "Custom::AWSCDK-EKS-KubernetesResource", placeholder.Type)
	assert.NotContains(t, placeholder.Properties, "PruneLabel", "with it, the update would prune aws-auth")
}

func TestTheWorkerIsMappedInAnAwsAuthThatComesLater(t *testing.T) {
	a := newApp(t)
	cluster := v1Cluster(a.stack, awseks.ClusterProps{DefaultCapacity: new(0.0)})
	a.teardown(a.stack, props{Cluster: cluster})
	cluster.AddNodegroupCapacity(new("Nodes"), nil)

	tpl := a.synth(a.stack)

	assert.Contains(t, encode(tpl.Resources[releasedAwsAuthID].Properties), tpl.id("/Worker/Role/Resource"))
	assert.True(t, tpl.goesBefore(preflightPath, "/AwsAuth/manifest/Resource/Default"))
	assert.NotContains(t, encode(tpl), "placeholder")
	assert.NotContains(t, encode(tpl), wiring.EnvClusterRole)
}

func TestAKubectlRoleTakesThePlaceOfAnAccessEntry(t *testing.T) {
	const arn = "arn:aws:iam::123456789012:role/kubectl"
	a := newApp(t)
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack), KubectlRole: awsiam.Role_FromRoleArn(a.stack, new("Kubectl"), new(arn), nil)})

	tpl := a.synth(a.stack)

	assert.Empty(t, tpl.ofType("AWS::EKS::AccessEntry"))
	for _, path := range []string{workerPath, "/Worker/Policy/Resource", preflightPath} {
		assert.Contains(t, encode(tpl.at(path).Properties), arn, path)
	}
}

type cfnNetwork = awseks.CfnCluster_ResourcesVpcConfigProperty

func private(_ *awseks.CfnClusterProps, network *cfnNetwork) {
	network.EndpointPublicAccess, network.EndpointPrivateAccess = false, true
}

func TestACfnClusterHasTheDefaultsOfACreatedOne(t *testing.T) {
	for name, c := range map[string]struct {
		cluster func(awscdk.Stack) awseks.CfnCluster
		// subnets are the logical ids of the worker's, or how they begin.
		subnets []string
	}{
		"public": {cluster: func(stack awscdk.Stack) awseks.CfnCluster {
			return cfnCluster(stack, newVpc(stack).PrivateSubnets(), nil)
		}},
		"private, in a Vpc": {subnets: []string{"VpcPrivateSubnet1", "VpcPrivateSubnet2"}, cluster: func(stack awscdk.Stack) awseks.CfnCluster {
			return cfnCluster(stack, newVpc(stack).PublicSubnets(), private)
		}},
		"private, in CfnSubnets": {subnets: []string{"Inside"}, cluster: func(stack awscdk.Stack) awseks.CfnCluster {
			vpc := awsec2.NewCfnVPC(stack, new("Vpc"), nil)
			inside := awsec2.NewCfnSubnet(stack, new("Inside"), &awsec2.CfnSubnetProps{VpcId: vpc.Ref()})
			outside := awsec2.NewCfnSubnet(stack, new("Outside"), &awsec2.CfnSubnetProps{VpcId: vpc.Ref(), MapPublicIpOnLaunch: true})
			return cfnCluster(stack, &[]awsec2.ISubnet{}, func(p *awseks.CfnClusterProps, network *cfnNetwork) {
				private(p, network)
				network.SubnetIds = &[]*string{outside.Ref(), inside.AttrSubnetId()}
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			teardown := a.teardown(a.stack, props{CfnCluster: c.cluster(a.stack)})

			tpl := a.synth(a.stack)

			properties := tpl.at(teardownPath).Properties
			assert.Equal(t, []string{"all", "true"}, []string{properties["Scope"].(string), properties["OwnsCluster"].(string)})
			assert.Equal(t, `{"Ref":"RawCluster"}`, encode(tpl.at("/Teardown/Access").Properties["ClusterName"]))
			assert.Empty(t, tpl.unordered(tpl.id(teardownPath)))
			assert.Empty(t, warnings(teardown))
			network, _ := tpl.at(workerPath).Properties["VpcConfig"].(map[string]any)
			assert.Equal(t, len(c.subnets), strings.Count(encode(network["SubnetIds"]), "Ref"))
			for _, subnet := range c.subnets {
				assert.Contains(t, encode(network["SubnetIds"]), subnet)
				assert.Contains(t, encode(tpl.at("/WorkerIngress").Properties["GroupId"]), `["RawCluster","ClusterSecurityGroupId"]`)
			}
		})
	}
}

func TestACfnClusterThatTheWorkerCouldNotReachIsRefused(t *testing.T) {
	a := newApp(t)
	imported := &[]awsec2.ISubnet{awsec2.Subnet_FromSubnetId(a.stack, new("Subnet"), new("subnet-12345678"))}
	assert.Contains(t, panicOf(func() { a.teardown(a.stack, props{CfnCluster: cfnCluster(a.stack, imported, private)}) }), "property Vpc: is required")

	a = newApp(t)
	imported = &[]awsec2.ISubnet{awsec2.Subnet_FromSubnetId(a.stack, new("Subnet"), new("subnet-12345678"))}
	a.teardown(a.stack, props{CfnCluster: cfnCluster(a.stack, imported, func(p *awseks.CfnClusterProps, _ *cfnNetwork) { p.AccessConfig = nil })})
	assert.Contains(t, panicOf(func() { a.Synth(nil) }), "property CfnCluster: it takes no access entries")
}
