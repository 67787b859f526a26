package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// preDeleteHooks is step 2.
func (p *pass) preDeleteHooks(ctx context.Context) (*Move, error) {
	if p.reached(workflow.Resources) {
		return nil, nil
	}
	return p.runHooks(ctx, workflow.PreDeleteHooks, release.PreDelete)
}

// postDeleteHooks is step 5: the hooks, then the Jobs and Pods that any hook left.
func (p *pass) postDeleteHooks(ctx context.Context) (*Move, error) {
	if move, err := p.runHooks(ctx, workflow.PostDeleteHooks, release.PostDelete); move != nil || err != nil {
		return move, err
	}
	if move := p.remove(workflow.PostDeleteHooks, p.spentHooks(true)); move != nil {
		return move, nil
	}
	for _, o := range p.hooks {
		if !slices.ContainsFunc(p.mine, func(m *kube.Object) bool { return m.ID == kube.Namespace.Object("", o.ID.Namespace) }) {
			p.keep(o, "left by a hook, as Helm leaves it")
		}
	}
	return p.awaitPods(ctx, workflow.PostDeleteHooks, p.hookJobs())
}

// runHooks moves the first hook that has not passed one step on. It gives nil once all have.
func (p *pass) runHooks(ctx context.Context, phase workflow.Phase, event release.Event) (*Move, error) {
	if slices.Contains(p.Target.Overrides.SkipHooks, p.ID) {
		return nil, nil
	}
	for _, hook := range p.rel.HooksFor(event) {
		if p.rel.Journal.HasPassed(event, hook) {
			continue
		}
		live, err := p.Client.GetFull(ctx, hook.ID)
		if err != nil {
			return nil, err
		}
		move := p.nextForHook(phase, event, hook, live)
		move.Phase, move.Sweep = phase, false
		return move, nil
	}
	return nil, nil
}

func (p *pass) nextForHook(phase workflow.Phase, event release.Event, hook release.Hook, live *kube.Object) *Move {
	save := func(ctx context.Context, journal release.Journal) error {
		journal.Phase = phase
		return p.Store.Save(ctx, p.rel, journal)
	}
	if live == nil {
		return &Move{Do: func(ctx context.Context) error {
			// This fails if the journal has moved on: a twin of this step may have seen the hook pass, and removed it.
			if err := save(ctx, p.rel.Journal); err != nil {
				return err
			}
			return p.Client.Create(ctx, hook.ID, p.rel.Manifest(hook, event, p.Target.Run, p.Until))
		}}
	}
	self := []*kube.Object{live}
	passed := &Move{Do: func(ctx context.Context) error { return save(ctx, p.rel.Journal.With(event, hook)) }}
	mark := p.rel.MarkOf(live)
	ours, thisRun := mark.Event == event, mark.Run == p.Target.Run
	state, verdict := hookState(live)
	switch {
	case ours && (!hook.Runs() || verdict == succeeded):
		return passed
	case live.Deleting():
		return &Move{Objects: self}
	case hook.ID.Kind == kube.CRD: // Helm never deletes one either
		return passed
	case !p.rel.IsHook(live):
		return &Move{Failure: hookCause(report.HookFailed, live, fmt.Sprintf("has the name of a %s hook, but is none of this release's hooks", event))}
	case !ours && !hook.Runs() && !hook.Replace:
		return passed
	case !ours, !thisRun && verdict == failed, !thisRun && p.Now().After(mark.Until):
		return p.remove(phase, self) // what an earlier attempt left says nothing about this one
	case verdict == failed:
		move := &Move{}
		if hook.DeleteOnFailure {
			move = p.remove(phase, self)
		}
		move.Objects, move.Failure = self, hookCause(report.HookFailed, live, fmt.Sprintf("is a %s hook and failed: %s", event, state))
		return move
	}
	return &Move{Objects: self, Hook: event}
}

func hookCause(code report.Code, o *kube.Object, detail string) *report.Cause {
	return &report.Cause{Code: code, Object: o.ID.String(), Exact: o.ID.Exact(), Detail: report.Clip(detail, report.MaxText)}
}

type hookVerdict int

const (
	running hookVerdict = iota
	succeeded
	failed
)

// hookState describes a Job or a Pod that was read in full.
func hookState(o *kube.Object) (string, hookVerdict) {
	if o.ID.Kind == kube.Pod {
		phase := o.Text("status", "phase")
		return strings.TrimSpace("phase " + phase + " " + o.Text("status", "reason")), map[string]hookVerdict{"Succeeded": succeeded, "Failed": failed}[phase]
	}
	counts := fmt.Sprintf("pods: %d active, %d succeeded, %d failed",
		o.Number("status", "active"), o.Number("status", "succeeded"), o.Number("status", "failed"))
	for _, condition := range o.Maps("status", "conditions") {
		verdict := map[string]hookVerdict{"Complete": succeeded, "Failed": failed}[condition.Text("type")]
		if verdict != running && condition.Text("status") == "True" {
			return condition.Text("reason") + "; " + counts, verdict
		}
	}
	return counts, running
}

// spentHooks picks the hooks' objects that go: Jobs and Pods, and what a policy deletes after success.
// Until the post-delete hooks are over, theirs are not among them.
func (p *pass) spentHooks(over bool) []*kube.Object {
	return where(p.hooks, func(o *kube.Object) bool {
		event := p.rel.MarkOf(o).Event
		if release.HasPolicy(o) || o.ID.Kind == kube.CRD || event == release.PostDelete && !over {
			return false
		}
		return o.ID.Kind == kube.Job || o.ID.Kind == kube.Pod || slices.ContainsFunc(p.rel.Hooks, func(h release.Hook) bool {
			return h.DeleteOnSuccess && event != "" && h.ID.Kind == o.ID.Kind && h.ID.Name == o.ID.Name
		})
	})
}

// hookJobs lists the hooks' Jobs that no longer exist, and so should have no pods.
func (p *pass) hookJobs() (jobs []release.Item) {
	for _, hook := range p.rel.Hooks {
		if hook.ID.Kind == kube.Job && !slices.ContainsFunc(p.hooks, func(o *kube.Object) bool { return o.ID == hook.ID }) {
			jobs = append(jobs, release.Item{ID: hook.ID})
		}
	}
	return jobs
}
