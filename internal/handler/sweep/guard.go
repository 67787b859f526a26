package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

const deletingPause = 10 * time.Second

var errStillDeleting = errors.New("EKS is still deleting it")

// goneClusters lists, newest first, the clusters that the stack created and that EKS says are not found. Only those are swept,
// so it does not matter why the Delete was sent: a rename, an upgrade or a rollback leaves a cluster that exists alone.
func (r *run) goneClusters(ctx context.Context) (gone []leftover.Record, _ error) {
	records, err := leftover.Load(ctx, cloudwatchlogs.NewFromConfig(r.AWS), r.ReportGroup)
	if err != nil {
		return nil, err
	}
	names, err := r.createdClusters(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if !slices.Contains(names, record.Name) {
			names = append(names, record.Name)
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return awsname.CheckClusterName(name) != nil }) {
		r.result.Cluster = name
		if isGone, err := r.awaitDeletion(ctx, name); err != nil {
			return nil, err
		} else if isGone {
			gone = append(gone, records.Of(name))
		} else {
			r.keepRecords = true
		}
	}
	return gone, nil
}

// awaitDeletion reports whether a cluster is not found. It waits only for one that EKS is deleting.
func (r *run) awaitDeletion(ctx context.Context, name string) (bool, error) {
	for account := leftover.NewAccount(r.AWS); ; {
		cluster, err := account.DescribeCluster(ctx, name)
		switch {
		case err != nil:
			return false, err
		case cluster == nil || cluster.Status != ekstypes.ClusterStatusDeleting:
			return cluster == nil, nil
		case !r.pause(ctx, deletingPause):
			return false, errStillDeleting
		}
	}
}

// existed lists the statuses that show that a resource came to exist.
var existed = []cfntypes.ResourceStatus{cfntypes.ResourceStatusCreateComplete, cfntypes.ResourceStatusUpdateComplete, cfntypes.ResourceStatusImportComplete}

// createdClusters finds the clusters' names in the stack's events, newest first. No teardown has recorded one that an update
// has replaced or removed, or whose first deploy rolled back early.
func (r *run) createdClusters(ctx context.Context) (names []string, _ error) {
	if r.ClusterLogicalID == "" {
		return nil, nil
	}
	input := &cloudformation.DescribeStackEventsInput{StackName: &r.stackID}
	for pages := cloudformation.NewDescribeStackEventsPaginator(cloudformation.NewFromConfig(r.AWS), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, event := range page.StackEvents {
			name := aws.ToString(event.PhysicalResourceId)
			if aws.ToString(event.LogicalResourceId) == r.ClusterLogicalID && slices.Contains(existed, event.ResourceStatus) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// keepToWhatGoes takes out of the properties whatever the deployed stack is not deleting. After an update, that is everything.
func (r *run) keepToWhatGoes(ctx context.Context) error {
	stacks := cloudformation.NewFromConfig(r.AWS)
	going, err := provider.StackIsGoing(ctx, stacks, r.stackID)
	if err != nil || !going {
		r.VPCGoes, r.Roles, r.HostedZones, r.WorkerGroup = false, nil, nil, ""
		return err
	}
	if !r.VPCGoes && len(r.HostedZones) == 0 {
		return nil
	}
	stack, err := deployed.Read(ctx, stacks, r.stackID)
	if err != nil {
		return err
	}
	fateOf := func(id string, resourceTypes []string) deployed.Fate {
		fate, failure := stack.FateOf(ctx, id, resourceTypes)
		err = errors.Join(err, failure)
		return fate
	}
	// A plain template's sweep may have been told of a VPC in a stack that it cannot read.
	r.VPCGoes = r.VPCGoes && fateOf(r.VPC, deployed.VPCTypes) != deployed.Stays
	r.HostedZones = slices.DeleteFunc(r.HostedZones, func(id string) bool { return fateOf(id, deployed.ZoneTypes) != deployed.Goes })
	return err
}
