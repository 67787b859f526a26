package e2e

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// Most tests use two releases: a load balancer controller, and a shop whose Ingress needs it.
const (
	balancer ident.Release = "kube-system/balancer"
	shop     ident.Release = "shop/store"

	balancerPods = "Deployment.apps/kube-system/balancer"
	shopIngress  = "Ingress.networking.k8s.io/shop/store"
	finalizer    = "ingress.k8s.aws/resources"
)

// installShop installs both, with the marker in the shop's values and its Secret, and waits for its load balancer.
func (s *scenario) installShop() {
	s.t.Helper()
	s.Install(balancer, "load-balancer-controller")
	s.Install(shop, "app", "ingress=true", "password="+marker)
	s.awaitLoadBalancers(1)
}

func (s *scenario) awaitLoadBalancers(want int) {
	s.t.Helper()
	s.Eventually("the load balancers", func(ctx context.Context) error {
		found, err := s.balancers.Load().All(ctx)
		if err == nil && len(found.LoadBalancers) != want {
			err = fmt.Errorf("there are %d, not %d", len(found.LoadBalancers), want)
		}
		return err
	})
}

// inAWS is what the cluster's load balancer controller has there.
func (s *scenario) inAWS() stackrig.Resources {
	s.t.Helper()
	found, err := s.balancers.Load().All(s.t.Context())
	require.NoError(s.t, err)
	return found
}

// assertShopWent checks that both are gone, in the right order, with nothing left in AWS.
func (s *scenario) assertShopWent() {
	s.t.Helper()
	s.AssertOrder(shopIngress, balancerPods)
	s.assertClean()
	require.Zero(s.t, s.inAWS())
}
