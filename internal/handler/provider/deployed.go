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
		fate, err = stack.FateOfCluster(ctx, request.Input.ClusterName)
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

// declareManifests adds the stack's own manifests, unless the stack lives on and so keeps them, as it does under OnRemoval: teardown.
func (s Starter) declareManifests(ctx context.Context, event Event, request properties.Request) (properties.Request, error) {
	if request.ReadManifests == "" {
		return request, nil
	}
	if going, err := StackIsGoing(ctx, s.Stacks, event.StackID); !going {
		return request, err
	}
	stack, err := deployed.Read(ctx, s.Deployed, event.StackID)
	if err != nil {
		return request, err
	}
	manifests, err := stack.Manifests(ctx, ManifestsOf(request, event.LogicalResourceID))
	if err != nil {
		return request, err
	}
	if request, err = request.WithManifests(manifests); err == nil && len(request.Input.Manifests) < len(manifests) {
		slog.WarnContext(ctx, "some manifests do not fit in the workflow's input, and are not declared", "manifests", len(manifests), "declared", len(request.Input.Manifests))
	}
	return request, err
}

// ManifestsOf is the search for the manifests that the teardown with this logical id answers for.
func ManifestsOf(request properties.Request, logicalID string) deployed.ManifestSearch {
	return deployed.ManifestSearch{Cluster: request.Input.ClusterName, Teardown: logicalID, Nested: request.ReadManifests == properties.ManifestsNested}
}
