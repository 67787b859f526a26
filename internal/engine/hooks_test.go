package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	helm "helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const cleanupJob = "Job.batch/shop/cleanup"

func deletedWhen(m sim.Manifest, policy string) sim.Manifest {
	return m.Annotated(helm.HookDeleteAnnotation, policy)
}

func TestAFailedPreDeleteHookDeletesNothingAndRunsAgainOnRetry(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"), deletedWhen(sim.Job("cleanup").Hook("pre-delete"), "hook-succeeded"))
		c.Program("shop/cleanup", sim.Fails)

		r := c.fails(report.HookFailed, only(app))
		assert.Contains(t, r.Reason(), "Job shop/cleanup (release shop/app) is a pre-delete hook and failed")
		assert.Less(t, r.took(), 10*time.Second, "waiting cannot help")
		c.assertIntact("ConfigMap/shop/app", cleanupJob)

		c.Program("shop/cleanup", nil)
		c.succeeds(only(app))
		assert.Equal(t, 2, c.creations(cleanupJob))
		c.assertLeft()
	})
}

func TestAHungHookTimesOutAndARetryReplacesIt(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"), sim.Job("cleanup").Hook("pre-delete"))
		c.Program("shop/cleanup", sim.Hangs)

		for attempt := range 2 {
			r := c.fails(report.HookTimedOut, only(app))
			assert.Contains(t, r.Causes[0].Detail, "has not finished: pods:")
			assertAbout(t, settings.DefaultReleaseTimeout, r.took(), 10*time.Second)
			assert.Equal(t, attempt+1, c.creations(cleanupJob))
			c.assertIntact("ConfigMap/shop/app")
		}

		c.succeeds(only(app), overriding(override.Set{SkipHooks: []ident.Release{app}}))
		assert.Equal(t, 2, c.creations(cleanupJob))
		c.assertLeft()
	})
}

func TestEachHookRunsOnceWhereverARunIsKilled(t *testing.T) {
	for _, last := range []string{
		"patch " + record(app, 1), "create " + cleanupJob, "delete ServiceAccount/shop/cleaner", "delete " + cleanupJob,
		"create Job.batch/shop/after", "delete Job.batch/shop/after",
	} {
		t.Run(last, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Install(app, sim.NewManifest(object.ServiceAccount, "cleaner"), sim.Secret("later"), sim.Job("after").Hook("post-delete"),
					deletedWhen(sim.Job("cleanup").WithPod("cleaner", "spec", "serviceAccountName").Hook("pre-delete"), "hook-succeeded"))
				verb, exact, _ := strings.Cut(last, " ")

				c.killed(verb, exact, only(app))
				c.succeeds(only(app))

				assert.Equal(t, 1, c.creations(cleanupJob))
				assert.Equal(t, 1, c.creations("Job.batch/shop/after"))
				c.assertLeft()
			})
		})
	}
}

func TestHookJobsAndPodsGoAndTheRestIsReported(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		installed := sim.Join(sim.Job("migrate").Hook("post-install"), sim.Secret("bootstrap").Hook("pre-install"))
		c.Install(app, sim.ConfigMap("app"), installed, sim.Pod("farewell").WithPod("Never", "spec", "restartPolicy").Hook("post-delete"),
			sim.Job("fleeting").With(0, "spec", "ttlSecondsAfterFinished").Hook("pre-delete"))
		c.ApplyAs("helm", installed.In("shop"))

		r := c.succeeds(only(app))

		c.assertLeft("Secret/shop/bootstrap")
		assertNote(t, r.Notes, report.Kept, "Secret shop/bootstrap", "left by a hook")
		assert.Less(t, c.When(sim.Gone, "ConfigMap/shop/app").Version, c.When(sim.Created, "Pod/shop/farewell").Version)
		c.AssertOrder("Pod/shop/farewell", record(app, 1))
		assert.Nil(t, c.When(sim.Created, "Job.batch/shop/fleeting").Object.Body.Field("spec", "ttlSecondsAfterFinished"),
			"a Job that removed itself could not be told from one that never ran")
	})
}

func TestAFailedPostDeleteHookKeepsTheRecords(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"), deletedWhen(sim.Job("cleanup").Hook("post-delete"), "hook-failed"))
		c.Program("shop/cleanup", sim.Fails)

		c.fails(report.HookFailed, only(app))

		assert.True(t, c.Installed(app))
		assert.True(t, c.Exists(cleanupJob), "its log is needed, whatever its delete policy")
	})
}

func TestAHookThatCannotBeCreatedIsTriedAtIntervalsUntilItsTimeIsUp(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"), sim.Job("cleanup").Hook("pre-delete"))
		c.failing("create", cleanupJob, apierrors.NewBadRequest("it violates the namespace's Pod Security level"))

		r := c.fails(report.HookFailed, only(app), set("ReleaseTimeout", "20s"))

		assertAbout(t, 20*time.Second, r.took(), 5*time.Second)
		assert.Len(t, c.sent("patch", record(app, 1)), len(c.sent("create", cleanupJob)))
		c.assertIntact("ConfigMap/shop/app")
	})
}

func TestAHookNeverReplacesAnObjectThatIsNoHook(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("taken").Hook("pre-delete"))
		c.Apply(sim.ConfigMap("taken").In("shop"))

		c.refuses(report.HookFailed, only(app))
	})
}

func TestOnlyHelmsRecordOfAHookShowsThatItPassed(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.InstallRelease(sim.Release{
			ID: app, Status: helm.StatusUninstalling, PassedHooks: []string{"backup"}, Deployed: time.Now().Add(-time.Hour),
			Templates: sim.Join(sim.ConfigMap("app"), sim.Job("backup").Hook("pre-delete"), sim.Job("cleanup").Hook("pre-delete")),
		})

		c.succeeds(only(app))

		assert.Zero(t, c.creations("Job.batch/shop/backup"))
		assert.Equal(t, 1, c.creations(cleanupJob))
	})
}

func TestAPostDeleteHookRunsInTheChartsNamespace(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const rancher = "controller.cattle.io/namespace-auth"
		c.Run(sim.Controller{Kind: object.Namespace, Finalizer: rancher})
		c.Install(operator, sim.Namespace("tenant").Finalized(rancher), sim.Operator("operator", sim.May(object.Namespace)),
			sim.Job("cleanup").In("tenant").Hook("post-delete"))

		c.succeeds(only(operator))

		assert.Equal(t, 1, c.creations("Job.batch/tenant/cleanup"))
	})
}

func TestAHookMayHaveTheNameOfAnObjectInItsOwnManifest(t *testing.T) {
	for _, policy := range []string{"before-hook-creation", "hook-succeeded"} {
		t.Run(policy, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				hook := sim.Secret("login").Hook("pre-delete").Annotated("helm.sh/hook-delete-policy", policy)
				c.Install(app, sim.Secret("login"), hook, sim.Job("goodbye").Hook("pre-delete"))

				c.succeeds(only(app))

				assert.False(t, c.Exists("Secret/shop/login"))
			})
		})
	}
}
