package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const (
	// What was deleted a moment ago may still be listed, so leftovers are first only watched:
	// for a share of ReleaseTimeout, and at most maxGrace.
	graceShare = 5
	maxGrace   = 2 * time.Minute

	maxSetbacks = 5
	maxPause    = 15 * time.Second
)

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
	tagged, err := s.finder(state).deletable(ctx)
	if err != nil {
		s.listingFailed(state, err)
		return
	}
	left := filter(tagged, func(r Resource) bool { return !r.Held })
	if len(left) != sweep.Remaining {
		slog.InfoContext(ctx, "leftovers in AWS", "count", len(left), "ids", ids(left))
	}
	sweep.Setbacks, sweep.Remaining = 0, len(left)
	if len(left) > 0 && sweep.Since == 0 {
		sweep.Since = state.Target.Offset(s.now())
	}

	if len(left) > 0 && s.timeLeft(state) > 0 {
		since := state.Target.Time(sweep.Since)
		// An instance that is shutting down will go by itself, however long that takes.
		dying := !slices.ContainsFunc(left, func(r Resource) bool { return !r.going })
		if sweep.Deleting == "" && s.now().Before(since.Add(grace(state))) || dying && mode != settings.LeftoversReport {
			s.again(state, since)
			return
		}
		if mode == settings.LeftoversDelete && s.sweep(ctx, state, left) {
			s.again(state, state.Target.Time(sweep.Turn))
			return
		}
	}
	s.noteWhatStays(ctx, state, tagged)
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
	cause := couldNot("look for leftovers in AWS", err)
	switch {
	case passing(err) && state.Cloud.Sweep.Setbacks < maxSetbacks && s.timeLeft(state) > 0:
		s.again(state, state.Target.Started)
	case state.Target.Settings.Leftovers == settings.LeftoversReport:
		state.Note(report.Note{Kind: report.Unchecked, Text: cause.Detail})
		state.Go(workflow.Report)
	default:
		state.Fail(cause)
	}
}

// noteWhatStays reports what goes on billing without being a fault.
func (s *Steps) noteWhatStays(ctx context.Context, state *workflow.State, tagged []Resource) {
	if held := filter(tagged, func(r Resource) bool { return r.Held }); len(held) > 0 {
		state.Note(report.Note{Kind: report.Kept, Text: "In AWS, in use by something that stays: " + report.Some(ids(held), 0)})
	}
	volumes, err := s.finder(state).claimVolumes(ctx)
	if err != nil {
		state.Note(report.Note{Kind: report.Unchecked, Text: couldNot("look for the cluster's volumes", err).Detail})
	}
	if len(volumes) > 0 {
		slog.InfoContext(ctx, "volumes stay", "count", len(volumes), "ids", ids(volumes))
	}
	noteEach(state, report.Kept, volumes)
}

// conclude ends the step with what is still there.
func conclude(state *workflow.State, left []Resource) {
	if state.Target.Settings.Leftovers == settings.LeftoversReport {
		noteEach(state, report.Warning, left)
		state.Go(workflow.Report)
		return
	}
	causes := make([]report.Cause, len(left))
	for i, r := range left {
		causes[i] = report.Cause{
			Code:   report.CloudLeftovers,
			Object: r.String(),
			Detail: plight(r) + whyNotDeleted(state, r, left),
			Next:   "run `" + r.Command(state.Target.Region) + "`",
		}
	}
	proceed(state, workflow.Report, causes)
}

func noteEach(state *workflow.State, kind report.NoteKind, resources []Resource) {
	for _, r := range resources[:min(len(resources), maxListed)] {
		text := fmt.Sprintf("%s. To remove it: %s", plight(r), r.Command(state.Target.Region))
		state.Note(report.Note{Kind: kind, Object: r.String(), Text: text})
	}
	if more := len(resources) - maxListed; more > 0 {
		state.Note(report.Note{Kind: kind, Text: fmt.Sprintf("The cloud function's log names %d more like %s", more, resources[maxListed])})
	}
}

func plight(r Resource) string {
	made := report.Clip(r.For, report.MaxText)
	switch {
	case r.Kind == Rule:
		return fmt.Sprintf("in %s still refers to %s", r.group, r.For)
	case r.going:
		return "is still shutting down"
	case r.Kind == Instance:
		return "of NodePool " + made + " is still there"
	case r.Kind == Volume:
		return "of claim " + made + " is still there"
	case made == "":
		return "of the load balancer controller is still there"
	}
	return "of " + made + " is still there"
}

func whyNotDeleted(state *workflow.State, r Resource, left []Resource) string {
	if state.Target.Settings.Leftovers != settings.LeftoversDelete {
		return ""
	}
	user, blocked := blocker(r, left)
	switch failure := state.Cloud.Sweep.Errors[r.ID]; {
	case failure != "":
		return ": " + failure
	case r.foreign:
		return ": that group has no tag of the cluster, so it was left alone"
	case blocked:
		return fmt.Sprintf(": %s %s needs it", user.Kind, user.ID)
	}
	return ""
}
