package kuberig

import (
	"fmt"
	"strings"
)

// The functions here write small manifests for tests. A name may be "namespace/name", and metadata is
// further YAML for that mapping, such as `finalizers: [example.com/cleanup]`.

// Stream joins YAML documents.
func Stream(documents ...string) string { return strings.Join(documents, "\n---\n") + "\n" }

// Object writes any object. Body is YAML at the top level.
func Object(apiVersion, kind, name, body string, metadata ...string) string {
	fields := []string{"name: " + name}
	if namespace, base, ok := strings.Cut(name, "/"); ok {
		fields = []string{"name: " + base, "namespace: " + namespace}
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", apiVersion, kind, strings.Join(append(fields, metadata...), ", "), body)
}

// ConfigMap writes an empty ConfigMap.
func ConfigMap(name string, metadata ...string) string {
	return Object("v1", "ConfigMap", name, "", metadata...)
}

// Namespace writes a Namespace.
func Namespace(name string, metadata ...string) string {
	return Object("v1", "Namespace", name, "", metadata...)
}

// Service writes a Service with no endpoints.
func Service(name string, metadata ...string) string {
	return Object("v1", "Service", name, "spec: {clusterIP: None, ports: [{port: 443}]}", metadata...)
}

// Ingress writes an Ingress that carries the load balancer controller's finalizer.
func Ingress(name string, metadata ...string) string {
	return Object("networking.k8s.io/v1", "Ingress", name, "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}",
		append(metadata, "finalizers: ["+ingressFinalizer+"]")...)
}

// Claim writes a PersistentVolumeClaim of the stand-in CSI driver.
func Claim(name string, metadata ...string) string {
	return Object("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", metadata...)
}

// Pod is the part of a workload that tests vary.
type Pod struct {
	Image string
	// Annotations, Container and Spec are further YAML for those mappings.
	Annotations, Container, Spec string
}

func (p Pod) template(name string) string {
	return fmt.Sprintf("{metadata: {labels: {app: %s}, annotations: {%s}}, spec: {containers: [{name: main, image: %q, %s}], %s}}",
		baseName(name), p.Annotations, p.Image, p.Container, p.Spec)
}

func baseName(name string) string { return name[strings.Index(name, "/")+1:] }

// Deployment writes a Deployment of one pod.
func Deployment(name string, pod Pod, metadata ...string) string {
	return Object("apps/v1", "Deployment", name,
		fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, template: %s}", baseName(name), pod.template(name)), metadata...)
}

// Job writes a Job that is not retried.
func Job(name string, pod Pod, metadata ...string) string {
	pod.Spec = "restartPolicy: Never, " + pod.Spec
	return Object("batch/v1", "Job", name, fmt.Sprintf("spec: {backoffLimit: 0, template: %s}", pod.template(name)), metadata...)
}

// CRD defines a kind, given as "Kind.group", in version v1. Scope is "Namespaced" or "Cluster".
func CRD(kind, scope string, metadata ...string) string {
	name, group, _ := strings.Cut(kind, ".")
	plural := strings.ToLower(name) + "s"
	return Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, fmt.Sprintf(`spec:
  group: %s
  scope: %s
  names: {kind: %s, plural: %s}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		group, scope, name, plural), metadata...)
}

// ClusterRole writes a ClusterRole from a YAML list of rules.
func ClusterRole(name, rules string, metadata ...string) string {
	return Object("rbac.authorization.k8s.io/v1", "ClusterRole", name, "rules: "+rules, metadata...)
}

// ClusterRoleBinding binds the ClusterRole of the same name to one subject.
func ClusterRoleBinding(name, subject string) string {
	return Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name,
		fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}\nsubjects: [%s]", name, subject))
}
