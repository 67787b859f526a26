package simcluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func TestAGroupLetsAMemberGoOnlyIfTheRestIsValid(t *testing.T) {
	const listens, redirects = "Ingress.networking.k8s.io/default/shop", "Ingress.networking.k8s.io/default/dashboard"
	simulate(t, func(t *testing.T, c *Cluster) {
		shop := Ingress("shop", "alb").In("default").InGroup("public").Annotated(ListenPorts, `[{"HTTPS":443}]`)
		c.Apply(TargetGroupBinding.Definition(), shop, BindingFor(shop), Ingress("dashboard", "alb").InGroup("public").Annotated(SSLRedirect, "443"))
		c.Run(Controller{Kind: object.Ingress, Finalizer: GroupFinalizer + "public", Cleanup: ReleaseBalancer},
			Controller{Kind: TargetGroupBinding.Kind, Finalizer: BindingFinalizer})

		remove(c, listens)
		assert.True(t, c.Exists(listens))
		assert.Len(t, c.All(TargetGroupBinding.Kind), 1)

		remove(c, redirects)
		assert.Empty(t, c.All(object.Ingress))
		assert.Empty(t, c.All(TargetGroupBinding.Kind))
	})
}

func TestADeployerCarriesOnForAWhileOnceItIsPaused(t *testing.T) {
	const parent, child = "Secret/default/parent", "ConfigMap/default/child"
	simulate(t, func(t *testing.T, c *Cluster) {
		c.Apply(Secret("parent"))
		paused := func(o *Object) bool { return o.Annotations["paused"] != "" }
		c.Run(Restorer{Parent: ID(parent), Paused: paused, Objects: Manifests{ConfigMap("child").In("default")}, Lag: 10 * time.Second})
		c.Settle()

		require.NoError(t, c.Patch(ID(parent), M{"metadata": M{"annotations": M{"paused": "true"}}}))
		remove(c, child)
		assert.True(t, c.Exists(child))

		remove(c, child)
		assert.False(t, c.Exists(child))
	})
}

func TestAContentGoesWithItsSnapshotUnlessItIsRetained(t *testing.T) {
	const snapshot = "VolumeSnapshot.snapshot.storage.k8s.io/default/nightly"
	for policy, left := range map[string]int{"Delete": 0, "Retain": 1} {
		simulate(t, func(t *testing.T, c *Cluster) {
			c.Apply(Snapshot.Definition(), SnapshotContent.Definition(), Snapshot.New("nightly").Finalized(SnapshotFinalizer))
			c.Apply(ContentFor(c.Object(snapshot), "disks.test").With(policy, "spec", "deletionPolicy"))
			c.Run(Controller{Kind: Snapshot.Kind, Finalizer: SnapshotFinalizer, Cleanup: ReleaseSnapshot},
				Controller{Kind: SnapshotContent.Kind, Finalizer: ContentFinalizer})

			remove(c, snapshot)

			assert.False(t, c.Exists(snapshot), policy)
			assert.Len(t, c.All(SnapshotContent.Kind), left, policy)
		})
	}
}
