package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var (
	secrets = object.Resource{Kind: object.Secret, Version: "v1", Plural: "secrets", Namespaced: true}
	widgets = object.Resource{Kind: ident.ParseKind("Widget.example.test"), Version: "v1", Plural: "widgets", Namespaced: true}
	widget  = widgets.Kind.Object("shop", "main")
)

func init() { blips = []time.Duration{time.Millisecond, time.Millisecond} }

// script is a server on loopback that gives each request the next of its answers, and then repeats the last.
type script struct {
	API
	mu       sync.Mutex
	requests []seen
}

type seen struct {
	*http.Request
	body string
}

func serve(t *testing.T, answers ...http.HandlerFunc) *script {
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := answers[min(len(s.requests), len(answers)-1)]
		s.requests = append(s.requests, seen{r, string(body)})
		s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	var err error
	s.API, err = New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return s
}

func (s *script) seen() []seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *script) params(name string) (values []string) {
	for _, r := range s.seen() {
		values = append(values, r.URL.Query().Get(name))
	}
	return values
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func item(name string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"resourceVersion":"5"}}`, name)
}

// page has its items before its metadata, as a custom kind's does.
func page(name, next string) http.HandlerFunc {
	return text(fmt.Sprintf(`{"apiVersion":"v1","items":[%s],"metadata":{"resourceVersion":"7","continue":%q}}`, item(name), next))
}

func failure(err *apierrors.StatusError) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		status := err.ErrStatus
		status.Kind, status.APIVersion = "Status", "v1"
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	}
}

func refusal(code int32, message string) http.HandlerFunc {
	return failure(&apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: message}})
}

// hang sends the beginning of an answer, if any, and then nothing more.
func hang(beginning string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if beginning != "" {
			_, _ = io.WriteString(w, beginning)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}
