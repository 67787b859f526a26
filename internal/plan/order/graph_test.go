package order

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyATaskHoldsBackWhatComesAfterIt(t *testing.T) {
	var g Graph
	task, between, blocked, marker, free := g.Task(), g.Marker(), g.Task(), g.Marker(), g.Task()
	g.Link(task, between, 0)
	g.Link(between, blocked, 0)
	g.Link(marker, free, 0)

	o := g.Resolve()

	assert.True(t, o.Ready(task))
	assert.False(t, o.Ready(blocked))
	assert.True(t, o.Ready(free))
}

func TestTheWeakestLinkOfACycleYields(t *testing.T) {
	var g Graph
	a, b, c := g.Task(), g.Task(), g.Task()
	weak, earlier, strong := g.Link(a, b, 1), g.Link(b, c, 0), g.Link(c, a, 0)
	later := g.Link(c, b, 0)

	o := g.Resolve()

	assert.Equal(t, []bool{false, true, true, false}, []bool{o.Kept(weak), o.Kept(earlier), o.Kept(strong), o.Kept(later)})
	assert.Equal(t, []bool{false, true, false}, []bool{o.Ready(a), o.Ready(b), o.Ready(c)})
}

func TestALinkToAFanHoldsForTheNodesOffTheCycle(t *testing.T) {
	var g Graph
	task, onCycle, other := g.Task(), g.Task(), g.Task()
	g.Link(onCycle, task, 0)
	toFan := g.Link(task, g.Fan([]Node{onCycle, other}), 1)

	o := g.Resolve()

	assert.False(t, o.Kept(toFan))
	assert.True(t, o.Ready(onCycle))
	assert.False(t, o.Ready(other))
}

// reference is the rule as it is stated, with no shortcut. It holds the kept links.
type reference map[Node][]Node

func (r reference) reaches(from, to Node) bool {
	found := []Node{from}
	for i := 0; i < len(found); i++ {
		for _, next := range r[found[i]] {
			if !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return slices.Contains(found, to)
}

func (r reference) try(g *Graph, from, to Node) bool {
	if !r.reaches(to, from) {
		r[from] = append(r[from], to)
		return true
	}
	for _, node := range g.fans[to] {
		r.try(g, from, node)
	}
	return false
}

// randomGraph gives a few nodes many links, as the nodes of a release have.
func randomGraph(random *rand.Rand) *Graph {
	g := &Graph{}
	g.Task()
	pick := func() Node {
		if random.IntN(3) == 0 {
			return Node(random.IntN(min(2, len(g.isTask))))
		}
		return Node(random.IntN(len(g.isTask)))
	}
	for range random.IntN(40) {
		switch random.IntN(6) {
		case 0:
			g.Marker()
		case 1:
			g.Fan([]Node{pick(), pick(), pick()})
		default:
			g.Task()
		}
	}
	tiers := 1 + random.IntN(4)
	for range random.IntN(4 * len(g.isTask)) {
		g.Link(pick(), pick(), Tier(random.IntN(tiers)))
	}
	return g
}

func TestResolveAgreesWithTheStatedRule(t *testing.T) {
	for seed := range uint64(500) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		o := g.Resolve()

		want := reference{}
		for fan, nodes := range g.fans {
			want[fan] = slices.Clone(nodes)
		}
		links := make([]Link, len(g.links))
		for i := range links {
			links[i] = Link(i)
		}
		slices.SortStableFunc(links, func(x, y Link) int { return cmp.Compare(g.links[x].tier, g.links[y].tier) })
		for _, i := range links {
			require.Equal(t, want.try(g, g.links[i].from, g.links[i].to), o.Kept(i), "seed %d, link %d", seed, i)
		}

		var tasks []Node
		for n, isTask := range g.isTask {
			if isTask {
				tasks = append(tasks, Node(n))
			}
		}
		for n := range Node(len(g.isTask)) {
			held := slices.ContainsFunc(tasks, func(task Node) bool { return task != n && want.reaches(task, n) })
			require.Equal(t, !held, o.Ready(n), "seed %d, node %d", seed, n)
		}
		require.True(t, slices.ContainsFunc(tasks, o.Ready), "seed %d has no task that is ready", seed)
	}
}
