package engine_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	helm "helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (c cluster) corrupt(exact, content string) { c.patch(exact, encoded(content), "data", "release") }

func TestAnUndecodableRecordFailsOnlyItsReleaseAndHoldsItsController(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.Install("shop/other", sim.ConfigMap("other"))

		for _, content := range []string{"", "not base64!", encoded("\x1f\x8b\x08 cut short"), encoded("null"), encoded(`{"name":"app","info":{},"manifest":"a: [b"}`)} {
			c.corrupt(record(app, 1), content)
			r := c.fails(report.RecordUndecodable, all)
			assert.Equal(t, "Secret shop/sh.helm.release.v1.app.v1", r.Causes[0].Object)
			assert.Equal(t, []ident.Release{lb}, r.HeldBack, "its annotated Ingress still holds the controller")
		}
		assert.False(t, c.Installed("shop/other"))
		c.assertIntact(appRoute, lbPods)

		c.remove(record(app, 1)) // as the runbook allows
		c.succeeds(all)
		c.AssertOrder(appRoute, lbPods)
		c.assertLeft()
	})
}

func TestAnUndecodableNewestRecordDoesNotFallBackToAnOlderOne(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("first"))
		c.Install(app, sim.ConfigMap("first"), sim.ConfigMap("second"))
		c.corrupt(record(app, 2), "garbage")

		r := c.refuses(report.RecordUndecodable, only(app))

		assert.Equal(t, "Secret shop/sh.helm.release.v1.app.v2", r.Causes[0].Object)
	})
}

func TestARecordThatUnzipsPastTheLimitFailsOnlyItsRelease(t *testing.T) {
	simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
		c.InstallRelease(sim.Release{ID: app, Templates: sim.Join(sim.ConfigMap("app")), Values: sim.M{"padding": strings.Repeat(" ", 32<<20)}})
		c.Install("shop/other", sim.ConfigMap("other"))

		r := c.fails(report.RecordUndecodable, all)

		assert.Contains(t, r.Reason(), "unzips to more than 32 MiB")
		assert.Equal(t, []ident.Release{"shop/other"}, r.removed())
		c.assertIntact("ConfigMap/shop/app")
	})
}

func TestMissingAccessIsNamedAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))
		for _, denied := range []struct {
			kind ident.Kind
			verb string
		}{{object.Secret, "list"}, {object.Secret, "get"}, {object.Secret, "patch"}, {object.ConfigMap, "delete"}} {
			c.Heal()
			c.Inject(sim.Forbid(denied.kind, denied.verb))

			r := c.fails(report.AccessDenied, only(app))

			assert.Contains(t, r.Reason(), fmt.Sprintf(`User "teardown" cannot %s resource "%ss"`, denied.verb, strings.ToLower(denied.kind.Kind)))
			assert.Less(t, r.took(), 10*time.Second)
			c.assertIntact("ConfigMap/shop/app")
		}
	})
}

func TestObjectsOfAllRevisionsGoAfterAFailedUpgrade(t *testing.T) {
	for _, status := range []helm.Status{helm.StatusFailed, helm.StatusPendingUpgrade} {
		t.Run(status.String(), func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Install(app, sim.ConfigMap("ancient"), sim.ConfigMap("replaced"))
				c.Install(app, sim.ConfigMap("good"))
				c.remove("ConfigMap/shop/replaced")
				c.Apply(sim.ConfigMap("replaced").In("shop"))
				c.InstallRelease(sim.Release{ID: app, Status: status, Templates: sim.Join(sim.ConfigMap("new"))})
				time.Sleep(time.Hour)

				assertNote(t, c.plan(only(app)).Notes, report.Kept, "ConfigMap shop/replaced", "not this release's")
				c.killed("delete", record(app, 2), only(app))
				c.succeeds(only(app))

				c.assertLeft("ConfigMap/shop/replaced")
				c.AssertOrder("ConfigMap/shop/ancient", record(app, 1), record(app, 2), record(app, 3))
				assert.True(t, c.When(sim.Gone, record(app, 1)).At.Before(c.When(sim.Gone, record(app, 2)).At), "alone, the first would look current")
			})
		})
	}
}

func TestAHelmClientAtWorkIsWaitedFor(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.InstallRelease(sim.Release{ID: app, Status: helm.StatusPendingInstall, Templates: sim.Join(sim.ConfigMap("app"))})

		c.refuses(report.InstallsRunning, only(app), set("ReleaseTimeout", "1m"))

		time.AfterFunc(time.Minute, func() { c.patch(record(app, 1), helm.StatusDeployed, "metadata", "labels", "status") })
		assertAbout(t, time.Minute, c.succeeds(only(app)).took(), 5*time.Second)
		c.assertLeft()
	})
}

func TestRemovedAPIVersionsAndVanishedKinds(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		budget, web := sim.NewManifest(object.PDB, "budget"), sim.Ingress("web", "nginx")
		c.installRecord(app, budget.With("policy/v1beta1", "apiVersion"), web.With("extensions/v1beta1", "apiVersion"),
			gadgets.New("gadget"), sim.NewManifest(ident.ParseKind("PodSecurityPolicy.policy"), "restricted"))
		c.ApplyAs("helm", annotatedFor(app, budget), annotatedFor(app, web))

		c.succeeds(only(app))

		c.assertLeft()
	})
}

func TestRecordsStoredInAnotherNamespace(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const stored = ident.Release("flux/app")
		c.Install(lb, c.loadBalancerController())
		c.InstallRelease(sim.Release{ID: stored, Target: "shop", Templates: sim.Join(ingress("app"), sim.ConfigMap("app"), sim.Job("cleanup").Hook("pre-delete"))})

		c.refuses(report.OutOfScopeBlocks, all, set("Exclude", string(stored)))
		assert.Contains(t, c.refuses(report.NamespaceUnclear, all, set("Exclude", string(app))).Reason(), "call it flux/app")
		c.refuses(report.NamespaceUnclear, only(app))

		c.Break(string(lb))
		assert.Equal(t, stored, c.fails(report.FinalizerStuck, all).Causes[0].Release)
		c.Repair(string(lb))
		assert.Equal(t, []ident.Release{stored, lb}, c.succeeds(only(stored, lb)).removed())
		assert.Equal(t, 1, c.creations(cleanupJob))
		c.assertLeft()
	})
}

func TestTheReadinessOfAControllerStoredInAnotherNamespace(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.InstallRelease(sim.Release{ID: "flux/lb", Target: lb.Namespace(), Templates: c.loadBalancerController()})
		c.Install(app, ingress("app"))
		c.Break(string(lb))

		assert.Contains(t, c.fails(report.FinalizerStuck, all).Reason(), "served by flux/lb (0/1 ready)")
	})
}

func TestTheHooksOfTheNewerOfTwoHistoriesRun(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		for range 3 {
			c.InstallRelease(sim.Release{ID: app, InConfigMap: true, Templates: sim.Join(sim.Deployment("old"), sim.Deployment("app"))})
		}
		time.Sleep(time.Hour)
		newer := sim.Release{ID: app, Templates: sim.Join(sim.Deployment("app"), sim.Job("cleanup").Hook("pre-delete"))}
		c.ApplyAs("helm", newer.Objects(), newer.Record())
		c.asPlanned(only(app))
		assert.Equal(t, 1, c.creations(cleanupJob))
		c.assertLeft()
	})
}
