package generate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

type object = map[string]any

// The resources that the TypeScript construct makes itself, or only with a feature, by their path below the construct.
const (
	workerRolePath  = "Worker/Role/Resource"
	accessEntryPath = "Access"
)

// describer turns a sample's resources into data that holds for any app. infra/jsii/src/resources.ts reads it.
type describer struct {
	*sample
	// paths has the path of each of the teardown's resources, by logical id.
	paths   map[string]string
	markers *strings.Replacer
	// unknown lists references to anything that is neither the teardown's nor an input.
	unknown []string
}

// describe adds the teardown to the sample, and gives its resources by path and the statement that it adds to a key's policy.
func describe(s *sample) (resources object, keyStatement any, err error) {
	teardown := infra.NewHelmTeardown(s.stack, "MarkerTeardown", &s.props)
	s.standsFor(teardown.WorkerRole().RoleArn(), "WorkerRoleArn")
	s.standsFor(teardown.WorkerRole().RoleName(), "WorkerRoleName")
	tree := readTree(teardown) // before a synth orders the stack, which the TypeScript construct does for itself
	delete(tree.resources, workerRolePath)
	if !s.keepsAccessEntry {
		delete(tree.resources, accessEntryPath)
	}
	t, err := s.synthesize()
	if err != nil {
		return nil, nil, err
	}

	d := &describer{sample: s, paths: map[string]string{}, markers: tree.markers()}
	for path, resource := range tree.resources {
		d.paths[fmt.Sprint(s.stack.Resolve(resource.LogicalId()))] = path
	}
	resources = object{}
	for id, r := range t.Resources {
		if r.Type == "AWS::KMS::Key" {
			statements := r.Properties["KeyPolicy"].(object)["Statement"].([]any)
			keyStatement = d.abstract(statements[len(statements)-1])
		}
		path, ours := d.paths[id]
		if !ours {
			continue
		}
		properties := r.Properties
		if strings.HasPrefix(r.Type, "AWS::") { // CDK's class for the type takes them in its own spelling
			properties = respell(properties, s.stack.Resolve(tree.resources[path].CfnProperties())).(object)
		}
		properties = d.abstract(properties).(object)
		leaveToInputs(r.Type, path, properties)
		description := object{"type": r.Type, "properties": properties}
		addIfAny(description, "deletionPolicy", r.DeletionPolicy)
		addIfAny(description, "updateReplacePolicy", r.UpdateReplacePolicy)
		for _, other := range tree.dependencies[path] {
			if tree.resources[other] != nil {
				put(description, "dependsOn", other, true)
			}
		}
		for _, rule := range r.Metadata.Nag.Rules {
			put(description, "accepted", fmt.Sprint(rule["id"], " ", rule["reason"]), rule)
		}
		resources[path] = description
	}
	if d.unknown != nil {
		return nil, nil, fmt.Errorf("the construct refers to %s, which is no input of the sample", d.unknown[0])
	}
	return resources, keyStatement, nil
}

// respell gives the keys of a template's value the letter case that they have in model. The template is the source
// because only it has raw overrides.
func respell(value, model any) any {
	switch value := value.(type) {
	case []any:
		models, _ := model.([]any)
		for i := range min(len(value), len(models)) {
			value[i] = respell(value[i], models[i])
		}
	case object:
		models, _ := model.(object)
		respelled := object{}
		for key, item := range value {
			for other := range models {
				if models[key] == nil && strings.EqualFold(key, other) {
					key = other
				}
			}
			respelled[key] = respell(item, models[key])
		}
		return respelled
	}
	return value
}

func addIfAny(to object, key, value string) {
	if value != "" {
		to[key] = value
	}
}

func put(to object, set, key string, value any) {
	if to[set] == nil {
		to[set] = object{}
	}
	to[set].(object)[key] = value
}

func placeholder(words ...string) string { return "${{" + strings.Join(words, " ") + "}}" }

// leaveToInputs replaces the values that pass from a prop to a property and change nothing else.
func leaveToInputs(kind, path string, values object) {
	set := func(key, input string) { values[key] = placeholder(input) }
	switch kind {
	case "Custom::HelmTeardown", "Custom::HelmTeardownPreflight":
		for _, name := range append(settings.Names(), "Releases") {
			set(name, name)
		}
	case "Custom::HelmTeardownSweep":
		for _, name := range []string{"Mode", "VpcId", "VpcGoes"} {
			set(name, "Sweep"+name)
		}
		set("Leftovers", "Leftovers")
		set("ClusterLogicalId", "ClusterLogicalId")
	case "AWS::Logs::LogGroup":
		set("retentionInDays", "RetentionInDays")
	case "AWS::Lambda::Function":
		code := "framework"
		if handler := values["handler"].(string); slices.Contains(bundle.Functions(), handler) {
			code, values["architectures"] = handler, []any{placeholder("Architecture")}
		}
		values["code"] = object{"$code": code}
		environment, _ := values["environment"].(object)
		if variables, _ := environment["variables"].(object); variables[properties.EnvSweepMode] != nil {
			variables[properties.EnvSweepMode] = placeholder("SweepMode")
			variables[properties.EnvSweepVPC] = placeholder("SweepVpcId")
			variables[properties.EnvSweepVPCGoes] = placeholder("SweepVpcGoes")
		}
	}
	if path == "Resource/Default" { // these are known only at synth
		for _, name := range []string{"Scope", "OwnsCluster"} {
			set(name, "Final"+name)
		}
	}
}

// abstract replaces all that is particular to the sample by placeholders.
func (d *describer) abstract(value any) any {
	if input, ok := d.inputs[literal(value)]; ok {
		return placeholder(input)
	}
	switch value := value.(type) {
	case float64:
		if value == memoryMarker {
			return placeholder("WorkerMemorySize")
		}
	case string:
		if path, ok := d.paths[value]; ok {
			return placeholder("logicalId", path)
		}
		return d.markers.Replace(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = d.abstract(item)
		}
		return keyed(items)
	case object:
		return d.abstractObject(value)
	}
	return value
}

func (d *describer) abstractObject(value object) any {
	if id, ok := value["Ref"].(string); ok {
		if strings.HasPrefix(id, "AWS::") {
			return placeholder(id)
		}
		return placeholder("ref", d.pathOf(id))
	}
	if target, ok := value["Fn::GetAtt"].([]any); ok {
		return placeholder("attribute", d.pathOf(target[0].(string)), target[1].(string))
	}
	result := object{}
	for key, item := range value {
		result[d.markers.Replace(key)] = d.abstract(item)
	}
	return joined(result)
}

func (d *describer) pathOf(id string) string {
	if d.paths[id] == "" {
		d.unknown = append(d.unknown, id)
	}
	return d.paths[id]
}

// joined writes a Fn::Join of nothing but text and placeholders as one text. It leaves anything else alone.
func joined(value object) any {
	join, _ := value["Fn::Join"].([]any)
	if join == nil || join[0] != "" {
		return value
	}
	var text strings.Builder
	for _, part := range join[1].([]any) {
		piece, isText := part.(string)
		if !isText {
			return value
		}
		text.WriteString(piece)
	}
	return text.String()
}

// keyed turns a list of policies or statements into an object, so that several features can each add to it.
func keyed(items []any) any {
	byKey := object{}
	for _, item := range items {
		o, _ := item.(object)
		key := cmp.Or(o["Sid"], o["policyName"])
		if key == nil && o["Effect"] != nil {
			key = literal([]any{o["Action"], o["Resource"]})
		}
		if key != nil {
			byKey[fmt.Sprint(key)] = item
		}
	}
	if len(items) == 0 || len(byKey) != len(items) {
		return items
	}
	return object{"$list": byKey}
}
