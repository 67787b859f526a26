package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepRule gives its reason to keep an object, and whether it has one.
type keepRule func(*decider, *object.Object) (Reason, bool)

// keepRules are tried in order. The user's own choices come first, so that they are the reason that is given.
var keepRules = []rule[keepRule]{
	{"keepOtherReleases", keepOtherReleases},
	{"keepByResourcePolicy", keepByResourcePolicy},
	{"keepByKind", keepByKind},
	{"keepWhatPredatesStack", keepWhatPredatesStack},
	{"protectClusterObjects", protectClusterObjects},
	{"keepData", keepData},
	{"keepSnapshotContents", keepSnapshotContents},
	{"keepPossibleData", keepPossibleData},
	{"keepRivalsObjects", keepRivalsObjects},
	{"keepWhatRivalsWouldLose", keepWhatRivalsWouldLose},
	{"keepClaimsOfStrangers", keepClaimsOfStrangers},
	{"keepClaimsOfCustomWorkloads", keepClaimsOfCustomWorkloads},
	{"keepVolumesOfStrangers", keepVolumesOfStrangers},
	{"keepContainersOfStrays", keepContainersOfStrays},
	{"keepUnlistableDefinitions", keepUnlistableDefinitions},
	{"keepUnlistableNamespaces", keepUnlistableNamespaces},
	{"keepChildrenOfUnseenOwners", keepChildrenOfUnseenOwners},
}

func (d *decider) applyKeepRules() {
	d.findOwnersOfDemands()
	d.findOwnersOfClaimUsers()
	rules := enabled(d, keepRules)
	for _, o := range d.m.Objects {
		for _, r := range rules {
			if reason, ok := r.apply(d, o); ok {
				d.keep(o, reason)
				if reason.Code != ClusterService { // that is our choice, and the user may have made one too
					break
				}
			}
		}
	}
	d.spread()
	keepWhatWasKept(d)
	d.spread()
}

// keep never replaces an earlier reason, unless the new one is the user's choice and the earlier one was not.
func (d *decider) keep(o *object.Object, reason Reason) {
	if earlier := d.Decisions[o]; earlier != nil {
		if earlier.Reason.ByUser() || !reason.ByUser() {
			return
		}
	}
	d.Decisions[o] = &Decision{Verb: Keep, Reason: reason}
	d.unspread = append(d.unspread, o)
}

// overrule takes back the decision to keep an object, and with it those that only followed from it.
func (d *decider) overrule(o *object.Object) {
	delete(d.Decisions, o)
	for _, child := range d.m.Children(o) {
		if !d.Keeps(child) || slices.ContainsFunc(d.m.Owners(child), d.Keeps) {
			continue
		}
		if d.Decisions[child].Reason.Inherited && !d.isData(child) {
			d.overrule(child)
		}
	}
}

// keepOtherReleases keeps all that belongs to a release that stays, and a GitOps object that installs one that the user named.
func keepOtherReleases(d *decider, o *object.Object) (Reason, bool) {
	id := d.m.Home(o)
	if id == "" && o.Installs != "" && d.leftAlone(o.Installs) {
		id = o.Installs
	}
	for _, other := range d.m.OtherHolders(o) {
		if d.Selected[id] {
			id = other
		}
	}
	code, stays := d.staying[id]
	return Reason{Code: code, Detail: string(id)}, stays
}

// keepByResourcePolicy keeps what has Helm's resource policy, in its manifest or on the live object.
func keepByResourcePolicy(d *decider, o *object.Object) (Reason, bool) {
	item, _ := d.m.Item(o)
	return Reason{Code: ResourcePolicy}, item.Keep || o.HasAnnotation(object.PolicyAnnotation)
}

// keepByKind keeps the kinds in the KeepKinds setting, even in a manifest. Helm's records and hooks are not covered.
func keepByKind(d *decider, o *object.Object) (Reason, bool) {
	return Reason{Code: KeptKind}, d.choice(o.ID.Kind).keep && !isRecord(o) && d.m.HookOf(o) == ""
}

// keepWhatPredatesStack keeps an object in no release that was there before a stack whose first deploy is rolled back.
// The cluster outlives that stack. Namespaces and CRDs are left to protectClusterObjects, which keeps them in any case.
func keepWhatPredatesStack(d *decider, o *object.Object) (Reason, bool) {
	if d.KeepInstalledBefore.IsZero() || object.CascadesDelete(o.ID.Kind) {
		return Reason{}, false
	}
	return Reason{Code: PredatesStack}, d.m.Home(o) == "" && o.Created.Before(d.KeepInstalledBefore)
}

var clusterNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}

var apiService = object.Service.Object(metav1.NamespaceDefault, "kubernetes")

// protectClusterObjects keeps what the cluster itself is made of, and every Namespace or CRD that no release brought.
func protectClusterObjects(d *decider, o *object.Object) (Reason, bool) {
	var what string
	switch inRelease := d.m.Home(o) != ""; {
	case o.ID == apiService:
		what = "the API server's own Service"
	case o.ByEKS:
		what = "managed by EKS"
	case o.RunByEKS && !inRelease:
		what = "part of EKS Auto Mode, which removes it with the cluster"
	case o.Is(object.Node) && !madeByKarpenter(o):
		what = "a Node"
	case o.Is(object.Namespace) && slices.Contains(clusterNamespaces, o.ID.Name):
		what = "a namespace of the cluster itself"
	case inRelease:
	case o.Is(object.Namespace), o.Is(object.CRD) && len(o.Owners) == 0:
		what = "in no release, and all that it holds would go with it"
	}
	return Reason{Code: Protected, Detail: what}, what != ""
}

func madeByKarpenter(node *object.Object) bool {
	return slices.ContainsFunc(node.Owners, func(owner object.OwnerReference) bool { return owner.ID.Kind == controllers.NodeClaim })
}

// keepContainersOfStrays keeps a release's Namespace or CRD that holds anything made by hand, unless strays may be deleted.
func keepContainersOfStrays(d *decider, o *object.Object) (Reason, bool) {
	if d.mayDeleteStrays() || !object.CascadesDelete(o.ID.Kind) || !d.Selected[d.m.Home(o)] {
		return Reason{}, false
	}
	for _, inside := range d.m.Contents(o) {
		if d.m.Home(inside) != "" || d.releaseOfClaim(inside) != "" {
			continue
		}
		if !isNamespaceDefault(inside) && !d.leaving(inside) {
			return Reason{Code: HoldsStray, About: inside}, true
		}
	}
	return Reason{}, false
}

// isNamespaceDefault reports whether an object turns up in any namespace that is used, and is nobody's loss.
func isNamespaceDefault(o *object.Object) bool {
	switch {
	case o.HasAnnotation(object.HookAnnotation):
		return !o.Custom() && !o.Is(object.PVC)
	case o.Is(object.ServiceAccount):
		return o.ID.Name == "default"
	case o.Is(object.ConfigMap):
		return o.ID.Name == "kube-root-ca.crt"
	}
	return o.Is(object.Lease, object.Endpoints)
}

// keepUnlistableDefinitions keeps a release's CRD whose conversion webhook has already gone with that release.
// Its objects can never be listed again, so nobody can say whether some have to stay.
func keepUnlistableDefinitions(d *decider, o *object.Object) (Reason, bool) {
	if !o.Is(object.CRD) || len(d.m.Gaps) == 0 || !d.Selected[d.m.Home(o)] {
		return Reason{}, false
	}
	gap := d.m.GapInside(o)
	return Reason{Code: Unlistable}, gap != nil && gap.Cause.Code == report.WebhookFailed && len(d.m.WorkloadsOf(d.m.Home(o))) == 0
}

// keepChildrenOfUnseenOwners keeps an object whose owner cannot be listed. That happens to every resource that stays,
// once its conversion webhook has gone. Its dependents would otherwise look like strays.
func keepChildrenOfUnseenOwners(d *decider, o *object.Object) (Reason, bool) {
	if d.m.Holder(o) != "" || !d.m.OwnerUnseen(o) {
		return Reason{}, false
	}
	// An earlier decision kept a load balancer only if the user had kept its owner.
	if d.m.Traits(o).LoadBalancer && d.KeptEarlier.Has(Fingerprint(o)) {
		return Reason{Code: KeptWithOwner}, true
	}
	return Reason{Code: OwnerUnseen}, true
}

// keepUnlistableNamespaces keeps a release's Namespace if the Service of a conversion webhook has gone.
// Objects of that kind can never be listed again, so nobody can say whether it holds some that have to stay.
func keepUnlistableNamespaces(d *decider, o *object.Object) (Reason, bool) {
	if !o.Is(object.Namespace) || !d.Selected[d.m.Home(o)] {
		return Reason{}, false
	}
	return Reason{Code: Unlistable}, slices.ContainsFunc(d.m.Gaps, func(gap graph.Gap) bool {
		crd := d.m.Definition(gap.Kind)
		if crd == nil || gap.Cause.Code != report.WebhookFailed || !d.m.Resources[gap.Kind].Namespaced {
			return false
		}
		return slices.ContainsFunc(crd.Backends, func(b object.Backend) bool { return d.m.Find(b.Service) == nil })
	})
}

// keepWhatWasKept holds a run to its earlier decisions. The evidence that kept an object, such as its
// controller's permissions, can itself be removed during the run.
func keepWhatWasKept(d *decider) {
	if len(d.KeptEarlier) == 0 {
		return
	}
	for _, o := range d.m.Objects {
		if d.Decisions[o] == nil && d.KeptEarlier.Has(Fingerprint(o)) {
			d.keep(o, Reason{Code: KeptEarlier})
		}
	}
}
