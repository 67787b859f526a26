package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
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

// detachFromWhatStays detaches any other deployer that goes, if its controller would remove something that has to stay.
// A stray is always detached, since nobody asked for what it deployed to go. A chart's own otherwise cleans up, as it would with Helm.
func detachFromWhatStays(d *decider) {
	for _, o := range d.m.Deployers() {
		deployer, decision := controllers.DeployerOf(o), d.Decisions[o]
		if !d.Goes(o) || !deployer.Detachable() {
			continue
		}
		if d.mustNotPrune(o) {
			d.detach(o)
			decision.Spares = d.endangers[o]
		}
		if decision.Detach && deployer.Orphan && !d.all() {
			d.orphanAll([]*object.Object{o})
		}
		if decision.Detach && !decision.First { // the garbage collector could delete it before it has been detached
			d.orphanAll(d.m.Ancestors(o)[1:])
		}
	}
}

func (d *decider) mustNotPrune(deployer *object.Object) bool {
	createsKept := func(link graph.Link) bool { return d.Keeps(link.To) && link.To == d.m.Find(deployer.Creates) }
	switch {
	case d.endangers[deployer] != nil, d.Selected[deployer.Installs], slices.ContainsFunc(d.m.DeployedBy(deployer), createsKept):
		return true
	case deployer.Terminating(), d.m.Holder(deployer) != "":
		return false
	}
	return d.m.Home(deployer) == "" || d.m.Remembered(deployer.UID) != "" // a try to detach a stray ties it to a release, even if that try fails
}

// mayBePruned reports whether the cleanup of a GitOps object that goes may take an object along.
func (d *decider) mayBePruned(o *object.Object) bool {
	return slices.ContainsFunc(d.m.DeployersAbove(o), func(deployer *object.Object) bool { return d.Prunes(deployer) && !d.mustNotPrune(deployer) })
}

// stopRestorers pauses each deployer that stays and would put back what the teardown changes, or else refuses.
func stopRestorers(d *decider) {
	if len(d.m.Deployers()) == 0 {
		return
	}
	stopped := sets.New[*object.Object]()
	for _, o := range d.m.Objects {
		if !d.isChanged(o) {
			continue
		}
		for _, link := range d.m.DeployersOf(o) {
			deployer := link.From
			if d.goesOrIsTerminating(deployer) || deployer.Idle || stopped.Has(deployer) {
				continue
			}
			if link.Sure || controllers.DeployerOf(deployer).Pausable() {
				stopped.Insert(deployer)
				d.stop(link)
			}
		}
	}
}

func (d *decider) stop(link graph.Link) {
	o, deployer := link.From, controllers.DeployerOf(link.From)
	kept := d.keptFor(o)
	restored := link.To.ID.String()
	if d.Selected[o.Installs] {
		restored = "release " + string(o.Installs)
	}
	refuse := func(code report.Code, why, next string) {
		cause := causeFor(code, d.m.Holder(o), o, fmt.Sprintf("would re-create %s. It is %s", restored, why))
		cause.Next = next
		d.refuse(cause)
	}
	couldBeStopped := deployer.Pausable() || d.all() || d.Selected[o.Installs]
	switch {
	case kept.Code == Skipped, deployer.IsPaused(o):
	case !link.Sure && (!d.all() || kept.Code.outOfScope()):
		d.note(report.Warning, "", o, "not paused, since its ProviderConfig seems to be for another cluster. If it is for this one, it will re-create "+restored)
	case kept.Code.outOfScope():
		refuse(report.OutOfScopeBlocks, kept.String(), "")
	case d.Keeps(o) && !deployer.Pausable():
		refuse(report.KeptObjectBlocks, kept.String(), "")
	case !couldBeStopped:
		refuse(report.OutOfScopeBlocks, "in no release, and has other work", "take that object out of Git, or stop "+o.ID.String()+" from syncing,")
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		refuse(report.StrayBlocks, straysBlock, "set Strays to delete, so that the teardown may stop it,")
	default:
		d.Precautions = append(d.Precautions, Precaution{Measure: Pause, Object: o})
	}
}
