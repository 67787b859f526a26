package policy

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/model"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// stopWhatWouldPutBack pauses the deployers that stay and would reinstall a release or re-create a load balancer.
// For a load balancer that a kept resource owns, it stops that resource's operator first.
// Load balancers count only when the whole cluster goes. On a shared cluster those controllers have other work.
func stopWhatWouldPutBack(d *decider) {
	undoing := sets.New[*object.Object]()
	if d.all() {
		for _, o := range d.loadBalancers() {
			if d.Goes(o) {
				d.stopOperators(o)
			}
		}
		undoing = d.findWhatWouldUndo()
	}
	for _, o := range d.m.Deployers() {
		if d.Goes(o) || o.Terminating() {
			continue
		}
		if d.Selected[o.Installs] || undoing.Has(o) {
			d.pause(o, controllers.DeployerOf(o))
		}
	}
}

// stopWhatWouldRestoreStrays deals with a deployer that stays on a shared cluster, and would put back a stray.
// The stray could return just as its controller goes, and then be stuck for good. The deployer has other work,
// so it is not deleted. It is paused if that is possible, and otherwise the teardown is refused.
func stopWhatWouldRestoreStrays(d *decider) {
	if d.all() {
		return
	}
	restorers := d.findRestorers()
	for _, o := range d.m.Deployers() {
		stray := restorers[o]
		switch deployer := controllers.DeployerOf(o); {
		case stray == nil, d.Goes(o), o.Terminating(), isIdle(o), d.staying[d.m.Home(o)] == Skipped:
		case deployer.Pause.Key != "":
			d.pause(o, deployer)
		default:
			d.refuse(report.Cause{
				Code: report.OutOfScopeBlocks, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(),
				Detail: fmt.Sprintf("stays, and would re-create %s. That has to go, since %s", stray.ID, d.Decisions[stray].Reason),
				Next:   "take that object out of Git, or exclude its controller's release,",
			})
		}
	}
}

// findRestorers maps each deployer to the first of the deleted objects that it deployed.
// On a shared cluster only strays count. A release's own deployer is known by what it installs.
func (d *decider) findRestorers() map[*object.Object]*object.Object {
	restorers := map[*object.Object]*object.Object{}
	if len(d.m.Deployers()) == 0 {
		return restorers
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || d.Decisions[o].Verb != Delete {
			continue
		}
		if !d.all() && !d.IsStray(o) {
			continue
		}
		for _, deployer := range d.m.DeployersOf(o) {
			restorers[deployer] = cmp.Or(restorers[deployer], o)
		}
	}
	return restorers
}

// IsStray reports whether an object in no release is deleted for the sake of a controller that goes.
func (r *Result) IsStray(o *object.Object) bool {
	decision := r.Decisions[o]
	if decision == nil || decision.Unit != ident.Cluster || r.Selected[o.Installs] {
		return false
	}
	return slices.Contains([]Code{Stray, HoldsClaim, Deploys}, decision.Reason.Code)
}

// isIdle reports whether a deployer's controller has been told to leave what it deployed alone.
func isIdle(deployer *object.Object) bool { return deployer.Detached && !deployer.AutoSyncs }

// findWhatWouldUndo gives the deployers that would bring back a load balancer or a release, also by way of other
// deployers that go. One that can be paused counts if it would bring back anything that is deleted.
func (d *decider) findWhatWouldUndo() sets.Set[*object.Object] {
	found := sets.New[*object.Object]()
	if len(d.m.Deployers()) == 0 {
		return found
	}
	var pending []*object.Object
	for o, decision := range d.Decisions {
		switch {
		case decision.Verb == Keep:
		case d.m.Traits(o).LoadBalancer, d.Selected[o.Installs]:
			pending = append(pending, o)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, ancestor := range d.m.Ancestors(pending[0]) {
			for _, parent := range d.m.DeployersOf(ancestor) {
				if !found.Has(parent) && d.Goes(parent) {
					pending = append(pending, parent)
				}
				found.Insert(parent)
			}
		}
	}
	for o, decision := range d.Decisions {
		if decision.Verb != Delete {
			continue
		}
		for _, parent := range d.m.DeployersOf(o) {
			if controllers.DeployerOf(parent).Pause.Key != "" {
				found.Insert(parent)
			}
		}
	}
	return found
}

func (d *decider) pause(o *object.Object, deployer *controllers.Deployer) {
	var reason Reason
	if decision := d.Decisions[o]; decision != nil {
		reason = decision.Reason
	}
	switch {
	case reason.Code == Skipped, isIdle(o):
	case !d.all() && d.deploysElsewhere(o):
		d.note(report.Warning, "", o, "not paused, since its ProviderConfig seems to be for another cluster. If it is for this one, it will re-create what is deleted")
	case slices.Contains([]Code{Excluded, NotSelected, OlderThanStack, PredatesStack}, reason.Code):
		d.blockDeployer(o, report.OutOfScopeBlocks, reason.String())
	case deployer.Pause.Key == "" && reason.Code != "":
		d.blockDeployer(o, report.KeptObjectBlocks, reason.String())
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		d.blockDeployer(o, report.StrayBlocks, straysBlock)
	case !slices.Contains(d.Pause, o):
		d.Pause = append(d.Pause, o)
	}
}

// deploysElsewhere reports whether a Crossplane resource names a ProviderConfig of its own provider for another cluster.
func (d *decider) deploysElsewhere(o *object.Object) bool {
	return slices.ContainsFunc(d.m.Names(o), func(named *object.Object) bool { return named.Remote && named.ID.Kind.Group == o.ID.Kind.Group })
}

func (d *decider) blockDeployer(o *object.Object, code report.Code, why string) {
	if !d.blocked.Has(o) {
		d.blocked.Insert(o)
		d.refuse(report.Cause{
			Code: code, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(), Detail: "would re-create what is deleted. It is " + why,
		})
	}
}

// stopOperators has a load balancer go after the operator of each resource above it that stays. It warns if there is
// no operator that it can stop.
func (d *decider) stopOperators(balancer *object.Object) {
	decision := d.Decisions[balancer]
	for _, owner := range d.m.Ancestors(balancer)[1:] {
		if d.Goes(owner) || !owner.Custom() {
			continue
		}
		operators := slices.DeleteFunc(d.operatorsOf(owner), func(operator *model.Workload) bool { return !d.mayStop(operator, balancer) })
		for _, operator := range operators {
			if !d.Goes(operator.Object) && !slices.Contains(d.Stop, operator.Object) {
				d.Stop = append(d.Stop, operator.Object)
			}
			decision.After = append(decision.After, operator.Object)
		}
		if len(operators) == 0 && d.mayStillRun(owner) {
			d.warnOfAftermath(balancer, fmt.Sprintf("it may come back, since its owner %s stays and no operator of that could be stopped", owner.ID))
		}
	}
}

// operatorsOf lists the workloads that may act for a resource, going by the best evidence that there is.
func (d *decider) operatorsOf(o *object.Object) (operators []*model.Workload) {
	add := func(c model.Candidate) {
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
	if len(operators) > 0 {
		return operators
	}
	// A grant on every API group is no reason to stop a workload, but one that goes anyway had better go first.
	for _, c := range d.m.Servers(o, controllers.Demand{}).Possible {
		if d.Goes(c.Object) || slices.Contains(c.UpdatedGroups(), o.ID.Kind.Group) {
			add(c)
		}
	}
	return operators
}

// mayStillRun reports whether any workload that stays is allowed to update a resource.
func (d *decider) mayStillRun(o *object.Object) bool {
	servers := d.m.Servers(o, controllers.Demand{})
	return slices.ContainsFunc(slices.Concat(servers.Likely, servers.Possible), func(c model.Candidate) bool { return !d.Goes(c.Object) })
}

// mayStop reports whether an operator can be removed, or scaled to zero, before a load balancer is deleted.
func (d *decider) mayStop(operator *model.Workload, balancer *object.Object) bool {
	home := d.m.Home(operator.Object)
	switch {
	case slices.ContainsFunc(d.candidates(balancer), func(s server) bool { return s.Workload == operator }):
		return false // it has to remove the load balancer
	case d.Goes(operator.Object):
		return true
	case home != "" && d.staying[home] != ClusterService, d.keptByUser(operator.Object):
		return false
	}
	return operator.Is(object.Deployment, object.StatefulSet)
}
