package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// needTiers says how strong each kind of need is.
var needTiers = map[graph.NeedKind]order.Tier{
	graph.Storage: protectionTier, graph.Reference: referenceTier,
	graph.Controller: controllerTier, graph.Access: controllerTier, graph.Driver: controllerTier,
	graph.Conversion: controllerTier, graph.Stage: controllerTier,
}

// beforeNeeds has every object go before all that it needs.
func beforeNeeds(b *builder) {
	for _, o := range b.going {
		for _, need := range b.m.NeedsAndUses(o) {
			why := reason{needTiers[need.Kind], order.Finalizer, func() string { return fmt.Sprintf("its %s %s", o.ID, need.Evidence) }}
			switch {
			case need.Kind == graph.Storage && !b.Deletes(need.Objects[0]): // Kubernetes itself holds it until then
			case need.Kind == graph.Reference && b.takenAlongBy(o, need.Objects[0]):
			case need.Kind != graph.Controller || need.Sure:
				b.need(o, b.needed(need), why)
			case !b.mayNeedAnything(o):
				b.need(o, b.needed(need), reason{doubtTier, order.Evidence, why.text})
			default: // if a cycle costs it the wait for every workload, it still waits for these
				b.link(b.nodes[o], b.needed(need).node, doubtTier, why.text)
			}
			if need.Among != nil { // it may be served by another copy of its operator after all
				b.link(b.nodes[o], b.needed(need.Among).node, why.tier, why.text)
			}
		}
	}
}

// hooksBeforeNeeds has a hook run before what its pod reads and mounts is deleted.
func hooksBeforeNeeds(b *builder) {
	always := func(*release) bool { return true }
	b.eachHook(func(rel *release, hook helm.Hook, event helm.Event) {
		for _, need := range b.m.HookNeeds(hook) {
			why := reason{referenceTier, order.Finalizer, func() string { return fmt.Sprintf("its hook %s %s", hook.ID, need.Evidence) }}
			for _, to := range b.before(rel.hooks(event), rel, b.needed(need), why, always) {
				b.edge(rel, to, why)
			}
		}
	})
}

// beforeNamespacesAndCRDs gives every object its own turn before its Namespace or its CRD goes, which would delete it at once.
func beforeNamespacesAndCRDs(b *builder) {
	for _, o := range b.going {
		for _, enclosure := range b.m.Enclosing(o) {
			if !b.Goes(enclosure) || b.takenAlongBy(o, enclosure) {
				continue
			}
			b.need(o, b.just(enclosure), reason{enclosureTier, order.Evidence, func() string {
				return fmt.Sprintf("its %s would go with %s", o.ID, enclosure.ID)
			}})
		}
	}
}

// beforeOwners keeps an owner outside a release from taking along that release's object before its pre-delete hooks have passed.
func beforeOwners(b *builder) {
	for _, o := range b.going {
		if b.m.Holder(o) == "" || !b.Deletes(o) || len(b.hooksDue(b.releaseOf(o), helm.PreDelete)) == 0 {
			continue
		}
		for _, owner := range b.m.Owners(o) {
			if b.Goes(owner) && b.releaseOf(owner) != b.releaseOf(o) {
				b.need(o, b.just(owner), reason{enclosureTier, order.Evidence, func() string { return fmt.Sprintf("its %s would go with %s", o.ID, owner.ID) }})
			}
		}
	}
}

// takenAlongBy reports whether one delete makes both objects go, so that neither can come first.
func (b *builder) takenAlongBy(o, other *object.Object) bool {
	return slices.ContainsFunc(b.triggersOf(other), func(trigger *object.Object) bool { return slices.Contains(b.triggersOf(o), trigger) })
}
