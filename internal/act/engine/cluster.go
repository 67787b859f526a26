package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/helmteardown/helm-teardown/internal/act/uninstall"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// cluster is all that the scheduler asks of a cluster, so that its rules can be tested in simulated time.
type cluster interface {
	plan(context.Context, plan.Request) (plan.Plan, error)
	quiesce(context.Context, *workflow.State) (*uninstall.Move, error)
	next(context.Context, workflow.Target, workflow.Work) (*uninstall.Move, error)
	// await reports whether the objects all seem gone before one of them changed otherwise, or ctx ended.
	await(context.Context, []*kube.Object) bool
	diagnose(context.Context, *uninstall.Doctor, *uninstall.Move) report.Cause
}

type liveCluster struct {
	connect func(context.Context) (*kube.Client, error)
	now     func() time.Time

	mu     sync.Mutex
	source snapshot.Source
}

func (c *liveCluster) job(ctx context.Context, t workflow.Target, w workflow.Work) (*uninstall.Job, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source.Client == nil {
		client, err := c.connect(ctx)
		if err != nil {
			return nil, err
		}
		c.source = snapshot.Source{Client: client, Store: release.NewStore(client)}
	}
	return &uninstall.Job{Source: c.source, Target: t, ID: w.Release, Brief: w.Brief, Until: w.Until, Now: c.now}, nil
}

// connected is a Job for no release. It is used only after a call that has connected.
func (c *liveCluster) connected() *uninstall.Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &uninstall.Job{Source: c.source, Now: c.now}
}

func (c *liveCluster) plan(ctx context.Context, request plan.Request) (plan.Plan, error) {
	job, err := c.job(ctx, workflow.Target{}, workflow.Work{})
	if err != nil {
		return plan.Plan{}, err
	}
	s, err := job.Take(ctx)
	if err != nil {
		return plan.Plan{}, err
	}
	return plan.Make(s, request), nil
}

func (c *liveCluster) quiesce(ctx context.Context, s *workflow.State) (*uninstall.Move, error) {
	job, err := c.job(ctx, s.Target, workflow.Work{})
	if err != nil {
		return nil, err
	}
	open := map[ident.Release]bool{}
	for _, r := range s.Releases {
		open[r.ID] = r.Phase != workflow.Removed
	}
	return job.Quiesce(ctx, s.GitOps, func(id ident.Release) bool { return open[id] })
}

func (c *liveCluster) next(ctx context.Context, t workflow.Target, w workflow.Work) (*uninstall.Move, error) {
	job, err := c.job(ctx, t, w)
	if errors.Is(err, ErrClusterGone) {
		return &uninstall.Move{Replan: true}, nil
	} else if err != nil {
		return nil, err
	}
	return job.Next(ctx)
}

func (c *liveCluster) await(ctx context.Context, objects []*kube.Object) bool {
	for _, o := range objects {
		if gone, _ := c.connected().Client.Await(ctx, o); !gone { // the next look reports any error
			return false
		}
	}
	return true
}

func (c *liveCluster) diagnose(ctx context.Context, doctor *uninstall.Doctor, move *uninstall.Move) report.Cause {
	return doctor.Explain(ctx, c.connected(), move)
}
