package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// deployers lists the objects whose controllers put back what is deleted.
func (d *decider) deployers() []*object.Object {
	var found []*object.Object
	for _, o := range d.m.Objects {
		if o.Custom() && controllers.DeployerOf(o) != nil {
			found = append(found, o)
		}
	}
	return found
}

// removeDeployers detaches the GitOps objects that would undo the teardown. When the whole cluster goes that is
// all of them. Otherwise it is those that install a selected release.
func removeDeployers(d *decider) {
	for _, o := range d.deployers() {
		if controllers.DeployerOf(o).Pause.Key != "" || !d.all() && !d.Selected[o.Installs] || d.Keeps(o) {
			continue
		}
		if !d.mayDeleteStrays() && d.m.Home(o) == "" && !o.Terminating() {
			d.blockDeployer(o, report.StrayBlocks, "in no release, and the Strays setting is block")
			continue
		}
		d.remove(o, ident.Cluster, Reason{Code: Deploys})
		d.Decisions[o].Detach = true
	}
}

// detachFromWhatStays detaches any other deployer that goes, if its controller would remove something that has to
// stay or a release that goes in our own order. One that is not detached cleans up as it would with Helm.
func detachFromWhatStays(d *decider) {
	for _, o := range d.deployers() {
		deployer, decision := controllers.DeployerOf(o), d.Decisions[o]
		if !d.Goes(o) || decision.Detach || deployer.Detach == nil && !deployer.Orphan {
			continue
		}
		installed := d.m.Releases[o.Installs] != nil
		if installed && d.staying[o.Installs] != NotSelected || d.deploysWhatMustStay(o, deployer) {
			d.deleteItself(o).Detach = true
		} else if installed {
			d.note(report.Warning, d.m.Holder(o), o, "its controller will uninstall release "+string(o.Installs)+"; exclude that release to keep it")
		}
	}
	for _, o := range d.deployers() {
		if parent := controllers.DeployedFromGit(o); parent != "" && !d.all() && d.Goes(o) && d.Decisions[o].Detach {
			d.note(report.Warning, "", o, "Kustomization "+parent+" will re-create it unless it leaves Git")
		}
	}
}

func (d *decider) deploysWhatMustStay(parent *object.Object, deployer *controllers.Deployer) bool {
	if parent.Creates.Name != "" {
		return d.Keeps(d.m.Find(parent.Creates))
	}
	return slices.ContainsFunc(d.m.Objects, func(o *object.Object) bool {
		if !deployer.Deploys(parent, o) {
			return false
		}
		reason := d.Decisions[o]
		return d.Keeps(o) && reason.Reason.Code != NotSelected && reason.Reason.Code != Protected
	})
}

// stopWhatWouldPutBack pauses the deployers that stay and would reinstall a release or re-create a load balancer.
// For a load balancer that a kept resource owns, it stops that resource's operator first.
func stopWhatWouldPutBack(d *decider) {
	var balancers []*object.Object
	for _, o := range d.m.Objects {
		if d.m.Traits(o).LoadBalancer && d.Goes(o) {
			balancers = append(balancers, d.m.Ancestors(o)...)
			d.stopOperators(o)
		}
	}
	for _, o := range d.deployers() {
		deployer := controllers.DeployerOf(o)
		if d.Goes(o) || o.Terminating() {
			continue
		}
		if d.Selected[o.Installs] || slices.ContainsFunc(balancers, func(lb *object.Object) bool { return d.all() && deployer.Deploys(o, lb) }) {
			d.pause(o, deployer)
		}
	}
}

func (d *decider) pause(o *object.Object, deployer *controllers.Deployer) {
	var reason Reason
	if decision := d.Decisions[o]; decision != nil {
		reason = decision.Reason
	}
	switch {
	case reason.Code == Skipped || o.Detached:
	case reason.Code == Excluded || reason.Code == NotSelected || reason.Code == OlderThanStack:
		d.blockDeployer(o, report.OutOfScopeBlocks, reason.String())
	case deployer.Pause.Key == "" && reason.Code != "":
		d.blockDeployer(o, report.KeptObjectBlocks, reason.String())
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		d.blockDeployer(o, report.StrayBlocks, "in no release, and the Strays setting is block")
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
		for _, operator := range d.m.Operators(owner) {
			switch {
			case d.Goes(operator.Object):
			case d.m.Home(operator.Object) != "" || !operator.Is(object.Deployment, object.StatefulSet):
				continue
			case d.Keeps(operator.Object) && d.Decisions[operator.Object].Reason.ByUser():
				continue
			case !slices.Contains(d.Stop, operator.Object):
				d.Stop = append(d.Stop, operator.Object)
			}
			decision.After = append(decision.After, operator.Object)
		}
	}
}
