package e2e

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// The event is the one that the teardown resource of AWS's Global Capacity Orchestrator sends.
// With none of the construct's choices in it, the scope is the list and the drain is the full one.
func TestTheReferencesEventAndChartListLeaveACleanCluster(t *testing.T) {
	s := begin(t)
	entries, _, err := chartlist.ReadFile("testdata/reference-charts.yaml")
	require.NoError(t, err)
	require.Len(t, entries, 20)
	// One disabled chart was installed before it was disabled, and the other never was.
	entries = entries[:19]
	var enabled []string
	for _, entry := range entries {
		if entry.Name != "yunikorn" {
			enabled = append(enabled, entry.Name)
		}
	}
	s.deploy(s.template(reference).Set("Scope", nil).Set("Drain", nil).Set("OwnsCluster", nil).
		Set("EnabledCharts", enabled).
		Set("Charts", `{"keda":{"values":{"replicas":2,"token":"`+marker+`"}},"mlflow":{"enabled":true}}`).
		Set("KedaOperatorRoleArn", "arn:aws:iam::123456789012:role/keda").
		Set("Quiesce", []string{"gco-system/health-monitor"}).Set("Strays", "delete").Set("InFlightSeconds", 2))

	charts := map[string]string{"aws-load-balancer-controller": "load-balancer-controller", "cert-manager": "cert-manager", "kuberay-operator": "operator"}
	values := map[string][]string{"kube-prometheus-stack": {"ingress=true", "certificate=true"}, "mlflow": {"loadBalancer=true", "widget=true"}}
	var installed []ident.Release
	for _, entry := range entries {
		id := ident.NewRelease(entry.Namespace, entry.Name)
		s.Install(id, cmp.Or(charts[entry.Name], "app"), values[entry.Name]...)
		installed = append(installed, id)
	}
	s.Apply(kuberig.Namespace("gco-system"), kuberig.Ingress("gco-system/gateway"),
		kuberig.Deployment("gco-system/health-monitor", kuberig.Pod{Image: "registry.invalid/health-monitor"}))
	s.awaitLoadBalancers(3)
	hostname := s.publishHostname()
	accelerator := s.accelerator(0)

	result := s.destroy()

	slices.Reverse(installed)
	assert.Equal(t, installed, removed(result))
	s.AssertOrder("Ingress.networking.k8s.io/gco-system/gateway", "Deployment.apps/kube-system/aws-load-balancer-controller")
	s.assertClean("Deployment.apps/gco-system/", "ReplicaSet.apps/gco-system/")
	monitor, err := s.Client.AppsV1().Deployments("gco-system").Get(t.Context(), "health-monitor", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Zero(t, *monitor.Spec.Replicas)
	assert.Zero(t, s.inAWS())
	assert.True(t, accelerator.Drained())
	assert.False(t, hostname())
	assert.Contains(t, s.lastTeardown().States(), "Wait for installs")
}
