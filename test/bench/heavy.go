package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// The shape of the heavy workload. A tenant is one operator and the applications that use it.
const (
	crdsPerOperator = 5
	appsPerOperator = 5
	settingsPerApp  = 12
	regionDistance  = 30 * time.Millisecond
)

// allowAll is an admission webhook.
func allowAll(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "no review", http.StatusBadRequest)
		return
	}
	review.Response, review.Request = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}, nil
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
}

// operatorChart has megabytes of CRDs, and a webhook that every delete of their objects passes through.
func operatorChart(id ident.Release, group string, webhook *httptest.Server) []string {
	name, local := id.Namespace(), id.Namespace()+"/operator"
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	manifests := []string{
		kuberig.Object("v1", "ServiceAccount", local, ""),
		kuberig.ClusterRole(name, fmt.Sprintf("[{apiGroups: [%s], resources: [part0s], verbs: ['*']}]", group)),
		kuberig.ClusterRoleBinding(name, fmt.Sprintf("{kind: ServiceAccount, namespace: %s, name: operator}", id.Namespace())),
		kuberig.Deployment(local, kuberig.Pod{Image: "operator", Spec: "serviceAccountName: operator"}),
		kuberig.Service(local),
		kuberig.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, fmt.Sprintf(`webhooks:
- {name: check.%[1]s, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %[2]q, caBundle: %[3]s},
   rules: [{apiGroups: [%[1]s], apiVersions: [v1], resources: ['*'], operations: [DELETE]}]}`, group, webhook.URL, authority)),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range crdsPerOperator {
		manifests = append(manifests, heavyCRD(fmt.Sprint("Part", i), group, random))
	}
	return manifests
}

func appChart(id ident.Release, group string) []string {
	name := string(id)
	manifests := []string{kuberig.Deployment(name, kuberig.Pod{Image: "app"}), kuberig.Service(name), kuberig.Object("v1", "ServiceAccount", name, "")}
	for i := range crdsPerOperator {
		manifests = append(manifests, kuberig.Object(group+"/v1", fmt.Sprint("Part", i), name, ""))
	}
	for i := range settingsPerApp {
		manifests = append(manifests, kuberig.ConfigMap(fmt.Sprint(name, "-", i)))
	}
	return manifests
}

func heavyScene(tenants int, webhook *httptest.Server) (scene, error) {
	s := scene{distance: regionDistance, cold: true}
	add := func(entry chartlist.Entry, manifests []string) error {
		objects, err := installed(entry.ID(), manifests...)
		s.entries, s.objects = append(s.entries, entry), append(s.objects, objects...)
		return err
	}
	for t := range tenants {
		namespace, group := fmt.Sprint("tenant-", t), fmt.Sprintf("t%d.example.com", t)
		operator := chartlist.Entry{Name: fmt.Sprint("operator-", t), Namespace: namespace, Needs: []string{}}
		if err := add(operator, operatorChart(operator.ID(), group, webhook)); err != nil {
			return s, err
		}
		for a := range appsPerOperator {
			app := chartlist.Entry{Name: fmt.Sprintf("app-%d-%d", t, a), Namespace: namespace, Needs: []string{operator.Name}}
			if err := add(app, appChart(app.ID(), group)); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

// heavy has the weight and the shape of real charts, at one and at ten times the size.
func (b *bench) heavy(ctx context.Context) error {
	webhook := httptest.NewTLSServer(http.HandlerFunc(allowAll))
	defer webhook.Close()
	tools := []tool{{ourStack, b.runStack}}
	if peer, chosen := b.peer("helmfile"); chosen {
		tools = append(tools, peer)
	}
	var sizes [2]map[string][]sample
	for i, tenants := range []int{1, 10} {
		s, err := heavyScene(tenants, webhook)
		if err == nil {
			err = b.cluster.Reset(ctx)
		}
		if err == nil {
			sizes[i], err = b.measure(ctx, s, tools...)
		}
		if err != nil {
			return err
		}
	}
	fmt.Printf("\nHeavy charts, %s away, with a new sandbox for every call\n\n| | 6 releases | 60 releases | Ratio |\n|---|---|---|---|\n", regionDistance)
	printGrowth(sizes[0][ourStack], sizes[1][ourStack])
	for _, peer := range tools[1:] {
		printRatio("Seconds for "+peer.name, median(sizes[0][peer.name], took), median(sizes[1][peer.name], took))
	}
	return nil
}
