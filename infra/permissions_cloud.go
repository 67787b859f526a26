package infra

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

// cloudStatements is what the cloud function does beyond reading the cluster and writing the report.
func (t *HelmTeardown) cloudStatements() []statement {
	statements := []statement{{
		sid: "UseOverrides", actions: []string{"ssm:GetParameter", "ssm:DeleteParameter"},
		resources: []string{t.parameterArn(*t.stack.Region(), stackNamePrefix()+"/*")},
		wildcard:  "The parameters of this one stack.",
	}, {
		// Granted in either scope, since an override can change the scope.
		sid: "FindLeftovers",
		actions: []string{
			"elasticloadbalancing:DescribeLoadBalancers", "elasticloadbalancing:DescribeLoadBalancerAttributes",
			"elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:DescribeTags",
			"ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules", "ec2:DescribeVolumes",
		},
		resources: []string{"*"},
		wildcard:  "These read-only actions have no resource-level permissions.",
	}}
	if group := t.props.EndpointGroupArn; group != "" {
		accelerator := awscdk.Fn_Select(new(0.0), awscdk.Fn_Split(new("/listener/"), &group, nil))
		statements = append(statements, statement{
			sid: "EmptyEndpointGroup", resources: []string{group},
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
	if leftovers := string(t.props.Leftovers); isToken(leftovers) || strings.EqualFold(strings.TrimSpace(leftovers), string(LeftoversDelete)) {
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
	revoke := []string{"ec2:RevokeSecurityGroupIngress", "ec2:RevokeSecurityGroupEgress"}
	groups := []string{t.arn("ec2", "security-group/*")}
	karpenter := tagged("eks:eks-cluster-name")
	karpenter["Null"] = hasTag("karpenter.sh/nodepool")

	statements := []statement{{
		sid: "DeleteLeftoverLoadBalancers", actions: []string{"elasticloadbalancing:DeleteLoadBalancer", "elasticloadbalancing:DeleteTargetGroup"},
		resources:  []string{t.arn("elasticloadbalancing", "loadbalancer/*"), t.arn("elasticloadbalancing", "targetgroup/*")},
		conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverGroups", actions: append([]string{"ec2:DeleteSecurityGroup"}, revoke...), resources: groups,
		conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverClusterRules", actions: revoke, resources: groups,
		conditions: tagged("aws:eks:cluster-name"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverInstances", actions: []string{"ec2:TerminateInstances"}, resources: []string{t.arn("ec2", "instance/*")},
		conditions: karpenter, wildcard: byTag,
	}}
	if !isToken(cluster) { // a template cannot have a token in a key
		statements = append(statements, statement{
			sid: "DeleteLeftoverNodeRules", actions: revoke, resources: groups,
			conditions: map[string]any{"Null": hasTag("kubernetes.io/cluster/" + cluster)}, wildcard: byTag,
		})
	}
	return statements
}
