package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	"github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// acceleratorRegion is the only one that serves Global Accelerator's API.
	acceleratorRegion = "us-west-2"
	// endpointsPerCall is the most that RemoveEndpoints takes.
	endpointsPerCall = 10
)

// Deregister empties the endpoint group and deletes the hostname parameter, if the target has them.
// What is missing counts as done. It goes on to Advance, with Cloud.AcceleratorPending set until the
// change has spread.
func (s *Steps) Deregister(ctx context.Context, state *workflow.State) error {
	return s.run(ctx, state, func(ctx context.Context, state *workflow.State) {
		proceed(state, workflow.Advance, slices.Concat(s.deleteHostname(ctx, state), s.drainAccelerator(ctx, state)))
	})
}

// CheckAccelerator takes one look and goes back to Advance, which decides how long to keep asking.
func (s *Steps) CheckAccelerator(ctx context.Context, state *workflow.State) error {
	return s.run(ctx, state, func(ctx context.Context, state *workflow.State) {
		proceed(state, workflow.Advance, s.drainAccelerator(ctx, state))
	})
}

func proceed(state *workflow.State, next workflow.Action, causes []report.Cause) {
	if len(causes) > 0 {
		state.Fail(capped(causes)...)
		return
	}
	state.Go(next)
}

func (s *Steps) deleteHostname(ctx context.Context, state *workflow.State) []report.Cause {
	target := state.Target
	if target.RegistryRegion == "" {
		return nil
	}
	name := fmt.Sprintf("/%s/alb-hostname-%s", target.ProjectName, target.Region)
	client := ssm.NewFromConfig(s.in(target.RegistryRegion), func(o *ssm.Options) { o.Retryer = awsx.RetryingWrites(o.Retryer) })
	switch _, err := client.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name}); {
	case err == nil:
		slog.InfoContext(ctx, "deleted the hostname parameter", "name", name, "region", target.RegistryRegion)
		state.Note(report.Note{Kind: report.Changed, Object: "Parameter " + name, Text: "deleted in " + target.RegistryRegion})
	case !awsx.NotFound(err):
		return []report.Cause{awsx.CouldNot("delete the parameter "+name, err)}
	}
	return nil
}

// drainAccelerator clears AcceleratorPending only on seeing the group empty and the accelerator
// DEPLOYED in one look. So an endpoint that comes back is removed again, and a busy API only delays.
func (s *Steps) drainAccelerator(ctx context.Context, state *workflow.State) []report.Cause {
	group := state.Target.EndpointGroupArn
	state.Cloud.AcceleratorPending = group != ""
	if group == "" {
		return nil
	}
	accelerator, err := awsname.AcceleratorOf(group)
	if err != nil {
		return []report.Cause{badInput(err)}
	}
	client := ga.NewFromConfig(s.in(acceleratorRegion))
	found, err := removeEndpoints(ctx, client, group)
	switch {
	case err == nil && found > 0:
		state.Note(report.Note{Kind: report.Changed, Object: "Endpoint group " + group, Text: "its endpoints were removed"})
	case err == nil:
		var done bool
		done, err = isDeployed(ctx, client, accelerator)
		state.Cloud.AcceleratorPending = !done
	}
	if err != nil && (!awsx.Passing(err) || s.timeLeft(state) <= 0) {
		return []report.Cause{awsx.CouldNot("deregister from Global Accelerator", err)}
	}
	return nil
}

// removeEndpoints returns how many endpoints the group had.
func removeEndpoints(ctx context.Context, client *ga.Client, group string) (int, error) {
	out, err := client.DescribeEndpointGroup(ctx, &ga.DescribeEndpointGroupInput{EndpointGroupArn: &group})
	if err != nil || out.EndpointGroup == nil {
		return 0, unlessMissing(err)
	}
	endpoints := out.EndpointGroup.EndpointDescriptions
	for batch := range slices.Chunk(endpoints, endpointsPerCall) {
		input := &ga.RemoveEndpointsInput{EndpointGroupArn: &group}
		var ids []string
		for _, endpoint := range batch {
			ids = append(ids, aws.ToString(endpoint.EndpointId))
			input.EndpointIdentifiers = append(input.EndpointIdentifiers, types.EndpointIdentifier{
				EndpointId:                  endpoint.EndpointId,
				ClientIPPreservationEnabled: endpoint.ClientIPPreservationEnabled,
			})
		}
		if _, err := client.RemoveEndpoints(ctx, input); unlessMissing(err) != nil {
			return 0, err
		}
		slog.InfoContext(ctx, "removed accelerator endpoints", "group", group, "endpoints", ids)
	}
	return len(endpoints), nil
}

func isDeployed(ctx context.Context, client *ga.Client, accelerator string) (bool, error) {
	out, err := client.DescribeAccelerator(ctx, &ga.DescribeAcceleratorInput{AcceleratorArn: &accelerator})
	if err != nil {
		return awsx.NotFound(err), unlessMissing(err)
	}
	return out.Accelerator != nil && out.Accelerator.Status == types.AcceleratorStatusDeployed, nil
}

func unlessMissing(err error) error {
	if awsx.NotFound(err) {
		return nil
	}
	return err
}
