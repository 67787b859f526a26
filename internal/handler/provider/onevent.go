package provider

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
)

const defaultPhysicalID = "helm-teardown"

// Starter is the onevent handler.
type Starter struct {
	Stacks     Stacks
	History    History
	Deployed   deployed.API
	Parameters fence.API
	Executions Executions
	// TeardownMachine and InstallMachine are the values of properties.EnvTeardownMachine and properties.EnvInstallMachine.
	TeardownMachine, InstallMachine string
}

// OnEvent starts a teardown if the stack is going. Nothing changes until all input has been checked.
// After a later failure the fence stays up and stopped installs stay stopped; a repeat is safe.
func (s Starter) OnEvent(ctx context.Context, event Event) (Result, error) {
	result := Result{PhysicalResourceID: cmp.Or(event.PhysicalResourceID, defaultPhysicalID)}
	switch isDelete, err := event.IsDelete(); {
	case err != nil:
		return result, err
	case !isDelete:
		return result, s.checkNames(ctx, event)
	}
	began := time.Now().UTC()
	request, err := Decode(event)
	if err != nil {
		return result, fmt.Errorf("the Helm teardown changed nothing: %w", err)
	}
	teardown, err := teardownMachine(s.Executions, s.TeardownMachine)
	if err != nil {
		return result, err
	}
	installer, err := drain.Installer(s.Executions, s.InstallMachine)
	if err != nil {
		return result, err
	}
	if request, err = s.followDeployedStack(ctx, event, request); err != nil {
		return result, err
	}
	if result.TeardownSkipped, err = s.skip(ctx, request); err != nil || result.TeardownSkipped {
		return result, err
	}
	if request, err = s.keepOlderReleases(ctx, request); err != nil {
		return result, err
	}
	if request, err = s.declareManifests(ctx, event, request); err != nil {
		return result, fmt.Errorf("the Helm teardown changed nothing, since it cannot read the stack's manifests: %w", err)
	}

	name := event.ExecutionName()
	if err := FenceOf(request).Write(ctx, s.Parameters, name); err != nil {
		return result, err
	}
	slog.InfoContext(ctx, "raised the fence", "parameter", FenceOf(request).Name())
	if installer != nil {
		if _, err := installer.StopRunning(ctx); err != nil {
			return result, fmt.Errorf("stop running installs: %w", err)
		}
	}
	result.TeardownBegan = began
	return result, s.start(ctx, teardown, name, request.Encoded)
}

func (s Starter) skip(ctx context.Context, request properties.Request) (bool, error) {
	if request.Input.OnRemoval == settings.OnRemovalTeardown {
		return false, nil
	}
	stack, err := survivor(ctx, s.Stacks, request.Input.StackID, request.Input.OwnsCluster)
	if err != nil {
		return false, fmt.Errorf("the Helm teardown changed nothing, since it cannot tell whether the stack is being deleted: %w", err)
	}
	if stack != nil {
		slog.InfoContext(ctx, "skipping the teardown: the resource is being removed from a stack that lives on",
			"stack", aws.ToString(stack.StackName), "status", stack.StackStatus)
	}
	return stack != nil, nil
}

func (s Starter) start(ctx context.Context, teardown drain.Machine, name, input string) error {
	execution := teardown.ARN.Execution(name)
	// The machine serves one resource, so whatever else it is running is an earlier attempt.
	if _, err := teardown.StopRunning(ctx, execution); err != nil {
		return fmt.Errorf("stop an earlier teardown: %w", err)
	}
	_, err := s.Executions.StartExecution(ctx, &sfn.StartExecutionInput{
		StateMachineArn: new(teardown.ARN.String()),
		Name:            &name,
		Input:           &input,
	}, teardown.InRegion)
	if err != nil && !awsx.HasCode(err, "ExecutionAlreadyExists") {
		return fmt.Errorf("start the teardown: %w", err)
	}
	slog.InfoContext(ctx, "started the teardown", "execution", execution)
	return nil
}
