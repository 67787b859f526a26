package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// removeDeployers detaches and deletes the Flux and Argo CD objects that would undo the teardown.
func removeDeployers(d *decider) {
	for _, o := range d.m.Deployers() {
		if controllers.DeployerOf(o).Pausable() || d.Keeps(o) || d.Goes(o) && d.Decisions[o].First {
			continue
		}
		if !d.mustDetach(o) || !d.mayDeleteStrays() && d.m.Home(o) == "" && !o.Terminating() {
			continue
		}
		d.remove(o, ident.Cluster, Reason{Code: Deploys})
		if d.Decisions[o].Verb == Delete {
			d.detach(o)
		}
		if d.Decisions[o].First {
			d.removals++ // its own deployer may now have to go first too
		}
	}
}

// detach has a deployer that goes leave what it deployed in place.
func (d *decider) detach(o *object.Object) {
	decision := d.deleteItself(o)
	decision.Detach, decision.First = true, d.all() || d.reinstalls(o)
}

// mustDetach holds for every deployer when the whole cluster goes, unless it is there to stay and would put nothing back.
// On a shared cluster it holds for one that would reinstall a selected release, and for one that would put something
// back if its own controller goes.
func (d *decider) mustDetach(o *object.Object) bool {
	switch {
	case d.all():
		return d.Goes(o) || d.detachedAnyway(o) || d.Selected[o.Installs] || d.restores(o, d.isChanged)
	case d.Goes(o):
		return d.reinstalls(o)
	case d.Selected[o.Installs]:
		return !d.isHeldInGit(o)
	}
	return d.allReconcilers(o, d.workloadWillGo) && d.restores(o, d.DeleteIsDue)
}

// detachedAnyway reports whether a deployer goes with the whole cluster, whatever it has deployed.
// It does not if the user keeps its controller, or if another that stays would put it back.
func (d *decider) detachedAnyway(o *object.Object) bool {
	if !d.all() || controllers.DeployerOf(o).Pausable() {
		return false
	}
	return !d.allReconcilers(o, d.isKeptByUser) && !slices.ContainsFunc(d.m.RestoredBy(o), d.Keeps)
}

// reinstalls reports whether a deployer installs a selected release, or would put back a deployer that does.
func (d *decider) reinstalls(o *object.Object) bool {
	return d.Selected[o.Installs] || d.restores(o, func(child *object.Object) bool { return d.Goes(child) && d.Decisions[child].First })
}

// restores reports whether a deployer would surely put back any object that fits.
func (d *decider) restores(deployer *object.Object, fits func(*object.Object) bool) bool {
	return !deployer.Idle && slices.ContainsFunc(d.m.DeployedBy(deployer), func(link graph.Link) bool { return link.Sure && fits(link.To) })
}

// isChanged reports whether the teardown deletes an object for good and for its own sake or, when the whole cluster goes, scales it down.
func (d *decider) isChanged(o *object.Object) bool {
	if d.DeleteIsDue(o) {
		goesWithOwner := d.m.Holder(o) == "" && d.Selected[d.m.Home(o)]
		return !goesWithOwner && d.Why(o) != Evicted
	}
	return d.all() && o.Is(object.Deployment) && slices.Contains(d.Settings.Quiesce, o.ID.Path())
}

// isHeldInGit reports whether a HelmRelease would be put back by a deployer that stays. Deleting it would reinstall its release.
func (d *decider) isHeldInGit(o *object.Object) bool {
	return !o.Terminating() && slices.ContainsFunc(d.m.RestoredBy(o), func(parent *object.Object) bool {
		return !d.Goes(parent) && !d.allReconcilers(parent, d.workloadWillGo)
	})
}

// allReconcilers reports whether a deployer's controller runs in this cluster, and all of its workloads fit.
func (d *decider) allReconcilers(deployer *object.Object, fits func(*graph.Workload) bool) bool {
	workloads := d.m.Reconcilers(deployer)
	return len(workloads) > 0 && lists.Every(workloads, fits)
}
