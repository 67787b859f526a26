package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// holdForGaps holds back whatever could hide behind a kind that cannot be listed. All else goes on.
func holdForGaps(b *builder) {
	if len(b.m.Gaps) == 0 {
		return
	}
	for _, u := range b.releases() {
		if cause := b.hiddenPart(u); cause != nil {
			b.graph.Link(b.addWait(u, waitOut(*cause)), u.start, structure)
		}
	}
	for _, awaited := range b.AwaitedEarlier {
		if gap := b.m.GapFor(awaited.Kind); gap != nil && gap.Cause.Code != report.WebhookFailed {
			b.holdForAwaited(awaited.Release, gap.Cause)
		}
	}
	for _, o := range b.going {
		if !object.CascadesDelete(o.ID.Kind) || !b.toBeDeleted(o) {
			continue
		}
		if gap := b.m.GapInside(o); gap != nil {
			node := b.addWait(b.unitOf(o), waitOut(*causeFor(gap.Cause.Code, o, "may hold something that has to stay. "+gap.Cause.Detail)))
			from, _ := b.bounds(o)
			b.graph.Link(from, node, structure)
			b.graph.Link(node, b.nodes[o], structure)
		}
	}
}

// holdForAwaited goes on waiting for the dependents of deleted objects, although their kind can no longer be listed.
func (b *builder) holdForAwaited(id ident.Release, cause report.Cause) {
	if u := b.units[id]; u != nil && id != ident.Cluster {
		b.graph.Link(b.addWait(u, waitOut(cause)), u.records, structure)
	} else {
		b.addWait(b.unit(ident.Cluster), waitOut(cause))
	}
}

// Awaited lists the custom kinds of the objects that go with their owners. It includes those of earlier plans that cannot be seen now.
func (p Plan) Awaited() []workflow.Awaited {
	b := p.b
	kinds := slices.DeleteFunc(slices.Clone(b.AwaitedEarlier), func(a workflow.Awaited) bool { return b.m.GapFor(a.Kind) == nil })
	for _, o := range b.Going {
		if decision := b.Decisions[o]; o.Custom() && len(o.Owners) > 0 && decision.Reason.Code != policy.GoesWithHolder {
			if awaited := (workflow.Awaited{Release: decision.Unit, Kind: o.ID.Kind}); !slices.Contains(kinds, awaited) {
				kinds = append(kinds, awaited)
			}
		}
	}
	return kinds
}

// hiddenPart says why some of a release's objects, their pods, or its operator's objects cannot be seen. Otherwise it is nil.
func (b *builder) hiddenPart(u *unit) *report.Cause {
	for _, gap := range b.m.Gaps {
		// The release's own conversion webhook goes with its resources, after all that needed it was checked.
		if gap.Cause.Code == report.WebhookFailed && !u.stored.Journal.Phase.Before(workflow.Resources) {
			continue
		}
		hidden := slices.ContainsFunc(u.stored.Items, func(item helm.Item) bool {
			hidesItsPods := gap.Hides(object.Pod) && slices.Contains(podKinds, item.ID.Kind)
			return hidesItsPods || gap.Hides(item.ID.Kind)
		})
		if hidden || b.operates(u, gap) || b.balances(u, gap.Kind) || b.drives(u, gap) {
			return &gap.Cause
		}
	}
	return nil
}

// operates reports whether a release runs the operator of a hidden kind. It ships the CRD, or it works with a CRD that no
// other operator ships.
func (b *builder) operates(u *unit, gap graph.Gap) bool {
	kind := gap.Kind
	workloads, shippers := b.m.WorkloadsOf(u.ID), b.m.Shippers(kind)
	if slices.Contains(shippers, u.ID) {
		return len(workloads) > 0
	}
	if gap.Cause.Code == report.WebhookFailed { // if the webhook has gone, so has the release that really was its operator
		return len(workloads) > 0 && b.converts(u, kind)
	}
	shippedWithOperator := slices.ContainsFunc(shippers, func(id ident.Release) bool { return len(b.m.WorkloadsOf(id)) > 0 })
	if shippedWithOperator || b.m.Definition(kind) == nil {
		return false
	}
	return slices.ContainsFunc(workloads, func(w *graph.Workload) bool { return slices.Contains(w.UpdatedGroups(), kind.Group) })
}

// converts reports whether a release holds the Service of a kind's conversion webhook.
func (b *builder) converts(u *unit, kind ident.Kind) bool {
	crd := b.m.Definition(kind)
	return crd != nil && slices.ContainsFunc(crd.Backends, func(backend object.Backend) bool {
		service := b.m.Find(backend.Service)
		return service != nil && b.m.Home(service) == u.ID
	})
}

// balances reports whether a release runs a known controller that makes load balancers for a kind.
func (b *builder) balances(u *unit, kind ident.Kind) bool {
	isBalancer := func(need controllers.Need) bool { return need.LoadBalancer && need.Kind == kind.String() }
	for _, w := range b.m.WorkloadsOf(u.ID) {
		for _, c := range w.Runs {
			if slices.ContainsFunc(c.Needs, isBalancer) {
				return true
			}
		}
	}
	return false
}

// drives reports whether a release runs a CSI driver, while the claims, volumes or pods that may need it are hidden.
func (b *builder) drives(u *unit, gap graph.Gap) bool {
	if !slices.ContainsFunc([]ident.Kind{object.PVC, object.PV, object.Pod}, gap.Hides) {
		return false
	}
	if slices.ContainsFunc(u.stored.Items, func(item helm.Item) bool { return item.ID.Kind == object.CSIDriver }) {
		return true
	}
	return slices.ContainsFunc(b.m.WorkloadsOf(u.ID), func(w *graph.Workload) bool {
		return len(w.Pod.Plugins) > 0 || slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return len(c.Drivers) > 0 })
	})
}
