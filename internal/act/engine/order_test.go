package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const (
	operator     = ident.Release("ops/operator")
	operatorPods = "Deployment.apps/ops/operator"
	cleanup      = "finalizers: [example.com/cleanup]"
	slowly       = "annotations: {rig.test/finalize-after: 500ms}"
)

func widget(name string, metadata ...string) string {
	return rig.Object("example.com/v1", "Widget", name, "", metadata...)
}

// granted writes a workload of the stand-in operator whose ServiceAccount has the given RBAC rules.
func granted(id ident.Release, image, rules string) string {
	name := id.Name()
	return rig.Stream(rig.Object("v1", "ServiceAccount", name, ""), rig.ClusterRole(name, rules),
		rig.ClusterRoleBinding(name, fmt.Sprintf("{kind: ServiceAccount, name: %s, namespace: %s}", name, id.Namespace())),
		rig.Deployment(name, rig.Pod{Image: image, Spec: "serviceAccountName: " + name}))
}

func (c cluster) ownedBy(exact, apiVersion string) string {
	o, err := c.Get(c.T.Context(), exact)
	require.NoError(c.T, err)
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, o.GetKind(), o.GetName(), o.GetUID())
}

func edges(p plan.Plan) (found []string) {
	for _, edge := range p.Edges {
		found = append(found, fmt.Sprintf("%s > %s", edge.From.Name(), edge.To.Name()))
	}
	return found
}

func TestLoadBalancersGoBeforeTheirControllerDeclaredOrNot(t *testing.T) {
	c := lease(t)
	const gateway = "Gateway.gateway.networking.k8s.io/shop/edge"
	c.Run(rig.Controller{Image: rig.LoadBalancerImage, Resource: rig.Resource("gateway.networking.k8s.io", "v1", "gateways"), Finalizer: "gateway.k8s.aws/alb"})
	c.Apply(rig.CRD("Gateway.gateway.networking.k8s.io", "Namespaced", "annotations: {api-approved.kubernetes.io: unapproved}"))
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true", "loadBalancer=true", "finalizeAfter=500ms")
	c.InstallYAML("shop/edge", rig.Object("gateway.networking.k8s.io/v1", "Gateway", "edge", "", slowly, "finalizers: [gateway.k8s.aws/alb]"))

	// The list has the controller last, so it would go first.
	r := c.succeeds(list(chartlist.Entry{Name: "edge", Namespace: "shop"}, chartlist.Entry{Name: "app", Namespace: "shop"}, chartlist.Entry{Name: "lb", Namespace: "kube-system"}))

	c.AssertOrder(appRoute, "Deployment.apps/shop/app", gateway, lbPods)
	c.AssertOrder("Service/shop/app", lbPods)
	assertNote(t, r.Notes, report.Warning, "Release kube-system/lb", "to break a cycle")
}

func TestAStuckAppKeepsItsControllerInstalledAndSaysWhy(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	c.Install("shop/metrics", "app")
	c.Break(rig.LoadBalancerImage)
	c.Eventually("unready pods", func(ctx context.Context) error {
		if o, err := c.Get(ctx, lbPods); err != nil || o.Object["status"].(map[string]any)["readyReplicas"] != nil {
			return fmt.Errorf("still ready: %w", err)
		}
		return nil
	})
	ingress, err := c.Get(t.Context(), appRoute)
	require.NoError(t, err)
	for i, message := range []string{"older", `AccessDenied: not authorized\e[2J\nto delete`} {
		require.NoError(t, c.Cluster.Apply(t.Context(), rig.Object("v1", "Event", fmt.Sprint("shop/event-", i), fmt.Sprintf(
			"type: Warning\nreason: FailedDeployModel\nmessage: \"%s\"\nlastTimestamp: 2026-01-0%dT00:00:00Z\ninvolvedObject: {kind: Ingress, namespace: shop, name: app, uid: %s}",
			message, i+1, ingress.GetUID()))))
	}

	r := c.fails(report.FinalizerStuck, all, stuck(app, "Ingress shop/app"))

	assert.Equal(t, `FinalizerStuck: Ingress shop/app (release shop/app) has been deleting for 10m.
It is held by ingress.k8s.aws/resources, served by kube-system/lb (0/2 ready).
Latest warning: FailedDeployModel: AccessDenied: not authorized [2J to delete
1 of 3 releases removed. Held back: lb.
Next: repair that controller and run this again.`, r.Reason())
	assert.True(t, c.Intact(lbPods) && c.Intact("Deployment.apps/shop/app"))

	c.Repair(rig.LoadBalancerImage)
	c.succeeds(all)
	c.assertLeft()
}

func TestAnUnknownOperatorIsFoundByItsCRDOrItsGrant(t *testing.T) {
	grant := `[{apiGroups: [example.com], resources: [widgets], verbs: [get, update]}]`
	pods := rig.Deployment("operator", rig.Pod{Image: rig.OperatorImage})
	crd := rig.CRD("Widget.example.com", "Namespaced")
	for name, install := range map[string]func(cluster){
		"CRD in crds":      func(c cluster) { c.Install(operator, "operator") },
		"CRD in templates": func(c cluster) { c.InstallYAML(operator, crd, pods) },
		"CRD in a subchart": func(c cluster) {
			c.Install(operator, c.Chart(map[string]string{
				"templates/all.yaml": granted(operator, rig.OperatorImage, grant), "charts/sub/crds/widget.yaml": crd,
				"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
			}))
		},
		"CRD in a chart of its own": func(c cluster) {
			c.InstallYAML("ops/crds", crd)
			c.InstallYAML(operator, granted(operator, rig.OperatorImage, grant))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := lease(t)
			install(c)
			c.Apply(widget("ops/by-hand", cleanup, slowly))
			c.Install(app, "app", "widget=true", "finalizeAfter=500ms")

			r := c.succeeds(all)

			c.AssertOrder("Widget.example.com/shop/app", operatorPods)
			c.AssertOrder("Widget.example.com/ops/by-hand", operatorPods)
			assertNote(t, r.Notes, report.Changed, "Widget ops/by-hand", "in no release")
			c.assertLeft()
		})
	}
}

func TestOfSeveralPossibleOperatorsAllStay(t *testing.T) {
	c := lease(t)
	grant := `[{apiGroups: [example.com], resources: [widgets], verbs: [update]}]`
	c.Apply(rig.CRD("Widget.example.com", "Namespaced"))
	c.InstallYAML(operator, granted(operator, rig.OperatorImage, grant))
	c.InstallYAML("ops/rival", granted("ops/rival", "rival", grant))
	c.Apply(widget("ops/by-hand", cleanup, slowly))

	c.refuses(report.OutOfScopeBlocks, only("ops/rival"), set("Strays", "delete"))

	c.succeeds(all)
	c.AssertOrder("Widget.example.com/ops/by-hand", operatorPods)
	c.AssertOrder("Widget.example.com/ops/by-hand", "Deployment.apps/ops/rival")
}

func TestAResourceGoesBeforeTheOperatorAndCRDInItsOwnChart(t *testing.T) {
	c := lease(t)
	base := rig.Stream(rig.CRD("Widget.example.com", "Namespaced"), rig.Deployment("operator", rig.Pod{Image: rig.OperatorImage}))
	c.InstallYAML(operator, base)
	c.InstallYAML(operator, base, widget("own", cleanup, slowly))
	c.Apply(widget("ops/child", cleanup, slowly, c.ownedBy("Widget.example.com/ops/own", "example.com/v1")))

	c.succeeds(only(operator))

	c.AssertOrder("Widget.example.com/ops/own", "Widget.example.com/ops/child", operatorPods)
	c.AssertOrder("Widget.example.com/ops/child", "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com")
}

func TestAStrayGoesByWayOfItsTopmostOwner(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.InstallYAML(app, rig.ConfigMap("held"))
	c.Apply(rig.ConfigMap("shop/top"))
	c.Apply(rig.ConfigMap("shop/middle", c.ownedBy("ConfigMap/shop/top", "v1")))
	c.Apply(rig.Ingress("shop/stray", c.ownedBy("ConfigMap/shop/middle", "v1")), rig.Ingress("shop/made", slowly, c.ownedBy("ConfigMap/shop/held", "v1")),
		rig.Object("elbv2.k8s.aws/v1", "TargetGroupBinding", "shop/derived", "", "labels: {ingress.k8s.aws/stack-name: made}", "finalizers: [elbv2.k8s.aws/resources]"))

	p := c.plan(all)
	require.Len(t, p.Removals, 1, "what a release's object owns, and what the controller made, are no strays")
	assert.Equal(t, "ConfigMap shop/top", p.Removals[0].Object.String())
	assert.Equal(t, []string{"app > lb"}, edges(p))

	c.succeeds(all)
	c.AssertOrder("ConfigMap/shop/top", "Ingress.networking.k8s.io/shop/stray", lbPods)
	c.AssertOrder("Ingress.networking.k8s.io/shop/made", lbPods)
}

func TestReleasesThatNeedEachOtherBothFinish(t *testing.T) {
	c := lease(t)
	c.Install(operator, c.Chart(map[string]string{
		"crds/widget.yaml":   rig.CRD("Widget.example.com", "Namespaced"),
		"templates/all.yaml": rig.Stream(rig.Deployment("operator", rig.Pod{Image: rig.OperatorImage}), rig.Ingress("console", slowly)),
	}))
	c.InstallYAML(lb, rig.Deployment("lb", rig.Pod{Image: rig.LoadBalancerImage}), widget("monitor", cleanup, slowly))

	r := c.succeeds(all)

	c.AssertOrder("Ingress.networking.k8s.io/ops/console", lbPods)
	c.AssertOrder("Widget.example.com/kube-system/monitor", operatorPods)
	assertNote(t, r.Notes, report.Warning, "Release", "to break a cycle")
}

func TestAWebhookGoesAfterItsClientsAndTakesItsRegistrationsAlong(t *testing.T) {
	c := lease(t)
	const policy, service = ident.Release("policy/engine"), "namespace: policy, name: engine"
	c.InstallYAML(policy, rig.Deployment("engine", rig.Pod{Image: "engine"}), rig.Service("engine"))
	c.InstallYAML(app, rig.ConfigMap("app"), rig.Deployment("app", rig.Pod{Image: "app", Annotations: "rig.test/stop-after: 500ms"}))
	c.InstallYAML("other/unrelated", rig.Service("unrelated"))
	// No webhook can answer on the rig, so this one must be allowed to fail.
	c.Apply(webhook("run-time", service, "configmaps", "Ignore"), webhook("foreign", "namespace: policy, name: another", "configmaps", "Ignore"))

	assert.Equal(t, []string{"app > engine"}, edges(c.plan(all)))
	r := c.succeeds(all)

	c.AssertOrder(record(app, 1), "ValidatingWebhookConfiguration.admissionregistration.k8s.io/run-time", "Service/policy/engine")
	assertNote(t, r.Notes, report.Changed, "ValidatingWebhookConfiguration run-time", "in no manifest")
	c.assertLeft("ValidatingWebhookConfiguration.admissionregistration.k8s.io/foreign")
}

func TestOtherEvidenceOrdersButNeverBlocks(t *testing.T) {
	c := lease(t)
	c.Install("infra/certs", "cert-manager")
	c.InstallYAML("infra/nginx", rig.Object("networking.k8s.io/v1", "IngressClass", "nginx", "spec: {controller: k8s.io/ingress-nginx}"),
		rig.Object("storage.k8s.io/v1", "StorageClass", "local", "provisioner: example.org/local"))
	c.InstallYAML("infra/spaces", rig.Namespace("team"))
	c.InstallYAML("infra/metrics", rig.Service("metrics"))
	c.Install(app, "app", "certificate=true")
	c.InstallYAML("shop/web", rig.Object("networking.k8s.io/v1", "Ingress", "web", "spec: {ingressClassName: nginx, defaultBackend: {service: {name: a, port: {number: 1}}}}"))
	c.InstallYAML("shop/disk", strings.Replace(rig.Claim("disk"), "spec: {", "spec: {storageClassName: local, ", 1))
	c.InstallYAML("team/tenant", rig.ConfigMap("tenant"))
	c.InstallYAML("shop/gauge", rig.ConfigMap("gauge"))
	c.rewrite(record("shop/gauge", 1), `v1\nkind: ConfigMap`, `metrics.example.org/v1\nkind: Gauge`)
	c.Apply(apiService("metrics.example.org", "namespace: infra, name: metrics"))
	c.untilPlanned("v1.metrics.example.org")

	p := c.plan(all)
	assert.ElementsMatch(t, []string{"app > certs", "web > nginx", "disk > nginx", "tenant > spaces", "gauge > metrics"}, edges(p))
	for _, edge := range p.Edges {
		assert.Contains(t, edge.Reason, edge.From.Name(), "each reason names the object")
	}

	c.succeeds(only("infra/certs", "infra/nginx", "infra/metrics"))
	assert.True(t, c.Intact("Certificate.cert-manager.io/shop/app"))
	assert.False(t, c.Exists("APIService.apiregistration.k8s.io/v1.metrics.example.org"))
}

func TestAnInstallThatFinishesLateIsCaught(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	install := func(id ident.Release, set ...string) func(*attempt) {
		return func(*attempt) {
			assert.NoError(t, c.Cluster.Install(t.Context(), rig.Release{ID: id, Chart: "app", Set: set}))
		}
	}

	r := c.succeeds(all,
		when(app, string(workflow.Removed), install("shop/late", "ingress=true")), // found by the controller's first step
		when(lb, string(workflow.Removed), install("shop/later")))                 // found by the closing look

	assert.Equal(t, []ident.Release{app, "shop/late", lb, "shop/later"}, removed(r))
	c.AssertOrder("Ingress.networking.k8s.io/shop/late", lbPods)
	c.assertLeft()
}

func TestLoadBalancersWaitForTheAcceleratorAndOthersDoNot(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	c.Install("shop/plain", "app")
	pendingUntilPlainIsGone := func(ctx context.Context, s *workflow.State) (err error) {
		assert.True(t, c.Intact(appRoute))
		s.Cloud.AcceleratorPending, err = c.Cluster.Installed(ctx, "shop/plain")
		s.Go(workflow.Advance)
		return err
	}
	accelerator := func(a *attempt) {
		a.cloud = engine.CloudSteps{workflow.Deregister: pendingUntilPlainIsGone, workflow.CheckAccelerator: pendingUntilPlainIsGone}
	}

	assert.Equal(t, []ident.Release{"shop/plain", app, lb}, removed(c.succeeds(all, accelerator)))
}

func TestQuiesceStopsPodsBeforeAnyReleaseGoes(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"))
	c.Apply(rig.Deployment("shop/monitor", rig.Pod{Image: "monitor", Annotations: "rig.test/stop-after: 500ms"}))

	r := c.succeeds(only(app), set("Quiesce", "shop/monitor, shop/missing"))

	assertNote(t, r.Notes, report.Warning, "Deployment shop/missing", "not there")
	c.AssertOrder(c.creations("Pod/shop/monitor")[0], "ConfigMap/shop/app")
	assert.True(t, c.Intact("Deployment.apps/shop/monitor"))
	assertNote(t, r.Notes, report.Changed, "Deployment shop/monitor", "scaled to zero")
}

func TestAClassOutlivesItsLoadBalancers(t *testing.T) {
	c := lease(t)
	const params = "IngressClassParams.elbv2.k8s.aws/internal"
	c.Install(lb, "load-balancer-controller")
	c.Apply(strings.ReplaceAll(rig.CRD("IngressClassParams.elbv2.k8s.aws", "Cluster"), "paramss", "params"))
	ingress := func(name string) string {
		return strings.Replace(rig.Ingress(name, slowly), "spec: {", "spec: {ingressClassName: internal, ", 1)
	}
	c.InstallYAML(app, ingress("app"), rig.Object("elbv2.k8s.aws/v1", "IngressClassParams", "internal", ""),
		rig.Object("networking.k8s.io/v1", "IngressClass", "internal", "spec: {controller: ingress.k8s.aws/alb}"))
	c.Apply(ingress("shop/by-hand"))

	c.succeeds(all)

	c.AssertOrder(appRoute, params, lbPods)
	c.AssertOrder("Ingress.networking.k8s.io/shop/by-hand", params)
}

func TestALoadBalancerThatAResourceOwnsIsAwaitedThoughItsControllerStays(t *testing.T) {
	c := lease(t)
	c.Apply(rig.CRD("Widget.example.com", "Namespaced"))
	c.InstallYAML(app, widget("gateway"))
	c.Apply(rig.Ingress("shop/made", c.ownedBy("Widget.example.com/shop/gateway", "example.com/v1")))

	r := c.fails(report.FinalizerStuck, only(app), stuck(app, "Ingress shop/made"))

	assert.Equal(t, "Ingress shop/made", r.Causes[0].Object)
}

func TestWhatAKeptOperatorGuardsForItselfBlocksNobody(t *testing.T) {
	c := lease(t)
	const network, accounts = ident.Release("network/calico"), `[{apiGroups: [""], resources: [serviceaccounts], verbs: [update]}]`
	c.InstallYAML(network, granted(network, "tigera/operator", accounts), rig.ConfigMap("installation"))
	c.InstallYAML(app, granted(app, "mesh", accounts))
	c.Apply(rig.Object("v1", "ServiceAccount", "network/node", "", held, c.ownedBy("ConfigMap/network/installation", "v1")))

	assert.Equal(t, []ident.Release{app}, removed(c.succeeds(all)))
}
