package order

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// FromList gives the edges of a chart list between the releases that are present.
// An entry that is not present passes on what it needs to whatever needs it.
func FromList(entries []chartlist.Entry, present func(ident.Release) bool) []Edge {
	isGraph := IsGraph(entries)
	named := map[string][]int{}
	for i, e := range entries {
		named[e.Name] = append(named[e.Name], i)
		named[string(e.ID())] = append(named[string(e.ID())], i)
	}
	needs := func(i int) (indexes []int) {
		if !isGraph && i > 0 {
			return []int{i - 1}
		}
		for _, name := range entries[i].Needs {
			indexes = append(indexes, named[name]...)
		}
		return indexes
	}

	var edges []Edge
	for i, e := range entries {
		if !present(e.ID()) {
			continue
		}
		visited := map[int]bool{}
		for queue := needs(i); len(queue) > 0; queue = queue[1:] {
			need := queue[0]
			switch {
			case visited[need]:
			case !present(entries[need].ID()):
				queue = append(queue, needs(need)...)
			case isGraph:
				edges = append(edges, Edge{e.ID(), entries[need].ID(), Needs, "the chart list says that it needs it"})
			default:
				edges = append(edges, Edge{e.ID(), entries[need].ID(), ListOrder, "it comes later in the chart list"})
			}
			visited[need] = true
		}
	}
	return edges
}

// IsGraph reports whether a chart list gives its order by needs. Otherwise each entry needs the one before it.
func IsGraph(entries []chartlist.Entry) bool {
	return slices.ContainsFunc(entries, func(e chartlist.Entry) bool { return e.Needs != nil })
}
