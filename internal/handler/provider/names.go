package provider

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// checkNames fails a Create or an Update over a near miss, while the stack can still be corrected. Preflight does
// so too, but has properties of its own. An update's rollback is let through, or the stack would be stuck.
func (s Starter) checkNames(ctx context.Context, event Event) error {
	err := properties.CheckNames(event.ResourceProperties)
	if err == nil || event.RequestType == Update && RollingBack(ctx, s.Stacks, event.StackID) {
		return nil
	}
	return fmt.Errorf("the Helm teardown could not work: %w", err)
}

// RollingBack reports whether the stack is known to be undoing an update.
func RollingBack(ctx context.Context, api Stacks, stackID string) bool {
	stack, err := DescribeStack(ctx, api, stackID)
	return err == nil && stack.StackStatus == types.StackStatusUpdateRollbackInProgress
}
