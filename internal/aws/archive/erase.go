package archive

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
)

// Erase removes what a teardown leaves on purpose: its fence, and then the log group of its reports.
// If its latest report is of a failure, both stay. So does a fence that another teardown has raised since.
func Erase(ctx context.Context, config aws.Config, group string) error {
	api := logs.NewFromConfig(config)
	latest, err := Latest(ctx, api, group, "")
	switch {
	case awsx.NotFound(err):
		return nil
	case err != nil:
		return err
	case latest != nil && !latest.Succeeded:
		return fmt.Errorf("%s stays, since it holds the report of a teardown that failed", group)
	case latest != nil:
		if err := liftFence(ctx, ssm.NewFromConfig(config), latest); err != nil {
			return err
		}
	}
	if _, err := api.DeleteLogGroup(ctx, &logs.DeleteLogGroupInput{LogGroupName: &group}); err != nil && !awsx.NotFound(err) {
		return fmt.Errorf("delete %s: %w", group, err)
	}
	return nil
}

func liftFence(ctx context.Context, api fence.API, r *Record) error {
	f := fence.Fence{Project: r.Project, Region: r.Region}
	raised, err := f.Read(ctx, api)
	if raised != nil && raised.Execution == r.Run {
		_, err = f.Lift(ctx, api)
	}
	return err
}
