package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// preview plans as the workflow's Plan would, and changes nothing. It has an engine of its own, so that it
// leaves alone the caches of a teardown that is running. Unlike Plan it tries the cluster only once.
func preview(ctx context.Context, connect func(context.Context) (kube.API, error), event workflow.Event) (Answer, error) {
	if event.Input == nil {
		return Answer{}, errors.New("the event has no Input")
	}
	declared, err := chartlist.Merge(event.Input.Releases, event.Input.EnabledCharts, event.Input.Charts)
	if err != nil {
		return Answer{}, err
	}
	e := engine.New(engine.Options{Connect: connect, ChartList: declared, Manifests: event.Input.Manifests, Bounded: true})
	defer e.Close()
	event.Target.Started = time.Now()
	s := workflow.NewState(event.Target)

	p, err := e.Preview(ctx, s.Target)
	switch {
	case errors.Is(err, engine.ErrClusterGone):
		p = plan.Plan{
			Cloud: workflow.Cloud{ClusterGone: true},
			Notes: []report.Note{{Kind: report.Warning, Text: "The cluster no longer exists, so only the steps in AWS would be taken"}},
		}
	case err != nil:
		p = plan.Plan{Refusals: []report.Cause{kube.CauseOf(err)}}
	default:
		if event.Why != "" {
			p.Why = p.ReasonsFor(event.Why)
		}
		// Only a state shows whether the plan fits in one execution.
		adopted := p
		adopted.Refusals = nil
		e.Adopt(s, adopted)
		p.Refusals = slices.Concat(p.Refusals, s.Causes)
	}
	return pack(p, maxPacked)
}
