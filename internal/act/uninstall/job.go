// Package uninstall takes one release through its six steps. Next only reads, and says what to do or to
// wait for. It remembers nothing between calls, so any call may be the first after a crash, or run twice.
package uninstall

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Job is the removal of one release.
type Job struct {
	snapshot.Source
	Target workflow.Target
	ID     ident.Release
	Brief  workflow.Brief
	// Until is when the release's time is up.
	Until time.Time
	Now   func() time.Time
}

// Move is what comes next. With no Do, Failure or Replan it is to wait for Objects, unless Phase is Removed.
type Move struct {
	Phase workflow.Phase
	// Do makes one change. If it fails, or is cut short, Next finds out how far it came.
	Do func(context.Context) error
	// Probe, if set, asks without changing anything whether Do could now succeed.
	Probe func(context.Context) error
	// Objects are what Do acts on, or what has to change.
	Objects []*kube.Object
	// Sweep is set if Do deletes objects that somebody might create again, and Settle if that is known to happen.
	Sweep, Settle bool
	// Hook is the event whose hook is being waited for.
	Hook release.Event
	// Failure ends the release's removal, after Do if there is one.
	Failure *report.Cause
	// Replan is set if the plan did not foresee that the Objects need this release, or could not read it.
	Replan bool
	// Notes become true once Do has succeeded.
	Notes []report.Note
}

// Waits reports whether there is nothing to do but wait.
func (m *Move) Waits() bool {
	return m.Do == nil && m.Failure == nil && !m.Replan && m.Phase != workflow.Removed
}

// pass is one look at the cluster. Each step uses what the earlier ones read.
type pass struct {
	*Job
	rel    *release.Release
	policy fate.Policy

	clients []client
	// blind is set if the clients could not be listed.
	blind bool
	// mine is what exists and goes with the release, and spared what stays.
	mine, spared []*kube.Object
	// propping says why objects that others need are not deleted.
	propping map[types.UID]string
	hooks    []*kube.Object
	kept     []report.Note
}

// Next looks at the cluster and gives the next move. Removed means that all was seen to be gone.
func (j *Job) Next(ctx context.Context) (*Move, error) {
	rel, err := j.Store.Load(ctx, j.ID)
	if err != nil {
		return nil, err
	}
	if j.Brief.Unread {
		return &Move{Replan: true}, nil
	}
	p := &pass{Job: j, rel: rel, propping: map[types.UID]string{}, policy: fate.Policy{
		Settings: j.Target.Settings,
		Skipped:  j.Target.Overrides.SkipReleases,
		Goes:     func(id ident.Release) bool { return id == j.ID },
	}}
	for _, step := range []func(context.Context) (*Move, error){
		p.strays, p.preDeleteHooks, p.ownResources, p.resources, p.postDeleteHooks, p.records,
	} {
		move, err := step(ctx)
		if err != nil {
			return nil, err
		} else if move != nil {
			return j.withOverrides(ctx, move)
		}
	}
	return &Move{Phase: workflow.Removed, Notes: p.kept}, nil
}

// reached reports whether a step has begun. Without records, all that concerns them is over.
func (p *pass) reached(phase workflow.Phase) bool {
	return len(p.rel.Records) == 0 || !p.rel.Journal.Phase.Before(phase)
}

// enter records that a step has begun.
func (p *pass) enter(ctx context.Context, phase workflow.Phase) error {
	if p.reached(phase) {
		return nil
	}
	journal := p.rel.Journal
	journal.Phase = phase
	return p.Store.Save(ctx, p.rel, journal)
}

// ownWebhookGone reports whether a read failed only because the release's own conversion webhook has
// been removed. What it guards was checked before that.
func (p *pass) ownWebhookGone(err error) bool {
	return err != nil && p.reached(workflow.Resources) && kube.CauseOf(err).Code == report.WebhookFailed
}

func (p *pass) keep(o *kube.Object, why string) {
	p.kept = append(p.kept, fate.KeptNote(p.ID, o, why))
}

// withOverrides turns a wait into the removal of a finalizer, if an operator named one that holds an object now.
func (j *Job) withOverrides(ctx context.Context, move *Move) (*Move, error) {
	if !move.Waits() {
		return move, nil
	}
	for _, strip := range j.Target.Overrides.Strip {
		o, err := j.Client.Get(ctx, strip.Object)
		if err != nil {
			return nil, err
		}
		if o == nil || o.ID != strip.Object || !o.Deleting() || !slices.Contains(o.Finalizers, strip.Finalizer) {
			continue
		}
		return &Move{
			Phase: move.Phase, Objects: []*kube.Object{o},
			Do: func(ctx context.Context) error {
				_, err := j.Client.RemoveFinalizers(ctx, o, strip.Finalizer)
				return err
			},
			Notes: []report.Note{{
				Kind: report.Overridden, Object: o.ID.String(),
				Text: "finalizer " + strip.Finalizer + " was stripped, so what it guarded may be orphaned",
			}},
		}, nil
	}
	return move, nil
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
