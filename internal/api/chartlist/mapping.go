package chartlist

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

const (
	// maxExpanded bounds the keys and list items that are read. One that an alias repeats counts each time.
	maxExpanded = 100_000
	// maxText bounds a key or a value that is read.
	maxText = 512
	// entryDepth is the depth of an entry's own keys. Deeper keys belong to chart values and are never quoted.
	entryDepth = 2
)

// field is one key of a mapping.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

// fields lists a mapping's keys in order, with those merged in by "<<" in its place. Null has none. what names the
// mapping in an error. The library's own merge would lose that order, which is the order of installation.
func (p *parser) fields(n *yaml.Node, what string) ([]field, error) {
	if isNull(n) {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, errorAt(n.Line, "%s must be a mapping of keys to values, not %s", what, describe(n))
	}
	return p.untaken(n, what, map[string]bool{}, 0)
}

// untaken lists the keys that no other mapping has taken. A mapping's own keys win over those that it merges.
func (p *parser) untaken(n *yaml.Node, what string, taken map[string]bool, depth int) (list []field, err error) {
	if depth > maxDepth {
		return nil, errorAt(n.Line, "%s merges itself, or has more than %d levels of merges", what, maxDepth)
	}
	own := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolve(pair[0])
		if key.Kind != yaml.ScalarNode || len(key.Value) > maxText {
			return nil, errorAt(pair[0].Line, "%s has a key that is not text, or is too long: is this a template that was not rendered?", what)
		}
		if p.expanded += max(1, len(items(resolve(pair[1])))); p.expanded > maxExpanded {
			return nil, errorAt(pair[0].Line, "with its aliases written out, the list has more than the limit of %d keys and items", maxExpanded)
		}
		own[key.Value], taken[key.Value] = !taken[key.Value], true
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		if !isMerge(key) {
			if own[key.Value] {
				list = append(list, field{key: key.Value, line: pair[0].Line, value: value})
			}
			continue
		}
		for _, source := range items(value) {
			if source.Kind != yaml.MappingNode {
				return nil, errorAt(pair[0].Line, "%s: what << merges must be a mapping", what)
			}
			merged, err := p.untaken(source, what, taken, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, merged...)
		}
	}
	return list, nil
}

// checkDuplicates looks at every mapping as it is written, and follows no alias. A mapping may have several "<<".
func checkDuplicates(n *yaml.Node, depth int) error {
	first := map[string]int{}
	for i, child := range n.Content {
		if err := checkDuplicates(child, depth+1); err != nil {
			return err
		}
		key := resolve(child)
		if n.Kind != yaml.MappingNode || i%2 == 1 || key.Kind != yaml.ScalarNode || isMerge(key) {
			continue
		}
		switch line := first[key.Value]; {
		case line == 0:
			first[key.Value] = child.Line
		case depth > entryDepth:
			return errorAt(child.Line, "duplicate key, first used on line %d", line)
		default:
			return errorAt(child.Line, "duplicate key %.80q, first used on line %d", key.Value, line)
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
