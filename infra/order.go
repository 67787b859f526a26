package infra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

// level is one template, and the node in it that is the teardown or holds it.
type level struct {
	graph    graph
	teardown *node
}

// order makes CloudFormation delete the teardown before everything else in its stack, except what has to go
// before it. It runs at synth, so that what was added after the construct counts too.
func (t *HelmTeardown) order() error {
	t.followClusterCondition()
	g := readGraph(t.stack)
	teardown, check := g.of(t.resource), g.of(t.preflightResource)
	// The cluster may name the worker's role, so a dependency of this whole construct on the cluster cannot hold for the role.
	for _, n := range g.under(path(t)).holding(t.worker.role) {
		n.dropCyclicDependencies()
	}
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
		if !slices.ContainsFunc(levels, func(l level) bool { return l.orderTrigger(trigger) }) {
			return fmt.Errorf("AddInstallTrigger: %s holds no resource that can be created after the teardown", path(trigger))
		}
	}
	for _, l := range levels {
		t.orderObstacles(l)
		t.orderManifests(l)
	}
	t.orderSweep(g)
	for _, n := range t.withoutOtherTeardowns(levels[0]) {
		if n.holds(networkKinds...) {
			check.dependOn(n)
		}
	}
	for _, l := range levels {
		t.orderTheRest(l)
	}
	return nil
}

// followClusterCondition creates the teardown only where its cluster is created. Elsewhere its references would be invalid.
func (t *HelmTeardown) followClusterCondition() {
	created := within(t.stack, t.cluster.resource)
	if created == nil || created.CfnOptions().Condition() == nil {
		return
	}
	for _, resource := range resourcesUnder(t) {
		if options := resource.CfnOptions(); options.Condition() == nil {
			options.SetCondition(created.CfnOptions().Condition())
		}
	}
}

// orderTrigger makes the trigger's resources depend on the teardown, and reports whether any does. It leaves out
// what the teardown itself needs, since a trigger's construct may hold the workflow too.
func (l level) orderTrigger(trigger constructs.IConstruct) (ordered bool) {
	for _, n := range l.graph.holding(trigger) {
		ordered = n.dependOn(l.teardown) || ordered
	}
	return ordered
}

// orderObstacles makes CloudFormation delete, before the teardown, what would fail after it or would keep it from succeeding.
func (t *HelmTeardown) orderObstacles(l level) {
	for _, n := range l.graph {
		i := slices.IndexFunc(n.contents, isObstacle)
		switch {
		case i < 0, n == l.teardown:
		case n.holds(teardownType):
			// That nested stack's own teardown orders what is in it.
		case n.holds(inClusterKinds...):
			t.warn("goesLate", "%s should be deleted before the teardown, but its nested stack also holds what releases may need, and goes after it. "+
				"Move it out of that stack, or add a HelmTeardown there.", path(n.contents[i]))
		case n.kind == patchKind && l.graph.preparesForCharts(n):
			// The teardown does not delete its object.
		case n.dependOn(l.teardown):
			// It goes first, and so does all that depends on it.
		case n.kind == endpointGroupKind && t.props.EndpointGroupArn != "":
			// The teardown refers to this group in order to empty it.
		default:
			t.warn("goesLate", "%s should be deleted before the teardown, but the teardown depends on it. Remove that dependency.", n.path)
		}
	}
}

// isObstacle reports whether a resource holds a load balancer from outside the cluster, or patches an object that
// the teardown may delete. CDK fails the Delete of a patch whose object has gone.
func isObstacle(resource awscdk.CfnResource) bool {
	if *resource.CfnResourceType() != patchKind {
		return isKind(resource, loadBalancerHolderKinds...)
	}
	properties := *resource.CfnProperties()
	target, _ := properties["ResourceName"].(string)
	name := target[strings.LastIndexAny(target, "/ ")+1:]
	madeByEKS := properties["ResourceNamespace"] == "kube-system" && slices.Contains(eksObjectNames, name)
	return !madeByEKS && name != eksStorageClass
}

// preparesForCharts reports whether a patch follows no chart while something in the cluster follows the patch, as when
// the default StorageClass is changed before any chart is installed. Its object is then no chart's.
func (g graph) preparesForCharts(patch *node) bool {
	for n := range patch.reach() {
		if n.holds(chartKind) {
			return false
		}
	}
	return slices.ContainsFunc(g, func(n *node) bool { return n.holds(inClusterKinds...) && n.reach()[patch] })
}

// orderTheRest makes the teardown depend on all that does not depend on it.
func (t *HelmTeardown) orderTheRest(l level) {
	for _, n := range t.withoutOtherTeardowns(l) {
		if n == l.teardown || matchesKind(n.kind, unorderedKinds) {
			continue
		}
		if !l.teardown.dependOn(n) && n.holds(inClusterKinds...) && !t.mayHoldStrays(n.resource) {
			t.warn("cycle", "%s depends on the teardown, so CloudFormation deletes it first. No release may need it in order to go.", n.path)
		}
	}
}

// withoutOtherTeardowns leaves out the other teardowns of a template, their triggers, and what depends on either, so that
// teardowns run side by side. The exception is a parent stack's teardown: one in a nested stack goes before it.
func (t *HelmTeardown) withoutOtherTeardowns(l level) graph {
	stack := l.teardown.resource.Stack()
	var theirs graph
	for _, other := range teardownsUnder(stack) {
		isParents := path(other.stack) == path(stack) && path(t.stack) != path(stack)
		if other == t || isParents {
			continue
		}
		for _, n := range l.graph.holding(other.resource) {
			theirs = append(theirs, n)
			needed := n.reach()
			for _, trigger := range other.triggers {
				theirs = append(theirs, l.graph.holding(trigger).where(func(n *node) bool { return !needed[n] })...)
			}
		}
	}
	// One that this teardown needs anyway, such as the nested stack that holds the cluster, is no reason to leave anything out.
	ours := l.teardown.reach()
	theirs = theirs.where(func(n *node) bool { return !ours[n] })
	if len(theirs) == 0 {
		return l.graph
	}
	return l.graph.where(func(n *node) bool {
		needed := n.reach()
		return !slices.ContainsFunc(theirs, func(other *node) bool { return needed[other] })
	})
}

// teardownsUnder lists the teardowns in a stack and its nested stacks.
func teardownsUnder(stack awscdk.Stack) (teardowns []*HelmTeardown) {
	for _, c := range *stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if teardown, ok := c.(*HelmTeardown); ok {
			teardowns = append(teardowns, teardown)
		}
	}
	return teardowns
}
