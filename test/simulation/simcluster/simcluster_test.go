package simcluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	cleanup  = "example.test/cleanup"
	blue     = "Widget.example.test/shop/blue"
	operator = "Deployment.apps/ops/operator"
)

var widget = Custom("Widget.example.test")

func simulate(t *testing.T, test func(*testing.T, *Cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, New(t)) })
}

// request deletes an object through the API.
func request(c *Cluster, exact string, options metav1.DeleteOptions) error {
	resource, _ := c.Resource(ID(exact).Kind)
	return c.API().Delete(context.Background(), resource, ID(exact), options)
}

// remove deletes objects one after the other, and lets the cluster settle after each.
func remove(c *Cluster, objects ...string) {
	for _, exact := range objects {
		c.must(request(c, exact, inBackground()))
		c.Settle()
	}
}

func installOperator(c *Cluster, more ...Part) {
	c.Install("ops/operator", widget.Definition(), Operator("operator", May(widget.Kind)), Service("operator"), Secret("login"))
	c.Install("shop/web", widget.New("blue").Finalized(cleanup))
	c.Apply(more...)
	c.Run(Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: cleanup, Cleanup: Needing(ID("Secret/ops/login"))})
}

func TestAControllerWorksOnlyWithAllThatItNeeds(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		installOperator(c)
		remove(c, blue, operator)
		c.AssertOrder(blue, operator)
		assert.Empty(t, c.All(object.Pod))
	})
	for _, needed := range []string{
		operator, "ServiceAccount/ops/operator", "ClusterRole.rbac.authorization.k8s.io/operator",
		"ClusterRoleBinding.rbac.authorization.k8s.io/operator", "Secret/ops/login",
	} {
		simulate(t, func(t *testing.T, c *Cluster) {
			installOperator(c)
			remove(c, needed, blue)
			assert.True(t, c.Exists(blue), "it went without %s", needed)
		})
	}
}

func TestAWebhookFailsClosedOnceItsPodHasGone(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		installOperator(c, Webhooks("guard", "ops/operator", widget.Kind, "DELETE"))
		c.Answer("guard.example.test", func(string, *Object) string { return "in service" })
		assert.Equal(t, report.DeleteRefused, kube.CauseOf(request(c, blue, inBackground())).Code)
		remove(c, operator)
		assert.Equal(t, report.WebhookFailed, kube.CauseOf(request(c, blue, inBackground())).Code)
		remove(c, "ValidatingWebhookConfiguration.admissionregistration.k8s.io/guard", blue)
	})
}

func TestAResourceNeedsItsConversionWebhook(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		installOperator(c, widget.ConvertedBy("ops/operator"))
		remove(c, "Service/ops/operator")
		assert.Equal(t, report.WebhookFailed, kube.CauseOf(request(c, blue, inBackground())).Code)
	})
}

func TestAVolumeNeedsItsDriver(t *testing.T) {
	const set, claim, volume = "StatefulSet.apps/shop/db", "PersistentVolumeClaim/shop/data-db-0", "PersistentVolume/pvc-shop-data-db-0"
	const driver = "Deployment.apps/csi/disks"
	install := func(c *Cluster) {
		c.Run(Driver{Name: "disks.test", Workload: "csi/disks"})
		c.Install("csi/disks", Operator("disks", May(object.PV)), StorageClass("fast", "disks.test"))
		c.Install("shop/db", StatefulSet("db", Claim("data", "fast")))
	}
	simulate(t, func(t *testing.T, c *Cluster) {
		install(c)
		remove(c, volume, claim)
		assert.True(t, c.Exists(claim) && c.Exists(volume), "both are in use")
		remove(c, set)
		assert.False(t, c.Exists(claim) || c.Exists(volume))
	})
	simulate(t, func(t *testing.T, c *Cluster) {
		install(c)
		remove(c, driver, set)
		assert.True(t, c.Exists("Pod/shop/db-0"), "nothing unmounts its volume")
	})
	simulate(t, func(t *testing.T, c *Cluster) {
		install(c)
		remove(c, set, driver, claim)
		assert.True(t, c.Intact(volume), "nothing reclaims it")
	})
}

func TestAJobEndsAsItsProgramSays(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		c.Program("default/bad", Fails)
		c.Program("default/slow", Hangs)
		c.Apply(Job("good"), Job("bad"), Job("slow"))
		for name, want := range map[string]object.Outcome{"good": object.Succeeded, "bad": object.Failed, "slow": ""} {
			assert.Equal(t, want, object.New(object.Job, c.Object("Job.batch/default/"+name).listed()).Pod.Outcome, name)
		}
	})
}

func TestAPodOnALostNodeStays(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		c.Apply(YAML("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: []}}"))
		c.LoseNode(NodeName)
		remove(c, "Pod/default/a")
		assert.True(t, c.Object("Pod/default/a").Terminating())
	})
}

func TestARestorerStopsWithItsParent(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		installOperator(c)
		c.Run(Restorer{Workload: "ops/operator", Parent: ID(blue), Objects: Manifests{ConfigMap("made").In("shop")}, Owned: true})
		c.Settle()
		remove(c, "ConfigMap/shop/made")
		assert.True(t, c.Intact("ConfigMap/shop/made"))
		remove(c, blue)
		assert.False(t, c.Exists("ConfigMap/shop/made"))
	})
}

func TestAWatchLagsAndExpires(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		c.SetTiming(Timing{WatchLag: time.Minute})
		c.Apply(Secret("a"))
		secrets, _ := c.Resource(object.Secret)
		version, err := c.API().List(t.Context(), secrets, func(*object.Raw) {})
		require.NoError(t, err)
		require.NoError(t, c.Delete(ID("Secret/default/a")))

		deleted := time.Now()
		_, err = c.API().Watch(t.Context(), secrets, version, func(_ *object.Raw, gone bool) {
			assert.True(t, gone)
			c.ExpireWatches()
		})

		assert.True(t, apierrors.IsResourceExpired(err), err)
		assert.Equal(t, time.Minute, time.Since(deleted))
	})
}

func TestFaults(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		const secret = "Secret/default/a"
		c.Apply(Secret("a"))
		c.Inject(Forbid(object.Secret, "delete"))
		assert.True(t, kube.Forbidden(request(c, secret, inBackground())))
		assert.True(t, c.Intact(secret))

		c.Heal()
		c.Inject(func(context.Context, Request) error { return ErrAnswerLost })
		assert.Error(t, request(c, secret, inBackground()))
		assert.False(t, c.Exists(secret))
		assert.Len(t, c.Writes(), 2)
	})
}
