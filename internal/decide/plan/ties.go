package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// tieObjects goes through every object that needs a controller.
func (p *planner) tieObjects() {
	for _, o := range p.s.Objects {
		for _, demand := range controllers.Demands(o.Object) {
			servers := p.servers(o, demand)
			for _, to := range servers {
				if p.units[to.id] != nil {
					p.tie(o, demand, to, servers)
				}
			}
			if len(servers) == 0 && p.all() && (demand.Need.LoadBalancer || demand.Controller == controllers.CSI) {
				p.tieToCluster(o, demand)
			}
		}
	}
}

// tie makes an object go before a controller that is being removed, or refuses.
func (p *planner) tie(o *snapshot.Object, demand controllers.Demand, to server, all []server) {
	p.assign(to.id, to.duty)
	needs := fmt.Sprintf("needs %s, which %s", to.id, to.how)
	if demand.Finalizer != "" {
		needs = fmt.Sprintf("carries %s, and %s %s", demand.Finalizer, to.id, to.how)
	}
	v := p.policy.Judge(p.s, o)
	p.edge(v.Holder, to.id, order.Finalizer, "its %s %s", o.ID, needs)
	if v.Fate == fate.Held {
		v = p.checkHolder(v, o)
	}
	// A controller that stays may be the one that really serves it. The cluster's end settles that only for what is in no release.
	rival := slices.IndexFunc(all, func(s server) bool { return !p.selected[s.id] && (s.id != "" || !p.all()) })
	if v.Fate == fate.Stray && rival >= 0 {
		v.Fate, v.Code, v.Why = fate.Blocks, report.OutOfScopeBlocks, "in no release, and may as well belong to a controller that stays"
	}
	switch v.Fate {
	case fate.Blocks:
		p.block(o, v, to.id, needs)
	case fate.Kept:
		p.note(v.Note(o))
	case fate.Stray, fate.Abandoned:
		p.remove(to.id, o, v, "it "+needs)
	}
}

// checkHolder blocks if the release that holds an object is not going to take it along.
func (p *planner) checkHolder(v fate.Verdict, o *snapshot.Object) fate.Verdict {
	if !p.selected[v.Holder] {
		v.Fate, v.Code, v.Why = fate.Blocks, report.OutOfScopeBlocks, "in a release that stays"
	} else if kube.Container(v.Root.ID.Kind) && v.Root != o {
		if why := p.policy.Shelters(p.s, v.Root.ID); why != "" {
			v.Fate, v.Code, v.Why = fate.Blocks, report.KeptObjectBlocks, "owned by "+v.Root.ID.String()+", which stays"
		}
	}
	return v
}

func (p *planner) block(o *snapshot.Object, v fate.Verdict, controller ident.Release, needs string) {
	cause := report.Cause{
		Code: v.Code, Release: v.Holder, Object: o.ID.String(), Exact: o.ID.Exact(), ServedBy: controller,
		Detail: fmt.Sprintf("%s. It is %s", needs, v.Why),
	}
	if v.Root != o {
		cause.Detail += fmt.Sprintf(" (its owner is %s)", v.Root.ID)
	}
	if v.Code == report.OutOfScopeBlocks && v.Holder == "" {
		cause.Next = "delete that object yourself, or exclude " + string(controller) + ","
	}
	p.refuse(cause)
}

// tieToCluster gives the pseudo-release a load balancer or a claim whose controller is no Helm release.
func (p *planner) tieToCluster(o *snapshot.Object, demand controllers.Demand) {
	v := p.policy.Judge(p.s, o)
	const needs = "needs a controller that goes with the cluster"
	switch {
	case v.Fate == fate.Blocks && v.Code == report.StrayBlocks:
		p.block(o, v, "", needs)
		return
	case v.Fate == fate.Blocks || v.Fate == fate.Kept:
		p.note(v.Note(o))
		return
	case len(v.Delete) == 0 && (v.Fate != fate.Going || v.Holder != ""):
		return
	}
	if p.units[ident.Cluster] == nil {
		p.units[ident.Cluster] = &Release{ID: ident.Cluster, Steps: 1}
	}
	duty := workflow.Duty{Kind: o.ID.Kind, Controller: demand.Controller.Name, Part: workflow.Clears}
	p.assign(ident.Cluster, duty)
	if demand.Controller == controllers.CSI {
		duty.Kind = kube.Volume
		p.assign(ident.Cluster, duty)
		add(&p.units[ident.Cluster].Brief.Drivers, p.s.DriverOf(o))
	}
	p.edge(v.Holder, ident.Cluster, order.Finalizer, "its pods mount %s", o.ID)
	p.remove(ident.Cluster, o, v, "it "+needs)
}

// clear lets a release remove an object if that is a stray.
func (p *planner) clear(by ident.Release, o *snapshot.Object, reason string) {
	p.remove(by, o, p.policy.Judge(p.s, o), reason)
}

func (p *planner) remove(by ident.Release, o *snapshot.Object, v fate.Verdict, reason string) {
	if len(v.Delete) > 0 && controllers.TraitsOf(o.Object).LoadBalancer {
		p.units[by].Brief.LoadBalancers = true
	}
	for _, doomed := range v.Delete {
		if _, listed := p.removers[doomed.UID]; listed {
			continue
		}
		p.removers[doomed.UID] = by
		if v.Fate != fate.Stray {
			continue
		}
		why := reason
		if doomed != o {
			why = fmt.Sprintf("it holds on to %s: %s", o.ID, reason)
		}
		p.Removals = append(p.Removals, Removal{doomed.ID, by, why + p.volumeText(doomed)})
	}
}

// remover is the unit in whose steps an object goes, if any.
func (p *planner) remover(o *snapshot.Object) ident.Release {
	root, holder := p.s.Holding(o)
	if holder == "" {
		return p.removers[root.UID]
	}
	if p.units[holder] == nil || p.s.Unreadable[holder] == nil && p.policy.Spares(p.s.Release(holder), root.Object) != "" {
		return ""
	}
	return holder
}

// detachGitOps plans Quiesce's part.
func (p *planner) detachGitOps() {
	policy := p.policy
	policy.Goes = func(id ident.Release) bool { return p.units[id] != nil } // which is all that Quiesce knows
	detach, protected := policy.Detachable(p.s)
	for _, o := range detach {
		if o.Deleting() {
			continue
		}
		p.removers[o.UID] = ""
		p.Removals = append(p.Removals, Removal{Object: o.ID, Reason: "it would re-create what is deleted; what it deployed is left in place"})
		if parent := o.Labels["kustomize.toolkit.fluxcd.io/name"]; parent != "" && !p.all() {
			p.note(report.Note{Kind: report.Warning, Object: o.ID.String(), Text: "Kustomization " + parent + " will re-create it unless it leaves Git"})
		}
	}
	for _, o := range protected {
		v := p.policy.Judge(p.s, o)
		if v.Fate == fate.Held {
			v = p.checkHolder(v, o)
		}
		if v.Code == "" {
			v.Code, v.Why = report.KeptObjectBlocks, "not ours to delete"
		}
		p.block(o, v, "", "would re-create what is deleted")
	}
	p.GitOps = len(detach) > 0
}
