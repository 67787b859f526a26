package engine_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

var (
	helmReleases   = sim.Custom("HelmRelease.helm.toolkit.fluxcd.io")
	kustomizations = sim.Custom("Kustomization.kustomize.toolkit.fluxcd.io")
	selfHeal       = sim.M{"automated": sim.M{"selfHeal": true}}
)

func TestAnApplicationMayKnowThisClusterByAnyName(t *testing.T) {
	for _, name := range []string{"in-cluster", "prod-eks"} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				const application, front = "Application.argoproj.io/argo/site", "Service/default/front"
				balancer := sim.LoadBalancer("front").In("default").Finalized(cloudCleanup).Labelled("app.kubernetes.io/instance", "site")
				c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v2.14"), applications.Definition())
				c.Apply(balancer, applications.New("site").In("argo").With(selfHeal, "spec", "syncPolicy").With(name, "spec", "destination", "name").
					With(sim.L{sim.M{"kind": "Service", "namespace": "default", "name": "front"}}, "status", "resources"))
				c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup},
					sim.Restorer{Workload: "argo/argo", Parent: sim.ID(application), Objects: sim.Join(balancer), Delay: 30 * time.Second})

				c.succeeds(all, set("Exclude", "argo/argo"))
				time.Sleep(time.Minute)

				assert.False(t, c.Exists(front))
			})
		})
	}
}

func TestManualSyncApplicationOfAnExcludedArgoStays(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v3"), applications.Definition())
		c.Install(app, sim.ConfigMap("app"))
		c.Apply(applications.New("monitor").In("argo"), sim.Deployment("monitor").In("lab").Labelled("argocd.argoproj.io/instance", "monitor"))

		c.succeeds(all, set("Exclude", "argo/argo"), set("Quiesce", "lab/monitor"))

		c.assertIntact("Application.argoproj.io/argo/monitor")
	})
}

// helmReleaseFrom has a parent keep a HelmRelease in place, and counts how often that is created.
func (c cluster) helmReleaseFrom(parent, workload string, delay time.Duration, alter func(sim.Manifest) sim.Manifest) *atomic.Int32 {
	const finalizer = "finalizers.fluxcd.io"
	hr := alter(helmReleases.New("store").In("shop").Finalized(finalizer))
	c.Apply(hr)
	var installs atomic.Int32
	c.Run(sim.Controller{Workload: "flux/helm", Kind: helmReleases.Kind, Finalizer: finalizer},
		sim.Restorer{Workload: workload, Parent: sim.ID(parent), Objects: sim.Join(hr), Delay: delay,
			Paused: func(o *sim.Object) bool {
				return o.Body.Field("spec", "suspend") == true
			}})
	seen := map[string]bool{}
	c.Run(sim.Func(func(w sim.World) {
		if o := w.Get(hr.ID()); o != nil && !seen[string(o.UID)] {
			seen[string(o.UID)] = true
			installs.Add(1)
		}
	}))
	c.Settle()
	return &installs
}

func TestAChartsApplicationGoesBeforeItsHelmRelease(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v3"), applications.Definition())
		c.Install("flux/flux", running("helm", "fluxcd/helm-controller:v1"), helmReleases.Definition())
		c.Install("argo/apps", applications.New("apps").With(selfHeal, "spec", "syncPolicy"))
		c.Install(store, sim.Deployment("store").StoppingAfter(2*time.Minute))
		n := c.helmReleaseFrom("Application.argoproj.io/argo/apps", "argo/argo", 5*time.Second, func(m sim.Manifest) sim.Manifest { return m.Labelled("argocd.argoproj.io/instance", "apps") })

		r := c.teardown(list(entry("argo/apps"), entry(store, "argo/apps")), set("Strays", "delete"))

		assert.True(t, r.Succeeded, r.Text())
		assert.EqualValues(t, 1, n.Load(), "HelmReleases seen")
	})
}

func TestAChartsKustomizationGoesBeforeItsHelmRelease(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("flux/flux", running("helm", "fluxcd/helm-controller:v1"), running("kustomize", "fluxcd/kustomize-controller:v1"), helmReleases.Definition(), kustomizations.Definition())
		c.Install("flux/sync", kustomizations.New("apps"))
		c.Install(store, sim.Deployment("store").StoppingAfter(150*time.Second))
		n := c.helmReleaseFrom(fluxApps, "flux/kustomize", time.Minute, func(m sim.Manifest) sim.Manifest {
			return m.Labelled("kustomize.toolkit.fluxcd.io/name", "apps").Labelled("kustomize.toolkit.fluxcd.io/namespace", "flux")
		})

		r := c.teardown(list(entry("flux/sync"), entry(store, "flux/sync")), set("Strays", "delete"))

		assert.True(t, r.Succeeded, r.Text())
		assert.EqualValues(t, 1, n.Load(), "HelmReleases seen")
	})
}

func TestAParentWhoseControllerGoesIsDetachedBeforeItsHelmRelease(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const application = "Application.argoproj.io/argo/apps"
		c.Apply(applications.Definition())
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v3"))
		c.Install("flux/flux", running("helm", "fluxcd/helm-controller:v1"), helmReleases.Definition())
		c.Apply(applications.New("apps").In("argo").With(selfHeal, "spec", "syncPolicy"))
		c.Install(store, sim.Deployment("store").StoppingAfter(2*time.Minute))
		n := c.helmReleaseFrom(application, "argo/argo", 5*time.Second, func(m sim.Manifest) sim.Manifest { return m.Labelled("argocd.argoproj.io/instance", "apps") })
		options := []option{list(entry("argo/argo"), entry(store, "argo/argo")), set("Strays", "delete")}
		require.True(t, plans(c.plan(options...), plan.Detach, application))

		r := c.teardown(options...)

		assert.True(t, r.Succeeded, r.Text())
		assert.False(t, c.Exists(application))
		assert.EqualValues(t, 1, n.Load(), "HelmReleases seen")
	})
}

func TestAStrayOfAnApplicationThatKnowsThisClusterByANameIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const application = "Application.argoproj.io/argo/site"
		route := ingress("door").In("default").Labelled("app.kubernetes.io/instance", "site")
		c.Install(lb, c.loadBalancerController())
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v2.14"), applications.Definition())
		c.Apply(route, applications.New("site").In("argo").With(selfHeal, "spec", "syncPolicy").With("prod-eks", "spec", "destination", "name").
			With(sim.L{sim.M{"group": "networking.k8s.io", "kind": "Ingress", "namespace": "default", "name": "door"}}, "status", "resources"))
		c.Run(sim.Restorer{Workload: "argo/argo", Parent: sim.ID(application), Objects: sim.Join(route), Delay: 30 * time.Second})

		r := c.refuses(report.OutOfScopeBlocks, only(lb), set("Strays", "delete"))

		assert.Equal(t, application, r.Causes[0].Exact)
	})
}

// Argo CD on a hub deploys the same chart, under the same name, to another cluster.
func TestAnotherClustersApplicationStays(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("argo/argo", sim.Deployment("argo").Image("argoproj/argocd:v3"), applications.Definition())
		c.Install("monitoring/metrics", sim.Deployment("metrics").Labelled("app.kubernetes.io/instance", "metrics"))
		c.Apply(applications.New("metrics").In("argo").With(sim.M{"automated": sim.M{}}, "spec", "syncPolicy").
			With("https://spoke.example.test", "spec", "destination", "server").
			With(sim.L{sim.M{"group": "apps", "kind": "Deployment", "namespace": "monitoring", "name": "metrics"}}, "status", "resources"))

		r := c.succeeds(all, set("Exclude", "argo/argo"))

		assert.True(t, c.Intact("Application.argoproj.io/argo/metrics"), r.Text())
	})
}
