package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func edges(p plan.Plan) (found []string) {
	for _, edge := range p.Edges {
		found = append(found, fmt.Sprintf("%s > %s", edge.From.Name(), edge.To.Name()))
	}
	return found
}

func TestLoadBalancersGoBeforeTheirControllerDeclaredOrNot(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		gateways := sim.CustomKind{Kind: object.Gateway}
		c.Run(sim.Controller{Workload: string(lb), Kind: object.Gateway, Finalizer: "gateway.k8s.aws/alb"})
		c.Apply(gateways.Definition())
		c.Install(lb, c.loadBalancerController())
		c.Install(app, sim.Deployment("app"), ingress("app"), sim.LoadBalancer("app").Finalized(nlb))
		c.Install("shop/edge", gateways.New("edge").Finalized("gateway.k8s.aws/alb"))

		// The list has the controller last, so it would go first.
		r := c.succeeds(list(chartlist.Entry{Name: "edge", Namespace: "shop"}, chartlist.Entry{Name: "app", Namespace: "shop"}, chartlist.Entry{Name: "lb", Namespace: "kube-system"}))

		c.AssertOrder(appRoute, appPods, "Gateway.gateway.networking.k8s.io/shop/edge", lbPods)
		c.AssertOrder("Service/shop/app", lbPods)
		assertNote(t, r.Notes, report.Warning, "Release kube-system/lb", "to break a cycle")
	})
}

func TestAStuckAppKeepsItsControllerInstalledAndSaysWhy(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.Install("shop/metrics", sim.Deployment("metrics"))
		c.Break(string(lb))
		c.Warn(c.Object(appRoute), "FailedDeployModel: AccessDenied")
		c.Settle()

		r := c.fails(report.FinalizerStuck, all)

		assert.Contains(t, r.Reason(), `FinalizerStuck: Ingress shop/app (release shop/app) has been deleting for 2m.
It is held by ingress.k8s.aws/resources, served by kube-system/lb (0/1 ready).
Latest warning: FailedDeployModel: AccessDenied
1 of 3 releases removed. Held back: lb.
Next: repair that controller`)
		require.Len(t, r.Stuck, 1)
		assert.Equal(t, appRoute, r.Stuck[0].Exact)
		c.assertIntact(lbPods, appPods)

		c.Repair(string(lb))
		c.succeeds(all)
		c.assertLeft()
	})
}

func TestAnUnknownOperatorIsFoundByItsCRDOrItsGrant(t *testing.T) {
	for name, install := range map[string]func(cluster){
		"CRD in crds":      cluster.installOperator,
		"CRD in templates": func(c cluster) { c.Install(operator, widgets.Definition(), c.widgetOperator()) },
		"CRD in a chart of its own": func(c cluster) {
			c.Install("ops/crds", widgets.Definition())
			c.Install(operator, c.widgetOperator())
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				install(c)
				c.Apply(widget("by-hand").In("ops"))
				c.Install(app, widget("app"))

				r := c.succeeds(all, set("Data", "delete"))

				c.AssertOrder("Widget.example.com/shop/app", operatorPods)
				c.AssertOrder("Widget.example.com/ops/by-hand", operatorPods)
				assertNote(t, r.Notes, report.Changed, "Widget ops/by-hand", "it carries "+cleanup)
				c.assertLeft()
			})
		})
	}
}

func TestOfSeveralPossibleOperatorsAllStay(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition(), widget("by-hand"))
		c.Install(operator, c.widgetOperator())
		c.Install("ops/rival", sim.Operator("rival", sim.May(widgets.Kind)))

		assert.Len(t, c.succeeds(all).LeftRunning, 2)
		c.assertIntact(operatorPods, "Deployment.apps/ops/rival")

		c.succeeds(all, set("Data", "delete"))
		c.AssertOrder("Widget.example.com/default/by-hand", operatorPods)
		c.AssertOrder("Widget.example.com/default/by-hand", "Deployment.apps/ops/rival")
	})
}

func TestAResourceGoesBeforeTheOperatorAndCRDInItsOwnChart(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		const own, child = "Widget.example.com/ops/own", "Widget.example.com/ops/child"
		c.Install(operator, widgets.Definition(), c.widgetOperator(), widget("own"))
		c.ApplyAs("operator", widget("child").In("ops").OwnedBy(c.Object(own)))

		c.succeeds(only(operator))

		c.AssertOrder(own, child, operatorPods)
		c.AssertOrder(child, widgetCRD)
	})
}

func TestAStrayLoadBalancerGoesWithoutItsOwners(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(lb, c.loadBalancerController())
		c.Install(app, sim.ConfigMap("app"))
		c.Apply(sim.ConfigMap("top"), bindings.Definition())
		c.Apply(sim.ConfigMap("middle").OwnedBy(c.Object("ConfigMap/default/top")))
		c.Apply(ingress("stray").OwnedBy(c.Object("ConfigMap/default/middle")), ingress("made").In("shop").OwnedBy(c.Object("ConfigMap/shop/app")),
			bindings.New("derived").In("shop").Labelled("ingress.k8s.aws/stack-namespace", "shop").Labelled("ingress.k8s.aws/stack-name", "made").Finalized("elbv2.k8s.aws/resources"))
		c.Run(sim.Controller{Workload: string(lb), Kind: bindings.Kind, Finalizer: "elbv2.k8s.aws/resources"}, sim.Once(
			func(w sim.World) bool { return !w.Get(object.Ingress.Object("shop", "made")).Live() },
			func(sim.World) { c.remove("TargetGroupBinding.elbv2.k8s.aws/shop/derived") }))

		p := c.plan(all)
		require.Len(t, p.Removals, 1, "what a release's object owns, and what the controller made, are no strays")
		assert.Equal(t, "Ingress default/stray", p.Removals[0].Object.String())
		assert.Contains(t, edges(p), "app > lb")

		c.succeeds(all)
		c.AssertOrder("Ingress.networking.k8s.io/default/stray", lbPods)
		c.AssertOrder("Ingress.networking.k8s.io/shop/made", lbPods)
		c.assertLeft("ConfigMap/default/top", "ConfigMap/default/middle")
	})
}

func TestReleasesThatNeedEachOtherBothFinish(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.InstallRelease(sim.Release{ID: operator, CRDs: sim.Join(widgets.Definition()), Templates: sim.Join(c.widgetOperator(), ingress("console"))})
		c.Install(lb, c.loadBalancerController(), widget("monitor"))

		r := c.succeeds(all)

		c.AssertOrder("Ingress.networking.k8s.io/ops/console", lbPods)
		c.AssertOrder("Widget.example.com/kube-system/monitor", operatorPods)
		assert.Len(t, r.Removed, 2)
	})
}

func TestAWebhookGoesAfterItsClientsAndTakesItsRegistrationsAlong(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const configurations = "ValidatingWebhookConfiguration.admissionregistration.k8s.io/"
		c.Install("policy/engine", sim.Deployment("engine"), sim.Service("engine"), sim.ConfigMap("engine"))
		c.Install(app, sim.ConfigMap("app"), sim.Deployment("app"))
		c.Install("other/unrelated", sim.Service("unrelated"))
		c.Apply(sim.Webhooks("run-time", "policy/engine", object.ConfigMap, "DELETE"), sim.Webhooks("foreign", "policy/another", object.Ingress, "DELETE"))

		assert.Equal(t, []string{"app > engine"}, edges(c.plan(all)))
		r := c.succeeds(all)

		c.AssertOrder(record(app, 1), configurations+"run-time", "Service/policy/engine")
		assertNote(t, r.Notes, report.Changed, "ValidatingWebhookConfiguration run-time", "in no manifest")
		c.assertLeft(configurations + "foreign")
	})
}

func TestOtherEvidenceOrdersButNeverBlocks(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installOperator()
		c.Install("infra/nginx", sim.NewManifest(object.IngressClass, "nginx").With("k8s.io/ingress-nginx", "spec", "controller"), sim.StorageClass("local", "example.org/local"))
		c.Install("infra/spaces", sim.Namespace("team"))
		c.Install("infra/metrics", sim.Service("metrics"), sim.Deployment("metrics"))
		c.Install(app, widgets.New("app"))
		c.Install("shop/web", sim.Ingress("web", "nginx"))
		c.Install("shop/disk", sim.Claim("disk", "local"))
		c.Install("team/tenant", sim.ConfigMap("tenant"))
		c.Apply(apiService("infra/metrics"), gauges.Definition()) // the simulation serves a kind only if it has a CRD
		c.Install("shop/gauge", gauges.New("gauge"))

		p := c.plan(all)
		assert.ElementsMatch(t, []string{"app > operator", "web > nginx", "disk > nginx", "tenant > spaces", "gauge > metrics"}, edges(p))
		for _, edge := range p.Edges {
			assert.Contains(t, edge.Reason, edge.From.Name(), "each reason names the object")
		}

		c.succeeds(only(operator, "infra/nginx", "infra/metrics"))
		c.assertIntact("Widget.example.com/shop/app")
		assert.Empty(t, c.All(object.APIService))
	})
}

func TestAClassOutlivesItsLoadBalancers(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		const params = "IngressClassParams.elbv2.k8s.aws/alb"
		kind := sim.ClusterCustom("IngressClassParams.elbv2.k8s.aws")
		c.InstallRelease(sim.Release{ID: lb, Templates: c.loadBalancerController(), CRDs: sim.Join(kind.Definition())})
		c.Install(app, ingress("app"), kind.New("alb"), sim.NewManifest(object.IngressClass, "alb").With(sim.M{
			"controller": "ingress.k8s.aws/alb", "parameters": sim.M{"apiGroup": kind.Kind.Group, "kind": kind.Kind.Kind, "name": "alb"},
		}, "spec"))
		c.Apply(ingress("by-hand"))

		c.succeeds(all)

		c.AssertOrder(appRoute, params, lbPods)
		c.AssertOrder("Ingress.networking.k8s.io/default/by-hand", params)
	})
}

func TestALoadBalancerThatAResourceOwnsIsAwaitedThoughItsControllerStays(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(widgets.Definition())
		c.Install(app, widgets.New("gateway"))
		c.Apply(ingress("made").In("shop").OwnedBy(c.Object("Widget.example.com/shop/gateway")))

		for range 2 {
			assert.Equal(t, "Ingress shop/made", c.fails(report.FinalizerStuck, only(app)).Causes[0].Object)
		}
	})
}

// installLate stores a release in the middle of a run.
func (c cluster) installLate(id ident.Release, templates ...sim.Part) func() {
	return func() {
		late := sim.Release{ID: id, Templates: sim.Join(templates...)}
		c.create(late.Record(), late.Objects())
	}
}

func TestAnInstallThatFinishesLateIsCaught(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Withdraw(object.AdmissionPolicy) // it would refuse the late Ingress
		c.installShop()
		c.before("delete", appPods, c.installLate("shop/late", ingress("late")))

		r := c.succeeds(all, when(lb, string(workflow.Removed), c.installLate("shop/later", sim.ConfigMap("later"))))

		assert.ElementsMatch(t, []ident.Release{app, "shop/late", lb, "shop/later"}, r.removed())
		c.AssertOrder("Ingress.networking.k8s.io/shop/late", lbPods)
		c.assertLeft()
	})
}

func TestAReleaseThatIsInstalledAgainAndAgainFailsTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))

		r := c.fails(report.KeepsComingBack, all, watching(func(e engine.Event) {
			if e.Phase == workflow.Removed && e.Release == app {
				c.installLate(app, sim.ConfigMap("app"))()
			}
		}))

		assert.Contains(t, r.Causes[0].Detail, string(app))
		assert.Empty(t, r.Removed)
	})
}

func deployedAfter(d time.Duration) option {
	check := func(ctx context.Context, s *workflow.State) error {
		s.Cloud.AcceleratorPending = time.Since(s.Target.Started) < d
		s.Go(workflow.Advance)
		return ctx.Err()
	}
	return func(a *attempt) {
		a.cloud = engine.CloudSteps{workflow.Deregister: check, workflow.CheckAccelerator: check}
	}
}

func TestLoadBalancersWaitForTheAcceleratorAndOthersDoNot(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.Install("shop/plain", sim.Deployment("plain"))
		c.Apply(ingress("by-hand"))

		r := c.fails(report.AcceleratorPending, all, deployedAfter(time.Hour), set("Timeout", "5m"))
		assert.Equal(t, []ident.Release{"shop/plain"}, r.removed())
		assert.Less(t, r.Removed[0].Seconds, 5.0)
		c.assertIntact(appRoute, "Ingress.networking.k8s.io/default/by-hand", lbPods)

		r = c.succeeds(all, deployedAfter(3*time.Minute), set("ReleaseTimeout", "1m"))
		assertAbout(t, 3*time.Minute+15*time.Second, c.When(sim.Doomed, appRoute).At.Sub(r.Started), 15*time.Second)
	})
}

func TestConsumersThatAStatusNamesAreNoNeeds(t *testing.T) {
	for _, field := range []string{"workload", "claim"} {
		t.Run(field, func(t *testing.T) {
			simulate(t, func(_ *testing.T, c cluster) {
				user, status := appPods, sim.M{"consumers": sim.L{sim.M{"kind": "Deployment", "name": "app"}}}
				if field == "claim" {
					user, status = "PersistentVolumeClaim/shop/rows", sim.M{"boundClaims": sim.L{sim.M{"kind": "PersistentVolumeClaim", "name": "rows"}}}
				}
				c.Apply(c.csiDriver().In(csi.Namespace()))
				c.InstallRelease(sim.Release{ID: operator, CRDs: sim.Join(widgets.Definition()), Templates: sim.Operator("operator", sim.May(widgets.Kind))})
				c.Run(sim.Controller{Workload: string(operator), Kind: widgets.Kind, Finalizer: cleanup, Cleanup: sim.InUseBy(sim.ID(user))})
				c.Install("shop/pool", widget("pool"))
				c.patch("Widget.example.com/shop/pool", status, "status")
				c.Install(app, sim.Deployment("app").Mounting("rows"), claim("rows"))

				c.succeeds(list(entry("shop/pool"), entry(app, "shop/pool")))
			})
		})
	}
}

func TestANamespaceWithAFinalizerMayHoldAnotherRelease(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Run(sim.Controller{Kind: object.Namespace, Finalizer: hold}, sim.Controller{Workload: "tenant/inner", Kind: widgets.Kind, Finalizer: cleanup})
		c.Apply(widgets.Definition())
		c.Install(operator, sim.Namespace("tenant").Finalized(hold), sim.Operator("operator", sim.May(object.Namespace)), widget("w"))
		c.Install(ident.Release("tenant/inner"), sim.Operator("inner", sim.May(widgets.Kind)))
		c.asPlanned(all)
	})
}
