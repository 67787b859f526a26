package policy

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/model"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// removeDeployers detaches the GitOps objects that would undo the teardown. When the whole cluster goes that is
// all of them. Otherwise it is those that install a selected release.
func removeDeployers(d *decider) {
	for _, o := range d.m.Deployers() {
		if controllers.DeployerOf(o).Pause.Key != "" || d.Keeps(o) {
			continue
		}
		if !d.all() && !d.Selected[o.Installs] {
			continue
		}
		if !d.mayDeleteStrays() && d.m.Home(o) == "" && !o.Terminating() {
			d.blockDeployer(o, report.StrayBlocks, straysBlock)
			continue
		}
		d.remove(o, ident.Cluster, Reason{Code: Deploys})
		d.Decisions[o].Detach = true
	}
}

// detachFromWhatStays detaches any other deployer that goes, if its controller would remove something that has to
// stay or a release that goes in our own order. A stray is always detached, since nobody asked for what it deployed to go.
// A chart's own, if it is not detached, cleans up as it would with Helm.
func detachFromWhatStays(d *decider) {
	endangering := sync.OnceValue(d.findWhatEndangers)
	for _, o := range d.m.Deployers() {
		if !d.Goes(o) || !controllers.DeployerOf(o).Detachable() {
			continue
		}
		installed := d.m.Releases[o.Installs] != nil
		switch {
		case d.Decisions[o].Detach:
		case d.m.Home(o) == "" && !o.Terminating():
			d.deleteItself(o).Detach = true
		case installed && d.staying[o.Installs] != NotSelected, endangering().Has(o), d.Keeps(d.m.Find(o.Creates)):
			d.deleteItself(o).Detach = true
		case installed:
			d.warnOfAftermath(o, "its controller will uninstall release "+string(o.Installs)+"; exclude that release to keep it")
		}
		// Unless it goes before everything else, the garbage collector could delete it before it has been detached.
		if goesFirst := d.all() || d.Selected[o.Installs]; d.Decisions[o].Detach && !goesFirst {
			d.orphanAll(d.m.Ancestors(o)[1:])
		}
		if parent := controllers.DeployedFromGit(o); parent != "" && !d.all() && d.Decisions[o].Detach {
			d.warnOfAftermath(o, "Kustomization "+parent+" will re-create it unless it leaves Git")
		}
	}
}

// noteWhatDeployersDelete names what goes with a deployer that is not detached. Its controller deletes that, so no decision does.
func (d *decider) noteWhatDeployersDelete() {
	cleaning := slices.DeleteFunc(slices.Clone(d.m.Deployers()), func(o *object.Object) bool {
		return !d.Goes(o) || d.Decisions[o].Detach || o.Detached
	})
	if len(cleaning) == 0 {
		return
	}
	deployed := map[*object.Object][]string{}
	for _, o := range d.m.Objects {
		if d.Goes(o) || d.m.Home(o) != "" || len(o.Owners) > 0 {
			continue
		}
		for _, parent := range d.m.DeployersOf(o) {
			deployed[parent] = append(deployed[parent], o.ID.String())
		}
	}
	for _, o := range cleaning {
		if names := deployed[o]; len(names) > 0 {
			d.warnOfAftermath(o, "its controller may delete what it deployed: "+report.Some(names, 0))
		}
	}
}

// mustOutliveDeployer is false for the reasons that only say that an object is not ours to delete.
func mustOutliveDeployer(reason Reason) bool {
	return !slices.Contains([]Code{NotSelected, Protected, HoldsKept}, reason.Code)
}

// findWhatEndangers gives the objects that have to stay, and all whose deletion by a GitOps controller would take
// one of those along: their owners, their Namespaces and CRDs, their deployers, and so on up.
func (d *decider) findWhatEndangers() sets.Set[*object.Object] {
	var pending []*object.Object
	for _, o := range d.m.Objects {
		if d.lasts(o) && mustOutliveDeployer(d.Decisions[o].Reason) {
			pending = append(pending, o)
		}
	}
	found := sets.New[*object.Object]()
	for ; len(pending) > 0; pending = pending[1:] {
		if o := pending[0]; !found.Has(o) {
			found.Insert(o)
			pending = append(pending, slices.Concat(d.m.Owners(o), d.m.Containers(o), d.m.DeployersOf(o))...)
		}
	}
	return found
}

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
	case reason.Code == Skipped, o.Detached && !o.AutoSyncs:
	case slices.Contains([]Code{Excluded, NotSelected, OlderThanStack, PredatesStack}, reason.Code):
		d.blockDeployer(o, report.OutOfScopeBlocks, reason.String())
	case deployer.Pause.Key == "" && reason.Code != "":
		d.blockDeployer(o, report.KeptObjectBlocks, reason.String())
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		d.blockDeployer(o, report.StrayBlocks, straysBlock)
	default:
		d.Pause = append(d.Pause, o)
	}
}

func (d *decider) blockDeployer(o *object.Object, code report.Code, why string) {
	if !d.blocked.Has(o) {
		d.blocked.Insert(o)
		d.refuse(report.Cause{
			Code: code, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(), Detail: "would re-create what is deleted. It is " + why,
		})
	}
}

func (d *decider) stopOperators(balancer *object.Object) {
	decision := d.Decisions[balancer]
	for _, owner := range d.m.Ancestors(balancer)[1:] {
		if d.Goes(owner) || !owner.Custom() {
			continue
		}
		operators := slices.Clone(d.m.Operators(owner))
		for _, s := range d.candidates(owner) { // its finalizer may be the only sign of who its operator is
			if !slices.Contains(operators, s.Candidate) {
				operators = append(operators, s.Candidate)
			}
		}
		if len(operators) == 0 {
			// A wildcard grant is no reason to stop a workload, but one that goes anyway had better go first.
			operators = slices.DeleteFunc(slices.Clone(d.m.Servers(owner, controllers.Demand{}).Possible), func(c model.Candidate) bool { return !d.Goes(c.Object) })
		}
		for _, operator := range operators {
			switch {
			case slices.ContainsFunc(d.candidates(balancer), func(s server) bool { return s.Workload == operator.Workload }):
				continue // it has to remove the load balancer
			case d.Goes(operator.Object):
			case d.m.Home(operator.Object) != "" || !operator.Is(object.Deployment, object.StatefulSet):
				continue
			case d.keptByUser(operator.Object):
				continue
			case !slices.Contains(d.Stop, operator.Object):
				d.Stop = append(d.Stop, operator.Object)
			}
			decision.After = append(decision.After, operator.Object)
		}
	}
}
