package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
)

const teardownType = "Custom::HelmTeardown"

// functionID matches the logical ids of a teardown's functions, which are part of the construct's API.
var functionID = regexp.MustCompile(`(OnEvent|IsComplete|Drain|Cloud|Worker)Function[0-9A-F]{8}$`)

// Deployment is how a teardown is deployed. A resource's properties cannot be read back, so it is worked out from the
// stack's template, parameters and resources.
type Deployment struct {
	// Properties holds the resource's properties. It may hold chart values: never print it.
	Properties map[string]any
	// Unknown holds, for each of the other properties, what in it only CloudFormation can evaluate.
	Unknown map[string]error
	// Functions has the functions' names, by "worker", "cloud", "drain", "onevent" and "iscomplete".
	// LogGroups has theirs by the same keys, and also "workflow" and "reports".
	Functions, LogGroups map[string]string
	// CanPreview is false for the functions of the first release.
	CanPreview bool
}

// Deployment reads how a teardown that still exists is set up.
func (c *Client) Deployment(ctx context.Context, t Teardown) (Deployment, error) {
	body, err := c.stacks.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &t.StackID, TemplateStage: types.TemplateStageProcessed})
	if err != nil {
		return Deployment{}, fmt.Errorf("read the stack's template: %w", err)
	}
	parsed, err := parseTemplate(aws.ToString(body.TemplateBody))
	if err != nil {
		return Deployment{}, fmt.Errorf("read the stack's template: %w", err)
	}
	known, err := c.refs(ctx, t.StackID, parsed)
	if err != nil {
		return Deployment{}, err
	}
	return parsed.deployment(t, known)
}

func (c *Client) refs(ctx context.Context, stackID string, t template) (refs, error) {
	id, _ := arn.Parse(stackID) // Find has checked it
	known := refs{
		"AWS::StackId": stackID, "AWS::StackName": report.StackName(stackID), "AWS::NoValue": nil,
		"AWS::Region": id.Region, "AWS::AccountId": id.AccountID, "AWS::Partition": id.Partition,
	}
	described, err := c.stacks.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &stackID})
	if err != nil {
		return nil, fmt.Errorf("read the stack's parameters: %w", err)
	}
	given := map[string]string{}
	for _, stack := range described.Stacks {
		for _, p := range stack.Parameters {
			given[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
			if p.ResolvedValue != nil { // the value itself names a parameter in SSM
				given[aws.ToString(p.ParameterKey)] = *p.ResolvedValue
			}
		}
	}
	known.addParameters(t.Parameters, given)
	resources, err := leftover.StackResources(ctx, c.stacks, stackID)
	if err != nil {
		return nil, fmt.Errorf("list the stack's resources: %w", err)
	}
	for _, resource := range resources {
		if resource.PhysicalResourceId != nil {
			known[aws.ToString(resource.LogicalResourceId)] = *resource.PhysicalResourceId
		}
	}
	return known, nil
}

// deployment finds the teardown resource whose provider starts the teardown's state machine.
func (t template) deployment(teardown Teardown, known refs) (Deployment, error) {
	for _, id := range slices.Sorted(maps.Keys(t.Resources)) {
		if t.Resources[id].Type != teardownType {
			continue
		}
		// The service token is the Provider framework's function, which calls onevent and iscomplete.
		handlers := t.referredTo(references(t.Resources[id].Properties["ServiceToken"]), "Environment")
		for _, machine := range t.referredTo(handlers, "Environment") {
			if known[machine] == teardown.StateMachine {
				d := t.parts(machine, handlers, known)
				d.LogGroups["reports"] = teardown.ReportGroup
				d.resolve(t.Resources[id].Properties, teardown, known)
				return d, nil
			}
		}
	}
	return Deployment{}, errors.New("the stack's template has no " + teardownType + " that starts this teardown's state machine")
}

// referredTo lists what some properties of some resources refer to.
func (t template) referredTo(ids []string, properties ...string) (others []string) {
	for _, id := range ids {
		for _, property := range properties {
			others = append(others, references(t.Resources[id].Properties[property])...)
		}
	}
	return others
}

func (t template) parts(machine string, handlers []string, known refs) Deployment {
	d := Deployment{Functions: map[string]string{}, LogGroups: map[string]string{}}
	noteLogs := func(name, id, property string) {
		for _, group := range t.referredTo([]string{id}, property) {
			if physical, ok := known[group].(string); ok {
				d.LogGroups[name] = physical
			}
		}
	}
	noteLogs("workflow", machine, "LoggingConfiguration")
	for _, id := range append(t.referredTo([]string{machine}, "DefinitionString", "DefinitionSubstitutions"), handlers...) {
		match := functionID.FindStringSubmatch(id)
		if match == nil {
			continue
		}
		name := strings.ToLower(match[1])
		d.Functions[name], _ = known[id].(string)
		noteLogs(name, id, "LoggingConfig")
		// The first release had a program for each function, and so gave all of them the handler "bootstrap".
		d.CanPreview = d.CanPreview || name == "worker" && t.Resources[id].Properties["Handler"] == name
	}
	return d
}

func (d *Deployment) resolve(properties map[string]any, t Teardown, known refs) {
	d.Properties, d.Unknown = map[string]any{"ClusterName": t.Cluster, "Region": t.Region, "ProjectName": t.Project}, map[string]error{}
	for name, value := range properties {
		if d.Properties[name] != nil {
			continue
		}
		if resolved, err := known.resolve(value); err != nil {
			d.Unknown[name] = err
		} else if resolved != nil {
			d.Properties[name] = resolved
		}
	}
}

// Require fails if any of those properties is unknown.
func (d Deployment) Require(names ...string) error {
	var errs []error
	for _, name := range names {
		if why := d.Unknown[name]; why != nil {
			errs = append(errs, fmt.Errorf("property %s uses %w, which only CloudFormation can evaluate", name, why))
		}
	}
	return errors.Join(errs...)
}

// Settings gives the deployed settings, with their defaults and without the overrides.
func (d Deployment) Settings() (settings.Settings, error) {
	var s settings.Settings
	errs := []error{d.Require(settings.Names()...)}
	for _, name := range settings.Names() {
		if text := settingText(d.Properties[name]); strings.TrimSpace(text) != "" {
			errs = append(errs, s.Set(name, text))
		}
	}
	return s.WithDefaults(), errors.Join(errs...)
}

// settingText is a value from JSON in the form that settings.Set reads.
func settingText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		texts := make([]string, len(value))
		for i, item := range value {
			texts[i] = settingText(item)
		}
		return strings.Join(texts, ",")
	}
	return fmt.Sprint(value)
}
