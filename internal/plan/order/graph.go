// Package order turns reasons for one thing to go before another into a graph without cycles.
// It knows nothing of Kubernetes.
package order

import (
	"iter"
	"slices"
)

// Node is a task that is still to be done, or a marker that only passes the order on.
type Node int32

// Link names one reason for a node to come before another.
type Link int

// Tier decides which link of a cycle yields. A lower tier is stronger. Within a tier the earlier link is stronger.
type Tier int

type link struct {
	from, to Node
	tier     Tier
}

// Graph collects nodes and links. The zero value is ready for use.
type Graph struct {
	isTask []bool
	fans   map[Node][]Node
	links  []link
}

func (g *Graph) add(isTask bool) Node {
	g.isTask = append(g.isTask, isTask)
	return Node(len(g.isTask) - 1)
}

// Task adds something that is still to be done. It holds back every node that comes after it.
func (g *Graph) Task() Node { return g.add(true) }

// Marker adds a node that holds nothing back by itself.
func (g *Graph) Marker() Node { return g.add(false) }

// Fan adds a marker that stands for several nodes, so that m nodes can come before n others with m+n links.
// If a link to it would close a cycle, that link still holds for each of the nodes that are not on the cycle.
func (g *Graph) Fan(nodes []Node) Node {
	fan := g.Marker()
	if g.fans == nil {
		g.fans = map[Node][]Node{}
	}
	g.fans[fan] = nodes
	return fan
}

// Link says that one node comes before another.
func (g *Graph) Link(from, to Node, tier Tier) Link {
	g.links = append(g.links, link{from, to, tier})
	return Link(len(g.links) - 1)
}

// Order is a graph whose cycles have been broken. While any task is left, at least one is ready.
type Order struct {
	isTask  []bool
	before  [][]arrow
	yielded map[Link]bool
	states  []readiness
	roots   map[Node]Node
}

// arrow is a link that was kept, seen from its end. One from a Fan to its nodes has no Link.
type arrow struct {
	from Node
	link Link
}

const noLink Link = -1

type readiness uint8

const (
	unknown readiness = iota
	ready
	blocked
)

// Kept reports whether a link was kept whole.
func (o *Order) Kept(l Link) bool { return !o.yielded[l] }

// Ready reports whether no task comes before a node.
func (o *Order) Ready(n Node) bool {
	if o.states[n] == unknown {
		o.states[n] = ready
		for _, earlier := range o.before[n] {
			if o.holdsBack(earlier) {
				o.states[n] = blocked
				break
			}
		}
	}
	return o.states[n] == ready
}

func (o *Order) holdsBack(a arrow) bool { return o.isTask[a.from] || !o.Ready(a.from) }

// Blockers gives each task that comes before a node with no other task in between, and the links that lead from it.
func (o *Order) Blockers(n Node) iter.Seq2[Node, []Link] {
	return func(yield func(Node, []Link) bool) { o.visitBlockers(n, nil, map[Node]bool{}, yield) }
}

func (o *Order) visitBlockers(n Node, path []Link, seen map[Node]bool, yield func(Node, []Link) bool) (goOn bool) {
	for _, a := range o.before[n] {
		if seen[a.from] || !o.holdsBack(a) {
			continue
		}
		seen[a.from] = true
		links := path
		if a.link != noLink {
			links = append(slices.Clip(path), a.link)
		}
		if o.isTask[a.from] {
			goOn = yield(a.from, links)
		} else {
			goOn = o.visitBlockers(a.from, links, seen, yield)
		}
		if !goOn {
			return false
		}
	}
	return true
}

// Root follows the blockers of a node back to a task that is ready. A node that is ready is its own root.
func (o *Order) Root(n Node) Node {
	if _, known := o.roots[n]; !known {
		o.roots[n] = n
		for earlier := range o.Blockers(n) {
			o.roots[n] = o.Root(earlier)
			break
		}
	}
	return o.roots[n]
}
