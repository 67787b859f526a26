package blueprint

import (
	"encoding/json"
	"regexp"
	"strings"
)

type object = map[string]any

// cdkToken matches how CDK encodes a token in a string, or as the one item of a list.
var cdkToken = regexp.MustCompile(`[$#]\{Token\[[^\]]*?(\d+)\]\}`)

// mark encloses the JSON of a CloudFormation function inside a string. So a value that only a deploy knows can be
// concatenated like any other text, until expand writes it out. JSON escapes the mark, so functions nest.
const mark = "\x00"

const partFunction = "Fn::Part"

func isToken(s string) bool { return strings.Contains(s, mark) || cdkToken.MatchString(s) }

func function(name string, argument any) string { return mark + encode(object{name: argument}) + mark }

func encode(value any) string {
	encoded, _ := json.Marshal(value) // plain data
	return string(encoded)
}

// ref refers to a parameter or a pseudo parameter, or to a resource by its logical id.
func ref(name string) string { return function("Ref", name) }

func refOf(path string) string { return attribute(path, "Ref") }

func arnOf(path string) string { return attribute(path, "Arn") }

func attribute(path, name string) string { return function(partFunction, []string{path, name}) }

func split(text, separator string) string { return function("Fn::Split", []string{separator, text}) }

// field is one of the pieces of a text between separators. A text that is known must have that many.
func field(text, separator string, index int) string {
	if !isToken(text) {
		return strings.Split(text, separator)[index]
	}
	return function("Fn::Select", []any{index, split(text, separator)})
}

// expand gives a value as CloudFormation writes it. It drops the members and items that are nil.
func expand(value any) any {
	switch value := value.(type) {
	case string:
		return expandText(value)
	case []string:
		return expandItems(value)
	case []any:
		return expandItems(value)
	case object:
		members := object{}
		for key, member := range value {
			if member != nil {
				members[key] = expand(member)
			}
		}
		return members
	}
	return value
}

func expandItems[T any](list []T) []any {
	items := []any{}
	for _, item := range list {
		if expanded := expand(item); expanded != nil {
			items = append(items, expanded)
		}
	}
	return items
}

func expandText(text string) any {
	if !strings.Contains(text, mark) {
		return text
	}
	var pieces []any
	for i, piece := range strings.Split(text, mark) {
		var call object
		if i%2 == 1 && json.Unmarshal([]byte(piece), &call) == nil {
			pieces = append(pieces, expand(call))
		} else if piece != "" {
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return object{"Fn::Join": []any{"", pieces}}
}

// orNil leaves out a property that is empty.
func orNil[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// when says whether something optional is there: always, never, or on the Condition of this name.
// Only a plain template has conditions, because its props are parameters.
type when string

const (
	always when = ""
	never  when = "never"
)

func whenTrue(holds bool) when {
	if holds {
		return always
	}
	return never
}

// then is the value if w holds, and otherwise leaves out its property or its item.
func (w when) then(value any) any {
	switch w {
	case always:
		return value
	case never:
		return nil
	}
	return object{"Fn::If": []any{string(w), value, ref("AWS::NoValue")}}
}

func (w when) choose(then, otherwise string) string {
	switch w {
	case always:
		return then
	case never:
		return otherwise
	}
	return function("Fn::If", []string{string(w), then, otherwise})
}

// conditions collects the Conditions of a plain template, by name.
type conditions object

func (c conditions) add(name string, expression object) when {
	c[name] = expression
	return when(name)
}

// parameterIn names the parameter that a value refers to. It is empty for any other value.
func parameterIn(value string) string {
	call, _ := expand(value).(object)
	name, _ := call["Ref"].(string)
	return name
}

// given is whether a value is not empty.
func (c conditions) given(value string) when {
	if name := parameterIn(value); name != "" {
		return c.add("Has"+name, object{"Fn::Not": []any{object{"Fn::Equals": []string{value, ""}}}})
	}
	return whenTrue(value != "")
}

// absent is whether a value is empty.
func (c conditions) absent(value string) when {
	if name := parameterIn(value); name != "" {
		return c.add("No"+name, object{"Fn::Equals": []string{value, ""}})
	}
	return whenTrue(value == "")
}

// mayBe is whether a choice is the wanted one. One of CDK's tokens may be anything.
func (c conditions) mayBe(value, wanted string) when {
	if name := parameterIn(value); name != "" {
		return c.add(name+"Is"+strings.ToUpper(wanted[:1])+wanted[1:], object{"Fn::Equals": []string{value, wanted}})
	}
	return whenTrue(isToken(value) || is(value, wanted))
}

// is compares a choice as the functions read it. It is false for a token, whose value is not known.
func is[T ~string](value string, wanted T) bool {
	return strings.EqualFold(strings.TrimSpace(value), string(wanted))
}

func (c conditions) both(a, b when) when {
	switch {
	case a == never, b == always:
		return a
	case b == never, a == always:
		return b
	}
	return c.add(string(a+"And"+b), object{"Fn::And": []any{object{"Condition": string(a)}, object{"Condition": string(b)}}})
}

func (c conditions) either(a, b when) when {
	switch {
	case a == always, b == never:
		return a
	case b == always, a == never:
		return b
	}
	return c.add(string(a+"Or"+b), object{"Fn::Or": []any{object{"Condition": string(a)}, object{"Condition": string(b)}}})
}
