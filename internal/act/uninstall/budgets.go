package uninstall

import (
	"context"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// unstallDrain deletes the disruption budgets that keep pods on nodes that are going. When the whole
// cluster goes, those pods have nowhere to move to, so the drain would never end.
func (p *pass) unstallDrain(ctx context.Context, phase workflow.Phase, going []*kube.Object) (*Move, error) {
	nodes := where(going, func(o *kube.Object) bool { return o.ID.Kind == kube.Node })
	if len(nodes) == 0 || p.policy.Scope != settings.ScopeAll {
		return nil, nil
	}
	budgets, err := p.Client.List(ctx, kube.Query{Kind: kube.Budget, Full: true})
	if err != nil {
		return nil, err
	}
	var stalling []*kube.Object
	for _, budget := range where(budgets, p.mayLift) {
		selector := budget.Selector()
		if selector == nil {
			continue
		}
		pods, err := p.Client.List(ctx, kube.Query{Kind: kube.Pod, Namespace: budget.ID.Namespace, Labels: selector.String(), Full: true})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(pods, func(pod *kube.Object) bool {
			return slices.ContainsFunc(nodes, func(node *kube.Object) bool { return node.ID.Name == pod.Text("spec", "nodeName") })
		}) {
			stalling = append(stalling, budget)
		}
	}
	move := p.remove(phase, stalling)
	for _, budget := range stalling {
		move.Sweep = false // a drain can meet any number of them, one after another
		move.Notes = append(move.Notes, report.Note{Kind: report.Changed, Object: budget.ID.String(), Text: "deleted, since it stalled the drain of the last nodes"})
	}
	return move, nil
}

func (p *pass) mayLift(budget *kube.Object) bool {
	holder := budget.Release()
	return budget.Number("status", "disruptionsAllowed") == 0 && !budget.Deleting() &&
		fate.Untouchable(budget) == "" && !release.HasPolicy(budget) &&
		(holder == "" || holder == p.ID || slices.Contains(p.Brief.Early, holder))
}
