package simulation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// These tests are about what the stack's own manifests take along.

func TestADeclaredVolumeOutlivesAnUndeclaredClaim(t *testing.T) {
	volume, namespace := object.PV.Object("", "shelf"), object.Namespace.Object("", "shop")
	for name, applied := range map[string][]ident.Object{
		"the stack has the volume and the Namespace": {volume, namespace},
		"the stack has the volume":                   {volume},
		"a chart has the volume":                     {namespace},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				c.Run(sim.Driver{Name: "files.test"})
				shelf := sim.Volume("shelf", "files.test", "fs-1").With("Delete", "spec", "persistentVolumeReclaimPolicy")
				if applied[0] == volume {
					c.Apply(shelf)
				} else {
					c.Install("default/volumes", shelf)
				}
				c.Apply(sim.Claim("rows", "").In("shop").With("shelf", "spec", "volumeName"))
				c.Settle()

				for range 2 {
					require.Empty(t, tearDown(t, c, "Scope=all", applied...).Causes)
					c.Settle()

					assert.False(t, c.Exists("PersistentVolumeClaim/shop/rows"))
					require.True(t, c.Intact(volume.Exact()))
					assert.False(t, sim.Erased(c.Object(volume.Exact())))
				}
			})
		})
	}
}

func TestAPodInTheStacksNamespaceDoesNotHoldItsNodePool(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		installPool(c)
		c.Apply(onPool(sim.Deployment("batch")).In("team").WithPod("true", "metadata", "annotations", "karpenter.sh/do-not-disrupt"))
		c.Settle()
		both := ident.Manifest{Name: "Team", Objects: []ident.Object{nodePool.Kind.Object("", "general"), object.Namespace.Object("", "team")}}

		assert.Empty(t, tearDownStack(t, c, "", both).Causes)
	})
}

func TestARestoredCopyGoesBeforeTheStackDeletesTheOriginal(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		original := sim.Release{ID: "live/books", Templates: sim.Join(sim.NewManifest(object.ClusterRole, "books"), sim.Job("farewell").Hook("post-delete"))}
		c.InstallRelease(original)
		c.ApplyAs("restore", original.Record().In("trial"))
		c.Install("shop/slow", sim.Job("slow").Hook("pre-delete").WithPod("1m", "metadata", "annotations", sim.RunFor))

		assert.Empty(t, tearDown(t, c, "trial/books shop/slow", object.Namespace.Object("", "live")).Causes)

		assert.True(t, c.Intact("ClusterRole.rbac.authorization.k8s.io/books"))
	})
}

func TestAnotherTeamsVolumeStaysOnceItsOwnerHasGoneWithTheNamespace(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
		c.Apply(sim.StorageClass("gp3", "ebs.csi.aws.com"))
		installOperator(c, widget.Definition())
		c.Install("team/db", widget.New("db").Finalized(cleanup))
		c.ApplyAs("operator", sim.Claim("rows", "gp3").In("team").OwnedBy(c.Object("Widget.example.test/team/db")))
		c.Settle()

		require.Empty(t, tearDown(t, c, "Strays=delete Data=delete ops/operator", object.Namespace.Object("", "team")).Causes)
		c.Settle()

		assert.True(t, c.Intact("PersistentVolume/pvc-team-rows"))
	})
}
