package policy

import (
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// keepWhatStays keeps all that a rule has a reason to keep, and all that follows from that.
// The needy objects are not kept by any rule, but stay all the same.
func (d *decider) keepWhatStays(needy []*object.Object) {
	for _, o := range d.m.Objects {
		for _, rule := range d.rules {
			if rule.keeps == nil {
				continue
			}
			if reason, ok := rule.keeps(d, o); ok {
				d.keep(o, reason)
			}
			if d.Keeps(o) && d.Why(o) != ClusterService { // the user may also have chosen to keep that
				break
			}
		}
	}
	d.spread()
	for _, o := range needy {
		keepWhatItNeeds(d, o)
	}
	d.keepHiddenNeeds()
	d.spread()
	d.keepWhatWasPromised()
	d.spread()
}

// keep decides that an object stays, if it can. Only the user's own choice replaces an earlier reason, or keeps what must go.
// If the stack is about to delete a claim, it keeps the volume instead. It is too late for an object that is already being deleted.
func (d *decider) keep(o *object.Object, reason Reason) {
	switch earlier := d.Why(o); {
	case earlier.byUser():
	case (earlier != "" || d.mustGo[o] != "") && !reason.Code.byUser():
	case d.cannotStay.Has(o) && !d.lossIsRefused(o, reason.Code):
		if volume := d.m.VolumeOf(o); volume != nil {
			d.keep(volume, Reason{Code: OutlivesClaim, About: o, Detail: o.ID.String()})
		}
	case o.Terminating() && reason.Code != Skipped:
		d.deletedByOthers.Insert(o)
	default:
		d.Decisions[o] = &Decision{Verb: Keep, Reason: reason}
		d.unspread = append(d.unspread, o)
	}
}

// keepOtherReleases keeps all that belongs to a release that stays, and a GitOps object that installs one that the user named.
func keepOtherReleases(d *decider, o *object.Object) (Reason, bool) {
	id := d.m.Home(o)
	if id == "" && d.keptByUser.Has(o.Installs) {
		id = o.Installs
	}
	for _, other := range d.m.OtherHolders(o) {
		if d.Selected[id] {
			id = other
		}
	}
	code, stays := d.Staying[id]
	if code == RetainedByStack { // what it owns stays by the usual rules, and so its load balancers do not
		stays = d.m.Holder(o) != ""
	}
	return Reason{Code: code, Detail: string(id)}, stays
}

// keepByResourcePolicy keeps what has Helm's resource policy.
func keepByResourcePolicy(d *decider, o *object.Object) (Reason, bool) {
	return Reason{Code: ResourcePolicy}, d.hasResourcePolicy(o)
}

// hasResourcePolicy looks at both the manifest and the live object. On what the stack applied it means nothing, since kubectl ignores it.
func (s *scope) hasResourcePolicy(o *object.Object) bool {
	if s.m.Holder(o).IsManifest() {
		return false
	}
	item, _ := s.m.Item(o)
	return item.Keep || o.HasAnnotation(object.PolicyAnnotation)
}

// keepByKind keeps the kinds in the KeepKinds setting, even in a manifest.
func keepByKind(d *decider, o *object.Object) (Reason, bool) {
	return Reason{Code: KeptKind}, d.isOfKeptKind(o)
}

// keepWhatPredatesStack keeps an object in no release that was there before a stack whose first deploy is rolled back.
// The cluster outlives that stack. Namespaces and CRDs are left to keepClusterObjects, which keeps them in any case.
func keepWhatPredatesStack(d *decider, o *object.Object) (Reason, bool) {
	if d.KeepInstalledBefore.IsZero() || object.CascadesDelete(o.ID.Kind) {
		return Reason{}, false
	}
	return Reason{Code: PredatesStack}, d.m.Home(o) == "" && o.Created.Before(d.KeepInstalledBefore)
}

// followsSelected reports whether a controller removes an object along with those of selected releases, or with a load
// balancer of the network's. The binding of an Ingress group goes only if all of its members do.
func (d *decider) followsSelected(o *object.Object) bool {
	above := lists.Only(d.m.TakenAlongBy(o), func(link graph.Link) bool { return link.How == graph.Manages || link.How == graph.Reclaims })
	return len(above) > 0 && lists.Every(above, func(link graph.Link) bool {
		home := d.m.Home(link.From)
		return d.Selected[home] || home != "" && d.mustGo[link.From] != "" && !d.keptByUser.Has(home)
	})
}

// keepWhatEnclosesUndeclared keeps a release's Namespace or CRD that holds anything made by hand, unless strays may be deleted.
func keepWhatEnclosesUndeclared(d *decider, o *object.Object) (Reason, bool) {
	if d.mayDeleteStrays() || !object.CascadesDelete(o.ID.Kind) || !d.Selected[d.m.Home(o)] || d.withStack[o] != nil {
		return Reason{}, false
	}
	for _, inside := range d.m.Contents(o) {
		if d.m.Home(inside) != "" || d.releaseOfClaim(inside) != "" || d.followsSelected(inside) {
			continue
		}
		if !isNamespaceDefault(inside) && !d.onItsWayOut(inside) {
			return Reason{Code: EnclosesUndeclared, About: inside}, true
		}
	}
	return Reason{}, false
}
