package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const appClaim = "PersistentVolumeClaim/shop/data-app-0"

func volumeOf(exact string) string {
	return "PersistentVolume/pvc-" + sim.ID(exact).Namespace + "-" + sim.ID(exact).Name
}

func TestKeptClaimsSurviveTheirChartsNamespaceAndEveryVolumeIsReported(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const listed, spaces = "PersistentVolumeClaim/team/listed", "kube-system/spaces"
		c.Install(csi, c.csiDriver())
		c.Install(app, sim.StatefulSet("app", claim("data")))
		c.Install(spaces, sim.Namespace("team"), claim("listed").In("team"))
		c.Apply(claim("by-hand").In("team"))

		c.refuses(report.KeptObjectBlocks, only(app, csi, spaces))
		p := c.plan(all)
		require.NotEmpty(t, p.Removals, "the plan points out the claim that will go")
		assert.Contains(t, p.Removals, plan.Removal{Object: sim.ID(listed), Release: spaces, Reason: "it is in the release's manifest; volume vol-team-listed goes with it"})

		r := c.succeeds(all)

		c.assertIntact(appClaim, "PersistentVolumeClaim/team/by-hand", "Namespace/team")
		c.AssertOrder(listed, volumeOf(listed))
		c.assertIntact(csiPods)
		assert.Equal(t, []ident.Release{csi}, r.LeftRunning)
		assertNote(t, r.Notes, report.Changed, "PersistentVolume", "gone, and so is volume vol-team-listed")
		assertNote(t, r.Notes, report.Kept, "PersistentVolume", "volume vol-shop-data-app-0 of claim shop/data-app-0")
		assertNote(t, r.Notes, report.Kept, "PersistentVolume", "volume vol-team-by-hand")
		assertNote(t, r.Notes, report.Kept, "Namespace team", "would also delete PersistentVolumeClaim team/by-hand")
	})
}

func TestDeletedClaimsVolumesAreSeenGoneBeforeTheDriver(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const mounted, retained = "PersistentVolumeClaim/shop/mounted", "PersistentVolumeClaim/shop/retained"
		c.Install(csi, c.csiDriver())
		c.Install(app, sim.StatefulSet("app", claim("data")))
		c.Install("shop/app-db", sim.StatefulSet("app-db", claim("data")))
		c.Apply(sim.StorageClass("retaining", ebs).With("Retain", "reclaimPolicy"),
			sim.Join(claim("mounted"), sim.Claim("retained", "retaining"), sim.Deployment("by-hand").Mounting("mounted")).In("shop"))

		r := c.succeeds(only(app), set("Data", "delete"))
		c.AssertOrder(appClaim, volumeOf(appClaim), record(app, 1))
		c.assertIntact("PersistentVolumeClaim/shop/data-app-db-0", mounted)
		assertNote(t, r.Notes, report.Changed, "PersistentVolume", "gone, and so is volume vol-shop-data-app-0")
		assert.NotContains(t, r.Text(), "vol-shop-mounted", "it is outside the selection")

		r = c.succeeds(all, set("Data", "delete"))
		c.AssertOrder("Deployment.apps/shop/by-hand", volumeOf(mounted), csiPods)
		c.assertIntact(volumeOf(retained))
		assert.False(t, c.Exists(retained))
		assertNote(t, r.Notes, report.Kept, "PersistentVolume", "vol-shop-retained")
	})
}

func TestEveryVolumeThatWentIsToldOfThoughTheStateHoldsFew(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const count = 120
		c.Apply(c.csiDriver().In(csi.Namespace()))
		var claims sim.Manifests
		for i := range count {
			claims = append(claims, claim(fmt.Sprint("data-", i)))
		}
		c.Install(app, claims)
		told := map[string]bool{}

		r := c.succeeds(all, watching(func(e engine.Event) {
			for _, n := range e.Notes {
				if strings.HasPrefix(n.Text, "gone, and so is volume") {
					told[n.Object] = true
				}
			}
		}))

		assert.Equal(t, count, len(told))
		assert.GreaterOrEqual(t, strings.Count(fmt.Sprint(r.Notes), "gone, and so is")+r.OmittedNotes, count)
	})
}

func TestWhatNoReleaseServesGoesTooWhenTheClusterDoes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const inTree, byHand = "service.kubernetes.io/load-balancer-cleanup", "PersistentVolumeClaim/default/by-hand"
		c.Run(sim.Controller{Kind: object.Service, Finalizer: inTree})
		c.ApplyAs("eks", sim.Join(c.loadBalancerController(), c.csiDriver()).In("kube-system"))
		c.Apply(ingress("by-hand"), ingress("pinned").Kept(), claim("by-hand"), sim.Service("plain"), sim.LoadBalancer("classic").Finalized(inTree))

		c.refuses(report.StrayBlocks, all, set("Strays", "block"))
		assert.Equal(t, []string{"default/pinned"}, c.plan(all).Cloud.Held)

		c.succeeds(all)
		assert.False(t, c.Exists("Ingress.networking.k8s.io/default/by-hand") || c.Exists("Service/default/classic"))
		c.assertIntact(byHand, "Service/default/plain", "Ingress.networking.k8s.io/default/pinned")

		c.succeeds(all, set("Data", "delete"))
		assert.False(t, c.Exists(volumeOf(byHand)))
	})
}

func TestAResourceThatOwnsClaimsIsDataAndKeepsItsCRD(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const database = "Widget.example.com/ops/database"
		c.Install(operator, widgets.Definition(), c.widgetOperator())
		c.Apply(widget("database").In("ops"))
		c.Apply(claim("disk").In("ops").OwnedBy(c.Object(database)))

		c.refuses(report.KeptObjectBlocks, only(operator), set("Strays", "delete"))
		r := c.succeeds(all)

		c.assertIntact(database, "PersistentVolumeClaim/ops/disk", widgetCRD, operatorPods)
		assertNote(t, r.Notes, report.Kept, "Widget ops/database", "DeleteKinds")
	})
}

func TestOutsideInfrastructureGoesByTheDataSetting(t *testing.T) {
	const bucket, config, provider, queue = "Bucket.s3.example.org/assets", "ProviderConfig.s3.example.org/main", "Provider.pkg.crossplane.io/s3", "Queue.sqs.services.k8s.aws/default/jobs"
	const managed, inUse, ack = "finalizer.managedresource.crossplane.io", "in-use.crossplane.io", "finalizers.sqs.services.k8s.aws/Queue"
	buckets, configs := sim.ClusterCustom("Bucket.s3.example.org"), sim.ClusterCustom("ProviderConfig.s3.example.org")
	providers, queues := sim.ClusterCustom("Provider.pkg.crossplane.io"), sim.Custom("Queue.sqs.services.k8s.aws")
	install := func(c cluster) {
		c.Run(sim.Controller{Workload: "infra/core", Kind: buckets.Kind, Finalizer: managed}, sim.Controller{Workload: "infra/core", Kind: configs.Kind, Finalizer: inUse},
			sim.Controller{Workload: "infra/sqs", Kind: queues.Kind, Finalizer: ack})
		c.Apply(buckets.Definition(), configs.Definition(), providers.Definition())
		c.Install("infra/core", running("core", "crossplane/crossplane:v2"))
		c.Install("infra/a-providers", providers.New("s3"))
		c.Install("infra/b-config", configs.New("main").Finalized(inUse))
		c.Install("infra/sqs", queues.Definition(), sim.Operator("sqs", sim.May(queues.Kind)))
		c.Apply(buckets.New("assets").Finalized(managed), queues.New("jobs").Finalized(ack))
	}
	simulate(t, func(t *testing.T, c cluster) {
		install(c)

		r := c.succeeds(all)

		c.assertIntact(bucket, config, provider, queue)
		assert.Equal(t, []ident.Release{"infra/core", "infra/sqs"}, r.LeftRunning)
		assertNote(t, r.Notes, report.Kept, "Provider s3", "stays")
	})
	simulate(t, func(_ *testing.T, c cluster) {
		install(c)

		c.succeeds(all, set("Data", "delete"))

		c.AssertOrder(bucket, config, provider, "Deployment.apps/infra/core")
		c.AssertOrder(queue, "Deployment.apps/infra/sqs")
		c.assertLeft()
	})
}

func TestAResizedClaimOfAnAutoscaledStatefulSetGoesAsPlanned(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const second = "PersistentVolumeClaim/shop/data-app-1"
		c.Apply(c.csiDriver().In(csi.Namespace()))
		c.Install(app, sim.StatefulSet("app", claim("data")))
		c.patch("StatefulSet.apps/shop/app", 2, "spec", "replicas")
		c.Settle()
		c.Apply(claim("data-app-1").In("shop").Annotated("kubectl.kubernetes.io/last-applied-configuration", "{}").With("20Gi", "spec", "resources", "requests", "storage"))
		options := []option{only(app), set("Data", "delete")}
		require.True(t, plans(c.plan(options...), plan.Delete, second))

		r := c.succeeds(options...)

		assert.False(t, c.Exists(second), r.Text())
	})
}

func TestAClaimIsNotKeptForAResourceThatGoes(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Apply(c.csiDriver().In(csi.Namespace()))
		c.installOperator()
		c.Install(app, claim("uploads"))
		c.Apply(widget("import").In("shop").With(sim.L{sim.M{"persistentVolumeClaim": sim.M{"claimName": "uploads"}}}, "spec", "volumes"))

		r := c.succeeds(only(app, operator), set("Strays", "delete"))

		require.False(t, c.Exists("Widget.example.com/shop/import"))
		assert.False(t, c.Exists("PersistentVolumeClaim/shop/uploads"), r.Text())
	})
}

func TestScratchClaimsGoAcrossAnInterruption(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Install(csi, c.csiDriver())
		scratch := sim.M{"ephemeral": sim.M{"volumeClaimTemplate": sim.M{"spec": claim("x")["spec"]}}}
		c.Install(app, sim.Deployment("web").WithVolume("tmp", scratch).StoppingAfter(20*time.Second),
			sim.StatefulSet("app", claim("data")).With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted").WithVolume("tmp", scratch).StoppingAfter(20*time.Second))
		c.killed("delete", "StatefulSet.apps/shop/app", all)
		c.asPlanned(all)
		c.assertLeft()
	})
}
