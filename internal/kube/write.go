package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var (
	// ErrGone means that the API server said that the object does not exist.
	ErrGone = errors.New("the object does not exist")
	// ErrChanged means that the object is no longer as it was read, and nothing was done. Look again.
	ErrChanged = errors.New("the object changed meanwhile")
)

// send makes a request about one object, and decodes the answer.
func send(ctx context.Context, verb string, id ident.Object, request func() *rest.Request) (*object.Raw, error) {
	data, err := call(ctx, func(ctx context.Context) ([]byte, error) {
		result := request().Do(ctx)
		data, _ := result.Raw() // Error gives the same failure, with the API server's own words
		return data, result.Error()
	})
	raw := &object.Raw{}
	switch {
	case objectMissing(err, id.Name) && verb != "create":
		return nil, ErrGone
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return nil, ErrChanged
	case err == nil && verb != "delete":
		err = json.Unmarshal(data, raw)
	}
	if err != nil {
		return nil, &Error{Verb: verb, Object: id, Err: err}
	}
	return raw, nil
}

// objectMissing tells the API server's word that an object does not exist from a 404 for the path, which proves nothing.
func objectMissing(err error, name string) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}

func (c *Client) write(ctx context.Context, verb, method string, r object.Resource, id ident.Object, body any) (*object.Raw, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	path, contentType := id, whole
	switch method {
	case http.MethodPost:
		path.Name = ""
	case http.MethodPatch:
		contentType = string(types.MergePatchType)
	}
	return send(ctx, verb, id, func() *rest.Request {
		return c.request(method, r, path, accept(r.Kind, metadata)).SetHeader("Content-Type", contentType).Body(data)
	})
}

// Delete asks for an object to be deleted. Acceptance does not mean that it is gone.
func (c *Client) Delete(ctx context.Context, r object.Resource, id ident.Object, options metav1.DeleteOptions) error {
	_, err := c.write(ctx, "delete", http.MethodDelete, r, id, options)
	return err
}

// Patch applies a merge patch, and gives the result.
func (c *Client) Patch(ctx context.Context, r object.Resource, id ident.Object, patch object.Body) (*object.Raw, error) {
	return c.write(ctx, "patch", http.MethodPatch, r, id, patch)
}

// Create makes an object from a manifest, in the manifest's API version if that is still served.
func (c *Client) Create(ctx context.Context, r object.Resource, id ident.Object, manifest object.Body) (created *object.Raw, err error) {
	written := manifest.Text("apiVersion")
	for _, r.Version = range slices.Compact([]string{written[strings.Index(written, "/")+1:], r.Version}) {
		u := (&unstructured.Unstructured{Object: manifest}).DeepCopy()
		u.SetAPIVersion(schema.GroupVersion{Group: r.Kind.Group, Version: r.Version}.String())
		u.SetName(id.Name)
		u.SetNamespace("") // the path has it, unless the kind is at cluster scope
		if created, err = c.write(ctx, "create", http.MethodPost, r, id, u); !apierrors.IsNotFound(err) {
			break
		}
	}
	return created, err
}
