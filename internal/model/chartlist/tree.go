package chartlist

import "go.yaml.in/yaml/v3"

// entryDepth is the depth of an entry's own keys. Deeper keys belong to chart values and are never quoted.
const entryDepth = 2

// checkTree refuses duplicate keys, deep nesting and runaway aliases, without expanding anything.
// Afterwards the tree is safe to walk.
func checkTree(root *yaml.Node) error {
	_, err := measured{}.measure(root, 0)
	return err
}

// extent is a node's size and height with its aliases expanded.
type extent struct{ nodes, height int }

// measured holds the extent of each anchored node that has been read to its end.
type measured map[*yaml.Node]extent

func (m measured) measure(n *yaml.Node, depth int) (extent, error) {
	total := extent{nodes: 1}
	if n.Kind == yaml.AliasNode {
		var ok bool
		if total, ok = m[n.Alias]; !ok {
			return total, errorAt(n.Line, "an alias refers to an anchor that contains it")
		}
	}
	if depth+total.height > maxDepth {
		return total, errorAt(n.Line, "nested more than %d levels deep", maxDepth)
	}
	if err := checkKeys(n, depth); err != nil {
		return total, err
	}
	for _, child := range n.Content {
		e, err := m.measure(child, depth+1)
		if err != nil {
			return total, err
		}
		total = extent{nodes: total.nodes + e.nodes, height: max(total.height, e.height+1)}
		if total.nodes > maxNodes {
			return total, errorAt(child.Line, "aliases expand to more than %d values", maxNodes)
		}
	}
	if n.Anchor != "" {
		m[n] = total
	}
	return total, nil
}

func checkKeys(n *yaml.Node, depth int) error {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	lines := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key, line := resolve(n.Content[i]), n.Content[i].Line
		first, seen := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode || isMerge(key):
		case seen && depth > entryDepth:
			return errorAt(line, "duplicate key, first used on line %d", first)
		case seen:
			return errorAt(line, "duplicate key %.80q, first used on line %d", key.Value, first)
		default:
			lines[key.Value] = line
		}
	}
	return nil
}

// field is one key of a mapping.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

// fields lists a mapping's keys in order, with those merged in by "<<" in its place. Null has none.
// what names the mapping in an error.
func fields(n *yaml.Node, what string) ([]field, error) {
	if isNull(n) {
		return nil, nil
	}
	var list []field
	err := collect(n, what, map[string]bool{}, &list)
	return list, err
}

// collect appends the keys that are not yet taken. A mapping's own keys win over merged ones, and
// earlier merges over later ones.
func collect(n *yaml.Node, what string, taken map[string]bool, list *[]field) error {
	if n.Kind != yaml.MappingNode {
		return errorAt(n.Line, "%s must be a mapping of keys to values, not %s", what, describe(n))
	}
	own := make([]bool, len(n.Content))
	for i := 0; i < len(n.Content); i += 2 {
		key := resolve(n.Content[i])
		if key.Kind != yaml.ScalarNode {
			return errorAt(key.Line, "%s has a key that is not text: is this a template that was not rendered?", what)
		}
		if !isMerge(key) && !taken[key.Value] {
			own[i], taken[key.Value] = true, true
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		if own[i] {
			*list = append(*list, field{key: key.Value, line: n.Content[i].Line, value: value})
		}
		if !isMerge(key) {
			continue
		}
		for _, source := range items(value) {
			if err := collect(source, "what << merges", taken, list); err != nil {
				return err
			}
		}
	}
	return nil
}

// items lists a sequence's members. Anything else is a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	list := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		list[i] = resolve(item)
	}
	return list
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool  { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
func isMerge(n *yaml.Node) bool { return n.ShortTag() == "!!merge" }

// describe says what a node is without quoting it.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
