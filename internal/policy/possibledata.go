package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// PossibleDataAnnotation is on a resource that a teardown kept as possible data before it removed the controller
// that made it so. Only its presence is read.
const PossibleDataAnnotation = object.OwnAnnotationPrefix + "possible-data"

// Mark is a kept resource that has to get PossibleDataAnnotation before any of some controllers is removed.
type Mark struct {
	Object      *object.Object
	Controllers []*graph.Workload
}

// keepPossibleData keeps a stray custom resource whose controller could act outside the cluster, when the whole
// cluster goes. Keeping it is no worse than deleting the cluster, while its finalizer may drop a database.
func keepPossibleData(d *decider, o *object.Object) (Reason, bool) {
	if !d.all() || !o.Custom() {
		return Reason{}, false
	}
	traits := d.m.Traits(o)
	if atRisk := traits.Finalized || d.ownsDemands.Has(o); !atRisk || traits.Effect != controllers.Unknown {
		return Reason{}, false
	}
	if !d.keepsDataOf(o) || d.declaredByRelease(o) {
		return Reason{}, false
	}
	why := d.whyPossiblyData(o)
	return Reason{Code: PossiblyData, Detail: fmt.Sprintf("%s; to have it deleted, add %s", why, o.ID.Kind)}, why != ""
}

func (d *decider) whyPossiblyData(o *object.Object) string {
	if d.m.GapFor(object.PVC) != nil {
		return "the claims that it may own could not be listed"
	}
	// A second attempt no longer sees the controller for whose sake the first kept the object.
	if i := slices.IndexFunc(d.m.Shippers(o.ID.Kind), d.hasLostItsWorkloads); i >= 0 {
		return fmt.Sprintf("its controller may have gone with %s", d.m.Shippers(o.ID.Kind)[i])
	}
	suspects := d.suspects(o)
	if len(suspects) == 0 {
		return "its controller cannot be identified"
	}
	for _, w := range suspects {
		if how := d.m.ReachOutside(w); how != "" {
			return fmt.Sprintf("its controller %s %s", d.m.Name(w), how)
		}
	}
	if o.HasAnnotation(PossibleDataAnnotation) {
		return "an earlier teardown found that its controller could act outside the cluster"
	}
	return ""
}

// suspects lists the workloads that may act on a resource's deletion. It is empty if any of its finalizers has no likely controller.
// A workload with a wildcard grant counts only if none of the likely ones is surely the controller.
func (d *decider) suspects(o *object.Object) (suspects []*graph.Workload) {
	candidates := d.m.Operators(o)
	mayUpdate := func(c graph.Candidate) bool {
		return c.May(o.ID.Kind.Group, d.m.Resources[o.ID.Kind].Plural, "update", "patch")
	}
	isController := func(c graph.Candidate) bool {
		return !d.mayBeClient(c, o) || c.May(o.ID.Kind.Group, d.m.Resources[o.ID.Kind].Plural+"/status", "update", "patch")
	}
	for _, demand := range d.m.Traits(o).Demands {
		servers := d.m.Servers(o, demand)
		if len(servers.Likely) == 0 {
			return nil
		}
		candidates = slices.Concat(candidates, servers.Likely, servers.Rivals)
		switch {
		case !slices.ContainsFunc(servers.Likely, mayUpdate): // a release may ship the CRD and run something else
			candidates = append(candidates, servers.Possible...)
		case !slices.ContainsFunc(servers.Likely, isController): // the table's controllers are known to have other work
			candidates = append(candidates, slices.DeleteFunc(slices.Clone(servers.Possible), func(c graph.Candidate) bool { return len(c.Runs) > 0 })...)
		}
	}
	if len(candidates) > 0 {
		suspects = d.m.PeriodicUpdaters(o.ID.Kind)
	}
	for _, c := range candidates {
		if !slices.Contains(suspects, c.Workload) {
			suspects = append(suspects, c.Workload)
		}
	}
	return suspects
}

// markPossibleData has a resource annotated if the controllers that make it possible data go, while a harmless workload
// could be taken for its controller afterwards. A second attempt would otherwise delete what the first kept.
func markPossibleData(d *decider) {
	// An operator that has been deleted loses its permissions, and then only seems harmless.
	harmless := func(w *graph.Workload) bool { return d.m.ReachOutside(w) == "" && !w.Terminating() }
	for _, o := range d.m.Objects {
		if !d.lasts(o) || o.HasAnnotation(PossibleDataAnnotation) {
			continue
		}
		if reason := d.Decisions[o].Reason; reason.Code != PossiblyData || reason.Inherited {
			continue
		}
		if slices.ContainsFunc(d.m.Shippers(o.ID.Kind), d.isBeingDismantled) { // what is left of it is no evidence, and no plan named the mark
			continue
		}
		suspects := d.suspects(o)
		if !slices.ContainsFunc(suspects, harmless) {
			continue
		}
		removed := slices.DeleteFunc(suspects, func(w *graph.Workload) bool { return harmless(w) || !d.Goes(w.Object) || w.Terminating() })
		if len(removed) > 0 {
			d.Marks = append(d.Marks, Mark{o, removed})
		}
	}
}

// isBeingDismantled reports whether a teardown has begun to delete the workloads of a release.
func (d *decider) isBeingDismantled(id ident.Release) bool {
	r := d.m.Releases[id]
	return d.Selected[id] && len(d.m.WorkloadsOf(id)) > 0 && !r.Journal.Phase.Before(workflow.Resources)
}

// hasLostItsWorkloads reports whether a release runs nothing, although it did or may have.
func (d *decider) hasLostItsWorkloads(id ident.Release) bool {
	if len(d.m.WorkloadsOf(id)) > 0 {
		return false
	}
	r := d.m.Releases[id]
	return len(r.Records) == 0 || slices.ContainsFunc(r.Items, func(item helm.Item) bool {
		return item.Current && slices.Contains(object.LongRunning, item.ID.Kind)
	})
}

// findOwnersOfDemands marks the objects without a finalizer that could be deleted for another's sake: the
// owners of a stray or of a pod that holds a claim, and what holds another's finalizer in place.
func (d *decider) findOwnersOfDemands() {
	d.ownsDemands = sets.New[*object.Object]()
	if !d.all() {
		return
	}
	for _, o := range d.m.Objects {
		if len(o.Owners) > 0 && d.mayBeStray(o) {
			d.ownsDemands.Insert(d.m.Ancestors(o)[1:]...)
		}
		for _, referrer := range d.m.NamedBy(o) {
			if d.standsInTheWay(referrer, o) {
				d.ownsDemands.Insert(d.m.Ancestors(referrer)...)
			}
		}
	}
}

func (d *decider) mayBeStray(o *object.Object) bool {
	traits := d.m.Traits(o)
	if len(traits.Demands) > 0 || traits.LoadBalancer {
		return true
	}
	return traits.Effect >= controllers.Outside || len(d.m.Claims(o)) > 0
}
