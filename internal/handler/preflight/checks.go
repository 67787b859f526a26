package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	pause = 3 * time.Second
	// accessLag is how long a new access entry or IAM policy may take to count.
	accessLag = 2 * time.Minute
	// wakeUp is how long Lambda may take to make an idle VPC function active again.
	wakeUp = properties.PreflightTimeout - 3*time.Minute
)

// Functions is the part of Lambda that calls the worker.
type Functions interface {
	Invoke(context.Context, *lambda.InvokeInput, ...func(*lambda.Options)) (*lambda.InvokeOutput, error)
}

// attempt is one try at a check. With an error comes how long such an error may take to pass by itself.
type attempt func(context.Context, workflow.Input) (patience time.Duration, err error)

// persist repeats the attempts, in order, until all have passed. It waits no longer than the teardown itself would.
func persist(ctx context.Context, in workflow.Input, attempts ...attempt) error {
	began, limit := time.Now(), time.Duration(in.WithDefaults().Timeout)
	for logged := ""; len(attempts) > 0; {
		patience, err := attempts[0](ctx, in)
		if err == nil {
			attempts = attempts[1:]
			continue
		}
		if time.Since(began)+pause > min(patience, limit) {
			return err
		}
		if err.Error() != logged {
			logged = err.Error()
			slog.InfoContext(ctx, "waiting for a check to pass", "error", logged)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
	return nil
}

// clusterGoes refuses Ephemeral unless the deployed stack deletes the cluster. A plain template has no synth to tell that.
func (c Checker) clusterGoes(ctx context.Context, in workflow.Input) (time.Duration, error) {
	if !in.Ephemeral {
		return 0, nil
	}
	fate := deployed.NotFound
	stack, err := deployed.Read(ctx, c.Stacks, in.StackID)
	if err == nil {
		fate, err = stack.FateOfCluster(ctx, in.ClusterName)
	}
	switch {
	case err != nil:
		return accessLag, fmt.Errorf("tell whether the stack deletes the cluster: %w", err)
	case fate == deployed.NotFound: // the right to read the stack around this one may be new
		return accessLag, fmt.Errorf("property Ephemeral: cluster %s is not in this stack, nor in one around it", in.ClusterName)
	case fate == deployed.Stays:
		return 0, fmt.Errorf("property Ephemeral: the stack retains cluster %s", in.ClusterName)
	}
	return 0, nil
}

// listInstalls finds a wrong ARN, and an Express machine, whose executions can be neither listed nor stopped.
func (c Checker) listInstalls(ctx context.Context, in workflow.Input) (time.Duration, error) {
	installer, err := drain.Installer(c.Executions, c.InstallMachine)
	if installer == nil {
		return 0, err
	}
	input := sfn.ListExecutionsInput{StateMachineArn: new(installer.ARN.String()), MaxResults: 1}
	switch _, err := c.Executions.ListExecutions(ctx, &input, installer.InRegion); {
	case awsx.Denied(err), awsx.Transient(err):
		return accessLag, fmt.Errorf("list the install executions: %w", err)
	case err != nil:
		return 0, fmt.Errorf("the install state machine must exist and be of type Standard: %w", err)
	}
	return 0, properties.CheckDrainFits(in.Settings)
}

// askWorker has the worker itself try the cluster, which tests its real role and its real network.
func (c Checker) askWorker(ctx context.Context, in workflow.Input) (time.Duration, error) {
	payload, err := json.Marshal(workflow.Event{
		Action: workflow.CheckAccess,
		Target: workflow.Target{ClusterName: in.ClusterName, Region: in.Region},
	})
	if err != nil {
		return 0, err
	}
	out, err := c.Functions.Invoke(ctx, &lambda.InvokeInput{FunctionName: &c.Worker, Payload: payload})
	switch {
	case awsx.Waking(err):
		return wakeUp, fmt.Errorf("the worker is not active: %w", err)
	case err != nil:
		return accessLag, fmt.Errorf("call the worker: %w", err)
	case out.FunctionError == nil:
		return 0, nil
	}
	var failure messages.InvokeResponse_Error
	if json.Unmarshal(out.Payload, &failure) != nil || failure.Message == "" {
		return accessLag, errors.New("the worker failed without saying why: read its log")
	}
	if report.Code(failure.Type) == report.BadInput {
		return 0, errors.New(failure.Message)
	}
	return accessLag, errors.New(failure.Message)
}
