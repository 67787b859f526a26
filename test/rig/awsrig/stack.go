package awsrig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

const stackPoll = 500 * time.Millisecond

// Stack is a stack once an operation on it has ended.
type Stack struct {
	ID      string
	Status  types.StackStatus
	Outputs map[string]string
	// Events are those of the latest operation, oldest first.
	Events []types.StackEvent
}

// Reason gives, a line each, the reasons of the latest operation's failures: the resources', then the stack's.
func (s Stack) Reason() string {
	var reasons []string
	for _, e := range s.Events {
		if strings.HasSuffix(string(e.ResourceStatus), "_FAILED") {
			reasons = append(reasons, aws.ToString(e.LogicalResourceId)+": "+aws.ToString(e.ResourceStatusReason))
		}
	}
	return strings.Join(reasons, "\n")
}

// CreateStack waits for the outcome. A stack that rolls back is no error: see its Status.
func (a *AWS) CreateStack(ctx context.Context, name, template string, parameters map[string]string) (Stack, error) {
	out, err := a.cloudFormation().CreateStack(ctx, &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &template, Parameters: stackParameters(parameters),
	})
	if err != nil {
		return Stack{}, err
	}
	return a.AwaitStack(ctx, *out.StackId)
}

// UpdateStack waits for the outcome, cleanup included. An update that rolls back is no error.
func (a *AWS) UpdateStack(ctx context.Context, name, template string, parameters map[string]string) (Stack, error) {
	out, err := a.cloudFormation().UpdateStack(ctx, &cloudformation.UpdateStackInput{
		StackName: &name, TemplateBody: &template, Parameters: stackParameters(parameters),
	})
	if err != nil {
		return Stack{}, err
	}
	return a.AwaitStack(ctx, *out.StackId)
}

// DeleteStack waits for the outcome. DELETE_FAILED is no error.
func (a *AWS) DeleteStack(ctx context.Context, name string) (Stack, error) {
	stack, err := a.AwaitStack(ctx, name)
	if err != nil {
		return Stack{}, err
	}
	if _, err := a.cloudFormation().DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &stack.ID}); err != nil {
		return Stack{}, err
	}
	return a.AwaitStack(ctx, stack.ID)
}

// AwaitStack waits until no operation is in progress. Only its id finds a deleted stack.
func (a *AWS) AwaitStack(ctx context.Context, nameOrID string) (Stack, error) {
	for {
		out, err := a.cloudFormation().DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &nameOrID})
		if err != nil {
			return Stack{}, err
		}
		found := out.Stacks[0]
		if !strings.HasSuffix(string(found.StackStatus), "_IN_PROGRESS") {
			return a.settled(ctx, found)
		}
		nameOrID = *found.StackId
		select {
		case <-time.After(stackPoll):
		case <-ctx.Done():
			return Stack{}, fmt.Errorf("stack %s is still %s: %w", *found.StackName, found.StackStatus, ctx.Err())
		}
	}
}

func (a *AWS) settled(ctx context.Context, found types.Stack) (Stack, error) {
	stack := Stack{ID: *found.StackId, Status: found.StackStatus, Outputs: map[string]string{}}
	for _, output := range found.Outputs {
		stack.Outputs[*output.OutputKey] = aws.ToString(output.OutputValue)
	}
	out, err := a.cloudFormation().DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: &stack.ID})
	if err != nil {
		return Stack{}, err
	}
	begin := slices.IndexFunc(out.StackEvents, func(e types.StackEvent) bool {
		return aws.ToString(e.ResourceStatusReason) == "User Initiated"
	})
	stack.Events = out.StackEvents[:begin+1]
	slices.Reverse(stack.Events)
	return stack, nil
}

func (a *AWS) cloudFormation() *cloudformation.Client {
	return cloudformation.NewFromConfig(a.Config())
}

func stackParameters(values map[string]string) []types.Parameter {
	var parameters []types.Parameter
	for key, value := range values {
		parameters = append(parameters, types.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	return parameters
}
