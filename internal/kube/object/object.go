// Package object is a Kubernetes object reduced to what a teardown needs to know about it.
// It has no client, and keeps no Secret data.
package object

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// The annotations that Helm reads and writes.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	// PolicyAnnotation keeps an object when its release goes. Like Helm, we delete nothing that has it, whatever its value.
	PolicyAnnotation = "helm.sh/resource-policy"
	HookAnnotation   = "helm.sh/hook"
)

// OwnAnnotationPrefix begins the annotations that a teardown writes.
const OwnAnnotationPrefix = "helm-teardown/"

// FieldManager is the name under which the API server records a teardown's own writes.
const FieldManager = "helm-teardown"

// maxAnnotation is the length past which the value of somebody else's annotation is dropped. No rule reads a longer one.
const maxAnnotation = 2048

// deployers are parts of the field manager names of the tools with which people apply manifests.
var deployers = []string{"kubectl", "helm", "argocd", "kustomize", "terraform", "hashicorp", "pulumi"}

// Object is a live object as it was when read. Nothing changes it afterwards.
type Object struct {
	ID              ident.Object
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Created         time.Time
	Labels          map[string]string
	Annotations     map[string]string
	Finalizers      []string
	Owners          []OwnerReference
	// Anchored is set if a teardown has given it a Namespace as a second owner. Owners leaves that one out.
	Anchored bool
	// DeletedAt is when its deletion was accepted, and GraceEnds when a pod should have stopped.
	DeletedAt, GraceEnds time.Time
	// ByEKS is set if EKS manages the object.
	ByEKS bool
	// ByHelm is set if Helm wrote the release annotations, and they are no copy from another object.
	ByHelm bool
	// Applied is set if a tool such as kubectl or Argo CD wrote it, so that it is not an operator's own.
	Applied bool
	*Facts
}

// OwnerReference names an owner. Its ID has the dependent's namespace, even for a kind at cluster scope.
type OwnerReference struct {
	ID  ident.Object
	UID types.UID
	// Written is the reference as the object has it.
	Written metav1.OwnerReference
}

// New reads an object's metadata and its facts.
func New(kind ident.Kind, raw *Raw) *Object {
	m := &raw.Metadata
	o := &Object{
		ID: kind.Object(m.Namespace, m.Name), UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		Created: m.CreationTimestamp.Time, Labels: m.Labels, Annotations: maps.Clone(m.Annotations), Finalizers: m.Finalizers,
	}
	_, o.Applied = o.Annotations[corev1.LastAppliedConfigAnnotation]
	delete(o.Annotations, corev1.LastAppliedConfigAnnotation) // it may repeat a Secret's data
	for key, value := range o.Annotations {
		if len(value) > maxAnnotation && !strings.HasPrefix(key, OwnAnnotationPrefix) {
			o.Annotations[key] = ""
		}
	}
	for _, owner := range m.OwnerReferences {
		id := KindOf(owner.APIVersion, owner.Kind).Object(m.Namespace, owner.Name)
		if id.Kind == Namespace && o.HasAnnotation(anchorAnnotation) {
			o.Anchored = true
			continue
		}
		o.Owners = append(o.Owners, OwnerReference{id, owner.UID, owner})
	}
	if m.DeletionTimestamp != nil {
		o.GraceEnds, o.DeletedAt = m.DeletionTimestamp.Time, m.DeletionTimestamp.Time
		if grace := m.DeletionGracePeriodSeconds; grace != nil {
			o.DeletedAt = o.GraceEnds.Add(-time.Duration(*grace) * time.Second)
		}
	}
	o.readManagers(m.ManagedFields)
	o.Facts = readFacts(o, raw)
	return o
}

func (o *Object) readManagers(entries []metav1.ManagedFieldsEntry) {
	o.ByEKS = strings.EqualFold(o.Labels["app.kubernetes.io/managed-by"], "eks")
	if _, component := o.Labels["eks.amazonaws.com/component"]; component && o.Release() == "" {
		o.ByEKS = true
	}
	for _, entry := range entries {
		manager := strings.ToLower(entry.Manager)
		switch manager {
		case FieldManager:
			continue
		case "eks":
			o.ByEKS = true
		}
		if slices.ContainsFunc(deployers, func(name string) bool { return strings.Contains(manager, name) }) {
			o.Applied = true
		}
		if strings.Contains(manager, "helm") && managesField(entry, ReleaseNameAnnotation) {
			o.ByHelm = true
		}
	}
}

func managesField(entry metav1.ManagedFieldsEntry, name string) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fields, _ := entry.FieldsV1.MarshalJSON() // it only hands back the raw bytes
	return bytes.Contains(fields, []byte(name))
}

// Terminating reports whether the object's deletion has been accepted. That is not the same as gone.
func (o *Object) Terminating() bool { return !o.DeletedAt.IsZero() }

// Release is the release that the object is annotated for, if any.
func (o *Object) Release() ident.Release {
	namespace, name := o.Annotations[ReleaseNamespaceAnnotation], o.Annotations[ReleaseNameAnnotation]
	if namespace == "" || name == "" || strings.Contains(namespace+name, "/") {
		return ""
	}
	return ident.NewRelease(namespace, name)
}

// HasAnnotation reports whether the annotation is there, whatever its value.
func (o *Object) HasAnnotation(key string) bool {
	_, ok := o.Annotations[key]
	return ok
}

// Is reports whether the object is of any of the kinds.
func (o *Object) Is(kinds ...ident.Kind) bool { return slices.Contains(kinds, o.ID.Kind) }

// Custom reports whether the object is a custom resource.
func (o *Object) Custom() bool { return !BuiltIn(o.ID.Kind) }

// Compare orders objects by kind, namespace and name, so that every output is stable.
func Compare(a, b *Object) int {
	if a.ID.Kind != b.ID.Kind {
		return cmp.Compare(a.ID.Kind.String(), b.ID.Kind.String())
	}
	return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
}

// OwnedBy reports whether the object has an owner reference to some kind. That owner may have gone.
func (o *Object) OwnedBy(kind ident.Kind) bool {
	return slices.ContainsFunc(o.Owners, func(owner OwnerReference) bool { return owner.ID.Kind == kind })
}

// HasCustomOwner reports whether the object has an owner reference to a custom resource.
func (o *Object) HasCustomOwner() bool {
	return slices.ContainsFunc(o.Owners, func(owner OwnerReference) bool { return !BuiltIn(owner.ID.Kind) })
}
