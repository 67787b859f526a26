package infra

import (
	"fmt"
	"slices"
	"strings"
)

// Resource types that the sweep knows.
const (
	vpcKind             = "AWS::EC2::VPC"
	roleKind            = "AWS::IAM::Role"
	instanceProfileKind = "AWS::IAM::InstanceProfile"
)

// sweptKinds are the parts of a network that a leftover can keep from being deleted. They go after the sweep.
var sweptKinds = []string{
	"AWS::EC2::SecurityGroup",
	"AWS::EC2::Subnet",
	"AWS::EC2::SubnetCidrBlock",
	"AWS::EC2::VPC",
	"AWS::EC2::VPCCidrBlock",
	"AWS::EC2::VPCGatewayAttachment",
}

// nodeTrust is in the trust policy of a role that can be in an instance profile.
const nodeTrust = "ec2.amazonaws.com"

// orderSweep makes CloudFormation delete the sweep after the cluster, and before the network and the nodes' roles.
// Whatever depends on the cluster goes before the sweep, and so is out of its reach.
func (t *HelmTeardown) orderSweep(g graph) {
	if t.sweep == nil {
		return
	}
	sweep, cluster := g.of(t.sweep.resource), g.of(within(t.stack, t.cluster.resource))
	// A dependency of this whole construct on the cluster cannot hold for the sweep and what it uses.
	needed := sweep.reach()
	for _, n := range g.under(path(t)).where(func(n *node) bool { return needed[n] }) {
		n.dropDependenciesOn(cluster)
	}
	if !cluster.dependOn(sweep) {
		t.sweep.unordered = true
		t.warn("noSweep", "The sweep is off, because it needs something that cannot outlive the cluster: the VPC or the LogEncryptionKey. "+
			"What the cluster leaves behind may keep the VPC from being deleted.")
		return
	}

	names := map[string][]*string{}
	for _, n := range g {
		if n.holds(sweptKinds...) {
			sweep.dependOn(n)
		}
		// A Ref to a resource with a Condition is invalid, and a role that is retained is blocked by nothing.
		if n.resource.CfnOptions().Condition() != nil {
			continue
		}
		if isNodeRole(n) && !isRetained(n.resource) && sweep.dependOn(n) {
			names["Roles"] = append(names["Roles"], n.resource.Ref())
		}
		if n.kind == instanceProfileKind && sweep.dependOn(n) {
			names["InstanceProfiles"] = append(names["InstanceProfiles"], n.resource.Ref())
		}
	}
	for property, list := range names {
		t.sweep.resource.AddPropertyOverride(&property, list)
	}
	if mode := t.sweepMode(); t.sweep.vpcID != "" && (mode == SweepDelete || isToken(string(mode))) {
		t.sweep.allow(t.sweepDeletes()...)
	}
}

func isNodeRole(n *node) bool {
	if n.kind != roleKind {
		return false
	}
	properties, _ := resolvedProperties(n.resource).(map[string]any)
	return strings.Contains(fmt.Sprint(properties["assumeRolePolicyDocument"]), nodeTrust)
}

// dropDependenciesOn removes from n's DependsOn the other node, and whatever needs it.
func (n *node) dropDependenciesOn(other *node) {
	for _, target := range dependsOn(n.resource) {
		i := slices.IndexFunc(n.needs, func(needed *node) bool { return needed.path == path(target) })
		if i >= 0 && n.needs[i].reach()[other] {
			n.resource.RemoveResourceDependency(target)
			n.needs = slices.Delete(n.needs, i, i+1)
		}
	}
}
