package deployed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Template is a deployed template, with the values that are known of its stack.
type Template struct {
	Parameters map[string]Parameter
	Conditions map[string]any
	Resources  map[string]Resource
	// Values holds what Ref gives, by name, and what Fn::GetAtt gives, by "id.attribute". Nil stands for AWS::NoValue.
	Values map[string]any `json:"-"`
}

// Parameter is one of a template's.
type Parameter struct {
	Type            string
	Default, NoEcho any
}

// Resource is one of a template's, with nothing evaluated.
type Resource struct {
	Type           string
	DeletionPolicy any
	Properties     map[string]any
}

// Parse reads either of CloudFormation's two formats, and takes the stack's values for the parameters.
func Parse(body string, parameters map[string]string) (_ *Template, err error) {
	data := []byte(body)
	if !json.Valid(data) {
		var root yaml.Node
		if err := yaml.Unmarshal(data, &root); err != nil {
			return nil, err
		}
		if data, err = json.Marshal(fromYAML(&root)); err != nil {
			return nil, err
		}
	}
	t := &Template{Values: map[string]any{"AWS::NoValue": nil}}
	if err := json.Unmarshal(data, t); err != nil {
		return nil, err
	}
	t.addParameters(parameters)
	return t, nil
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
	case name == "Ref", name == "Condition":
		return map[string]any{name: value}
	default:
		return map[string]any{"Fn::" + name: value}
	}
}

// References lists the logical ids to which a value refers, by Ref or by Fn::GetAtt.
func References(value any) (ids []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			ids = append(ids, References(item)...)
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
			ids = append(ids, References(value[key])...)
		}
	}
	return ids
}

// addParameters leaves NoEcho parameters unknown, since CloudFormation hides their values.
func (t *Template) addParameters(given map[string]string) {
	for name, parameter := range t.Parameters {
		value, isGiven := given[name]
		if !isGiven {
			value = fmt.Sprint(parameter.Default)
		}
		switch {
		case strings.EqualFold(fmt.Sprint(parameter.NoEcho), "true"), !isGiven && parameter.Default == nil:
		case strings.Contains(parameter.Type, "List"):
			t.Values[name] = split(value, ",")
		default:
			t.Values[name] = value
		}
	}
}

func split(text, separator string) (items []any) {
	for item := range strings.SplitSeq(text, separator) {
		items = append(items, item)
	}
	return items
}

// Resolve gives the value that CloudFormation sends to the resource. It never guesses: where only
// CloudFormation can know, the error names the function or the reference.
func (t *Template) Resolve(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "{{resolve:") {
			return nil, errors.New("a dynamic reference")
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = t.Resolve(item); err != nil {
				return nil, err
			}
		}
		return slices.DeleteFunc(items, func(item any) bool { return item == nil }), nil
	case map[string]any:
		if argument, ok := value["Fn::If"]; ok {
			return t.choose(argument)
		}
		members := map[string]any{}
		for key, member := range value {
			if members[key], err = t.Resolve(member); err != nil {
				return nil, err
			}
			if len(value) == 1 && (key == "Ref" || strings.HasPrefix(key, "Fn::")) {
				return t.call(key, members[key])
			}
		}
		return members, nil
	}
	return value, nil
}

// call evaluates the functions that the constructs and the plain template use in the properties of a teardown or a manifest.
func (t *Template) call(function string, argument any) (any, error) {
	if function == "Ref" {
		if value, known := t.Values[fmt.Sprint(argument)]; known {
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
	case function == "Fn::GetAtt":
		if value, known := t.Values[first+"."+fmt.Sprint(pair[1])]; known {
			return value, nil
		}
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
