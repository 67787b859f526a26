package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// maxTries is about ten minutes of rounds for one kind. A deleted load balancer's network interfaces
// hold its security groups for some of those.
const maxTries = 50

// removeSome makes one round of deletes, of the first kind that has something left to try, and reports
// whether another look could change the outcome. Each kind has one turn, so what cannot be deleted
// holds back only what it uses.
func (s *Steps) removeSome(ctx context.Context, state *workflow.State, left []Resource) bool {
	sweep := &state.Cloud.Sweep
	remaining := leftover.IDs(left)
	maps.DeleteFunc(sweep.Errors, func(id, _ string) bool { return !slices.Contains(remaining, id) })

	for _, kind := range controllerKinds[max(slices.Index(controllerKinds, leftover.Kind(sweep.Deleting)), 0):] {
		if sweep.Deleting != string(kind) {
			sweep.Deleting, sweep.Turn, sweep.Tries = string(kind), state.Target.Offset(s.now()), 0
		}
		// A turn takes at most half of the time that was left when it began.
		if sweep.Tries >= maxTries || s.now().Sub(state.Target.Time(sweep.Turn)) > s.timeLeft(state) {
			continue
		}
		sweep.Tries++
		ready := lists.Only(left, func(r Resource) bool {
			if r.Kind != kind || r.Foreign {
				return false
			}
			_, blocked := r.Blocker(left)
			return !blocked
		})
		if s.deleteAll(ctx, state, ready) {
			return true
		}
	}
	return false
}

// deleteAll tries each resource, and reports whether any is on its way or worth another try.
func (s *Steps) deleteAll(ctx context.Context, state *workflow.State, resources []Resource) (hopeful bool) {
	sweep, account := &state.Cloud.Sweep, s.account(state)
	var deleted []Resource
	for _, r := range resources {
		if r.Going || ctx.Err() != nil {
			hopeful = true
			continue
		}
		err := account.Remove(ctx, r)
		if err == nil {
			slog.InfoContext(ctx, "deleted a leftover", "kind", r.Kind, "id", r.ID, "for", r.For)
			deleted = append(deleted, r)
		}
		if err == nil || awsx.NotFound(err) {
			hopeful = true
			delete(sweep.Errors, r.ID)
			continue
		}
		hopeful = hopeful || awsx.Passing(err)
		recordFailure(ctx, sweep, r, awsx.Explain(err))
	}
	if len(deleted) > 0 {
		count := report.Count(len(deleted), "leftover "+string(deleted[0].Kind))
		state.Note(report.Note{Kind: report.Changed, Text: fmt.Sprintf("Deleted %s: %s", count, report.Some(leftover.IDs(deleted), 0))})
	}
	return hopeful
}

// recordFailure keeps as many errors as a report names, and logs each when it is new.
func recordFailure(ctx context.Context, sweep *workflow.Sweep, r Resource, failure string) {
	previous, known := sweep.Errors[r.ID]
	if known && previous != failure || !known && (sweep.Tries == 1 || len(sweep.Errors) < maxListed) {
		slog.WarnContext(ctx, "could not delete a leftover", "kind", r.Kind, "id", r.ID, "error", failure)
	}
	if sweep.Errors == nil {
		sweep.Errors = map[string]string{}
	}
	if known || len(sweep.Errors) < maxListed {
		sweep.Errors[r.ID] = failure
	}
}
