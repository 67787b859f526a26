package stackrig

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
)

const installPoll = 250 * time.Millisecond

// Teardowns lists, oldest first, the teardown executions of the stacks that have had this name.
func (r *Rig) Teardowns(ctx context.Context, stack string) ([]awsrig.Execution, error) {
	all, err := r.Executions(ctx, stack+"-")
	return slices.DeleteFunc(all, func(e awsrig.Execution) bool { return !IsTeardown(e) }), err
}

// IsTeardown tells a teardown's execution from an install's, and from those of CDK's waiter.
func IsTeardown(e awsrig.Execution) bool { return strings.HasPrefix(e.Name, "helm-delete-") }

// Fence is the value of a project's fence parameter, or "" if the fence is down.
func (r *Rig) Fence(ctx context.Context, project string) (string, error) {
	out, err := ssm.NewFromConfig(r.Config()).GetParameter(ctx, &ssm.GetParameterInput{Name: new(FenceName(project))})
	if _, missing := errors.AsType[*ssmtypes.ParameterNotFound](err); missing {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return *out.Parameter.Value, nil
}

// FenceName is the name of that parameter.
func FenceName(project string) string {
	return "/" + project + "/addons/" + awsrig.Region + "/_teardown"
}

// OnInstall sets what the one task of a stack's install workflow does.
func (r *Rig) OnInstall(stack string, task func(context.Context) error) {
	r.StandIn(stack+"-installer", func(ctx context.Context, _ json.RawMessage) (any, error) { return nil, task(ctx) })
}

// Install is an execution of a stack's install workflow.
type Install struct {
	client *sfn.Client
	arn    *string
}

// StartInstall starts the workflow that a stack's output InstallMachine names.
// Unless ignoreFence is set, it checks the fence before its task.
func (r *Rig) StartInstall(ctx context.Context, machine string, ignoreFence bool) (Install, error) {
	input := "{}"
	if ignoreFence {
		input = `{"IgnoreFence":true}`
	}
	client := sfn.NewFromConfig(r.Config())
	out, err := client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &machine, Input: &input})
	if err != nil {
		return Install{}, err
	}
	return Install{client, out.ExecutionArn}, nil
}

// Await returns once the execution has closed. Its task may still be running.
func (i Install) Await(ctx context.Context) (*sfn.DescribeExecutionOutput, error) {
	for {
		out, err := i.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: i.arn})
		if err != nil || out.StopDate != nil {
			return out, err
		}
		time.Sleep(installPoll)
	}
}
