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

// straysBlock is worded to follow "It is".
const straysBlock = "in no release, and the Strays setting is block"

// Need says how an object needs a controller. It is worded to follow the object's name.
func Need(m *graph.Model, demand controllers.Demand, candidate graph.Candidate) string {
	if demand.Finalizer == "" {
		return fmt.Sprintf("needs %s, which %s", m.Name(candidate.Workload), candidate.Evidence)
	}
	return fmt.Sprintf("carries %s, and %s %s", demand.Finalizer, m.Name(candidate.Workload), candidate.Evidence)
}

// server is a likely controller of an object, and the demand that it meets.
type server struct {
	graph.Candidate
	demand controllers.Demand
}

// candidates lists the likely controllers of all an object's demands.
func (d *decider) candidates(o *object.Object) []server {
	var servers []server
	for _, demand := range d.m.Traits(o).Demands {
		for _, candidate := range d.m.Servers(o, demand).Likely {
			servers = append(servers, server{candidate, demand})
		}
	}
	return servers
}

// removedControllers lists those of an object's likely controllers that this teardown removes.
func (d *decider) removedControllers(o *object.Object) []server {
	return slices.DeleteFunc(d.candidates(o), func(s server) bool { return !d.Goes(s.Object) })
}

// undecided reports whether an object may yet become a stray. One that would go with its Namespace or CRD
// can, since it has to go while its controller still runs.
func (d *decider) undecided(o *object.Object) bool {
	return d.Decisions[o] == nil || d.goesOnlyWithContainer(o)
}

// removeStrays removes the objects in no release that need a controller that is leaving. When the whole cluster
// goes every controller is leaving, whether Helm, EKS, Argo CD or kubectl installed it.
func removeStrays(d *decider) {
	for _, o := range d.m.Objects {
		traits := d.m.Traits(o)
		if len(traits.Demands) == 0 && traits.Effect < controllers.Outside {
			continue
		}
		if traits.Follows || !d.undecided(o) {
			continue
		}
		if why := d.whyStray(o); why != "" {
			d.removeStray(o, Reason{Code: Stray, Detail: "it " + why})
		}
	}
}

// whyStray is worded to follow the object's name. It is empty if the object is no stray.
func (d *decider) whyStray(o *object.Object) string {
	if _, found := d.rival(o); found || d.outsideRival(o) != nil {
		return ""
	}
	// A finalizer on a Secret or a role protects it, and may never be removed. It cleans nothing up.
	if d.all() && o.Is(object.Passive...) && len(o.Owners) == 0 {
		return ""
	}
	servers := d.candidates(o)
	for _, s := range servers {
		goesWithCluster := d.all() && !d.servesUntilTheEnd(s)
		if goesWithCluster || d.Goes(s.Object) {
			return Need(d.m, s.demand, s.Candidate)
		}
	}
	if !d.all() || len(servers) > 0 {
		return ""
	}
	if d.isData(o) && d.deletesData(o.ID.Kind) {
		return "is data, and the settings delete it"
	}
	return ""
}

// servesUntilTheEnd reports whether a controller is part of the cluster's network or DNS.
func (d *decider) servesUntilTheEnd(s server) bool {
	return s.Role() >= controllers.ClusterDNS || d.staying[d.m.Home(s.Object)] == ClusterService
}

// removeStray deletes an object by way of its top-most owners, which would otherwise make it again.
func (d *decider) removeStray(o *object.Object, reason Reason) {
	roots := d.m.Roots(o)
	for _, root := range roots {
		why := reason
		if root != o && reason.Code != HoldsClaim {
			why = Reason{Code: Stray, Detail: fmt.Sprintf("it owns %s, which has to go because %s", o.ID, reason)}
		}
		switch {
		case !d.undecided(root):
		case root.Terminating():
			d.await(root, ident.Cluster, Reason{Code: AlreadyDeleting})
		case d.m.OwnerGone(root):
			d.collect(root, ident.Cluster)
		case d.mayDeleteStrays():
			d.remove(root, ident.Cluster, why)
		default:
			d.block(o, report.StrayBlocks, straysBlock)
		}
	}
	// The garbage collector will not come for it if one of its owners is of an unknown kind.
	if d.Decisions[o] == nil && !slices.ContainsFunc(roots, func(root *object.Object) bool { return !d.Goes(root) }) {
		d.remove(o, ident.Cluster, reason)
	}
}

// removeLoadBalancers removes every load balancer object that the user did not keep, when the whole cluster goes.
// That includes one that belongs to something that we keep, such as the network's release or a database.
func removeLoadBalancers(d *decider) {
	if !d.all() {
		return
	}
	for _, o := range d.loadBalancers() {
		if d.m.Traits(o).Follows || d.keptByUser(o) {
			continue
		}
		if _, found := d.rival(o); found {
			continue
		}
		if d.undecided(o) {
			d.removeStray(o, Reason{Code: LoadBalancer})
		}
		switch {
		case d.Goes(o):
		case d.mayDeleteStrays() || d.m.Home(o) != "":
			d.overrule(o)
			d.remove(o, ident.Cluster, Reason{Code: LoadBalancer})
		default:
			d.block(o, report.StrayBlocks, straysBlock)
		}
	}
}

// loadBalancers lists the objects that stand for a load balancer or a part of one.
func (d *decider) loadBalancers() []*object.Object {
	if d.balancers == nil {
		d.balancers = slices.DeleteFunc(slices.Clone(d.m.Objects), func(o *object.Object) bool {
			return !d.m.Traits(o).LoadBalancer || o.ID == apiService
		})
	}
	return d.balancers
}

// removeClaimUsers removes the workloads in no release that mount a claim that goes. The claim could not go otherwise.
func removeClaimUsers(d *decider) {
	for _, claim := range d.m.OfKind(object.PVC) {
		if !d.Goes(claim) || d.goesOnlyWithContainer(claim) {
			continue
		}
		for _, user := range d.m.Users(claim) {
			// A claim that goes without a request of ours may be one that its StatefulSet has let go. Only a pod holds it.
			inTheWay := d.Decisions[claim].Verb == Delete || d.holdsClaims(user)
			if inTheWay && d.undecided(user) {
				d.removeStray(user, Reason{Code: HoldsClaim, About: claim})
			}
		}
	}
}

// holdsClaims reports whether a user of claims is a pod that keeps them from going, and is not about to stop.
func (d *decider) holdsClaims(user *object.Object) bool {
	return user.Is(object.Pod) && !d.leaving(user)
}
