package plan

import (
	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// surveyClaims points out every claim in scope: that it will go, or that it stays and with which volume.
func (p *planner) surveyClaims() {
	for _, claim := range p.s.OfKind(kube.Claim) {
		v := p.policy.Judge(p.s, claim)
		_, listed := p.removers[claim.UID]
		switch {
		case listed || !p.selected[v.Holder] && (v.Holder != "" || !p.all()):
		case v.Fate == fate.Held:
			reason := "it is in the release's manifest"
			if v.Root != claim {
				reason = "it is owned by " + v.Root.ID.String()
			} else if p.s.Holder(claim) == "" {
				reason = "a StatefulSet of the release made it, and the Data setting is delete"
			}
			p.Removals = append(p.Removals, Removal{claim.ID, v.Holder, reason + p.volumeText(claim)})
		case v.Fate == fate.Kept || v.Fate == fate.Blocks:
			p.note(v.Note(claim))
			if volume := p.s.VolumeOf(claim); volume != nil {
				p.note(fate.VolumeNote(volume))
			}
		}
	}
}

func (p *planner) volumeText(claim *snapshot.Object) string {
	switch volume := p.s.VolumeOf(claim); {
	case volume == nil:
		return ""
	case volume.Reclaimed:
		return "; volume " + volume.VolumeID + " goes with it"
	default:
		return "; volume " + volume.VolumeID + " is retained"
	}
}

// surveyLoadBalancers tells the AWS steps which load balancers go and which stay, and refuses a protected one.
func (p *planner) surveyLoadBalancers() {
	for _, o := range p.s.Objects {
		if traits := controllers.TraitsOf(o.Object); !traits.LoadBalancer || traits.Follows {
			continue
		}
		by := p.remover(o)
		if namespace := p.s.Find(kube.Namespace.Object("", o.ID.Namespace)); namespace != nil && p.policy.Judge(p.s, o).Fate == fate.Stray {
			if owner := p.remover(namespace); owner != "" { // its Namespace may take it along
				p.units[owner].Brief.LoadBalancers = true
				by = owner
			}
		}
		if by == "" && !o.Deleting() {
			if p.all() {
				add(&p.Cloud.Held, controllers.Stack(o.Object))
				p.note(report.Note{Kind: report.Warning, Object: o.ID.String(), Text: "stays, and so does its load balancer, which would block the deletion of the VPC"})
			}
			continue
		}
		if by == "" && !p.all() {
			continue
		}
		if by != "" {
			p.units[by].Brief.LoadBalancers = true
		}
		add(&p.Cloud.Going, controllers.Stack(o.Object))
		if annotation := controllers.Protection(o.Object); annotation != "" {
			_, holder := p.s.Holding(o)
			p.refuse(report.Cause{
				Code: report.DeletionProtected, Release: holder, Object: o.ID.String(), Exact: o.ID.Exact(),
				Detail: "has deletion protection turned on in its annotation " + annotation,
			})
		}
	}
}

// surveyNodePools tells the AWS steps which NodePools stay on purpose.
func (p *planner) surveyNodePools() {
	for _, pool := range p.s.OfKind(controllers.NodePool) {
		switch v := p.policy.Judge(p.s, pool); {
		case p.remover(pool) != "" || pool.Deleting() || !p.all():
		case v.Fate == fate.Stray || v.Code == report.StrayBlocks:
			p.note(report.Note{
				Kind: report.Warning, Object: pool.ID.String(),
				Text: "stays, since its Karpenter is no release being removed; unless that is Auto Mode's, delete it first, or its instances will be leftovers",
			})
		default:
			p.Cloud.HeldNodePools = append(p.Cloud.HeldNodePools, pool.ID.Name)
		}
	}
}
