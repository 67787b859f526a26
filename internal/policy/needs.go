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

// needsOf is what may have to stay for an object. On a shared cluster, what an object without a finalizer names never has to.
func (d *decider) needsOf(o *object.Object) []*graph.Need {
	if d.all() {
		return d.m.NeedsAndUses(o)
	}
	return d.m.Needs(o)
}

// keepWhatItNeeds sees to it that an object that stays can still be used, and can still be deleted later.
func keepWhatItNeeds(d *decider, o *object.Object) {
	for _, need := range d.needsOf(o) {
		if d.met.Has(need) || !d.keepsFor(o, need) {
			continue
		}
		d.met.Insert(need)
		d.meet(need.ForAnyCopy(), Reason{Code: LeftRunning, About: o, Detail: need.Evidence})
	}
}

// keepsFor reports whether a need of an object that stays is met by keeping things.
// On a shared cluster a controller is not left behind. There the teardown is refused instead, as it is for an excluded release.
func (d *decider) keepsFor(o *object.Object, need *graph.Need) bool {
	switch need.Kind {
	case graph.Storage:
		// An undeclared resource that only has a pod template is no reason to keep a volume beyond its cluster.
		return !d.all() || !o.Custom() || d.Keeps(o)
	case graph.Driver:
		if o.Is(object.RunsPods...) && !o.Is(object.Pod) { // its pods show whether it needs the driver
			return false
		}
	case graph.Stage:
		return need.Sure
	case graph.Reference:
		return need.Sure && (d.all() || d.keepsOnSharedCluster(o, need.Objects[0]))
	}
	if !d.all() || d.Staying[d.m.Home(o)].outOfScope() {
		return false
	}
	return need.Sure || o.Custom() // very many workloads may update a Service or a Secret
}

// keepsOnSharedCluster reports whether an object keeps one that it names, although the cluster lives on.
func (d *decider) keepsOnSharedCluster(o, named *object.Object) bool {
	switch profile := d.m.Profile(o); {
	case profile.Effect == controllers.Outside: // a database is of no use without its key, nor a ProviderConfig without its Secret
	case d.m.Profile(named).IsStaged(): // an AppProject could not go anyway, since its finalizer waits for its Applications
	default:
		return false
	}
	return !d.mayBePruned(o)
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
		if w.Terminating() {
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
		for _, need := range d.needsOf(o) {
			if seen.Has(need) || !d.keepsFor(o, need) || d.onItsWayOut(o) {
				continue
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
