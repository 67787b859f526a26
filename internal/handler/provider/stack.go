package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// Stacks is the part of CloudFormation that tells why a request was sent.
type Stacks = cloudformation.DescribeStacksAPIClient

// DescribeStack fetches one stack by its id.
func DescribeStack(ctx context.Context, api Stacks, id string) (types.Stack, error) {
	if id == "" { // which would describe every stack
		return types.Stack{}, errors.New("the event has no StackId")
	}
	out, err := api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &id})
	if err != nil {
		return types.Stack{}, err
	}
	if len(out.Stacks) != 1 {
		return types.Stack{}, fmt.Errorf("CloudFormation described %d stacks for %s", len(out.Stacks), id)
	}
	return out.Stacks[0], nil
}

// survivor is the stack that outlives this Delete, or nil if there is none. CloudFormation also sends
// Delete on a rename, a removal, a replacement and an update's rollback, and an update of a root can delete a nested stack.
func survivor(ctx context.Context, api Stacks, id string, ownsCluster bool) (*types.Stack, error) {
	stack, err := DescribeStack(ctx, api, id)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(stack.StackStatus.Values(), stack.StackStatus) {
		return nil, fmt.Errorf("stack %s has the unknown status %q", id, stack.StackStatus)
	}
	if !going(stack.StackStatus) {
		return &stack, nil
	}
	if root := aws.ToString(stack.RootId); root != "" && root != id && !ownsCluster {
		return survivor(ctx, api, root, true)
	}
	return nil, nil
}

// going covers more than the two IN_PROGRESS statuses: from DELETE_FAILED or ROLLBACK_FAILED, which
// a lagging read can still show, a stack can only be deleted.
func going(status types.StackStatus) bool {
	return strings.HasPrefix(string(status), "DELETE_") || strings.HasPrefix(string(status), "ROLLBACK_")
}
