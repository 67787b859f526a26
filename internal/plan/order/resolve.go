package order

import (
	"maps"
	"slices"
)

// Resolve keeps each link, strongest first, unless it would close a cycle. Without cycles the work is linear.
func (g *Graph) Resolve() *Order {
	size := len(g.isTask)
	r := &resolver{
		Graph: g, forward: newDirection(size), backward: newDirection(size),
		order: &Order{isTask: g.isTask, before: make([][]arrow, size), yielded: map[Link]bool{}, states: make([]readiness, size), roots: map[Node]Node{}},
	}
	proposed := make([][]Node, size)
	for fan, nodes := range g.fans {
		proposed[fan] = slices.Clone(nodes)
	}
	for _, l := range g.links {
		proposed[l.from] = append(proposed[l.from], l.to)
	}
	r.component = components(proposed)
	for _, fan := range slices.Sorted(maps.Keys(g.fans)) {
		for _, node := range g.fans[fan] {
			r.keep(fan, node, noLink)
		}
	}

	contested := map[Tier][]Link{}
	for i, l := range g.links {
		if r.component[l.from] == r.component[l.to] {
			contested[l.tier] = append(contested[l.tier], Link(i))
		} else {
			r.keep(l.from, l.to, Link(i))
		}
	}
	for _, tier := range slices.Sorted(maps.Keys(contested)) {
		r.resolve(contested[tier])
	}
	return r.order
}

type resolver struct {
	*Graph
	order *Order
	// component is the same for two nodes if the links, before any has yielded, lead from each to the other.
	component []int32
	// forward and backward hold the kept links that lie within a component. No other link can be part of a cycle.
	forward, backward *direction
	// wasted counts the steps of searches that no later one can build on.
	wasted int
}

func (r *resolver) keep(from, to Node, l Link) {
	r.order.before[to] = append(r.order.before[to], arrow{from, l})
	if r.component[from] == r.component[to] {
		r.forward.add(from, to)
		r.backward.add(to, from)
	}
}

// resolve takes links in their order. It first keeps those that are on no cycle even with all of them in place, which
// is most of them, and then tries the others one by one.
func (r *resolver) resolve(links []Link) {
	trial := slices.Clone(r.forward.next)
	for i := range trial {
		trial[i] = slices.Clip(trial[i])
	}
	for _, i := range links {
		trial[r.links[i].from] = append(trial[r.links[i].from], r.links[i].to)
	}
	tangle := components(trial)
	r.forward.reset(tangle)
	r.backward.reset(tangle)
	r.wasted = 0

	var cyclic []Link
	for _, i := range links {
		if l := r.links[i]; tangle[l.from] == tangle[l.to] {
			cyclic = append(cyclic, i)
		} else {
			r.keep(l.from, l.to, i)
		}
	}
	for n, i := range cyclic {
		if !r.try(r.links[i].from, r.links[i].to, i, tangle) {
			r.order.yielded[i] = true
		}
		// On a long cycle each search is long. Half of the remaining links are then likely to close none.
		if rest := cyclic[n+1:]; len(rest) > 1 && r.wasted > len(tangle) {
			r.resolve(rest[:len(rest)/2])
			r.resolve(rest[len(rest)/2:])
			return
		}
	}
}

// try keeps a link unless it closes a cycle, and reports whether it kept all of it.
func (r *resolver) try(from, to Node, l Link, tangle []int32) bool {
	if tangle[from] != tangle[to] || !r.reaches(to, from) {
		r.keep(from, to, l)
		return true
	}
	for _, node := range r.fans[to] {
		r.try(from, node, l, tangle)
	}
	return false
}

// reaches reports whether the kept links lead from one node to another. It searches from both ends in turn, so
// the work is that of the smaller side.
func (r *resolver) reaches(from, to Node) bool {
	ahead, behind := r.forward.from(from), r.backward.from(to)
	for !ahead.seen[to] && !behind.seen[from] {
		if !ahead.step() || !behind.step() {
			return false
		}
		if !ahead.isKept && !behind.isKept {
			r.wasted++
		}
	}
	return true
}
