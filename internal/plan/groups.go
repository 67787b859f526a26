package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// group is some objects that others have to go before, as one node.
type group struct {
	node order.Node
	// releases lists the releases in which those objects go. It is empty if none of them is still to be deleted.
	releases []*release
}

// group finds the deletes that would take any of some objects away. The key names the set, which is worked out once.
func (b *builder) group(key any, objects func() []*object.Object) *group {
	if g := b.groups[key]; g != nil {
		return g
	}
	g, seen := &group{}, map[*object.Object]bool{}
	var nodes []order.Node
	for _, o := range objects() {
		for _, trigger := range b.triggersOf(o) {
			if seen[trigger] || b.Decisions[trigger].First { // such a deployer is stopped before all else, whatever names it
				continue
			}
			seen[trigger], nodes = true, append(nodes, b.nodes[trigger])
			g.releases = lists.Add(g.releases, b.releaseOf(trigger))
		}
	}
	g.node, b.groups[key] = b.graph.Fan(nodes), g
	return g
}

// just is the group of one object.
func (b *builder) just(o *object.Object) *group {
	return b.group(o, func() []*object.Object { return []*object.Object{o} })
}

// needed is the group of all that meets a need. A release that is left running is one of its releases, since that
// release's pre-delete hooks may yet take its workloads away.
func (b *builder) needed(need *graph.Need) *group {
	if g := b.groups[need]; g != nil {
		return g
	}
	g := b.group(need, func() []*object.Object { return need.Objects })
	for _, w := range need.Workloads {
		if rel := b.releases[b.m.Home(w.Object)]; rel != nil && rel.LeftRunning && b.hasUninstaller(rel) {
			g.releases = lists.Add(g.releases, rel)
		}
	}
	return g
}

// running is the group of all that a workload needs in order to run: itself, its owners, its account, roles and settings.
func (b *builder) running(w *graph.Workload) *group {
	return b.group(w, func() []*object.Object { return b.m.Running(graph.Controller, []*graph.Workload{w}, "").Objects })
}

// runningAny is running for all the workloads that run certain known controllers.
func (b *builder) runningAny(key string, fits func(*controllers.Controller) bool) *group {
	return b.group(key, func() []*object.Object {
		workloads := lists.Only(b.m.Workloads(), func(w *graph.Workload) bool { return slices.ContainsFunc(w.Runs, fits) })
		return b.m.Running(graph.Controller, workloads, "").Objects
	})
}

// controllingReleases lists the releases of an object's sure controllers and drivers.
func (b *builder) controllingReleases(o *object.Object) (releases []*release) {
	for _, need := range b.m.Needs(o) {
		if need.Sure && (need.Kind == graph.Controller || need.Kind == graph.Driver) {
			releases = append(releases, b.needed(need).releases...)
		}
	}
	return lists.Except(releases, func(rel *release) bool { return rel.ID == ident.Cluster })
}
