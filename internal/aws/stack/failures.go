package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// Failure is a resource that CloudFormation could not delete.
type Failure struct {
	// StackID is the stack that holds the resource, which may be a nested one.
	StackID    string `json:"stackId"`
	LogicalID  string `json:"logicalId"`
	Type       string `json:"type"`
	PhysicalID string `json:"physicalId,omitempty"`
	Reason     string `json:"reason"`
}

// Stuck reports whether CloudFormation has begun to delete the stack's resources, and has given up.
func (s Stack) Stuck() bool {
	return s.Status == types.StackStatusDeleteFailed || s.Status == types.StackStatusRollbackFailed
}

// failures lists why a stack is stuck. It leaves out a teardown and a sweep, which have reports of their own.
func (c *Client) failures(ctx context.Context, s Stack) ([]Failure, error) {
	if !s.Stuck() {
		return nil, nil
	}
	failures, err := c.failuresIn(ctx, s.ID)
	return slices.DeleteFunc(failures, func(f Failure) bool { return f.Type == properties.TeardownType || f.Type == properties.SweepType }), err
}

// failuresIn gives a nested stack's own failures in its place, since its reason only lists their logical ids.
func (c *Client) failuresIn(ctx context.Context, id string) (failures []Failure, _ error) {
	resources, err := leftover.StackResources(ctx, c.stacks, id)
	if err != nil && !awsx.StackMissing(err) {
		return nil, fmt.Errorf("list the resources of stack %s: %w", report.StackName(id), err)
	}
	for _, r := range resources {
		if r.ResourceStatus != types.ResourceStatusDeleteFailed {
			continue
		}
		var inside []Failure
		if nested, ok := nestedID(r); ok {
			if inside, err = c.failuresIn(ctx, nested); err != nil {
				return nil, err
			}
		}
		if failures = append(failures, inside...); len(inside) == 0 {
			failures = append(failures, Failure{id, aws.ToString(r.LogicalResourceId), aws.ToString(r.ResourceType), aws.ToString(r.PhysicalResourceId), aws.ToString(r.ResourceStatusReason)})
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
		name := fmt.Sprintf("%s (%s) %s", f.LogicalID, f.Type, f.PhysicalID)
		if holder := report.StackName(f.StackID); holder != s.Stack {
			name += " in " + holder
		}
		fmt.Fprintf(b, "  %s\n    %s\n", report.Plain(name), report.Clip(f.Reason, report.MaxText))
	}
	fmt.Fprintf(b, "  Next: `helm-teardown destroy --stack %s` removes what the cluster has left, and deletes the stack again. "+
		"Any other cause is for you to put right first.\n", report.Plain(s.Stack))
}
