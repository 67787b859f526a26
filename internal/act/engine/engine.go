// Package engine performs the workflow's steps in the cluster, on the workflow's state. The worker
// function calls one step per invocation and the CLI calls Run, so both behave alike.
// It imports no AWS client.
package engine

import (
	"context"
	"errors"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// ErrClusterGone is how Options.Connect says that the cluster is known not to exist. Unreachable is not gone.
var ErrClusterGone = errors.New("the cluster does not exist")

// Options configures an Engine. Only Connect is required.
type Options struct {
	// Connect is called until it succeeds.
	Connect func(context.Context) (*kube.Client, error)
	// Bounded keeps the state and the history within what Step Functions allows.
	Bounded bool
	// Observe is told of progress. It is called concurrently, and must not block.
	Observe func(Event)
	Clock   Clock
}

// Event is news of one release, or of a step that covers all if Release is empty.
type Event struct {
	Release ident.Release
	Phase   workflow.Phase
	// Waiting lists the objects that have to go, or finish, first.
	Waiting []string
	// Cause is an error that is being retried or, with Failed, the final one.
	Cause  *report.Cause
	Failed bool
	Notes  []report.Note
}

// Clock tells the time that deadlines are measured in.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

type systemClock struct{}

func (systemClock) Now() time.Time                         { return time.Now() }
func (systemClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Engine works on one cluster. It holds only caches: a new one can carry on from any state.
type Engine struct {
	Options
	cluster cluster
}

// New makes an Engine. It connects when first needed.
func New(options Options) *Engine {
	if options.Clock == nil {
		options.Clock = systemClock{}
	}
	if options.Observe == nil {
		options.Observe = func(Event) {}
	}
	return &Engine{Options: options, cluster: &liveCluster{connect: options.Connect, now: options.Clock.Now}}
}

// sleep reports whether the whole time passed before ctx ended.
func (e *Engine) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-e.Clock.After(d):
	}
	return ctx.Err() == nil
}

// within gives a context that ends after d on the engine's clock.
func (e *Engine) within(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		e.sleep(ctx, d)
	}()
	return ctx, cancel
}

// explain gives an error's cause, and whether trying again is pointless.
func explain(err error) (cause *report.Cause, final bool) {
	c := kube.CauseOf(err)
	return &c, c.Code == report.RecordUndecodable || c.Code == report.AccessDenied && !kube.Unauthorized(err)
}
