package engine_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const (
	held     = "finalizers: [example.com/hold]"
	keep     = "annotations: {helm.sh/resource-policy: keep}"
	unhold   = `{"metadata":{"finalizers":null}}`
	app      = ident.Release("shop/app")
	lb       = ident.Release("kube-system/lb")
	lbPods   = "Deployment.apps/kube-system/lb"
	appRoute = "Ingress.networking.k8s.io/shop/app"
)

func (c cluster) corrupt(exact, content string) {
	c.Patch(exact, fmt.Sprintf(`{"data":{"release":%q}}`, base64.StdEncoding.EncodeToString([]byte(content))))
}

// rewrite edits a stored record as text, for what this API server would not let Helm install.
func (c cluster) rewrite(exact string, oldnew ...string) {
	o, err := c.Get(c.T.Context(), exact)
	require.NoError(c.T, err)
	stored := o.Object["data"].(map[string]any)["release"].(string)
	field, err := rig.RewriteRecord(stored, strings.NewReplacer(oldnew...))
	require.NoError(c.T, err)
	unchanged, _ := rig.RewriteRecord(stored, strings.NewReplacer())
	require.NotEqual(c.T, unchanged, field, "nothing was replaced")
	c.Patch(exact, fmt.Sprintf(`{"data":{"release":%q}}`, field))
}

func TestAStuckFinalizerFailsEveryRetryUntilTheObjectIsGone(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("held", held), rig.ConfigMap("free"))

	for range 2 {
		r := c.fails(report.FinalizerStuck, only(app), stuck(app, "ConfigMap shop/held"))
		assert.Equal(t, "ConfigMap shop/held", r.Causes[0].Object)
		assert.Equal(t, []string{"example.com/hold"}, r.Causes[0].Finalizers)
		assert.True(t, c.Installed(app))
	}
	_, err := c.Command(t.Context(), "helm", nil, "get", "manifest", "app", "-n", "shop")
	require.NoError(t, err, "the journal must leave the record readable to Helm")

	c.Patch("ConfigMap/shop/held", unhold)
	assert.Equal(t, []ident.Release{app}, removed(c.succeeds(only(app))))
	c.assertLeft()
}

func TestAnUndecodableRecordIsNotNotInstalled(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	c.InstallYAML("shop/other", rig.ConfigMap("other"))

	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for _, content := range []string{"", "not base64!", encode("\x1f\x8b\x08 cut short"), encode("null"), encode(`{"name":"app","info":{},"manifest":"a: [b"}`)} {
		c.corrupt(record(app, 1), content)
		r := c.fails(report.RecordUndecodable, all)
		assert.Equal(t, "Secret shop/sh.helm.release.v1.app.v1", r.Causes[0].Object)
		assert.Equal(t, []ident.Release{lb}, r.HeldBack, "its annotated Ingress still holds the controller")
	}
	assert.False(t, c.Installed("shop/other"), "it fails that release alone")
	assert.True(t, c.Intact(appRoute))

	c.Delete(record(app, 1)) // as the runbook allows
	c.succeeds(all)
	c.AssertOrder(appRoute, lbPods)
	c.assertLeft()
}

func TestAnUndecodableNewestRecordDoesNotFallBackToAnOlderOne(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("first"))
	c.InstallYAML(app, rig.ConfigMap("first"), rig.ConfigMap("second"))
	c.corrupt(record(app, 2), "garbage")

	r := c.refuses(report.RecordUndecodable, only(app))

	assert.Equal(t, "Secret shop/sh.helm.release.v1.app.v2", r.Causes[0].Object)
}

func TestARecordThatUnzipsPastTheLimitFailsOnlyItsRelease(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"))
	c.InstallYAML("shop/other", rig.ConfigMap("other"))
	c.rewrite(record(app, 1), `"info":`, strings.Repeat(" ", 32<<20)+`"info":`)

	r := c.fails(report.RecordUndecodable, all)

	assert.Contains(t, r.Reason(), "unzips to more than 32 MiB")
	assert.Equal(t, []ident.Release{"shop/other"}, removed(r))
	assert.True(t, c.Intact("ConfigMap/shop/app"))
}

func TestMissingAccessToRecordsIsNamed(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"))

	r := c.refuses(report.AccessDenied, only(app), as(c.As("blind", `[{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`)))
	assert.Contains(t, r.Reason(), `User "blind" cannot list resource "secrets"`)

	r = c.fails(report.AccessDenied, only(app), as(c.As("reader", `[{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`)))
	assert.Contains(t, r.Reason(), `User "reader" cannot patch resource "secrets"`)
	assert.True(t, c.Intact("ConfigMap/shop/app"))
}

func TestObjectsOfAllRevisionsGoAfterAFailedUpgrade(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("ancient"))
	c.InstallYAML(app, rig.ConfigMap("good"))
	c.Apply(rig.ConfigMap("shop/ancient")) // somebody else's now
	broken := c.Chart(map[string]string{"templates/all.yaml": rig.Stream(rig.ConfigMap("new"), rig.Object("v1", "Service", "invalid", "spec: {}"))})
	require.Error(t, c.Cluster.Install(t.Context(), rig.Release{ID: app, Chart: broken}))
	require.True(t, c.Exists("ConfigMap/shop/good") && c.Exists("ConfigMap/shop/new"))

	pending := ident.Release("shop/pending")
	c.InstallYAML(pending, rig.ConfigMap("before"))
	broken = c.Chart(map[string]string{"templates/all.yaml": rig.Stream(rig.ConfigMap("after"), rig.Object("v1", "Service", "invalid", "spec: {}"))})
	require.Error(t, c.Cluster.Install(t.Context(), rig.Release{ID: pending, Chart: broken}))
	c.rewrite(record(pending, 2), `"status":"failed"`, `"status":"pending-upgrade"`)

	r := c.succeeds(only(app, pending))

	c.assertLeft("ConfigMap/shop/ancient")
	assertNote(t, r.Notes, report.Kept, "ConfigMap shop/ancient", "not this release's")
}

func TestRemovedAPIVersionsAndVanishedKinds(t *testing.T) {
	c := lease(t)
	c.Apply(rig.CRD("Gadget.example.org", "Namespaced"))
	c.InstallYAML(app,
		rig.Object("policy/v1", "PodDisruptionBudget", "budget", "spec: {minAvailable: 1}"),
		strings.Replace(rig.Ingress("web"), "ingress.k8s.aws/resources", "", 1),
		rig.Object("example.org/v1", "Gadget", "gadget", ""),
		rig.Object("v1", "LimitRange", "restricted", ""))
	c.Delete("CustomResourceDefinition.apiextensions.k8s.io/gadgets.example.org")
	c.Delete("LimitRange/shop/restricted")
	c.When(rig.Gone, "CustomResourceDefinition.apiextensions.k8s.io/gadgets.example.org")
	c.rewrite(record(app, 1), "policy/v1", "policy/v1beta1", "networking.k8s.io/v1", "extensions/v1beta1",
		`v1\nkind: LimitRange`, `policy/v1beta1\nkind: PodSecurityPolicy`)

	c.succeeds(only(app))

	c.assertLeft()
}

func TestShapesOfRealCharts(t *testing.T) {
	c := lease(t)
	require.NoError(t, c.EnsureNamespace(t.Context(), "elsewhere"))
	c.InstallYAML("shop/shapes", "", "# only a comment",
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}\n- {apiVersion: v1, kind: Secret, metadata: {name: listed}}",
		"apiVersion: v1\nkind: ConfigMapList\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: typed}}",
		rig.ConfigMap("elsewhere/far"), rig.ClusterRole("shop/scoped-by-mistake", "[]"))

	noise := make([]byte, 520_000)
	_, _ = rand.Read(noise)
	c.Install("shop/large", c.Chart(map[string]string{"templates/all.yaml": rig.ConfigMap("large"), "noise.bin": string(noise)}))
	large, err := c.Get(t.Context(), record("shop/large", 1))
	require.NoError(t, err)
	require.Greater(t, len(large.Object["data"].(map[string]any)["release"].(string))*3/4, 690_000)

	revised := c.Chart(map[string]string{"templates/all.yaml": rig.ConfigMap(`"revision-{{ .Release.Revision }}"`)})
	for range 11 {
		require.NoError(t, c.Cluster.Install(t.Context(), rig.Release{ID: "shop/revised", Chart: revised}))
	}
	c.Install("one/twin", "app")
	c.Install("two/twin", "app")
	c.InstallRelease(rig.Release{ID: "shop/plain", Chart: "app", Env: []string{"HELM_DRIVER=configmap"}})
	c.InstallRelease(rig.Release{ID: "shop/four", Chart: "app", Tool: "helm4"})
	c.InstallYAML("shop/history", rig.ConfigMap("history"), rig.Job("never", rig.Pod{Image: "hook"}, hook("pre-delete")))
	_, err = c.Command(t.Context(), "helm", nil, "uninstall", "history", "-n", "shop", "--keep-history", "--no-hooks")
	require.NoError(t, err)
	c.Break("hook")

	c.succeeds(only("one/twin"))
	assert.True(t, c.Installed("two/twin") && c.Intact("Deployment.apps/two/twin"))

	assert.Len(t, c.succeeds(all).Removed, 7)
	c.assertLeft()
}
