package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// Failure is a resource that CloudFormation could not delete.
type Failure struct {
	LogicalID  string `json:"logicalId"`
	Type       string `json:"type"`
	PhysicalID string `json:"physicalId,omitempty"`
	Reason     string `json:"reason"`
}

func isStuck(status types.StackStatus) bool {
	return status == types.StackStatusDeleteFailed || status == types.StackStatusRollbackFailed
}

// failures lists why a stack is stuck. It leaves out a teardown and a sweep, which have reports of their own.
func (c *Client) failures(ctx context.Context, s Stack) (failures []Failure, _ error) {
	if !isStuck(s.Status) {
		return nil, nil
	}
	resources, err := leftover.StackResources(ctx, c.stacks, s.ID)
	if err != nil {
		return nil, fmt.Errorf("list the resources of stack %s: %w", s.Name, err)
	}
	for _, r := range resources {
		kind := aws.ToString(r.ResourceType)
		if r.ResourceStatus == types.ResourceStatusDeleteFailed && kind != properties.TeardownType && kind != properties.SweepType {
			failures = append(failures, Failure{aws.ToString(r.LogicalResourceId), kind, aws.ToString(r.PhysicalResourceId), aws.ToString(r.ResourceStatusReason)})
		}
	}
	return failures, nil
}

func (s Status) writeFailures(b *strings.Builder) {
	if len(s.Failures) == 0 {
		return
	}
	b.WriteString("\nCloudFormation could not delete\n")
	for _, f := range s.Failures {
		fmt.Fprintf(b, "  %s\n    %s\n", report.Plain(fmt.Sprintf("%s (%s) %s", f.LogicalID, f.Type, f.PhysicalID)), report.Clip(f.Reason, report.MaxText))
	}
	fmt.Fprintf(b, "  Next: see what the cluster has left with `helm-teardown leftovers --stack %s`, and delete the stack again.\n", report.Plain(s.Stack))
}
