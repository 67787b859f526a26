package graphtest

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Group is the API group of a custom kind for which a fixture gives none.
const Group = "example.test"

var shortNames = map[string]ident.Kind{"PVC": object.PVC, "PV": object.PV, "PDB": object.PDB, "CRD": object.CRD}

var (
	namespacedKinds = []ident.Kind{
		object.PDB, object.PVC, object.ConfigMap, object.CronJob, object.DaemonSet, object.Deployment, object.Endpoints, object.Lease,
		object.Ingress, object.Job, object.Pod, object.ReplicaSet, object.Role, object.RoleBinding, object.Secret, object.Service,
		object.ServiceAccount, object.StatefulSet,
	}
	clusterKinds = []ident.Kind{
		object.AdmissionPolicy, object.AdmissionBinding, object.APIService, object.ClusterRole, object.ClusterRoleBinding, object.CRD, object.CSIDriver, object.IngressClass,
		object.MutatingWebhooks, object.Namespace, object.Node, object.StorageClass, object.ValidatingWebhooks, object.PV, object.VolumeAttachment,
	}
	customKinds = []ident.Kind{
		object.Gateway, object.GatewayClass, controllers.NodePool, controllers.NodeClaim,
		ident.ParseKind("VolumeSnapshot.snapshot.storage.k8s.io"), ident.ParseKind("VolumeSnapshotContent.snapshot.storage.k8s.io"),
		ident.ParseKind("HelmRelease.helm.toolkit.fluxcd.io"), ident.ParseKind("Kustomization.kustomize.toolkit.fluxcd.io"),
		ident.ParseKind("Application.argoproj.io"), ident.ParseKind("ApplicationSet.argoproj.io"),
	}

	wellKnown        = map[string]ident.Kind{}
	builtInResources = map[ident.Kind]object.Resource{}
)

func init() {
	for short, kind := range shortNames {
		wellKnown[short] = kind
	}
	for _, kind := range slices.Concat(namespacedKinds, clusterKinds, customKinds) {
		wellKnown[kind.Kind] = kind
		if object.BuiltIn(kind) {
			builtInResources[kind] = resourceOf(kind, slices.Contains(namespacedKinds, kind))
		}
	}
}

func resourceOf(kind ident.Kind, namespaced bool) object.Resource {
	plural := strings.ToLower(kind.Kind)
	switch {
	case kind == object.Endpoints:
	case strings.HasSuffix(plural, "s"):
		plural += "es"
	default:
		plural += "s"
	}
	return object.Resource{Kind: kind, Version: "v1", Plural: plural, Namespaced: namespaced}
}

func apiVersion(kind ident.Kind) string { return strings.TrimPrefix(kind.Group+"/v1", "/") }

// learnKinds finds the groups that the fixture's keys give, so that other mentions of those kinds need none.
func (b *builder) learnKinds(mapping fields) {
	names, rest := split(mapping)
	for _, name := range names {
		text, _, _ := strings.Cut(strings.TrimPrefix(name, "CRD "), " ")
		if kind := ident.ParseKind(text); kind.Group != "" {
			b.kinds[kind.Kind] = kind
		}
	}
	for key, value := range rest {
		if key == "older" || strings.HasPrefix(key, "release ") || strings.HasPrefix(key, "manifest ") {
			nested, _ := value.(fields)
			b.learnKinds(nested)
		}
	}
}

func (b *builder) kind(text string) ident.Kind {
	if kind, known := b.kinds[text]; known {
		return kind
	}
	if strings.Contains(text, ".") {
		return ident.ParseKind(text)
	}
	return ident.Kind{Group: Group, Kind: text}
}

// serve makes the cluster have a kind. It is namespaced unless an object shows otherwise.
func (b *builder) serve(kind ident.Kind) object.Resource {
	if _, served := b.Resources[kind]; !served {
		b.Resources[kind] = resourceOf(kind, true)
	}
	return b.Resources[kind]
}

// id reads an object's name, and makes the cluster have its kind.
func (b *builder) id(name string) ident.Object {
	text, path, ok := strings.Cut(name, " ")
	require.True(b.t, ok, "%q is not a kind and a name", name)
	kind := b.kind(text)
	if kind == object.CRD {
		return kind.Object("", b.serve(b.kind(path)).CRDName())
	}
	id := kind.Object("", path)
	if namespace, name, namespaced := strings.Cut(path, "/"); namespaced {
		id = kind.Object(namespace, name)
	}
	if builtIn, known := builtInResources[kind]; known {
		require.Equal(b.t, builtIn.Namespaced, id.Namespace != "", "whether %s has a namespace", name)
	}
	b.Resources[kind] = resourceOf(kind, id.Namespace != "")
	return id
}
