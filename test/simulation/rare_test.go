package simulation

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// Each test here is the smallest form of a fault that fewer than one in a thousand generated clusters showed.

func installBalancerController(c *sim.Cluster, finalizer string) {
	const workload = "kube-system/balancers"
	binding, image := sim.TargetGroupBinding, "example.test/aws-load-balancer-controller:v2"
	c.Install(workload, binding.Definition(), sim.Access(sim.Deployment("balancers").Image(image), sim.May(object.Ingress), sim.May(binding.Kind)))
	c.Run(sim.Controller{Workload: workload, Kind: object.Ingress, Finalizer: finalizer, Cleanup: sim.ReleaseBalancer},
		sim.Controller{Workload: workload, Kind: binding.Kind, Finalizer: sim.BindingFinalizer})
}

func TestAResourceGoesBeforeEveryCopyOfItsOperator(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		operator := func(name string) sim.Manifests {
			return sim.Access(sim.Deployment(name).Image("example.test/operator:1"), sim.May(widget.Kind))
		}
		c.Apply(widget.Definition())
		c.Install("ops/first", operator("first"), widget.New("blue").Finalized(cleanup))
		c.Install("ops/second", operator("second"))
		c.Run(sim.Controller{Workload: "ops/second", Kind: widget.Kind, Finalizer: cleanup})

		succeeds(t, c, "ops/first ops/second")

		c.AssertOrder("Widget.example.test/ops/blue", "Deployment.apps/ops/second")
	})
}

func TestAMemberOfAnIngressGroupGoesWithoutTheOthers(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installBalancerController(c, sim.GroupFinalizer+"public")
		for _, name := range []string{"front", "admin"} {
			member := sim.Ingress(name, "alb").In("shop").InGroup("public")
			c.Install(ident.NewRelease("shop", name), member)
			c.ApplyAs("controller", sim.BindingFor(member))
		}

		succeeds(t, c, "Exclude=shop/admin shop/front")

		assert.False(t, c.Exists("Ingress.networking.k8s.io/shop/front"))
		assert.True(t, c.Intact("TargetGroupBinding.elbv2.k8s.aws/shop/k8s-admin"))
	})
}

func TestWhatAnApplicationPrunesGoesBeforeItsController(t *testing.T) {
	const cascade, finalizer = "resources-finalizer.argocd.argoproj.io", "ingress.k8s.aws/resources"
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		application, site := sim.Custom("Application.argoproj.io"), object.Ingress.Object("default", "site")
		installBalancerController(c, finalizer)
		c.Apply(application.Definition(),
			sim.Ingress("site", "alb").Finalized(finalizer).Annotated("argocd.argoproj.io/tracking-id", "site:networking.k8s.io/Ingress:default/site"))
		c.Install("argocd/apps", application.New("site").Finalized(cascade))
		c.Run(sim.Controller{Kind: application.Kind, Finalizer: cascade, Cleanup: sim.Deleting(site)})

		succeeds(t, c, "kube-system/balancers argocd/apps")

		c.AssertOrder(site.Exact(), "Deployment.apps/kube-system/balancers")
	})
}

func TestARestoredCopyDoesNotTakeOverWhatTheOriginalLeft(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installOperator(c, widget.Definition())
		original := sim.Release{ID: "live/books", Templates: sim.Join(widget.New("blue").Finalized(cleanup).Kept())}
		c.InstallRelease(original)
		c.ApplyAs("restore", original.Record().In("trial"))

		succeeds(t, c, "Scope=all Exclude=trial/books")

		assert.False(t, c.Installed("live/books"))
		assert.True(t, c.Intact("Deployment.apps/ops/operator"))
	})
}

func TestAStrayApplicationIsStillDetachedAfterAFailedPatch(t *testing.T) {
	const cascade = "resources-finalizer.argocd.argoproj.io"
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		application, site := sim.Custom("Application.argoproj.io"), object.Deployment.Object("default", "site")
		c.Install("argocd/argo-cd", application.Definition(), sim.Operator("argocd", sim.May(application.Kind)))
		c.Apply(application.New("site").In("argocd").Finalized(cascade), sim.Deployment("site").Labelled("argocd.argoproj.io/instance", "site"))
		c.Run(sim.Controller{Workload: "argocd/argocd", Kind: application.Kind, Finalizer: cascade, Cleanup: sim.Deleting(site)})
		var failed atomic.Bool
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Verb == "patch" && r.Object.Kind == application.Kind && !failed.Swap(true) {
				return sim.ErrUnreachable
			}
			return nil
		})

		succeeds(t, c, "Strays=delete argocd/argo-cd")

		assert.True(t, c.Intact(site.Exact()))
	})
}

func TestANamespaceDoesNotStayForAClaimWhoseRecordWasSlowToBeRead(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Install("shop/app", sim.Namespace("shop"), sim.Claim("files", ""))
		readable := time.Now().Add(10 * time.Second)
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Verb == "get" && r.Object.Kind == object.Secret && time.Now().Before(readable) {
				return sim.ErrInternal
			}
			return nil
		})

		succeeds(t, c, "Scope=all")

		assert.False(t, c.Exists("Namespace/shop"))
	})
}

func TestAStraysClaimDoesNotBecomeTheOperatorsWhenTheStrayGoesWithItsCRD(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
		c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"))
		c.Install("ops/operator", widget.Definition())
		c.Apply(widget.New("db"))
		c.ApplyAs("operator", sim.StatefulSet("db", sim.Claim("data", "gp3")).OwnedBy(c.Object("Widget.example.test/default/db")))
		c.Settle()

		succeeds(t, c, "Strays=delete Data=delete ops/operator")

		assert.False(t, c.Exists("StatefulSet.apps/default/db"))
		assert.True(t, c.Intact("PersistentVolumeClaim/default/data-db-0"))
	})
}

func TestARetryStillWaitsForWhatAClaimsCompositeOwned(t *testing.T) {
	const composed, managed = "composite.apiextensions.crossplane.io", "finalizer.managedresource.crossplane.io"
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		claim, composite, instance := sim.Custom("Database.platform.test"), sim.ClusterCustom("XDatabase.platform.test"), sim.ClusterCustom("Instance.aws.test")
		c.Apply(claim.Definition(), composite.Definition(), instance.Definition())
		c.Install("shop/web", claim.New("orders").Finalized("finalizer.apiextensions.crossplane.io"))
		reference := sim.M{"apiVersion": "platform.test/v1", "kind": "Database", "namespace": "shop", "name": "orders"}
		c.ApplyAs("crossplane", composite.New("orders").Finalized(composed).With(reference, "spec", "claimRef"))
		c.ApplyAs("crossplane", instance.New("orders").Finalized(managed).OwnedBy(c.Object("XDatabase.platform.test/orders")))
		c.Run(sim.Controller{Kind: claim.Kind, Finalizer: "finalizer.apiextensions.crossplane.io", Cleanup: sim.Deleting(composite.Kind.Object("", "orders"))},
			sim.Controller{Kind: composite.Kind, Finalizer: composed})

		for range 2 {
			causes := tearDown(t, c, "shop/web").Causes
			require.Len(t, causes, 1)
			assert.Equal(t, "Instance orders", causes[0].Object)
		}
	})
}

func TestAResourceStaysWithAnExcludedOperatorOnceItsCopyHasGone(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		operator := func(name string, kind ident.Kind) sim.Manifests {
			return sim.Access(sim.Deployment(name).Image("example.test/operator:1"), sim.May(kind))
		}
		c.Apply(widget.Definition(), widget.New("blue").Finalized(cleanup))
		c.Install("ops/first", operator("first", sim.Everything))
		c.Install("lab/second", operator("second", widget.Kind))
		c.Apply(sim.Namespace("lab"))

		r := tearDown(t, c, "Scope=all Data=delete Exclude=ops/first", object.Namespace.Object("", "lab"))

		assert.Empty(t, r.Causes)
		assert.True(t, c.Intact("Widget.example.test/default/blue"))
	})
}

func TestAHookKeepsWhatItReadsWhileItsRecordIsSlowToBeRead(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Install("shop/settings", sim.Secret("token"))
		c.Install("shop/app", sim.Job("farewell").Hook("pre-delete").WithVolume("token", sim.M{"secret": sim.M{"secretName": "token"}}))
		c.Program("shop/farewell", func(w sim.World) object.Outcome {
			switch {
			case !w.Get(object.Secret.Object("shop", "token")).Live():
				return object.Failed
			case w.Lasted("farewell", 20*time.Second):
				return object.Succeeded
			}
			return ""
		})
		readable := time.Now().Add(5 * time.Second)
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Verb == "get" && r.Object.Name == "sh.helm.release.v1.app.v1" && time.Now().Before(readable) {
				return sim.ErrInternal
			}
			return nil
		})

		succeeds(t, c, "Scope=all")

		assert.Greater(t, c.When(sim.Doomed, "Secret/shop/token").At.Sub(c.When(sim.Created, "Job.batch/shop/farewell").At), 20*time.Second)
	})
}
