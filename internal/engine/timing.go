package engine

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// roundTime is how long one call of the worker works before it hands back to the state machine, and leastRoundTime
	// what it gets even if reading the cluster took longer than that. lookTime bounds that read.
	roundTime      = time.Minute
	leastRoundTime = 8 * time.Second
	lookTime       = 90 * time.Second
	// callTime ends the requests that are still under way, before Lambda ends the call.
	callTime = 110 * time.Second
	// leastLookTime is what any look at the cluster gets, even past the deadline. Without one there is no report.
	leastLookTime = 10 * time.Second

	// unwatchedTime is how long a mirror without watches is taken to be current, and frozenTime one whose process may have been frozen.
	unwatchedTime = 2 * time.Second
	frozenTime    = 10 * time.Second
	// idleTime is the longest that a plan stands while nothing changes. Some rules depend on the time.
	idleTime = 5 * time.Second
	// refreshTime is how long a wait relies on a watch alone.
	refreshTime = 10 * time.Second

	// hopelessTime is how long a wait lasts that is known not to end by itself. A pod may be about to start.
	hopelessTime = 2 * time.Minute
	// loginPatience is how long rejected credentials are tried. An access entry can lag, but not for longer.
	loginPatience = 2 * time.Minute
	// graceTime is how long a release that is past its time may wait after its latest step. It may be all but gone.
	graceTime = 2 * time.Second

	// errorPause is the first pause after an error. conflictPause is how long a watch gets to bring the change that made a step fail.
	errorPause    = 250 * time.Millisecond
	conflictPause = 20 * time.Millisecond
	maxBackoff    = 30 * time.Second
	// refusedAfter is after how many failures in a row a plan stops counting on a request.
	refusedAfter = 3
	// maxReturns is how often an object may be put back before it counts as coming back for good.
	maxReturns = 8
)

// backoff doubles the first pause with each further failure.
func backoff(first time.Duration, failures int) time.Duration {
	const maxDoublings = 8
	return min(first<<min(failures-1, maxDoublings), maxBackoff)
}

func earliest(moments ...time.Time) time.Time { return slices.MinFunc(moments, time.Time.Compare) }

func clamp(d, low, high time.Duration) time.Duration { return min(max(d, low), high) }

// lastCall is when no more requests are sent, so that the run ends in time for its report.
func lastCall(t workflow.Target) time.Time {
	return t.Deadline.Add(workflow.Reserve(t.Settings.Timeout) / 3)
}
