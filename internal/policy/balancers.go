package policy

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// LosesBalancer reports whether an object goes, and takes a load balancer along. That of an Ingress group stays while any member does.
func (r *Result) LosesBalancer(m *graph.Model, o *object.Object) bool {
	return r.Goes(o) && lists.Every(m.IngressGroup(o), r.Goes)
}

// refuseToLeaveLoadBalancers refuses if a load balancer that has to go could not. The same holds for Karpenter's nodes.
func refuseToLeaveLoadBalancers(d *decider) {
	for _, o := range d.m.Objects {
		profile := d.m.Profile(o)
		switch {
		case !profile.LoadBalancer && !o.Is(controllers.NodePool), profile.Follows:
		case d.Goes(o):
			d.refuseIfProtected(o)
		case d.mustGo[o] != "" && !d.Keeps(o):
			detail := fmt.Sprintf("has to go, since %s. It is %s", Reason{Code: d.mustGo[o]}, straysBlock)
			d.refuse(causeFor(report.StrayBlocks, "", o, detail))
		}
	}
}

// refuseHiddenLoadBalancers refuses if a kind that can stand for a load balancer cannot be listed.
func refuseHiddenLoadBalancers(d *decider) {
	for _, gap := range d.m.Gaps {
		if slices.ContainsFunc(controllers.LoadBalancerKinds, gap.Hides) {
			cause := gap.Cause
			cause.Detail += ". Load balancers could be left unseen"
			d.refuse(cause)
		}
	}
}

// refuseIfProtected refuses a load balancer with deletion protection. Its controller would hold the object for ever.
// It does so for the object's own annotation even if the rest of its group stays.
func (d *decider) refuseIfProtected(o *object.Object) {
	var where string
	if annotation := controllers.Protection(o); annotation != "" {
		where = "its annotation " + annotation
	}
	for _, named := range d.m.Reaches(o) {
		if named.Protects && !controllers.IsBinding(o) && d.LosesBalancer(d.m, o) {
			where = named.ID.String()
		}
	}
	if where != "" {
		d.refuse(causeFor(report.DeletionProtected, d.m.Holder(o), o, "has deletion protection turned on in "+where))
	}
}
