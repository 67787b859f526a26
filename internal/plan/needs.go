package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// needTiers says how strong each kind of need is.
var needTiers = map[graph.NeedKind]order.Tier{
	graph.Storage: storageTier, graph.Reference: referenceTier,
	graph.Controller: controllerTier, graph.Access: controllerTier, graph.Driver: controllerTier,
	graph.Conversion: controllerTier, graph.Stage: controllerTier,
}

// beforeNeeds has every object go before all that it needs.
func beforeNeeds(b *builder) {
	for _, o := range b.going {
		for _, need := range b.m.NeedsAndUses(o) {
			why := because(needTiers[need.Kind], order.Finalizer, "its %s %s", o.ID, need.Evidence)
			if need.Ambiguous {
				why.tier = ambiguousTier
			}
			if !need.Sure && need.Kind == graph.Controller {
				why = because(doubtTier, order.Evidence, why.format, why.values...)
			}
			switch {
			case need.Kind == graph.Storage && !b.DeleteIsDue(need.Objects[0]): // Kubernetes itself holds it until then
			case need.Kind == graph.Reference && b.goTogether(o, need.Objects[0]):
			case b.needsOnlyTheObjects(o, need):
				b.link(b.nodes[o], b.needed(need).node, why.tier, why)
			default:
				b.before(b.removal(o), b.needed(need), why)
			}
			if copies := need.ForAnyCopy(); copies != need { // another copy of its operator may serve it after all
				b.link(b.nodes[o], b.needed(copies).node, why.tier, why)
			}
		}
	}
}

// needsOnlyTheObjects reports whether a need that is not sure says nothing about the rest of the other release.
// An unknown finalizer holds back every workload anyway, and a stray Ingress has no use for more than its Services.
func (b *builder) needsOnlyTheObjects(o *object.Object, need *graph.Need) bool {
	switch {
	case need.Sure:
		return false
	case need.Kind == graph.Controller:
		return b.mayNeedAnything(o)
	}
	return need.Kind == graph.Reference && o.Is(object.Ingress) && b.releaseOf(o).ID == ident.Cluster
}

// hooksBeforeNeeds has a release's hooks run before what any of them needs is deleted. That includes one that has
// passed, since a later hook may be waiting for the resource that it made.
func hooksBeforeNeeds(b *builder) {
	for _, rel := range b.byName {
		for _, event := range deleteEvents {
			if len(b.hooksDue(rel, event)) == 0 {
				continue
			}
			for _, hook := range rel.stored.HooksOf(event) {
				b.hookBeforeNeeds(b.tasks[rel.hooks(event)], hook)
			}
		}
	}
}

// hookBeforeNeeds holds back the rest of another release only for a driver, a claim or an operator. For a mere Secret or
// a guess it does not, since the hook may be waiting for something else in that release to go.
func (b *builder) hookBeforeNeeds(t task, hook helm.Hook) {
	for _, need := range b.m.HookNeeds(hook) {
		why := because(referenceTier, order.Finalizer, "its hook %s %s", hook.ID, need.Evidence)
		if need.Kind == graph.Reference {
			b.link(t.node, b.needed(need).node, why.tier, why)
		} else {
			b.before(t, b.needed(need), why)
		}
	}
	for _, need := range b.m.HookMayUse(hook) {
		b.sequence(t.node, b.needed(need).node, guessTier, "its hook %s %s", hook.ID, need.Evidence)
	}
}

// beforeWhatTakesItAlong gives every object its own turn before its Namespace or its CRD goes, which would delete it at once.
// The same holds for an owner outside its release, for as long as that release has pre-delete hooks to run.
// A volume cannot go before its claim, so only those hooks do.
func beforeWhatTakesItAlong(b *builder) {
	for _, o := range b.going {
		rel, above := b.releaseOf(o), b.m.Enclosing(o)
		if b.m.Holder(o) != "" && b.DeleteIsDue(o) && len(b.hooksDue(rel, helm.PreDelete)) > 0 {
			above = append(above, lists.Except(b.m.Owners(o), func(owner *object.Object) bool { return b.releaseOf(owner) == rel })...)
			if claim := b.m.BoundTo(o); o.Storage.GoesWithClaim() {
				b.sequence(rel.preDelete, b.just(claim).node, enclosureTier, "its %s would go with that claim", o.ID)
			}
		}
		for _, other := range above {
			if b.Goes(other) && !b.goTogether(o, other) {
				b.before(b.removal(o), b.just(other), because(enclosureTier, order.Evidence, "its %s would go with %s", o.ID, other.ID))
			}
		}
	}
}

// goTogether reports whether one delete makes both objects go, so that neither can come first.
func (b *builder) goTogether(o, other *object.Object) bool {
	return slices.ContainsFunc(b.triggersOf(other), func(trigger *object.Object) bool { return slices.Contains(b.triggersOf(o), trigger) })
}
