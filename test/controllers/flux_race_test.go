//go:build controllers

package controllers

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// stallKustomization returns once the Kustomization is in the middle of a reconciliation. A webhook holds its write of
// the Namespace, which comes first, until the store's HelmRelease has gone. It gives up on a teardown that waits for it.
// Either way it then calls onResume.
func (w *world) stallKustomization(onResume func()) {
	w.t.Helper()
	const atMost = 20 * time.Second
	var stalled atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		if review.Request.UserInfo.Username == "system:serviceaccount:flux-system:kustomize-controller" && !stalled.Swap(true) {
			_ = wait.PollUntilContextTimeout(r.Context(), 50*time.Millisecond, atMost, true, func(ctx context.Context) (bool, error) {
				_, err := w.Get(ctx, storeRelease)
				return apierrors.IsNotFound(err), nil
			})
			onResume()
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(out).Encode(review) // the API server reports an answer that it cannot read
	}))
	w.t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	w.Apply(kuberig.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "stall", fmt.Sprintf(`webhooks:
- name: stall.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30`, server.URL, base64.StdEncoding.EncodeToString(authority))))
	w.Eventually("a reconciliation", func(context.Context) error {
		if !stalled.Load() {
			return errors.New("none has begun")
		}
		return nil
	})
}

// A reconciliation that has begun goes on although its Kustomization has been suspended and deleted.
func TestAKustomizationDoesNotBringItsHelmReleasesBack(t *testing.T) {
	withCluster(t, func(w *world) {
		// The hook keeps Flux running for long enough to finish that reconciliation.
		w.installFlux(kuberig.Job("linger", kuberig.Pod{Image: "registry.invalid/linger"}, "annotations: {helm.sh/hook: pre-delete}"))
		w.Hang("linger")
		w.serveGit(repository{"apps/all.yaml": kuberig.Stream(kuberig.Namespace("shop"), helmRelease("store"))}.withChart("store", web("store", "")))
		w.Apply(kustomization("interval: 3s"))
		w.AwaitCondition(storeRelease, "Ready")
		w.stallKustomization(func() { time.AfterFunc(5*time.Second, func() { w.Repair("linger") }) })

		w.tearDown("--all")

		w.requireEmptyCluster("ValidatingWebhookConfiguration.admissionregistration.k8s.io/stall")
	})
}
