package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepWhatStays keeps all that a rule has a reason to keep, and all that follows from that.
// The needy objects are not kept by any rule, but stay all the same.
func (d *decider) keepWhatStays(needy []*object.Object) {
	for _, o := range d.m.Objects {
		for _, rule := range Rules {
			if rule.keeps == nil {
				continue
			}
			if reason, ok := rule.keeps(d, o); ok {
				d.keep(o, reason)
			}
			if d.Keeps(o) && d.keptFor(o).Code != ClusterService { // the user may also have chosen to keep that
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
	d.keepWhatWasKept()
	d.spread()
}

// keep never replaces an earlier reason, unless the new one is the user's choice and the earlier one was not.
func (d *decider) keep(o *object.Object, reason Reason) {
	switch earlier := d.keptFor(o).Code; {
	case earlier.byUser():
	case (earlier != "" || d.mustGo[o] != "") && !reason.Code.byUser():
	case d.enclosed.Has(o) && !d.isPrecious(o, reason.Code):
		if volume := d.m.VolumeOf(o); volume != nil {
			d.keep(volume, Reason{Code: OutlivesClaim, About: o})
		}
	case o.Terminating() && reason.Code != Skipped:
		d.lost.Insert(o)
	default:
		d.Decisions[o] = &Decision{Verb: Keep, Reason: reason}
		d.unspread = append(d.unspread, o)
	}
}

// isKeptByUser reports whether a workload is part of a release that the user has asked to stay.
func (s *scope) isKeptByUser(w *graph.Workload) bool { return s.leftAlone.Has(s.m.Home(w.Object)) }

// keepOtherReleases keeps all that belongs to a release that stays, and a GitOps object that installs one that the user named.
func keepOtherReleases(d *decider, o *object.Object) (Reason, bool) {
	id := d.m.Home(o)
	if id == "" && d.leftAlone.Has(o.Installs) {
		id = o.Installs
	}
	for _, other := range d.m.OtherHolders(o) {
		if d.Selected[id] {
			id = other
		}
	}
	code, stays := d.Staying[id]
	if code == Retained { // what it owns stays by the usual rules, and so its load balancers do not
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

var clusterNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}

var apiService = object.Service.Object(metav1.NamespaceDefault, "kubernetes")

// keepClusterObjects keeps what the cluster itself is made of, and every Namespace or CRD that no release brought.
func keepClusterObjects(d *decider, o *object.Object) (Reason, bool) {
	var what string
	switch inRelease := d.m.Home(o) != ""; {
	case o.ID == apiService:
		what = "the API server's own Service"
	case o.ByEKS:
		what = "managed by EKS"
	case o.RunByEKS && !inRelease:
		what = "part of EKS Auto Mode, which removes it with the cluster"
	case o.Is(object.Node) && !o.OwnedBy(controllers.NodeClaim):
		what = "a Node"
	case o.Is(object.Namespace) && slices.Contains(clusterNamespaces, o.ID.Name):
		what = "a namespace of the cluster itself"
	case inRelease:
	case o.Is(object.Namespace), o.Is(object.CRD) && len(o.Owners) == 0:
		what = "in no release, and all that it holds would go with it"
	}
	return Reason{Code: Protected, Detail: what}, what != ""
}

// awsAuth maps IAM roles to users and groups, on a cluster that does not use access entries alone.
var awsAuth = object.ConfigMap.Object(metav1.NamespaceSystem, "aws-auth")

// findOwnAccess finds the bindings that name the caller or one of its groups, their roles, and the caller's own ServiceAccount.
func findOwnAccess(m *graph.Model) sets.Set[*object.Object] {
	found := sets.New(m.Find(awsAuth))
	if slices.Contains(m.Caller, "system:masters") { // that group needs no binding
		return found
	}
	names := sets.New(m.Caller...).Delete("system:authenticated", "system:serviceaccounts")
	for _, binding := range m.OfKind(object.ClusterRoleBinding, object.RoleBinding) {
		if names.HasAny(binding.Subjects...) {
			found.Insert(binding, m.Find(binding.Role))
		}
	}
	for _, account := range m.OfKind(object.ServiceAccount) {
		if names.Has(object.UserName(account.ID)) {
			found.Insert(account)
		}
	}
	return found
}

// keepOwnAccess keeps a release's objects without which the teardown would lock itself out.
func keepOwnAccess(d *decider, o *object.Object) (Reason, bool) {
	return Reason{Code: OwnAccess}, d.access.Has(o) && d.Selected[d.m.Home(o)]
}

// keepWhatOthersServe keeps an undeclared custom resource that may belong to a controller that stays.
func keepWhatOthersServe(d *decider, o *object.Object) (Reason, bool) {
	if !o.Custom() || d.m.Home(o) != "" || !d.couldBeTakenFromOthers(o) {
		return Reason{}, false
	}
	other := d.otherController(o, d.isBeyondScope)
	if other == nil || d.followsSelected(o) {
		return Reason{}, false
	}
	return Reason{Code: OtherController, Detail: d.m.Name(other)}, true
}

// couldBeTakenFromOthers spares most custom resources the search for their controller. On a shared cluster only a CRD
// that goes would take one along. When the whole cluster goes, only a release that the user keeps could still want one.
func (d *decider) couldBeTakenFromOthers(o *object.Object) bool {
	if d.all() {
		return len(d.leftAlone) > 0 && !d.m.Profile(o).Follows && controllers.DeployerOf(o) == nil
	}
	return slices.ContainsFunc(d.m.Ancestors(o), func(a *object.Object) bool { return d.Selected[d.m.Home(d.m.Definition(a.ID.Kind))] })
}

// isBeyondScope reports whether the request itself lets a workload live on. Unlike outlasts, it can be asked before it is known what goes.
func (d *decider) isBeyondScope(w *graph.Workload) bool {
	if d.all() {
		return d.isKeptByUser(w)
	}
	return !d.Selected[d.m.Home(w.Object)]
}

// followsSelected reports whether a controller removes an object along with one of a selected release, or with a load balancer of the network's.
func (d *decider) followsSelected(o *object.Object) bool {
	return slices.ContainsFunc(d.m.TakenAlongBy(o), func(link graph.Link) bool {
		home := d.m.Home(link.From)
		goes := d.Selected[home] || home != "" && d.mustGo[link.From] != "" && !d.leftAlone.Has(home)
		return goes && (link.How == graph.Manages || link.How == graph.Reclaims)
	})
}

// keepWhatHoldsStrays keeps a release's Namespace or CRD that holds anything made by hand, unless strays may be deleted.
func keepWhatHoldsStrays(d *decider, o *object.Object) (Reason, bool) {
	if d.mayDeleteStrays() || !object.CascadesDelete(o.ID.Kind) || !d.Selected[d.m.Home(o)] || d.withStack[o] != nil {
		return Reason{}, false
	}
	for _, inside := range d.m.Contents(o) {
		if d.m.Home(inside) != "" || d.releaseOfClaim(inside) != "" || d.followsSelected(inside) {
			continue
		}
		if !isNamespaceDefault(inside) && !d.onItsWayOut(inside) {
			return Reason{Code: HoldsStray, About: inside}, true
		}
	}
	return Reason{}, false
}

// isNamespaceDefault reports whether an object turns up in any namespace that is used, and is nobody's loss.
func isNamespaceDefault(o *object.Object) bool {
	if o.HasAnnotation(object.HookAnnotation) {
		return !o.Custom() && !o.Is(object.PVC)
	}
	return isMadeAgain(o) || o.Is(object.Lease, object.Endpoints)
}

// isMadeAgain reports whether Kubernetes puts an object back for as long as its Namespace is there.
func isMadeAgain(o *object.Object) bool {
	return o.ID == object.ServiceAccount.Object(o.ID.Namespace, "default") || o.ID == object.ConfigMap.Object(o.ID.Namespace, "kube-root-ca.crt")
}

// keepWhatIsUnseen keeps what depends on objects that cannot be listed, since nobody can say whether those stay.
// It keeps an undeclared object whose owner is hidden, and a release's Namespace or CRD whose contents are hidden for good.
// When the whole cluster goes, it also keeps a release's resource with an unknown finalizer, if a kind of the same API
// group is hidden for good. One of the hidden objects may refer to it.
func keepWhatIsUnseen(d *decider, o *object.Object) (Reason, bool) {
	if d.m.Holder(o) == "" && d.m.OwnerUnseen(o) {
		return Reason{Code: Unseen, Detail: "its owner"}, true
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

// hidesForGood reports whether a kind cannot be listed because the Service of its conversion webhook has gone.
func (d *decider) hidesForGood(gap graph.Gap) bool {
	crd := d.m.Definition(gap.Kind)
	if crd == nil || gap.Cause.Code != report.WebhookFailed {
		return false
	}
	return slices.ContainsFunc(crd.Backends, func(b object.Backend) bool { return d.m.Find(b.Service) == nil })
}

// keepWhatWasKept holds a run to its earlier decisions.
func (d *decider) keepWhatWasKept() {
	if len(d.KeptEarlier) == 0 {
		return
	}
	for _, o := range d.m.OfKind(object.PVC, object.Namespace, object.CRD) {
		if d.KeptEarlier.Has(Fingerprint(o)) {
			d.keep(o, Reason{Code: KeptEarlier})
		}
	}
}
