package kube

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	clientcmd "k8s.io/client-go/tools/clientcmd/api"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func TestARefusalSaysWhatItIs(t *testing.T) {
	for _, c := range []struct {
		status   int32
		message  string
		code     report.Code
		says     string
		requests int
	}{
		{401, "Unauthorized", report.AccessDenied, "the login may have expired", 3},
		{403, `widgets is forbidden: User "ann" cannot delete resource "widgets"`, report.AccessDenied, `User "ann" cannot delete`, 1},
		{403, "denied by a policy", report.DeleteRefused, "denied by a policy", 1},
		{403, `admission webhook "guard.test" denied the request: in use`, report.DeleteRefused, "the webhook guard.test refused", 1},
		{429, "", report.Throttled, "throttling", 3},
		{500, `failed calling webhook "guard.test": no endpoints`, report.WebhookFailed, "guard.test does not answer", 1},
		{500, "conversion webhook for example.test/v1, Kind=Widget failed", report.WebhookFailed, "conversion webhook for Widget", 1},
		{500, "etcd is down", report.ClusterError, "answered 500: etcd is down", 3},
		{504, "", report.ClusterSlow, "did not finish in time", 3},
	} {
		t.Run(c.says, func(t *testing.T) {
			s := serve(t, refusal(c.status, c.message))

			err := s.Delete(t.Context(), widgets, widget, metav1.DeleteOptions{})

			assert.Equal(t, c.code, CauseOf(err).Code)
			assert.ErrorContains(t, err, "Widget shop/main could not be deleted")
			assert.ErrorContains(t, err, c.says)
			assert.Len(t, s.seen(), c.requests)
			assert.Equal(t, c.status == 401, Unauthorized(err))
			assert.Equal(t, c.status == 403 && c.code == report.AccessDenied, Forbidden(err))
		})
	}
	assert.Equal(t, report.ClusterError, CauseOf(assert.AnError).Code)
	assert.Equal(t, report.APIServiceDown, CauseOf(&Error{Verb: "list", Err: APIServiceError{"v1.example.test"}}).Code)
}

func TestARejectionDoesNotQuoteWhatWasSent(t *testing.T) {
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "main", field.ErrorList{field.Invalid(field.NewPath("spec", "key"), "hunter2", "")})

	_, err := serve(t, failure(invalid)).Create(t.Context(), widgets, widget, object.Body{"apiVersion": "example.test/v1", "kind": "Widget"})

	assert.Equal(t, report.HookFailed, CauseOf(err).Code)
	assert.ErrorContains(t, err, "spec.key")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAFailureToConnectSaysWhatItIs(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	plugin := func(command string) *rest.Config {
		return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}, ExecProvider: &clientcmd.ExecConfig{
			Command: command, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmd.NeverExecInteractiveMode,
		}}
	}
	for says, c := range map[string]struct {
		config *rest.Config
		code   report.Code
	}{
		"plugin no-such-plugin is not installed": {plugin("no-such-plugin"), report.LoginFailed},
		"moved is not installed":                 {plugin(filepath.Join(t.TempDir(), "moved")), report.LoginFailed},
		"a login has expired":                    {plugin("false"), report.LoginFailed},
		"connection refused":                     {&rest.Config{Host: closed.URL}, report.ClusterUnreachable},
		"certificate":                            {&rest.Config{Host: server.URL}, report.ClusterUnreachable},
	} {
		t.Run(says, func(t *testing.T) {
			api, err := New(c.config)
			require.NoError(t, err)

			_, err = api.Discover(t.Context())

			assert.ErrorContains(t, err, says)
			assert.Equal(t, c.code, CauseOf(err).Code)
		})
	}
}
