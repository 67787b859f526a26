package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// maxPropertiesBytes is CloudFormation's limit for a whole template.
const maxPropertiesBytes = 1 << 20

// Request is a resource's properties, checked.
type Request struct {
	// Input leaves unset settings unset, so that an override of one still moves the defaults that follow it.
	Input workflow.Input
	// Encoded is Input as the execution receives it.
	Encoded string
}

// Fence is the fence of the request's project and region.
func (r Request) Fence() fence.Fence {
	return fence.Fence{Project: r.Input.ProjectName, Region: r.Input.Region}
}

// Decode checks all of an event's properties, and reports every fault by the property's name.
// Unknown properties are ignored, and an empty one counts as absent. Errors never quote chart values.
func Decode(event Event) (Request, error) {
	if len(event.ResourceProperties) > maxPropertiesBytes {
		return Request{}, fmt.Errorf("the properties take more than %d bytes", maxPropertiesBytes)
	}
	var p properties
	if len(event.ResourceProperties) > 0 && json.Unmarshal(event.ResourceProperties, &p.values) != nil {
		return Request{}, errors.New("ResourceProperties is not an object")
	}
	in := workflow.Input{
		ClusterName:      p.required("ClusterName", awsx.CheckClusterName),
		Region:           p.required("Region", awsx.CheckRegion),
		ProjectName:      p.required("ProjectName", fence.CheckProject),
		RegistryRegion:   p.optional("RegistryRegion", awsx.CheckRegion),
		EndpointGroupArn: p.optional("EndpointGroupArn", checkEndpointGroup),
		EnabledCharts:    p.list("EnabledCharts"),
		Charts:           p.object("Charts"),
		Releases:         p.releases(),
		Settings:         p.settings(),
		StackID:          event.StackID,
		OwnsCluster:      p.flag("OwnsCluster"),
	}
	if p.has("KedaOperatorRoleArn") {
		in.KedaOperatorRoleArn = new(p.text("KedaOperatorRoleArn"))
	}
	in.WaitForInFlightSeconds = *cmp.Or(in.InFlightSeconds, new(settings.DefaultInFlightSeconds))
	if err := errors.Join(p.faults...); err != nil {
		return Request{}, err
	}
	if _, err := chartlist.Merge(in.Releases, in.EnabledCharts, in.Charts); err != nil {
		return Request{}, err
	}
	encoded, err := encode(in)
	if err != nil {
		return Request{}, err
	}
	return Request{Input: in, Encoded: encoded}, nil
}

func encode(in workflow.Input) (string, error) {
	encoded, err := json.Marshal(in)
	if err != nil {
		return "", errors.New("property Charts: cannot be encoded") // the encoder's own words could quote a value
	}
	if len(encoded) > workflow.MaxInputBytes {
		return "", fmt.Errorf("properties Releases, EnabledCharts and Charts: the workflow's input would take %d bytes, over the limit of %d. "+
			"Leave out chart values, which a teardown does not read", len(encoded), workflow.MaxInputBytes)
	}
	return string(encoded), nil
}

func checkEndpointGroup(arn string) error {
	_, err := awsx.AcceleratorOf(arn)
	return err
}

// properties reads values by name and collects what is wrong with them.
type properties struct {
	values map[string]json.RawMessage
	faults []error
}

func (p *properties) fault(name string, err error) {
	if err != nil {
		p.faults = append(p.faults, fmt.Errorf("property %s: %w", name, err))
	}
}

func (p *properties) has(name string) bool {
	return len(p.values[name]) > 0 && string(p.values[name]) != "null"
}

// begins reports the JSON type of a value by its first character.
func (p *properties) begins(name, characters string) bool {
	return p.has(name) && strings.IndexByte(characters, p.values[name][0]) >= 0
}

func (p *properties) text(name string) (text string) {
	if p.has(name) && json.Unmarshal(p.values[name], &text) != nil {
		p.fault(name, errors.New("must be a string"))
	}
	return text
}

// scalar also takes a number or a boolean, which only a caller other than CloudFormation can send.
func (p *properties) scalar(name string) string {
	if p.begins(name, "-0123456789tf") {
		return string(p.values[name])
	}
	return strings.TrimSpace(p.text(name))
}

func (p *properties) optional(name string, check func(string) error) string {
	text := p.text(name)
	if text != "" {
		p.fault(name, check(text))
	}
	return text
}

func (p *properties) required(name string, check func(string) error) string {
	if !p.has(name) || string(p.values[name]) == `""` {
		p.fault(name, errors.New("is required"))
	}
	return p.optional(name, check)
}

func (p *properties) flag(name string) bool {
	text := strings.ToLower(p.scalar(name))
	if text != "" && text != "true" && text != "false" {
		p.fault(name, fmt.Errorf("%.40q is not true or false", text))
	}
	return text == "true"
}

// list drops empty items, since an empty CommaDelimitedList parameter is a list of one.
func (p *properties) list(name string) []string {
	var all []string
	if p.has(name) && json.Unmarshal(p.values[name], &all) != nil {
		p.fault(name, errors.New("must be a list of strings"))
	}
	items := []string{}
	for _, item := range all {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// document is JSON that comes inside a string, or as it is.
func (p *properties) document(name string) string {
	if p.begins(name, "[{") {
		return string(p.values[name])
	}
	return strings.TrimSpace(strings.TrimPrefix(p.text(name), "\uFEFF"))
}

// object is only compacted, never decoded, so its keys keep their order and its numbers their digits.
func (p *properties) object(name string) json.RawMessage {
	document := cmp.Or(p.document(name), "{}")
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(document)) != nil {
		p.fault(name, errors.New("is not valid JSON"))
	} else if document[0] != '{' {
		p.fault(name, errors.New("must be a JSON object, keyed by release name"))
	}
	return compact.Bytes()
}

func (p *properties) releases() []chartlist.Entry {
	entries, err := chartlist.Decode(p.document("Releases"))
	if err != nil {
		p.faults = append(p.faults, err)
	}
	return entries
}

func (p *properties) settings() settings.Settings {
	var s settings.Settings
	for _, name := range settings.Names() {
		var value string
		if p.begins(name, "[") {
			value = strings.Join(p.list(name), ",")
		} else {
			value = p.scalar(name)
		}
		if value == "" {
			continue
		}
		if err := s.Set(name, value); err != nil {
			p.faults = append(p.faults, fmt.Errorf("property %w", err))
		}
	}
	if err := s.CheckForStack(); err != nil {
		p.faults = append(p.faults, err)
	}
	return s
}
