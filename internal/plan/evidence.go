package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// beforeOperators has a custom resource without a finalizer go before its operator, which may still tidy up after it.
func beforeOperators(b *builder) {
	for _, o := range b.going {
		if !o.Custom() || b.m.Traits(o).Finalized {
			continue
		}
		if !b.toBeDeleted(o) || b.Resisting.Has(o.ID) {
			continue
		}
		for _, c := range b.ownOperators(o) {
			b.hint(o, b.running(c.Workload), func() string { return fmt.Sprintf("it has %s, and %s %s", o.ID, b.m.Name(c.Workload), c.Evidence) })
		}
	}
}

// ownOperators leaves out the operators that merely use a kind, as many use cert-manager's Certificates, if one stands
// out as its own: it ships the CRD, or else is in the object's release.
func (b *builder) ownOperators(o *object.Object) []graph.Candidate {
	candidates := b.m.Operators(o)
	for _, standsOut := range []func(graph.Candidate) bool{
		func(c graph.Candidate) bool { return c.Evidence == graph.ShipsCRD },
		func(c graph.Candidate) bool { return b.m.Home(o) != "" && b.m.Home(c.Object) == b.m.Home(o) },
	} {
		if slices.ContainsFunc(candidates, standsOut) {
			return slices.DeleteFunc(slices.Clone(candidates), func(c graph.Candidate) bool { return !standsOut(c) })
		}
	}
	return candidates
}

// beforeClasses has an Ingress, a Gateway, a Service or a claim go before its class, and before what implements that.
func beforeClasses(b *builder) {
	for _, o := range b.going {
		if class := b.m.Find(o.Class); b.Goes(class) {
			b.hint(o, b.just(class), func() string { return fmt.Sprintf("its %s uses %s", o.ID, class.ID) })
		}
		if implementation := b.m.Implementation(o); implementation != "" && !o.Is(object.IngressClass, object.GatewayClass) {
			b.hint(o, b.implementing(implementation), func() string { return fmt.Sprintf("its %s is of class %s", o.ID, implementation) })
		}
	}
}

// beforeDefinitions has an operator go before another release's CRDs that it works with. Most cannot start without them.
func beforeDefinitions(b *builder) {
	byGroup := map[string][]*object.Object{}
	for _, crd := range b.m.OfKind(object.CRD) {
		if _, group, _ := strings.Cut(crd.ID.Name, "."); b.toBeDeleted(crd) {
			byGroup[group] = append(byGroup[group], crd)
		}
	}
	for _, w := range b.m.Workloads() {
		if len(byGroup) == 0 || !b.Goes(w.Object) {
			continue
		}
		for _, group := range w.UpdatedGroups() {
			g := b.group("definitions of "+group, func() []*object.Object { return byGroup[group] })
			b.hint(w.Object, g, func() string { return fmt.Sprintf("its %s works with the CRDs of %s", w.ID, group) })
		}
	}
}

// beforeControllersOfUnseenObjects goes by a release's manifest where the cluster does not show its objects: their
// kind cannot be listed, or Helm has yet to create them.
func beforeControllersOfUnseenObjects(b *builder) {
	for _, u := range b.releases() {
		installing := b.helmAtWork(u)
		if !installing && len(b.m.Gaps) == 0 {
			continue
		}
		for _, item := range u.stored.Items {
			unseen := installing || b.m.GapFor(item.ID.Kind) != nil
			if !item.Current || !unseen {
				continue
			}
			why := reason{evidenceTier, order.Evidence, func() string { return fmt.Sprintf("its manifest has %s", item.ID) }}
			for _, to := range b.possibleControllers(item.ID.Kind, item.LoadBalancer) {
				b.edge(u, to, why)
			}
		}
	}
}

func (b *builder) possibleControllers(kind ident.Kind, loadBalancer bool) []*unit {
	var units []*unit
	if loadBalancer {
		units = b.runningAny("load balancers", func(c *controllers.Controller) bool { return len(c.Classes) > 0 }).units
	}
	if object.BuiltIn(kind) {
		return units
	}
	for _, id := range b.m.Shippers(kind) {
		units = append(slices.Clip(units), b.units[id])
	}
	for _, w := range b.updaters(kind.Group) {
		units = slices.Concat(units, b.running(w).units)
	}
	return units
}

func (b *builder) updaters(group string) []*graph.Workload {
	return slices.DeleteFunc(slices.Clone(b.m.Workloads()), func(w *graph.Workload) bool { return !slices.Contains(w.UpdatedGroups(), group) })
}
