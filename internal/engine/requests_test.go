package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestEveryChangeIsInThePlanAndNamesTheObjectsUID(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.installFlux()
		c.Install("shop/jobs", sim.Job("cleanup").Hook("pre-delete"))
		c.Apply(ingress("by-hand"), sim.Deployment("monitor"))
		options := []option{all, set("Quiesce", "default/monitor")}
		planned := map[ident.Object]bool{}
		for _, action := range c.plan(options...).Actions {
			planned[action.Object] = planned[action.Object] || action.Verb != plan.Await
		}
		require.Empty(t, c.Writes(), "a preview only reads")

		c.succeeds(options...)

		require.NotEmpty(t, c.Writes())
		for _, r := range c.Writes() {
			assert.True(t, planned[r.Object], "%s is in no plan", r)
			switch r.Verb {
			case "delete":
				assert.NotEmpty(t, *r.Options.Preconditions.UID, r)
			case "patch":
				assert.NotEmpty(t, r.Body.Text("metadata", "uid"), r)
			}
		}
	})
}

func TestAnObjectReplacedAfterItWasReadIsNotDeleted(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		const contested = "ConfigMap/shop/contested"
		c.Install(app, sim.ConfigMap("contested"))
		c.before("delete", contested, func() {
			c.remove(contested)
			c.create(annotatedFor("shop/heir", sim.ConfigMap("contested")))
		})

		c.succeeds(only(app))

		c.assertLeft(contested)
	})
}

func TestStrippingAFinalizerDoesNotUndoAChangeThatCameBetween(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const exact, first, second = "ConfigMap/shop/app", "example.org/first", "example.org/second"
		c.Install(app, sim.ConfigMap("app").Finalized(hold).Finalized(first).Finalized(second))
		c.before("patch", exact, func() { c.patch(exact, []string{hold, second}, "metadata", "finalizers") })

		c.fails(report.FinalizerStuck, only(app), overriding(override.Set{Strip: []override.Strip{{Object: sim.ID(exact), Finalizer: hold}}}))

		assert.Equal(t, []string{second}, c.Object(exact).Finalizers)
		assert.True(t, apierrors.IsConflict(c.sent("patch", exact)[0].Err))
	})
}

func TestAHelmReleaseThatIsResumedBeforeItsDeleteIsSuspendedAgain(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installFlux() // its stand-in fails the test over a delete of what is not suspended
		c.before("delete", fluxApp, func() { c.patch(fluxApp, false, "spec", "suspend") })

		c.succeeds(all)

		assert.Len(t, c.sent("patch", fluxApp), 2)
	})
}

func TestARefusedDeleteHoldsBackTheLaterKindsOfItsReleaseAndNoOtherRelease(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.Service("app"), sim.Service("sibling"), sim.Deployment("app"), sim.ConfigMap("app"))
		c.Install("shop/other", sim.Service("other"), sim.ConfigMap("other"))
		c.failing("delete", "Service/shop/app", apierrors.NewBadRequest("ask the platform team"))

		r := c.fails(report.DeleteRefused, all)

		assert.Contains(t, r.Reason(), "ask the platform team")
		assert.Equal(t, []ident.Release{"shop/other"}, r.removed())
		assert.False(t, c.Exists("Service/shop/sibling"))
		c.assertIntact(appPods, "ConfigMap/shop/app")
		assert.Less(t, len(c.sent("delete", "Service/shop/app")), map[caller]int{cli: 40, warmWorker: 40, coldWorker: 300}[c.caller], "it backs off")
	})
}

func TestNoStrayHoldsBackAnother(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installOperator()
		c.Install(lb, c.loadBalancerController())
		c.Apply(widget("refused"), widget("forbidden"), held(widget("stuck")), widget("free"), ingress("free"))
		c.failing("delete", "Widget.example.com/default/refused", apierrors.NewBadRequest("not today"))
		c.failing("delete", "Widget.example.com/default/forbidden", sim.Forbid(widgets.Kind, "delete")(t.Context(), sim.Request{Verb: "delete", Object: widgets.Kind.Object("", "")}))

		r := c.teardown(all, set("ReleaseTimeout", "1m"), set("Data", "delete"))

		require.False(t, r.Succeeded)
		assertAbout(t, time.Minute, r.took(), 10*time.Second)
		assert.False(t, c.Exists("Ingress.networking.k8s.io/default/free"))
		assert.ElementsMatch(t, []ident.Release{lb, operator}, r.HeldBack, "an unknown finalizer may need any workload")
		assert.Less(t, c.When(sim.Gone, "Widget.example.com/default/free").At.Sub(r.Started), 5*time.Second)
		c.assertIntact(operatorPods)
	})
}

func TestRequestsAreSentSideBySideButNotWithoutLimit(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		for i := range 4 {
			c.Install(ident.NewRelease(fmt.Sprint("team-", i), "app"), configMaps(100, "map-%d", plain))
		}
		c.SetTiming(sim.Timing{Latency: time.Second})

		c.succeeds(all)

		inAll, inOne := map[time.Time]int{}, map[string]int{}
		for _, r := range c.Writes() {
			inAll[r.At]++
			inOne[r.At.String()+r.Object.Namespace]++
		}
		assert.Equal(t, 96, slices.Max(slices.Collect(maps.Values(inAll))))
		assert.Equal(t, 32, slices.Max(slices.Collect(maps.Values(inOne))))
	})
}

// cost tears down a cluster, and counts the requests.
func cost(t *testing.T, by caller, install func(cluster)) (count int) {
	t.Helper()
	simulateAs(t, by, func(_ *testing.T, c cluster) {
		install(c)
		c.succeeds(all)
		count = len(c.Requests())
	})
	return count
}

// A dependent can cost a second one, if the garbage collector changes it at the same moment.
func TestAnObjectCostsOneRequest(t *testing.T) {
	for name, install := range map[string]func(c cluster, count int){
		"in a manifest": func(c cluster, count int) { c.Install(app, configMaps(count, "map-%d", plain)) },
		"a Namespace": func(c cluster, count int) {
			var namespaces sim.Manifests
			for i := range count {
				namespaces = append(namespaces, sim.Namespace(fmt.Sprint("team-", i)))
			}
			c.Install(app, namespaces, widgets.Definition())
		},
		"a stray with an owner": func(c cluster, count int) {
			c.installOperator()
			c.Apply(configMaps(count/2, "owner-%d", plain))
			for i := range count / 2 {
				c.create(widget(fmt.Sprint("stray-", i)).In("default").OwnedBy(c.Object(fmt.Sprint("ConfigMap/default/owner-", i))))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, by := range []caller{cli, warmWorker, coldWorker} {
				few, many := cost(t, by, func(c cluster) { install(c, 2) }), cost(t, by, func(c cluster) { install(c, 102) })
				assert.LessOrEqual(t, many-few, map[bool]int{false: 100, true: 150}[strings.Contains(name, "owner")], by)
			}
		})
	}
}

func TestAKindIsListedOnceAndNotAgainWhenAnotherVanishes(t *testing.T) {
	withKinds := func(count int) func(cluster) {
		return func(c cluster) {
			var crds sim.Manifests
			for i := range count {
				crds = append(crds, sim.Custom(fmt.Sprintf("Thing.group%d.example.com", i)).Definition())
			}
			c.Install(operator, crds)
		}
	}
	const perKind = 3 // a list, a watch and the delete of its CRD
	for _, by := range []caller{cli, warmWorker} {
		assert.Equal(t, cost(t, by, withKinds(1))+40*perKind, cost(t, by, withKinds(41)), by)
	}
}

func TestWaitingCostsFewRequestsAndEachRecordIsReadOnce(t *testing.T) {
	for _, by := range []caller{cli, warmWorker} {
		taking := func(d time.Duration) int {
			return cost(t, by, func(c cluster) {
				c.Install(app, sim.ConfigMap("old"))
				c.remove("ConfigMap/shop/old")
				c.Install(app, sim.Deployment("app").StoppingAfter(d))
				c.t.Cleanup(func() {
					assert.Empty(t, c.sent("get", record(app, 1)))
					assert.Len(t, c.sent("get", record(app, 2)), 1)
				})
			})
		}
		assert.LessOrEqual(t, taking(8*time.Minute), taking(time.Second)+8, "%s lists the pods again less and less often", by)
	}
}

func TestAStrayThatIsPutBackForGoodFailsTheRunAndKeepsItsController(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Withdraw(object.AdmissionPolicy)
		c.Install(lb, c.loadBalancerController())
		c.Run(sim.Restorer{Objects: sim.Join(ingress("phoenix").In("default")), Delay: time.Nanosecond})
		c.SetTiming(sim.Timing{Latency: 10 * time.Millisecond, WatchLag: 30 * time.Millisecond})
		c.Settle()

		r := c.teardown(all)

		assert.False(t, r.Succeeded, r.Text())
		assert.Contains(t, r.Reason(), "Ingress default/phoenix")
		assert.LessOrEqual(t, r.took(), settings.DefaultReleaseTimeout+time.Minute)
	})
}
