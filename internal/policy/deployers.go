package policy

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// removeDeployers detaches the GitOps objects that would undo the teardown.
func removeDeployers(d *decider) {
	restorers := sync.OnceValue(d.findRestorers)
	d.findReinstallers()
	for _, o := range d.m.Deployers() {
		if controllers.DeployerOf(o).Pause.Key != "" || d.Keeps(o) {
			continue
		}
		if !d.mustDetach(o, restorers) || d.isHeldInGit(o) {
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

// Reinstalls reports whether a deployer installs a selected release, or goes and would until then put back one that does.
func (r *Result) Reinstalls(o *object.Object) bool {
	return r.Selected[o.Installs] || r.reinstallers.Has(o)
}

func (d *decider) findReinstallers() {
	d.reinstallers = sets.New[*object.Object]()
	pending := slices.DeleteFunc(slices.Clone(d.m.Deployers()), func(o *object.Object) bool { return !d.Selected[o.Installs] || !d.Goes(o) })
	for ; len(pending) > 0; pending = pending[1:] {
		for _, parent := range d.m.SurelyDeployersOf(pending[0]) {
			if !parent.Idle && !d.reinstallers.Has(parent) && (d.Goes(parent) || d.allReconcilers(parent, d.Goes)) {
				d.reinstallers.Insert(parent)
				pending = append(pending, parent)
			}
		}
	}
}

// mustDetach holds for a deployer that would reinstall a selected release. When the whole cluster goes it holds for all
// others too, except that one whose controller the user keeps is left alone if it stays and would put nothing back.
// On a shared cluster it holds for one that would put back a stray, if its own controller goes.
func (d *decider) mustDetach(o *object.Object, restorers func() map[*object.Object]*object.Object) bool {
	switch {
	case d.Reinstalls(o):
		return true
	case d.all():
		return d.Goes(o) || !d.reconcilerIsKept(o) || restorers()[o] != nil
	case d.Decisions[o] != nil:
		return false
	}
	return d.allReconcilers(o, d.Goes) && restorers()[o] != nil
}

// isHeldInGit reports whether a HelmRelease on a shared cluster would be put back by a deployer that stays. Deleting it
// would reinstall its release, so stopWhatWouldPutBack suspends it instead.
func (d *decider) isHeldInGit(o *object.Object) bool {
	if d.all() || d.Goes(o) || o.Terminating() || !d.isLooseInstaller(o) {
		return false
	}
	return slices.ContainsFunc(d.m.SurelyDeployersOf(o), func(parent *object.Object) bool {
		return !parent.Idle && !parent.Terminating() && !d.Goes(parent) && !d.allReconcilers(parent, d.Goes)
	})
}

// reconcilerIsKept reports whether the user has asked for a deployer's controller to stay.
func (d *decider) reconcilerIsKept(deployer *object.Object) bool {
	return d.allReconcilers(deployer, func(workload *object.Object) bool { return d.leftAlone(d.m.Home(workload)) })
}

// allReconcilers reports whether a deployer's controller runs in this cluster, and all of its workloads fit.
func (d *decider) allReconcilers(deployer *object.Object, fits func(*object.Object) bool) bool {
	workloads := d.m.Reconcilers(deployer)
	return len(workloads) > 0 && !slices.ContainsFunc(workloads, func(w *graph.Workload) bool { return !fits(w.Object) })
}

// detachFromWhatStays detaches any other deployer that goes, if its controller would remove something that has to
// stay or a release that goes in our own order. A stray is always detached, since nobody asked for what it deployed to go.
// A chart's own, if it is not detached, cleans up as it would with Helm.
func detachFromWhatStays(d *decider) {
	endangering := sync.OnceValue(d.findWhatEndangers)
	for _, o := range d.m.Deployers() {
		if !d.Goes(o) || !controllers.DeployerOf(o).Detachable() || d.m.DeploysToComposedCluster(o) {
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
		if goesFirst := d.all() || d.Reinstalls(o); d.Decisions[o].Detach && !goesFirst {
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

// shieldedFromDeployers lists what no GitOps controller may delete, for the sake of one kept object. Usually that is the object itself.
//
// A release that was merely not selected is the exception. Its own installer may uninstall it, as it would with Helm.
// That does not extend to data, to what the user keeps, or to a Namespace or CRD that the release only uses.
func (d *decider) shieldedFromDeployers(kept *object.Object, reason Reason) []*object.Object {
	switch reason.Code {
	case Protected, HoldsKept:
		return nil
	case NotSelected:
	default:
		return []*object.Object{kept}
	}
	home := d.m.Home(kept)
	_, data := keepData(d, kept)
	_, byKind := keepByKind(d, kept)
	if data || byKind || slices.ContainsFunc(d.m.DeployersOf(kept), func(deployer *object.Object) bool { return deployer.Installs != home }) {
		return []*object.Object{kept}
	}
	above := slices.Concat(d.m.Owners(kept), d.m.Containers(kept))
	if _, byPolicy := keepByResourcePolicy(d, kept); byPolicy { // Helm spares the object itself
		return above
	}
	return slices.DeleteFunc(above, func(o *object.Object) bool { return d.m.Home(o) == home || d.deployedWithInstaller(o, home) })
}

// deployedWithInstaller reports whether only the deployers of a release's installer would delete an object.
// That is Flux's usual layout: one Kustomization applies a HelmRelease and its Namespace.
func (d *decider) deployedWithInstaller(o *object.Object, id ident.Release) bool {
	var above []*object.Object
	for _, installer := range d.m.Installers(id) {
		above = append(above, d.m.DeployersOf(installer)...)
	}
	own := d.m.DeployersOf(o)
	return len(o.Owners) == 0 && len(own) > 0 && !slices.ContainsFunc(own, func(parent *object.Object) bool { return !slices.Contains(above, parent) })
}

// findWhatEndangers gives the objects that have to stay, and all whose deletion by a GitOps controller would take
// one of those along: their owners, their Namespaces and CRDs, their deployers, and so on up.
func (d *decider) findWhatEndangers() sets.Set[*object.Object] {
	var pending []*object.Object
	for _, o := range d.m.Objects {
		if d.lasts(o) {
			pending = append(pending, d.shieldedFromDeployers(o, d.Decisions[o].Reason)...)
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
