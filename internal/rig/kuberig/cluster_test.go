package kuberig

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Tests share clusters, and two of them may give one kind different scopes.
func TestTheGarbageCollectorForgetsTheKindsOfAnEarlierTest(t *testing.T) {
	const gadget = "Gadget.example.org/default/gadget"
	c := Lease(t)
	c.Apply(CRD("Gadget.example.org", "Cluster"), Object("example.org/v1", "Gadget", "gadget", ""))
	require.NoError(t, c.RestartManager(t.Context()))
	require.NoError(t, c.Reset(t.Context()))

	c.Apply(CRD("Gadget.example.org", "Namespaced"), Object("example.org/v1", "Gadget", "default/gadget", ""))
	gadgets, name, err := c.Resource(gadget)
	require.NoError(t, err)
	require.NoError(t, gadgets.Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))

	c.When(Gone, gadget)
}
