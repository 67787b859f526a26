// Package worker answers the state machine's calls to the one function that reaches the cluster.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/aws/ekscluster"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Handler keeps its connection and caches from one invocation of an execution to the next.
type Handler struct {
	AWS aws.Config
	Log *slog.Logger

	mu     sync.Mutex
	run    string
	engine *engine.Engine
}

// Handle answers CheckAccess with nothing, Preview with an Answer, and other actions with the next state.
// What goes wrong in the cluster is part of the answer. An error means a malformed event.
func (h *Handler) Handle(ctx context.Context, event workflow.Event) (any, error) {
	switch {
	case event.Action == workflow.Preview:
		return preview(ctx, ekscluster.Connect(h.regional(event.Target), event.Target.ClusterName), event)
	case awsx.MayOnlyPreview(ctx):
		return nil, fmt.Errorf("a call to %s may only preview", awsx.PreviewQualifier)
	}
	if answer, refused := event.RefuseRedrive(time.Now()); refused {
		return answer, nil
	}
	if event.Action == workflow.CheckAccess {
		return nil, eksauth.CheckAccess(ctx, h.regional(event.Target), event.Target.ClusterName)
	}
	s := event.State
	if s == nil {
		return nil, errors.New("the event has no State")
	}
	e, err := h.engineFor(s.Target, cmp.Or(event.Input, &workflow.Input{}))
	if err != nil {
		s.Fail(report.Cause{Code: report.BadInput, Detail: report.Clip(err.Error(), report.MaxText)})
		return s, nil
	}
	if !e.Do(ctx, event.Action, s) {
		return nil, fmt.Errorf("%.40q is no action of the worker", event.Action)
	}
	return s, nil
}

func (h *Handler) regional(t workflow.Target) aws.Config {
	config := h.AWS.Copy()
	config.Region = t.Region
	return config
}

// engineFor gives the execution's engine. Every call of one execution has the same input.
func (h *Handler) engineFor(t workflow.Target, in *workflow.Input) (*engine.Engine, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.engine != nil && h.run == t.Run {
		return h.engine, nil
	}
	declared, err := chartlist.Merge(in.Releases, in.EnabledCharts, in.Charts)
	if err != nil {
		return nil, err
	}
	if h.engine != nil {
		h.engine.Close()
	}
	h.run = t.Run
	h.engine = engine.New(engine.Options{
		Connect: ekscluster.Connect(h.regional(t), t.ClusterName), ChartList: declared, Manifests: in.Manifests,
		Bounded: true, Observe: newLogger(h.Log.With("execution", t.Run)).observe,
	})
	return h.engine, nil
}
