package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// checkOrdered holds on failed runs too, so that a second attempt is never worse off than the first.
func (t *trial) checkOrdered() {
	for _, o := range t.full.objects {
		if t.of(o).fate == goes && !t.isStripped(o) && !t.isMisdeclared(o) || t.of(o).fate == stays && t.full.blocks(o) && o.ID.Kind != object.Pod {
			for _, server := range t.full.servers(o) {
				t.requireBefore(o, t.full.byID[server], "it cannot go without that")
			}
		}
		if o.ID.Kind == simgen.NodePool.Kind {
			t.checkDrainedLast(o)
		}
	}
	t.checkDeclaredOrder()
}

func (t *trial) isStripped(o *sim.Object) bool {
	return slices.ContainsFunc(t.full.Overrides.Strip, func(strip override.Strip) bool { return o.Has(strip.Finalizer) })
}

// isMisdeclared reports whether the chart list may put an object's controller before it. Against that a wildcard grant is too weak.
func (t *trial) isMisdeclared(o *sim.Object) bool {
	position := func(id ident.Release) int {
		return slices.IndexFunc(t.full.Declared, func(entry chartlist.Entry) bool { return entry.ID() == id })
	}
	return slices.ContainsFunc(t.full.Controllers, func(c *simgen.Controller) bool {
		return c.Obscure && c.Serves(o) && position(t.full.Facts[c.Support[0]].Release) > 0
	})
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
		release := t.full.fact(t.full.top(pod)).Release
		onPool := slices.Contains(t.full.tree(pool), t.full.nodeOf(pod))
		if onPool && t.of(pod).fate == goes && release != "" && !t.full.Release(release).Provides {
			t.requireBefore(pod, pool, "nodes go last")
		}
	}
}

// checkDeclaredOrder checks the end of the chart list, where no release holds anything that could call for another order.
func (t *trial) checkDeclaredOrder() {
	declared := t.full.Declared
	graph := slices.ContainsFunc(declared, func(entry chartlist.Entry) bool { return entry.Needs != nil })
	end := 0
	for i, entry := range declared {
		if r := t.full.Release(entry.ID()); r != nil && r.Provides {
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
	if r := t.full.Release(id); r != nil {
		if main := t.full.byID[r.Main]; main != nil && t.of(main).fate == goes {
			return main
		}
	}
	return nil
}
