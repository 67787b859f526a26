package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/override"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

func TestOnASharedClusterNothingOutsideTheSelectionChanges(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install("shop/theirs", "app", "ingress=true", "database=true")
	c.Apply(rig.Ingress("shop/by-hand"))
	theirs := c.Contents()
	c.Install(app, "app", "ingress=true")
	c.InstallYAML("shop/spaces", rig.Namespace("team"), rig.CRD("Gadget.example.org", "Cluster"), granted("shop/spaces", "argo", everything))
	c.Apply(rig.ConfigMap("team/notes"), rig.Object("example.org/v1", "Gadget", "theirs", ""))

	r := c.succeeds(only(app, "shop/spaces"))

	after := c.Contents()
	for name, before := range theirs {
		assert.Equal(t, before.UID, after[name].UID, name)
		assert.Equal(t, before.Generation, after[name].Generation, name)
		assert.Equal(t, before.Annotations, after[name].Annotations, name)
		assert.Nil(t, after[name].DeletionTimestamp, name)
	}
	assert.True(t, c.Intact("ConfigMap/team/notes") && c.Intact("Gadget.example.org/theirs"))
	assertNote(t, r.Notes, report.Kept, "Namespace team", "would also delete ConfigMap team/notes")
	assertNote(t, r.Notes, report.Kept, "CustomResourceDefinition gadgets.example.org", "would also delete Gadget theirs")
}

func TestWhateverIsKnownToBlockIsRefusedBeforeTheFirstDelete(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	c.Install("shop/theirs", "app", "ingress=true")
	c.Apply(rig.Ingress("shop/one"), rig.Ingress("shop/two"))

	r := c.refuses(report.StrayBlocks, only(lb, app, "shop/theirs"))
	assert.Equal(t, "Ingress shop/one", r.Causes[0].Object)
	assert.Equal(t, []string{"Ingress shop/two"}, r.Causes[0].Others)

	r = c.refuses(report.StrayBlocks, only(lb, app))
	require.Len(t, r.Causes, 2, "every refusal is given at once")
	assert.Equal(t, report.OutOfScopeBlocks, r.Causes[1].Code)

	c.refuses(report.OutOfScopeBlocks, all, set("Exclude", "shop/theirs"))
	c.refuses(report.NamespaceUnclear, list(chartlist.Entry{Name: "app"}))

	c.Patch(appRoute, `{"metadata":{"annotations":{"alb.ingress.kubernetes.io/load-balancer-attributes":"idle_timeout.timeout_seconds=60, deletion_protection.enabled=true"}}}`)
	c.refuses(report.DeletionProtected, all)

	r = c.succeeds(all, overriding(override.Set{SkipReleases: []ident.Release{app}}))
	assert.ElementsMatch(t, []ident.Release{lb, "shop/theirs"}, removed(r), "a skipped release is in nobody's way")
	assert.True(t, c.Intact(appRoute))
}

func TestNodesAndWhatEKSManagesAreNeverDeleted(t *testing.T) {
	c := lease(t)
	const byEKS = "labels: {app.kubernetes.io/managed-by: eks}"
	c.Install(lb, "load-balancer-controller")
	c.InstallYAML(operator, granted(operator, "agent", `[{apiGroups: [""], resources: [nodes, namespaces], verbs: [update]}]`),
		rig.Object("v1", "Node", "listed", ""), rig.ConfigMap("taken-over"))
	c.Patch("ConfigMap/ops/taken-over", `{"metadata":{"labels":{"app.kubernetes.io/managed-by":"EKS"}}}`)
	c.Apply(rig.Object("v1", "Node", "worker", "", held), rig.ConfigMap("kube-system/addon", byEKS), rig.Namespace("guarded", held))
	c.Apply(rig.Ingress("kube-system/of-addon", c.ownedBy("ConfigMap/kube-system/addon", "v1")), rig.Ingress("kube-system/of-node", c.ownedBy("Node/worker", "v1")))

	c.succeeds(all, set("Data", "delete"))

	c.assertLeft("Node/worker", "Node/listed", "ConfigMap/ops/taken-over", "ConfigMap/kube-system/addon",
		"Ingress.networking.k8s.io/kube-system/of-addon", "Ingress.networking.k8s.io/kube-system/of-node")
	assert.True(t, c.Intact("Node/worker") && c.Intact("Namespace/guarded"))
}

func TestANamespaceThatHeldALaterReleaseGoesInTheEnd(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.Namespace("edge"), rig.Ingress("app"))
	c.Install("edge/lb", "load-balancer-controller")

	r := c.succeeds(all)

	c.AssertOrder(appRoute, "Deployment.apps/edge/lb", record("edge/lb", 1), "Namespace/edge")
	assert.NotContains(t, r.Text(), "Kept on purpose")
}

func TestASnapshotsCostDoesNotGrowWithReleasesTimesObjects(t *testing.T) {
	c := lease(t)
	var requests atomic.Int32
	count := through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		requests.Add(1)
		if strings.HasSuffix(r.URL.Path, "/secrets") || strings.HasSuffix(r.URL.Path, "/configmaps") {
			assert.Contains(t, r.Header.Get("Accept"), "PartialObjectMetadataList")
			assert.NotEmpty(t, r.URL.Query().Get("limit"))
		}
		return next.RoundTrip(r)
	})
	c.plan(all, count)
	empty := requests.Swap(0)

	for i := range 3 {
		c.InstallYAML(ident.NewRelease("shop", fmt.Sprint("r", i)), `{{ range until 400 }}
---
`+rig.ConfigMap(`"{{ $.Release.Name }}-{{ . }}"`)+"{{ end }}")
	}
	assert.Len(t, c.plan(all, count).Releases, 3)

	assert.Equal(t, empty+3+1, requests.Load(), "one more for each record, and one for a second page")
}

func TestTwoHundredStuckObjectsStillMakeAReasonThatFits(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, "{{ range until 200 }}\n---\n"+rig.ConfigMap(`"`+strings.Repeat("long-", 40)+`{{ . }}"`, held)+"{{ end }}")

	r := c.fails(report.FinalizerStuck, all, stuck(app, "ConfigMap"))

	assert.LessOrEqual(t, report.JSONSize(r.Reason()), report.MaxReason)
	assert.True(t, strings.HasPrefix(r.Reason(), "FinalizerStuck: ConfigMap shop/long-"))
	assert.Contains(t, r.Reason(), "and 198 more")
}
