package uninstall

import (
	"context"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Quiesce is Next for what comes before any release: GitOps objects are detached from the root down,
// and then the named Deployments are scaled to zero. In the other order they would be scaled up again.
func (j *Job) Quiesce(ctx context.Context, gitOps bool, goes func(ident.Release) bool) (*Move, error) {
	if gitOps {
		if move, err := j.detach(ctx, goes); err != nil {
			return nil, err
		} else if move != nil {
			return j.withOverrides(ctx, move)
		}
	}
	done := &Move{Phase: workflow.Removed}
	for _, name := range j.Target.Settings.Quiesce {
		namespace, name, _ := strings.Cut(name, "/")
		id := kube.Deployment.Object(namespace, name)
		deployment, err := j.Client.GetFull(ctx, id)
		if err != nil {
			return nil, err
		} else if deployment == nil {
			done.Notes = append(done.Notes, report.Note{Kind: report.Warning, Object: id.String(), Text: "named in Quiesce, but not there"})
			continue
		}
		if move, err := j.scaleDown(ctx, deployment); err != nil {
			return nil, err
		} else if move != nil {
			return j.withOverrides(ctx, move)
		}
	}
	return done, nil
}

func (j *Job) detach(ctx context.Context, goes func(ident.Release) bool) (*Move, error) {
	s, err := j.TakePart(ctx, snapshot.Part{Kinds: fate.GitOpsKinds})
	if err != nil {
		return nil, err
	}
	detach, _ := fate.Policy{Settings: j.Target.Settings, Skipped: j.Target.Overrides.SkipReleases, Goes: goes}.Detachable(s)
	var top []*kube.Object
	for _, o := range fate.Topmost(detach) {
		top = append(top, o.Object)
	}
	return j.remove(workflow.Strays, top), nil
}

func (j *Job) scaleDown(ctx context.Context, deployment *kube.Object) (*Move, error) {
	id := deployment.ID
	if deployment.Number("spec", "replicas") > 0 {
		return &Move{
			Phase: workflow.Strays, Objects: []*kube.Object{deployment}, Sweep: true,
			Do: func(ctx context.Context) error {
				_, err := j.Client.Merge(ctx, deployment, map[string]any{"spec": map[string]any{"replicas": 0}})
				return err
			},
			Notes: []report.Note{{Kind: report.Changed, Object: id.String(), Text: "scaled to zero"}},
		}, nil
	}
	pods, err := j.offspring(ctx, []release.Item{{ID: id, Selector: deployment.Selector().String()}}, false)
	if len(pods) == 0 || err != nil {
		return nil, err
	}
	return &Move{Phase: workflow.Strays, Objects: pods}, nil
}
