package oracle

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// checkOrdered holds on failed runs too, so that a second attempt is never worse off than the first.
func (t *trial) checkOrdered() {
	for _, o := range t.objects {
		_, deleted := t.doomed[o.UID]
		if f := t.fact(o); (deleted || t.of(o).fate == goes) && !t.isStripped(o) && !t.needsWhatNothingShows(o) && !t.onLostNode(o) && !t.wasOnlyDetached(o) && !t.wentDetached(o) {
			names := f.Names
			if t.isPassedOver(o) && !t.all() { // nothing shows what a stray names if it cannot be listed
				names = nil
			}
			for _, needed := range slices.Concat(t.servers(o), f.ConvertedBy, names, []ident.Object{f.Reaches}) {
				t.requireBefore(o, t.byID[needed], "it cannot go without that")
			}
		}
		if o.ID.Kind == simgen.NodePool.Kind {
			t.checkDrainedLast(o)
		}
	}
	t.checkDeclaredOrder()
	t.checkHostNames()
	t.checkRecordsGoLast()
}

// wentDetached reports whether an Application had lost its finalizer when it was deleted, or still waits without one. It then needs no controller.
func (t *trial) wentDetached(o *sim.Object) bool {
	last := cmp.Or(t.doomed[o.UID].Object, t.after.byUID[o.UID])
	return last != nil && t.fact(o).Deploys != nil && len(last.Finalizers) == 0
}

// checkRecordsGoLast requires a release that is left running to keep its records until all else has gone.
func (t *trial) checkRecordsGoLast() {
	var records []*sim.Object
	for _, id := range t.report.LeftRunning {
		records = append(records, t.before.records(id)...)
	}
	for _, o := range t.Before {
		if t.doomed[o.UID].By != sim.ByClient || t.fact(o).Record || t.of(o).fate != goes || t.isStripped(o) {
			continue
		}
		for _, record := range records {
			t.requireBefore(o, record, "that release is left running")
		}
	}
}

// needsWhatNothingShows reports whether an object's finalizer needs a workload that the rules let go first.
// Only in scope all does a workload wait for an unknown finalizer, and there the chart list is stronger.
func (t *trial) needsWhatNothingShows(o *sim.Object) bool {
	unprotected := func(workload ident.Object) bool { return !t.all() || t.lists(t.Facts[workload].Release) }
	if server := t.fact(o).Reaches; server.Name != "" && unprotected(server) {
		return true
	}
	return slices.ContainsFunc(t.Controllers, func(c *simgen.Controller) bool { return c.Obscure && c.Serves(o) && unprotected(c.Support[0]) })
}

// checkHostNames requires external-dns to have had one sync after each host name went.
func (t *trial) checkHostNames() {
	for _, r := range t.Releases {
		if r.SyncInterval == 0 {
			continue
		}
		stopped, deleted := t.doomed[t.byID[r.Main].UID]
		for _, o := range t.Before {
			if gone, went := t.gone[o.UID]; deleted && t.fact(o).HostName && t.of(o).fate == goes && (!went || stopped.At.Sub(gone.At) < r.SyncInterval) {
				t.find(Ordered, "external-dns was deleted before it could delete the record of %s", o)
			}
		}
	}
}

// requireBefore finds fault if the second object was deleted while the first was still there.
func (t *trial) requireBefore(first, second *sim.Object, why string) {
	if first == nil || second == nil {
		return
	}
	doomed, deleted := t.doomed[second.UID]
	gone, went := t.gone[first.UID]
	if deleted && t.seenBy(first, doomed.At) && (!went || gone.Version > doomed.Version) {
		t.find(Ordered, "%s was still there when %s was deleted by %s, and %s", first, second, doomed.By, why)
	}
}

// checkDrainedLast requires the pods of other releases to have stopped before their nodes are taken away.
func (t *trial) checkDrainedLast(pool *sim.Object) {
	for _, pod := range t.Before {
		release := t.fact(t.top(pod)).Release
		onPool := slices.Contains(t.tree(pool), t.nodeOf(pod))
		if onPool && t.of(pod).fate == goes && release != "" && !t.Release(release).Provides {
			t.requireBefore(pod, pool, "nodes go last")
		}
	}
}

// checkDeclaredOrder checks the end of the chart list, where no release holds anything that could call for another order.
func (t *trial) checkDeclaredOrder() {
	declared := t.Declared
	graph := slices.ContainsFunc(declared, func(entry chartlist.Entry) bool { return entry.Needs != nil })
	end := 0
	for i, entry := range declared {
		if r := t.Release(entry.ID()); r != nil && r.Provides {
			end = i + 1
		}
	}
	for i := end; i < len(declared); i++ {
		entry := declared[i]
		for j, earlier := range declared[:i] {
			if !graph && j >= end || slices.ContainsFunc(entry.Needs, earlier.Is) {
				t.requireBefore(t.mainOf(entry.ID()), t.mainOf(earlier.ID()), "the chart list says that it needs that")
			}
		}
	}
}

// mainOf gives a release's first Deployment, if that has to go.
func (t *trial) mainOf(id ident.Release) *sim.Object {
	if r := t.Release(id); r != nil {
		if main := t.byID[r.Main]; main != nil && t.of(main).fate == goes {
			return main
		}
	}
	return nil
}
