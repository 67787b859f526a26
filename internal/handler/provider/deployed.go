package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// followDeployedStack takes the defaults for a cluster that stays, unless the deployed stack is sure to delete the cluster.
// A synth cannot see a DeletionPolicy that an override or a transform has set.
func (s Starter) followDeployedStack(ctx context.Context, event Event, request properties.Request) (properties.Request, error) {
	var values map[string]any
	_ = json.Unmarshal(event.ResourceProperties, &values) // Decode has read them
	if !properties.LetClusterStay(values) {
		return request, nil
	}
	fate := deployed.NotFound
	stack, err := deployed.Read(ctx, s.Deployed, event.StackID)
	if err == nil {
		fate, err = stack.FateOf(ctx, request.Input.ClusterName, deployed.ClusterTypes)
	}
	switch {
	case err != nil:
		return request, fmt.Errorf("the Helm teardown changed nothing, since it cannot tell whether the stack deletes the cluster: %w", err)
	case fate == deployed.Goes:
		return request, nil
	}
	slog.InfoContext(ctx, "the deployed stack is not sure to delete the cluster, so the defaults for a cluster that stays apply")
	event.ResourceProperties, _ = json.Marshal(values) // which came from JSON
	return Decode(event)
}
