package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// What was deleted a moment ago may still be listed, so leftovers are first only watched:
	// for a share of ReleaseTimeout, and at most maxGrace.
	graceShare = 5
	maxGrace   = 2 * time.Minute

	maxSetbacks = 5
	maxPause    = 15 * time.Second
)

// Resource is something in AWS that is tied to the cluster.
type Resource = leftover.Resource

// controllerKinds is what the cluster's controllers should have removed by the end of a teardown, in the order of deletion.
var controllerKinds = append(leftover.Kinds(leftover.Serving), leftover.Rule, leftover.SecurityGroup)

// search covers every VPC, and spares what the objects that stay hold.
func search(state *workflow.State) leftover.Search {
	return leftover.Search{
		Cluster: leftover.Cluster{Name: state.Target.ClusterName, Volumes: state.Cloud.Volumes, Snapshots: state.Cloud.Snapshots},
		Held:    state.Cloud.Held, HeldNodePools: state.Cloud.HeldNodePools,
	}
}

// CheckLeftovers looks, in scope all, for what outlived its Kubernetes object, and deals with it by the
// Leftovers setting. It asks to be repeated, after WaitSeconds, until it can go on to Report.
func (s *Steps) CheckLeftovers(ctx context.Context, state *workflow.State) error {
	// Until the cluster is seen to be clear, what is tagged for it may still be in use.
	if state.Target.Settings.Scope != settings.ScopeAll || !state.Report(s.now()).Succeeded {
		state.Go(workflow.Report)
		return nil
	}
	return s.run(ctx, state, s.checkLeftovers)
}

func (s *Steps) checkLeftovers(ctx context.Context, state *workflow.State) {
	sweep, mode := &state.Cloud.Sweep, state.Target.Settings.Leftovers
	wanted := search(state)
	wanted.SpareInUse = mode == settings.LeftoversDelete
	tagged, err := s.account(state).Find(ctx, wanted, controllerKinds...)
	if err != nil {
		s.listingFailed(state, err)
		return
	}
	left := lists.Only(tagged.Resources, func(r Resource) bool { return !r.Held })
	following := s.followingSweep(ctx, state.Target)
	if mode != settings.LeftoversDelete {
		left = slices.DeleteFunc(left, following.removes) // there is no point in waiting for those
	}
	if len(left) != sweep.Remaining {
		slog.InfoContext(ctx, "leftovers in AWS", "count", len(left), "ids", leftover.IDs(left))
	}
	sweep.Setbacks, sweep.Remaining = 0, len(left)
	if len(left) > 0 && sweep.Since == 0 {
		sweep.Since = state.Target.Offset(s.now())
	}

	if len(left) > 0 && s.timeLeft(state) > 0 {
		since := state.Target.Time(sweep.Since)
		// An instance that is shutting down will go by itself, however long that takes.
		dying := lists.Every(left, func(r Resource) bool { return r.Going })
		if sweep.Deleting == "" && s.now().Before(since.Add(grace(state))) || dying && mode != settings.LeftoversReport {
			s.again(state, since)
			return
		}
		if mode == settings.LeftoversDelete && s.removeSome(ctx, state, left) {
			s.again(state, state.Target.Time(sweep.Turn))
			return
		}
	}
	left = slices.DeleteFunc(left, following.removes)
	noteWhatStays(state, tagged.Resources, following)
	s.settleData(ctx, state, len(left) == 0)
	conclude(state, left)
}

// grace leaves at least half of the time for deleting.
func grace(state *workflow.State) time.Duration {
	target := state.Target
	window := target.Deadline.Sub(target.Time(state.Cloud.Sweep.Since))
	return min(time.Duration(target.Settings.ReleaseTimeout)/graceShare, maxGrace, window/2)
}

// again asks for another look. The pause grows with the wait so far, and does not pass the deadline.
func (s *Steps) again(state *workflow.State, since time.Time) {
	pause := min(s.now().Sub(since)/4, maxPause, s.timeLeft(state))
	state.Next, state.WaitSeconds = workflow.CheckLeftovers, max(int(pause.Seconds()), 1)
}

func (s *Steps) listingFailed(state *workflow.State, err error) {
	state.Cloud.Sweep.Setbacks++
	cause := awsx.CouldNot("look for leftovers in AWS", err)
	switch {
	case awsx.Passing(err) && state.Cloud.Sweep.Setbacks < maxSetbacks && s.timeLeft(state) > 0:
		s.again(state, state.Target.Started)
	case state.Target.Settings.Leftovers == settings.LeftoversReport:
		state.Note(report.Note{Kind: report.Unchecked, Text: cause.Detail})
		state.Go(workflow.Report)
	default:
		state.Fail(cause)
	}
}

// noteWhatStays reports what is still there without being a fault.
func noteWhatStays(state *workflow.State, tagged []Resource, following Sweep) {
	if held := lists.Only(tagged, func(r Resource) bool { return r.Held }); len(held) > 0 {
		state.Note(report.Note{Kind: report.Kept, Text: "In AWS, in use by something that stays: " + report.Some(leftover.IDs(held), 0)})
	}
	if swept := lists.Only(tagged, following.removes); len(swept) > 0 {
		state.Note(report.Note{Kind: report.Kept, Text: "In AWS, left for the sweep after the cluster: " + report.Some(leftover.IDs(swept), 0)})
	}
}

// conclude ends the step with what is still there.
func conclude(state *workflow.State, left []Resource) {
	if state.Target.Settings.Leftovers == settings.LeftoversReport {
		state.Note(leftover.Notes(report.Warning, left, state.Target.Region, maxListed)...)
		state.Go(workflow.Report)
		return
	}
	causes := make([]report.Cause, len(left))
	for i, r := range left {
		causes[i] = report.Cause{
			Code:   report.CloudLeftovers,
			Object: r.String(),
			Detail: r.State() + whyNotDeleted(state, r, left),
			Next:   "run `" + r.Command(state.Target.Region) + "`",
		}
	}
	proceed(state, workflow.Report, causes)
}

func whyNotDeleted(state *workflow.State, r Resource, left []Resource) string {
	if state.Target.Settings.Leftovers != settings.LeftoversDelete {
		return ""
	}
	user, blocked := r.Blocker(left)
	switch failure := state.Cloud.Sweep.Errors[r.ID]; {
	case failure != "":
		return ": " + failure
	case r.Foreign:
		return ": that group has no tag of the cluster, so it was left alone"
	case blocked:
		return fmt.Sprintf(": %s %s needs it", user.Kind, user.ID)
	}
	return ""
}
