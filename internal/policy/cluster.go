package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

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
	return Reason{Code: PartOfCluster, Detail: what}, what != ""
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
			found.Insert(binding, m.Find(binding.Role)).Insert(m.PartsOf(m.Find(binding.Role))...)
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
