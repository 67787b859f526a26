package sweep

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

const deletingPause = 10 * time.Second

var errStillDeleting = errors.New("EKS is still deleting it")

// goneCluster is the stack's cluster, if the stack is going and EKS says that the cluster is not found.
// Otherwise it is nil, and nothing is swept.
func (r *run) goneCluster(ctx context.Context) (*leftover.Record, error) {
	skip := func(reason string) (*leftover.Record, error) {
		slog.InfoContext(ctx, "not sweeping", "reason", reason)
		return nil, nil
	}
	stacks := cloudformation.NewFromConfig(r.AWS)
	// CloudFormation also sends Delete on a rename or a removal.
	if going, err := provider.StackIsGoing(ctx, stacks, r.stackID); err != nil {
		return nil, err
	} else if !going {
		return skip("the stack lives on")
	}
	record, err := leftover.Load(ctx, cloudwatchlogs.NewFromConfig(r.AWS), r.ReportGroup)
	if err == nil && record.Name == "" {
		record.Name, err = r.createdCluster(ctx, stacks)
	}
	if err != nil {
		return nil, err
	}
	if awsname.CheckClusterName(record.Name) != nil {
		return skip("the stack never had a cluster")
	}
	r.result.Cluster = record.Name
	for account := leftover.NewAccount(r.AWS); ; {
		cluster, err := account.DescribeCluster(ctx, record.Name)
		switch {
		case err != nil:
			return nil, err
		case cluster == nil:
			return &record, nil
		case cluster.Status != ekstypes.ClusterStatusDeleting:
			return skip("the cluster still exists")
		case !r.pause(ctx, deletingPause):
			return nil, errStillDeleting
		}
	}
}

// existed lists the statuses that show that a resource came to exist.
var existed = []cfntypes.ResourceStatus{cfntypes.ResourceStatusCreateComplete, cfntypes.ResourceStatusUpdateComplete, cfntypes.ResourceStatusImportComplete}

// createdCluster finds the cluster's name in the stack's events, newest first. It serves when no teardown has
// run, as when a first deploy rolls back because its nodes did not join.
func (r *run) createdCluster(ctx context.Context, stacks *cloudformation.Client) (string, error) {
	if r.ClusterLogicalID == "" {
		return "", nil
	}
	for pages := cloudformation.NewDescribeStackEventsPaginator(stacks, &cloudformation.DescribeStackEventsInput{StackName: &r.stackID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		for _, event := range page.StackEvents {
			if aws.ToString(event.LogicalResourceId) == r.ClusterLogicalID && slices.Contains(existed, event.ResourceStatus) {
				return aws.ToString(event.PhysicalResourceId), nil
			}
		}
	}
	return "", nil
}
