package chartlist

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxKeys bounds a mapping that is given to the decoder, whose check for duplicates compares every key with every other.
	maxKeys = 2 * MaxReleases
	// entryDepth is the depth of an entry's own keys. Deeper keys belong to chart values and are never quoted.
	entryDepth = 2
)

// field is one key of a mapping.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

// fields lists a mapping's keys in order, with those merged in by "<<" in its place. Null has none.
// what names the mapping in an error. The values stay nodes, so aliases in chart values are never expanded.
func fields(n *yaml.Node, what string) ([]field, error) {
	switch {
	case isNull(n):
		return nil, nil
	case n.Kind != yaml.MappingNode:
		return nil, errorAt(n.Line, "%s must be a mapping of keys to values, not %s", what, describe(n))
	case tooManyKeys(n):
		return nil, errorAt(n.Line, "%s has more than the limit of %d keys", what, maxKeys)
	}
	var values map[string]yaml.Node
	if err := withSourcesInline(n).Decode(&values); err != nil {
		return nil, decodeError(err, n, what)
	}
	var list []field
	for _, key := range keysInOrder(n, map[string]bool{}) {
		list = append(list, field{key: key.Value, line: key.Line, value: resolve(new(values[key.Value]))})
	}
	return list, nil
}

// withSourcesInline copies a mapping, with the mappings that it merges in place of their aliases.
// The decoder would take one alias for hundreds of releases as excessive aliasing.
func withSourcesInline(n *yaml.Node) *yaml.Node {
	inline := *n
	if last := len(n.Content) - 1; last > 0 && isMerge(n.Content[last-1]) {
		inline.Content = append(slices.Clone(n.Content[:last]), &yaml.Node{Kind: yaml.SequenceNode, Content: items(n.Content[last])})
	}
	return &inline
}

// keysInOrder recovers the order of a mapping that has been decoded, which is the order of installation.
func keysInOrder(n *yaml.Node, taken map[string]bool) (keys []*yaml.Node) {
	own := map[*yaml.Node]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		own[pair[0]], taken[pair[0].Value] = !taken[pair[0].Value], true
	}
	for pair := range slices.Chunk(n.Content, 2) {
		switch key := pair[0]; {
		case key.Tag == placeOfMerge:
			for _, source := range items(resolve(pair[1])) {
				keys = append(keys, keysInOrder(source, taken)...)
			}
		case own[key] && !isMerge(key):
			keys = append(keys, key)
		}
	}
	return keys
}

// decodeError gives the decoder's error a line. Duplicates have been ruled out, so a key or a merge is at fault.
func decodeError(err error, n *yaml.Node, what string) error {
	if _, ok := errors.AsType[*yaml.TypeError](err); ok {
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Kind != yaml.ScalarNode {
				n = pair[0]
				break
			}
		}
		return errorAt(n.Line, "%s has a key that is not text: is this a template that was not rendered?", what)
	}
	return errorAt(n.Line, "%s cannot be read: %s", what, strings.TrimPrefix(err.Error(), "yaml: "))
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
