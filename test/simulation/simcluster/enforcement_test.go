package simcluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func TestAnAdmissionPolicyRefusesWhileItIsBound(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		refused := func(m Manifest) bool {
			_, err := c.Create("operator", m.In("default"))
			return apierrors.IsForbidden(err)
		}
		rule := M{"apiGroups": L{""}, "resources": L{"services"}, "operations": L{"CREATE"}}
		c.Apply(NewManifest(AdmissionPolicy, "fence").With(L{rule}, "spec", "matchConstraints", "resourceRules"))
		assert.False(t, refused(LoadBalancer("unbound")))

		binding := NewManifest(AdmissionPolicyBinding, "fence").With("fence", "spec", "policyName")
		c.Apply(binding)
		assert.False(t, refused(LoadBalancer("early")))
		time.Sleep(PolicyDelay)
		assert.True(t, refused(LoadBalancer("front")))
		assert.True(t, refused(Service("named").Annotated(HostName, "shop.example.test")))
		assert.False(t, refused(Service("plain")))
		assert.False(t, refused(Ingress("uncovered", "alb")))

		remove(c, AdmissionPolicyBinding.String()+"/fence")
		assert.False(t, refused(LoadBalancer("front")))

		expiry := M{"expression": "timestamp(object.metadata.creationTimestamp) > timestamp('" + time.Now().Add(time.Hour).Format(time.RFC3339) + "')"}
		c.Apply(binding, NewManifest(AdmissionPolicy, "fence").With(L{expiry}, "spec", "validations"))
		time.Sleep(time.Minute)
		assert.True(t, refused(LoadBalancer("late")))
		time.Sleep(time.Hour)
		assert.False(t, refused(LoadBalancer("late")))

		c.Withdraw(AdmissionPolicy)
		_, err := c.Create("test", NewManifest(AdmissionPolicy, "other"))
		assert.ErrorIs(t, err, errNoPath)
	})
}

func TestRetainSavesAVolumeOnlyBeforeItsClaimGoes(t *testing.T) {
	const claim, volume = "PersistentVolumeClaim/default/data", "PersistentVolume/pvc-default-data"
	for _, inTime := range []bool{true, false} {
		simulate(t, func(t *testing.T, c *Cluster) {
			retain := M{"spec": M{"persistentVolumeReclaimPolicy": "Retain"}}
			c.Run(Driver{Name: "disks.test"})
			c.Apply(StorageClass("fast", "disks.test"), Claim("data", "fast"))
			if inTime {
				require.NoError(t, c.Patch(ID(volume), retain))
			}
			require.NoError(t, c.Delete(ID(claim)))
			time.Sleep(500 * time.Millisecond)
			require.NoError(t, c.Patch(ID(volume), retain))
			c.Settle()

			assert.Equal(t, inTime, c.Exists(volume))
		})
	}
}

func TestASecondOwnerKeepsAnObject(t *testing.T) {
	simulate(t, func(t *testing.T, c *Cluster) {
		c.Apply(Secret("owner"), ConfigMap("kept"))
		c.Own("ConfigMap/default/kept", "Secret/default/owner")
		c.Own("ConfigMap/default/kept", "Namespace/default")

		remove(c, "Secret/default/owner")

		assert.Len(t, c.Object("ConfigMap/default/kept").OwnerReferences, 1)
	})
}

func TestOnlyADeadlineEndsADrainThatIsHeldUp(t *testing.T) {
	const claim = "NodeClaim.karpenter.sh/spot"
	for name, obstacle := range map[string]Manifests{
		"a budget":       {Pod("a").On("spot"), Budget("a")},
		"do-not-disrupt": {Pod("a").On("spot").Annotated(DoNotDisrupt, "true")},
		"a volume":       {Attachment(object.PV.Object("", "disk"), "disks.test", "spot")},
	} {
		simulate(t, func(t *testing.T, c *Cluster) {
			c.Run(Karpenter{})
			c.Apply(NodeClaim.Definition(), NodeClaim.New("spot").Finalized(Termination), Node("spot").Finalized(Termination), obstacle, Pod("free").On("spot"))
			remove(c, claim)
			assert.True(t, c.Exists(claim), name)
			assert.False(t, c.Exists("Pod/default/free"), name)

			deadline := time.Now().Add(time.Minute).Truncate(time.Second)
			require.NoError(t, c.Patch(ID(claim), M{"metadata": M{"annotations": M{TerminateBy: deadline.Format(time.RFC3339)}}}))
			c.Settle()

			assert.WithinRange(t, c.When(Gone, claim).At, deadline, deadline.Add(time.Second), name)
			assert.Empty(t, c.All(object.Pod), name)
		})
	}
}
