package sweep

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// This file holds what the Ephemeral setting adds to a sweep. None of it is in the way of the stack's deletion, so what
// does not work is only a warning.

// dispose deletes the cluster's log groups, the volumes and snapshots that its teardown has tagged, and its DNS records in every zone.
func (r *run) dispose(ctx context.Context, search leftover.Search, record leftover.Record) {
	if withdrawn := record.Ephemeral != nil && !*record.Ephemeral; withdrawn || !r.Ephemeral {
		r.keepRecords = true
		return
	}
	stacks := cloudformation.NewFromConfig(r.AWS)
	stack, err := provider.DescribeStack(ctx, stacks, r.stackID)
	resources, unlisted := leftover.StackResources(ctx, stacks, r.stackID)
	if err := errors.Join(err, unlisted); err != nil {
		r.warn("delete the cluster's data", err)
		return
	}
	search.Since, search.Stack = aws.ToTime(stack.CreationTime), leftover.PhysicalIDs(r.stackID, resources)
	search.Zones, search.EveryZone = nil, true
	// The instances are listed so that a volume which is attached to one is held, and not waited for.
	kinds := append(leftover.Kinds(leftover.Names, leftover.Data), leftover.Instance)
	outcome := r.remove(ctx, search, kinds, func(found leftover.Resource) bool {
		return found.Disposable || found.Kind == leftover.DNSRecord
	})
	failed := lists.Only(outcome.Resources, outcome.Failed)
	for _, left := range failed[:min(len(failed), maxListed)] {
		r.note(report.Note{Kind: report.Warning, Object: left.String(), Text: outcome.Explain(left)})
	}
	unmarked := func(left leftover.Resource) bool { return left.Kind.Class() == leftover.Data && !left.Disposable }
	if record.Ephemeral == nil && slices.ContainsFunc(outcome.Resources, unmarked) {
		r.keepRecords = true
		r.note(report.Note{Kind: report.Warning, Text: "Ephemeral deletes no volume or snapshot, since no teardown has seen which of them are kept"})
	}
}

// withTeardownsRecords adds what the plain template's teardown has recorded of a cluster. It is in a nested stack beside the sweep's.
func (r *run) withTeardownsRecords(ctx context.Context, record leftover.Record) leftover.Record {
	if !r.Ephemeral || r.ClusterStackID == "" {
		return record
	}
	groups, err := r.nestedGroups(ctx)
	for _, group := range groups {
		records, unread := leftover.Load(ctx, cloudwatchlogs.NewFromConfig(r.AWS), group)
		if theirs := records.Of(record.Name); theirs.Ephemeral != nil {
			record, r.teardownGroups = record.With(theirs), append(r.teardownGroups, group)
		}
		err = errors.Join(err, unread)
	}
	if err != nil {
		r.warn("read the teardown's records, without which Ephemeral deletes nothing more", err)
		record.Ephemeral = new(false)
	}
	return record
}

// nestedGroups lists the report groups of the stacks that are nested in the cluster's, deleted or not.
func (r *run) nestedGroups(ctx context.Context) (groups []string, _ error) {
	resources, err := leftover.StackResources(ctx, cloudformation.NewFromConfig(r.AWS), r.stackID)
	for _, resource := range resources {
		if nested, invalid := awsname.ParseStack(aws.ToString(resource.PhysicalResourceId)); invalid == nil {
			found, unlisted := archive.Groups(ctx, cloudwatchlogs.NewFromConfig(r.AWS), nested.Prefix())
			groups, err = append(groups, found...), errors.Join(err, unlisted)
		}
	}
	return groups, err
}

// eraseRecords removes the fence and the reports, if the stack is going and nothing has failed or is left that they would tell of.
func (r *run) eraseRecords(ctx context.Context) {
	if !r.Ephemeral || r.keepRecords || len(r.result.Causes) > 0 {
		return
	}
	going, err := provider.StackIsGoing(ctx, cloudformation.NewFromConfig(r.AWS), r.stackID)
	for _, group := range append(r.teardownGroups, r.ReportGroup) {
		if going && err == nil {
			err = archive.Erase(ctx, r.AWS, group)
		}
	}
	if err != nil {
		slog.WarnContext(ctx, "could not remove the fence and the reports", "error", err)
	}
}

func (r *run) warn(what string, err error) {
	r.keepRecords = true
	r.note(report.Note{Kind: report.Warning, Text: awsx.CouldNot(what, err).Detail})
}
