// Package properties is what a template tells the functions: the custom resources' types and properties, and the
// environment variables. It imports no client, so that a synth checks properties with the code that a Delete runs.
package properties

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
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
	// ReadManifests is the value of that property, if it has one.
	ReadManifests string
}

// Decode checks all of a resource's properties, and reports every fault by the property's name.
// An unknown property is ignored unless it is a near miss, and an empty one counts as absent. Errors never quote chart values.
func Decode(data json.RawMessage, stackID string) (Request, error) {
	if len(data) > maxPropertiesBytes {
		return Request{}, fmt.Errorf("the properties take more than %d bytes", maxPropertiesBytes)
	}
	p, err := read(data)
	if err != nil {
		return Request{}, err
	}
	in := workflow.Input{
		ClusterName:      p.required("ClusterName", awsname.CheckClusterName),
		Region:           p.required("Region", awsname.CheckRegion),
		ProjectName:      p.required("ProjectName", awsname.CheckProject),
		RegistryRegion:   p.optional("RegistryRegion", awsname.CheckRegion),
		EndpointGroupArn: p.optional("EndpointGroupArn", checkEndpointGroup),
		EnabledCharts:    p.list("EnabledCharts"),
		Charts:           p.object("Charts"),
		Releases:         p.releases(),
		Settings:         p.settings(),
		StackID:          stackID,
		OwnsCluster:      p.flag("OwnsCluster"),
	}
	if p.has("KedaOperatorRoleArn") {
		in.KedaOperatorRoleArn = new(p.text("KedaOperatorRoleArn"))
	}
	in.WaitForInFlightSeconds = *cmp.Or(in.InFlightSeconds, new(settings.DefaultInFlightSeconds))
	readManifests := p.optional(ReadManifests, checkReadManifests)
	if err := errors.Join(append(p.faults, p.nearMisses())...); err != nil {
		return Request{}, err
	}
	if _, err := chartlist.Merge(in.Releases, in.EnabledCharts, in.Charts); err != nil {
		return Request{}, err
	}
	return Request{Input: in, ReadManifests: readManifests}.Encode()
}

// Encode brings Encoded up to date, and fails if that is too large for the workflow.
func (r Request) Encode() (Request, error) {
	encoded, err := json.Marshal(r.Input)
	if err != nil {
		return Request{}, errors.New("property Charts: cannot be encoded") // the encoder's own words could quote a value
	}
	if len(encoded) > workflow.MaxInputBytes {
		return Request{}, fmt.Errorf("properties Releases, EnabledCharts and Charts: the workflow's input would take %d bytes, over the limit of %d. "+
			"Leave out chart values, which a teardown does not read", len(encoded), workflow.MaxInputBytes)
	}
	r.Encoded = string(encoded)
	return r, nil
}

func checkEndpointGroup(arn string) error {
	_, err := awsname.AcceleratorOf(arn)
	return err
}

// CheckDrainFits rejects settings under which the wait for installs alone always uses up the timeout.
func CheckDrainFits(s settings.Settings) error {
	s = s.WithDefaults()
	wait := time.Duration(*s.InFlightSeconds) * time.Second
	if s.Drain == settings.DrainFull && wait >= time.Duration(s.Timeout)-workflow.Reserve(s.Timeout) {
		return fmt.Errorf("setting Timeout: %s leaves no time after the InFlightSeconds of %d that Drain \"full\" always waits", s.Timeout, *s.InFlightSeconds)
	}
	return nil
}
