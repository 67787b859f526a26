package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepWhatOthersServe keeps an undeclared custom resource that may belong to a controller that stays. One that its controller
// deletes with another object, as a TargetGroupBinding with its Ingress, is left to follow that object. Only its CRD is kept.
func keepWhatOthersServe(d *decider, o *object.Object) (Reason, bool) {
	if o.Is(object.CRD) && d.Selected[d.m.Home(o)] {
		for _, inside := range d.m.Contents(o) {
			if len(d.m.Managers(inside)) > 0 && d.servedByOther(inside) != nil {
				return Reason{Code: EnclosesUndeclared, About: inside}, true
			}
		}
	}
	if other := d.servedByOther(o); other != nil && len(d.m.Managers(o)) == 0 {
		return Reason{Code: OtherController, Detail: d.m.Name(other)}, true
	}
	return Reason{}, false
}

// servedByOther finds the controller that stays, and that an undeclared custom resource may belong to. Otherwise it is nil.
func (d *decider) servedByOther(o *object.Object) *graph.Workload {
	if !o.Custom() || d.m.Home(o) != "" || !d.isAtRisk(o) || d.followsSelected(o) {
		return nil
	}
	return d.otherController(o, d.isBeyondScope)
}

// isAtRisk reports whether the teardown could delete an undeclared custom resource that somebody still wants. On a shared
// cluster only a CRD that goes would take one along. When the whole cluster goes, only a release that the user keeps could still want one.
func (d *decider) isAtRisk(o *object.Object) bool {
	if d.all() {
		return len(d.keptByUser) > 0 && !d.m.Profile(o).Follows && controllers.DeployerOf(o) == nil
	}
	losesItsCRD := func(a *object.Object) bool { return d.Selected[d.m.Home(d.m.Definition(a.ID.Kind))] }
	if d.m.Profile(o).LoadBalancer { // a Gateway stays or goes with its owner, as an Ingress does
		return losesItsCRD(o)
	}
	return slices.ContainsFunc(d.m.Ancestors(o), losesItsCRD)
}

// isBeyondScope reports whether the request itself lets a workload live on. Unlike outlasts, it can be asked before it is known what goes.
func (d *decider) isBeyondScope(w *graph.Workload) bool {
	return !d.goesWithCluster(w) && !d.Selected[d.m.Home(w.Object)]
}

// outlasts reports whether a workload lives on.
func (d *decider) outlasts(w *graph.Workload) bool {
	return !d.goesWithCluster(w) && !d.workloadWillGo(w)
}

// otherController finds a controller that stays, and that may serve an object or one of its owners. It gives nil if there is none.
// A wildcard grant is too little for that. For an owner only a release counts, and for a resource without a finalizer
// only a release that the user keeps.
func (d *decider) otherController(o *object.Object, stays func(*graph.Workload) bool) *graph.Workload {
	for _, a := range d.m.Ancestors(o) {
		for _, need := range d.m.Needs(a) {
			isClaimsDriver := d.all() && need.Kind == graph.Driver && a.Is(object.PVC)
			if need.Kind != graph.Controller && !isClaimsDriver {
				continue
			}
			for _, w := range need.Workloads {
				if a != o && d.m.Home(w.Object) == "" {
					continue
				}
				if stays(w) && (need.Sure || slices.Contains(w.UpdatedGroups(), a.ID.Kind.Group)) {
					return w
				}
			}
		}
		if a.Custom() {
			operators := d.m.Operator(a).Workloads
			if i := slices.IndexFunc(operators, d.isKeptByUser); i >= 0 {
				return operators[i]
			}
		}
	}
	return nil
}
