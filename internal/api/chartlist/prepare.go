package chartlist

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// placeOfMerge tags a key that stands where a "<<" was written.
const placeOfMerge = "!placeOfMerge"

// prepare readies every mapping for the decoder, and has it look for duplicate keys. It follows no alias.
// The decoder takes only one "<<" in a mapping, and people write several, so they are gathered into one at its end.
func prepare(n *yaml.Node, depth int) error {
	for _, child := range n.Content {
		if err := prepare(child, depth+1); err != nil {
			return err
		}
	}
	if n.Kind != yaml.MappingNode {
		return nil
	}
	var named, merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, value := *resolve(n.Content[i]), n.Content[i+1]
		key.Line = n.Content[i].Line
		n.Content[i] = &key
		switch {
		case isMerge(&key):
			key.Tag, key.Value = placeOfMerge, "<<"+strconv.Itoa(i)
			merged = append(merged, sources(value)...)
		case key.Kind == yaml.ScalarNode:
			key.Tag = "!!str" // a release may be named 007 or null
			named = append(named, &key, value)
		}
	}
	if len(merged) > 0 {
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"}, &yaml.Node{Kind: yaml.SequenceNode, Content: merged})
	}
	if i := slices.IndexFunc(merged, tooManyKeys); i >= 0 {
		return errorAt(merged[i].Line, "what << merges has more than the limit of %d keys", maxKeys)
	}
	return checkDuplicates(named, depth)
}

func tooManyKeys(n *yaml.Node) bool { return len(resolve(n).Content) > 2*maxKeys }

func sources(merge *yaml.Node) []*yaml.Node {
	if list := resolve(merge); list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return []*yaml.Node{merge}
}

var duplicateKey = regexp.MustCompile(`line (\d+): mapping key (".*") already defined at line (\d+)`)

func checkDuplicates(pairs []*yaml.Node, depth int) error {
	pairs = pairs[:min(len(pairs), 2*maxKeys)]
	err := (&yaml.Node{Kind: yaml.MappingNode, Content: pairs}).Decode(new(map[string]yaml.Node))
	faults, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err
	}
	match := duplicateKey.FindStringSubmatch(faults.Errors[0])
	if match == nil {
		return errorAt(pairs[0].Line, "this mapping cannot be read")
	}
	line, _ := strconv.Atoi(match[1])
	if depth > entryDepth {
		return errorAt(line, "duplicate key, first used on line %s", match[3])
	}
	return errorAt(line, "duplicate key %.80s, first used on line %s", match[2], match[3])
}
