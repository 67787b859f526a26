package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func TestDelete(t *testing.T) {
	s := serve(t,
		text(`{"kind":"Status","status":"Success"}`),
		failure(apierrors.NewNotFound(schema.GroupResource{}, "main")),
		failure(apierrors.NewConflict(schema.GroupResource{}, "main", assert.AnError)),
	)
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("u-1")}

	assert.NoError(t, s.Delete(t.Context(), widgets, widget, options))
	assert.ErrorIs(t, s.Delete(t.Context(), widgets, widget, options), ErrGone)
	assert.ErrorIs(t, s.Delete(t.Context(), widgets, widget, options), ErrChanged)

	assert.Equal(t, "/apis/example.test/v1/namespaces/shop/widgets/main", s.seen()[0].URL.Path)
	assert.JSONEq(t, `{"preconditions":{"uid":"u-1"}}`, s.seen()[0].body)
}

func TestABlipIsRiddenOut(t *testing.T) {
	throttled := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "0")
		refusal(429, "")(w, r)
	}
	s := serve(t, throttled, throttled, throttled, refusal(401, ""), refusal(503, ""), text(item("main")))

	raw, err := s.Patch(t.Context(), widgets, widget, object.Body{"spec": nil})

	require.NoError(t, err)
	assert.Equal(t, "main", raw.Metadata.Name)
	last := s.seen()[5]
	assert.Equal(t, "application/merge-patch+json", last.Header.Get("Content-Type"))
	assert.JSONEq(t, `{"spec":null}`, last.body)
}

func TestCreateFallsBackToAVersionThatIsServed(t *testing.T) {
	s := serve(t, http.NotFound, text(item("main")), failure(apierrors.NewAlreadyExists(schema.GroupResource{}, "main")))
	manifest := object.Body{"apiVersion": "example.test/v1beta1", "kind": "Widget", "metadata": map[string]any{"namespace": "shop"}}

	_, err := s.Create(t.Context(), widgets, widget, manifest)

	require.NoError(t, err)
	assert.Equal(t, "/apis/example.test/v1beta1/namespaces/shop/widgets", s.seen()[0].URL.Path)
	assert.Equal(t, "/apis/example.test/v1/namespaces/shop/widgets", s.seen()[1].URL.Path)
	assert.JSONEq(t, `{"apiVersion":"example.test/v1","kind":"Widget","metadata":{"name":"main"}}`, s.seen()[1].body)

	_, err = s.Create(t.Context(), widgets, widget, manifest)
	assert.ErrorIs(t, err, ErrChanged)
}
