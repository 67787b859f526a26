package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// template is the part of a deployed template that says how a teardown is set up.
type template struct {
	Parameters map[string]templateParameter
	Resources  map[string]templateResource
}

type templateParameter struct {
	Type            string
	Default, NoEcho any
}

type templateResource struct {
	Type       string
	Properties map[string]any
}

// parseTemplate reads either of CloudFormation's two formats.
func parseTemplate(body string) (t template, err error) {
	data := []byte(body)
	if !json.Valid(data) {
		var root yaml.Node
		if err := yaml.Unmarshal(data, &root); err != nil {
			return t, err
		}
		if data, err = json.Marshal(fromYAML(&root)); err != nil {
			return t, err
		}
	}
	return t, json.Unmarshal(data, &t)
}

// fromYAML writes short forms such as !Ref in full. Every scalar stays text, as a custom resource receives it.
func fromYAML(node *yaml.Node) any {
	var value any
	switch node.Kind {
	case yaml.DocumentNode:
		return fromYAML(node.Content[0])
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, fromYAML(item))
		}
		value = items
	case yaml.MappingNode:
		members := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			members[pair[0].Value] = fromYAML(pair[1])
		}
		value = members
	case yaml.ScalarNode:
		value = node.Value
	default: // CloudFormation allows no aliases
		return nil
	}
	switch name, short := strings.CutPrefix(node.Tag, "!"); {
	case !short || strings.HasPrefix(name, "!"):
		return value
	case name == "Ref":
		return map[string]any{name: value}
	default:
		return map[string]any{"Fn::" + name: value}
	}
}

// references lists the logical ids to which a value refers, by Ref or by Fn::GetAtt.
func references(value any) (ids []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			ids = append(ids, references(item)...)
		}
	case map[string]any:
		if id, ok := value["Ref"].(string); ok {
			return []string{id}
		}
		switch attribute := value["Fn::GetAtt"].(type) {
		case string:
			id, _, _ := strings.Cut(attribute, ".")
			return []string{id}
		case []any:
			if len(attribute) > 0 {
				return []string{fmt.Sprint(attribute[0])}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			ids = append(ids, references(value[key])...)
		}
	}
	return ids
}

// refs holds what Ref gives, by name. Nil stands for AWS::NoValue.
type refs map[string]any

// addParameters takes the stack's values. CloudFormation hides those of NoEcho parameters, so they stay unknown.
func (r refs) addParameters(declared map[string]templateParameter, given map[string]string) {
	for name, parameter := range declared {
		value, isGiven := given[name]
		if !isGiven {
			value = fmt.Sprint(parameter.Default)
		}
		switch {
		case strings.EqualFold(fmt.Sprint(parameter.NoEcho), "true"), !isGiven && parameter.Default == nil:
		case strings.Contains(parameter.Type, "List"):
			r[name] = split(value, ",")
		default:
			r[name] = value
		}
	}
}

func split(text, separator string) (items []any) {
	for item := range strings.SplitSeq(text, separator) {
		items = append(items, item)
	}
	return items
}

// resolve gives the value that CloudFormation sends to the resource. It never guesses: where only
// CloudFormation can know, the error names the function or the reference.
func (r refs) resolve(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "{{resolve:") {
			return nil, errors.New("a dynamic reference")
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = r.resolve(item); err != nil {
				return nil, err
			}
		}
		return slices.DeleteFunc(items, func(item any) bool { return item == nil }), nil
	case map[string]any:
		members := map[string]any{}
		for key, member := range value {
			if members[key], err = r.resolve(member); err != nil {
				return nil, err
			}
			if len(value) == 1 && (key == "Ref" || strings.HasPrefix(key, "Fn::")) {
				return r.call(key, members[key])
			}
		}
		return members, nil
	}
	return value, nil
}

// call evaluates the functions that the constructs and the plain template use in a teardown's properties.
func (r refs) call(function string, argument any) (any, error) {
	if function == "Ref" {
		if value, known := r[fmt.Sprint(argument)]; known {
			return value, nil
		}
		return nil, fmt.Errorf("the value of %.80s", argument)
	}
	pair, _ := argument.([]any)
	if len(pair) != 2 {
		return nil, errors.New(function)
	}
	first := fmt.Sprint(pair[0])
	list, isList := pair[1].([]any)
	switch {
	case function == "Fn::Split":
		return split(fmt.Sprint(pair[1]), first), nil
	case function == "Fn::Join" && isList:
		texts := make([]string, len(list))
		for i, item := range list {
			texts[i] = fmt.Sprint(item)
		}
		return strings.Join(texts, first), nil
	case function == "Fn::Select":
		for i, item := range list {
			if fmt.Sprint(i) == first {
				return item, nil
			}
		}
	}
	return nil, errors.New(function)
}
