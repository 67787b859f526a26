package policy

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// removeStrays removes the undeclared objects that have to go while their controller still runs.
func removeStrays(d *decider) {
	if !d.mayDeleteStrays() {
		return
	}
	for _, o := range d.m.Objects {
		if d.Decisions[o] != nil || d.deletedByOthers.Has(o) || d.mustGo[o] != "" {
			continue
		}
		if why := d.whyStray(o); why != "" {
			d.removeByOwners(o, Reason{Code: Stray, Detail: "it " + why})
		}
	}
}

// whyStray is worded to follow the object's name. It is empty if the object is no stray.
// When the whole cluster goes, so does every controller, whether Helm, EKS, Argo CD or kubectl installed it.
func (d *decider) whyStray(o *object.Object) string {
	profile := d.m.Profile(o)
	if d.goesOnlyWithNamespace(o) {
		return ""
	}
	if profile.Follows || len(profile.Cleanups) == 0 && !profile.Effect.DestroysData() {
		return ""
	}
	isData := profile.Effect.DestroysData() || d.hasUnknownEffect(o)
	goes := d.workloadWillGo
	if d.all() {
		goes = func(*graph.Workload) bool { return isData || profile.Effect == controllers.Harmless }
	}
	switch need := d.brokenNeed(o, goes); {
	case need != nil && need.Kind == graph.Controller:
		return need.Evidence
	case isData && d.deletesAllData(o.ID.Kind):
		return "is data, and the settings delete it"
	case need != nil && o.Is(object.PVC):
		return need.Evidence
	}
	return ""
}

// removeByOwners deletes an undeclared object by way of its top-most owners, which would otherwise make it again.
func (d *decider) removeByOwners(o *object.Object, reason Reason) {
	roots := d.m.Roots(o)
	if d.otherController(o, d.outlasts) != nil || !lists.Every(roots, d.mayRemoveRoot) {
		return
	}
	for _, root := range roots {
		why := reason
		if root != o && reason.Code != HoldsClaim {
			why = Reason{Code: Stray, Detail: fmt.Sprintf("it owns %s, which has to go because %s", o.ID, reason)}
		}
		switch {
		case d.Goes(root):
		case d.onItsWayOut(root):
			d.seeOut(root)
		default:
			d.remove(root, ident.Cluster, why)
		}
	}
	if d.Decisions[o] == nil { // the garbage collector will not come for it if one of its owners is of an unknown kind
		d.remove(o, ident.Cluster, reason)
	}
}

// mayRemoveRoot reports whether an undeclared object may be deleted for the sake of something that it owns.
// When the whole cluster goes it can just as well stay, so it has to be known to be harmless, and nothing that stays may put it back.
func (d *decider) mayRemoveRoot(root *object.Object) bool {
	switch {
	case d.Decisions[root] != nil:
		return d.Goes(root)
	case !d.all(), root.Terminating():
		return true
	case slices.ContainsFunc(d.m.RestoredBy(root), d.Keeps):
		return false
	}
	return !root.Custom() || d.m.Profile(root).Effect == controllers.Harmless || d.deletesData(root.ID.Kind)
}

// removeClaimUsers removes the undeclared workloads that mount a claim that goes. The claim could not go otherwise.
// On a shared cluster none is deleted merely because a release's claim goes. That claim stays instead.
func removeClaimUsers(d *decider) {
	if !d.mayDeleteStrays() {
		return
	}
	for _, claim := range d.m.OfKind(object.PVC) {
		if d.deletedByOthers.Has(claim) || !d.Goes(claim) {
			continue
		}
		if !d.all() && d.releaseOfClaim(claim) != "" {
			continue
		}
		for _, user := range d.m.Users(claim) {
			// A claim that goes without a request of ours may be one that its StatefulSet has let go. Only a pod holds it.
			if d.Decisions[user] == nil && (d.DeleteIsDue(claim) || d.holdsClaims(user)) {
				d.removeByOwners(user, Reason{Code: HoldsClaim, About: claim})
			}
		}
	}
}

// removeRegistrations removes an undeclared webhook configuration or APIService if all the Services that it calls go.
// An operator makes these at run time. Left behind, they would fail other requests for ever.
func removeRegistrations(d *decider) {
	for _, o := range d.m.OfKind(object.Registrations...) {
		if d.Decisions[o] != nil || len(o.Backends) == 0 {
			continue
		}
		if lists.Every(o.Backends, func(b object.Backend) bool { return d.releaseOfService(b.Service) != "" }) {
			d.remove(o, d.releaseOfService(o.Backends[0].Service), Reason{Code: Registration})
		}
	}
}

// releaseOfService is the release with which a Service goes, or has gone. It is empty if the Service stays.
func (d *decider) releaseOfService(id ident.Object) ident.Release {
	service := d.m.Find(id)
	switch {
	case service == nil && d.Selected[d.m.ListedBy(id)]:
		return d.m.ListedBy(id)
	case service == nil:
		return ""
	}
	for _, going := range []*object.Object{service, d.goingEnclosure(service)} {
		if d.Goes(going) {
			return d.Decisions[going].Release
		}
	}
	return ""
}
