package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// recordsOfLeftRunningLast deletes the records of a release that is left running once all else has succeeded. Until then
// a retry needs them. Afterwards a `helm uninstall` by CDK or Terraform would take the controller away.
func recordsOfLeftRunningLast(b *builder) {
	running := slices.DeleteFunc(b.releases(), func(u *unit) bool { return !b.IsLeftRunning(u.ID) })
	if len(running) == 0 {
		return
	}
	allElse := b.graph.Marker()
	for _, u := range running {
		if workload := b.toMarkAsLeftRunning(u); workload != nil {
			step := patchStep(MarkRunning, workload, u.stored.LeftRunning())
			marked := b.addChore(u, workflow.Resources, func(u *unit) { u.Steps = append(u.Steps, step) })
			b.graph.Link(u.postDelete, marked, structure)
			b.graph.Link(marked, u.done, structure)
		}
		b.graph.Link(u.done, u.records, structure)
		b.link(allElse, u.records, lastOutReleaseTier, func() string { return "a release that is left running keeps its records until all else has gone" })
	}
	for _, u := range b.releases() {
		b.graph.Link(u.done, allElse, structure)
	}
	for _, node := range slices.Sorted(maps.Keys(b.tasks)) {
		if b.tasks[node].unit.ID == ident.Cluster {
			b.graph.Link(node, allElse, structure)
		}
	}
}

// toMarkAsLeftRunning is the workload that is yet to get what the records say about the release's controllers, or nil.
func (b *builder) toMarkAsLeftRunning(u *unit) *object.Object {
	held := b.m.Held(u.ID)
	if !b.IsLeftRunning(u.ID) || u.Records == 0 || slices.ContainsFunc(held, helm.WasLeftRunning) {
		return nil
	}
	for _, o := range held {
		if o.Is(object.LongRunning...) && b.Keeps(o) && !b.Refused.Has(o.ID) {
			return o
		}
	}
	return nil
}
