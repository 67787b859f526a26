package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Stuck lists each finalizer that holds an object now, or will once its turn comes. The latter are those whose
// controller is down, and those that hold another object now. It also lists the hooks that cannot run.
func (p Plan) Stuck() []report.Stuck {
	holding := map[string]bool{}
	for _, o := range p.b.Going {
		for _, s := range p.b.finalizers(o) {
			if o.Terminating() || s.down() {
				holding[s.finalizer] = true
			}
		}
	}
	var stuck []report.Stuck
	for _, o := range p.b.Going {
		for _, s := range p.b.finalizers(o) {
			if holding[s.finalizer] {
				stuck = append(stuck, report.Stuck{
					Object: o.ID.String(), Exact: o.ID.Exact(), Release: p.b.releaseOf(o).ID.OrNone(), Deleting: o.Terminating(),
					Finalizer: s.finalizer, Controller: s.controller, Ready: s.readiness(), Down: s.down(),
				})
			}
		}
	}
	p.b.eachHook(func(rel *release, hook helm.Hook, event helm.Event) {
		if why := p.b.whyHookCannotRun(rel, hook, event); why != "" {
			stuck = append(stuck, report.Stuck{Object: hook.ID.String(), Exact: hook.ID.Exact(), Release: rel.ID, Down: true, Hook: why})
		}
	})
	return stuck
}

// obstacles warns of all that is already known to be in the way.
func (p Plan) obstacles() (notes []report.Note) {
	down := lists.Only(p.Stuck(), func(s report.Stuck) bool { return s.Down })
	for _, held := range lists.GroupBy(down, func(s report.Stuck) string { return s.Finalizer + " " + s.Controller }) {
		var names []string
		for _, s := range held {
			if names = append(names, s.Object); s.Hook != "" {
				notes = append(notes, report.Note{Kind: report.Warning, Release: s.Release, Object: s.Object, Text: "is a delete hook that cannot run, since " + s.Hook})
			}
		}
		switch s := held[0]; {
		case s.Controller != "":
			notes = append(notes, warning("", nil, fmt.Sprintf("The finalizer %s needs %s, which has no ready pod (%s). It will hold %s", s.Finalizer, s.Controller, s.Ready, report.Some(names, 0))))
		case s.Finalizer != "":
			notes = append(notes, warning("", nil, fmt.Sprintf("Nothing in the cluster serves the finalizer %s. It will hold %s", s.Finalizer, report.Some(names, 0))))
		}
	}
	return slices.Concat(notes, p.b.deadWebhooks(), p.b.heldReleases)
}

func (b *builder) whyHookCannotRun(rel *release, hook helm.Hook, event helm.Event) string {
	if live := b.m.Find(hook.ID); live != nil && !live.Is(object.CRD) && !b.Goes(live) && !live.Terminating() {
		if _, isHook := rel.stored.HookOf(live); !isHook {
			return "an object of that name is there, and is none of this release's hooks"
		}
	}
	if !hook.Runs() {
		return ""
	}
	account := hook.Object().Pod.Account
	if slices.ContainsFunc(b.hooksDue(rel, event), func(other helm.Hook) bool { return other.ID == account }) {
		return b.whyNoNode()
	}
	if o := b.m.Find(account); event == helm.PostDelete && b.DeleteIsDue(o) && b.releaseOf(o) == rel {
		return account.String() + " is deleted with the release before then"
	}
	return b.whyCannotRun(account)
}

// whyCannotRun says why no pod with this ServiceAccount can start. It is empty if one may.
func (b *builder) whyCannotRun(account ident.Object) string {
	if account.Name != "default" && b.m.Find(account) == nil && b.m.GapFor(object.ServiceAccount) == nil {
		return account.String() + " does not exist"
	}
	return b.whyNoNode()
}

func (b *builder) whyNoNode() string {
	alive := slices.ContainsFunc(b.m.OfKind(object.Node), func(node *object.Object) bool { return !node.Unreachable })
	if alive || len(b.m.OfKind(controllers.NodePool)) > 0 || b.m.GapFor(object.Node) != nil {
		return ""
	}
	return "the cluster has no node that answers"
}

// deadWebhooks warns of a webhook without a ready pod that a delete has to pass. Its own release's deletes need not,
// since its configuration goes before them.
func (b *builder) deadWebhooks() (notes []report.Note) {
	for _, registration := range b.m.OfKind(object.ValidatingWebhooks, object.MutatingWebhooks) {
		for _, backend := range registration.Backends {
			h, workloads := webhook{Backend: backend}, b.m.Serving(backend.Service).Workloads
			if !h.FailsClosed || h.Conditional || len(workloads) == 0 || slices.ContainsFunc(workloads, func(w *graph.Workload) bool { return w.Pod.Ready > 0 }) {
				continue
			}
			var held []string
			for _, o := range b.Going {
				goesLater := b.Goes(registration) && b.releaseOf(registration) == b.releaseOf(o) && !o.Custom()
				if b.DeleteIsDue(o) && !goesLater && h.covers(b.m.Resources[o.ID.Kind], "DELETE") && b.selects(h, o.ID, o.Labels) {
					held = append(held, o.ID.String())
				}
			}
			if len(held) > 0 {
				text := fmt.Sprintf("%s calls %s, which has no ready pod. It will refuse the delete of %s", registration.ID, backend.Service, report.Some(held, 0))
				notes = append(notes, warning("", nil, text))
			}
		}
	}
	return notes
}
