package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// beforeOperators has a custom resource without a finalizer go before its operator, which may still tidy up after it.
func beforeOperators(b *builder) {
	for _, o := range b.going {
		if !o.Custom() || b.m.Profile(o).Finalized {
			continue
		}
		if operator := b.m.Operator(o); b.DeleteIsDue(o) && !b.Resisting.Has(o.ID) {
			b.weaklyBefore(b.removal(o), b.needed(operator), "its %s %s", o.ID, operator.Evidence)
		}
	}
}

// beforeClasses has an Ingress, a Gateway, a Service or a claim go before its class, and before what implements that.
func beforeClasses(b *builder) {
	for _, o := range b.going {
		if class := b.m.Find(o.Class); b.Goes(class) {
			b.weaklyBefore(b.removal(o), b.just(class), "its %s uses %s", o.ID, class.ID)
		}
		if implementation := b.m.Implementation(o); implementation != "" && !o.Is(object.IngressClass, object.GatewayClass) {
			implements := func(c *controllers.Controller) bool { return slices.Contains(c.Classes, implementation) }
			b.weaklyBefore(b.removal(o), b.runningAny("class "+implementation, implements), "its %s is of class %s", o.ID, implementation)
		}
	}
}

// beforeDefinitions has an operator go before another release's CRDs that it works with. Most cannot start without them.
func beforeDefinitions(b *builder) {
	for _, w := range b.m.Workloads() {
		if !b.Goes(w.Object) {
			continue
		}
		for _, group := range w.UpdatedGroups() {
			g := b.group("definitions of "+group, func() []*object.Object { return lists.Only(b.m.DefinitionsIn(group), b.DeleteIsDue) })
			b.weaklyBefore(b.removal(w.Object), g, "its %s works with the CRDs of %s", w.ID, group)
		}
	}
}

// beforeControllersOfUnseenObjects goes by a release's manifest where the cluster does not show its objects: their
// kind cannot be listed, or Helm has yet to create them.
func beforeControllersOfUnseenObjects(b *builder) {
	for _, rel := range b.byName {
		installing := b.helmAtWork(rel)
		if !installing && len(b.m.Gaps) == 0 {
			continue
		}
		for _, item := range rel.stored.Items {
			unseen := installing || b.m.GapFor(item.ID.Kind) != nil
			if !item.Current || !unseen {
				continue
			}
			later := b.needed(b.m.OperatorOfKind(item.ID.Kind)).releases
			if item.LoadBalancer {
				later = slices.Concat(later, b.runningAny("load balancers", func(c *controllers.Controller) bool { return len(c.Classes) > 0 }).releases)
			}
			for _, id := range b.m.ReleasesWithCRD(item.ID.Kind) {
				later = append(slices.Clip(later), b.releases[id])
			}
			for _, to := range later {
				b.edge(task{release: rel}, to, because(evidenceTier, order.Evidence, "its manifest has %s", item.ID))
			}
		}
	}
}
