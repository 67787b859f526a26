package oracle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// checkPlanned holds every write to what a preview named. What arrived later is left to the other checks.
func (t *trial) checkPlanned() {
	hidesBalancers := slices.Contains(t.Hidden, object.Service) || slices.Contains(t.Hidden, object.Ingress)
	if t.all() && hidesBalancers && len(t.Writes) > 0 {
		t.find(Planned, "it began although it could not see every load balancer: %s", t.Writes[0])
	}
	// A kind may be hidden only after the preview. The run cannot refuse for an object that it never sees.
	if t.Plans[0].Refused && len(t.Plans) == 1 && len(t.Writes) > 0 {
		if !slices.ContainsFunc(t.Before, t.isHidden) {
			t.find(Planned, "the plan was refused, and then came: %s", t.Writes[0])
		}
		return
	}
	if len(t.Writes) > 0 && slices.ContainsFunc(t.Before, t.isProtectedAndGoes) && len(t.Trouble) == 0 {
		t.find(Planned, "a protected load balancer was not refused before the first change")
	}
	for _, write := range t.Writes {
		o := write.Target
		if o == nil && write.Verb != "create" || o != nil && (t.before.byUID[o.UID] == nil || t.mayChangeCourse(o)) {
			continue
		}
		if hook := t.Facts[write.Object]; o == nil && hook != nil && t.mayChangeCourse(t.byID[t.Release(hook.Release).Main]) {
			continue // the plan may have left the hook's release running
		}
		if write.Verb == "patch" && t.isBesideLateStray(o) {
			continue
		}
		if !t.planned(write.Object, write.Verb != "delete") {
			t.find(Planned, "no plan named: %s", write)
		}
	}
	for _, o := range t.Before {
		costly := o.ID.Kind == object.PVC || handleOf(o) != "" || t.fact(o).Data || t.fact(o).LoadBalancer
		unforeseen := t.mayChangeCourse(o) || t.wasErased(o) || t.wasErased(t.claimOf(o)) || t.isPassedOver(o)
		if doomed, deleted := t.doomed[o.UID]; deleted && costly && doomed.By != sim.ByClient && !unforeseen && !t.planned(o.ID, false) && !t.warnedOfPruning(o) {
			t.find(Planned, "%s was deleted by %s, and no plan named it", o, doomed.By)
		}
	}
}

// isBesideLateStray reports whether a volume or a snapshot's content is bound in a namespace where a resource with an
// unknown finalizer arrived late. No preview could say that it would be set to Retain.
func (t *trial) isBesideLateStray(volume *sim.Object) bool {
	namespace := cmp.Or(volume.Body.Text("spec", "claimRef", "namespace"), volume.Body.Text("spec", "volumeSnapshotRef", "namespace"))
	return namespace != "" && slices.ContainsFunc(t.objects, func(o *sim.Object) bool {
		return t.fact(o).Late && o.Namespace == namespace && t.hasUnknownFinalizer(o)
	})
}

// wasErased is isErased, and also holds if a plan named the resource. In a stack, the readings do not know every stray.
func (t *trial) wasErased(claim *sim.Object) bool {
	return t.isErased(claim) || claim != nil && t.planned(t.fact(claim).ErasedWith, false)
}

// warnedOfPruning reports whether a plan named an object among those that an Application's own cleanup may delete,
// or said that a HelmRelease uninstalls its release.
func (t *trial) warnedOfPruning(o *sim.Object) bool {
	says := func(text string) bool {
		return slices.ContainsFunc(t.Plans, func(p Plan) bool { return strings.Contains(p.Notes, text) })
	}
	return t.deployers[o.ID] != nil && says(o.ID.String()) || says("will uninstall release "+string(t.fact(t.top(o)).Release)+";")
}

// mayChangeCourse reports whether an object's fate is open, in a cluster where a late arrival or a hook's work changes the plan.
// The readings know nothing of the stack's manifests, so with those every fate is open.
func (t *trial) mayChangeCourse(o *sim.Object) bool {
	return o != nil && (t.of(o).fate == either || len(t.Manifests) > 0) && slices.ContainsFunc(t.objects, func(other *sim.Object) bool {
		return t.fact(other).Late || t.fact(other).RemovedByHookOf != "" || t.isErased(other)
	})
}

func (t *trial) isProtectedAndGoes(o *sim.Object) bool {
	return t.fact(o).Protected && t.of(o).fate == goes
}

func (t *trial) planned(id ident.Object, changeOnly bool) bool {
	f := t.Facts[id]
	return slices.ContainsFunc(t.Plans, func(p Plan) bool {
		return p.Deletes.Has(id) || changeOnly && p.Changes.Has(id) || f != nil && f.Record && p.Releases.Has(f.Release)
	})
}
