package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/mirror"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
)

// gate is the only way in which the engine changes a cluster. It accepts only a plan's step, and sends each of its
// requests on the condition that the object is still the very one that the plan was made for.
type gate struct {
	writer kube.Writer
	// mirror is told what the API server answered, so that the next plan does not ask for the same again.
	mirror *mirror.Mirror
}

// pass sends a step's requests, and tells the mirror of each answer. It gives kube.ErrGone or kube.ErrChanged if the
// step no longer applies. After any other error the step may or may not have taken effect, and is safe to repeat.
func (g gate) pass(ctx context.Context, resource object.Resource, step plan.Step) error {
	change := step.Change()
	if change.Create != nil {
		created, err := g.writer.Create(ctx, resource, step.ID, change.Create)
		if err == nil {
			g.mirror.Wrote(resource.Kind, created)
		}
		return err
	}
	if change.Target == nil {
		return fmt.Errorf("no plan asked for a change to %s", step.ID)
	}
	err := g.alter(ctx, resource, change)
	if errors.Is(err, kube.ErrGone) {
		g.mirror.Missing(change.Target)
	}
	return err
}

func (g gate) alter(ctx context.Context, resource object.Resource, change plan.Change) error {
	target := change.Target
	version := target.ResourceVersion
	if change.Patch != nil {
		patch := unstructured.Unstructured{Object: change.Patch}
		patch.SetUID(target.UID)
		if change.Unchanged {
			patch.SetResourceVersion(version)
		}
		patched, err := g.writer.Patch(ctx, resource, target.ID, patch.Object)
		if err != nil {
			return err
		}
		g.mirror.Wrote(resource.Kind, patched)
		version = patched.Metadata.ResourceVersion
	}
	if !change.Delete {
		return nil
	}

	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &target.UID}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if change.Unchanged {
		options.Preconditions.ResourceVersion = &version
	}
	if change.Orphan {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	err := g.writer.Delete(ctx, resource, target.ID, options)
	if err == nil {
		g.mirror.Deleted(target, time.Now())
	}
	return err
}
