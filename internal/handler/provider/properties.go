package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/workflow"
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
// An unknown property is ignored unless it is a near miss, and an empty one counts as absent. Errors never quote chart values.
func Decode(event Event) (Request, error) {
	if len(event.ResourceProperties) > maxPropertiesBytes {
		return Request{}, fmt.Errorf("the properties take more than %d bytes", maxPropertiesBytes)
	}
	p, err := readProperties(event.ResourceProperties)
	if err != nil {
		return Request{}, err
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
	if err := errors.Join(append(p.faults, p.nearMisses())...); err != nil {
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
