package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const (
	fluxRoot  = "Kustomization.kustomize.toolkit.fluxcd.io/flux/root"
	fluxApps  = "Kustomization.kustomize.toolkit.fluxcd.io/flux/apps"
	fluxApp   = "HelmRelease.helm.toolkit.fluxcd.io/flux/store"
	fluxOther = "HelmRelease.helm.toolkit.fluxcd.io/flux/other"
	store     = ident.Release("shop/store")

	argoCascade = "resources-finalizer.argocd.argoproj.io"
)

var applications = sim.Custom("Application.argoproj.io")

// installFlux runs a Flux that fails the test if it is left to uninstall or prune anything.
func (c cluster) installFlux() {
	const finalizer = "finalizers.fluxcd.io"
	releases, kustomizations := sim.Custom("HelmRelease.helm.toolkit.fluxcd.io"), sim.Custom("Kustomization.kustomize.toolkit.fluxcd.io")
	suspended := func(_ sim.World, o *sim.Object) string {
		assert.Equal(c.t, true, o.Body.Field("spec", "suspend"), "Flux would have removed what %s deployed", o)
		return ""
	}
	c.Run(sim.Controller{Workload: "flux/helm", Kind: releases.Kind, Finalizer: finalizer, Cleanup: suspended},
		sim.Controller{Workload: "flux/kustomize", Kind: kustomizations.Kind, Finalizer: finalizer, Cleanup: suspended})
	c.Install("flux/flux", running("helm", "fluxcd/helm-controller:v1"), running("kustomize", "fluxcd/kustomize-controller:v1"), releases.Definition(), kustomizations.Definition())
	c.Install(store, sim.ConfigMap("store"))
	c.Install("shop/shop-other", sim.ConfigMap("other"))
	applied := func(m sim.Manifest, parent string) sim.Manifest {
		return m.In("flux").Finalized(finalizer).Labelled("kustomize.toolkit.fluxcd.io/name", parent).Labelled("kustomize.toolkit.fluxcd.io/namespace", "flux")
	}
	c.Apply(applied(kustomizations.New("root"), "root"), applied(kustomizations.New("apps"), "root"),
		applied(releases.New("store"), "apps").With("shop", "spec", "storageNamespace").Finalized(finalizer),
		applied(releases.New("other"), "apps").With(sim.M{"storageNamespace": "shop", "targetNamespace": "shop"}, "spec"))
}

// assertDeletedInOrder checks the order in which deletes were accepted. A GitOps object does nothing more from then on.
func (c cluster) assertDeletedInOrder(objects ...string) {
	c.t.Helper()
	for i, later := range objects[1:] {
		assert.Less(c.t, c.When(sim.Doomed, objects[i]).Version, c.When(sim.Doomed, later).Version, "%s before %s", objects[i], later)
	}
}

func TestFluxIsDetachedFromTheRootDownBeforeAnyReleaseGoes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installFlux()

		r := c.succeeds(all)

		c.assertDeletedInOrder(fluxRoot, fluxApps, fluxApp, "ConfigMap/shop/store")
		c.AssertOrder(fluxOther, "Deployment.apps/flux/helm")
		assertNote(t, r.Notes, report.Changed, "HelmRelease flux/store", "uninstalled nothing")
		c.assertLeft()
	})
}

func TestInScopeDeclaredOnlyTheSelectedHelmReleaseIsTouchedAsAStray(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installFlux()
		c.refuses(report.StrayBlocks, only(store))
		c.patch(fluxApps, true, "spec", "suspend")

		r := c.succeeds(only(store), set("Strays", "delete"))

		c.assertDeletedInOrder(fluxApp, "ConfigMap/shop/store")
		c.assertIntact(fluxRoot, fluxApps, fluxOther)
		assertNote(t, r.Notes, report.Warning, "HelmRelease flux/store", "Kustomization apps will re-create it")
	})
}

func TestInScopeDeclaredAHelmReleaseThatIsStillInGitIsSuspended(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installFlux()
		require.True(t, plans(c.plan(only(store), set("Strays", "delete")), plan.Pause, fluxApp))

		r := c.succeeds(only(store), set("Strays", "delete"))
		time.Sleep(time.Minute)

		assert.False(t, c.Installed(store))
		assert.Equal(t, true, c.Get(sim.ID(fluxApp)).Body.Field("spec", "suspend"))
		c.assertIntact(fluxRoot, fluxApps, fluxOther)
		assertNote(t, r.Notes, report.Changed, "HelmRelease flux/store", "suspended and not deleted")
	})
}

func TestArgoCDIsDetachedWithoutCascading(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const root, shop = "Application.argoproj.io/argo/root", "Application.argoproj.io/argo/a-shop"
		application := func(name, finalizer string) sim.Manifest {
			c.Run(sim.Controller{Workload: "argo/argo", Kind: applications.Kind, Finalizer: finalizer, Cleanup: func(_ sim.World, o *sim.Object) string {
				t.Errorf("Argo CD would have deleted what %s deployed", o)
				return ""
			}})
			return applications.New(name).In("argo").Finalized(finalizer).Annotated("argocd.argoproj.io/tracking-id", "root:argoproj.io/Application:argo/"+name)
		}
		c.Install("argo/argo", running("argo", "argoproj/argocd:v3"), applications.Definition())
		c.Apply(application("root", argoCascade), application("hooked", "post-delete-finalizer.argocd.argoproj.io/cleanup"), application("a-shop", argoCascade+"/background"),
			c.loadBalancerController().In("kube-system"), ingress("deployed"), claim("deployed"), held(sim.ConfigMap("held")))
		c.Run(sim.Restorer{Workload: "argo/argo", Parent: sim.ID(shop), Objects: sim.Join(ingress("deployed").In("default"))})

		r := c.succeeds(all)

		c.AssertOrder(root, shop, "Deployment.apps/argo/argo")
		c.AssertOrder(shop, "Ingress.networking.k8s.io/default/deployed")
		c.assertIntact("PersistentVolumeClaim/default/deployed", "ConfigMap/default/held")
		assertNote(t, r.Notes, report.Changed, "Application argo/root", "without its cascade finalizer")
	})
}

func TestInScopeDeclaredAChartsOwnApplicationCascadesAsWithHelm(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(applications.Definition())
		c.Run(sim.Controller{Kind: applications.Kind, Finalizer: argoCascade})
		c.Install(app, applications.New("shop").Finalized(argoCascade))

		c.succeeds(only(app))

		assert.True(t, c.When(sim.Doomed, "Application.argoproj.io/shop/shop").Object.Has(argoCascade))
	})
}

func TestQuiesceStopsPodsBeforeAnyReleaseGoes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))
		c.Apply(sim.Deployment("monitor").In("shop").StoppingAfter(90 * time.Second))
		pod := c.All(object.Pod)[0]

		r := c.succeeds(only(app), set("Quiesce", "shop/monitor, shop/missing"))

		c.AssertOrder(pod.String(), "ConfigMap/shop/app")
		c.assertIntact("Deployment.apps/shop/monitor")
		assertNote(t, r.Notes, report.Warning, "Deployment shop/missing", "not there")
		assertNote(t, r.Notes, report.Changed, "Deployment shop/monitor", "scaled to zero")
	})
}

func TestAQuiescedPodThatDoesNotStopIsNamedAndTheRestGoesOn(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))
		c.Apply(sim.Deployment("monitor").In("shop").StoppingAfter(time.Hour))

		r := c.succeeds(only(app), set("Quiesce", "shop/monitor"))

		assertAbout(t, settings.DefaultReleaseTimeout, r.took(), 10*time.Second)
		assertNote(t, r.Notes, report.Warning, "Pod shop/monitor", "had not stopped")
	})
}

func TestRecordsThatAHelmReleaseNamedStayTheReleasesOwnOnceItHasGone(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		installed := sim.Release{ID: "flux/app", Target: "shop", Templates: sim.Join(sim.Deployment("app"), sim.Job("cleanup").Hook("pre-delete"))}
		c.InstallRelease(installed)
		installed.ID = "old/app"
		c.Apply(sim.Namespace("old"))
		c.ApplyAs("helm", installed.Record())
		kind := sim.Custom("HelmRelease.helm.toolkit.fluxcd.io")
		c.Apply(kind.Definition(), kind.New("app").In("flux").With(sim.M{"releaseName": "app", "targetNamespace": "shop"}, "spec"))

		c.succeeds(only("flux/app"), set("Strays", "delete"))

		assert.Equal(t, 1, c.creations(cleanupJob))
		c.assertLeft(record("old/app", 1))
	})
}

func TestAnApplicationThatWouldRestartAStoppedOperatorIsDetached(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const application, front = "Application.argoproj.io/argo/db-operator", "Service/default/front"
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v3"), applications.Definition())
		c.Apply(widgets.Definition(), applications.New("db-operator").In("argo").With(sim.M{"automated": sim.M{"selfHeal": true}}, "spec", "syncPolicy"))
		tracked := sim.Deployment("operator").Annotated("argocd.argoproj.io/tracking-id", "db-operator:apps/Deployment:ops/operator")
		c.Apply(sim.Access(tracked, sim.May(widgets.Kind), sim.May(object.Secret, "get")).In("ops"), widget("db"))
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup},
			sim.Restorer{Workload: "ops/operator", Parent: sim.ID("Widget.example.com/default/db"), Owned: true, Objects: sim.Join(sim.LoadBalancer("front").In("default").Finalized(cloudCleanup))},
			sim.Func(func(w sim.World) { // self-heal
				if w.Get(sim.ID(application)).Live() && w.Get(sim.ID(operatorPods)).Body.Number("spec", "replicas") == 0 && w.Lasted("heal", 5*time.Second) {
					_ = w.Patch(sim.ID(operatorPods), sim.M{"spec": sim.M{"replicas": 1}})
				}
			}))
		c.Settle()
		require.True(t, c.Exists(front))

		c.succeeds(all, set("Exclude", "argo/argo"))
		time.Sleep(time.Minute)

		assert.False(t, c.Exists(front))
	})
}
