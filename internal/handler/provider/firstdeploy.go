package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// History is the part of CloudFormation that tells what became of a stack before its delete.
type History = cloudformation.DescribeStackEventsAPIClient

// keepOlderReleases sets KeepInstalledBefore if the stack's first deploy failed and the cluster outlives it.
// Such a stack never took over the declared releases that it found there, so it must not uninstall them.
func (s Starter) keepOlderReleases(ctx context.Context, request properties.Request) (properties.Request, error) {
	if request.Input.OwnsCluster {
		return request, nil
	}
	stack, err := DescribeStack(ctx, s.Stacks, request.Input.StackID)
	id := request.Input.StackID
	// When a root rolls back, its nested stacks are deleted in the ordinary way.
	if root := aws.ToString(stack.RootId); root != "" && root != id {
		id = root
		stack, err = DescribeStack(ctx, s.Stacks, id)
	}
	status := stack.StackStatus
	if err == nil && isDeleting(status) {
		status, err = statusBeforeDelete(ctx, s.History, id)
	}
	if err != nil {
		return request, fmt.Errorf("the Helm teardown changed nothing, since it cannot tell whether the stack's first deploy failed: %w", err)
	}
	if !firstDeployFailed(status) {
		return request, nil
	}
	request.Input.KeepInstalledBefore = aws.ToTime(stack.CreationTime).UTC().Truncate(time.Second)
	return request.Encode()
}

// statusBeforeDelete reads the stack's events, newest first. A failed first deploy can end in a delete too: when rollback
// is disabled, or when the rollback failed, after which `cdk deploy` deletes the stack by itself.
func statusBeforeDelete(ctx context.Context, api History, id string) (types.StackStatus, error) {
	pages := cloudformation.NewDescribeStackEventsPaginator(api, &cloudformation.DescribeStackEventsInput{StackName: &id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		for _, event := range page.StackEvents {
			if status := types.StackStatus(event.ResourceStatus); aws.ToString(event.PhysicalResourceId) == id && !isDeleting(status) && !isUnfinishedUpdate(status) {
				return status, nil
			}
		}
	}
	return "", nil
}

func isDeleting(status types.StackStatus) bool { return strings.HasPrefix(string(status), "DELETE_") }

// isUnfinishedUpdate says nothing about the first deploy: with rollback disabled, each retry of a failed create is an update.
func isUnfinishedUpdate(status types.StackStatus) bool {
	return status == types.StackStatusUpdateInProgress || status == types.StackStatusUpdateFailed
}

// firstDeployFailed includes CREATE_IN_PROGRESS, from which a stack can be deleted to cancel its first deploy.
func firstDeployFailed(status types.StackStatus) bool {
	return status == types.StackStatusCreateInProgress || status == types.StackStatusCreateFailed || strings.HasPrefix(string(status), "ROLLBACK_")
}
