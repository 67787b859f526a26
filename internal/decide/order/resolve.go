package order

import (
	"maps"
	"slices"
)

// Resolve keeps each link, strongest first, unless it would close a cycle. Without cycles the work is linear.
func (g *Graph) Resolve() *Order {
	size := len(g.isTask)
	r := &resolver{
		Graph: g, after: make([][]Node, size),
		order: &Order{isTask: g.isTask, before: make([][]Node, size), yielded: map[Link]bool{}, states: make([]readiness, size)},
	}
	proposed := make([][]Node, size)
	for fan, nodes := range g.fans {
		proposed[fan] = slices.Clone(nodes)
	}
	for _, l := range g.links {
		proposed[l.from] = append(proposed[l.from], l.to)
	}
	r.component = components(proposed)
	for fan, nodes := range g.fans {
		for _, node := range nodes {
			r.keep(fan, node)
		}
	}

	contested := map[Tier][]Link{}
	for i, l := range g.links {
		if r.component[l.from] == r.component[l.to] {
			contested[l.tier] = append(contested[l.tier], Link(i))
		} else {
			r.keep(l.from, l.to)
		}
	}
	for _, tier := range slices.Sorted(maps.Keys(contested)) {
		r.resolveTier(contested[tier])
	}
	return r.order
}

type resolver struct {
	*Graph
	order *Order
	// component is the same for two nodes if the links, before any has yielded, lead from each to the other.
	component []int32
	// after holds the kept links that lie within a component. No other link can be part of a cycle.
	after [][]Node
	// reached caches, for some nodes, all that comes after them.
	reached map[Node]map[Node]bool
}

func (r *resolver) keep(from, to Node) {
	r.order.before[to] = append(r.order.before[to], from)
	if r.component[from] != r.component[to] {
		return
	}
	r.after[from] = append(r.after[from], to)
	for _, nodes := range r.reached {
		if nodes[from] {
			r.visit(to, nodes)
		}
	}
}

// resolveTier first keeps the links that are on no cycle even with the whole tier in place, which is most of them.
func (r *resolver) resolveTier(links []Link) {
	trial := slices.Clone(r.after)
	for i := range trial {
		trial[i] = slices.Clip(trial[i])
	}
	for _, i := range links {
		trial[r.links[i].from] = append(trial[r.links[i].from], r.links[i].to)
	}
	component := components(trial)

	var cyclic []Link
	r.reached = map[Node]map[Node]bool{}
	for _, i := range links {
		if l := r.links[i]; component[l.from] == component[l.to] {
			cyclic = append(cyclic, i)
		} else {
			r.keep(l.from, l.to)
		}
	}
	for _, i := range cyclic {
		if !r.try(r.links[i].from, r.links[i].to) {
			r.order.yielded[i] = true
		}
	}
}

// try keeps a link unless it closes a cycle, and reports whether it kept all of it.
func (r *resolver) try(from, to Node) bool {
	if r.component[from] != r.component[to] || !r.reaches(to, from) {
		r.keep(from, to)
		return true
	}
	for _, node := range r.fans[to] {
		r.try(from, node)
	}
	return false
}

func (r *resolver) reaches(from, to Node) bool {
	if r.reached[from] == nil {
		r.reached[from] = map[Node]bool{}
		r.visit(from, r.reached[from])
	}
	return r.reached[from][to]
}

func (r *resolver) visit(n Node, seen map[Node]bool) {
	if !seen[n] {
		seen[n] = true
		for _, next := range r.after[n] {
			r.visit(next, seen)
		}
	}
}

// components numbers the strongly connected components of a graph, by Tarjan's algorithm.
func components(after [][]Node) []int32 {
	index, lowest, component := make([]int32, len(after)), make([]int32, len(after)), make([]int32, len(after))
	var stack []Node
	var visited int32
	var visit func(Node)
	visit = func(n Node) {
		visited++
		index[n], lowest[n] = visited, visited
		stack = append(stack, n)
		for _, next := range after[n] {
			if index[next] == 0 {
				visit(next)
			}
			if component[next] == 0 { // it is still on the stack
				lowest[n] = min(lowest[n], lowest[next])
			}
		}
		for lowest[n] == index[n] && component[n] == 0 {
			component[stack[len(stack)-1]] = index[n]
			stack = stack[:len(stack)-1]
		}
	}
	for n := range after {
		if index[n] == 0 {
			visit(Node(n))
		}
	}
	return component
}
