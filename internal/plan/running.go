package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// recordsOfLeftRunningLast deletes the records of a release that is left running once all else has succeeded. Until then
// a retry needs them. Afterwards a `helm uninstall` by CDK or Terraform would take the controller away.
func recordsOfLeftRunningLast(b *builder) {
	running := lists.Only(b.releasesByName(), func(rel *release) bool { return b.IsLeftRunning(rel.ID) })
	if len(running) == 0 {
		return
	}
	allElse := b.graph.Marker()
	for _, rel := range running {
		if workload := b.toMarkAsLeftRunning(rel); workload != nil {
			step := patchStep(MarkRunning, workload, rel.stored.LeftRunning())
			marked := b.addChore(task{release: rel, phase: workflow.Resources, steps: []Step{step}})
			b.graph.Link(rel.postDelete, marked, structure)
			b.graph.Link(marked, rel.done, structure)
		}
		b.graph.Link(rel.done, rel.records, structure)
		b.sequence(allElse, rel.records, lastOutReleaseTier, "a release that is left running keeps its records until all else has gone")
	}
	for _, rel := range b.releasesByName() {
		b.graph.Link(rel.done, allElse, structure)
	}
	for _, node := range slices.Sorted(maps.Keys(b.tasks)) {
		if b.tasks[node].release.ID == ident.Cluster {
			b.graph.Link(node, allElse, structure)
		}
	}
}

// toMarkAsLeftRunning is the workload that is yet to get what the records say about the release's controllers, or nil.
func (b *builder) toMarkAsLeftRunning(rel *release) *object.Object {
	held := b.m.Held(rel.ID)
	if !b.IsLeftRunning(rel.ID) || rel.Records == 0 || slices.ContainsFunc(held, helm.WasLeftRunning) {
		return nil
	}
	for _, o := range held {
		if o.Is(object.LongRunning...) && b.Keeps(o) && !b.Refused.Has(o.ID) {
			return o
		}
	}
	return nil
}
