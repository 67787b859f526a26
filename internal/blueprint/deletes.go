package blueprint

import (
	"maps"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// This file holds every right to delete something in AWS that the stack did not make, apart from those of Ephemeral.

var (
	revokeActions      = []string{"ec2:RevokeSecurityGroupIngress", "ec2:RevokeSecurityGroupEgress"}
	deleteGroupActions = append([]string{"ec2:DeleteSecurityGroup"}, revokeActions...)
	deleteBalancers    = []string{"elasticloadbalancing:DeleteLoadBalancer", "elasticloadbalancing:DeleteTargetGroup"}
)

// ownedRoleTag is a tag of the roles that may delete, with the value "owned". See ownedByCluster.
const ownedRoleTag = "helm-teardown/deletes"

var ownedRoleTags = []any{object{"Key": ownedRoleTag, "Value": "owned"}}

const resourceTag = "aws:ResourceTag/"

func (d *design) deletesLeftovers() when {
	return d.either(d.mayBe(d.text("Leftovers"), string(settings.LeftoversDelete)), d.ephemeral())
}

func (d *design) balancerArns() []string {
	return []string{d.arn("elasticloadbalancing", "loadbalancer/*"), d.arn("elasticloadbalancing", "targetgroup/*")}
}

// hasTag is the content of a Null condition.
func hasTag(key string) object { return object{resourceTag + key: "false"} }

// and adds a Null condition to others.
func and(conditions, null object) object {
	all := object{"Null": null}
	maps.Copy(all, conditions)
	return all
}

// deleteLeftovers is the cloud function's, and reaches only what carries this cluster's name in a tag.
func (d *design) deleteLeftovers() []statement {
	const byTag = "Controllers make these at run time. The condition limits it to those tagged for this cluster."
	cluster := d.text("ClusterName")
	tagged := func(key string) object { return object{"StringEquals": object{resourceTag + key: cluster}} }
	groups, owned := []string{d.arn("ec2", "security-group/*")}, ownedByCluster(cluster)
	nodeGroups := owned
	if !isToken(cluster) {
		nodeGroups = object{"Null": hasTag("kubernetes.io/cluster/" + cluster)} // owned or shared
	}
	return []statement{{
		sid: "DeleteLeftoverLoadBalancers", actions: deleteBalancers, resources: d.balancerArns(),
		conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverServiceLoadBalancers", actions: deleteBalancers, resources: d.balancerArns(),
		conditions: and(owned, hasTag("kubernetes.io/service-name")), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverServiceGroups", actions: []string{"ec2:DeleteSecurityGroup"}, resources: groups, wildcard: byTag,
		conditions: and(owned, object{resourceTag + "aws:eks:cluster-name": "true", resourceTag + "aws:cloudformation:stack-id": "true"}),
	}, {
		sid: "DeleteLeftoverGroups", actions: deleteGroupActions, resources: groups, conditions: tagged("elbv2.k8s.aws/cluster"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverClusterRules", actions: revokeActions, resources: groups, conditions: tagged("aws:eks:cluster-name"), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverInstances", actions: []string{"ec2:TerminateInstances"}, resources: []string{d.arn("ec2", "instance/*")},
		conditions: and(tagged("eks:eks-cluster-name"), hasTag("karpenter.sh/nodepool")), wildcard: byTag,
	}, {
		sid: "DeleteLeftoverNodeRules", actions: revokeActions, resources: groups, conditions: nodeGroups, wildcard: byTag,
	}}
}

// ownedByCluster is the condition that a resource has the tag kubernetes.io/cluster/<cluster>=owned.
//
// A template cannot have a token in a key. So for a name that is a token, the resource's tag is a policy variable on the
// value's side, compared with a tag of the role that says "owned". A variable whose tag is absent matches nothing.
func ownedByCluster(cluster string) object {
	key := resourceTag + "kubernetes.io/cluster/" + cluster
	if !isToken(key) {
		return object{"StringEquals": object{key: "owned"}}
	}
	return object{"StringEquals": object{"aws:PrincipalTag/" + ownedRoleTag: "${" + key + "}"}}
}

// sweepDeletes is what a sweep in mode delete may do.
func (d *design) sweepDeletes() []statement {
	const atRunTime = "The sweep cannot refer to the cluster, and what it finds was made at run time. Conditions limit what it may delete."
	// A shared VPC's ARN holds its owner's account.
	inVpc := object{"ec2:Vpc": "arn:" + d.env.Partition + ":ec2:" + d.env.Region + ":*:vpc/" + d.sweep.vpc}
	byKarpenter := hasTag("karpenter.k8s.aws/ec2nodeclass")
	deleteProfile := []string{"iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile"}
	named := func(key string) object {
		return object{"StringLike": object{resourceTag + key: d.sweep.clusterPattern}}
	}
	notOfAStack := object{resourceTag + "aws:cloudformation:stack-id": "true"}
	var owned object
	if d.sweep.clusterName != "" {
		owned = ownedByCluster(d.sweep.clusterName)
	}
	groups, launch := []string{d.arn("ec2", "security-group/*")}, d.deletesLeftovers()
	return []statement{{
		sid: "SweepInterfaces", actions: []string{"ec2:DeleteNetworkInterface"}, resources: []string{d.arn("ec2", "network-interface/*")},
		conditions: object{"ArnLike": inVpc, "Null": notOfAStack}, wildcard: atRunTime,
	}, {
		sid: "SweepGroups", actions: []string{"ec2:DeleteSecurityGroup"}, resources: groups, conditions: object{"ArnLike": inVpc, "Null": notOfAStack}, wildcard: atRunTime,
	}, {
		sid: "SweepRules", actions: revokeActions, resources: groups, conditions: object{"ArnLike": inVpc}, wildcard: atRunTime,
	}, {
		sid: "SweepLoadBalancers", actions: deleteBalancers, resources: d.balancerArns(), wildcard: atRunTime, when: launch,
		conditions: and(named("elbv2.k8s.aws/cluster"), notOfAStack),
	}, {
		sid: "SweepAutoModeLoadBalancers", actions: deleteBalancers, resources: d.balancerArns(), wildcard: atRunTime, when: launch,
		conditions: and(named("eks:eks-cluster-name"), notOfAStack),
	}, {
		sid: "SweepServiceLoadBalancers", actions: deleteBalancers, resources: d.balancerArns(), wildcard: atRunTime, when: launch,
		conditions: and(owned, object{resourceTag + "kubernetes.io/service-name": "false", resourceTag + "aws:cloudformation:stack-id": "true"}),
	}, {
		sid: "SweepInstances", actions: []string{"ec2:TerminateInstances"}, resources: []string{d.arn("ec2", "instance/*")}, wildcard: atRunTime, when: launch,
		conditions: and(named("eks:eks-cluster-name"), hasTag("karpenter.sh/nodepool")),
	}, {
		// IAM has no condition on an endpoint's VPC.
		sid: "SweepGuardDutyEndpoint", actions: []string{"ec2:DeleteVpcEndpoints"}, resources: []string{d.arn("ec2", "vpc-endpoint/*")},
		conditions: object{"StringEquals": object{resourceTag + "GuardDutyManaged": "true"}}, wildcard: atRunTime, when: d.mayBe(d.sweep.vpcGoes, "true"),
	}, {
		sid: "SweepKarpenterProfiles", actions: deleteProfile, resources: []string{d.instanceProfileArn("*")}, wildcard: atRunTime, when: launch,
		conditions: object{"Null": byKarpenter, "StringEquals": object{resourceTag + "topology.kubernetes.io/region": d.env.Region}},
	}, {
		sid: "SweepEKSProfiles", actions: deleteProfile, resources: []string{d.instanceProfileArn("eks*")}, wildcard: atRunTime, when: launch,
	}, {
		sid: "SweepLaunchTemplates", actions: []string{"ec2:DeleteLaunchTemplate"}, resources: []string{d.arn("ec2", "launch-template/*")},
		conditions: object{"Null": byKarpenter}, wildcard: atRunTime, when: launch,
	}}
}
