package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const (
	csi      = ident.Release("kube-system/csi")
	csiPods  = "Deployment.apps/kube-system/csi"
	appClaim = "PersistentVolumeClaim/shop/data-app-db-0"
)

func (c cluster) volumeOf(claim string) string {
	o, err := c.Get(c.T.Context(), claim)
	require.NoError(c.T, err)
	return "PersistentVolume/pvc-" + string(o.GetUID())
}

func TestKeptClaimsSurviveTheirChartsNamespaceAndAreReported(t *testing.T) {
	c := lease(t)
	c.Install(csi, "csi-driver")
	c.Install(app, "app", "database=true")
	c.InstallYAML("kube-system/spaces", rig.Namespace("team"), rig.Claim("team/listed"))
	c.Apply(rig.Claim("team/by-hand"))
	listed := c.volumeOf("PersistentVolumeClaim/team/listed")

	c.refuses(report.KeptObjectBlocks, only(app, csi, "kube-system/spaces"))
	p := c.plan(all)
	require.Len(t, p.Removals, 1, "the plan points out the one claim that will go")
	assert.Equal(t, "it is in the release's manifest; volume vol-listed goes with it", p.Removals[0].Reason)

	r := c.succeeds(all)

	assert.True(t, c.Intact(appClaim) && c.Intact("PersistentVolumeClaim/team/by-hand") && c.Intact("Namespace/team"))
	c.AssertOrder("PersistentVolumeClaim/team/listed", listed, csiPods)
	assertNote(t, r.Notes, report.Kept, "PersistentVolume", "volume vol-data-app-db-0 of claim shop/data-app-db-0")
	assertNote(t, r.Notes, report.Kept, "Namespace team", "would also delete PersistentVolumeClaim team/by-hand")
}

func TestDeletedClaimsVolumesAreSeenGoneBeforeTheDriver(t *testing.T) {
	c := lease(t)
	c.Install(csi, "csi-driver")
	c.Install(app, "app", "database=true")
	c.Install("shop/app-db", "app", "database=true")
	c.Apply(rig.Claim("shop/mounted"), rig.Claim("shop/retained"), rig.Claim("shop/pinned", keep),
		rig.Deployment("shop/by-hand", rig.Pod{Image: "app", Spec: "volumes: [{name: v, persistentVolumeClaim: {claimName: mounted}}]"}))
	own, mounted := c.volumeOf(appClaim), c.volumeOf("PersistentVolumeClaim/shop/mounted")
	c.Patch(c.volumeOf("PersistentVolumeClaim/shop/retained"), `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)

	c.succeeds(only(app), set("Data", "delete"))
	c.AssertOrder(appClaim, own, record(app, 1))
	assert.True(t, c.Intact("PersistentVolumeClaim/shop/data-app-db-db-0") && c.Intact("PersistentVolumeClaim/shop/mounted"))

	r := c.succeeds(all, set("Data", "delete"))
	c.AssertOrder("Deployment.apps/shop/by-hand", mounted, csiPods)
	assert.True(t, c.Intact("PersistentVolumeClaim/shop/pinned"))
	assertNote(t, r.Notes, report.Kept, "PersistentVolume", "vol-retained")
}

func TestTheClusterPseudoReleaseRemovesWhatNoReleaseServes(t *testing.T) {
	c := lease(t)
	const inTree = "service.kubernetes.io/load-balancer-cleanup"
	c.Run(rig.Controller{Resource: rig.Resource("", "v1", "services"), Finalizer: inTree})
	c.Apply(rig.Deployment("kube-system/addon-lb", rig.Pod{Image: rig.LoadBalancerImage}), rig.Deployment("kube-system/addon-csi", rig.Pod{Image: rig.CSIImage}))
	c.Apply(rig.Ingress("default/by-hand"), rig.Ingress("default/pinned", keep), rig.Claim("default/by-hand"), rig.Service("default/plain"),
		rig.Object("v1", "Service", "default/classic", "spec: {type: LoadBalancer, ports: [{port: 80}]}", "finalizers: ["+inTree+"]"))
	volume := c.volumeOf("PersistentVolumeClaim/default/by-hand")

	c.refuses(report.StrayBlocks, all, set("Strays", "block"))
	assert.Equal(t, []string{"default/pinned"}, c.plan(all).Cloud.Held)

	c.succeeds(all)
	assert.False(t, c.Exists("Ingress.networking.k8s.io/default/by-hand") || c.Exists("Service/default/classic"))
	assert.True(t, c.Intact("PersistentVolumeClaim/default/by-hand") && c.Intact("Service/default/plain") && c.Intact("Ingress.networking.k8s.io/default/pinned"))

	c.succeeds(all, set("Data", "delete"))
	assert.False(t, c.Exists(volume))
}

func TestAResourceThatOwnsClaimsIsDataAndKeepsItsCRD(t *testing.T) {
	c := lease(t)
	c.InstallYAML(operator, rig.CRD("Widget.example.com", "Namespaced"), rig.Deployment("operator", rig.Pod{Image: rig.OperatorImage}))
	c.Apply(widget("ops/database", cleanup))
	c.Apply(rig.Claim("ops/disk", c.ownedBy("Widget.example.com/ops/database", "example.com/v1")))

	c.refuses(report.KeptObjectBlocks, only(operator), set("Strays", "delete"))
	r := c.succeeds(all)

	c.assertLeft("Widget.example.com/ops/database", "PersistentVolumeClaim/ops/disk")
	assert.True(t, c.Intact("CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com"))
	assertNote(t, r.Notes, report.Kept, "Widget ops/database", "Data setting")
}

func TestOutsideInfrastructureGoesByTheDataSetting(t *testing.T) {
	const (
		bucket   = "Bucket.s3.example.org/assets"
		config   = "ProviderConfig.s3.example.org/default"
		provider = "Provider.pkg.crossplane.io/s3"
		queue    = "Queue.sqs.services.k8s.aws/default/jobs"
	)
	install := func(c cluster) {
		c.Run(rig.Controller{Image: "crossplane/crossplane", Resource: rig.Resource("s3.example.org", "v1", "buckets"), Finalizer: "finalizer.managedresource.crossplane.io"},
			rig.Controller{Image: "crossplane/crossplane", Resource: rig.Resource("s3.example.org", "v1", "providerconfigs"), Finalizer: "in-use.crossplane.io"},
			rig.Controller{Image: "sqs-controller", Resource: rig.Resource("sqs.services.k8s.aws", "v1", "queues"), Finalizer: "finalizers.sqs.services.k8s.aws/Queue"})
		c.Apply(rig.CRD("Bucket.s3.example.org", "Cluster"), rig.CRD("ProviderConfig.s3.example.org", "Cluster"), rig.CRD("Provider.pkg.crossplane.io", "Cluster"))
		c.InstallYAML("infra/core", rig.Deployment("core", rig.Pod{Image: "crossplane/crossplane:v2"}))
		c.InstallYAML("infra/a-providers", rig.Object("pkg.crossplane.io/v1", "Provider", "s3", ""))
		c.InstallYAML("infra/b-config", rig.Object("s3.example.org/v1", "ProviderConfig", "default", "", slowly, "finalizers: [in-use.crossplane.io]"))
		c.InstallYAML("infra/sqs", rig.CRD("Queue.sqs.services.k8s.aws", "Namespaced"), rig.Deployment("sqs", rig.Pod{Image: "sqs-controller"}))
		c.Apply(rig.Object("s3.example.org/v1", "Bucket", "assets", "", slowly, "finalizers: [finalizer.managedresource.crossplane.io]"),
			rig.Object("sqs.services.k8s.aws/v1", "Queue", "default/jobs", "", slowly, "finalizers: [finalizers.sqs.services.k8s.aws/Queue]"))
	}
	t.Run("keep", func(t *testing.T) {
		c := lease(t)
		install(c)

		r := c.succeeds(all)

		for _, exact := range []string{bucket, config, provider, queue} {
			assert.True(t, c.Intact(exact), exact)
		}
		assert.Len(t, r.Removed, 4)
		assertNote(t, r.Notes, report.Kept, "Provider s3", "outside infrastructure that stays")
	})
	t.Run("delete", func(t *testing.T) {
		c := lease(t)
		install(c)

		c.succeeds(all, set("Data", "delete"))

		c.AssertOrder(bucket, config, provider, "Deployment.apps/infra/core")
		c.AssertOrder(queue, "Deployment.apps/infra/sqs")
		c.assertLeft()
	})
}
