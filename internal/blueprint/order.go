package blueprint

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// level is one template, and the node in it that is the teardown or holds it.
type level struct {
	*graph
	teardown *node
}

// order makes CloudFormation delete the teardown before everything else in its stack, except what has to go before it.
func (d *drafter) order() {
	d.followClusterCondition()
	g := d.graphOf(d.Stack)
	teardown, check := g.at(d.Path+"/"+TeardownPath), g.at(d.Path+"/"+preflightPath)
	// The cluster may name the worker's role, so a dependency of this whole construct on the cluster cannot hold for the role.
	for _, n := range g.under(d.Path + "/Worker/Role") {
		d.dropDependenciesOn(n, n)
	}
	// The check waits for what the user has granted to the worker, and for what lets it into the cluster.
	waitsFor := g.under(d.Path)
	if slices.ContainsFunc(d.drawing.Edits, func(e Edit) bool { return e.Op == MapWorker }) {
		waitsFor = append(waitsFor, g.under(d.Cluster.Path+"/AwsAuth")...)
	}
	for _, n := range waitsFor {
		d.dependOn(check, n)
	}
	// A nested stack has to go before the rest of its parent, just as the teardown does in its own.
	levels := []level{{g, teardown}}
	for _, nested := range d.withNestedStacks(d.resourceOf(d.Stack)) {
		parent := d.graphOf(nested.Stack)
		levels = append(levels, level{parent, parent.at(nested.Path)})
	}

	for _, trigger := range d.Triggers {
		if !slices.ContainsFunc(levels, func(l level) bool { return d.orderTrigger(l, trigger) }) {
			d.fail("AddInstallTrigger: %s holds no resource that can be created after the teardown", trigger)
		}
	}
	for _, l := range levels {
		d.orderObstacles(l)
	}
	d.orderSweep(g)
	for _, n := range d.withoutOtherTeardowns(levels[0]) {
		if n.holds(networkKinds...) {
			d.dependOn(check, n)
		}
	}
	for _, l := range levels {
		d.orderTheRest(l)
	}
}

// followClusterCondition creates the teardown only where its cluster is created. Elsewhere its references would be invalid.
func (d *drafter) followClusterCondition() {
	created := d.within(d.Stack, d.resources[d.Cluster.Resource])
	if created == nil || created.Condition == "" {
		return
	}
	for _, r := range d.Resources {
		if isUnder(r.Path, d.Path) && r.Condition == "" {
			r.Condition = created.Condition
			d.edit(Edit{Op: CopyCondition, Path: r.Path, Other: created.Path})
		}
	}
}

// orderTrigger makes the trigger's resources depend on the teardown, and reports whether any does. It leaves out
// what the teardown itself needs, since a trigger's construct may hold the workflow too.
func (d *drafter) orderTrigger(l level, trigger string) (ordered bool) {
	for _, n := range l.holding(trigger) {
		ordered = d.dependOn(n, l.teardown) || ordered
	}
	return ordered
}

const teardownDependsOnIt = "%s should be deleted before the teardown, but the teardown depends on it. Remove that dependency."

// orderObstacles makes CloudFormation delete, before the teardown, what would fail after it or would keep it from succeeding.
func (d *drafter) orderObstacles(l level) {
	for _, n := range l.nodes {
		i := slices.IndexFunc(n.contents, isObstacle)
		switch {
		case i < 0, n == l.teardown:
		case n.holds(properties.TeardownType):
			// That nested stack's own teardown orders what is in it.
		case d.holdsDoomedPatch(n) && !n.holds(clusterKinds...) && d.dependOn(n, l.teardown):
			d.warn("cycle", "%s patches an object that the teardown would delete, so its whole nested stack is deleted first, and nothing waits for its charts' objects to go. "+
				"Add a HelmTeardown to that stack.", n.contents[i].Path)
		case n.holds(inClusterKinds...):
			d.warn("goesLate", "%s should be deleted before the teardown, but its nested stack also holds what releases may need, and goes after it. "+
				"Move it out of that stack, or add a HelmTeardown there.", n.contents[i].Path)
		case n.is(awsname.CDKPatch) && d.preparesForCharts(l.graph, n):
			// The teardown does not delete its object.
		case d.dependOn(n, l.teardown):
			// It goes first, and so does all that depends on it.
		case n.is(endpointGroupKind) && d.Props.EndpointGroupArn != "":
			// The teardown refers to this group in order to empty it.
		default:
			d.warn("goesLate", teardownDependsOnIt, n.Path)
		}
	}
}

// isObstacle reports whether a resource holds a load balancer from outside the cluster, or patches an object that the teardown may delete.
func isObstacle(r *Resource) bool { return r.is(loadBalancerHolderKinds...) || r.patchesWhatMayGo() }

// orderTheRest makes the teardown depend on all that does not depend on it.
func (d *drafter) orderTheRest(l level) {
	for _, n := range d.withoutOtherTeardowns(l) {
		if n == l.teardown || n.is(unorderedKinds...) {
			continue
		}
		if !d.dependOn(l.teardown, n) && n.holds(inClusterKinds...) {
			d.warn("cycle", "%s depends on the teardown, so CloudFormation deletes it first. No release may need it in order to go.", n.Path)
		}
	}
}

// withoutOtherTeardowns leaves out the other teardowns of a template, their triggers, and what depends on either, so that
// teardowns run side by side. The exception is a parent stack's teardown: one in a nested stack goes before it.
func (d *drafter) withoutOtherTeardowns(l level) []*node {
	stack := l.teardown.Stack
	var theirs []*node
	for _, other := range d.teardownsUnder(stack) {
		isParents := other.Stack == stack && d.Stack != stack
		if other.Path == d.Path || isParents {
			continue
		}
		for _, n := range l.holding(other.Path + "/" + TeardownPath) {
			theirs = append(theirs, n)
			needed := n.reach()
			for _, trigger := range other.Triggers {
				theirs = append(theirs, filter(l.holding(trigger), func(n *node) bool { return !needed[n] })...)
			}
		}
	}
	// One that this teardown needs anyway, such as the nested stack that holds the cluster, is no reason to leave anything out.
	ours := l.teardown.reach()
	if theirs = filter(theirs, func(n *node) bool { return !ours[n] }); len(theirs) == 0 {
		return l.nodes
	}
	return filter(l.nodes, func(n *node) bool {
		needed := n.reach()
		return !slices.ContainsFunc(theirs, func(other *node) bool { return needed[other] })
	})
}
