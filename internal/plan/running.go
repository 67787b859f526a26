package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// recordsOfLeftRunningLast deletes the records of a release that is left running once all else has succeeded. Until then
// a retry needs them. Afterwards a `helm uninstall` by CDK or Terraform would take the controller away.
func recordsOfLeftRunningLast(b *builder) {
	running := b.leftRunning()
	if len(running) == 0 {
		return
	}
	allElse := b.graph.Marker()
	for _, rel := range running {
		if o := b.toMarkAsLeftRunning(rel); o != nil {
			step := patchStep(MarkRunning, o, rel.stored.LeftRunning())
			marked := b.addChore(task{release: rel, phase: workflow.Resources, steps: []Step{step}})
			b.graph.Link(rel.postDelete, marked, structure)
			b.graph.Link(marked, rel.done, structure)
		}
		b.graph.Link(rel.done, rel.records, structure)
		b.sequence(allElse, rel.records, lastOutReleaseTier, "a release that is left running keeps its records until all else has gone")
	}
	for _, rel := range b.byName {
		b.graph.Link(rel.done, allElse, structure)
	}
	for _, node := range slices.Sorted(maps.Keys(b.tasks)) {
		if b.tasks[node].release.ID == ident.Cluster {
			b.graph.Link(node, allElse, structure)
		}
	}
}

// toMarkAsLeftRunning is the object that is yet to get what the records say about the release's controllers, or nil.
// That is a workload or, in a chart that has none, the resource for which an operator runs one.
func (b *builder) toMarkAsLeftRunning(rel *release) *object.Object {
	if !rel.LeftRunning || rel.Records == 0 || b.m.WasLeftRunning(rel.ID) {
		return nil
	}
	kept := lists.Only(b.m.Held(rel.ID), func(o *object.Object) bool { return b.Keeps(o) && !b.CannotPatch.Has(o.ID) })
	workloads := lists.Only(kept, func(o *object.Object) bool { return o.Is(object.LongRunning...) })
	owners := lists.Only(kept, func(o *object.Object) bool { return len(b.m.Children(o)) > 0 })
	return cmp.Or(append(workloads, owners...)...)
}
