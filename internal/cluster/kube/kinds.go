package kube

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// The kinds that the general rules know by name.
var (
	APIService         = ident.ParseKind("APIService.apiregistration.k8s.io")
	Budget             = ident.ParseKind("PodDisruptionBudget.policy")
	Claim              = ident.ParseKind("PersistentVolumeClaim")
	ClusterRole        = ident.ParseKind("ClusterRole.rbac.authorization.k8s.io")
	ClusterRoleBinding = ident.ParseKind("ClusterRoleBinding.rbac.authorization.k8s.io")
	ConfigMap          = ident.ParseKind("ConfigMap")
	CRD                = ident.ParseKind("CustomResourceDefinition.apiextensions.k8s.io")
	CronJob            = ident.ParseKind("CronJob.batch")
	CSIDriver          = ident.ParseKind("CSIDriver.storage.k8s.io")
	DaemonSet          = ident.ParseKind("DaemonSet.apps")
	Deployment         = ident.ParseKind("Deployment.apps")
	Event              = ident.ParseKind("Event")
	Gateway            = ident.ParseKind("Gateway.gateway.networking.k8s.io")
	GatewayClass       = ident.ParseKind("GatewayClass.gateway.networking.k8s.io")
	Ingress            = ident.ParseKind("Ingress.networking.k8s.io")
	IngressClass       = ident.ParseKind("IngressClass.networking.k8s.io")
	Job                = ident.ParseKind("Job.batch")
	MutatingWebhooks   = ident.ParseKind("MutatingWebhookConfiguration.admissionregistration.k8s.io")
	Namespace          = ident.ParseKind("Namespace")
	Node               = ident.ParseKind("Node")
	Pod                = ident.ParseKind("Pod")
	ReplicaSet         = ident.ParseKind("ReplicaSet.apps")
	Role               = ident.ParseKind("Role.rbac.authorization.k8s.io")
	RoleBinding        = ident.ParseKind("RoleBinding.rbac.authorization.k8s.io")
	Secret             = ident.ParseKind("Secret")
	Service            = ident.ParseKind("Service")
	ServiceAccount     = ident.ParseKind("ServiceAccount")
	StatefulSet        = ident.ParseKind("StatefulSet.apps")
	StorageClass       = ident.ParseKind("StorageClass.storage.k8s.io")
	ValidatingWebhooks = ident.ParseKind("ValidatingWebhookConfiguration.admissionregistration.k8s.io")
	Volume             = ident.ParseKind("PersistentVolume")
	VolumeAttachment   = ident.ParseKind("VolumeAttachment.storage.k8s.io")
)

// LongRunning lists the kinds that keep pods running, as a controller needs.
var LongRunning = []ident.Kind{Deployment, StatefulSet, DaemonSet}

// Registrations lists the kinds that make the API server call a Service.
var Registrations = []ident.Kind{ValidatingWebhooks, MutatingWebhooks, APIService}

var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery", "events",
	"flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling",
	"storage", "storagemigration",
}

// BuiltIn reports whether Kubernetes itself serves the kind. A CRD's group must contain a dot.
func BuiltIn(kind ident.Kind) bool {
	group, official := strings.CutSuffix(kind.Group, ".k8s.io")
	return !strings.Contains(kind.Group, ".") || official && slices.Contains(builtInGroups, group)
}

// Container reports whether deleting an object of this kind deletes others that it does not own.
func Container(kind ident.Kind) bool { return kind == Namespace || kind == CRD }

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
			group = Budget.Group
		}
	}
	return ident.Kind{Group: group, Kind: kind}
}
