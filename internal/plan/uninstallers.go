package plan

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// An uninstaller is a pre-delete Job or Pod. It may remove what its release's operator has made, so it gets the first try.

// hasUninstaller reports whether a release has a pre-delete Job or Pod that is still to run.
func (b *builder) hasUninstaller(rel *release) bool {
	return slices.ContainsFunc(b.hooksDue(rel, helm.PreDelete), helm.Hook.Runs)
}

// volumeAtRisk finds a volume that stays, and that a release's uninstaller would destroy. Otherwise it is nil.
func (b *builder) volumeAtRisk(id ident.Release) *object.Object {
	for _, c := range b.m.RunBy(id) {
		if c.UninstallerWipes {
			return cmp.Or(lists.Only(b.m.OfKind(object.PV), func(v *object.Object) bool { return c.RunsDriver(v.Storage.Driver) && !b.Goes(v) })...)
		}
	}
	return nil
}

// madeByOperator reports whether a stray looks like one that a release's operator keeps for itself.
func madeByOperator(o *object.Object, rel *release) bool {
	if !o.Custom() || o.Applied {
		return false
	}
	return o.ID.Namespace == "" || o.ID.Namespace == rel.stored.Namespace
}

// letsHooksRun reports whether a release's pre-delete hooks need not wait for a stray. They have the first try at what
// the release's own operator made, and a delete that is refused never keeps them from running.
func (b *builder) letsHooksRun(t task, rel *release) bool {
	o := t.object
	if t.release.ID != ident.Cluster || !b.hasUninstaller(rel) {
		return false
	}
	if slices.ContainsFunc(b.triggersOf(o), func(trigger *object.Object) bool { return b.Resisting.Has(trigger.ID) }) {
		return true
	}
	return madeByOperator(o, rel) && !b.isKarpenters(o)
}

// afterUninstallers leaves what an operator made for itself to its release's pre-delete hook, until that has run.
// That hook may also end the need to leave its release running, and then all of that release has to be able to go.
func afterUninstallers(b *builder) {
	for _, rel := range b.byName {
		if rel.atRisk != nil && len(rel.stored.HooksDue(helm.PreDelete)) > 0 {
			b.warn(rel.ID, nil, "its pre-delete hook is not run, since that would destroy "+policy.VolumeText(rel.atRisk))
		}
		if rel.LeftRunning && b.hasUninstaller(rel) {
			b.holdControllersOf(b.tasks[rel.preDelete], because(uninstallerTier, order.Finalizer, "its pre-delete hook may end the need to leave it running"))
		}
	}
	for _, o := range b.going {
		if b.releaseOf(o).ID != ident.Cluster || b.isKarpenters(o) {
			continue
		}
		for _, rel := range b.controllingReleases(o) {
			if b.hasUninstaller(rel) && b.allMadeByOperator(o, rel) {
				b.sequence(rel.preDelete, b.just(o).node, uninstallerTier, "it may remove what its operator made")
			}
		}
	}
}

func (b *builder) allMadeByOperator(o *object.Object, rel *release) bool {
	return lists.Every(b.triggersOf(o), func(trigger *object.Object) bool { return madeByOperator(trigger, rel) })
}

// mayBeRemovedByHook finds the release whose pre-delete hook may yet remove a blocker. That is the release of its
// controller, if the blocker is that release's own object or was made by its operator.
func (b *builder) mayBeRemovedByHook(blocker policy.Blocker) *release {
	o, rel := blocker.Object, b.releaseOfWorkload(blocker.Need.Workloads[0])
	switch {
	case !b.hasUninstaller(rel), blocker.Cause.Code == report.OutOfScopeBlocks:
	case b.m.Home(o) == rel.ID, b.m.Home(o) == "" && madeByOperator(o, rel):
		return rel
	}
	return nil
}
