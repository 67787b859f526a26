package simcluster

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Object is one version of a stored object. Nothing changes it afterwards.
type Object struct {
	ID ident.Object
	metav1.ObjectMeta
	// Body is every field but the metadata.
	Body object.Body

	whole func() *object.Raw
}

// Decode reads an object from anything that has its JSON.
func Decode(from any) (*Object, error) {
	data, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	return unmarshal(data)
}

func unmarshal(data []byte) (*Object, error) {
	var head metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	o := &Object{ID: object.KindOf(head.APIVersion, head.Kind).Object(head.Namespace, head.Name), ObjectMeta: head.ObjectMeta}
	err := json.Unmarshal(data, &o.Body)
	delete(o.Body, "metadata")
	return o, err
}

func (o *Object) marshal() []byte {
	fields := maps.Clone(o.Body)
	fields["metadata"] = &o.ObjectMeta
	data, _ := json.Marshal(fields) // it was decoded from JSON
	return data
}

// seal makes the object ready to be read by clients.
func (o *Object) seal() {
	o.whole = sync.OnceValue(func() *object.Raw {
		raw := &object.Raw{}
		data, _ := json.Marshal(o.Body) // it was decoded from JSON
		_ = json.Unmarshal(data, raw)
		raw.Metadata = o.ObjectMeta
		return raw
	})
}

// listed is the object as a list or a watch gives it.
func (o *Object) listed() *object.Raw {
	if object.NeedsBody(o.ID.Kind) {
		return o.whole()
	}
	return &object.Raw{Metadata: o.ObjectMeta}
}

// Terminating reports whether the object's deletion has been accepted.
func (o *Object) Terminating() bool { return o.DeletionTimestamp != nil }

// Live reports whether the object exists and nobody has deleted it. The object may be nil.
func (o *Object) Live() bool { return o != nil && !o.Terminating() }

// Has reports whether the object has a finalizer.
func (o *Object) Has(finalizer string) bool { return slices.Contains(o.Finalizers, finalizer) }

// OwnedBy reports whether the object has an owner reference to another.
func (o *Object) OwnedBy(owner *Object) bool {
	return slices.ContainsFunc(o.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
}

// Reference is the owner reference with which a controller marks what it made for the object.
func (o *Object) Reference() M {
	return M{
		"apiVersion": o.Body.Text("apiVersion"), "kind": o.ID.Kind.Kind, "name": o.Name, "uid": string(o.UID), "blockOwnerDeletion": true,
	}
}

func (o *Object) String() string { return o.ID.Exact() }

func without(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == item })
}

// with gives a copy of the fields in which one is set. It copies only the mappings on the way to that field.
func with(fields M, value any, path ...string) M {
	changed := make(M, len(fields)+1)
	maps.Copy(changed, fields)
	if len(path) > 1 {
		inner, _ := fields[path[0]].(M)
		value = with(inner, value, path[1:]...)
	}
	changed[path[0]] = value
	return changed
}
