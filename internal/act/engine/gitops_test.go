package engine_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const (
	fluxFinalizer = "finalizers.fluxcd.io"
	everything    = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`
	fluxRoot      = "Kustomization.kustomize.toolkit.fluxcd.io/flux/root"
	fluxApps      = "Kustomization.kustomize.toolkit.fluxcd.io/flux/apps"
	fluxApp       = "HelmRelease.helm.toolkit.fluxcd.io/flux/app"
	fluxOther     = "HelmRelease.helm.toolkit.fluxcd.io/flux/other"
)

// installFlux runs a Flux that fails the test if it is left to uninstall or prune anything.
func (c cluster) installFlux() {
	suspended := func(_ context.Context, o *unstructured.Unstructured) error {
		suspend, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend")
		assert.True(c.T, suspend, "Flux would have removed what %s deployed", o.GetName())
		return nil
	}
	c.Run(rig.Controller{Image: "fluxcd/helm-controller", Resource: rig.Resource("helm.toolkit.fluxcd.io", "v1", "helmreleases"), Finalizer: fluxFinalizer, Finalize: suspended},
		rig.Controller{Image: "fluxcd/kustomize-controller", Resource: rig.Resource("kustomize.toolkit.fluxcd.io", "v1", "kustomizations"), Finalizer: fluxFinalizer, Finalize: suspended})
	c.InstallYAML("flux/flux", granted("flux/flux", "fluxcd/helm-controller", everything), rig.Deployment("kustomize", rig.Pod{Image: "fluxcd/kustomize-controller"}),
		rig.CRD("HelmRelease.helm.toolkit.fluxcd.io", "Namespaced"), rig.CRD("Kustomization.kustomize.toolkit.fluxcd.io", "Namespaced"))
	c.InstallYAML(app, rig.ConfigMap("app"))
	c.InstallYAML("shop/shop-other", rig.ConfigMap("other"))
	object := func(kind, name, parent, spec string) string {
		group := map[string]string{"HelmRelease": "helm", "Kustomization": "kustomize"}[kind]
		return rig.Object(group+".toolkit.fluxcd.io/v1", kind, "flux/"+name, "spec: {"+spec+"}", "finalizers: ["+fluxFinalizer+"]",
			"labels: {kustomize.toolkit.fluxcd.io/name: "+parent+", kustomize.toolkit.fluxcd.io/namespace: flux}")
	}
	c.Apply(object("Kustomization", "root", "root", ""), object("Kustomization", "apps", "root", ""),
		object("HelmRelease", "app", "apps", "storageNamespace: shop"), object("HelmRelease", "other", "apps", "storageNamespace: shop, targetNamespace: shop"))
	c.Patch(fluxApp, `{"metadata":{"finalizers":["`+fluxFinalizer+`","`+fluxFinalizer+`"]}}`)
}

func TestFluxIsDetachedFromTheRootDownBeforeAnyReleaseGoes(t *testing.T) {
	c := lease(t)
	c.installFlux()
	c.refuses(report.OutOfScopeBlocks, all, set("Exclude", "shop/shop-other"))

	r := c.succeeds(all)

	c.AssertOrder(fluxRoot, fluxApps, fluxApp, "ConfigMap/shop/app")
	c.AssertOrder(fluxOther, "Deployment.apps/flux/flux")
	assertNote(t, r.Notes, report.Changed, "HelmRelease flux/app", "uninstalled nothing")
	c.assertLeft()
}

func TestInScopeDeclaredOnlyTheSelectedHelmReleaseIsTouchedAsAStray(t *testing.T) {
	c := lease(t)
	c.installFlux()
	c.refuses(report.StrayBlocks, only(app))

	r := c.succeeds(only(app), set("Strays", "delete"))

	c.AssertOrder(fluxApp, "ConfigMap/shop/app")
	assert.True(t, c.Intact(fluxRoot) && c.Intact(fluxApps) && c.Intact(fluxOther))
	assertNote(t, r.Notes, report.Warning, "HelmRelease flux/app", "Kustomization apps will re-create it")
}

func TestArgoCDIsDetachedWithoutCascading(t *testing.T) {
	c := lease(t)
	const cascade = "resources-finalizer.argocd.argoproj.io"
	cascades := func(_ context.Context, o *unstructured.Unstructured) error {
		t.Errorf("Argo CD would have deleted what %s deployed", o.GetName())
		return nil
	}
	for _, finalizer := range []string{cascade, cascade + "/background"} {
		c.Run(rig.Controller{Image: "argoproj/argocd", Resource: rig.Resource("argoproj.io", "v1", "applications"), Finalizer: finalizer, Finalize: cascades})
	}
	c.InstallYAML("argo/argo", granted("argo/argo", "argoproj/argocd", everything), rig.CRD("Application.argoproj.io", "Namespaced"))
	application := func(name, parent, finalizers string) string {
		return rig.Object("argoproj.io/v1", "Application", "argo/"+name, "", "finalizers: ["+finalizers+"]",
			"annotations: {argocd.argoproj.io/tracking-id: '"+parent+":argoproj.io/Application:argo/"+name+"'}")
	}
	c.Apply(application("root", "root", cascade), application("a-shop", "root", cascade+"/background"),
		rig.Deployment("kube-system/lb", rig.Pod{Image: rig.LoadBalancerImage}), rig.Ingress("default/deployed"), rig.Claim("default/deployed"),
		rig.ConfigMap("default/held", held))

	r := c.succeeds(all)

	c.AssertOrder("Application.argoproj.io/argo/root", "Application.argoproj.io/argo/a-shop", "Deployment.apps/argo/argo")
	c.AssertOrder("Application.argoproj.io/argo/a-shop", "Ingress.networking.k8s.io/default/deployed")
	assert.True(t, c.Intact("PersistentVolumeClaim/default/deployed"))
	assert.True(t, c.Intact("ConfigMap/default/held"), "a wildcard role makes nothing a stray")
	assertNote(t, r.Notes, report.Changed, "Application argo/root", "without its cascade finalizer")
}

// storeAsFlux moves a release's record: Flux stores it beside the HelmRelease, and installs in the target namespace.
func (c cluster) storeAsFlux(id ident.Release) ident.Release {
	ctx := c.T.Context()
	moved, err := c.Get(ctx, record(id, 1))
	require.NoError(c.T, err)
	require.NoError(c.T, c.EnsureNamespace(ctx, "flux"))
	moved.SetNamespace("flux")
	moved.SetResourceVersion("")
	require.NoError(c.T, c.Create(ctx, rig.Capture{moved}))
	c.Delete(record(id, 1))
	return ident.NewRelease("flux", id.Name())
}

func TestTheReadinessOfAControllerStoredInAnotherNamespace(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.Install(app, "app", "ingress=true")
	c.storeAsFlux(lb)
	c.Break(rig.LoadBalancerImage)

	r := c.fails(report.FinalizerStuck, all, stuck(app, "Ingress shop/app"))

	assert.Contains(t, r.Reason(), "served by flux/lb (0/2 ready)")
}

func TestRecordsStoredInAnotherNamespace(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.InstallYAML(app, rig.Ingress("app"), rig.ConfigMap("app"), rig.Job("cleanup", rig.Pod{Image: "hook"}, hook("pre-delete")))
	stored := c.storeAsFlux(app)

	c.refuses(report.OutOfScopeBlocks, all, set("Exclude", string(stored)))
	assert.Contains(t, c.refuses(report.NamespaceUnclear, all, set("Exclude", string(app))).Reason(), "call it flux/app")
	c.refuses(report.NamespaceUnclear, only(app))

	assert.Equal(t, []ident.Release{stored, lb}, removed(c.succeeds(only(stored, lb))))
	assert.Len(t, c.creations(cleanupJob), 1)
	c.assertLeft()
}

func TestInScopeDeclaredAChartsOwnApplicationCascadesAsWithHelm(t *testing.T) {
	c := lease(t)
	const cascade = "resources-finalizer.argocd.argoproj.io"
	var cascaded atomic.Bool
	c.Apply(rig.CRD("Application.argoproj.io", "Namespaced"))
	c.Run(rig.Controller{Resource: rig.Resource("argoproj.io", "v1", "applications"), Finalizer: cascade, Finalize: func(context.Context, *unstructured.Unstructured) error {
		cascaded.Store(true)
		return nil
	}})
	c.InstallYAML(app, rig.Object("argoproj.io/v1", "Application", "shop", "", "finalizers: ["+cascade+"]"))

	c.succeeds(only(app))

	assert.True(t, cascaded.Load())
}
