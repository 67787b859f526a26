package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// The tiers, strongest first. In a cycle the link of the weakest tier yields.
const (
	// structure is the phases that no release can do without, and an owner's going before its dependents.
	structure order.Tier = iota
	// storageTier is for what Kubernetes itself enforces: a pod before its claim, and a claim before its volume.
	storageTier
	// These order one object before another.
	controllerTier
	enclosureTier
	uninstallerTier
	referenceTier
	ambiguousTier
	lastOutTier
	// These widen the same reasons: to the other release's workloads, and to all of it.
	beforeResourcesTier
	beforeStartTier
	lastOutReleaseTier
	// phaseTier has a release's custom resources and load balancers go before the rest of it.
	phaseTier
	listTier
	// doubtTier is for a finalizer that may need anything.
	doubtTier
	// wholeReleaseTier has all of a release go before another if one of its objects has to.
	wholeReleaseTier
	// listResourcesTier is what is left of the chart list's order if the later release could not wait as a whole.
	listResourcesTier
	// evidenceTier orders two releases on weak evidence. If that yields, hintTier still orders the objects concerned.
	evidenceTier
	hintTier
	earlierTier
	// guessTier is for a mere possibility, such as what a hook may call. It overrides no other order.
	guessTier
	// clockTier is for what is already being deleted. It only says from when the wait counts against a release's time.
	clockTier
)

// widening says how strongly a reason holds back the rest of the other release.
type widening struct {
	// resources and start are for one task, before that release's workloads and before all of it.
	resources, start order.Tier
	// releaseResources and releaseStart are the same for the task's whole release.
	releaseResources, releaseStart order.Tier
}

func (r reason) widened() widening {
	switch {
	case r.tier == earlierTier:
		return widening{releaseResources: earlierTier, releaseStart: earlierTier}
	case r.strength == order.Finalizer:
		return widening{beforeResourcesTier, beforeStartTier, wholeReleaseTier, wholeReleaseTier}
	case r.strength == order.LastOut && r.podsOnly:
		return widening{lastOutReleaseTier, wholeReleaseTier, lastOutReleaseTier, wholeReleaseTier}
	case r.strength == order.LastOut:
		return widening{lastOutReleaseTier, lastOutReleaseTier, lastOutReleaseTier, lastOutReleaseTier}
	case r.strength == order.Evidence:
		return widening{hintTier, hintTier, evidenceTier, evidenceTier}
	}
	return widening{releaseResources: listResourcesTier, releaseStart: listTier}
}

// maxWidened is the most releases that wait as a whole for one object. If more may be its controller, as when each
// tenant bundles an operator, only their workloads wait. The work would otherwise grow with the square of their number.
const maxWidened = 10

// reason is why one thing goes before another. Its text is worded to follow "A goes before B:".
type reason struct {
	tier     order.Tier
	strength order.Strength
	// podsOnly is set if it is about nothing but pods. Then the first release's records and empty CRDs are not waited
	// for, and the other's custom resources wait only as far as no stronger reason is in the way.
	podsOnly bool
	// format and values are put together only for the few reasons that are shown.
	format string
	values []any
}

func because(tier order.Tier, strength order.Strength, format string, values ...any) reason {
	return reason{tier, strength, strength == order.Evidence, format, values}
}

func (r reason) String() string { return fmt.Sprintf(r.format, r.values...) }

// link has one node come before another, and remembers why.
func (b *builder) link(from, to order.Node, tier order.Tier, why reason) order.Link {
	link := b.graph.Link(from, to, tier)
	if b.reasons != nil {
		b.reasons[link] = why
	}
	return link
}

// before has a task come before a group. As far as no cycle is in the way, the task and the rest of its release
// also come before the other releases that the group is part of.
func (b *builder) before(t task, g *group, why reason) {
	if len(g.releases) == 0 {
		return
	}
	b.link(t.node, g.node, why.tier, why)
	if len(g.releases) > maxWidened {
		return
	}
	for _, to := range g.releases {
		if to == t.release || to.ID == ident.Cluster {
			continue
		}
		b.link(t.node, to.resources, why.widened().resources, why)
		if !b.letsHooksRun(t, to) {
			b.link(t.node, to.start, why.widened().start, why)
		}
		b.edge(t, to, why)
	}
}

// weaklyBefore orders as before does, but is the first to yield in a cycle. Within one release it leaves Helm's order as it is.
func (b *builder) weaklyBefore(t task, g *group, format string, values ...any) {
	if t.release.ID == ident.Cluster || !slices.Equal(g.releases, []*release{t.release}) {
		b.before(t, g, because(hintTier, order.Evidence, format, values...))
	}
}

// sequence has one node come before another for a reason that says nothing about their releases.
func (b *builder) sequence(from, to order.Node, tier order.Tier, format string, values ...any) {
	b.link(from, to, tier, reason{format: format, values: values})
}
