package kube

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func list(t *testing.T, api Reader, r object.Resource) (names []string, version string, err error) {
	version, err = api.List(t.Context(), r, func(raw *object.Raw) { names = append(names, raw.Metadata.Name) })
	return names, version, err
}

func TestAListIsReadPageByPage(t *testing.T) {
	s := serve(t, page("a", "2"), refusal(503, "restarting"), page("b", "3"), text(`{"items":[`), page("c", ""))

	names, version, err := list(t, s, widgets)

	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, names)
	assert.Equal(t, "7", version)
	assert.Equal(t, []string{"", "2", "2", "3", "3"}, s.params("continue"), "a page that fails is asked for again")
	assert.Equal(t, "/apis/example.test/v1/widgets", s.seen()[0].URL.Path)
	assert.NotContains(t, s.seen()[0].Header.Get("Accept"), "PartialObjectMetadata")
}

func TestSecretsAreListedWithoutTheirData(t *testing.T) {
	s := serve(t, text(`{"metadata":{},"items":null}`))

	names, _, err := list(t, s, secrets)

	require.NoError(t, err)
	assert.Empty(t, names)
	assert.Equal(t, "/api/v1/secrets", s.seen()[0].URL.Path)
	assert.Contains(t, s.seen()[0].Header.Get("Accept"), "as=PartialObjectMetadataList")
}

func TestAListThatCannotBeResumedSaysSo(t *testing.T) {
	for name, answers := range map[string][]http.HandlerFunc{
		"the continue token expired": {page("a", "2"), failure(apierrors.NewResourceExpired("too old")), page("b", "")},
		"the first page was cut":     {text(`{"items":[` + item("a") + `,`), page("b", "")},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := list(t, serve(t, answers...), widgets)
			assert.ErrorIs(t, err, ErrStartOver)
		})
	}
}

func TestAFailedListIsNeverAnEmptyOne(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"no body":          text(""),
		"no closing brace": text(`{"metadata":{},"items":[]`),
		"no items":         text(`{}`),
		"a login page":     text(`<html>`),
		"no such path":     http.NotFound,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, _, err := list(t, serve(t, answer), widgets)
			assert.ErrorContains(t, err, "Could not list Widget.example.test objects")
		})
	}
}

func TestAGroupThatHangsIsSlowAndIsNotAskedAgain(t *testing.T) {
	defer func(usual time.Duration) { customPatience = usual }(customPatience)
	customPatience = 100 * time.Millisecond
	for _, beginning := range []string{"", `{"items":[` + item("a") + `,`} {
		s := serve(t, hang(beginning), page("a", ""))

		_, _, err := list(t, s, widgets)

		require.Error(t, err)
		assert.Equal(t, report.ClusterSlow, CauseOf(err).Code)
		assert.NotErrorIs(t, err, ErrStartOver)
	}
}

func TestWatch(t *testing.T) {
	event := func(kind, body string) string { return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", kind, body) }
	changes := event("ADDED", `{"metadata":{"name":"a"},"code":["anything"]}`) + event("DELETED", item("b"))
	watch := func(answer http.HandlerFunc) (visited []string, version string, err error) {
		s := serve(t, answer)
		version, err = s.Watch(t.Context(), widgets, "3", func(raw *object.Raw, gone bool) {
			visited = append(visited, fmt.Sprint(raw.Metadata.Name, " ", gone))
		})
		assert.Equal(t, []string{"3"}, s.params("resourceVersion"))
		return visited, version, err
	}

	visited, version, err := watch(text(changes + event("BOOKMARK", `{"metadata":{"resourceVersion":"9"}}`)))
	require.NoError(t, err)
	assert.Equal(t, []string{"a false", "b true"}, visited)
	assert.Equal(t, "9", version)

	_, version, err = watch(text(changes + `{"type":"DEL`))
	assert.Error(t, err, "it was cut short")
	assert.Equal(t, "5", version)

	_, _, err = watch(text(event("ERROR", `{"status":"Failure","code":410,"message":"too old"}`)))
	assert.True(t, apierrors.IsResourceExpired(err))

	_, _, err = watch(text(event("ERROR", `{"code":500,"message":"conversion webhook for example.test/v1, Kind=Widget failed"}`)))
	assert.False(t, apierrors.IsResourceExpired(err))
	assert.Equal(t, report.WebhookFailed, CauseOf(err).Code)

	_, _, err = watch(http.NotFound)
	assert.Error(t, err)
}

func TestOnlyTheAPIServersWordOnTheObjectMeansGone(t *testing.T) {
	raw, err := serve(t, failure(apierrors.NewNotFound(schema.GroupResource{Resource: "widgets"}, "main"))).Get(t.Context(), widgets, widget)
	assert.NoError(t, err)
	assert.Nil(t, raw)

	for name, answer := range map[string]http.HandlerFunc{
		"the path is not served":    http.NotFound,
		"the same, as a status":     refusal(404, "the server could not find the requested resource"),
		"another object is missing": failure(apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop")),
	} {
		_, err = serve(t, answer).Get(t.Context(), widgets, widget)
		assert.ErrorContains(t, err, "Widget shop/main could not be read", name)
	}
}

func TestLatestWarning(t *testing.T) {
	o := &object.Object{ID: widget, UID: "u-1"}
	s := serve(t, text(`{"items":[
		{"reason":"Old","lastTimestamp":"2026-01-01T00:00:00Z"},
		{"reason":"Denied","message":"no role","series":{"lastObservedTime":"2026-01-03T00:00:00.000000Z"}},
		{"reason":"Between","eventTime":"2026-01-02T00:00:00.000000Z"}]}`), refusal(403, ""))

	assert.Equal(t, "Denied: no role", s.LatestWarning(t.Context(), o))
	assert.Equal(t, "type=Warning,involvedObject.uid=u-1", s.params("fieldSelector")[0])
	assert.Empty(t, s.LatestWarning(t.Context(), o))
}
