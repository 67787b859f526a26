package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// In these tests the teardown's own deletes take away the evidence for keeping something, or for waiting.

// firstPlanKeeps requires that the first plan for a request keeps some objects.
func firstPlanKeeps(t *testing.T, c *sim.Cluster, request string, objects ...string) {
	t.Helper()
	e, s := prepare(t, c, request, nil)
	defer e.Close()
	p, err := e.Preview(t.Context(), s.Target)
	require.NoError(t, err)
	require.Empty(t, p.Refusals)
	for _, exact := range objects {
		o := p.Model().Find(sim.ID(exact))
		require.True(t, p.Decisions().Keeps(o), "the first plan does not keep %s", exact)
	}
}

const managedResource, configInUse = "finalizer.managedresource.crossplane.io", "in-use.crossplane.io"

func TestAKeptProviderConfigKeepsItsSecret(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		bucket, config := sim.ClusterCustom("Bucket.s3.example.org"), sim.ClusterCustom("ProviderConfig.s3.example.org")
		c.Apply(bucket.Definition(), config.Definition())
		c.Install("infra/config", sim.Secret("aws"),
			config.New("main").Finalized(configInUse).With(sim.M{"namespace": "infra", "name": "aws", "key": "credentials"}, "spec", "credentials", "secretRef"))
		c.Install("shop/assets", bucket.New("assets").Finalized(managedResource).With("main", "spec", "providerConfigRef", "name"))
		firstPlanKeeps(t, c, "infra/config", "ProviderConfig.s3.example.org/main", "Secret/infra/aws")

		require.Empty(t, tearDown(t, c, "infra/config").Causes)

		assert.True(t, c.Intact("Secret/infra/aws"))
	})
}

func TestARetryStillWaitsForWhatAManifestsClaimOwned(t *testing.T) {
	const composed, claimed = "composite.apiextensions.crossplane.io", "finalizer.apiextensions.crossplane.io"
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		claim, composite, instance := sim.Custom("Database.platform.test"), sim.ClusterCustom("XDatabase.platform.test"), sim.ClusterCustom("Instance.aws.test")
		provider := sim.ClusterCustom("Provider.pkg.crossplane.io")
		c.Apply(claim.Definition(), composite.Definition(), instance.Definition(), provider.Definition(), provider.New("aws"))
		c.Install("infra/core", sim.Access(sim.Deployment("core").Image("crossplane/crossplane:v1"), sim.May(claim.Kind), sim.May(composite.Kind)))
		c.ApplyAs("crossplane", sim.Access(sim.Deployment("provider").OwnedBy(c.Object("Provider.pkg.crossplane.io/aws")), sim.May(instance.Kind)).In("infra"))
		c.Apply(claim.New("orders").In("shop").Finalized(claimed))
		reference := sim.M{"apiVersion": "platform.test/v1", "kind": "Database", "namespace": "shop", "name": "orders"}
		c.ApplyAs("crossplane", composite.New("orders").Finalized(composed).With(reference, "spec", "claimRef"))
		c.ApplyAs("crossplane", instance.New("orders").Finalized(managedResource).OwnedBy(c.Object("XDatabase.platform.test/orders")))
		c.Run(sim.Controller{Kind: claim.Kind, Finalizer: claimed, Cleanup: sim.Deleting(composite.Kind.Object("", "orders"))},
			sim.Controller{Kind: composite.Kind, Finalizer: composed})

		for attempt := range 2 {
			causes := tearDown(t, c, "Scope=all", claim.Kind.Object("shop", "orders")).Causes
			require.Len(t, causes, 1, "attempt %d", attempt+1)
			assert.Equal(t, "Instance orders", causes[0].Object)
		}
	})
}

func TestADatabaseOutlivesTheEvictionOfItsPod(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installPool(c)
		c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
		c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"))
		installOperator(c, widget.Definition())
		c.Apply(widget.New("db").With(sim.L{sim.M{"persistentVolumeClaim": sim.M{"claimName": "rows"}}}, "spec", "volumes"), sim.Claim("rows", "gp3"))
		db := c.Object("Widget.example.test/default/db")
		c.ApplyAs("operator", onPool(sim.Pod("db-0").Mounting("rows")).OwnedBy(db), sim.Secret("db-key").OwnedBy(db))
		firstPlanKeeps(t, c, "Scope=all", "Widget.example.test/default/db", "Secret/default/db-key", "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.test")

		require.Empty(t, tearDown(t, c, "Scope=all").Causes)
		c.Settle()

		assert.True(t, c.Intact("Widget.example.test/default/db"))
		assert.True(t, c.Intact("Secret/default/db-key"))
	})
}

func TestAResourceOutlivesTheChartOfItsCRD(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		store := sim.Custom("Store.storage.test")
		c.InstallRelease(sim.Release{ID: "ops/crds", CRDs: sim.Join(widget.Definition(), store.Definition())})
		c.Install("ops/operator", sim.Operator("operator", sim.May(widget.Kind), sim.May(store.Kind)))
		c.Run(sim.Controller{Workload: "ops/operator", Kind: store.Kind, Finalizer: cleanup})
		c.Install("shop/app", store.New("main").Finalized(cleanup), sim.Job("slow").Hook("pre-delete").WithPod("20s", "metadata", "annotations", sim.RunFor))
		c.Apply(widget.New("orders").In("shop").Finalized(cleanup).With("main", "spec", "storeRef", "name"))
		firstPlanKeeps(t, c, "Scope=all", "Store.storage.test/shop/main")

		require.Empty(t, tearDown(t, c, "Scope=all").Causes)

		assert.True(t, c.Intact("Store.storage.test/shop/main"))
	})
}

func TestASecretOutlivesTheResourceInBetween(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		issuer := sim.Custom("Issuer.cert-manager.io")
		installOperator(c, widget.Definition())
		c.Apply(issuer.Definition())
		c.Install("shop/pki", sim.Secret("root-ca"), issuer.New("ca").With("root-ca", "spec", "ca", "secretName"))
		c.Apply(widget.New("db").In("shop").Finalized(cleanup).With(sim.M{"kind": "Issuer", "name": "ca"}, "spec", "tls", "issuerRef"))
		firstPlanKeeps(t, c, "Scope=all", "Secret/shop/root-ca")

		require.Empty(t, tearDown(t, c, "Scope=all").Causes)

		assert.True(t, c.Intact("Secret/shop/root-ca"))
	})
}

// mariaDB installs a chart with a server and a Database, and reports whether the Database's finalizer has dropped it.
func mariaDB(c *sim.Cluster) (dropped *bool) {
	server, database := sim.Custom("MariaDB.k8s.mariadb.com"), sim.Custom("Database.k8s.mariadb.com")
	const finalizer = "database.k8s.mariadb.com/finalizer"
	c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
	c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"), server.Definition(), database.Definition())
	c.Install("ops/mariadb", sim.Operator("mariadb", sim.May(server.Kind), sim.May(database.Kind)))
	c.Install("shop/db", server.New("db"), database.New("orders").Finalized(finalizer).With("db", "spec", "mariaDbRef", "name"))
	c.ApplyAs("operator", sim.StatefulSet("db", sim.Claim("data", "gp3")).In("shop").OwnedBy(c.Object("MariaDB.k8s.mariadb.com/shop/db")))
	dropped = new(bool)
	c.Run(sim.Controller{Workload: "ops/mariadb", Kind: database.Kind, Finalizer: finalizer, Cleanup: func(_ sim.World, o *sim.Object) string {
		*dropped = o.Body.Text("spec", "cleanupPolicy") != "Skip"
		return ""
	}})
	return dropped
}

func TestAKeptVolumeKeepsItsDatabase(t *testing.T) {
	for name, applied := range map[string][]ident.Object{"the resource stays": nil, "it goes with the stack's Namespace": {object.Namespace.Object("", "shop")}} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				dropped := mariaDB(c)

				require.Empty(t, tearDown(t, c, "Scope=all", applied...).Causes)

				assert.False(t, *dropped, "the database was dropped from a volume that the report calls kept")
			})
		})
	}
}

func TestAVolumeIsWaitedForAfterItsReleasesOwnNamespaceHasGone(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
		c.Install("shop/app", sim.Namespace("shop"))
		c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"), sim.StatefulSet("db", sim.Claim("data", "gp3")).In("shop"))
		c.Settle()

		require.Empty(t, tearDown(t, c, "Strays=delete Data=delete shop/app").Causes)

		assert.False(t, c.Exists("PersistentVolume/pvc-shop-data-db-0"))
	})
}

func TestADatabaseThatWasAnchoredIsLeftAloneOnceItsOwnerIsDeleted(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		definition := widget.Definition()
		c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
		c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"), definition, widget.New("db").Finalized(cleanup))
		c.Install("ops/operator", sim.Operator("operator", sim.May(widget.Kind)))
		c.Run(sim.Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: cleanup, Delay: 3 * time.Second})
		set := sim.StatefulSet("db", sim.Claim("data", "gp3")).With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
		c.ApplyAs("operator", set.OwnedBy(c.Object("Widget.example.test/default/db")))
		c.Settle()

		require.Empty(t, tearDown(t, c, "Scope=all", definition.ID()).Causes)

		assert.True(t, c.Intact("StatefulSet.apps/default/db"))
		assert.Len(t, c.Object("PersistentVolumeClaim/default/data-db-0").OwnerReferences, 1, "the claim was changed, although no plan said so")
	})
}
