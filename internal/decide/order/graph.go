// Package order turns reasons for one release to go before another into a graph without cycles.
// It imports only ident and chartlist.
package order

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Strength decides which edge of a cycle yields.
type Strength int

// The strengths, weakest first.
const (
	Evidence Strength = iota
	ListOrder
	Declared
	LastOut
	Finalizer
)

func (s Strength) String() string {
	return [...]string{"evidence", "list-order", "needs", "last-out", "finalizer"}[s]
}

// MarshalText writes the form of String.
func (s Strength) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Edge says that From needs To, so From goes first.
type Edge struct {
	From     ident.Release `json:"from"`
	To       ident.Release `json:"to"`
	Strength Strength      `json:"strength"`
	Reason   string        `json:"reason"`
}

// Graph is an order for some releases.
type Graph struct {
	// Releases are in an order in which they could go one at a time.
	Releases []ident.Release
	// Edges has the strongest edge between each pair. Yielded has those dropped to break a cycle.
	Edges, Yielded []Edge
}

// Resolve keeps each edge, strongest first, unless it would close a cycle. It ignores edges of a release
// to itself or to one that is not given. Among equals the earlier edge wins, so the result is stable.
func Resolve(releases []ident.Release, edges []Edge) Graph {
	index := make(map[ident.Release]int, len(releases))
	reaches := make([]big.Int, len(releases))
	for i, id := range releases {
		index[id] = i
		reaches[i].SetBit(&reaches[i], i, 1)
	}
	edges = slices.Clone(edges)
	slices.SortStableFunc(edges, func(a, b Edge) int { return cmp.Compare(b.Strength, a.Strength) })

	var g Graph
	seen := map[[2]int]bool{}
	for _, edge := range edges {
		from, knownFrom := index[edge.From]
		to, knownTo := index[edge.To]
		if !knownFrom || !knownTo || from == to || seen[[2]int{from, to}] {
			continue
		}
		seen[[2]int{from, to}] = true
		if reaches[to].Bit(from) == 1 {
			g.Yielded = append(g.Yielded, edge)
			continue
		}
		g.Edges = append(g.Edges, edge)
		if reaches[from].Bit(to) == 0 {
			for i := range reaches {
				if reaches[i].Bit(from) == 1 {
					reaches[i].Or(&reaches[i], &reaches[to])
				}
			}
		}
	}

	// A release has more releases before it than any of those has.
	before := map[ident.Release]uint{}
	for i, id := range releases {
		for j := range reaches {
			before[id] += reaches[j].Bit(i)
		}
	}
	g.Releases = slices.Clone(releases)
	slices.SortFunc(g.Releases, func(a, b ident.Release) int { return cmp.Or(cmp.Compare(before[a], before[b]), cmp.Compare(a, b)) })
	return g
}
