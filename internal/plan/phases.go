package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// placeObjects puts every object that goes between two of its release's nodes.
func (b *builder) placeObjects() {
	for _, o := range b.going {
		for _, trigger := range b.triggersOf(o) {
			if b.nodes[trigger] != b.nodes[o] {
				b.graph.Link(b.nodes[trigger], b.nodes[o], structure)
			}
		}
		from, to := b.bounds(o)
		if to != nil {
			b.graph.Link(b.nodes[o], *to, structure)
		}
		switch {
		case b.detachesFirst(o):
		case b.DeleteIsDue(o):
			b.graph.Link(from, b.nodes[o], structure)
		case len(b.triggersOf(o)) == 0:
			b.graph.Link(from, b.nodes[o], clockTier)
		}
		for _, owner := range b.Decisions[o].After {
			if b.Goes(owner) && b.DeleteIsDue(o) {
				b.graph.Link(b.nodes[owner], b.nodes[o], structure)
			}
		}
		if rel := b.releaseOf(o); o.Is(object.Namespace) {
			rel.cleared = rel.done
		}
		if b.goesBeforeWorkloads(o) {
			b.graph.Link(b.nodes[o], b.releaseOf(o).resources, phaseTier)
		}
	}
}

// bounds gives the node that an object comes after, and the one that it comes before, if any.
func (b *builder) bounds(o *object.Object) (from order.Node, to *order.Node) {
	rel := b.releaseOf(o)
	if rel.ID == ident.Cluster {
		return b.prepared, nil
	}
	switch phase := b.phaseOf(o); {
	case b.isVanishingCRD(o) && len(b.hooksDue(rel, helm.PostDelete)) == 0:
		return rel.preDelete, &rel.records
	case phase == workflow.OwnResources, phase == workflow.Resources && !b.DeleteIsDue(o):
		return rel.preDelete, &rel.postDelete
	case phase == workflow.Resources:
		return rel.resources, &rel.postDelete
	case rel.LeftRunning:
		return rel.records, nil
	case b.goesWithRecords(o):
		return rel.records, &rel.done
	}
	return rel.postDelete, &rel.records
}

// isVanishingCRD holds for a deleted CRD that takes nothing along and needs no controller. The API server takes seconds
// over many of those, and only the records have to wait for that.
func (b *builder) isVanishingCRD(o *object.Object) bool {
	if !o.Is(object.CRD) || !o.Terminating() || b.m.Profile(o).Finalized {
		return false
	}
	return len(b.m.TakesAlong(o)) == 0 && b.m.GapInside(o) == nil
}

// goesWithRecords reports whether an object is a record, the Namespace that holds the records, or goes with one of those.
func (b *builder) goesWithRecords(o *object.Object) bool {
	own := object.Namespace.Object("", b.releaseOf(o).ID.Namespace())
	return slices.ContainsFunc(append([]*object.Object{o}, b.triggersOf(o)...), func(x *object.Object) bool {
		return x.ID == own || b.Why(x) == policy.Record
	})
}

// triggersOf lists the objects whose deletes, yet to be sent, make an object go: itself, an owner, its Namespace or its CRD.
// It is empty for an object that is already on its way.
func (b *builder) triggersOf(o *object.Object) []*object.Object {
	if triggers, known := b.triggers[o]; known || !b.Goes(o) || o.Terminating() {
		return triggers
	}
	b.triggers[o] = nil // owner references can form a cycle
	var triggers []*object.Object
	if b.DeleteIsDue(o) {
		triggers = append(triggers, o)
	}
	for _, via := range b.Decisions[o].Via {
		triggers = lists.Add(triggers, b.triggersOf(via)...)
	}
	b.triggers[o] = triggers
	return triggers
}

// phaseOf is the phase of its release in which an object goes. One that goes with others does so in the latest of theirs.
func (b *builder) phaseOf(o *object.Object) workflow.Phase {
	if b.releaseOf(o).ID == ident.Cluster {
		return workflow.Strays
	}
	// A webhook configuration is known to be the release's only for as long as the Service that it calls is there.
	if b.Why(o) == policy.Registration {
		if service := b.m.Find(o.Backends[0].Service); b.Goes(service) && b.phaseOf(service) == workflow.OwnResources {
			return workflow.OwnResources
		}
	}
	triggers := b.triggersOf(o)
	if len(triggers) == 0 {
		return b.ownPhase(o)
	}
	phase := workflow.OwnResources
	for _, trigger := range triggers {
		if later := b.ownPhase(trigger); phase.Before(later) {
			phase = later
		}
	}
	return phase
}

func (b *builder) ownPhase(o *object.Object) workflow.Phase {
	item, _ := b.m.Item(o)
	switch rel := b.releaseOf(o); {
	case o.Is(object.Namespace) && b.needsOwnRelease(o):
	case o.Is(object.Namespace), b.Why(o) == policy.Record:
		return workflow.Records
	case rel.stored != nil && o.HasAnnotation(helm.MarkAnnotation) && rel.stored.MarkOf(o).Event == helm.PostDelete:
		return workflow.PostDeleteHooks
	case o.Custom(), item.LoadBalancer, b.m.Profile(o).LoadBalancer:
		return workflow.OwnResources
	case o.Is(object.Pod) && o.HasCustomOwner():
		return workflow.OwnResources
	}
	return workflow.Resources
}

// needsOwnRelease reports whether a Namespace has a finalizer that its own release serves from another namespace.
// It then cannot wait until the end, as others do, unless the release's records are in it.
func (b *builder) needsOwnRelease(namespace *object.Object) bool {
	rel := b.releaseOf(namespace)
	if namespace.ID.Name == rel.ID.Namespace() {
		return false
	}
	holdsHook := slices.ContainsFunc(b.hooksDue(rel, helm.PostDelete), func(hook helm.Hook) bool { return hook.ID.Namespace == namespace.ID.Name })
	servesFromOutside := func(w *graph.Workload) bool {
		return b.m.Home(w.Object) == rel.ID && w.ID.Namespace != namespace.ID.Name
	}
	return slices.ContainsFunc(b.m.Needs(namespace), func(need *graph.Need) bool {
		return (need.Sure || !holdsHook) && slices.ContainsFunc(need.Workloads, servesFromOutside) // a guess is no reason to take its namespace from a hook
	})
}

// goesBeforeWorkloads reports whether an object goes while its release's pods still run. One that is put back, and needs
// no controller in order to go, does not. It may be those very pods that put it back.
func (b *builder) goesBeforeWorkloads(o *object.Object) bool {
	if b.phaseOf(o) != workflow.OwnResources || b.ownPhase(o) != workflow.OwnResources {
		return false
	}
	profile := b.m.Profile(o)
	return profile.Finalized || profile.LoadBalancer || !b.Resisting.Has(o.ID)
}
