package order

import (
	"math/big"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Strength says what kind of reason an edge between two releases has.
type Strength int

// The strengths, weakest first.
const (
	Evidence Strength = iota
	ListOrder
	Needs
	LastOut
	Finalizer
)

func (s Strength) String() string {
	return [...]string{"evidence", "list-order", "needs", "last-out", "finalizer"}[s]
}

// MarshalText writes the form of String.
func (s Strength) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the form of String. A strength that a later version added reads as the weakest.
func (s *Strength) UnmarshalText(text []byte) error {
	for *s = Finalizer; *s > Evidence && s.String() != string(text); {
		*s--
	}
	return nil
}

// Edge says that From needs To, so the resources and the hooks of From have ended before the workloads of To are deleted.
type Edge struct {
	From     ident.Release `json:"from"`
	To       ident.Release `json:"to"`
	Strength Strength      `json:"strength"`
	Reason   string        `json:"reason"`
}

// Layers gives 1 for a release that waits for no other, and otherwise one more than for the latest that it
// waits for. The edges must have no cycle.
func Layers(releases []ident.Release, edges []Edge) map[ident.Release]int {
	waitsFor := map[ident.Release][]ident.Release{}
	for _, edge := range edges {
		waitsFor[edge.To] = append(waitsFor[edge.To], edge.From)
	}
	layers := make(map[ident.Release]int, len(releases))
	var layerOf func(ident.Release) int
	layerOf = func(id ident.Release) int {
		if layers[id] == 0 {
			layers[id] = 1
			for _, earlier := range waitsFor[id] {
				layers[id] = max(layers[id], layerOf(earlier)+1)
			}
		}
		return layers[id]
	}
	for _, id := range releases {
		layerOf(id)
	}
	return layers
}

// Reduce leaves out each edge that follows from others. The edges must have no cycle.
func Reduce(edges []Edge) []Edge {
	needs, bit := map[ident.Release][]ident.Release{}, map[ident.Release]int{}
	for _, edge := range edges {
		needs[edge.From] = append(needs[edge.From], edge.To)
		if _, known := bit[edge.To]; !known {
			bit[edge.To] = len(bit)
		}
	}
	// indirect holds what each release needs by way of at least one other.
	indirect := map[ident.Release]*big.Int{}
	var indirectOf func(ident.Release) *big.Int
	indirectOf = func(id ident.Release) *big.Int {
		if indirect[id] == nil {
			all := new(big.Int)
			indirect[id] = all
			for _, direct := range needs[id] {
				all.Or(all, indirectOf(direct))
				for _, next := range needs[direct] {
					all.SetBit(all, bit[next], 1)
				}
			}
		}
		return indirect[id]
	}
	return lists.Except(edges, func(edge Edge) bool { return indirectOf(edge.From).Bit(bit[edge.To]) == 1 })
}
