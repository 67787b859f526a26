package infra

import (
	"maps"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

var (
	// findLeftoverActions list what controllers make, what the sweep removes, and the cluster's data. They have no resource-level permissions.
	findLeftoverActions = []string{
		"ec2:DescribeNetworkInterfaces", "ec2:DescribeVpcEndpoints", "ec2:DescribeLaunchTemplates", "iam:ListInstanceProfiles",
		"elasticloadbalancing:DescribeLoadBalancers", "elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:DescribeTags",
		"ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules",
		"ec2:DescribeVolumes", "ec2:DescribeSnapshots", "logs:DescribeLogGroups",
	}
	revokeActions = []string{"ec2:RevokeSecurityGroupIngress", "ec2:RevokeSecurityGroupEgress"}
)

// ownedRoleTag is a tag of the cloud function's role, with the value "owned". See ownedByCluster.
const ownedRoleTag = "helm-teardown/deletes"

// cloudStatements is what the cloud function does beyond reading the cluster and writing the report.
func (t *HelmTeardown) cloudStatements() []statement {
	cluster := *t.cluster.ClusterName()
	statements := []statement{{
		sid: "UseOverrides", actions: []string{"ssm:GetParameter", "ssm:DeleteParameter"},
		resources: []string{t.parameterArn(*t.stack.Region(), stackNamePrefix()+"/*")},
		wildcard:  "The parameters of this one stack.",
	}, {
		// Granted in either scope, since an override can change the scope.
		sid: "FindLeftovers", actions: append([]string{"elasticloadbalancing:DescribeLoadBalancerAttributes"}, findLeftoverActions...),
		resources: []string{"*"},
		wildcard:  "These read-only actions have no resource-level permissions.",
	}, {
		sid: "ReadInstanceProfiles", actions: []string{"iam:GetInstanceProfile"}, resources: []string{t.instanceProfileArn("*")},
		wildcard: "A preview of the sweep reads the tags of the instance profiles that Karpenter makes at run time.",
	}, {
		sid: "ListClusterParts", actions: []string{"eks:ListNodegroups", "eks:ListFargateProfiles", "eks:ListCapabilities"},
		resources: []string{t.arn("eks", "cluster/"+cluster)},
	}, {
		sid: "DescribeClusterParts", actions: []string{"eks:DescribeNodegroup", "eks:DescribeFargateProfile", "eks:DescribeCapability"},
		resources: []string{t.arn("eks", "nodegroup/"+cluster+"/*"), t.arn("eks", "fargateprofile/"+cluster+"/*"), t.arn("eks", "capability/"+cluster+"/*")},
		wildcard:  "The node groups, Fargate profiles and capabilities of this one cluster.",
	}, {
		sid: "ReadStack", actions: []string{"cloudformation:DescribeStacks", "cloudformation:ListStackResources"}, resources: []string{*t.stack.StackId()},
	}}
	if group := t.props.EndpointGroupArn; group != "" {
		accelerator := awscdk.Fn_Select(new(0.0), awscdk.Fn_Split(new("/listener/"), &group, nil))
		statements = append(statements, statement{
			sid: "EmptyEndpointGroup", resources: []string{group},
			// AWS also checks RemoveEndpoints as an update of the group.
			actions: []string{"globalaccelerator:DescribeEndpointGroup", "globalaccelerator:RemoveEndpoints", "globalaccelerator:UpdateEndpointGroup"},
		}, statement{
			sid: "WatchAccelerator", actions: []string{"globalaccelerator:DescribeAccelerator"}, resources: []string{*accelerator},
		})
	}
	if region := t.props.RegistryRegion; region != "" {
		statements = append(statements, statement{
			sid: "DeleteHostname", actions: []string{"ssm:DeleteParameter"},
			resources: []string{t.parameterArn(region, "/"+t.fence().Project+"/alb-hostname-"+t.fence().Region)},
		})
	}
	if t.mayDeleteLeftovers() {
		statements = append(statements, t.deleteLeftovers()...)
	}
	return statements
}

// deleteLeftovers reaches only what carries this cluster's name in a tag.
func (t *HelmTeardown) deleteLeftovers() []statement {
	const byTag = "Controllers make these at run time. The condition limits it to those tagged for this cluster."
	cluster := *t.cluster.ClusterName()
	tagged := func(key string) map[string]any {
		return map[string]any{"StringEquals": map[string]string{"aws:ResourceTag/" + key: cluster}}
	}
	hasTag := func(key string) map[string]string { return map[string]string{"aws:ResourceTag/" + key: "false"} }
	groups := []string{t.arn("ec2", "security-group/*")}
	karpenter := tagged("eks:eks-cluster-name")
	karpenter["Null"] = hasTag("karpenter.sh/nodepool")

	owned := t.ownedByCluster()
	ownedAnd := func(tags map[string]string) map[string]any {
		conditions := maps.Clone(owned)
		conditions["Null"] = tags
		return conditions
	}
	nodeGroups := owned
	if !isToken(cluster) {
		nodeGroups = map[string]any{"Null": hasTag("kubernetes.io/cluster/" + cluster)} // owned or shared
	}
	deleteBalancers := []string{"elasticloadbalancing:DeleteLoadBalancer", "elasticloadbalancing:DeleteTargetGroup"}
	balancers := []string{t.arn("elasticloadbalancing", "loadbalancer/*"), t.arn("elasticloadbalancing", "targetgroup/*")}

	return []statement{{
		sid: "DeleteLeftoverLoadBalancers", actions: deleteBalancers, resources: balancers,
		conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverServiceLoadBalancers", actions: deleteBalancers, resources: balancers,
		conditions: ownedAnd(hasTag("kubernetes.io/service-name")), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverServiceGroups", actions: []string{"ec2:DeleteSecurityGroup"}, resources: groups, wildcard: byTag,
		conditions: ownedAnd(map[string]string{"aws:ResourceTag/aws:eks:cluster-name": "true", "aws:ResourceTag/aws:cloudformation:stack-id": "true"}),
	}, {
		sid: "DeleteLeftoverGroups", actions: append([]string{"ec2:DeleteSecurityGroup"}, revokeActions...), resources: groups,
		conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverClusterRules", actions: revokeActions, resources: groups,
		conditions: tagged("aws:eks:cluster-name"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverInstances", actions: []string{"ec2:TerminateInstances"}, resources: []string{t.arn("ec2", "instance/*")},
		conditions: karpenter, wildcard: byTag,
	}, {
		sid: "DeleteLeftoverNodeRules", actions: revokeActions, resources: groups, conditions: nodeGroups, wildcard: byTag,
	}}
}

// ownedByCluster is the condition that a resource has the tag kubernetes.io/cluster/<cluster>=owned.
//
// A template cannot have a token in a key. So for a name that is a token, the resource's tag is a policy variable on the
// value's side, compared with a tag of the role that says "owned". A variable whose tag is absent matches nothing.
func (t *HelmTeardown) ownedByCluster() map[string]any {
	key := "aws:ResourceTag/kubernetes.io/cluster/" + *t.cluster.ClusterName()
	if !isToken(key) {
		return map[string]any{"StringEquals": map[string]string{key: "owned"}}
	}
	awscdk.Tags_Of(t.cloud.role).Add(new(ownedRoleTag), new("owned"), nil)
	return map[string]any{"StringEquals": map[string]string{"aws:PrincipalTag/" + ownedRoleTag: "${" + key + "}"}}
}
