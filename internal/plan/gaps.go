package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// holdForGaps goes on waiting for the dependents of deleted objects, although their kind can no longer be listed.
// It also holds back a Namespace or a CRD in which such a kind could hide something, and a resource that it could refer to.
func holdForGaps(b *builder) {
	for _, awaited := range b.AwaitedEarlier {
		gap := b.m.GapFor(awaited.Kind)
		if gap == nil || gap.Cause.Code == report.WebhookFailed {
			continue
		}
		if rel := b.releases[awaited.Release]; rel != nil && rel.ID != ident.Cluster {
			b.graph.Link(b.addWait(rel, waitOut(gap.Cause)), rel.records, structure)
		} else {
			b.addWait(b.release(ident.Cluster), waitOut(gap.Cause))
		}
	}
	for _, o := range b.going {
		if gap, risk := b.gapThatHolds(o); gap != nil && b.DeleteIsDue(o) {
			node := b.addWait(b.releaseOf(o), waitOut(*report.About(o.ID, gap.Cause.Code, risk+" something that has to stay. "+gap.Cause.Detail)))
			from, _ := b.bounds(o)
			b.graph.Link(from, node, structure)
			b.graph.Link(node, b.nodes[o], structure)
		}
	}
}

// gapThatHolds finds a gap that has to close before an object is deleted, and says what the object may have to do with the hidden ones.
func (b *builder) gapThatHolds(o *object.Object) (gap *graph.Gap, risk string) {
	for i, gap := range b.m.Gaps {
		operatorIsDown := gap.Cause.Code == report.WebhookFailed && gap.Kind.Group == o.ID.Kind.Group
		if operatorIsDown && b.mayNeedAnything(o) && len(b.toStrip(o)) == 0 {
			return &b.m.Gaps[i], "may be in use by"
		}
	}
	return b.m.GapInside(o), "may hold"
}

// beforeConversionWebhooks keeps a conversion webhook until each release that declares its kind has got past its custom
// resources. Until that release's journal says so, a new plan has to be able to see that they have gone.
func beforeConversionWebhooks(b *builder) {
	for _, rel := range b.byName {
		if !rel.stored.Journal.Phase.Before(workflow.Resources) {
			continue
		}
		for _, item := range rel.stored.Items {
			if crd := b.m.Definition(item.ID.Kind); crd != nil && len(crd.Backends) > 0 {
				b.sequence(rel.resources, b.needed(b.m.Serving(crd.Backends[0].Service)).node, referenceTier, "without that conversion webhook, nobody could see that its %s has gone", item.ID)
			}
		}
	}
}

// Awaited lists the custom kinds of the objects that go with their owners. It includes those of earlier plans that cannot be seen now.
func (p Plan) Awaited() []workflow.Awaited {
	b := p.b
	kinds := lists.Only(b.AwaitedEarlier, func(a workflow.Awaited) bool { return b.m.GapFor(a.Kind) != nil })
	for _, o := range b.Going {
		if decision := b.Decisions[o]; o.Custom() && len(o.Owners) > 0 && decision.Reason.Code != policy.GoesWithHolder {
			kinds = lists.Add(kinds, workflow.Awaited{Release: decision.Release, Kind: o.ID.Kind})
		}
	}
	return kinds
}

// hiddenPart says why some of a release's objects, their pods, or its operator's objects cannot be seen. Otherwise it is nil.
func (b *builder) hiddenPart(rel *release) *report.Cause {
	for _, gap := range b.m.Gaps {
		// The release's own conversion webhook goes with its resources, after all that needed it was checked.
		// That of a release that is left running may be evicted by the last drain.
		checked := !rel.stored.Journal.Phase.Before(workflow.Resources) || b.m.WasLeftRunning(rel.ID)
		if gap.Cause.Code == report.WebhookFailed && checked {
			continue
		}
		hidden := slices.ContainsFunc(rel.stored.Items, func(item helm.Item) bool {
			hidesItsPods := gap.Hides(object.Pod) && slices.Contains(object.RunsPods, item.ID.Kind)
			return hidesItsPods || gap.Hides(item.ID.Kind)
		})
		if hidden || slices.ContainsFunc(b.m.HiddenNeed(gap).Objects, func(o *object.Object) bool { return b.m.Home(o) == rel.ID }) {
			return &gap.Cause
		}
	}
	return nil
}
