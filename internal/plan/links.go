package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// reason is why an object goes before a group.
type reason struct {
	tier     order.Tier
	strength order.Strength
	// text is worded to follow "A goes before B:". It is asked for only if the reason is the strongest between two releases.
	text func() string
}

// need has an object go before a group. If that is another release's, then as far as no cycle is in the way the
// object goes before all of that release, and so does the rest of the object's own release.
func (b *builder) need(o *object.Object, g *group, why reason) {
	if len(g.units) == 0 {
		return
	}
	b.graph.Link(b.nodes[o], g.node, why.tier)
	from := b.unitOf(o)
	for _, to := range g.units {
		if to == from || to.ID == ident.Cluster {
			continue
		}
		resources, start := beforeResourcesTier, beforeStartTier
		if why.strength != order.Finalizer {
			resources, start = releaseTiers[why.strength], releaseTiers[why.strength]
		}
		b.graph.Link(b.nodes[o], to.resources, resources)
		if !b.letsHooksRun(o, to) {
			b.graph.Link(b.nodes[o], to.start, start)
		}
		b.edgeFor(o, to, why)
	}
}

// needWorkload has an object go before all that a workload needs in order to work on it.
func (b *builder) needWorkload(o *object.Object, w *graph.Workload, why reason) {
	b.need(o, b.running(w), why)
	b.need(o, b.admitting(w, o.ID.Namespace), why)
}

// hint is need for weak evidence. Between two releases it orders only the releases, and within one it orders nothing.
func (b *builder) hint(o *object.Object, g *group, text func() string) {
	why, from := reason{evidenceTier, order.Evidence, text}, b.unitOf(o)
	if from.ID == ident.Cluster || slices.Contains(g.units, b.units[ident.Cluster]) {
		b.need(o, g, why)
		return
	}
	for _, to := range g.units {
		b.edgeFor(o, to, why)
	}
}

// edge is the strongest reason for one release to go before another.
type edge struct {
	from, to *unit
	why      reason
	// count is how many objects have a reason of that strength.
	count int
	// example is the object that the reason names, if any.
	example *object.Object
	link    order.Link
}

var releaseTiers = map[order.Strength]order.Tier{
	order.Finalizer: wholeReleaseTier, order.LastOut: lastOutReleaseTier,
	order.Declared: declaredTier, order.ListOrder: listOrderTier, order.Evidence: evidenceTier,
}

func (b *builder) edge(from, to *unit, why reason) {
	switch {
	case from == nil, to == nil, from == to, to.ID == ident.Cluster:
		return
	case from.ID == ident.Cluster:
		to.alsoAfter(from)
		return
	}
	key := [2]ident.Release{from.ID, to.ID}
	switch e := b.edges[key]; {
	case e == nil || why.strength > e.why.strength:
		b.edges[key] = &edge{from: from, to: to, why: why, count: 1}
	case why.strength == e.why.strength:
		e.count++
	}
}

// edgeFor is edge for one object's sake. Of equally strong reasons it keeps the wording of the same one in every run,
// and prefers an object that is deleted to one that is only waited for.
func (b *builder) edgeFor(o *object.Object, to *unit, why reason) {
	from := b.unitOf(o)
	b.edge(from, to, why)
	e := b.edges[[2]ident.Release{from.ID, to.ID}]
	switch {
	case e == nil, e.why.strength != why.strength:
	case e.count == 1:
		e.example = o
	case e.example != nil && cmp.Or(cmp.Compare(b.Decisions[o].Verb, b.Decisions[e.example].Verb), object.Compare(o, e.example)) < 0:
		e.example, e.why.text = o, why.text
	}
}

func (u *unit) alsoAfter(other *unit) {
	if !slices.Contains(u.AlsoAfter, other.ID) {
		u.AlsoAfter = append(u.AlsoAfter, other.ID)
	}
}

// linkReleases adds the edges between releases to the graph. Of two that are equally strong, a cycle keeps the one
// that more objects ask for, and then the one that has the release that was installed later go first.
func (b *builder) linkReleases() {
	present := func(id ident.Release) bool { return b.units[id] != nil }
	for _, e := range order.FromList(b.Declared, present) {
		b.edge(b.units[e.From], b.units[e.To], reason{strength: e.Strength, text: func() string { return e.Reason }})
	}
	for _, e := range slices.SortedFunc(maps.Values(b.edges), compareEdges) {
		e.link = b.graph.Link(e.from.done, e.to.start, releaseTiers[e.why.strength])
	}
	for _, earlier := range b.Earlier {
		key := [2]ident.Release{earlier.From, earlier.To}
		if b.edges[key] == nil && present(earlier.From) && present(earlier.To) {
			e := &edge{from: b.units[earlier.From], to: b.units[earlier.To], why: reason{earlierTier, order.Evidence, func() string { return earlier.Reason }}}
			e.link, b.edges[key] = b.graph.Link(e.from.done, e.to.start, earlierTier), e
		}
	}
}

func compareEdges(x, y *edge) int {
	if by := cmp.Or(cmp.Compare(y.count, x.count), compareAge(x.from, y.from)); by != 0 {
		return by
	}
	return compareAge(y.to, x.to)
}

// compareAge puts the release that was installed later first. Only releases without records can come down to their names.
func compareAge(x, y *unit) int {
	if by := y.stored.Installed().Compare(x.stored.Installed()); by != 0 {
		return by
	}
	if by := cmp.Compare(min(x.Records, 1), min(y.Records, 1)); by != 0 || x.Records == 0 {
		return cmp.Or(by, cmp.Compare(x.ID, y.ID))
	}
	return cmp.Compare(x.stored.Records[0].UID, y.stored.Records[0].UID)
}

// keptEdges lists the edges that hold. Where one had to yield, the objects behind it still go in their own order.
func (b *builder) keptEdges() []order.Edge {
	var edges []order.Edge
	for _, e := range b.sortedEdges() {
		if b.order.Holds(e.link) {
			edges = append(edges, order.Edge{From: e.from.ID, To: e.to.ID, Strength: e.why.strength, Reason: e.why.text()})
		} else if e.why.tier > structure && e.why.tier <= lastOutTier {
			e.to.alsoAfter(e.from)
		}
	}
	return edges
}

func (b *builder) sortedEdges() []*edge {
	return slices.SortedFunc(maps.Values(b.edges), func(x, y *edge) int {
		return cmp.Or(cmp.Compare(x.from.ID, y.from.ID), cmp.Compare(x.to.ID, y.to.ID))
	})
}

func (b *builder) sortedReleases(edges []order.Edge) []*Release {
	ids := slices.Sorted(maps.Keys(b.units))
	layers := order.Layers(ids, edges)
	slices.SortStableFunc(ids, func(x, y ident.Release) int { return cmp.Compare(layers[x], layers[y]) })
	releases := make([]*Release, len(ids))
	for i, id := range ids {
		releases[i] = b.units[id].Release
	}
	return releases
}
