package kuberig

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

// Every test of order rests on this: without its controller's pod, an object really is stranded.
func TestAStandInWorksOnlyWhileItsPodRuns(t *testing.T) {
	const early, late = "Ingress.networking.k8s.io/shop/early", "Ingress.networking.k8s.io/shop/late"
	c := Lease(t)
	c.Install("kube-system/lb", "load-balancer-controller")
	c.Install("shop/early", "app", "ingress=true")
	c.Install("shop/late", "app", "ingress=true")

	c.Delete(early)
	c.When(Gone, early)

	_, err := c.Command(t.Context(), "helm", nil, "uninstall", "lb", "-n", "kube-system", "--wait", "--cascade=foreground")
	require.NoError(t, err)
	output, err := c.Command(t.Context(), "helm", nil, "uninstall", "late", "-n", "shop", "--wait", "--timeout=1s")
	assert.Error(t, err, output)
	assert.True(t, c.Exists(late))

	require.NoError(t, c.Reset(t.Context()))
	assert.Empty(t, c.Contents())
}

// Tests share clusters, and two of them may give one kind different scopes. A collector that remembered
// the first scope would take the second test's objects for gone: it would never finish their foreground
// deletes, and would delete what they own.
func TestTheGarbageCollectorForgetsTheKindsOfAnEarlierTest(t *testing.T) {
	c := Lease(t)
	c.Apply(CRD("Gadget.example.org", "Cluster"), Object("example.org/v1", "Gadget", "gadget", ""))
	require.NoError(t, c.RestartManager(t.Context()))
	require.NoError(t, c.Reset(t.Context()))

	c.Apply(CRD("Gadget.example.org", "Namespaced"), Object("example.org/v1", "Gadget", "default/gadget", ""))
	gadget, err := c.Get(t.Context(), "Gadget.example.org/default/gadget")
	require.NoError(t, err)
	// An absent owner makes the collector look up the others.
	const absent = "{apiVersion: v1, kind: Secret, name: absent, uid: absent}"
	c.Apply(ConfigMap("default/owned", fmt.Sprintf("ownerReferences: [%s, {apiVersion: example.org/v1, kind: Gadget, name: gadget, uid: %s}]", absent, gadget.GetUID())))
	c.Apply(ConfigMap("default/abandoned", "ownerReferences: ["+absent+"]"))

	c.When(Gone, "ConfigMap/default/abandoned")
	assert.True(t, c.Intact("ConfigMap/default/owned"), "one of its owners is there")
}
