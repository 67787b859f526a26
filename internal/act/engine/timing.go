package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const (
	// roundTime is how long one call waits on the cluster before it hands back to the state machine.
	roundTime = time.Minute
	// stepTime bounds one Map iteration, and lookTime one snapshot.
	stepTime = 45 * time.Second
	lookTime = 100 * time.Second
	// leastTime is what any look at the cluster gets, even past a deadline. Without one there is no diagnosis.
	leastTime = 10 * time.Second

	// settleTime is how long deleted objects get to come back before they are believed gone.
	// Aggregated roles, which are known to, get longer.
	settleTime     = 100 * time.Millisecond
	longSettleTime = time.Second
	// maxSweeps is how often one phase's objects are deleted before they count as coming back for good.
	maxSweeps = 8

	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxStepBackoff is longer, and is reached sooner, since every failed step costs history.
	maxStepBackoff = 5 * time.Minute
)

func backoff(failures int, limit time.Duration) time.Duration {
	return min(firstBackoff<<min(max(failures-1, 0), 16), limit)
}

func clamp(d, low, high time.Duration) time.Duration { return min(max(d, low), high) }

// deadline is when a release's own share of time ends. The window caps it.
func deadline(t workflow.Target, r workflow.Release) time.Time {
	own := t.Time(r.Started).Add(time.Duration(cmp.Or(r.Brief.Timeout, t.Settings.ReleaseTimeout)))
	if own.After(t.Deadline) {
		return t.Deadline
	}
	return own
}

// lastCall is when last attempts stop being handed out, so that they end in time for the report.
func lastCall(t workflow.Target) time.Time {
	return t.Deadline.Add(max(workflow.Reserve(t.Settings.Timeout)/3, leastTime/2))
}

// bound limits a look at the cluster to what is left until a deadline, between leastTime and limit.
func (e *Engine) bound(ctx context.Context, until time.Time, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, clamp(until.Sub(e.Clock.Now()), leastTime, limit))
}

// notBefore delays a release's next step. Long delays end on a common grid, so that many releases
// that fail alike share their rounds.
func notBefore(t workflow.Target, now time.Time, delay time.Duration) workflow.Offset {
	at := now.Sub(t.Started) + delay
	if delay >= 2*time.Second {
		at = at.Round(delay)
	}
	return t.Offset(t.Started.Add(at))
}
