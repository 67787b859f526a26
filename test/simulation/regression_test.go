package simulation

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// Each test here is the smallest form of a fault that a generated cluster showed. Seeds change with the generator, and these do not.

const (
	cleanup      = "example.test/cleanup"
	cloudCleanup = "service.kubernetes.io/load-balancer-cleanup"
)

var widget = sim.Custom("Widget.example.test")

func inCluster(t *testing.T, test func(*testing.T, *sim.Cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, sim.New(t)) })
}

// tearDown takes settings as NAME=VALUE, and releases in the order of a chart list.
// The stack has a manifest for each of the applied objects.
func tearDown(t *testing.T, c *sim.Cluster, request string, applied ...ident.Object) report.Report {
	var manifests []ident.Manifest
	for _, o := range applied {
		manifests = append(manifests, ident.Manifest{Name: o.Name, Objects: []ident.Object{o}})
	}
	return tearDownStack(t, c, request, manifests...)
}

func tearDownStack(t *testing.T, c *sim.Cluster, request string, manifests ...ident.Manifest) report.Report {
	e, s := prepare(t, c, request, manifests)
	defer e.Close()
	return e.Run(t.Context(), s, nil)
}

func prepare(t *testing.T, c *sim.Cluster, request string, manifests []ident.Manifest) (*engine.Engine, *workflow.State) {
	target := workflow.Target{Run: "test", Started: time.Now()}
	request = "Timeout=5m " + request
	var declared []chartlist.Entry
	for word := range strings.FieldsSeq(request) {
		if name, value, isSetting := strings.Cut(word, "="); isSetting {
			require.NoError(t, target.Settings.Set(name, value))
		} else {
			declared = append(declared, chartlist.Entry{Namespace: ident.Release(word).Namespace(), Name: ident.Release(word).Name()})
		}
	}
	return engine.New(engine.Options{Connect: c.Connect, ChartList: declared, Manifests: manifests}), workflow.NewState(target)
}

func succeeds(t *testing.T, c *sim.Cluster, request string) {
	t.Helper()
	require.Empty(t, tearDown(t, c, request).Causes)
	c.Settle()
}

func installOperator(c *sim.Cluster, definition sim.Manifest) {
	c.Install("ops/operator", definition, sim.Operator("operator", sim.May(widget.Kind)), sim.Service("operator"))
	c.Run(sim.Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: cleanup})
}

func TestAClaimGoesBeforeAnotherReleasesVolume(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "files.test"})
		c.Install("shop/volumes", sim.Volume("shelf", "files.test", "fs-1"))
		c.Install("shop/app", sim.Claim("shelf", "").With("shelf", "spec", "volumeName"))

		succeeds(t, c, "shop/app shop/volumes")

		c.AssertOrder("PersistentVolumeClaim/shop/shelf", "PersistentVolume/shelf")
	})
}

func TestAUserOfAVolumeInTheDriversChartIsNotTheDriver(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "ebs.csi.aws.com", Workload: "kube-system/ebs"})
		c.Install("kube-system/aws-ebs-csi-driver",
			sim.Operator("ebs", sim.May(object.PV)), sim.StorageClass("gp3", "ebs.csi.aws.com"), sim.StatefulSet("cache", sim.Claim("data", "gp3")))

		succeeds(t, c, "Scope=all Data=delete")

		c.AssertOrder("Pod/kube-system/cache-0", "PersistentVolume/pvc-kube-system-data-cache-0", "Deployment.apps/kube-system/ebs")
	})
}

func TestAnAdoptedObjectWaitsForItsOwnReleasesHook(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installOperator(c, widget.Definition())
		c.Install("shop/owner", widget.New("blue"))
		c.Install("shop/guarded", sim.ConfigMap("precious"), sim.Job("guard").Hook("pre-delete"))
		c.Own("ConfigMap/shop/precious", "Widget.example.test/shop/blue")
		c.Program("shop/guard", sim.Fails)

		assert.Equal(t, report.HookFailed, tearDown(t, c, "Scope=all").Causes[0].Code)

		c.Settle()
		assert.True(t, c.Intact("ConfigMap/shop/precious"))
	})
}

func TestAStrayApplicationLeavesWhatItDeployed(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		const cascade = "resources-finalizer.argocd.argoproj.io"
		application := sim.Custom("Application.argoproj.io")
		c.Install("argocd/argo-cd", application.Definition(), sim.Operator("argocd", sim.May(application.Kind)))
		c.Apply(application.New("site").In("argocd").Finalized(cascade), sim.Deployment("site").Labelled("argocd.argoproj.io/instance", "site"))
		c.Run(sim.Controller{Workload: "argocd/argocd", Kind: application.Kind, Finalizer: cascade, Cleanup: func(w sim.World, _ *sim.Object) string {
			assert.NoError(t, w.Delete(sim.ID("Deployment.apps/default/site")))
			return ""
		}})

		succeeds(t, c, "Strays=delete argocd/argo-cd")

		assert.True(t, c.Intact("Deployment.apps/default/site"))
	})
}

func TestAKeptResourceKeepsItsConversionWebhookAndItsClaim(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installOperator(c, widget.ConvertedBy("ops/operator"))
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup})
		c.Install("shop/app", widget.New("blue").Kept(), sim.Deployment("app"), sim.Job("slow").Hook("pre-delete").WithPod("1m", "metadata", "annotations", sim.RunFor))
		c.Install("default/spaces", sim.Namespace("empty"), sim.Deployment("spaces").StoppingAfter(20*time.Second))
		owner := c.Object("Widget.example.test/shop/blue")
		c.ApplyAs("operator", sim.Manifests{sim.Claim("rows", "gp3").OwnedBy(owner), sim.LoadBalancer("front").Finalized(cloudCleanup).OwnedBy(owner)}.In("shop"))

		succeeds(t, c, "Scope=all Data=delete")

		assert.True(t, c.Intact("PersistentVolumeClaim/shop/rows"))
		assert.True(t, c.Intact("Service/ops/operator"))
		assert.False(t, c.Exists("Service/shop/front"))
		assert.False(t, c.Exists("Namespace/empty"))
	})
}

func TestOneFailedListDoesNotHideAStray(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Apply(widget.Definition(), widget.New("blue").Finalized(cleanup))
		installOperator(c, sim.ConfigMap("no-definition"))
		var failed atomic.Bool
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Verb == "list" && r.Object.Kind == widget.Kind && !failed.Swap(true) {
				return sim.ErrInternal
			}
			return nil
		})

		succeeds(t, c, "Scope=all Data=delete")

		c.AssertOrder("Widget.example.test/default/blue", "Deployment.apps/ops/operator")
	})
}

func TestAPodGoesBeforeItsClaimEvenIfItsOwnerSeemsToRunTheDriver(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "disks.test", Workload: "csi/disks"})
		installOperator(c, widget.Definition())
		c.Install("csi/disks", sim.Operator("disks", sim.May(object.PV)), sim.CSIDriver("disks.test"), sim.StorageClass("fast", "disks.test"), widget.New("blue"))
		owner := c.Object("Widget.example.test/csi/blue")
		c.ApplyAs("operator", sim.Manifests{sim.StatefulSet("db", sim.Claim("data", "fast")).OwnedBy(owner), sim.Deployment("proxy").OwnedBy(owner)}.In("csi"))

		succeeds(t, c, "Scope=all Data=delete")

		c.AssertOrder("Pod/csi/db-0", "PersistentVolumeClaim/csi/data-db-0")
	})
}

func TestARestoredCopyDoesNotTakeOverOnceTheOriginalHasGone(t *testing.T) {
	install := func(c *sim.Cluster) {
		original := sim.Release{ID: "live/books", Templates: sim.Join(sim.Namespace("live"), sim.Job("farewell").Hook("post-delete"))}
		c.InstallRelease(original)
		c.ApplyAs("restore", original.Record().In("trial"))
	}
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		install(c)
		succeeds(t, c, "trial/books live/books")
		c.AssertOrder("Job.batch/trial/farewell", "Secret/live/sh.helm.release.v1.books.v1")
	})
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		install(c)
		succeeds(t, c, "Scope=all Exclude=trial/books")
		assert.False(t, c.Exists("Namespace/live"))
	})
}

func TestADetachedObjectIsWaitedForEvenIfTheAnswerWasLost(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		kind := sim.Custom("HelmRelease.helm.toolkit.fluxcd.io")
		c.Apply(kind.Definition(), kind.New("web").Finalized("finalizers.fluxcd.io"))
		c.Install("default/web", sim.ConfigMap("web"))
		c.Run(sim.Controller{Kind: kind.Kind, Finalizer: "finalizers.fluxcd.io", Delay: time.Minute})
		c.Inject(func(_ context.Context, r sim.Request) error {
			if r.Verb == "delete" && r.Object.Kind == kind.Kind {
				return sim.ErrAnswerLost
			}
			return nil
		})

		require.Empty(t, tearDown(t, c, "Strays=delete default/web").Causes)

		assert.Empty(t, c.All(kind.Kind))
	})
}

func TestAKeptEphemeralClaimKeepsItsDriverAndNotItsPod(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "disks.test", Workload: "csi/disks"})
		c.Install("csi/disks", sim.Operator("disks", sim.May(object.PV)), sim.CSIDriver("disks.test"), sim.StorageClass("fast", "disks.test"))
		volume := sim.M{"ephemeral": sim.M{"volumeClaimTemplate": sim.M{"spec": sim.Claim("", "fast")["spec"]}}}
		c.Install("shop/app", sim.Pod("app").WithVolume("scratch", volume))

		succeeds(t, c, "KeepKinds=PersistentVolumeClaim Scope=all")

		assert.False(t, c.Exists("Pod/shop/app"))
		assert.True(t, c.Intact("Deployment.apps/csi/disks"))
	})
}

func TestAVolumeStaysWithAClaimWhoseDriverIsExcluded(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "files.test"})
		c.Install("csi/files", sim.Deployment("files"), sim.CSIDriver("files.test"))
		c.Install("shop/volumes", sim.Volume("shelf", "files.test", "fs-1"))
		c.Apply(sim.Claim("shelf", "").With("shelf", "spec", "volumeName"))

		succeeds(t, c, "Scope=all Data=delete Exclude=csi/files")

		assert.True(t, c.Intact("PersistentVolume/shelf"))
	})
}

func TestNoOperatorPutsALoadBalancerBack(t *testing.T) {
	for _, request := range []string{"Scope=all", "Scope=all Exclude=ops/operator"} {
		inCluster(t, func(t *testing.T, c *sim.Cluster) {
			c.Apply(widget.Definition(), widget.New("blue").Finalized(cleanup))
			c.Install("ops/operator", sim.Operator("operator", sim.May(sim.Everything, "*")))
			c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup}, sim.Restorer{
				Workload: "ops/operator", Parent: sim.ID("Widget.example.test/default/blue"), Owned: true, Delay: time.Minute,
				Objects: sim.Manifests{sim.LoadBalancer("front").In("default").Finalized(cloudCleanup)},
			})
			c.Settle()
			require.True(t, c.Exists("Service/default/front"))

			succeeds(t, c, request)

			assert.False(t, c.Exists("Service/default/front"), request)
			assert.True(t, c.Intact("Deployment.apps/ops/operator"), request)
		})
	}
}

func TestTheUserCanKeepALoadBalancerOfTheNetwork(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Install("kube-system/cilium", sim.DaemonSet("cilium"), sim.LoadBalancer("ingress").Finalized(cloudCleanup).Kept())

		succeeds(t, c, "Scope=all")

		assert.True(t, c.Intact("Service/kube-system/ingress"))
	})
}

func TestTheDriverOfAnExcludedReleasesVolumeIsNotRemoved(t *testing.T) {
	for _, data := range []string{"keep", "delete"} {
		inCluster(t, func(t *testing.T, c *sim.Cluster) {
			c.Run(sim.Driver{Name: "disks.test", Workload: "csi/disks"})
			c.Install("csi/disks", sim.Operator("disks", sim.May(object.PV)), sim.CSIDriver("disks.test"), sim.StorageClass("fast", "disks.test"))
			c.Install("shop/db", sim.StatefulSet("db", sim.Claim("data", "fast")))

			assert.False(t, tearDown(t, c, "Scope=all Exclude=shop/db Data="+data).Succeeded, data)

			assert.Empty(t, c.Writes(), data)
		})
	}
}

func TestAStrayLoadBalancerGoesWithAnOwnerWhoseOperatorIsInNoRelease(t *testing.T) {
	for finalizer, balancer := range map[string]sim.Manifest{
		"ingress.k8s.aws/resources": sim.Ingress("front", "alb"),
		"service.k8s.aws/resources": sim.LoadBalancer("front").With("service.k8s.aws/nlb", "spec", "loadBalancerClass"),
	} {
		inCluster(t, func(t *testing.T, c *sim.Cluster) {
			kind, owner := balancer.ID().Kind, sim.ID("Widget.example.test/default/blue")
			c.Install("kube-system/balancers", sim.Access(sim.Deployment("balancers").Image("example.test/aws-load-balancer-controller:v2"), sim.May(kind)))
			c.Apply(widget.Definition(), sim.Operator("operator", sim.May(widget.Kind)), widget.New("blue").Finalized(cleanup))
			c.Run(sim.Controller{Workload: "kube-system/balancers", Kind: kind, Finalizer: finalizer},
				sim.Controller{Workload: "default/operator", Kind: widget.Kind, Finalizer: cleanup},
				sim.Restorer{Workload: "default/operator", Parent: owner, Owned: true, Objects: sim.Manifests{balancer.In("default").Finalized(finalizer)}})
			c.Settle()

			succeeds(t, c, "Strays=delete kube-system/balancers")

			c.AssertOrder(owner.Exact(), kind.Object("default", "front").Exact(), "Deployment.apps/kube-system/balancers")
		})
	}
}

func TestAResourceThatStraysBlockLeavesKeepsItsOperator(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "disks.test"}, sim.Controller{Workload: "team/operator", Kind: widget.Kind, Finalizer: cleanup})
		c.Install("team/app", sim.Namespace("team"), sim.Operator("operator", sim.May(widget.Kind)), sim.Service("operator"))
		c.Apply(widget.ConvertedBy("team/operator"), sim.StorageClass("fast", "disks.test"), widget.New("blue").Finalized(cleanup))
		c.ApplyAs("operator", sim.StatefulSet("db", sim.Claim("data", "fast")).OwnedBy(c.Object("Widget.example.test/default/blue")))
		c.Install("team/client", widget.New("green").Finalized(cleanup))

		succeeds(t, c, "Scope=all Strays=block Data=delete")

		assert.False(t, c.Exists("Widget.example.test/team/green"))
		require.True(t, c.Intact("Widget.example.test/default/blue"))
		require.NoError(t, c.Delete(sim.ID("Widget.example.test/default/blue")))
		c.Settle()
		assert.Empty(t, c.All(widget.Kind))
	})
}
