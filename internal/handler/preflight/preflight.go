// Package preflight is the custom resource that fails a deploy whose teardown could not work, while the
// stack can still be corrected. It reaches the cluster only by way of the worker, and imports no Kubernetes client.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// EnvWorker is the environment variable that names the worker function.
const EnvWorker = "WORKER_FUNCTION_ARN"

const defaultPhysicalID = "helm-teardown-preflight"

// Checker is the resource's handler. It takes the same properties as the teardown.
type Checker struct {
	Stacks     provider.Stacks
	Parameters fence.API
	Executions drain.API
	Functions  Functions
	// Worker and InstallMachine are the values of EnvWorker and drain.EnvInstallMachine.
	Worker, InstallMachine string
}

// OnEvent checks on Create and Update, and on Create lifts the fence that an earlier stack left.
// Delete does nothing, whatever its properties.
func (c Checker) OnEvent(ctx context.Context, event provider.Event) (provider.Result, error) {
	result := provider.Result{PhysicalResourceID: cmp.Or(event.PhysicalResourceID, defaultPhysicalID)}
	if isDelete, err := event.IsDelete(); isDelete || err != nil {
		return result, err
	}
	if event.RequestType == provider.Update && provider.RollingBack(ctx, c.Stacks, event.StackID) {
		slog.InfoContext(ctx, "not checking: a failure now would leave the stack in UPDATE_ROLLBACK_FAILED")
		return result, nil
	}
	request, err := provider.Decode(event)
	if err == nil {
		err = persist(ctx, request.Input, c.listInstalls, c.askWorker)
	}
	if err != nil {
		return result, fmt.Errorf("the Helm teardown could not work: %w", err)
	}
	if event.RequestType == provider.Update {
		return result, nil
	}
	lifted, err := request.Fence().Lift(ctx, c.Parameters)
	if lifted {
		slog.InfoContext(ctx, "lifted the fence of an earlier stack", "parameter", request.Fence().Name())
	}
	return result, err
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
