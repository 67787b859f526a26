package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/rig/host"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

func apiService(group, service string) string {
	return rig.Object("apiregistration.k8s.io/v1", "APIService", "v1."+group, fmt.Sprintf(
		"spec: {group: %s, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {%s}}", group, service))
}

// webhook writes a configuration that calls a Service for deletes of a core resource in the namespace shop.
func webhook(name, service, resource, failurePolicy string) string {
	return rig.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, fmt.Sprintf(`webhooks:
- name: %s.example.org
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: %s
  clientConfig: {service: {%s}}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [%s]}]`, name, failurePolicy, service, resource))
}

// untilPlanned waits for the API server to act on a registration, which it does a moment after accepting it.
func (c cluster) untilPlanned(mentions string) {
	c.Eventually(mentions, func(context.Context) error {
		if notes := report.NotesText(c.plan(all).Notes); !strings.Contains(notes, mentions) {
			return errors.New(notes)
		}
		return nil
	})
}

func (c cluster) untilDeleteIsRefused(exact string) {
	c.Eventually("a refusal", func(ctx context.Context) error {
		objects, name, err := c.Resource(exact)
		if err == nil && objects.Delete(ctx, name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("the delete would be accepted")
		}
		return err
	})
}

func TestADeadAPIServiceIsReportedAndNamedWhenItBlocks(t *testing.T) {
	c := lease(t)
	c.InstallYAML("other/plain", rig.ConfigMap("plain"))
	c.InstallYAML("other/served", rig.ConfigMap("served"))
	c.rewrite(record("other/served", 1), `v1\nkind: ConfigMap`, `metrics.example.org/v1\nkind: Gauge`)
	c.installOwningNamespace(app, rig.ConfigMap("app"))
	c.Apply(apiService("metrics.example.org", "namespace: kube-system, name: nobody"))
	c.untilPlanned("v1.metrics.example.org")

	r := c.succeeds(only("other/plain"))
	assertNote(t, r.Notes, report.Unchecked, "API group metrics.example.org", "APIService v1.metrics.example.org is unavailable")

	r = c.fails(report.APIServiceDown, only(app, "other/served"), stuck(app, "APIServiceDown"), stuck("other/served", "APIServiceDown"))
	require.Len(t, r.Causes, 2, "failed discovery is not a kind that no longer exists")
	for _, cause := range r.Causes {
		assert.Contains(t, cause.Detail, "APIService v1.metrics.example.org is unavailable")
	}
	assert.True(t, c.Intact("Namespace/shop"), "what is in it could not be checked")
}

func TestADeadAdmissionWebhookIsNamed(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"))
	c.Apply(webhook("guard", "namespace: kube-system, name: nobody", "configmaps", "Fail"))
	c.untilDeleteIsRefused("ConfigMap/shop/app")
	var deletes atomic.Int32
	count := through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			deletes.Add(1)
		}
		return next.RoundTrip(r)
	})

	r := c.fails(report.WebhookFailed, only(app), stuck(app, "WebhookFailed"), count)
	assert.Contains(t, r.Reason(), "ConfigMap shop/app (release shop/app) could not be deleted: the webhook guard.example.org does not answer")
	assert.Positive(t, deletes.Load())

	c.succeeds(only(app), when(app, "WebhookFailed", func(*attempt) {
		c.Delete("ValidatingWebhookConfiguration.admissionregistration.k8s.io/guard")
	}))
}

func TestADeadConversionWebhookIsNotAnEmptyList(t *testing.T) {
	c := lease(t)
	const operator = ident.Release("ops/operator")
	c.Install(operator, "operator")
	c.Apply(rig.Object("example.com/v1", "Widget", "ops/hidden", "", "finalizers: [example.com/cleanup]"))
	const schema = `"served":true,"schema":{"openAPIV3Schema":{"type":"object"}}`
	c.Patch("CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com", `{"spec":{
		"versions":[{"name":"v1","storage":true,`+schema+`},{"name":"v2","storage":false,`+schema+`}],
		"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"ops","name":"nobody"}}}}}}`)
	c.untilPlanned("conversion webhook for Widget")

	r := c.refuses(report.WebhookFailed, all, stuck(operator, "WebhookFailed"))

	assert.Contains(t, r.Reason(), "the conversion webhook for Widget does not answer")
}

func TestAPolicyThatRefusesIsQuotedButASecretsIsNot(t *testing.T) {
	const marker = "hunter2-marker"
	c := lease(t)
	c.InstallYAML(app, rig.Service("guarded"))
	c.InstallYAML("shop/secret", rig.Object("v1", "Secret", "guarded", "stringData: {password: "+marker+"}"))
	c.InstallYAML("shop/hooked", rig.Object("v1", "ConfigMap", "invalid", "", "labels: {bad: '"+marker+" !'}", hook("pre-delete")))
	c.Apply(rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "guard", `spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [services, secrets], resourceNames: [guarded]}]}
  validations: [{expression: "false", messageExpression: "has(oldObject.data) ? 'holds `+marker+`' : 'ask the platform team'"}]`),
		rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "guard", "spec: {policyName: guard, validationActions: [Deny]}"))
	c.untilDeleteIsRefused("Service/shop/guarded")
	var events strings.Builder
	var mu sync.Mutex
	listen := func(a *attempt) {
		a.watchers = append(a.watchers, func(e engine.Event) {
			mu.Lock()
			defer mu.Unlock()
			assert.NoError(t, json.NewEncoder(&events).Encode(e))
		})
	}

	r := c.fails(report.DeleteRefused, all, listen, stuck(app, "DeleteRefused"), stuck("shop/secret", "DeleteRefused"), stuck("shop/hooked", "HookFailed"))

	require.Len(t, r.Causes, 3, "causes are gathered across releases")
	assert.Contains(t, r.Text(), "ask the platform team")
	assert.Contains(t, r.Text(), "metadata.labels (FieldValueInvalid)")
	assert.NotContains(t, r.Text()+events.String(), marker)
}

func TestThrottlingErrorsAndRejectedTokensAreRiddenOut(t *testing.T) {
	c := lease(t)
	c.Install(app, "app")
	var outage atomic.Int32
	codes := []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusUnauthorized}
	outage.Store(4)

	r := c.succeeds(only(app), when(app, "resources", func(*attempt) { outage.Store(20) }),
		through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if n := outage.Add(-1); n >= 0 {
				return answer(r, codes[int(n)%len(codes)])
			}
			return next.RoundTrip(r)
		}))

	assert.Equal(t, []ident.Release{app}, removed(r))
	c.assertLeft()
}

func TestA404ThatNamesNoObjectIsNotGone(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"))

	c.fails(report.ClusterError, only(app), stuck(app, "404"), through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/configmaps/app") {
			return answer(r, http.StatusNotFound)
		}
		return next.RoundTrip(r)
	}))

	assert.True(t, c.Installed(app))
}

func TestAnUnreachableClusterFailsWhenTheWindowEnds(t *testing.T) {
	c := lease(t)
	ports, err := host.FreePorts(1)
	require.NoError(t, err)
	dead := rest.CopyConfig(c.Config)
	dead.Host = fmt.Sprintf("https://127.0.0.1:%d", ports[0])

	r := c.fails(report.ClusterUnreachable, all, as(dead), stuck("", "ClusterUnreachable"))

	assert.Greater(t, r.Finished.Sub(r.Started), 50*time.Minute, "a step that covers all releases keeps the whole window")
}

func TestAReleaseThatCanNeverBeReadCostsTheOthersNothing(t *testing.T) {
	c := lease(t)
	const unreadable = ident.Release("shop/a-unreadable")
	c.InstallYAML(unreadable, rig.ConfigMap("unreadable"))
	c.Install(app, "app")
	c.Install("shop/base", "app")

	r := c.fails(report.ClusterError, stuck(unreadable, "ClusterError"),
		list(chartlist.Entry{Name: "a-unreadable", Namespace: "shop"}, chartlist.Entry{Name: "base", Namespace: "shop"},
			chartlist.Entry{Name: "app", Namespace: "shop", Needs: []string{"base"}}),
		through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "a-unreadable") {
				return answer(r, http.StatusInternalServerError)
			}
			return next.RoundTrip(r)
		}))

	// The clock skips only once nothing else is under way, so the others went on none of its time.
	assert.Equal(t, []ident.Release{app, "shop/base"}, removed(r))
	assert.Equal(t, []ident.Release{unreadable}, r.Remaining)
	assert.Less(t, r.Finished.Sub(r.Started), 20*time.Minute, "it gets its own share, not the whole window")
}

// Either fault hides from Plan that the application's Widget needs the operator.
func TestAPlanMadeHalfBlindIsNotActedOn(t *testing.T) {
	for name, blind := range map[string]func(*http.Request, http.RoundTripper) (*http.Response, error){
		"the operator's record cannot be read": func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "release.v1.operator.v1") {
				return answer(r, http.StatusInternalServerError)
			}
			return next.RoundTrip(r)
		},
		"discovery lags behind the CRD": func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if err != nil || r.URL.Path != "/apis" {
				return response, err
			}
			defer response.Body.Close()
			var groups apidiscoveryv2.APIGroupDiscoveryList
			if err := json.NewDecoder(response.Body).Decode(&groups); err != nil {
				return nil, err
			}
			groups.Items = slices.DeleteFunc(groups.Items, func(g apidiscoveryv2.APIGroupDiscovery) bool { return g.Name == "example.com" })
			body, err := json.Marshal(groups)
			response.Body = io.NopCloser(strings.NewReader(string(body)))
			return response, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := lease(t)
			c.Install(operator, "operator")
			c.Install(app, "app", "widget=true", "finalizeAfter=1s")
			var over atomic.Bool
			end := func(*attempt) { over.Store(true) }

			c.succeeds(all, when("", "ClusterError", end), when(operator, "", end),
				through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
					if over.Load() {
						return next.RoundTrip(r)
					}
					return blind(r, next)
				}))

			c.AssertOrder("Widget.example.com/shop/app", operatorPods)
		})
	}
}
