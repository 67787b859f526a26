package simcluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// The finalizers that Kubernetes itself sets.
const (
	claimProtection   = "kubernetes.io/pvc-protection"
	volumeProtection  = "kubernetes.io/pv-protection"
	definitionCleanup = "customresourcecleanup.apiextensions.k8s.io"
)

const (
	byStandIn    = "a stand-in"
	defaultGrace = 30
)

// errNoPath is the answer for a kind that is not served. Unlike that for a missing object, it names no object.
var errNoPath = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "404 page not found", 0, true)

// Create stores a new object, written by the named field manager. A kind at cluster scope ignores the namespace.
func (c *Cluster) Create(manager string, m Manifest) (*Object, error) {
	o, err := Decode(m)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.create(manager, o)
}

// Patch applies a merge patch as a controller would. It may set the status.
func (c *Cluster) Patch(id ident.Object, patch M) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.patch(byStandIn, id, patch)
	return err
}

// Delete deletes an object in the background, as a controller would.
func (c *Cluster) Delete(id ident.Object) error {
	return locked(c, func() error { return c.delete(byStandIn, id, inBackground()) })
}

func inBackground() metav1.DeleteOptions {
	return metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
}

// remove deletes the very object that one of Kubernetes' own controllers saw. If that fails, a later pass tries again.
func (c *Cluster) remove(by string, seen *Object, options metav1.DeleteOptions) {
	options.Preconditions = metav1.NewUIDPreconditions(string(seen.UID))
	_ = locked(c, func() error { return c.delete(by, seen.ID, options) })
}

func groupResource(kind ident.Kind) schema.GroupResource {
	return schema.GroupResource{Group: kind.Group, Resource: plural(kind)}
}

func invalid(id ident.Object, path, why string) error {
	kind := schema.GroupKind{Group: id.Kind.Group, Kind: id.Kind.Kind}
	return apierrors.NewInvalid(kind, id.Name, field.ErrorList{field.Forbidden(field.NewPath(path), why)})
}

// The caller of each method below holds the lock.

func (c *Cluster) find(id ident.Object) (*Object, error) {
	if kind := c.kinds[id.Kind]; kind == nil || !kind.served {
		return nil, errNoPath
	}
	o := c.objects[id]
	if o == nil {
		return nil, apierrors.NewNotFound(groupResource(id.Kind), id.Name)
	}
	return o, c.convert(id.Kind)
}

func (c *Cluster) create(by string, o *Object) (*Object, error) {
	kind := c.kinds[o.ID.Kind]
	if kind == nil || !kind.served {
		return nil, fmt.Errorf("%s is not served: %w", o.ID.Kind, errNoPath)
	}
	if !kind.resource.Namespaced {
		o.Namespace, o.ID.Namespace = "", ""
	}
	if err := cmp.Or(c.checkContainers(kind.resource, o), c.checkPolicies(o), c.admit("CREATE", o)); err != nil {
		return nil, err
	}
	if c.objects[o.ID] != nil {
		return nil, apierrors.NewAlreadyExists(groupResource(o.ID.Kind), o.Name)
	}
	o.UID = types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", c.version+1))
	o.CreationTimestamp, o.Generation = metav1.Now().Rfc3339Copy(), 1
	o.ManagedFields = []metav1.ManagedFieldsEntry{managedFields(by, o)}
	setDefaults(o)
	return c.store(by, o), nil
}

// checkContainers refuses a new object whose Namespace or CRD is missing or going.
func (c *Cluster) checkContainers(resource object.Resource, o *Object) error {
	if crd := c.objects[object.CRD.Object("", resource.CRDName())]; crd != nil && crd.Terminating() {
		return apierrors.NewForbidden(groupResource(o.ID.Kind), o.Name, errors.New("create not allowed while custom resource definition is terminating"))
	}
	if !resource.Namespaced {
		return nil
	}
	namespace, err := c.find(object.Namespace.Object("", o.Namespace))
	if err == nil && namespace.Terminating() {
		why := fmt.Errorf("unable to create new content in namespace %s because it is being terminated", o.Namespace)
		return apierrors.NewForbidden(groupResource(o.ID.Kind), o.Name, why)
	}
	return err
}

// managedFields records who wrote an object's annotations, and a CRD's conversion webhook. It leaves out all other fields.
func managedFields(manager string, o *Object) metav1.ManagedFieldsEntry {
	annotations := M{}
	for key := range o.Annotations {
		annotations["f:"+key] = M{}
	}
	fields := M{"f:metadata": M{"f:annotations": annotations}}
	if o.Body.Map("spec", "conversion", "webhook") != nil {
		fields = with(fields, M{}, "f:spec", "f:conversion", "f:webhook")
	}
	data, _ := json.Marshal(fields) // plain data
	entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{}}
	_ = entry.FieldsV1.UnmarshalJSON(data) // it only keeps the bytes
	return entry
}

func setDefaults(o *Object) {
	switch o.ID.Kind {
	case object.PVC:
		o.Finalizers = append(without(o.Finalizers, claimProtection), claimProtection)
	case object.PV:
		o.Finalizers = append(without(o.Finalizers, volumeProtection), volumeProtection)
	case object.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, "kubernetes.io/metadata.name", o.Name)
		o.Body = with(o.Body, L{"kubernetes"}, "spec", "finalizers")
	case object.Deployment, object.StatefulSet, object.ReplicaSet:
		if o.Body.Field("spec", "replicas") == nil {
			o.Body = with(o.Body, int64(1), "spec", "replicas")
		}
	case object.CRD:
		o.Body["status"] = M{
			"acceptedNames": o.Body.Field("spec", "names"),
			"conditions":    L{condition("NamesAccepted", "True"), condition("Established", "True")},
		}
	}
}

func condition(name, status string) M { return M{"type": name, "status": status} }

func (c *Cluster) patch(by string, id ident.Object, patch M) (*Object, error) {
	old, err := c.find(id)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(patch)
	if err == nil {
		data, err = jsonpatch.MergePatch(old.marshal(), data)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	o, err := unmarshal(data)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if err := cmp.Or(checkUpdate(old, o), c.admit("UPDATE", old)); err != nil {
		return nil, err
	}
	if slices.Equal(o.marshal(), old.marshal()) {
		return old, nil
	}
	if !reflect.DeepEqual(o.Body["spec"], old.Body["spec"]) {
		o.Generation++
	}
	return c.store(by, o), nil
}

func checkUpdate(old, o *Object) error {
	switch {
	case o.ResourceVersion != old.ResourceVersion:
		return apierrors.NewConflict(groupResource(o.ID.Kind), o.Name, errors.New("the object has been modified"))
	case o.UID != old.UID:
		return invalid(o.ID, "metadata.uid", "field is immutable")
	case old.Terminating() && slices.ContainsFunc(o.Finalizers, func(f string) bool { return !old.Has(f) }):
		return invalid(o.ID, "metadata.finalizers", "no new finalizers can be added if the object is being deleted")
	}
	return nil
}

func (c *Cluster) delete(by string, id ident.Object, options metav1.DeleteOptions) error {
	old, err := c.find(id)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkDelete(old, options.Preconditions), c.admit("DELETE", old)); err != nil || len(options.DryRun) > 0 {
		return err
	}
	o, grace := *old, gracePeriod(old, options)
	if old.Terminating() && grace >= *old.DeletionGracePeriodSeconds {
		return nil
	}
	o.DeletionGracePeriodSeconds = &grace
	o.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Duration(grace) * time.Second)).Rfc3339Copy())
	o.Generation++
	if finalizer := cascadeFinalizer(id.Kind, options.PropagationPolicy); finalizer != "" && !old.Terminating() {
		o.Finalizers = append(without(o.Finalizers, finalizer), finalizer)
	}
	c.store(by, &o)
	return nil
}

func checkDelete(o *Object, wanted *metav1.Preconditions) error {
	if o.ID.Kind == object.Namespace && slices.Contains([]string{"default", "kube-system", "kube-public"}, o.Name) {
		return apierrors.NewForbidden(groupResource(o.ID.Kind), o.Name, errors.New("this namespace may not be deleted"))
	}
	if wanted == nil {
		return nil
	}
	if *cmp.Or(wanted.UID, &o.UID) != o.UID || *cmp.Or(wanted.ResourceVersion, &o.ResourceVersion) != o.ResourceVersion {
		return apierrors.NewConflict(groupResource(o.ID.Kind), o.Name, errors.New("a precondition failed"))
	}
	return nil
}

// gracePeriod is zero for all but a pod that a kubelet has to stop.
func gracePeriod(o *Object, options metav1.DeleteOptions) int64 {
	switch {
	case o.ID.Kind != object.Pod || o.Body.Text("spec", "nodeName") == "" || finished(o):
		return 0
	case options.GracePeriodSeconds != nil:
		return *options.GracePeriodSeconds
	}
	return cmp.Or(o.Body.Number("spec", "terminationGracePeriodSeconds"), defaultGrace)
}

// cascadeFinalizer is what a delete adds. The API server ignores a CRD's policy, and orphans a Job's pods by default.
func cascadeFinalizer(kind ident.Kind, policy *metav1.DeletionPropagation) string {
	switch {
	case kind == object.CRD:
		return definitionCleanup
	case policy == nil && kind == object.Job, policy != nil && *policy == metav1.DeletePropagationOrphan:
		return metav1.FinalizerOrphanDependents
	case policy != nil && *policy == metav1.DeletePropagationForeground:
		return metav1.FinalizerDeleteDependents
	}
	return ""
}
