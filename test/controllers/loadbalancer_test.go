//go:build controllers

package controllers

import (
	"context"
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

const store ident.Release = "shop/store"

const storeIngress = "Ingress.networking.k8s.io/shop/store"

func (w *world) installStore(annotations ...string) {
	w.t.Helper()
	w.InstallYAML(store, web("store", ""), ingress("store", "alb", annotations...))
}

// Every test here rests on this: in the wrong order, a load balancer really is stranded.
func TestUninstallingTheControllerFirstStrandsALoadBalancer(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.installStore()
		w.awaitLoadBalancer(1)

		_, err := w.Command(t.Context(), "helm", nil, "uninstall", balancer.Name(), "-n", balancer.Namespace(), "--wait", "--cascade=foreground")
		require.NoError(t, err)
		_, err = w.Command(t.Context(), "helm", nil, "uninstall", store.Name(), "-n", store.Namespace(), "--wait", "--timeout=3s")

		assert.Error(t, err)
		assert.True(t, w.Exists(storeIngress))
		assert.Len(t, w.inAWS().LoadBalancers, 1)
	})
}

func TestAnIngressGoesWithAllThatItHasInAWS(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.installStore()
		w.awaitLoadBalancer(1)
		require.Len(t, w.inAWS().SecurityGroups, 2, "its own, and the one that all load balancers share")
		bindings := w.named("TargetGroupBinding.")
		require.Len(t, bindings, 1)

		output := w.tearDown("--all")

		w.requireNothingLeft()
		// The binding has no owner, but the controller removes it with its Ingress.
		assert.NotRegexp(t, path.Base(bindings[0])+".*(stay|kept|left)", output)
		assert.NotContains(t, output, "Kept on purpose")
	})
}

func TestAGroupsLoadBalancerStaysUntilItsLastReleaseGoes(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.installStore("group.name: public")
		w.InstallYAML("news/blog", web("blog", ""), ingress("blog", "alb", "group.name: public"))
		w.InstallYAML("news/forum", web("forum", ""), ingress("forum", "alb", "group.name: public"))
		w.awaitLoadBalancer(3)
		shared := w.inAWS().LoadBalancers

		w.tearDown(string(store))

		assert.False(t, w.Exists(storeIngress))
		assert.Equal(t, shared, w.inAWS().LoadBalancers)
		assert.Len(t, w.inAWS().TargetGroups, 2)

		w.tearDown("--all")

		w.requireNothingLeft()
	})
}

// The controller lets a member go only if the rest still make a valid load balancer. The dashboard redirects to the
// store's listener, yet its release has to go last, because it holds the IngressClass.
func TestAGroupWhoseMembersNeedEachOtherGoesAsOne(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.InstallYAML("platform/platform", kuberig.Object("networking.k8s.io/v1", "IngressClass", "public", "spec: {controller: ingress.k8s.aws/alb}"),
			web("dashboard", ""), ingress("dashboard", "public", "group.name: public", "ssl-redirect: '443'"))
		w.InstallYAML(store, web("store", ""),
			ingress("store", "public", "group.name: public", `listen-ports: '[{"HTTPS": 443}]'`, "certificate-arn: '"+w.certificate()+"'"))
		w.awaitLoadBalancer(1) // the dashboard has only a redirect, and so no target group

		w.tearDown("--all")

		w.requireNothingLeft()
	})
}

// The chart's webhook gives the Service its class, so the release's manifest does not show whose it is.
func TestAServiceGoesWithItsNetworkLoadBalancer(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.InstallYAML(store, web("store", ""),
			kuberig.Object("v1", "Service", "public", "spec: {type: LoadBalancer, selector: {app: store}, ports: [{port: 80}]}"))
		w.awaitLoadBalancer(1)

		w.tearDown("--all")

		w.requireNothingLeft()
	})
}

// installGateway installs a Gateway whose load balancer has these attributes, and a route to it in another release.
func (w *world) installGateway(attributes string) {
	w.t.Helper()
	const gatewayAPI = "gateway.networking.k8s.io/v1"
	w.applyGatewayAPI()
	w.installLoadBalancerController()
	w.InstallYAML("edge/edge",
		kuberig.Object(gatewayAPI, "GatewayClass", "alb", "spec: {controllerName: gateway.k8s.aws/alb}"),
		kuberig.Object("gateway.k8s.aws/v1beta1", "LoadBalancerConfiguration", "settings", "spec: {loadBalancerAttributes: ["+attributes+"]}"),
		kuberig.Object(gatewayAPI, "Gateway", "front", `spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: settings}}
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]`))
	w.InstallYAML(store, web("store", ""),
		kuberig.Object(gatewayAPI, "HTTPRoute", "store", "spec: {parentRefs: [{name: front, namespace: edge}], rules: [{backendRefs: [{name: store, port: 80}]}]}"))
	w.awaitLoadBalancer(1)
}

func TestAGatewayGoesWithItsClassAndItsConfiguration(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installGateway("")

		w.tearDown("--all")

		w.requireNothingLeft()
	})
}

// A Gateway's protection is in the LoadBalancerConfiguration that it names. Once deleted, it could never go.
func TestAProtectedGatewayIsRefused(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installGateway("{key: deletion_protection.enabled, value: 'true'}")
		w.awaitProtection("true")
		w.byKubeconfig = true

		output := w.requireRefusal()

		assert.Contains(t, output, report.DeletionProtected)
		assert.Contains(t, output, "LoadBalancerConfiguration edge/settings")
	})
}

func TestAProtectedIngressIsRefusedUntilItsProtectionIsLifted(t *testing.T) {
	const protection = "load-balancer-attributes: deletion_protection.enabled="
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.installStore(protection + "true")
		w.awaitLoadBalancer(1)
		w.awaitProtection("true")

		assert.Contains(t, w.requireRefusal(), report.DeletionProtected)

		w.installStore(protection + "false")
		w.awaitProtection("false")
		w.tearDown("--all")

		w.requireNothingLeft()
	})
}

// failWhileTheControllerIsDown kills it, runs a teardown that must fail and harm nothing, and restarts it.
func (w *world) failWhileTheControllerIsDown() {
	w.t.Helper()
	const pods = "Deployment.apps/kube-system/aws-load-balancer-controller"
	w.Break(kuberig.LoadBalancerImage)
	w.Eventually("the controller to be down", func(ctx context.Context) error {
		deployment, err := w.Client.AppsV1().Deployments(balancer.Namespace()).Get(ctx, balancer.Name(), metav1.GetOptions{})
		if err == nil && deployment.Status.ReadyReplicas > 0 {
			err = fmt.Errorf("%d pods are ready", deployment.Status.ReadyReplicas)
		}
		return err
	})

	output := w.helmTeardown(1, "run", "--yes", "--all", "--release-timeout", "8s")

	assert.Contains(w.t, output, report.FinalizerStuck)
	assert.Contains(w.t, output, "Ingress shop/store")
	assert.True(w.t, w.Intact(pods))
	assert.Len(w.t, w.inAWS().LoadBalancers, 1)
	w.Repair(kuberig.LoadBalancerImage)
}

// A controller that has been restarted no longer knows the security group that all its load balancers share,
// so the teardown has to delete that.
func TestATeardownResumesOnceADeadControllerIsRestarted(t *testing.T) {
	withAWS(t, func(w *world) {
		w.installLoadBalancerController()
		w.installStore()
		w.awaitLoadBalancer(1)
		require.Len(t, w.securityGroups("group-name", "k8s-traffic-*"), 1)
		w.failWhileTheControllerIsDown()

		w.tearDown("--all")

		w.requireNothingLeft()
	})
}
