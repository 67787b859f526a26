package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

var (
	gauges     = sim.Custom("Gauge.metrics.example.org")
	errExpired = apierrors.NewUnauthorized("Unauthorized")
)

// apiService registers the group of gauges with the Service "namespace/name".
func apiService(service string) sim.Manifest {
	namespace, name, _ := strings.Cut(service, "/")
	return sim.NewManifest(object.APIService, "v1.metrics.example.org").
		With(sim.M{"group": "metrics.example.org", "version": "v1", "service": sim.M{"namespace": namespace, "name": name}}, "spec")
}

// cutOff has every request fail for a while, and ends the watches.
func (c cluster) cutOff(d time.Duration, err error) func() {
	return func() {
		end := time.Now().Add(d)
		c.Inject(func(context.Context, sim.Request) error {
			if time.Now().Before(end) {
				return err
			}
			return nil
		})
		c.ExpireWatches()
	}
}

func TestADeadAPIServiceIsReportedAndNamedWhenItBlocks(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("other/plain", sim.ConfigMap("plain"))
		c.installRecord("other/served", gauges.New("gauge"))
		c.Install(app, sim.Namespace("shop"), sim.ConfigMap("app"))
		c.Apply(apiService("kube-system/nobody"))

		r := c.succeeds(only("other/plain"))
		assertNote(t, r.Notes, report.Unchecked, "", "APIService v1.metrics.example.org is unavailable")

		r = c.fails(report.APIServiceDown, only(app, "other/served"))
		require.Len(t, r.Causes, 2, "failed discovery is not a kind that no longer exists")
		for _, cause := range r.Causes {
			assert.Contains(t, cause.Detail, "APIService v1.metrics.example.org is unavailable")
		}
		c.assertIntact("Namespace/shop")
	})
}

func TestADeadAdmissionWebhookIsNamed(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))
		c.Apply(sim.Webhooks("guard", "kube-system/nobody", object.ConfigMap, "DELETE"))

		r := c.fails(report.WebhookFailed, only(app))
		assert.Contains(t, r.Reason(), "ConfigMap shop/app (release shop/app) could not be deleted: the webhook guard.example.test does not answer")

		c.succeeds(only(app), when(app, "WebhookFailed", func() { c.remove("ValidatingWebhookConfiguration.admissionregistration.k8s.io/guard") }))
	})
}

func TestThrottlingErrorsAndRejectedTokensAreRiddenOut(t *testing.T) {
	for name, err := range map[string]error{
		"429": sim.ErrThrottled, "500": sim.ErrInternal, "401": errExpired, "refused": sim.ErrUnreachable, "answers lost": sim.ErrAnswerLost,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.installShop()
				c.cutOff(time.Minute, err)()
				c.before("delete", appRoute, c.cutOff(time.Minute, err))

				r := c.succeeds(all, when(lb, string(workflow.Removed), c.cutOff(time.Minute, err)))

				assert.Equal(t, []ident.Release{app, lb}, r.removed())
				c.AssertOrder(appRoute, lbPods)
				c.assertLeft()
			})
		})
	}
}

func TestAnOutageThatLastsFailsWithItsOwnCause(t *testing.T) {
	const window = 54 * time.Minute
	for code, outage := range map[report.Code]struct {
		err             error
		atOnce, halfway time.Duration
	}{
		report.ClusterUnreachable: {sim.ErrUnreachable, window, settings.DefaultReleaseTimeout},
		report.Throttled:          {sim.ErrThrottled, window, settings.DefaultReleaseTimeout},
		report.AccessDenied:       {errExpired, 2 * time.Minute, 2 * time.Minute},
		report.LoginFailed:        {errors.New("getting credentials: exec: executable aws failed with exit code 255"), 2 * time.Minute, 2 * time.Minute},
	} {
		t.Run(string(code), func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.installShop()
				c.before("delete", appRoute, c.cutOff(24*time.Hour, outage.err))

				assertAbout(t, outage.halfway, c.fails(code, all).took(), time.Minute)
				assertAbout(t, outage.atOnce, c.refuses(code, all).took(), time.Minute)
			})
		})
	}
}

func TestAClusterThatNeverAnswersIsSlowAndTheReportComesInTime(t *testing.T) {
	simulateAs(t, coldWorker, func(t *testing.T, c cluster) {
		c.Inject(func(ctx context.Context, _ sim.Request) error {
			<-ctx.Done()
			return ctx.Err()
		})

		assert.Less(t, c.fails(report.ClusterSlow, all).took(), settings.MaxStackTimeout)
	})
}

func TestWhenTheClusterIsDeletedOnlyTheStepsInAWSAreLeft(t *testing.T) {
	for name, tc := range map[string]struct {
		at      func(c cluster, vanish func())
		removed []ident.Release
	}{
		"beforehand": {func(_ cluster, vanish func()) { vanish() }, nil},
		"midway":     {func(c cluster, vanish func()) { c.before("delete", lbPods, vanish) }, []ident.Release{app}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.installShop()
				var gone atomic.Bool
				tc.at(c, func() {
					gone.Store(true)
					c.cutOff(24*time.Hour, sim.ErrUnreachable)()
				})
				var seen workflow.Cloud
				inAWS := func(a *attempt) {
					a.cloud = engine.CloudSteps{workflow.CheckLeftovers: func(ctx context.Context, s *workflow.State) error {
						seen = s.Cloud
						s.Go(workflow.Report)
						return ctx.Err()
					}}
				}

				r := c.succeeds(all, inAWS, connecting(func(ctx context.Context) (kube.API, error) {
					if gone.Load() {
						return nil, fmt.Errorf("EKS says: %w", engine.ErrClusterGone)
					}
					return c.Connect(ctx)
				}))

				assert.True(t, seen.ClusterGone)
				assert.Equal(t, tc.removed, r.removed(), "only what was seen to go")
				assert.Less(t, r.took(), time.Minute)
				assertNote(t, r.Notes, report.Warning, "", "The cluster no longer exists")
			})
		})
	}
}

func TestATeardownFinishesWithoutTheRightToWatch(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.installShop()
		for _, resource := range sim.BuiltIn() {
			c.Inject(sim.Forbid(resource.Kind, "watch"))
		}

		c.succeeds(all)

		c.AssertOrder(appRoute, lbPods)
		c.assertLeft()
	})
}

func TestAReleaseThatCanNeverBeReadCostsTheOthersOnlyAShortWait(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const unreadable, base = ident.Release("shop/a-unreadable"), ident.Release("shop/base")
		c.Install(unreadable, sim.ConfigMap("unreadable"))
		c.Install(app, sim.Deployment("app"))
		c.Install(base, sim.Deployment("base"))
		c.failing("get", record(unreadable, 1), sim.ErrInternal)

		r := c.fails(report.ClusterError, list(entry(unreadable), entry(base), entry(app, "base")))

		assert.Equal(t, []ident.Release{app, base}, r.removed())
		assert.Less(t, c.When(sim.Gone, record(base, 1)).At.Sub(r.Started), 20*time.Second)
		assert.Equal(t, []ident.Release{unreadable}, r.Remaining)
		assertAbout(t, settings.DefaultReleaseTimeout, r.took(), 10*time.Second)
	})
}

func TestTheWaitForAnUnreadRecordIsNotUsedUpByTheWaitForInstalls(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const unreadable = ident.Release("shop/a-unreadable")
		c.Install(unreadable, sim.ConfigMap("unreadable"))
		c.Install(app, sim.Secret("token"))
		c.failing("get", record(unreadable, 1), sim.ErrInternal)
		began := time.Now()

		c.fails(report.ClusterError, list(entry(unreadable), entry(app, "a-unreadable")), func(a *attempt) { a.target.Started = began.Add(-time.Minute) })

		assert.GreaterOrEqual(t, c.When(sim.Gone, "Secret/shop/token").At.Sub(began), 15*time.Second)
	})
}

// Either fault hides from the first plan that the application's Widget needs the operator.
func TestAPlanMadeHalfBlindIsNotActedOn(t *testing.T) {
	for name, hidden := range map[string]ident.Object{
		"the operator's record": sim.ID(record(operator, 1)), "the application's record": sim.ID(record(app, 1)), "the Widgets": widgets.Kind.Object("", ""),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, c cluster) {
				c.installOperator()
				c.Install(app, widget("app"))
				c.Inject(func(_ context.Context, r sim.Request) error {
					if r.Object == hidden {
						return sim.ErrInternal
					}
					return nil
				})
				time.AfterFunc(30*time.Second, c.Heal)

				c.succeeds(all)

				c.AssertOrder("Widget.example.com/shop/app", operatorPods)
				c.assertLeft()
			})
		})
	}
}

// The seed fixes the cluster's timing, the request at which the first run is killed, and the share of requests that fail.
func TestARunThatIsKilledAnywhereOnABadNetworkIsFinishedByTheNext(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulateAs(t, []caller{cli, warmWorker, coldWorker}[seed%3], func(t *testing.T, c cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
				c.installShop()
				c.installFlux()
				c.installOperator()
				c.Install(csi, c.csiDriver())
				c.Install("shop/jobs", sim.StatefulSet("jobs", claim("data")), widget("jobs"), sim.Job("cleanup").Hook("pre-delete"), sim.Job("after").Hook("post-delete"))
				c.Apply(ingress("by-hand"), widget("by-hand"))
				c.SetTiming(sim.Timing{Latency: upTo(100 * time.Millisecond), WatchLag: upTo(2 * time.Second), Reaction: upTo(time.Second)})
				var requests, writes atomic.Int64
				every, last := 150+random.Int64N(100), 1+random.Int64N(40)
				c.Inject(func(_ context.Context, r sim.Request) error {
					if n := requests.Add(1); n%every == 0 || r.Mutates() && n%5 == 0 {
						return []error{sim.ErrAnswerLost, sim.ErrInternal}[n%2]
					}
					return nil
				})

				c.teardown(all, set("Data", "delete"), func(a *attempt) {
					a.killAfter = func(r sim.Request) bool { return r.Mutates() && writes.Add(1) == last }
				})
				c.succeeds(all, set("Data", "delete"))

				c.assertLeft()
				c.AssertOrder("Ingress.networking.k8s.io/default/by-hand", lbPods)
				c.AssertOrder("Widget.example.com/shop/jobs", operatorPods)
				c.AssertOrder(volumeOf("PersistentVolumeClaim/shop/data-jobs-0"), csiPods)
				assert.Equal(t, 1, c.creations(cleanupJob))
				assert.Equal(t, 1, c.creations("Job.batch/shop/after"))
			})
		})
	}
}

func TestControllersWaitForARecordThatCannotBeReadForAWhile(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Run(sim.Controller{Workload: string(operator), Kind: widgets.Kind, Finalizer: cleanup})
		c.InstallRelease(sim.Release{
			ID: operator, CRDs: sim.Join(widgets.Definition()), Templates: sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret)),
		})
		c.Install(csi, c.csiDriver())
		c.Install(app, widget("app"), claim("data"))
		c.failing("get", record(app, 1), sim.ErrInternal)
		time.AfterFunc(30*time.Second, c.Heal)

		c.succeeds(all)

		c.assertLeft()
	})
}

func TestCredentialsThatAreRejectedForARecordAreTriedAgain(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, sim.ConfigMap("app"))
		c.failing("get", record(app, 1), errExpired)

		assertAbout(t, 2*time.Minute, c.refuses(report.AccessDenied, all).took(), 40*time.Second)

		time.AfterFunc(20*time.Second, c.Heal)
		c.succeeds(all)
		c.assertLeft()
	})
}

func TestAHalfUninstalledOperatorWithAConversionWebhookIsRemoved(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Install(operator, sim.Operator("operator", sim.May(widgets.Kind)), sim.Service("operator"))
		c.Apply(widgets.ConvertedBy("ops/operator"), widgets.New("blue"))
		c.remove(operatorPods)
		c.Settle()

		c.succeeds(all)
	})
}
