package leftover

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	smithytime "github.com/aws/smithy-go/time"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// The pause between two rounds doubles from the first of these to the second.
const (
	firstPause   = time.Second
	longestPause = 15 * time.Second
)

// Cleanup deletes a cluster's leftovers, each after those that use it.
type Cleanup struct {
	Account *Account
	Search  Search
	// Kinds is what to list, and May says which of that may be deleted.
	Kinds []Kind
	May   func(Resource) bool
	// Pause waits between rounds. It reports false if the time is up. Nil waits in real time, until the context ends.
	Pause func(context.Context, time.Duration) bool
	// Tried is told of the first attempt to delete each resource, and of any later one that ends otherwise.
	Tried func(Resource, error)
}

// Outcome is what a cleanup observed.
type Outcome struct {
	// Listing is the last look: what is still there.
	Listing
	// Deleted is what was deleted and then seen to be gone, in the order of its kinds.
	Deleted []Resource
	// failures holds the latest error of each delete, by id.
	failures map[string]error
}

// Run lists, deletes what is ready, and lists again, until waiting can change nothing more or the time is up.
// A failure holds back only what that resource uses. Run returns an error if its last listing failed;
// the outcome is then that of the listing before. It is safe to repeat.
func (c Cleanup) Run(ctx context.Context) (Outcome, error) {
	outcome := Outcome{failures: map[string]error{}}
	asked := map[string]Resource{}
	for pause, listed := firstPause, false; ; {
		listing, err := c.Account.Find(ctx, c.Search, c.Kinds...)
		switch {
		case ctx.Err() != nil && listed: // that listing was cut short
			return outcome, nil
		case err == nil:
			listed = true
			outcome.observe(listing, asked)
		case !awsx.Passing(err):
			return outcome, err
		}
		if err == nil {
			progressed, waiting := c.round(ctx, outcome, asked)
			if progressed {
				pause = firstPause
				continue
			}
			if !waiting {
				return outcome, nil
			}
		}
		if !c.pause(ctx, pause) {
			return outcome, err
		}
		pause = min(2*pause, longestPause)
	}
}

// round deletes what is ready. It reports whether it tried anything for the first time, and whether waiting may help.
func (c Cleanup) round(ctx context.Context, outcome Outcome, asked map[string]Resource) (progressed, waiting bool) {
	left := lists.Only(outcome.Resources, func(r Resource) bool { return !r.Held })
	for _, r := range left {
		previous, tried := outcome.failures[r.ID]
		_, blocked := r.Blocker(left)
		if r.Going || r.mayGo {
			waiting = true
		}
		if r.Going || r.Foreign || blocked || !c.May(r) || !worthRepeating(previous) {
			continue
		}
		// Even a refusal calls for another look: IAM refuses to delete what has already lost its tags by going.
		progressed, waiting = progressed || !tried, true
		err := c.Account.Remove(ctx, r)
		switch {
		case ctx.Err() != nil:
			return false, false
		case err == nil:
			asked[r.ID] = r
		case AlreadyGone(err):
			err = nil
		}
		if !tried || (err == nil) != (previous == nil) {
			c.Tried(r, err)
		}
		outcome.failures[r.ID] = err
	}
	return progressed, waiting
}

// worthRepeating is also true after a success: a listing can lag, and deleting twice does no harm.
func worthRepeating(previous error) bool { return previous == nil || awsx.Passing(previous) }

func (c Cleanup) pause(ctx context.Context, d time.Duration) bool {
	if c.Pause != nil {
		return c.Pause(ctx, d)
	}
	return smithytime.SleepWithContext(ctx, d) == nil
}

// observe takes a new listing, and counts as deleted what was asked to go and is no longer in it.
func (o *Outcome) observe(listing Listing, asked map[string]Resource) {
	still := IDs(listing.Resources)
	for _, id := range slices.Sorted(maps.Keys(asked)) {
		if !slices.Contains(still, id) && !slices.Contains(listing.unread, asked[id].Kind) {
			o.Deleted = append(o.Deleted, asked[id])
			delete(asked, id)
		}
	}
	slices.SortStableFunc(o.Deleted, func(a, b Resource) int { return a.Kind.rank() - b.Kind.rank() })
	o.Listing = listing
}

// Failed reports whether the last attempt to delete the resource failed.
func (o Outcome) Failed(r Resource) bool { return o.failures[r.ID] != nil }

// Explain continues the sentence that r.String begins: how the resource stands, and why it was not deleted.
func (o Outcome) Explain(r Resource) string {
	if err := o.failures[r.ID]; err != nil {
		return r.State() + ": " + awsx.Explain(err)
	}
	if user, blocked := r.Blocker(o.Resources); blocked && !r.Held {
		return fmt.Sprintf("%s: %s %s needs it", r.State(), user.Kind, user.ID)
	}
	return r.State()
}
