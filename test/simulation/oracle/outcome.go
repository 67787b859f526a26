package oracle

import (
	"encoding/json"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

func (t *trial) checkComplete() {
	for moment, p := range map[string]*picture{"at the end": t.after, "a while later": t.later} {
		for _, o := range p.objects {
			if why := t.leftOver(o); why != "" {
				t.find(Complete, "%s is there %s, but %s", o, moment, why)
			}
		}
	}
}

// leftOver says why an object should not have been there after a success, if so.
func (t *trial) leftOver(o *sim.Object) string {
	f, original := t.fact(o), t.byID[o.ID]
	if t.before.byUID[o.UID] == nil && t.isReinstalledBySkipped(t.fact(t.later.top(o)).Release) {
		return ""
	}
	if original == nil {
		if f.Hook && o.ID.Kind == object.Job {
			return "a hook made it"
		}
		return when(len(o.OwnerReferences) > 0 && t.gone[o.OwnerReferences[0].UID].Object != nil && !t.after.onLostNode(o), "its owner has gone")
	}
	if announced := len(t.before.records(f.Release)) > 0; !announced && !t.seenBy(original, t.report.Finished) {
		return "" // nothing could have told of it in time
	}
	if !t.all() && o.UID != original.UID && f.Release == "" && (t.after.byUID[o.UID] == nil || t.owner(original) == nil && t.deployers[o.ID] == nil) {
		return "" // on a cluster that lives on, a stray may be made again later, or by something that the cluster does not show
	}
	if r := t.Release(t.fact(t.top(original)).Release); len(t.Reports) > 1 && o.Terminating() && t.hasNoRecord(r, o) {
		return "" // there was no record in which to tell the second attempt of it
	}
	switch v := t.of(original); {
	case t.wasOnlyDetached(original), t.wasOnlyOrphaned(original):
	case v.fate == goes && (f.LoadBalancer || !t.isPassedOver(o)):
		return v.why
	case f.LoadBalancer && t.all() && !t.keptByUser(original) && !t.isOfKeptRelease(original):
		return "it is a load balancer that the user did not keep"
	}
	return ""
}

// isReinstalledBySkipped reports whether a skipped release holds a release's GitOps object. The override says that it holds nothing back.
func (t *trial) isReinstalledBySkipped(id ident.Release) bool {
	return id != "" && slices.ContainsFunc(t.Before, func(o *sim.Object) bool { return t.fact(o).Installs == id && t.isOfSkippedRelease(o) })
}

// checkLive requires a failure to have a good reason.
func (t *trial) checkLive() Outcome {
	guarded := slices.ContainsFunc(t.Releases, func(r *simgen.Release) bool { return t.isGuarded(r.ID) })
	mayGoNamespace := func(o *sim.Object) bool { // the readings may keep a chart's for something that the stack deletes
		return o.ID.Kind == object.Namespace && (t.mayDelete(o) || len(t.Manifests) > 0 && t.maySelect(t.fact(o).Release))
	}
	misordered := func(o *sim.Object) bool { return o.Terminating() && t.needsWhatNothingShows(o) }
	refusals := []report.Code{report.KeptObjectBlocks, report.OutOfScopeBlocks, report.StrayBlocks}
	switch code := t.report.Causes[0].Code; {
	case len(t.Trouble) > 0 || guarded || slices.ContainsFunc(t.Before, t.needsSkippedHook) || slices.ContainsFunc(t.After, misordered):
		return Troubled
	case slices.ContainsFunc(t.After, t.cameBackTooLate), !t.all() && code == report.WebhookFailed && slices.ContainsFunc(t.After, t.lostItsNodes):
		return Troubled
	case code == report.KeepsComingBack && t.isReinstalledBySkipped(t.report.Causes[0].Release):
		return Troubled
	case !t.all() && slices.ContainsFunc(t.After, func(o *sim.Object) bool { return o.Terminating() && t.after.onLostNode(o) }):
		return Troubled
	case slices.ContainsFunc(t.Before, t.isProtectedAndGoes), slices.Contains(refusals, code) && t.hasGroundForRefusal():
		return Refused
	case code == report.NamespaceUnclear && len(t.Reports) > 1 && slices.ContainsFunc(t.Declared, t.hasOnlyANamesakeLeft):
		return Refused
	case code == report.APIServiceDown && slices.ContainsFunc(t.Before, mayGoNamespace):
		return Hopeless // Kubernetes cannot empty a Namespace while an API group is down
	case !t.someOrderSucceeds():
		return Hopeless
	}
	causes, _ := json.Marshal(t.report.Causes) // plain data
	t.find(Live, "the oracle's own order succeeds, but the teardown failed: %s", causes)
	return Failed
}

// needsSkippedHook reports whether only a hook may delete an object, and that does not run, or nothing shows whose it is.
func (t *trial) needsSkippedHook(o *sim.Object) bool {
	id := t.fact(o).RemovedByHookOf
	return id != "" && (!t.runsHooks(id) || len(sure(t.candidates(o))) == 0) && t.mayDelete(o)
}

// cameBackTooLate reports whether a load balancer was put back while there was no admission policy, just as its controller
// went or afterwards. The stand-ins then give it a finalizer that nothing serves. In scope all that takes an interruption.
func (t *trial) cameBackTooLate(o *sim.Object) bool {
	at, created := t.created[o.UID]
	if !created || !t.fact(o).LoadBalancer {
		return false
	}
	betweenAttempts := len(t.Reports) > 1 && at.Before(t.report.Started.Add(notice))
	return slices.ContainsFunc(t.after.servers(o), func(id ident.Object) bool {
		return t.after.byID[id] == nil && (betweenAttempts || !t.all() && !t.seenBy(o, t.doomed[t.byID[id].UID].At))
	})
}

// hasOnlyANamesakeLeft reports whether a listed release has gone, and another of its name is there. A second attempt cannot tell that from a wrong namespace.
func (t *trial) hasOnlyANamesakeLeft(entry chartlist.Entry) bool {
	return len(t.after.records(entry.ID())) == 0 && slices.ContainsFunc(t.Releases, func(r *simgen.Release) bool {
		return r.ID.Name() == entry.Name && len(t.after.records(r.ID)) > 0
	})
}

// wasOnlyDetached reports whether an interruption came between taking a stray Application's finalizer off and deleting it.
// Without a finalizer it is no stray to the second attempt.
func (t *trial) wasOnlyDetached(o *sim.Object) bool {
	left := t.after.byUID[o.UID]
	return len(t.Reports) > 1 && !t.all() && t.fact(o).Deploys != nil && t.fact(o).Release == "" && left != nil && len(left.Finalizers) == 0
}

// wasOnlyOrphaned reports whether an interruption came between orphaning what a stray owned and deleting that.
// The stray had no record in which to tell the second attempt of it.
func (t *trial) wasOnlyOrphaned(o *sim.Object) bool {
	top := t.top(o)
	return len(t.Reports) > 1 && top != o && t.fact(top).Release == "" && slices.ContainsFunc(t.children[top.UID], func(child *sim.Object) bool {
		left := t.after.byUID[child.UID]
		return left != nil && len(left.OwnerReferences) == 0 && slices.Contains(t.tree(child), o)
	})
}

// hasNoRecord holds for an object of a release whose records are lost, and for a pod of a stray.
func (t *trial) hasNoRecord(r *simgen.Release, o *sim.Object) bool {
	if r == nil {
		return o.ID.Kind == object.Pod
	}
	return r.RecordsLost
}
