package stackcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
)

// maxDeletes bounds how often a stack's delete is asked for. Each repeat needs a sweep that has removed something, or a resource to skip.
const maxDeletes = 10

// Deletion takes one stack to DELETE_COMPLETE, and sweeps after its clusters unless a teardown in it does that.
type Deletion struct {
	Client *stack.Client
	Stack  stack.Stack
	// KeepRunning spares load balancers, instances and what those were launched with, as Leftovers: fail and report do in a stack.
	KeepRunning bool

	config aws.Config
	// remains has an entry for each cluster that is swept.
	remains []*remains
	// ephemeral says that the sweep also removes data and DNS records.
	ephemeral bool
	// reports has those of the stack's own teardowns, which Ephemeral deletes with the stack.
	reports []*report.Report
}

// remains is what one cluster leaves in AWS.
type remains struct {
	stack.Cluster
	// seen is what could only be read while the cluster existed.
	seen leftover.Cluster
	// exists is whether it did when last asked. swept is set once it has been swept during the current delete.
	exists, swept bool
	// emptied is set once the caller's teardown has succeeded.
	emptied bool
	deleted []leftover.Resource
}

// NewDeletion looks up a stack from the values of --stack, --region and --profile. It changes nothing.
func NewDeletion(ctx context.Context, nameOrID, region, profile string) (d *Deletion, err error) {
	t := target{stack: nameOrID, region: region, profile: profile}
	d = &Deletion{}
	if d.Client, d.Stack, err = t.findAny(ctx); err != nil {
		return nil, err
	}
	config, err := t.configure(ctx)
	if d.config = awsx.Patient(config); err != nil || d.Stack.HasTeardown() {
		return d, err
	}
	for _, cluster := range d.Stack.Clusters {
		if err := d.add(ctx, cluster); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", cluster.Name, err)
		}
	}
	return d, nil
}

// add takes in a cluster if the stack deletes it, and no other has its name.
func (d *Deletion) add(ctx context.Context, cluster stack.Cluster) (err error) {
	goes := cluster.Deleted
	if !goes && !d.Done() {
		goes, err = d.Client.Deletes(ctx, d.Stack, cluster.Name, deployed.ClusterTypes)
	}
	if err != nil || !goes {
		return err
	}
	account := leftover.NewAccount(d.config)
	live, err := account.DescribeCluster(ctx, cluster.Name)
	switch {
	case err != nil:
		return err
	case live != nil && cluster.Deleted:
		return nil
	case live != nil && live.CreatedAt != nil && live.CreatedAt.Before(d.Stack.Created().Truncate(time.Second)):
		return fmt.Errorf("it is older than the stack, so it may not be the stack's. If it is, empty it with `helm-teardown run --all --cluster %s`, and delete the stack yourself", cluster.Name)
	}
	r := &remains{Cluster: cluster}
	if r.seen, r.exists, err = account.Observe(ctx, cluster.Name); err != nil {
		return err
	}
	r.seen.Hostnames, err = account.ListHostnames(ctx, cluster.Name)
	d.remains = append(d.remains, r)
	return err
}

// Done reports whether the stack has been deleted.
func (d *Deletion) Done() bool { return d.Stack.Status == types.StackStatusDeleteComplete }

// Finished reports whether the stack has been deleted, and no sweep is due: none was cut short, or a teardown of the stack's has made it.
func (d *Deletion) Finished(ctx context.Context) (bool, error) {
	if !d.Done() || len(d.Stack.Teardowns) > 0 && !d.ephemeral {
		return d.Done(), nil
	}
	for _, r := range d.remains {
		if result, err := d.look(ctx, r); err != nil || slices.ContainsFunc(result.Resources, d.sweeps) {
			return false, err
		}
	}
	return true, nil
}

// MakeEphemeral refuses a cluster that stays, and a teardown that was deployed without Ephemeral.
func (d *Deletion) MakeEphemeral(ctx context.Context) error {
	if d.Stack.HasTeardown() {
		for _, t := range d.Client.Status(ctx, d.Stack).Teardowns {
			if t.Settings != nil && !t.Settings.Ephemeral {
				return cliexit.Usage(fmt.Errorf("--ephemeral: the stack's own teardown of cluster %s is not Ephemeral. Deploy it with that, "+
					"or drop the flag and afterwards run `helm-teardown leftovers --stack %s --delete --data delete`", t.Cluster, d.Stack.Name))
			}
		}
		return nil
	}
	for _, cluster := range d.Stack.Clusters {
		if !cluster.Deleted && d.remainsOf(cluster) == nil {
			return cliexit.Usage(fmt.Errorf("--ephemeral: the stack does not delete cluster %s", cluster.Name))
		}
	}
	d.ephemeral = true
	return nil
}

// remainsOf is nil for a cluster that is not swept.
func (d *Deletion) remainsOf(cluster stack.Cluster) *remains {
	if i := slices.IndexFunc(d.remains, func(r *remains) bool { return r.Cluster == cluster }); i >= 0 {
		return d.remains[i]
	}
	return nil
}

// Region is the stack's.
func (d *Deletion) Region() string { return d.config.Region }

// ToEmpty lists the clusters that the caller has to empty first. There are none once CloudFormation is at work.
func (d *Deletion) ToEmpty() (clusters []stack.Cluster) {
	for _, r := range d.remains {
		if r.exists && !d.Stack.Going() && !d.hadTeardown(r) {
			clusters = append(clusters, r.Cluster)
		}
	}
	return clusters
}

// hadTeardown reports whether the stack's own teardown ran before the stack got stuck. What that has left in the cluster
// was meant to stay, and its settings have gone with it, so a second teardown would delete an excluded release.
func (d *Deletion) hadTeardown(r *remains) bool {
	return d.Stack.Stuck() && slices.ContainsFunc(d.Stack.Teardowns, func(t stack.Teardown) bool { return t.Cluster == r.Name })
}

// Emptied takes word that the caller's teardown of one of those clusters has succeeded, with the CSI handles of the data that it kept.
func (d *Deletion) Emptied(cluster stack.Cluster, volumes, snapshots []string) {
	r := d.remainsOf(cluster)
	r.emptied, r.seen.Volumes, r.seen.Snapshots = true, volumes, snapshots
}

// skippable lists the failed resources that stand only for objects in a cluster that has gone, or has had its teardown.
// Those go with the cluster, so nothing is left behind if CloudFormation skips them.
func (d *Deletion) skippable(ctx context.Context) ([]stack.Failure, error) {
	var clusters []string
	for _, r := range d.remains {
		if !r.exists || r.emptied || d.hadTeardown(r) {
			clusters = append(clusters, r.Name)
		}
	}
	return d.Client.FailuresInside(ctx, d.Stack, clusters)
}

// sweeps is what `leftovers --delete` removes, apart from what KeepRunning spares.
func (d *Deletion) sweeps(r leftover.Resource) bool {
	if class := r.Kind.Class(); d.KeepRunning && (class == leftover.Serving || class == leftover.Launch) {
		return false
	}
	return (&leftoversFlags{ephemeral: d.ephemeral}).mayDelete(r)
}

// Recorded is what the stack and its records know of one of its clusters.
func (d *Deletion) Recorded(ctx context.Context, cluster stack.Cluster) (leftover.Search, error) {
	own := d.Stack
	own.Clusters = []stack.Cluster{cluster}
	own.Teardowns = slices.DeleteFunc(slices.Clone(own.Teardowns), func(t stack.Teardown) bool { return t.Cluster != cluster.Name })
	return d.Client.Search(ctx, own)
}

// subject is what is known of a cluster that has gone. It fails if the name seems to be in use by another.
func (d *Deletion) subject(ctx context.Context, r *remains) (subject, error) {
	s, err := (&leftoversFlags{target: target{cluster: r.Name}}).identify(ctx, d.config)
	if err != nil {
		return s, err
	}
	recorded, err := d.Recorded(ctx, r.Cluster)
	if err != nil {
		return s, err
	}
	s.Cluster, s.VPCGoes, s.Zones, s.Stack = recorded.Merge(r.seen).Merge(s.Cluster), recorded.VPCGoes, recorded.Zones, recorded.Stack
	s.EveryZone = d.ephemeral // otherwise a zone that stays is not the stack's to change
	if d.ephemeral {
		s.Since = d.Stack.Created()
	}
	if s.VPC != "" && !s.VPCGoes && !d.Done() {
		s.VPCGoes, err = d.Client.Deletes(ctx, d.Stack, s.VPC, deployed.VPCTypes)
	}
	return s, cmp.Or(err, s.refusal())
}

func (d *Deletion) look(ctx context.Context, r *remains) (result leftoversResult, err error) {
	if result.subject, err = d.subject(ctx, r); err != nil {
		return result, err
	}
	if result.Listing, err = leftover.NewAccount(d.config).Find(ctx, result.subject.Search, everyKind...); err != nil {
		return result, errors.New(awsx.CouldNot("look for leftovers in AWS", err).Detail)
	}
	return result, nil
}

// sweep removes what each cluster that has gone has left, once. It counts what it has deleted.
func (d *Deletion) sweep(ctx context.Context, progress io.Writer) (deleted int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, defaultLeftoversTimeout)
	defer cancel()
	account := leftover.NewAccount(d.config)
	for _, r := range d.remains {
		if live, err := account.DescribeCluster(ctx, r.Name); r.swept || live != nil || err != nil { // it is asked again later
			continue
		}
		r.exists, r.swept = false, true
		s, err := d.subject(ctx, r)
		if err != nil {
			return deleted, err
		}
		told := &deleteProgress{out: progress}
		outcome, err := leftover.Cleanup{Account: account, Search: s.Search, Kinds: everyKind, May: d.sweeps, Tried: told.tried, Pause: told.pause}.Run(ctx)
		if r.deleted, deleted = append(r.deleted, outcome.Deleted...), deleted+len(outcome.Deleted); err != nil {
			return deleted, errors.New(awsx.CouldNot("look for leftovers in AWS", err).Detail)
		}
	}
	return deleted, nil
}

func (d *Deletion) sweepAgain(ctx context.Context, progress io.Writer) (int, error) {
	for _, r := range d.remains {
		r.swept = false
	}
	return d.sweep(ctx, progress)
}

// Run deletes the stack, and repeats that for as long as it can unblock it. It ends with the stack's status and what is left.
func (d *Deletion) Run(ctx context.Context, out, progress io.Writer, verbose bool) error {
	swept, err := d.sweep(ctx, progress)
	if err != nil {
		return err
	}
	for attempt := 0; attempt < maxDeletes && !d.Done(); attempt++ {
		skipped, err := d.skippable(ctx)
		if err != nil {
			return err
		}
		if attempt > 0 && swept+len(skipped) == 0 {
			break
		}
		during, err := d.deleteOnce(ctx, progress, skipped)
		if err != nil {
			return err
		}
		after, err := d.sweepAgain(ctx, progress) // a failure shows which of the stack's roles and zones are meant to go
		if swept = during + after; err != nil {
			return errors.Join(terminal.Print(out, d.Client.Status(ctx, d.Stack).Text(verbose)), err)
		}
	}
	fmt.Fprintln(progress)
	return d.Conclude(ctx, out, verbose)
}

// deleteOnce sweeps as soon as a cluster has gone, since CloudFormation would take twenty minutes to fail on its VPC.
func (d *Deletion) deleteOnce(ctx context.Context, progress io.Writer, skipped []stack.Failure) (swept int, err error) {
	w := newWatcher(progress)
	for _, f := range skipped {
		w.say(time.Now(), f.LogicalID, f.StackID, "could not be deleted, and is skipped, since its objects go with the cluster")
	}
	if err := d.Client.Delete(ctx, d.Stack, skipped); err != nil {
		return 0, err
	}
	if d.Stack.Status = types.StackStatusDeleteInProgress; d.Stack.HasTeardown() {
		last, err := d.Client.Watch(ctx, d.Stack, watchEvery, w.observe)
		if err != nil {
			return 0, err
		}
		for _, t := range last.Teardowns {
			if t.Report != nil {
				d.reports = append(d.reports, t.Report)
			}
		}
	}
	for smithytime.SleepWithContext(ctx, watchEvery) == nil {
		now, err := d.Client.Progress(ctx, d.Stack)
		if awsx.Transient(err) {
			continue
		} else if err != nil {
			return swept, err
		}
		if d.Stack = now.Stack; !d.Stack.Going() {
			return swept, nil
		}
		if len(now.Resources) > 0 {
			news := fmt.Sprintf("%s left, deleting %s", report.Count(now.Left, "resource"), report.Some(now.Resources, 0))
			w.say(now.At, "stack "+d.Stack.Name, news, news)
		}
		deleted, _ := d.sweep(ctx, progress) // CloudFormation goes on regardless, and the sweep is repeated once it has ended
		swept += deleted
	}
	return swept, ctx.Err()
}
