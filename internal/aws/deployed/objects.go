package deployed

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// unknown stands in a manifest for what only CloudFormation can evaluate. It begins as a dynamic reference does.
const (
	unknownPrefix = "{{"
	unknown       = unknownPrefix + "unknown}}"
)

// document is all that is read of an object. The rest may hold secrets.
type document struct {
	APIVersion, Kind string
	Metadata         struct{ Namespace, Name string }
	// Items are those of a List.
	Items []document
}

// objectsIn names the objects in a manifest's property Manifest. It leaves out one whose name only CloudFormation knows.
func (t *Template) objectsIn(manifest any) []ident.Object {
	var documents []document
	_ = json.Unmarshal([]byte(t.jsonText(manifest)), &documents) // after a value of the wrong type, it still decodes the others
	return namesOf(documents)
}

func namesOf(documents []document) (objects []ident.Object) {
	for _, d := range documents {
		group, _ := path.Split(d.APIVersion)
		o := ident.Kind{Group: strings.TrimSuffix(group, "/"), Kind: d.Kind}.Object(d.Metadata.Namespace, d.Metadata.Name)
		var parsed ident.Object
		switch err := parsed.UnmarshalText([]byte(o.Exact())); {
		case strings.HasSuffix(d.Kind, "List") && d.Items != nil:
			objects = append(objects, namesOf(d.Items)...)
		case err == nil && parsed == o && !strings.Contains(d.APIVersion+o.Exact(), unknownPrefix):
			objects = append(objects, o)
		}
	}
	return objects
}

// jsonText evaluates JSON that CDK has cut into an Fn::Join around its tokens. It writes unknown for each token that it
// cannot evaluate, and quotes that if the token stands for a whole value, such as a number or a list.
func (t *Template) jsonText(value any) string {
	var text strings.Builder
	var inString bool
	for _, part := range joined(value) {
		next, literal := part.(string)
		if !literal {
			next = t.tokenText(part, inString)
		}
		text.WriteString(next)
		if quotes := strings.Count(escaped.ReplaceAllString(next, ""), `"`); quotes%2 == 1 {
			inString = !inString
		}
	}
	return text.String()
}

var escaped = regexp.MustCompile(`\\.`)

func (t *Template) tokenText(token any, inString bool) string {
	switch value, err := t.Resolve(token); {
	case err == nil:
		return fmt.Sprint(value)
	case inString:
		return unknown
	}
	return `"` + unknown + `"`
}

// joined lists the parts of an Fn::Join without a separator. Any other value is its own only part.
func joined(value any) []any {
	call, _ := value.(map[string]any)
	if arguments, _ := call["Fn::Join"].([]any); len(arguments) == 2 && arguments[0] == "" {
		if parts, ok := arguments[1].([]any); ok {
			return parts
		}
	}
	return []any{value}
}
