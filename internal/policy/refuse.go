package policy

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// block records that an object stays and is in the way. The reason is worded to follow "It is".
func (d *decider) block(o *object.Object, code report.Code, why string) {
	if d.blocked.Has(o) {
		return
	}
	d.blocked.Insert(o)
	needs := "needs a controller that goes with the cluster"
	blocker := Blocker{Cause: report.Cause{Code: code, Object: o.ID.String(), Exact: o.ID.Exact()}}
	if home := d.m.Home(o); home != ident.Cluster {
		blocker.Cause.Release = home
	}
	for i, s := range d.removedControllers(o) {
		blocker.Controllers = append(blocker.Controllers, s.Workload)
		if i == 0 {
			needs, blocker.Cause.ServedBy = Need(d.m, s.demand, s.Candidate), d.m.Home(s.Object)
		}
	}
	blocker.Cause.Detail = fmt.Sprintf("%s. It is %s", needs, why)
	if root := d.m.Roots(o)[0]; root != o {
		blocker.Cause.Detail += fmt.Sprintf(" (its owner is %s)", root.ID)
	}
	switch {
	case code != report.OutOfScopeBlocks || blocker.Cause.Release != "":
	case blocker.Cause.ServedBy != "":
		blocker.Cause.Next = "delete that object yourself, or exclude " + string(blocker.Cause.ServedBy) + ","
	default:
		blocker.Cause.Next = "add " + o.ID.Kind.String() + " to DeleteKinds or to KeepKinds,"
	}
	d.Blockers = append(d.Blockers, blocker)
}

// refuseToStrand refuses to remove a controller that an object that stays still needs. When the whole cluster goes,
// a kept object merely ceases to be managed, unless it is an excluded release's or holds a load balancer.
func refuseToStrand(d *decider) {
	for _, o := range d.m.Objects {
		traits := d.m.Traits(o)
		if len(traits.Demands) == 0 || traits.Follows {
			continue
		}
		if d.Goes(o) || d.leaving(o) || !d.wouldBeStranded(o) {
			continue
		}
		if !d.Keeps(o) {
			if rival, found := d.rival(o); found {
				d.block(o, report.OutOfScopeBlocks, Reason{Code: RivalController, Detail: d.m.Name(rival.Workload)}.String())
			} else if c := d.outsideRival(o); c != nil {
				d.block(o, report.OutOfScopeBlocks, Reason{Code: RivalController, Detail: "the " + c.Name + " that EKS can run outside the cluster"}.String())
			}
			continue
		}
		switch reason := d.reasonToRefuse(o); reason.Code {
		case Skipped, Protected, ClusterService:
		case Excluded, NotSelected, OlderThanStack, RivalController:
			d.block(o, report.OutOfScopeBlocks, reason.String())
		default:
			if !d.all() || traits.LoadBalancer {
				d.block(o, report.KeptObjectBlocks, reason.String())
			}
		}
	}
}

// reasonToRefuse is why an object is kept. A claim that is in no release counts as part of an excluded release that mounts it.
// What kept data owns counts as data, whoever may serve it.
func (d *decider) reasonToRefuse(o *object.Object) Reason {
	own := d.Decisions[o].Reason
	if d.all() && own.Code == RivalController {
		for _, owner := range d.m.Ancestors(o) {
			if d.Keeps(owner) && slices.Contains([]Code{Data, PossiblyData}, d.Decisions[owner].Reason.Code) {
				return d.Decisions[owner].Reason
			}
		}
	}
	if !d.all() || !o.Is(object.PVC) || d.m.Home(o) != "" {
		return own
	}
	for _, user := range d.m.Users(o) {
		if code := d.staying[d.m.Home(user)]; code == Excluded || code == OlderThanStack {
			return Reason{Code: code, Detail: string(d.m.Home(user))}
		}
	}
	return own
}

// wouldBeStranded reports whether a controller that goes may be the one that serves an object. A known controller
// that only has a grant on the kind does not count while another candidate stays: Kueue may update a RayCluster,
// but its finalizer is KubeRay's.
func (d *decider) wouldBeStranded(o *object.Object) bool {
	removed := d.removedControllers(o)
	if len(removed) == len(d.candidates(o)) {
		return len(removed) > 0
	}
	return slices.ContainsFunc(removed, func(s server) bool { return s.Evidence != graph.MayUpdate || len(s.Runs) == 0 })
}

// refuseStandingLoadBalancers refuses to tear down a whole cluster if a load balancer would stay that the user did not keep.
func refuseStandingLoadBalancers(d *decider) {
	if !d.all() {
		return
	}
	for _, o := range d.loadBalancers() {
		if d.Goes(o) || d.keptByUser(o) {
			continue
		}
		if !d.m.Traits(o).Follows && !o.Terminating() {
			d.block(o, report.OutOfScopeBlocks, "in no release that goes, its controller stays, and its load balancer would block the deletion of the VPC")
		}
	}
}

// refuseProtectedLoadBalancers refuses a load balancer whose annotation turns on deletion protection.
func refuseProtectedLoadBalancers(d *decider) {
	for _, o := range d.loadBalancers() {
		if annotation := controllers.Protection(o); annotation != "" && d.Goes(o) {
			d.refuse(report.Cause{
				Code: report.DeletionProtected, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(),
				Detail: "has deletion protection turned on in its annotation " + annotation,
			})
		}
	}
}

// refuseUnseenLoadBalancers refuses to tear down a whole cluster without a complete list of its load balancers.
func refuseUnseenLoadBalancers(d *decider) {
	if !d.all() {
		return
	}
	for _, gap := range d.m.Gaps {
		if slices.ContainsFunc(controllers.LoadBalancerKinds, gap.Hides) {
			cause := gap.Cause
			cause.Detail += ". Load balancers could be left unseen"
			d.refuse(cause)
		}
	}
}
