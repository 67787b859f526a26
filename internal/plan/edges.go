package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// edge is the strongest reason for one release to go before another.
type edge struct {
	// from is the task that the reason names. Only its release is set if the reason names none.
	from task
	to   *release
	why  reason
	// count is how many tasks have a reason of that strength.
	count int
	// whole has all of the later release wait, and workloads only what comes after its custom resources.
	whole, workloads order.Link
}

// edge takes note of one reason for a task's release to go before another.
func (b *builder) edge(from task, to *release, why reason) {
	if to == nil || to == from.release || from.release.ID == ident.Cluster || to.ID == ident.Cluster {
		return
	}
	key := [2]ident.Release{from.release.ID, to.ID}
	e := b.edges[key]
	if e == nil {
		e = &edge{from: from, to: to, why: why}
		b.edges[key] = e
	}
	podsOnly := e.why.podsOnly && why.podsOnly // a stronger reason takes nothing away from a weaker one
	switch {
	case why.strength > e.why.strength:
		e.from, e.why, e.count = from, why, 1
	case why.strength == e.why.strength:
		if e.count++; b.isBetterExample(from.object, e.from.object) {
			e.from, e.why = from, why
		}
	}
	e.why.podsOnly = podsOnly
}

// isBetterExample picks the same object in every run. It prefers one that is deleted to one that is only waited for.
func (b *builder) isBetterExample(o, other *object.Object) bool {
	if o == nil || other == nil {
		return false
	}
	return cmp.Or(cmp.Compare(b.Decisions[o].Verb, b.Decisions[other].Verb), object.Compare(o, other)) < 0
}

// linkReleases adds the edges to the graph, with those of the chart list and of the run's last plan. Of two that are equally
// strong, a cycle keeps the one that more objects ask for, and then the one that has the release that was installed later go first.
func (b *builder) linkReleases() {
	present := func(id ident.Release) bool { return b.releases[id] != nil }
	for _, e := range order.FromList(b.ChartList, present) {
		b.edge(task{release: b.releases[e.From]}, b.releases[e.To], because(structure, e.Strength, "%s", e.Reason))
	}
	for _, e := range b.Earlier {
		if present(e.From) && b.edges[[2]ident.Release{e.From, e.To}] == nil {
			b.edge(task{release: b.releases[e.From]}, b.releases[e.To], because(earlierTier, e.Strength, "%s", e.Reason))
		}
	}
	edges := slices.SortedFunc(maps.Values(b.edges), func(x, y *edge) int {
		return cmp.Or(cmp.Compare(y.count, x.count), compareAge(x.from.release, y.from.release), compareAge(y.to, x.to))
	})
	for _, e := range edges {
		e.whole = b.link(e.after(), e.to.start, e.why.widened().releaseStart, e.why)
	}
	for _, e := range edges {
		e.workloads = b.link(e.after(), e.to.resources, e.why.widened().releaseResources, e.why)
	}
}

// after is the node of the first release that the other waits for.
func (e *edge) after() order.Node {
	if e.why.podsOnly {
		return e.from.release.cleared
	}
	return e.from.release.done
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

// keptEdges lists the edges that hold, and warns of those of the chart list that do not hold in full.
// Where one had to yield, the objects behind it still go in their own order.
func (b *builder) keptEdges() (kept []order.Edge, warnings []report.Note) {
	for _, key := range slices.SortedFunc(maps.Keys(b.edges), func(x, y [2]ident.Release) int { return slices.Compare(x[:], y[:]) }) {
		e := b.edges[key]
		if b.order.Kept(e.workloads) {
			kept = append(kept, order.Edge{From: key[0], To: key[1], Strength: e.why.strength, Reason: e.why.String()})
		}
		if fromList := e.why.strength == order.Needs || e.why.strength == order.ListOrder; fromList && !b.order.Kept(e.whole) {
			warnings = append(warnings, warning(key[0], nil, fmt.Sprintf("does not go wholly before %s, to break a cycle, although %s", key[1], e.why)))
		}
	}
	return kept, warnings
}

// nameWhatHoldsBack says, for each release that can do nothing now, whose task is at the root of its wait.
func (b *builder) nameWhatHoldsBack() {
	for _, rel := range b.byName {
		if root := b.tasks[b.order.Root(rel.records)].release; len(rel.Steps)+len(rel.Waits) == 0 && root != nil && root != rel {
			rel.HeldBy = root.ID
		}
	}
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
