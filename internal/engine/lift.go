package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/mirror"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// liftTime bounds the lifting of the admission policy. It also delays the end of a teardown that was interrupted.
const liftTime = 10 * time.Second

// liftPolicy removes the admission policy after a failure, since the cluster then lives on.
func (e *Engine) liftPolicy(ctx context.Context, s *workflow.State) {
	defer s.Go(workflow.Report)
	if !s.Enforcing || s.Report(time.Now()).Succeeded {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, liftTime)
	defer cancel()
	e.Close()
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := e.deletePolicy(ctx)
		return err == nil || isGone(err), nil
	})
	if err != nil {
		e.note(s, report.Note{Kind: report.Warning, Text: "The admission policy could not be removed. It expires by itself, or run `" + plan.LiftCommand + "`"})
		return
	}
	s.Enforcing = false
	s.Notes = slices.DeleteFunc(s.Notes, plan.IsPolicyNote)
}

func (e *Engine) deletePolicy(ctx context.Context) error {
	if err := e.connect(ctx); err != nil {
		return err
	}
	g := gate{e.api, &mirror.Mirror{}} // no later plan depends on these writes, so an empty mirror will do
	for _, resource := range plan.PolicyResources {
		raw, err := e.api.Get(ctx, resource, resource.Kind.Object("", plan.PolicyName))
		if raw != nil {
			err = g.pass(ctx, resource, plan.LiftStep(object.New(resource.Kind, raw)))
		}
		if err != nil && !errors.Is(err, kube.ErrGone) {
			return err
		}
	}
	return nil
}
