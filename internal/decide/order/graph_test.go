package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

func reaches(edges []Edge, from, to ident.Release, atLeast Strength) bool {
	return from == to || slices.ContainsFunc(edges, func(e Edge) bool { return e.From == from && e.Strength >= atLeast && reaches(edges, e.To, to, atLeast) })
}

func TestOnlyTheWeakestEdgeOfACycleYields(t *testing.T) {
	releases := []ident.Release{"n/a", "n/b", "n/c", "n/d", "n/e", "n/f"}
	random, yielded := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		var edges []Edge
		for range random.IntN(14) {
			edges = append(edges, Edge{From: releases[random.IntN(6)], To: releases[random.IntN(6)], Strength: Strength(random.IntN(5))})
		}

		g := Resolve(releases, edges)

		for _, e := range g.Edges {
			assert.Less(t, slices.Index(g.Releases, e.From), slices.Index(g.Releases, e.To))
		}
		for _, e := range edges {
			assert.True(t, reaches(g.Edges, e.From, e.To, e.Strength) || reaches(g.Edges, e.To, e.From, e.Strength),
				"%v was dropped, but is in no cycle of edges at least as strong", e)
		}
		yielded += len(g.Yielded)
	}
	assert.Positive(t, yielded)
}

func TestAListGoesInReverseUntilAnEntryHasNeeds(t *testing.T) {
	describe := func(entries ...chartlist.Entry) (found []string) {
		for _, e := range FromList(entries, func(id ident.Release) bool { return id.Name() != "absent" }) {
			found = append(found, fmt.Sprintf("%s>%s %s", e.From.Name(), e.To.Name(), e.Strength))
		}
		return found
	}
	type entry = chartlist.Entry

	assert.Equal(t, []string{"b>a list-order", "c>b list-order"}, describe(entry{Name: "a"}, entry{Name: "absent"}, entry{Name: "b"}, entry{Name: "c"}))
	assert.Empty(t, describe(entry{Name: "a"}, entry{Name: "b", Needs: []string{}}))
	assert.Equal(t, []string{"c>a needs"},
		describe(entry{Name: "a"}, entry{Name: "absent", Needs: []string{"default/a"}}, entry{Name: "b"}, entry{Name: "c", Needs: []string{"absent"}}))
}
