package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const (
	admissionPolicy  = "ValidatingAdmissionPolicy.admissionregistration.k8s.io/" + plan.PolicyName
	admissionBinding = "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io/" + plan.PolicyName
	front            = "Service/default/front"
)

// databaseWithBalancer has an operator that puts back the load balancer of a resource that stays.
func (c cluster) databaseWithBalancer() {
	c.installOperator()
	c.Apply(widget("db"))
	c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup}, sim.Restorer{
		Workload: string(operator), Parent: sim.ID("Widget.example.com/default/db"), Owned: true,
		Objects: sim.Join(sim.LoadBalancer("front").In("default").Finalized(cloudCleanup)),
	})
	c.Settle()
	require.True(c.t, c.Exists(front))
}

func TestAnOperatorThatIsLeftRunningCannotPutItsLoadBalancerBack(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.databaseWithBalancer()

		c.asPlanned(all)
		time.Sleep(time.Hour)

		c.assertIntact(operatorPods, "Widget.example.com/default/db")
		assert.False(t, c.Exists(front))
	})
}

func TestAFailedTeardownLiftsTheAdmissionPolicy(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, held(sim.ConfigMap("stuck")))

		r := c.fails(report.FinalizerStuck, all)

		assert.Equal(t, 1, c.creations(admissionBinding))
		assert.False(t, c.Exists(admissionBinding) || c.Exists(admissionPolicy))
		assert.NotContains(t, r.Text(), "refuses new load balancers")
	})
}

func TestAnInterruptedTeardownLiftsTheAdmissionPolicy(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		c.installShop()

		c.killed("delete", appPods, all)

		assert.Equal(t, 1, c.creations(admissionBinding))
		assert.False(t, c.Exists(admissionBinding) || c.Exists(admissionPolicy))
	})
}

func TestATeardownGoesOnWithoutTheRightToCreateThePolicy(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.Inject(sim.Forbid(object.AdmissionPolicy, "create"))

		r := c.succeeds(all)

		assert.Contains(t, r.Text(), "admission policy could not be created")
		c.assertLeft()
	})
}

func TestAKeptVolumeSurvivesAHookThatDeletesItsClaim(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(c.csiDriver().In(csi.Namespace()))
		c.Install(app, sim.StatefulSet("app", claim("data")), sim.Job("cleanup").Hook("post-delete"))
		c.Program("shop/cleanup", func(w sim.World) object.Outcome {
			_ = w.Delete(sim.ID(appClaim)) // it is there
			return object.Succeeded
		})

		r := c.succeeds(all)
		time.Sleep(time.Minute)

		assert.False(t, sim.Erased(c.Object(volumeOf(appClaim))))
		assertNote(t, r.Notes, report.Changed, "PersistentVolumeClaim shop/data-app-0", "was to stay")
		assertNote(t, r.Notes, report.Kept, "PersistentVolume", "volume vol-shop-data-app-0")
	})
}

func TestALaterTeardownThatDeletesDataTakesRetainBack(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(csi, c.csiDriver())
		c.Install(app, sim.StatefulSet("app", claim("data")))
		c.succeeds(all)
		require.Equal(t, "Retain", c.Object(volumeOf(appClaim)).Body.Text("spec", "persistentVolumeReclaimPolicy"))

		c.succeeds(all, set("Data", "delete"))

		c.AssertOrder(appClaim, volumeOf(appClaim), csiPods)
		c.assertLeft()
	})
}

func TestRetainIsTriedAgainAfterAServerErrorAndGivenUpAfterARefusal(t *testing.T) {
	for want, err := range map[string]error{"Retain": sim.ErrInternal, "Delete": apierrors.NewBadRequest("volumes are managed in Git")} {
		t.Run(fmt.Sprint(err), func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Apply(c.csiDriver().In(csi.Namespace()))
				c.Install(app, sim.StatefulSet("app", claim("data")))
				var failed atomic.Bool
				c.Inject(func(_ context.Context, r sim.Request) error {
					if r.Verb == "patch" && r.Object.Kind == object.PV && (want == "Delete" || !failed.Swap(true)) {
						return err
					}
					return nil
				})

				r := c.succeeds(all)

				assert.Equal(t, want, c.Object(volumeOf(appClaim)).Body.Text("spec", "persistentVolumeReclaimPolicy"))
				assert.Equal(t, want == "Delete", strings.Contains(r.Text(), "could not be set to Retain"), r.Text())
			})
		})
	}
}

func TestATeardownKeepsTheBindingThatLetsItIn(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("ops/access", sim.GroupAccess("admins"), sim.ConfigMap("access"))
		c.installShop()
		c.CallAs("admins")

		r := c.succeeds(all)

		assert.Len(t, r.Removed, 3)
		assertNote(t, r.Notes, report.Kept, "ClusterRoleBinding", "its own access")
	})
}

func TestStrippingALoadBalancersFinalizerFreesItsBindingsToo(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(lb, c.loadBalancerController())
		c.Install(app, ingress("app"))
		c.Apply(bindings.Definition(), sim.BindingFor(ingress("app").In("shop")))
		c.Break(string(lb))
		c.fails(report.FinalizerStuck, all)
		strip, err := override.ParseStrip("Ingress.networking.k8s.io/shop/app=ingress.k8s.aws/resources")
		require.NoError(t, err)

		c.succeeds(all, overriding(override.Set{Strip: []override.Strip{strip}}))

		c.assertLeft()
	})
}

func TestDeletingDataAlsoDeletesARetainedVolumeWhoseClaimHasGone(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(csi, c.csiDriver())
		c.Install(app, sim.StatefulSet("app", claim("data")))
		c.succeeds(all)
		c.remove(appClaim)
		c.Settle()

		assert.Contains(t, fmt.Sprint(c.plan(all, set("Data", "delete")).Removals), "a teardown retained it")
		c.asPlanned(all, set("Data", "delete"))

		c.assertLeft()
	})
}

func TestAFailedTeardownCountsAReleaseThatIsToBeLeftRunningOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(csi, c.csiDriver())
		c.Install(app, sim.StatefulSet("app", claim("data")), held(sim.ConfigMap("stuck")))

		assert.Contains(t, c.fails(report.FinalizerStuck, all).Text(), "0 of 2 releases removed")
	})
}

func TestTheAdviceNamesEveryKindThatKeepsADatabase(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		c.installOperator()
		c.Apply(widget("db"))
		c.Apply(claim("disk").OwnedBy(c.Object("Widget.example.com/default/db")))

		for _, about := range []string{"Widget default/db", "PersistentVolumeClaim default/disk"} {
			assertNote(t, c.plan(all).Notes, report.Kept, about, "add PersistentVolumeClaim and Widget.example.com to DeleteKinds")
		}
	})
}

func TestThePlanWarnsOfADeadWebhookThatADeleteHasToPass(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		c.Install("ops/guard", sim.Deployment("guard"), sim.Service("guard"), sim.Webhooks("guard", "ops/guard", object.ConfigMap, "DELETE"), sim.ConfigMap("own"))
		c.Install(app, sim.ConfigMap("app"))
		require.Empty(t, c.plan(all).Obstacles)

		c.Break("ops/guard")
		c.Settle()

		obstacles := c.plan(all).Obstacles
		require.Len(t, obstacles, 1)
		assert.Contains(t, obstacles[0].Text, "ValidatingWebhookConfiguration guard calls Service ops/guard, which has no ready pod. It will refuse the delete of ConfigMap shop/app")
	})
}
