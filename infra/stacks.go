package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

// warnOfTheUnseen warns of what the order within a stack cannot put right.
func (t *HelmTeardown) warnOfTheUnseen() {
	if t.scope() == ScopeDeclared && !t.declares() && len(t.ownCharts()) == 0 {
		t.warn("nothingDeclared", "The scope is \"declared\", no release is declared and this stack installs no chart, "+
			"so the teardown will remove nothing. Set Releases, ChartList or Scope.")
	}
	if t.cluster.resource == nil {
		t.warn("importedCluster", "The cluster is imported, so its controllers, nodes and network cannot be seen from here. They must outlive this stack.")
	}
	ours := topLevel(t.stack)
	if *t.stack.Nested() && t.scope() == ScopeDeclared && !t.declares() {
		t.warnOfChartsAround(ours)
	}
	for _, c := range *awscdk.Stage_Of(t.stack).Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if !*awscdk.Stack_IsStack(c) {
			continue
		}
		// A cluster of the same name in another account or region is another cluster.
		other := as[awscdk.Stack](c)
		if _, _, differs := elsewhere(other.Account(), other.Region(), ours); !differs && !*other.Nested() && path(other) != path(ours) {
			t.warnOfStack(ours, other)
		}
	}
}

// warnOfChartsAround warns if a nested teardown's top-level stack has a chart that no teardown covers. That chart goes later, and may need what goes now.
func (t *HelmTeardown) warnOfChartsAround(root awscdk.Stack) {
	for _, resource := range resourcesUnder(root) {
		covers := func(other *HelmTeardown) bool { return within(other.stack, resource) != nil }
		if isKind(resource, chartKind) && t.cluster.isTargetOf(resource) && !slices.ContainsFunc(teardownsOf(resource, root), covers) {
			t.warn("otherStacks", "%s is a chart outside this nested stack, and no teardown waits for its objects to go. "+
				"Move the HelmTeardown to stack %s, where it covers every nested stack too.", path(resource), path(root))
			return
		}
	}
}

// warnOfStack warns if another stack adds to the cluster and has no teardown. Its advice never makes a cycle of stacks.
func (t *HelmTeardown) warnOfStack(ours, other awscdk.Stack) {
	added := slices.DeleteFunc(resourcesUnder(other), func(r awscdk.CfnResource) bool {
		return !isKind(r, inClusterKinds...) || !t.cluster.isTargetOf(r) || len(teardownsOf(r, other)) > 0
	})
	if len(added) == 0 {
		return
	}
	hasCharts := slices.ContainsFunc(added, func(r awscdk.CfnResource) bool { return isKind(r, chartKind) })
	goesLater, goesEarlier := outlives(other, ours), outlives(ours, other)
	switch {
	case goesLater && t.scope() == ScopeAll:
		// This teardown removes that stack's releases too.
	case hasCharts:
		t.warn("otherStacks", "Stack %s installs charts on the cluster and has no teardown, so nothing waits for their objects to go. "+
			"Add a HelmTeardown to it, and make each stack depend on those whose controllers it uses.", path(other))
	case goesEarlier:
		t.warn("otherStacks", "Stack %s adds to the cluster, has no teardown and is deleted before this one. If a release needs something of it "+
			"in order to go, add a HelmTeardown to that stack and declare the release there.", path(other))
	case !goesLater:
		t.warn("otherStacks", "Stack %s adds to the cluster, has no teardown and can be deleted before this one. If a release needs something of it "+
			"in order to go, make this stack depend on it.", path(other))
	}
}

// teardownsOf lists those of the teardowns in a stack and its nested stacks whose cluster a resource names.
func teardownsOf(resource awscdk.CfnResource, stack awscdk.Stack) []*HelmTeardown {
	return slices.DeleteFunc(teardownsUnder(stack), func(t *HelmTeardown) bool { return !t.cluster.isTargetOf(resource) })
}

// elsewhere gives the account or region of an environment, and the stack's, if they are known to differ.
func elsewhere(account, region *string, stack awscdk.Stack) (theirs, ours string, differs bool) {
	for _, pair := range [][2]*string{{account, stack.Account()}, {region, stack.Region()}} {
		if theirs, ours := *pair[0], *pair[1]; theirs != ours && !isToken(theirs) && !isToken(ours) {
			return theirs, ours, true
		}
	}
	return "", "", false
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
