package order

// busy is how often a node is asked about before its search is kept for the next time. The start of a release,
// for example, is asked about once for each object that has to go before it.
const busy = 8

// direction is the kept links, either forward or backward, and the searches along them.
type direction struct {
	next [][]Node
	// tangle is the same for the nodes that may yet share a cycle. No search leaves its own.
	tangle []int32
	asked  map[Node]int
	kept   map[Node]*search
	// seenBy lists, for each node, the kept searches that have found it. They have to follow its new links.
	seenBy map[Node][]*search
}

// search finds, a link at a time, all that one node leads to.
type search struct {
	*direction
	start Node
	seen  map[Node]bool
	// pending holds the ends of the links that it has yet to follow. None of its lists is empty.
	pending [][]Node
	isKept  bool
}

func newDirection(size int) *direction {
	return &direction{next: make([][]Node, size), asked: map[Node]int{}}
}

func (d *direction) reset(tangle []int32) {
	d.tangle, d.kept, d.seenBy = tangle, map[Node]*search{}, map[Node][]*search{}
}

func (d *direction) add(from, to Node) {
	d.next[from] = append(d.next[from], to)
	for _, s := range d.seenBy[from] {
		s.pending = append(s.pending, []Node{to})
	}
}

// from starts a search, or resumes a kept one.
func (d *direction) from(start Node) *search {
	if s := d.kept[start]; s != nil {
		return s
	}
	d.asked[start]++
	s := &search{direction: d, start: start, seen: map[Node]bool{}, isKept: d.asked[start] > busy}
	if s.isKept {
		d.kept[start] = s
	}
	s.visit(start)
	return s
}

func (s *search) visit(n Node) {
	if s.tangle[n] != s.tangle[s.start] || s.seen[n] {
		return
	}
	s.seen[n] = true
	if len(s.next[n]) > 0 {
		s.pending = append(s.pending, s.next[n])
	}
	if s.isKept {
		s.seenBy[n] = append(s.seenBy[n], s)
	}
}

// step follows one link, and reports whether there was one left.
func (s *search) step() bool {
	if len(s.pending) == 0 {
		return false
	}
	ends := s.pending[0]
	if s.pending[0] = ends[1:]; len(ends) == 1 {
		s.pending = s.pending[1:]
	}
	s.visit(ends[0])
	return true
}
