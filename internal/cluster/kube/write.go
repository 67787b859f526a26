package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// ErrChanged means that the object is no longer as it was read, and nothing was done. Look again.
var ErrChanged = errors.New("the object changed meanwhile")

// Deletion varies how an object is deleted.
type Deletion struct {
	// Orphan leaves the object's dependents in place.
	Orphan bool
	// Unchanged refuses if the object has changed at all since it was read.
	Unchanged bool
	// DryRun only asks whether the delete would be accepted.
	DryRun bool
}

// Delete asks for this very object to be deleted, never a later one of the same name.
// Acceptance does not mean that it is gone.
func (c *Client) Delete(ctx context.Context, o *Object, how Deletion) error {
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &o.UID},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if how.Orphan {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	if how.Unchanged {
		options.Preconditions.ResourceVersion = &o.ResourceVersion
	}
	if how.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := request(ctx, c, "delete", o.ID, func(ctx context.Context, r Resource, namespace string) (any, error) {
		return nil, c.meta.Resource(r.GroupVersionResource).Namespace(namespace).Delete(ctx, o.ID.Name, options)
	})
	return changed(err)
}

// Merge applies a merge patch to this very object, and gives the result.
func (c *Client) Merge(ctx context.Context, o *Object, patch map[string]any) (*Object, error) {
	metadata, _ := patch["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["uid"] = o.UID
	patch["metadata"] = metadata
	return c.patch(ctx, o, types.MergePatchType, patch)
}

// Annotate sets one annotation, provided that the object has not changed since it was read.
func (c *Client) Annotate(ctx context.Context, o *Object, key, value string) error {
	_, err := c.Merge(ctx, o, map[string]any{"metadata": map[string]any{
		"resourceVersion": o.ResourceVersion, "annotations": map[string]string{key: value},
	}})
	return err
}

// RemoveFinalizers removes every copy of the named finalizers, provided that the object's UID and
// resourceVersion are still those that were read.
func (c *Client) RemoveFinalizers(ctx context.Context, o *Object, names ...string) (*Object, error) {
	operations := []map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": o.UID},
		{"op": "test", "path": "/metadata/resourceVersion", "value": o.ResourceVersion},
	}
	for i, finalizer := range slices.Backward(o.Finalizers) {
		if slices.Contains(names, finalizer) {
			operations = append(operations, map[string]any{"op": "remove", "path": fmt.Sprintf("/metadata/finalizers/%d", i)})
		}
	}
	patched, err := c.patch(ctx, o, types.JSONPatchType, operations)
	if apierrors.IsInvalid(err) { // which is also how a failed test is answered
		if now, getErr := c.Get(ctx, o.ID); getErr == nil && (now == nil || now.ResourceVersion != o.ResourceVersion) {
			return nil, ErrChanged
		}
	}
	return patched, err
}

func (c *Client) patch(ctx context.Context, o *Object, kind types.PatchType, patch any) (*Object, error) {
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := request(ctx, c, "patch", o.ID, func(ctx context.Context, r Resource, namespace string) (*Object, error) {
		m, err := c.meta.Resource(r.GroupVersionResource).Namespace(namespace).Patch(ctx, o.ID.Name, kind, data, metav1.PatchOptions{})
		if err != nil {
			return nil, err
		}
		return newObject(o.ID.Kind, m), nil
	})
	if err == nil && patched == nil {
		return nil, ErrChanged
	}
	return patched, changed(err)
}

// Create makes an object from a manifest, in the manifest's API version if that is still served.
func (c *Client) Create(ctx context.Context, id ident.Object, manifest Body) error {
	created, err := request(ctx, c, "create", id, func(ctx context.Context, r Resource, namespace string) (created *unstructured.Unstructured, err error) {
		written := manifest.Text("apiVersion")
		for _, version := range slices.Compact([]string{written[strings.Index(written, "/")+1:], r.Version}) {
			resource := r.GroupResource().WithVersion(version)
			u := (&unstructured.Unstructured{Object: manifest}).DeepCopy()
			u.SetAPIVersion(resource.GroupVersion().String())
			u.SetNamespace(namespace)
			u.SetName(id.Name)
			if created, err = c.full.Resource(resource).Namespace(namespace).Create(ctx, u, metav1.CreateOptions{}); !apierrors.IsNotFound(err) {
				break
			}
		}
		return created, err
	})
	if err == nil && created == nil {
		return wrap("create", id, errors.New("the cluster has no such kind"))
	}
	return changed(err)
}

func changed(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ErrChanged
	}
	return err
}
