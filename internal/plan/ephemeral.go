package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// This file holds what the Ephemeral setting changes in a plan.

// abandoned lists the finalizers of a load balancer or a node that are not waited for, because their controller is down.
// The check for leftovers then does their work in AWS.
func (b *builder) abandoned(o *object.Object) (states []finalizerState) {
	if !b.Settings.Ephemeral || !b.Goes(o) {
		return nil
	}
	for _, cleanup := range b.m.Profile(o).Cleanups {
		if cleanup.Finalizer == "" || !cleanup.RemovableInAWS() {
			continue
		}
		if s := b.stateOf(o, cleanup); s.down() {
			s.finalizer = cleanup.Finalizer
			states = append(states, s)
		}
	}
	return states
}

// abandonedWebhooksFirst deletes such a controller's webhooks before anything else. They would refuse the removal of its finalizers.
func abandonedWebhooksFirst(b *builder) {
	down := map[string]bool{}
	for _, o := range b.Going {
		for _, s := range b.abandoned(o) {
			down[s.controller] = true
		}
	}
	callsOne := func(backend object.Backend) bool {
		return slices.ContainsFunc(b.m.Serving(backend.Service).Workloads, func(w *graph.Workload) bool { return down[b.m.Name(w)] && w.Pod.Ready == 0 })
	}
	for _, o := range b.m.OfKind(object.ValidatingWebhooks, object.MutatingWebhooks) {
		if len(down) > 0 && b.DeleteIsDue(o) && slices.ContainsFunc(o.Backends, callsOne) {
			b.graph.Link(b.addStep(b.deleteStep(o)), b.prepared, structure)
		}
	}
}

// keptHandles lists the volumes and snapshots that Ephemeral must not delete in AWS: those that are kept, or whose claim stays.
func (b *builder) keptHandles() (handles []string) {
	if !b.Settings.Ephemeral {
		return nil
	}
	if slices.ContainsFunc(b.m.Gaps, func(gap graph.Gap) bool {
		return gap.Hides(object.PVC) || slices.ContainsFunc(controllers.Volumes, gap.Hides)
	}) {
		return []string{workflow.EveryVolume}
	}
	for _, volume := range b.m.OfKind(controllers.Volumes...) {
		claim := b.m.BoundTo(volume)
		claimStays := claim != nil && !b.Goes(claim) && !claim.Terminating()
		if claimStays || b.Keeps(volume) {
			handles = append(handles, volume.Storage.Handle)
		}
	}
	return handles
}
