package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// scaledDown lists the Deployments in the Quiesce setting, and the operators that are stopped for a load balancer's sake.
func (d *decider) scaledDown() []*object.Object {
	workloads := Quiesced(d.m, d.Settings)
	for _, balancer := range d.goingLoadBalancers() {
		for _, owner := range d.keptResourcesAbove(balancer) {
			for _, operator := range d.operatorsToStop(owner, balancer) {
				workloads = append(workloads, operator.Object)
			}
		}
	}
	return workloads
}

// Quiesced lists the Deployments that the Quiesce setting names.
func Quiesced(m *graph.Model, s settings.Settings) (deployments []*object.Object) {
	for _, name := range s.Quiesce {
		if o := m.Find(QuiescedID(name)); o != nil && !o.Terminating() && !slices.Contains(deployments, o) {
			deployments = append(deployments, o)
		}
	}
	return deployments
}

// QuiescedID is the Deployment that an entry of the Quiesce setting names.
func QuiescedID(name string) ident.Object {
	namespace, name, _ := strings.Cut(name, "/")
	return object.Deployment.Object(namespace, name)
}

// stopOperators has a load balancer go after the operator of each resource above it that stays.
func (d *decider) stopOperators(balancer *object.Object) {
	decision := d.Decisions[balancer]
	for _, owner := range d.keptResourcesAbove(balancer) {
		operators := d.operatorsToStop(owner, balancer)
		for _, operator := range operators {
			if !d.Goes(operator.Object) && !slices.Contains(d.Stop, operator.Object) {
				d.Stop = append(d.Stop, operator.Object)
				d.StopAfter[operator.Object] = d.managersOf(operator, operators)
			}
			decision.After = append(decision.After, operator.Object)
		}
		if len(operators) == 0 {
			d.refuseOrWarnOfReturn(balancer, owner)
			continue
		}
		for _, other := range d.m.Operators(owner) {
			if !slices.Contains(operators, other.Workload) {
				d.spare(other.Workload, owner)
			}
		}
	}
}

// refuseOrWarnOfReturn refuses the teardown if a load balancer's owner has a likely operator that runs and cannot be stopped.
// It only warns of a workload that has no more than a wildcard grant.
func (d *decider) refuseOrWarnOfReturn(balancer, owner *object.Object) {
	for _, operator := range d.m.Operators(owner) {
		if d.isSpared(operator.Workload, owner) || d.serves(operator.Workload, balancer) {
			continue
		}
		if operator.Pod.Wanted > 0 && !d.Goes(operator.Object) {
			d.refuse(report.Cause{
				Code: report.KeptObjectBlocks, Object: balancer.ID.String(), Exact: balancer.ID.Exact(),
				Detail: fmt.Sprintf("would be put back for %s, which stays. Its operator %s cannot simply be scaled to zero", owner.ID, operator.ID),
				Next:   "stop that operator yourself,",
			})
			return
		}
	}
	if d.mayStillRun(owner) {
		d.warnOfAftermath(balancer, fmt.Sprintf("it may come back, since its owner %s stays and no operator of that could be stopped", owner.ID))
	}
}

func (d *decider) serves(w *graph.Workload, o *object.Object) bool {
	return slices.ContainsFunc(d.candidates(o), func(s server) bool { return s.Workload == w })
}

// managersOf picks from some workloads the operators of the resources that run another.
func (d *decider) managersOf(managed *graph.Workload, among []*graph.Workload) (managers []*object.Object) {
	for _, owner := range d.keptResourcesAbove(managed.Object) {
		for _, w := range d.operatorsOf(owner) {
			if w != managed && slices.Contains(among, w) {
				managers = append(managers, w.Object)
			}
		}
	}
	return managers
}

// keptResourcesAbove lists the custom resources that stay, and own an object.
func (d *decider) keptResourcesAbove(o *object.Object) []*object.Object {
	return slices.DeleteFunc(d.m.Ancestors(o)[1:], func(owner *object.Object) bool { return d.Goes(owner) || !owner.Custom() })
}

func (d *decider) goingLoadBalancers() []*object.Object {
	return slices.DeleteFunc(slices.Clone(d.loadBalancers()), func(o *object.Object) bool { return !d.Goes(o) })
}

// operatorsToStop lists the operators of a load balancer's owner. If one of them is run by a resource that stays, it also
// lists that resource's operators, which would scale it up again.
func (d *decider) operatorsToStop(owner, balancer *object.Object) (operators []*graph.Workload) {
	for pending := []*object.Object{owner}; len(pending) > 0; pending = pending[1:] {
		for _, operator := range d.operatorsOf(pending[0]) {
			if !slices.Contains(operators, operator) && d.mayStop(operator, balancer) {
				operators = append(operators, operator)
				pending = append(pending, d.keptResourcesAbove(operator.Object)...)
			}
		}
	}
	return operators
}

// operatorsOf lists the workloads that may act for a resource, going by the best evidence that there is.
func (d *decider) operatorsOf(o *object.Object) (operators []*graph.Workload) {
	add := func(c graph.Candidate) {
		if !slices.Contains(operators, c.Workload) {
			operators = append(operators, c.Workload)
		}
	}
	for _, c := range d.m.Operators(o) {
		add(c)
	}
	for _, s := range d.candidates(o) { // its finalizer may be the only sign of who its operator is
		add(s.Candidate)
	}
	found := len(operators) > 0
	sure := slices.ContainsFunc(d.m.Operators(o), func(c graph.Candidate) bool { return !d.mayBeClient(c, o) })
	for _, c := range d.m.Servers(o, controllers.Demand{}).Possible {
		switch {
		case d.Goes(c.Object): // it had better go first
			if !found {
				add(c)
			}
		case !slices.Contains(c.UpdatedGroups(), o.ID.Kind.Group): // a grant on every API group is no reason to stop a workload
		case sure:
			d.spare(c.Workload, o)
		case !d.isSpared(c.Workload, o):
			add(c)
		}
	}
	return operators
}

// spare remembers that a workload is not taken for the operator of a resource's kind. The likelier operator may go
// before the load balancer does, and the run must not then act on a workload that its plan did not name.
func (d *decider) spare(w *graph.Workload, o *object.Object) {
	if !d.isSpared(w, o) {
		d.Spared = append(d.Spared, sparedKey(w, o))
	}
}

func (d *decider) isSpared(w *graph.Workload, o *object.Object) bool {
	return slices.Contains(d.Spared, sparedKey(w, o))
}

func sparedKey(w *graph.Workload, o *object.Object) string {
	return Fingerprint(w.Object) + " " + o.ID.Kind.Kind
}

// mayStillRun reports whether any workload that stays is allowed to update a resource.
func (d *decider) mayStillRun(o *object.Object) bool {
	servers := d.m.Servers(o, controllers.Demand{})
	return slices.ContainsFunc(slices.Concat(servers.Likely, servers.Possible), func(c graph.Candidate) bool { return !d.Goes(c.Object) })
}

// mayStop reports whether an operator can be removed, or scaled to zero, before a load balancer is deleted.
func (d *decider) mayStop(operator *graph.Workload, balancer *object.Object) bool {
	home := d.m.Home(operator.Object)
	switch {
	case d.serves(operator, balancer):
		return false // it has to remove the load balancer
	case d.Goes(operator.Object):
		return true
	case home != "" && d.staying[home] != ClusterService, d.keptByUser(operator.Object):
		return false
	case operator.Pod.ScalingDeletesClaims && len(operator.Pod.Templates) > 0:
		return false
	}
	return operator.Is(object.Deployment, object.StatefulSet)
}
