package infra

import (
	"slices"
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/constructs-go/constructs/v10"
)

// rawCluster makes a CfnCluster a Cluster. It is no object of CDK's, so it must never be passed to CDK.
type rawCluster struct {
	awseks.CfnCluster
	vpc         func() awsec2.IVpc
	connections func() awsec2.Connections
}

// newRawCluster makes what it has to import in scope, and only when it is asked for.
func newRawCluster(scope constructs.Construct, c awseks.CfnCluster) rawCluster {
	return rawCluster{
		CfnCluster: c,
		vpc:        sync.OnceValue(func() awsec2.IVpc { return vpcOf(scope, subnetsOf(c)) }),
		connections: sync.OnceValue(func() awsec2.Connections {
			return awsec2.SecurityGroup_FromSecurityGroupId(scope, new("ClusterSecurityGroup"), c.AttrClusterSecurityGroupId(), nil).Connections()
		}),
	}
}

func (c rawCluster) ClusterName() *string { return c.Ref() }

// Vpc is nil unless this app creates private subnets of the cluster.
func (c rawCluster) Vpc() awsec2.IVpc { return c.vpc() }

func (c rawCluster) Connections() awsec2.Connections { return c.connections() }

func (c rawCluster) ApplyRemovalPolicy(policy awscdk.RemovalPolicy) {
	c.CfnCluster.ApplyRemovalPolicy(policy, nil)
}

// subnetsOf lists those of the cluster's subnets that this app creates.
func subnetsOf(c awseks.CfnCluster) (subnets []awsec2.CfnSubnet) {
	config, _ := (*c.CfnProperties())["resourcesVpcConfig"].(map[string]any)
	ids, _ := config["subnetIds"].([]any)
	for _, resource := range resourcesUnder(c.Node().Root()) {
		if isKind(resource, subnetKind) {
			subnet := as[awsec2.CfnSubnet](resource)
			if slices.Contains(ids, any(*subnet.Ref())) || slices.Contains(ids, any(*subnet.AttrSubnetId())) {
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets
}

// vpcOf is the Vpc construct that made the subnets. Without one, it is an import of those that give out no public address.
func vpcOf(scope constructs.Construct, subnets []awsec2.CfnSubnet) awsec2.IVpc {
	var private []*string
	for _, subnet := range subnets {
		if vpc, ok := subnet.Node().Scope().Node().Scope().(awsec2.Vpc); ok {
			return vpc
		}
		if subnet.Stack().Resolve(subnet.CfnProperties()).(map[string]any)["mapPublicIpOnLaunch"] != true {
			private = append(private, subnet.Ref())
		}
	}
	if len(private) == 0 {
		return nil
	}
	imports := constructs.NewConstruct(scope, new("ClusterNetwork"))
	awscdk.Annotations_Of(imports).AcknowledgeWarning(new("@aws-cdk/aws-ec2:noSubnetRouteTableId"), new("A function needs only the ids of its subnets."))
	return awsec2.Vpc_FromVpcAttributes(imports, new("Vpc"), &awsec2.VpcAttributes{
		VpcId:            subnets[0].VpcId(),
		PrivateSubnetIds: &private,
		// CDK requires a zone, and nothing reads it.
		AvailabilityZones: &[]*string{awscdk.Fn_Select(new(0.0), awscdk.Fn_GetAzs(nil))},
	})
}
