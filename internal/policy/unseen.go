package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// These rules are for kinds that cannot be listed, as when a conversion webhook or an APIService is down.

// keepWhatIsUnseen keeps what depends on objects that cannot be listed, since nobody can say whether those stay.
// It keeps an undeclared object whose owner or Ingress is hidden, and a release's Namespace or CRD whose contents are hidden for good.
// When the whole cluster goes, it also keeps a release's resource with an unknown finalizer, if a kind of the same API
// group is hidden for good. One of the hidden objects may refer to it.
func keepWhatIsUnseen(d *decider, o *object.Object) (Reason, bool) {
	if d.m.Holder(o) == "" && d.m.OwnerUnseen(o) {
		return Reason{Code: Unseen, Detail: "its owner"}, true
	}
	if controllers.IsBinding(o) && d.m.Profile(o).Follows && len(d.m.Managers(o)) == 0 {
		return Reason{Code: Unseen, Detail: "its Ingress or Service"}, true
	}
	for _, gap := range d.m.Gaps {
		switch {
		case !d.Selected[d.m.Home(o)], !d.hidesForGood(gap):
		case o == d.m.Definition(gap.Kind), o.Is(object.Namespace) && d.m.Resources[gap.Kind].Namespaced:
			return Reason{Code: Unseen, Detail: "any " + gap.Kind.Kind + " that it holds"}, true
		case d.all() && o.ID.Kind.Group == gap.Kind.Group && d.hasUnknownEffect(o):
			return Reason{Code: Unseen, Detail: "any " + gap.Kind.Kind + " that refers to it"}, true
		}
	}
	return Reason{}, false
}

// hidesForGood reports whether a kind cannot be listed because the Service of its conversion webhook has gone,
// or because the last drain has evicted a webhook that was left running.
func (d *decider) hidesForGood(gap graph.Gap) bool {
	crd := d.m.Definition(gap.Kind)
	if crd == nil || gap.Cause.Code != report.WebhookFailed {
		return false
	}
	return d.isMarkedRunning(d.m.HiddenNeed(gap)) || slices.ContainsFunc(crd.Backends, func(b object.Backend) bool { return d.m.Find(b.Service) == nil })
}

// isMarkedRunning reports whether a teardown has marked the release of any of a need's workloads as left running.
func (d *decider) isMarkedRunning(need *graph.Need) bool {
	return slices.ContainsFunc(need.Workloads, func(w *graph.Workload) bool { return d.m.WasLeftRunning(d.m.Home(w.Object)) })
}

// keepHiddenNeeds goes on leaving a release running while the objects that it was left for cannot be listed.
// The last drain can evict their conversion webhook.
func (d *decider) keepHiddenNeeds() {
	for _, gap := range d.m.Gaps {
		need, crd := d.m.HiddenNeed(gap), d.m.Definition(gap.Kind)
		if d.all() && crd != nil && d.isMarkedRunning(need) {
			d.meet(need, Reason{Code: LeftRunning, About: crd, Detail: need.Evidence})
		}
	}
}

// orphanWhatIsUnseen stands in for anchorWhatStays if the claims, snapshots or backups that the settings keep cannot be
// listed. Any custom resource may own one, and so may a StatefulSet that no manifest holds.
func orphanWhatIsUnseen(d *decider) {
	if !slices.ContainsFunc(d.m.Gaps, func(gap graph.Gap) bool { return controllers.Stores(gap.Kind) && !d.deletesData(gap.Kind) }) {
		return
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || d.m.Profile(o).Effect == controllers.Harmless {
			continue
		}
		if _, listed := d.m.Item(o); o.Custom() || o.Is(object.StatefulSet) && !listed {
			d.orphanAll(d.m.Ancestors(o))
		}
	}
}
