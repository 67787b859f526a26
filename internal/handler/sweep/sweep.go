package sweep

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const (
	// maxListed is how many resources each part of the report names. It has to fit in one log record.
	maxListed = 100
	// storeTime is the part of reportTime that looking for data may not take.
	storeTime = 15 * time.Second
)

// run is one Delete.
type run struct {
	Handler
	properties
	stackID string
	result  report.Sweep
	// teardownGroups has the report groups of the plain template's teardowns, which are not the sweep's.
	teardownGroups []string
	// keepRecords is set once there is a reason for Ephemeral to leave the reports and the fence.
	keepRecords bool
}

// sweep cleans up and stores its report. In mode report it never fails.
func (r *run) sweep(ctx context.Context) report.Sweep {
	r.result = report.Sweep{Version: report.SweepVersion, Mode: string(r.Mode), StackID: r.stackID, Region: r.AWS.Region, Started: time.Now().UTC()}
	working, cancel := endingEarlier(ctx, reportTime)
	defer cancel()
	gone, err := r.goneClusters(working)
	if err == nil && len(gone) == 0 {
		slog.InfoContext(ctx, "not sweeping", "reason", "no cluster that the stack created has gone")
		r.eraseRecords(ctx)
		return r.result
	}
	if err == nil {
		r.result.Cluster, err = gone[0].Name, r.keepToWhatGoes(working)
	}
	if err != nil {
		gone = nil
		r.couldNot("tell whether the cluster has gone, and what goes with it", err)
	}
	// The newest is last, so that nothing of an earlier one is in its way.
	for _, record := range slices.Backward(gone) {
		record = r.withTeardownsRecords(working, record)
		search := r.remember(working, record)
		r.clean(working, search, r.mayDelete(record))
		r.dispose(working, search, record)
		r.noteWhatStays(ctx, search)
	}
	r.result.Succeeded, r.result.Finished = len(r.result.Causes) == 0, time.Now().UTC()
	if err := archive.WriteSweep(ctx, cloudwatchlogs.NewFromConfig(r.AWS), r.ReportGroup, r.result); err != nil {
		slog.WarnContext(ctx, "could not store the sweep's report", "error", err)
	}
	slog.InfoContext(ctx, "sweep ended", "cluster", r.result.Cluster, "succeeded", r.result.Succeeded)
	r.eraseRecords(ctx)
	return r.result
}

// remember joins the record and the properties, and stores the result for the CLI.
func (r *run) remember(ctx context.Context, record leftover.Record) leftover.Search {
	known := leftover.Cluster{Name: record.Name, VPC: r.VPC, Roles: r.Roles, InstanceProfiles: r.InstanceProfiles, WorkerGroup: r.WorkerGroup}
	known.Hostnames, _ = leftover.NewAccount(r.AWS).ListHostnames(ctx, record.Name) // the cleanup meets, and reports, the same failures
	if err := (leftover.Record{Cluster: known, VPCGoes: r.VPCGoes}).Store(ctx, cloudwatchlogs.NewFromConfig(r.AWS), r.ReportGroup); err != nil {
		slog.WarnContext(ctx, "could not record the stack's VPC and roles", "error", err)
	}
	return leftover.Search{Cluster: record.Merge(known), Gone: true, VPCGoes: r.VPCGoes, Zones: r.HostedZones, SpareInUse: true}
}

// mayDelete lists the classes that this sweep deletes. An override of Leftovers can withdraw what the stack granted.
func (r *run) mayDelete(record leftover.Record) []leftover.Class {
	withdrawn := record.Leftovers != "" && record.Leftovers != settings.LeftoversDelete
	switch {
	case r.Mode != settings.SweepDelete:
		return nil
	case r.deletesLeftovers() && !withdrawn:
		return []leftover.Class{leftover.Serving, leftover.Network, leftover.Launch, leftover.Names}
	}
	return []leftover.Class{leftover.Network, leftover.Names}
}

// remove deletes what it may of some kinds, and notes what it has deleted and what it could not look for.
func (r *run) remove(ctx context.Context, search leftover.Search, kinds []leftover.Kind, may func(leftover.Resource) bool) leftover.Outcome {
	cleanup := leftover.Cleanup{
		Account: leftover.NewAccount(r.AWS), Search: search, Kinds: kinds, May: may, Pause: r.Pause,
		Tried: func(found leftover.Resource, err error) {
			if err != nil {
				slog.WarnContext(ctx, "could not delete a leftover", "kind", found.Kind, "id", found.ID, "error", awsx.Explain(err))
			} else {
				slog.InfoContext(ctx, "deleted a leftover", "kind", found.Kind, "id", found.ID)
			}
		},
	}
	if r.Mode == settings.SweepReport {
		cleanup.Pause = func(context.Context, time.Duration) bool { return false } // one look holds up nothing
	}
	outcome, err := cleanup.Run(ctx)
	if err != nil {
		r.couldNot("look for leftovers in AWS", err)
	}
	for _, kind := range cleanup.Kinds {
		if ids := leftover.IDs(lists.Only(outcome.Deleted, func(gone leftover.Resource) bool { return gone.Kind == kind })); len(ids) > 0 {
			r.note(report.Note{Kind: report.Changed, Text: fmt.Sprintf("Deleted %s: %s", report.Count(len(ids), string(kind)), report.Some(ids, 0))})
		}
	}
	r.note(outcome.Unchecked...)
	if len(outcome.Resources) > 0 {
		slog.InfoContext(ctx, "still there", "ids", leftover.IDs(outcome.Resources))
	}
	// The reports name what is left. Without their records, nothing would find a volume that has no tag of the cluster.
	needsRecords := func(left leftover.Resource) bool {
		return left.Untagged || may(left) && !left.Held && !left.Foreign && !left.Going
	}
	r.keepRecords = r.keepRecords || len(outcome.Unchecked) > 0 || slices.ContainsFunc(outcome.Resources, needsRecords)
	return outcome
}

// clean removes what runs, and what is in the way of the stack's network, roles and zones.
func (r *run) clean(ctx context.Context, search leftover.Search, classes []leftover.Class) {
	kinds := leftover.Kinds(leftover.Serving, leftover.Network, leftover.Launch, leftover.Names)
	outcome := r.remove(ctx, search, kinds, func(found leftover.Resource) bool { return slices.Contains(classes, found.Kind.Class()) })
	var others []leftover.Resource
	for _, left := range outcome.Resources {
		if r.failsOver(left, outcome) {
			r.fail(report.Cause{Code: report.CloudLeftovers, Object: left.String(), Detail: outcome.Explain(left), Next: r.next(left)})
		} else {
			others = append(others, left)
		}
	}
	r.note(leftover.Notes(report.Warning, others, r.AWS.Region, maxListed)...)
}

// failsOver reports whether a resource that is still there fails the stack's deletion now, with its id, rather than
// twenty minutes later without it.
func (r *run) failsOver(left leftover.Resource, outcome leftover.Outcome) bool {
	switch {
	case r.Mode != settings.SweepDelete, left.Foreign:
		return false
	case left.Going: // CloudFormation goes on trying to delete a subnet for a while
		return false
	case left.Kind == leftover.InstanceProfile: // what holds one may be another cluster of the stack, which is yet to go
		return !left.Held && slices.Contains(r.Roles, left.Role())
	case left.Kind == leftover.DNSRecord:
		return outcome.Failed(left)
	case !left.Kind.BlocksVPC():
		return false
	}
	return r.VPCGoes || outcome.Failed(left)
}

func (r *run) next(left leftover.Resource) string {
	run := "run `" + left.Command(r.AWS.Region) + "`"
	switch {
	case left.Protected():
		return "turn the protection off, " + run
	case left.Held:
		return "remove what uses it, " + run
	}
	return run
}

// noteWhatStays names what goes on costing money, and the DNS records that point nowhere in the zones that stay.
func (r *run) noteWhatStays(ctx context.Context, search leftover.Search) {
	ctx, cancel := endingEarlier(ctx, storeTime)
	defer cancel()
	account, goingZones := leftover.NewAccount(r.AWS), search.Zones
	// Neither is a serving or network kind, so what cannot be listed is in Unchecked.
	costs, _ := account.Find(ctx, search, leftover.Kinds(leftover.Data)...)
	search.Zones, search.EveryZone = nil, true
	names, _ := account.Find(ctx, search, leftover.DNSRecord)
	dangling := lists.Only(names.Resources, func(record leftover.Resource) bool { return !slices.Contains(goingZones, record.Zone()) })
	r.note(slices.Concat(
		costs.Unchecked, leftover.Notes(report.Kept, costs.Resources, r.AWS.Region, maxListed),
		names.Unchecked, leftover.Notes(report.Warning, dangling, r.AWS.Region, maxListed),
	)...)
}

// note leaves out what the sweep of an earlier cluster has already said.
func (r *run) note(notes ...report.Note) {
	for _, note := range notes {
		if !slices.Contains(r.result.Notes, note) {
			r.result.Notes = append(r.result.Notes, note)
		}
	}
}

// fail keeps the first causes, and counts the rest on the last one.
func (r *run) fail(cause report.Cause) {
	if len(r.result.Causes) == maxListed {
		r.result.Causes[maxListed-1].More++
		return
	}
	r.result.Causes = append(r.result.Causes, cause)
}

// couldNot fails a sweep that deletes, since it cannot say that the network is clear.
func (r *run) couldNot(what string, err error) {
	cause := awsx.CouldNot(what, err)
	if r.Mode == settings.SweepDelete {
		r.fail(cause)
	} else {
		r.note(report.Note{Kind: report.Unchecked, Text: cause.Detail})
	}
}
