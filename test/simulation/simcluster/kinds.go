package simcluster

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// This file makes the smallest manifests of each kind that a real API server accepts too.

// Namespace is a Namespace.
func Namespace(name string) Manifest { return NewManifest(object.Namespace, name) }

// Node is a ready Node.
func Node(name string) Manifest {
	return NewManifest(object.Node, name).With(L{condition("Ready", "True")}, "status", "conditions")
}

// ConfigMap is an empty ConfigMap.
func ConfigMap(name string) Manifest { return NewManifest(object.ConfigMap, name) }

// Secret is an empty Secret.
func Secret(name string) Manifest { return NewManifest(object.Secret, name) }

// Pod is a pod with the label "app: NAME" and the image "example.test/NAME:1".
func Pod(name string) Manifest { return withPod(NewManifest(object.Pod, name), name) }

func withPod(m Manifest, name string) Manifest {
	return m.WithPod(name, "metadata", "labels", "app").Image("example.test/" + name + ":1")
}

func workload(kind ident.Kind, name string) Manifest {
	return withPod(NewManifest(kind, name), name).With(name, "spec", "selector", "matchLabels", "app")
}

// Deployment runs one such pod.
func Deployment(name string) Manifest { return workload(object.Deployment, name) }

// DaemonSet runs one on each node.
func DaemonSet(name string) Manifest { return workload(object.DaemonSet, name) }

// StatefulSet runs one, with a claim from each template.
func StatefulSet(name string, templates ...Manifest) Manifest {
	m := workload(object.StatefulSet, name)
	for _, template := range templates {
		m = m.Adding(M(template), "spec", "volumeClaimTemplates")
	}
	return m
}

// Job runs one to completion. See Cluster.Program.
func Job(name string) Manifest {
	return withPod(NewManifest(object.Job, name), name).WithPod("Never", "spec", "restartPolicy").With(0, "spec", "backoffLimit")
}

// Service selects the pods of the workload with the same name.
func Service(name string) Manifest {
	return NewManifest(object.Service, name).With(M{"selector": M{"app": name}, "ports": L{M{"port": 443}}}, "spec")
}

// LoadBalancer is a Service of that type. Add its controller's finalizer.
func LoadBalancer(name string) Manifest { return Service(name).With("LoadBalancer", "spec", "type") }

// Ingress is an Ingress of a class. Add its controller's finalizer.
func Ingress(name, class string) Manifest {
	backend := M{"service": M{"name": name, "port": M{"number": 443}}}
	return NewManifest(object.Ingress, name).With(M{"ingressClassName": class, "defaultBackend": backend}, "spec")
}

// Claim is a PersistentVolumeClaim of a StorageClass.
func Claim(name, class string) Manifest {
	spec := M{"storageClassName": class, "accessModes": L{"ReadWriteOnce"}, "resources": M{"requests": M{"storage": "1Gi"}}}
	return NewManifest(object.PVC, name).With(spec, "spec")
}

// Volume is a static PersistentVolume.
func Volume(name, driver, handle string) Manifest {
	return NewManifest(object.PV, name).With(M{
		"accessModes": L{"ReadWriteOnce"}, "capacity": M{"storage": "1Gi"}, "persistentVolumeReclaimPolicy": "Retain",
		"csi": M{"driver": driver, "volumeHandle": handle},
	}, "spec")
}

// StorageClass is a class whose volumes are deleted with their claims.
func StorageClass(name, driver string) Manifest {
	return NewManifest(object.StorageClass, name).With(driver, "provisioner")
}

// CSIDriver is a driver's registration.
func CSIDriver(name string) Manifest { return NewManifest(object.CSIDriver, name).With(M{}, "spec") }

// Webhooks is a validating configuration with one webhook, "NAME.example.test", that fails closed.
// The service is "namespace/name".
func Webhooks(name, service string, kind ident.Kind, operations ...string) Manifest {
	return NewManifest(object.ValidatingWebhooks, name).With(L{M{
		"name": name + ".example.test", "admissionReviewVersions": L{"v1"}, "sideEffects": "None", "failurePolicy": "Fail",
		"clientConfig": clientConfig(service),
		"rules":        L{M{"apiGroups": L{kind.Group}, "apiVersions": L{"*"}, "resources": L{plural(kind)}, "operations": operations}},
	}}, "webhooks")
}

func clientConfig(service string) M {
	namespace, name, _ := strings.Cut(service, "/")
	return M{"service": M{"namespace": namespace, "name": name}}
}

// Everything is the kind for a wildcard in May and Webhooks.
var Everything = ident.Kind{Group: "*", Kind: "*"}

// May is an RBAC rule for a kind. Without verbs it allows reading, changing and deleting.
func May(kind ident.Kind, verbs ...string) M {
	if len(verbs) == 0 {
		verbs = []string{"get", "list", "watch", "update", "patch", "delete"}
	}
	return M{"apiGroups": L{kind.Group}, "resources": L{plural(kind)}, "verbs": verbs}
}

// Operator is a Deployment, and then its Access.
func Operator(name string, rules ...M) Manifests { return Access(Deployment(name), rules...) }

// Access gives a workload, and then a ServiceAccount, a ClusterRole and a ClusterRoleBinding with its name.
func Access(workload Manifest, rules ...M) Manifests {
	return access(workload, object.ClusterRole, object.ClusterRoleBinding, rules)
}

// LocalAccess is Access with a Role, so it is for the workload's own namespace.
func LocalAccess(workload Manifest, rules ...M) Manifests {
	return access(workload, object.Role, object.RoleBinding, rules)
}

func access(workload Manifest, role, binding ident.Kind, rules []M) Manifests {
	name := workload.ID().Name
	return Manifests{
		workload.WithPod(name, "spec", "serviceAccountName"),
		NewManifest(object.ServiceAccount, name),
		NewManifest(role, name).With(rules, "rules"),
		NewManifest(binding, name).With(M{"apiGroup": role.Group, "kind": role.Kind, "name": name}, "roleRef").
			With(L{M{"kind": object.ServiceAccount.Kind, "name": name}}, "subjects"),
	}
}

// CustomKind is a kind that a CRD defines.
type CustomKind struct {
	Kind          ident.Kind
	ClusterScoped bool
}

// Custom is the namespaced kind "Kind.group".
func Custom(kind string) CustomKind { return CustomKind{Kind: ident.ParseKind(kind)} }

// ClusterCustom is the kind "Kind.group" at cluster scope.
func ClusterCustom(kind string) CustomKind {
	return CustomKind{Kind: ident.ParseKind(kind), ClusterScoped: true}
}

// New is an object of the kind.
func (k CustomKind) New(name string) Manifest { return NewManifest(k.Kind, name).With(M{}, "spec") }

// Definition is the kind's CRD.
func (k CustomKind) Definition() Manifest {
	scope := "Namespaced"
	if k.ClusterScoped {
		scope = "Cluster"
	}
	m := NewManifest(object.CRD, plural(k.Kind)+"."+k.Kind.Group).With(M{
		"group": k.Kind.Group, "scope": scope, "names": M{"kind": k.Kind.Kind, "plural": plural(k.Kind)}, "versions": L{version("v1", true)},
	}, "spec")
	if strings.HasSuffix(k.Kind.Group, ".k8s.io") {
		m = m.Annotated("api-approved.kubernetes.io", "unapproved, for a test")
	}
	return m
}

// ConvertedBy is the kind's CRD with a conversion webhook at the Service "namespace/name".
func (k CustomKind) ConvertedBy(service string) Manifest {
	webhook := M{"conversionReviewVersions": L{"v1"}, "clientConfig": clientConfig(service)}
	return k.Definition().Adding(version("v1alpha1", false), "spec", "versions").With(M{"strategy": "Webhook", "webhook": webhook}, "spec", "conversion")
}

func version(name string, storage bool) M {
	anything := M{"openAPIV3Schema": M{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	return M{"name": name, "served": true, "storage": storage, "schema": anything}
}

func plural(kind ident.Kind) string {
	if known, ok := plurals[kind.String()]; ok {
		return strings.TrimPrefix(known, "/")
	}
	if kind.Kind == "*" {
		return "*"
	}
	if strings.HasSuffix(kind.Kind, "way") { // the guess for a Gateway is "gatewaies"
		return strings.ToLower(kind.Kind) + "s"
	}
	guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind.Kind})
	return guess.Resource
}
