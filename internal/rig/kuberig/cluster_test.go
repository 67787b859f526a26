package kuberig

import (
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
