// Package preflight is the custom resource that fails a deploy whose teardown could not work, while the
// stack can still be corrected. It reaches the cluster only by way of the worker, and imports no Kubernetes client.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

const defaultPhysicalID = "helm-teardown-preflight"

// Checker is the resource's handler. It takes the same properties as the teardown.
type Checker struct {
	Stacks     deployed.API
	Parameters fence.API
	Executions drain.API
	Functions  Functions
	// Worker and InstallMachine are the values of properties.EnvWorker and properties.EnvInstallMachine.
	Worker, InstallMachine string
}

// OnEvent checks on Create and Update, and on Create lifts the fence that an earlier stack left.
// Delete does nothing, whatever its properties.
func (c Checker) OnEvent(ctx context.Context, event provider.Event) (provider.Result, error) {
	// iscomplete has nothing to wait for.
	result := provider.Result{PhysicalResourceID: cmp.Or(event.PhysicalResourceID, defaultPhysicalID), TeardownSkipped: true}
	if isDelete, err := event.IsDelete(); isDelete || err != nil {
		return result, err
	}
	if event.RequestType == provider.Update && provider.RollingBack(ctx, c.Stacks, event.StackID) {
		slog.InfoContext(ctx, "not checking: a failure now would leave the stack in UPDATE_ROLLBACK_FAILED")
		return result, nil
	}
	request, err := provider.Decode(event)
	if err == nil {
		err = persist(ctx, request.Input, c.clusterGoes, c.listInstalls, c.askWorker)
	}
	if err != nil {
		return result, fmt.Errorf("the Helm teardown could not work: %w", err)
	}
	if event.RequestType == provider.Update {
		return result, nil
	}
	lifted, err := provider.FenceOf(request).Lift(ctx, c.Parameters)
	if lifted {
		slog.InfoContext(ctx, "lifted the fence of an earlier stack", "parameter", provider.FenceOf(request).Name())
	}
	return result, err
}
