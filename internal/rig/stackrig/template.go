package stackrig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// The types of the construct's two custom resources.
const (
	TeardownType  = "Custom::HelmTeardown"
	PreflightType = "Custom::HelmTeardownPreflight"
)

// Template is a synthesized template that the caller may edit. One synthesis thus serves many stacks.
type Template struct {
	Parameters, Mappings, Conditions, Outputs json.RawMessage `json:",omitempty"`
	Resources                                 map[string]*Resource
}

// Resource is one of a Template's.
type Resource struct {
	Type           string
	Properties     map[string]any `json:",omitempty"`
	DependsOn      []string       `json:",omitempty"`
	Condition      string         `json:",omitempty"`
	DeletionPolicy string         `json:",omitempty"`
}

// Template reads the template of a design as if that design had had another name.
// The design's own name must occur nowhere else in it.
func (a Assembly) Template(design, name string) (*Template, error) {
	text, err := os.ReadFile(filepath.Join(string(a), design+".template.json"))
	if err != nil {
		return nil, err
	}
	var t Template
	return &t, json.Unmarshal([]byte(strings.ReplaceAll(string(text), design, name)), &t)
}

// Set changes a property of the teardown and of its preflight. Nil removes it.
func (t *Template) Set(property string, value any) *Template {
	for _, r := range t.Resources {
		if r.Type != TeardownType && r.Type != PreflightType {
			continue
		}
		r.Properties[property] = value
		if value == nil {
			delete(r.Properties, property)
		}
	}
	return t
}

// String is the template's body.
func (t *Template) String() string {
	text, err := json.Marshal(t)
	if err != nil {
		panic(err) // Set was given something that is not data
	}
	return string(text)
}
