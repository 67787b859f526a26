package uninstall

import (
	"context"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// remove deletes those of the objects that are not yet being deleted, or else waits for them.
// It gives nil if there are none.
func (j *Job) remove(phase workflow.Phase, objects []*kube.Object) *Move {
	if len(objects) == 0 {
		return nil
	}
	fresh := where(objects, func(o *kube.Object) bool { return !o.Deleting() })
	if len(fresh) == 0 {
		return &Move{Phase: phase, Objects: objects}
	}
	move := &Move{
		Phase: phase, Objects: fresh, Sweep: true,
		Do:    func(ctx context.Context) error { return j.deleteAll(ctx, fresh) },
		Probe: func(ctx context.Context) error { return j.Client.Delete(ctx, fresh[0], kube.Deletion{DryRun: true}) },
	}
	for _, o := range fresh {
		if detachment, ok := j.detachment(o); ok {
			move.Notes = append(move.Notes, report.Note{Kind: report.Changed, Object: o.ID.String(), Text: detachment.Note})
		}
	}
	return move
}

// deleteAll deletes kind by kind, and stops at the first kind that fails. What comes later in the order
// may be what the failed object still needs.
func (j *Job) deleteAll(ctx context.Context, objects []*kube.Object) error {
	for len(objects) > 0 {
		n := slices.IndexFunc(objects, func(o *kube.Object) bool { return o.ID.Kind != objects[0].ID.Kind })
		if n < 0 {
			n = len(objects)
		}
		if err := kube.Each(objects[:n], func(_ int, o *kube.Object) error { return j.delete(ctx, o) }); err != nil {
			return err
		}
		objects = objects[n:]
	}
	return nil
}

// detachment says how to keep a GitOps object's controller from removing what it deployed, in no order.
// On a cluster that lives on, one in a release's manifest is simply deleted, as with Helm: that cleanup is wanted.
func (j *Job) detachment(o *kube.Object) (controllers.Detachment, bool) {
	if j.ID != "" && o.Release() != "" && j.Target.Settings.Scope != settings.ScopeAll {
		return controllers.Detachment{}, false
	}
	detachment, ok := controllers.GitOps[o.ID.Kind]
	return detachment, ok
}

func (j *Job) delete(ctx context.Context, o *kube.Object) (err error) {
	detachment, gitOps := j.detachment(o)
	if detachment.Suspend {
		if o, err = j.Client.Merge(ctx, o, map[string]any{"spec": map[string]any{"suspend": true}}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(o.Finalizers, func(f string) bool { return slices.Contains(detachment.Drop, f) }) {
		if o, err = j.Client.RemoveFinalizers(ctx, o, detachment.Drop...); err != nil {
			return err
		}
	}
	return j.Client.Delete(ctx, o, kube.Deletion{Orphan: detachment.Orphan, Unchanged: gitOps})
}
