package stackrig

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// The types of the construct's custom resources.
const (
	TeardownType  = "Custom::HelmTeardown"
	PreflightType = "Custom::HelmTeardownPreflight"
	SweepType     = "Custom::HelmTeardownSweep"
)

// Template is a synthesized template that the caller may edit. One synthesis thus serves many stacks.
type Template struct {
	Parameters, Mappings, Conditions, Outputs json.RawMessage `json:",omitempty"`
	Resources                                 map[string]*Resource
}

// Resource is one of a Template's.
type Resource struct {
	Type       string
	Properties map[string]any `json:",omitempty"`
	DependsOn  []string       `json:",omitempty"`
	Condition  string         `json:",omitempty"`
	// DeletionPolicy is a string or an Fn::If.
	DeletionPolicy      any    `json:",omitempty"`
	UpdateReplacePolicy string `json:",omitempty"`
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
		if r.Type == PreflightType && property == "OnRemoval" { // which the construct never gives it
			continue
		}
		r.Properties[property] = value
		if value == nil {
			delete(r.Properties, property)
		}
	}
	return t
}

// ID is the logical id of a resource of that type. There should be only one.
func (t *Template) ID(resourceType string) string {
	for id, r := range t.Resources {
		if r.Type == resourceType {
			return id
		}
	}
	return ""
}

// RenameCluster changes the cluster's name wherever a synth writes it, which makes an update replace the cluster.
func (t *Template) RenameCluster(from, to string) *Template {
	for _, kind := range []string{"AWS::EKS::Cluster", "AWS::IAM::ManagedPolicy", SweepType} {
		r := t.Resources[t.ID(kind)]
		text, err := json.Marshal(r.Properties)
		if err := errors.Join(err, json.Unmarshal([]byte(strings.ReplaceAll(string(text), from, to)), &r.Properties)); err != nil {
			panic(err) // they came from JSON
		}
	}
	return t
}

// SetSweep changes a property of the sweep.
func (t *Template) SetSweep(property string, value any) *Template {
	for _, r := range t.Resources {
		if r.Type == SweepType {
			r.Properties[property] = value
		}
	}
	return t
}

// RetainNetwork lets the stack be deleted while something stays in its VPC. The sweep then only reports.
func (t *Template) RetainNetwork() *Template {
	for _, r := range t.Resources {
		switch r.Type {
		case "AWS::EC2::VPC", "AWS::EC2::Subnet":
			r.DeletionPolicy = "Retain"
		case "AWS::Lambda::Function":
			environment, _ := r.Properties["Environment"].(map[string]any)
			if variables, _ := environment["Variables"].(map[string]any); variables["SWEEP_MODE"] != nil {
				variables["SWEEP_MODE"], variables["SWEEP_VPC_GOES"] = "report", "false"
			}
		}
	}
	return t.SetSweep("Mode", "report").SetSweep("VpcGoes", "false")
}

// String is the template's body.
func (t *Template) String() string {
	text, err := json.Marshal(t)
	if err != nil {
		panic(err) // Set was given something that is not data
	}
	return string(text)
}
