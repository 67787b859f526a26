package object

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The annotations by which a teardown recognises its own changes. Only their presence is read.
const (
	anchorAnnotation   = OwnAnnotationPrefix + "anchored"
	retainedAnnotation = OwnAnnotationPrefix + "retained"
	versionOne         = `{"version":1}`
)

// Annotate is the merge patch that sets an annotation, or removes it if the value is nil.
func Annotate(key string, value any) Body {
	return Body{"metadata": map[string]any{"annotations": map[string]any{key: value}}}
}

// InSpec is the merge patch that sets one field of the spec.
func InSpec(field string, value any) Body { return Body{"spec": map[string]any{field: value}} }

// Anchor is the merge patch that adds a Namespace to an object's owners. The garbage collector deletes an object
// only once all of its owners have gone. An operator would put back a reference that we took away, but leaves one that we add.
func (o *Object) Anchor(namespace *Object) Body {
	var owners []metav1.OwnerReference
	for _, owner := range o.Owners {
		owners = append(owners, owner.Written)
	}
	owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: Namespace.Kind, Name: namespace.ID.Name, UID: namespace.UID})
	patch := Annotate(anchorAnnotation, versionOne)
	patch.Map("metadata")["ownerReferences"] = owners
	return patch
}

// policyField is the field of the spec that holds the reclaim policy of a volume or of a snapshot's content.
func (o *Object) policyField() string {
	if o.Is(PV) {
		return "persistentVolumeReclaimPolicy"
	}
	return "deletionPolicy"
}

// ReadReclaimPolicy reads the policy of a volume or of a snapshot's content. It reports whether that is Delete.
func (o *Object) ReadReclaimPolicy(b Body, storage *StorageFacts) bool {
	deletes := b.Text("spec", o.policyField()) == "Delete"
	storage.RetainedByTeardown = !deletes && o.HasAnnotation(retainedAnnotation)
	return deletes
}

// Retain is the merge patch that changes a reclaim policy from Delete to Retain.
func (o *Object) Retain() Body {
	patch := Annotate(retainedAnnotation, versionOne)
	patch["spec"] = map[string]any{o.policyField(): "Retain"}
	return patch
}

// Unretain is the merge patch that takes Retain back.
func (o *Object) Unretain() Body {
	patch := Annotate(retainedAnnotation, nil)
	patch["spec"] = map[string]any{o.policyField(): "Delete"}
	return patch
}
