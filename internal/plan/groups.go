package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// group is some objects that others have to go before, as one node.
type group struct {
	node order.Node
	// units lists the units in which those objects go. It is empty if none of them is still to be deleted.
	units []*unit
}

// group finds the deletes that would take any of some objects away. The key names the set, which is worked out once.
func (b *builder) group(key any, objects func() []*object.Object) *group {
	if g := b.groups[key]; g != nil {
		return g
	}
	g, seen := &group{}, map[*object.Object]bool{}
	var nodes []order.Node
	for _, o := range objects() {
		triggers := b.triggersOf(o)
		if _, scaledDown := b.nodes[o]; scaledDown && !b.Goes(o) {
			triggers = []*object.Object{o}
		}
		for _, trigger := range triggers {
			if seen[trigger] || b.detachesFirst(trigger) {
				continue
			}
			seen[trigger], nodes = true, append(nodes, b.nodes[trigger])
			if u := b.unitOf(trigger); !slices.Contains(g.units, u) {
				g.units = append(g.units, u)
			}
		}
	}
	g.node, b.groups[key] = b.graph.Fan(nodes), g
	return g
}

// just is the group of one object.
func (b *builder) just(o *object.Object) *group {
	return b.group(o, func() []*object.Object { return []*object.Object{o} })
}

// running is the group of all that a workload needs in order to run: itself, its owners, its account, roles and settings.
func (b *builder) running(w *graph.Workload) *group {
	return b.group(w, func() []*object.Object { return b.keepsRunning(w) })
}

func (b *builder) keepsRunning(w *graph.Workload) []*object.Object {
	objects := b.m.Ancestors(w.Object)
	for _, o := range w.Support {
		if !b.fromTenant(o, w) {
			objects = append(objects, o)
		}
	}
	return objects
}

// fromTenant recognises a Role or a RoleBinding with which another release lets a workload into a namespace that is
// not the workload's own. It is needed only for the objects there.
func (b *builder) fromTenant(support *object.Object, w *graph.Workload) bool {
	if support.ID.Namespace == "" || support.ID.Namespace == w.ID.Namespace {
		return false
	}
	return b.m.Home(support) != b.m.Home(w.Object)
}

// admitting is the group of what lets a workload into one namespace, or into any if that is empty.
func (b *builder) admitting(w *graph.Workload, namespace string) *group {
	type key struct {
		*graph.Workload
		namespace string
	}
	return b.group(key{w, namespace}, func() (objects []*object.Object) {
		for _, o := range w.Support {
			applies := namespace == "" || o.ID.Namespace == namespace
			if applies && b.fromTenant(o, w) {
				objects = append(objects, o)
			}
		}
		return objects
	})
}

// runningAny is running for all the workloads that run certain known controllers.
func (b *builder) runningAny(key string, fits func(*controllers.Controller) bool) *group {
	return b.group(key, func() (objects []*object.Object) {
		for _, w := range b.m.Workloads() {
			if slices.ContainsFunc(w.Runs, fits) {
				objects = append(objects, b.keepsRunning(w)...)
			}
		}
		return objects
	})
}

// implementing is the group of the known controllers that implement a class.
func (b *builder) implementing(implementation string) *group {
	return b.runningAny("class "+implementation, func(c *controllers.Controller) bool { return slices.Contains(c.Classes, implementation) })
}

// serving is the group of a Service that the API server calls, and of the workloads behind it.
func (b *builder) serving(id ident.Object) *group {
	return b.group(id, func() []*object.Object {
		service := b.m.Find(id)
		if service == nil {
			return nil
		}
		objects := []*object.Object{service}
		for _, w := range b.m.Behind(service) {
			objects = append(objects, b.keepsRunning(w)...)
		}
		return objects
	})
}
