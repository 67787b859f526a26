package helm

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// uninstallOrder is Helm's, which a test checks. The package that has it links a JSON Schema validator that slows every start.
var uninstallOrder = []string{
	"APIService", "Ingress", "IngressClass", "Service", "CronJob", "Job", "StatefulSet", "HorizontalPodAutoscaler", "Deployment",
	"ReplicaSet", "ReplicationController", "Pod", "DaemonSet", "RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole",
	"CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "ConfigMap", "Secret", "ServiceAccount",
	"PodDisruptionBudget", "PodSecurityPolicy", "LimitRange", "ResourceQuota", "NetworkPolicy", "Namespace", "PriorityClass",
}

// Rank is a kind's place in Helm's uninstall order, but for webhook configurations. Those go first, or they
// would refuse the deletes that follow their Service's. Custom resources go before everything else.
func Rank(kind ident.Kind) int {
	switch i := slices.Index(uninstallOrder, kind.Kind); {
	case !object.BuiltIn(kind):
		return -2
	case kind == object.ValidatingWebhooks || kind == object.MutatingWebhooks:
		return -1
	case i >= 0:
		return i
	}
	return len(uninstallOrder)
}
