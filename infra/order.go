package infra

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

var (
	// clusterKinds covers the cluster and what runs in it or lets something into it: charts, manifests,
	// service accounts, add-ons, access entries, pod identity associations, node groups and Fargate profiles.
	clusterKinds = regexp.MustCompile(`^(AWS::EKS::|Custom::AWSCDK-EKS-)`)
	// supportKinds is self-managed nodes, what Karpenter launches nodes with, and what service accounts sign in through.
	supportKinds = regexp.MustCompile(`^(AWS::AutoScaling::AutoScalingGroup|AWS::IAM::(InstanceProfile|OIDCProvider)|Custom::AWSCDKOpenIdConnectProvider)$`)
	// networkKinds is every piece of a path between the worker, the nodes, the cluster and AWS.
	networkKinds = regexp.MustCompile(`^AWS::EC2::(VPC|Subnet|Route|NatGateway|EIP|InternetGateway|EgressOnlyInternetGateway|NetworkAcl|SecurityGroup|TransitGateway|DHCPOptions)`)
	policyKinds  = regexp.MustCompile(`^AWS::IAM::(Policy|ManagedPolicy|RolePolicy)$`)
	// podTrust is in the trust policy of a role that pods assume.
	podTrust = regexp.MustCompile(`sts:AssumeRoleWithWebIdentity|pods\.eks\.amazonaws\.com`)
)

const roleKind = "AWS::IAM::Role"

// order makes CloudFormation delete the teardown before anything it needs. It runs at synth, so that what
// was added after the construct counts too.
func (t *HelmTeardown) order() error {
	g := readGraph(t.stack)
	teardown, check := g.of(t.resource), g.of(t.preflightResource)
	// The teardown follows the check, so properties that fail it are never those of a Delete.
	teardown.dependOn(check)
	for _, n := range g.under(path(t)) {
		check.dependOn(n)
	}
	for _, resource := range t.worker.access {
		check.dependOn(g.of(resource))
	}
	// A nested stack has to go before the rest of its parent, just as the teardown does in its own.
	levels := []level{{g, teardown}}
	for stack := t.stack; *stack.Nested(); stack = stack.NestedStackParent() {
		parent := readGraph(stack.NestedStackParent())
		levels = append(levels, level{parent, parent.of(stack.NestedStackResource())})
	}
	for _, trigger := range t.triggers {
		if !slices.ContainsFunc(levels, func(l level) bool { return l.precede(trigger) }) {
			return fmt.Errorf("AddInstallTrigger: %s holds no resource that can be created after the teardown", path(trigger))
		}
	}
	for _, n := range g.where(isA(networkKinds)) {
		check.dependOn(n)
	}
	for _, l := range levels {
		t.protect(l.graph, l.teardown)
	}
	t.warnOfTheUnseen()
	return nil
}

// level is one template, and the node in it that is the teardown or holds it.
type level struct {
	graph    graph
	teardown *node
}

// precede makes the trigger's resources follow the teardown, and reports whether any does. It leaves out
// what the teardown itself needs, since a trigger's construct may hold the workflow too.
func (l level) precede(trigger constructs.IConstruct) (ordered bool) {
	for _, resource := range resourcesUnder(trigger) {
		if outer := within(l.teardown.resource.Stack(), resource); outer != nil && *outer.ShouldSynthesize() {
			ordered = l.graph.of(outer).dependOn(l.teardown) || ordered
		}
	}
	return ordered
}

// protect makes first go before everything in the graph that a teardown needs.
func (t *HelmTeardown) protect(g graph, first *node) {
	for _, n := range g.where(isA(clusterKinds, supportKinds, networkKinds)) {
		if n != first && !first.dependOn(n) {
			t.warn("cycle", "%s depends on the teardown, so CloudFormation deletes it first. No release may need it in order to go.", n.path)
		}
	}
	// All else that the cluster's and the VPCs' constructs hold, and the roles that pods assume.
	parts := g.under(path(t.cluster.Cluster))
	for _, n := range g {
		if vpc, ok := strings.CutSuffix(n.path, "/Resource"); ok && n.kind == "AWS::EC2::VPC" {
			parts = append(parts, g.under(vpc)...)
		}
		if n.kind == roleKind && podTrust.MatchString(fmt.Sprint(n.properties["assumeRolePolicyDocument"])) {
			parts = append(parts, n)
		}
	}
	for _, n := range parts {
		first.dependOn(n)
	}
	// A policy points at its role, not the other way round, and may in turn name further roles.
	for grew := true; grew; {
		grew = false
		needed := first.reach()
		for _, n := range g {
			if !needed[n] && policyKinds.MatchString(n.kind) && mayServe(g, n, needed) && first.dependOn(n) {
				grew = true
			}
		}
	}
}

// mayServe reports whether a policy is attached to a needed role, or to one from outside, which could be a controller's.
func mayServe(g graph, policy *node, needed map[*node]bool) bool {
	roles, _ := policy.properties["roles"].([]any)
	if name := policy.properties["roleName"]; name != nil {
		roles = append(roles, name)
	}
	return slices.ContainsFunc(roles, func(role any) bool {
		ids := references(role)
		i := slices.IndexFunc(g, func(n *node) bool { return n.kind == roleKind && slices.Contains(ids, n.id) })
		return i < 0 || needed[g[i]]
	})
}

func isA(patterns ...*regexp.Regexp) func(*node) bool {
	return func(n *node) bool {
		return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return slices.ContainsFunc(n.kinds, p.MatchString) })
	}
}

func (t *HelmTeardown) warnOfTheUnseen() {
	if t.scope() == ScopeDeclared && t.properties["Releases"] == nil {
		t.warn("nothingDeclared", "The scope is \"declared\" and no release is declared, so the teardown will remove nothing. Set Releases, ChartList or Scope.")
	}
	if t.cluster.resource == nil {
		t.warn("importedCluster", "The cluster is imported, so its controllers, nodes and network cannot be seen from here. They must outlive this stack.")
		return
	}
	ours, theirs := topLevel(t.stack), topLevel(t.cluster.resource.Stack())
	var unordered []string
	for _, c := range *awscdk.Stage_Of(t.stack).Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if !*awscdk.Stack_IsStack(c) {
			continue
		}
		other := as[awscdk.Stack](c)
		if outlives(theirs, other) && !outlives(other, ours) && slices.ContainsFunc(resourcesUnder(other), func(r awscdk.CfnResource) bool {
			return clusterKinds.MatchString(*r.CfnResourceType())
		}) {
			unordered = append(unordered, path(other))
		}
	}
	if len(unordered) > 0 {
		t.warn("otherStacks", "These stacks add to the cluster and can be deleted before this one: %s. "+
			"If a release needs something of theirs in order to go, make this stack depend on them.", strings.Join(unordered, ", "))
	}
}

func topLevel(stack awscdk.Stack) awscdk.Stack {
	for *stack.Nested() {
		stack = stack.NestedStackParent()
	}
	return stack
}

// outlives reports whether a is b, or a stack that b depends on.
func outlives(a, b awscdk.Stack) bool {
	return path(a) == path(b) || slices.ContainsFunc(*b.Dependencies(), func(next awscdk.Stack) bool { return outlives(a, next) })
}
