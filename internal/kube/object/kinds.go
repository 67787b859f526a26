package object

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// The kinds that the general rules know by name.
var (
	AdmissionPolicy    = ident.ParseKind("ValidatingAdmissionPolicy.admissionregistration.k8s.io")
	AdmissionBinding   = ident.ParseKind("ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io")
	APIService         = ident.ParseKind("APIService.apiregistration.k8s.io")
	PDB                = ident.ParseKind("PodDisruptionBudget.policy")
	PVC                = ident.ParseKind("PersistentVolumeClaim")
	ClusterRole        = ident.ParseKind("ClusterRole.rbac.authorization.k8s.io")
	ClusterRoleBinding = ident.ParseKind("ClusterRoleBinding.rbac.authorization.k8s.io")
	ConfigMap          = ident.ParseKind("ConfigMap")
	CRD                = ident.ParseKind("CustomResourceDefinition.apiextensions.k8s.io")
	CronJob            = ident.ParseKind("CronJob.batch")
	CSIDriver          = ident.ParseKind("CSIDriver.storage.k8s.io")
	DaemonSet          = ident.ParseKind("DaemonSet.apps")
	Deployment         = ident.ParseKind("Deployment.apps")
	Endpoints          = ident.ParseKind("Endpoints")
	Lease              = ident.ParseKind("Lease.coordination.k8s.io")
	Event              = ident.ParseKind("Event")
	Gateway            = ident.ParseKind("Gateway.gateway.networking.k8s.io")
	GatewayClass       = ident.ParseKind("GatewayClass.gateway.networking.k8s.io")
	Ingress            = ident.ParseKind("Ingress.networking.k8s.io")
	IngressClass       = ident.ParseKind("IngressClass.networking.k8s.io")
	Job                = ident.ParseKind("Job.batch")
	MutatingWebhooks   = ident.ParseKind("MutatingWebhookConfiguration.admissionregistration.k8s.io")
	Namespace          = ident.ParseKind("Namespace")
	NetworkPolicy      = ident.ParseKind("NetworkPolicy.networking.k8s.io")
	Node               = ident.ParseKind("Node")
	Pod                = ident.ParseKind("Pod")
	PriorityClass      = ident.ParseKind("PriorityClass.scheduling.k8s.io")
	RuntimeClass       = ident.ParseKind("RuntimeClass.node.k8s.io")
	ReplicaSet         = ident.ParseKind("ReplicaSet.apps")
	Role               = ident.ParseKind("Role.rbac.authorization.k8s.io")
	RoleBinding        = ident.ParseKind("RoleBinding.rbac.authorization.k8s.io")
	Secret             = ident.ParseKind("Secret")
	Service            = ident.ParseKind("Service")
	ServiceAccount     = ident.ParseKind("ServiceAccount")
	StatefulSet        = ident.ParseKind("StatefulSet.apps")
	StorageClass       = ident.ParseKind("StorageClass.storage.k8s.io")
	ValidatingWebhooks = ident.ParseKind("ValidatingWebhookConfiguration.admissionregistration.k8s.io")
	PV                 = ident.ParseKind("PersistentVolume")
	VolumeAttachment   = ident.ParseKind("VolumeAttachment.storage.k8s.io")
)

// LongRunning lists the kinds that keep pods running, as a controller needs.
var LongRunning = []ident.Kind{Deployment, StatefulSet, DaemonSet}

// RunsPods lists Pod, and the kinds that have a pod template.
var RunsPods = []ident.Kind{Pod, Deployment, StatefulSet, DaemonSet, Job, CronJob}

// Passive lists the kinds that only hold settings or grant access. A finalizer on one protects it, and cleans nothing up.
var Passive = []ident.Kind{Secret, ConfigMap, ServiceAccount, Role, RoleBinding, ClusterRole, ClusterRoleBinding}

// Registrations lists the kinds that make the API server call a Service.
var Registrations = []ident.Kind{ValidatingWebhooks, MutatingWebhooks, APIService}

var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery", "events",
	"flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling",
	"storage", "storagemigration",
}

// BuiltIn reports whether Kubernetes itself serves the kind. A CRD's group must contain a dot.
func BuiltIn(kind ident.Kind) bool {
	if group, official := strings.CutSuffix(kind.Group, ".k8s.io"); official {
		return slices.Contains(builtInGroups, group)
	}
	return !strings.Contains(kind.Group, ".")
}

// CascadesDelete reports whether deleting an object of this kind deletes others that it does not own.
func CascadesDelete(kind ident.Kind) bool { return kind == Namespace || kind == CRD }

// KindOf names the kind of a manifest, following the kinds that left the "extensions" group.
func KindOf(apiVersion, kind string) ident.Kind {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group = ""
	}
	if group == "extensions" {
		switch kind {
		case "Ingress", "NetworkPolicy":
			group = Ingress.Group
		case "Deployment", "DaemonSet", "ReplicaSet":
			group = Deployment.Group
		case "PodSecurityPolicy":
			group = PDB.Group
		}
	}
	return ident.Kind{Group: group, Kind: kind}
}

// Resource is where a kind is served.
type Resource struct {
	Kind       ident.Kind
	Version    string
	Plural     string
	ShortNames []string
	Namespaced bool
}

// CRDName is the name that the kind's CRD has, if it has one.
func (r Resource) CRDName() string { return r.Plural + "." + r.Kind.Group }
