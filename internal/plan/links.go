package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// maxWidened is the most releases that wait as a whole for one object. If more may be its controller, as when each
// tenant bundles an operator, only their workloads wait. The work would otherwise grow with the square of their number.
const maxWidened = 10

// reason is why an object goes before a group.
type reason struct {
	tier     order.Tier
	strength order.Strength
	// text is worded to follow "A goes before B:". It is asked for only if the reason is the strongest between two releases.
	text func() string
}

// link has one node come before another, and remembers why.
func (b *builder) link(from, to order.Node, tier order.Tier, text func() string) order.Link {
	link := b.graph.Link(from, to, tier)
	if b.reasons != nil {
		b.reasons[link] = text
	}
	return link
}

// need has an object go before a group. If that is another release's, then as far as no cycle is in the way the
// object goes before all of that release, and so does the rest of the object's own release.
func (b *builder) need(o *object.Object, g *group, why reason) {
	for _, to := range b.before(b.nodes[o], b.releaseOf(o), g, why, func(to *release) bool { return !b.letsHooksRun(o, to) }) {
		b.edgeFor(o, to, why)
	}
}

// before has a task come before a group, and before the other releases that the group is part of, which it lists.
// It asks whether each one's pre-delete hooks have to wait too.
func (b *builder) before(node order.Node, from *release, g *group, why reason, hooksWait func(*release) bool) (others []*release) {
	if len(g.releases) == 0 {
		return nil
	}
	b.link(node, g.node, why.tier, why.text)
	if len(g.releases) > maxWidened {
		return nil
	}
	resources, start := beforeResourcesTier, beforeStartTier
	if why.strength != order.Finalizer {
		resources, start = releaseTiers[why.strength], releaseTiers[why.strength]
	}
	for _, to := range g.releases {
		if to == from || to.ID == ident.Cluster {
			continue
		}
		b.link(node, to.resources, resources, why.text)
		if hooksWait(to) {
			b.link(node, to.start, start, why.text)
		}
		others = append(others, to)
	}
	return others
}

// hint is need for weak evidence. Between two releases it orders only the releases, and within one it orders nothing.
func (b *builder) hint(o *object.Object, g *group, text func() string) {
	why, from := reason{evidenceTier, order.Evidence, text}, b.releaseOf(o)
	if from.ID == ident.Cluster || len(g.releases) > maxWidened || slices.Contains(g.releases, b.releases[ident.Cluster]) {
		b.need(o, g, why)
		return
	}
	for _, to := range g.releases {
		b.edgeFor(o, to, why)
	}
}

// edge is the strongest reason for one release to go before another.
type edge struct {
	from, to *release
	why      reason
	// count is how many objects have a reason of that strength.
	count int
	// example is the object that the reason names, if any.
	example *object.Object
	// whole has all of the later release wait, and workloads only what comes after its custom resources.
	whole, workloads order.Link
}

var releaseTiers = map[order.Strength]order.Tier{
	order.Finalizer: wholeReleaseTier, order.LastOut: lastOutReleaseTier,
	order.Declared: declaredTier, order.ListOrder: listOrderTier, order.Evidence: evidenceTier,
}

func (b *builder) edge(from, to *release, why reason) {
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
func (b *builder) edgeFor(o *object.Object, to *release, why reason) {
	from := b.releaseOf(o)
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

func (rel *release) alsoAfter(other *release) {
	if !slices.Contains(rel.AlsoAfter, other.ID) {
		rel.AlsoAfter = append(rel.AlsoAfter, other.ID)
	}
}

// linkReleases adds the edges between releases to the graph. Of two that are equally strong, a cycle keeps the one
// that more objects ask for, and then the one that has the release that was installed later go first.
func (b *builder) linkReleases() {
	present := func(id ident.Release) bool { return b.releases[id] != nil }
	for _, e := range order.FromList(b.Declared, present) {
		b.edge(b.releases[e.From], b.releases[e.To], reason{strength: e.Strength, text: func() string { return e.Reason }})
	}
	edges := slices.SortedFunc(maps.Values(b.edges), compareEdges)
	for _, e := range edges {
		e.whole = b.link(e.from.done, e.to.start, releaseTiers[e.why.strength], e.why.text)
	}
	for _, e := range edges {
		tier := releaseTiers[e.why.strength]
		if e.isFromList() {
			tier = listResourcesTier
		}
		e.workloads = b.link(e.from.done, e.to.resources, tier, e.why.text)
	}
	for _, earlier := range b.Earlier {
		key := [2]ident.Release{earlier.From, earlier.To}
		if b.edges[key] == nil && present(earlier.From) && present(earlier.To) {
			e := &edge{from: b.releases[earlier.From], to: b.releases[earlier.To], why: reason{earlierTier, order.Evidence, func() string { return earlier.Reason }}}
			e.whole = b.link(e.from.done, e.to.start, earlierTier, e.why.text)
			e.workloads, b.edges[key] = b.link(e.from.done, e.to.resources, earlierTier, e.why.text), e
		}
	}
}

func (e *edge) isFromList() bool {
	return e.why.strength == order.Declared || e.why.strength == order.ListOrder
}

func compareEdges(x, y *edge) int {
	if by := cmp.Or(cmp.Compare(y.count, x.count), compareAge(x.from, y.from)); by != 0 {
		return by
	}
	return compareAge(y.to, x.to)
}

// compareAge puts the release that was installed later first. Only releases without records can come down to their names.
func compareAge(x, y *release) int {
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
		if b.order.Holds(e.workloads) {
			edges = append(edges, order.Edge{From: e.from.ID, To: e.to.ID, Strength: e.why.strength, Reason: e.why.text()})
		}
	}
	return edges
}

// nameWhatHoldsBack says, for a release that can do nothing now although no edge leads to it, whose task it waits for.
func (b *builder) nameWhatHoldsBack(edges []order.Edge) {
	waiting := sets.New[ident.Release]()
	for _, e := range edges {
		waiting.Insert(e.To)
	}
	roots := map[order.Node]order.Node{}
	var rootOf func(order.Node) order.Node
	rootOf = func(n order.Node) order.Node {
		if _, known := roots[n]; !known {
			roots[n] = n
			if earlier, _, blocked := b.order.Blocker(n); blocked {
				roots[n] = rootOf(earlier)
			}
		}
		return roots[n]
	}
	for _, rel := range b.releasesByName() {
		if len(rel.Steps)+len(rel.Waits) > 0 || waiting.Has(rel.ID) {
			continue
		}
		if root := b.tasks[rootOf(rel.records)].release; root != nil && root != rel {
			rel.alsoAfter(root)
		}
	}
}

func (b *builder) sortedEdges() []*edge {
	return slices.SortedFunc(maps.Values(b.edges), func(x, y *edge) int {
		return cmp.Or(cmp.Compare(x.from.ID, y.from.ID), cmp.Compare(x.to.ID, y.to.ID))
	})
}

func (b *builder) sortedReleases(edges []order.Edge) []*Release {
	ids := slices.Sorted(maps.Keys(b.releases))
	layers := order.Layers(ids, edges)
	slices.SortStableFunc(ids, func(x, y ident.Release) int { return cmp.Compare(layers[x], layers[y]) })
	releases := make([]*Release, len(ids))
	for i, id := range ids {
		releases[i] = b.releases[id].Release
	}
	return releases
}
