package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

const (
	customClusterType = "Custom::AWSCDK-EKS-Cluster"
	// awsAuthID is that of the child with which a cluster of awseks manages aws-auth.
	awsAuthID = "AwsAuth"
)

// cluster is the one in the props: either a construct of awseks or awseksv2, or a raw one.
type cluster struct {
	construct Cluster
	raw       awseks.CfnCluster
	// resource is nil if the cluster is imported.
	resource awscdk.CfnResource
	// subnets are those of a raw cluster's that this app creates.
	subnets []awsec2.CfnSubnet
}

func newCluster(props HelmTeardownProps) cluster {
	if props.CfnCluster != nil {
		return cluster{raw: props.CfnCluster, resource: props.CfnCluster, subnets: subnetsOf(props.CfnCluster)}
	}
	if props.Cluster != nil {
		for _, resource := range resourcesUnder(props.Cluster) {
			if kind := *resource.CfnResourceType(); kind == *awseks.CfnCluster_CFN_RESOURCE_TYPE_NAME() || kind == customClusterType {
				return cluster{construct: props.Cluster, resource: resource}
			}
		}
	}
	return cluster{construct: props.Cluster}
}

func (c cluster) describe() (d blueprint.Cluster) {
	var vpcID *string
	switch {
	case c.raw != nil:
		stack := c.raw.Stack()
		d = blueprint.Cluster{Path: path(c.raw), Name: textOf(*c.raw.Ref(), nil), Account: *stack.Account(), Region: *stack.Region()}
		if len(c.subnets) > 0 {
			vpcID = c.subnets[0].VpcId()
		}
	case c.construct != nil:
		env := c.construct.Env()
		d = blueprint.Cluster{Path: path(c.construct), Name: textOf(*c.construct.ClusterName(), nil), Account: *env.Account, Region: *env.Region}
		if c.resource != nil {
			vpcID = c.construct.Vpc().VpcId()
		}
	}
	if c.resource == nil {
		return d
	}
	d.Resource, d.Type, d.Stack = path(c.resource), *c.resource.CfnResourceType(), path(c.resource.Stack())
	d.Properties, _ = c.resource.Stack().Resolve(c.resource.CfnProperties()).(map[string]any)
	if vpcID != nil {
		d.Vpc = textOf(*vpcID, nil)
	}
	if d.Type == customClusterType {
		d.KubectlRole = describeRole(as[awseks.Cluster](c.construct).KubectlRole())
		d.HasAwsAuth = c.construct.Node().TryFindChild(new(awsAuthID)) != nil
	}
	return d
}

// securityGroupID is empty if it is not known.
func (c cluster) securityGroupID() string {
	if c.raw != nil {
		return *c.raw.AttrClusterSecurityGroupId()
	}
	if groups := *c.construct.Connections().SecurityGroups(); len(groups) > 0 {
		return *groups[0].SecurityGroupId()
	}
	return ""
}

func subnetsOf(c awseks.CfnCluster) (subnets []awsec2.CfnSubnet) {
	config, _ := (*c.CfnProperties())["resourcesVpcConfig"].(map[string]any)
	ids, _ := config["subnetIds"].([]any)
	for _, resource := range resourcesUnder(c.Node().Root()) {
		if *resource.CfnResourceType() == *awsec2.CfnSubnet_CFN_RESOURCE_TYPE_NAME() {
			subnet := as[awsec2.CfnSubnet](resource)
			if slices.Contains(ids, any(*subnet.Ref())) || slices.Contains(ids, any(*subnet.AttrSubnetId())) {
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets
}

// vpc is, for a raw cluster, the Vpc construct that made its subnets. Without one, it is an import of those subnets
// that give out no public address, or nil.
func (c cluster) vpc(scope constructs.Construct) awsec2.IVpc {
	if c.raw == nil {
		return c.construct.Vpc()
	}
	var private []*string
	for _, subnet := range c.subnets {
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
		VpcId:            c.subnets[0].VpcId(),
		PrivateSubnetIds: &private,
		// CDK requires a zone, and nothing reads it.
		AvailabilityZones: &[]*string{awscdk.Fn_Select(new(0.0), awscdk.Fn_GetAzs(nil))},
	})
}
