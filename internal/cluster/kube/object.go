package kube

import (
	"bytes"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// The annotations with which Helm marks what it installs.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Object is a live object as it was when read.
type Object struct {
	ID              ident.Object
	UID             types.UID
	ResourceVersion string
	Labels          map[string]string
	Annotations     map[string]string
	Finalizers      []string
	Owners          []metav1.OwnerReference
	// DeletedAt is when its deletion was accepted, or zero.
	DeletedAt time.Time
	// ByEKS is set if EKS manages the object.
	ByEKS bool
	// ByHelm is set if Helm wrote the release annotations, and they are no copy from another object.
	ByHelm bool
	// Body is empty unless the object was read in full. It may hold Secret data.
	Body
}

// Deleting reports whether the object's deletion has been accepted. That is not the same as gone.
func (o *Object) Deleting() bool { return !o.DeletedAt.IsZero() }

// Release is the release that the object is annotated for, if any.
func (o *Object) Release() ident.Release {
	namespace, name := o.Annotations[ReleaseNamespaceAnnotation], o.Annotations[ReleaseNameAnnotation]
	if namespace == "" || name == "" {
		return ""
	}
	id, _ := ident.ParseRelease(namespace + "/" + name) // a malformed name is no release's
	return id
}

func newObject(kind ident.Kind, m metav1.Object) *Object {
	o := &Object{
		ID:              kind.Object(m.GetNamespace(), m.GetName()),
		UID:             m.GetUID(),
		ResourceVersion: m.GetResourceVersion(),
		Labels:          m.GetLabels(),
		Annotations:     m.GetAnnotations(),
		Finalizers:      m.GetFinalizers(),
		Owners:          m.GetOwnerReferences(),
	}
	delete(o.Annotations, corev1.LastAppliedConfigAnnotation) // large, and may repeat a Secret's data
	if at := m.GetDeletionTimestamp(); at != nil {
		o.DeletedAt = at.Time
		if grace := m.GetDeletionGracePeriodSeconds(); grace != nil {
			o.DeletedAt = at.Add(-time.Duration(*grace) * time.Second)
		}
	}
	_, component := o.Labels["eks.amazonaws.com/component"]
	o.ByEKS = strings.EqualFold(o.Labels["app.kubernetes.io/managed-by"], "eks") || component && o.Release() == ""
	for _, entry := range m.GetManagedFields() {
		o.ByEKS = o.ByEKS || entry.Manager == "eks"
		if strings.Contains(strings.ToLower(entry.Manager), "helm") && entry.FieldsV1 != nil {
			fields, _ := entry.FieldsV1.MarshalJSON() // it only hands back the raw bytes
			o.ByHelm = o.ByHelm || bytes.Contains(fields, []byte(ReleaseNameAnnotation))
		}
	}
	if u, ok := m.(*unstructured.Unstructured); ok {
		o.Body = u.Object
	}
	return o
}
