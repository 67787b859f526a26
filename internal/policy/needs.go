package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// keepWhatItNeeds sees to it that an object that stays can still be used, and can still be deleted later.
func keepWhatItNeeds(d *decider, o *object.Object) {
	for _, need := range d.needsToMeet(o) {
		if !d.met.Has(need) {
			d.met.Insert(need)
			d.meet(need.ForAnyCopy(), Reason{Code: LeftRunning, About: o, Detail: need.Evidence})
		}
	}
}

// needsToMeet lists the needs for which things are kept, should an object stay.
func (d *decider) needsToMeet(o *object.Object) []*graph.Need {
	if d.all() {
		return lists.Only(d.m.NeedsAndUses(o), func(need *graph.Need) bool { return d.meetsOnWholeCluster(o, need) })
	}
	return lists.Only(d.m.Needs(o), func(need *graph.Need) bool { return d.meetsOnSharedCluster(o, need) })
}

// meetsOnWholeCluster holds for nearly every need, since what is kept for it goes with the cluster and costs nothing.
func (d *decider) meetsOnWholeCluster(o *object.Object, need *graph.Need) bool {
	switch {
	case need.Kind == graph.Storage: // a resource that only has a pod template is no reason to keep a volume beyond its cluster
		return !o.Custom() || d.Keeps(o)
	case need.Kind == graph.Stage, need.Kind == graph.Reference:
		return need.Sure
	case d.Staying[d.m.Home(o)].outOfScope(): // the teardown is refused instead
		return false
	case need.Kind == graph.Driver && o.Is(object.RunsPods...): // a workload's pods show whether it needs the driver
		return o.Is(object.Pod)
	}
	return need.Sure || o.Custom() // very many workloads may update a Service or a Secret
}

// meetsOnSharedCluster never holds for a controller. The teardown is refused instead of leaving one behind.
func (d *decider) meetsOnSharedCluster(o *object.Object, need *graph.Need) bool {
	switch {
	case !need.Sure:
		return false
	case need.Kind != graph.Reference:
		return need.Kind == graph.Storage || need.Kind == graph.Stage
	}
	// A database is of no use without its key. An AppProject could not go anyway, since its finalizer waits for its Applications.
	inUse := d.m.Profile(o).Effect == controllers.Outside || d.m.Profile(need.Objects[0]).IsStaged()
	return inUse && !d.mayBePruned(o)
}

// meet keeps the objects of a need, and leaves running the selected releases that its workloads belong to.
func (d *decider) meet(need *graph.Need, running Reason) {
	code := NeededByKept
	switch {
	case need.Kind == graph.Storage && need.Objects[0].Is(object.PVC):
		code = InUse
	case need.Kind == graph.Storage:
		code = Bound
	case need.Kind == graph.Stage && !d.m.Profile(running.About).IsStaged(): // only the first stage holds data
		code = BehindData
	}
	// No controller can be left running in a Namespace that goes.
	if need.FailsWithout(d.workloadCannotStay) {
		return
	}
	if slices.ContainsFunc(need.Workloads, d.workloadCannotStay) {
		need = d.m.Running(need.Kind, lists.Except(need.Workloads, d.workloadCannotStay), need.Evidence)
	}
	for _, w := range need.Workloads {
		if d.onItsWayOut(w.Object) {
			continue
		}
		d.leaveRunning(d.m.Home(w.Object), running)
		d.keepDefinitions(w)
	}
	for _, o := range need.Objects {
		d.keep(o, Reason{Code: code, About: running.About})
	}
}

// keepDefinitions keeps the CRDs that a controller works with, whichever chart holds them. Most cannot start without them.
func (d *decider) keepDefinitions(w *graph.Workload) {
	for _, group := range w.UpdatedGroups() {
		for _, crd := range d.m.DefinitionsIn(group) {
			if d.withStack[crd] == nil {
				d.keep(crd, Reason{Code: NeededByKept, About: w.Object})
			}
		}
	}
}

func (d *decider) leaveRunning(id ident.Release, reason Reason) {
	if !d.Selected[id] || d.IsLeftRunning(id) {
		return
	}
	d.LeftRunning[id] = reason
	for _, o := range d.m.Held(id) {
		d.keepIfLeftRunning(o)
	}
}

// keepIfLeftRunning keeps the workloads of a release that is left running, and all else of it that costs nothing once
// the cluster has gone. Nobody can tell which of those its controller uses.
func (d *decider) keepIfLeftRunning(o *object.Object) {
	id := d.m.Holder(o)
	claimGoes := func(claim *object.Object) bool { return !d.Keeps(claim) && d.releaseOfClaim(claim) != "" }
	switch {
	case !d.IsLeftRunning(id), isRecord(o), o.Custom(), o.Is(object.PVC, object.PV):
	case id.IsManifest() && object.CascadesDelete(o.ID.Kind): // the stack would delete it with all that it holds
	case slices.ContainsFunc(d.m.Claims(o), claimGoes):
	default:
		d.keep(o, d.LeftRunning[id])
	}
}

// leftInNeed lists the objects that no rule mentions, and that need something that goes. It leaves out those that are already known.
func (d *decider) leftInNeed(known []*object.Object) (found []*object.Object) {
	seen, needy := sets.New[*graph.Need](), sets.New(known...)
	for _, o := range d.m.Objects {
		if d.Decisions[o] != nil || needy.Has(o) {
			continue
		}
		for _, need := range lists.Except(d.needsToMeet(o), seen.Has) {
			if d.onItsWayOut(o) {
				break
			}
			if seen.Insert(need); slices.ContainsFunc(need.Objects, d.Goes) {
				found = append(found, o)
			}
		}
	}
	return found
}

// brokenNeed finds a sure need for workloads that an object would be left without, or nil.
func (d *decider) brokenNeed(o *object.Object, goes func(*graph.Workload) bool) *graph.Need {
	for _, need := range d.m.Needs(o) {
		if need.Sure && need.FailsWithout(goes) {
			return need
		}
	}
	return nil
}
