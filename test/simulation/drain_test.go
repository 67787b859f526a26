package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// These tests are about the last drain, which evicts the pods of controllers that stay.

var nodePool = sim.ClusterCustom("NodePool.karpenter.sh")

func onPool(m sim.Manifest) sim.Manifest {
	return m.WithPod(sim.M{"karpenter.sh/nodepool": "general"}, "spec", "nodeSelector")
}

func anywhere(m sim.Manifest) sim.Manifest { return m }

var placements = map[string]func(sim.Manifest) sim.Manifest{"on another node": anywhere, "evicted": onPool}

// installPool gives the cluster Karpenter, a NodePool in no release, and one node.
func installPool(c *sim.Cluster, more ...sim.Part) {
	installKarpenter(c, more...)
	c.Apply(nodePool.New("general"))
	launchNode(c, sim.NodeClaim.New("general-1"))
}

func installKarpenter(c *sim.Cluster, more ...sim.Part) {
	c.Apply(nodePool.Definition(), sim.NodeClaim.Definition())
	workload := sim.Access(sim.Deployment("karpenter").Image("example.test/karpenter/controller:1"),
		sim.May(nodePool.Kind), sim.May(sim.NodeClaim.Kind), sim.May(object.Node))
	c.Install("karpenter/karpenter", append(more, workload)...)
	c.Run(sim.Karpenter{Workload: "karpenter/karpenter"})
}

func launchNode(c *sim.Cluster, claim sim.Manifest) {
	c.ApplyAs("karpenter", claim.Finalized(sim.Termination).OwnedBy(c.Object("NodePool.karpenter.sh/general")))
	c.ApplyAs("karpenter", sim.Node("general-1").Finalized(sim.Termination).Labelled("karpenter.sh/nodepool", "general").
		OwnedBy(c.Object("NodeClaim.karpenter.sh/general-1")))
}

func TestAVolumeGoesBeforeItsOwnChartsNodePool(t *testing.T) {
	for name, together := range map[string]bool{"two charts": false, "one chart": true} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				installKarpenter(c)
				app := sim.Join(sim.Claim("files", "gp3"), onPool(sim.Deployment("web").Mounting("files")))
				if together {
					app = append(app, nodePool.New("general"))
				} else {
					c.Install("shop/pools", nodePool.New("general"))
				}
				c.Run(sim.Driver{Name: "ebs.csi.aws.com", Workload: "kube-system/ebs"})
				c.ApplyAs("eks", sim.Join(sim.StorageClass("gp3", "ebs.csi.aws.com"),
					sim.Access(onPool(sim.Deployment("ebs").Image("example.test/aws-ebs-csi-driver:1")), sim.May(object.PV))).In("kube-system"))
				c.Install("shop/app", app)
				launchNode(c, sim.NodeClaim.New("general-1"))

				succeeds(t, c, "Scope=all")

				c.AssertOrder("PersistentVolume/pvc-shop-files", "NodePool.karpenter.sh/general")
			})
		})
	}
}

func TestAnAutoModeDrainDoesNotHoldTheTeardown(t *testing.T) {
	inCluster(t, func(t *testing.T, c *sim.Cluster) {
		class := sim.M{"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}
		c.ApplyAs("eks", nodePool.Definition(), sim.NodeClaim.Definition())
		c.Run(sim.Karpenter{})
		c.Install("shop/pools", nodePool.New("general").With(class, "spec", "template", "spec", "nodeClassRef"))
		launchNode(c, sim.NodeClaim.New("general-1").With(class, "spec", "nodeClassRef"))
		c.Apply(onPool(sim.Deployment("db")), sim.Budget("db"))

		succeeds(t, c, "Scope=all")

		assert.Empty(t, c.All(sim.NodeClaim.Kind))
	})
}

func TestAWebhookThatIsPutBackDoesNotOutliveItsEvictedPods(t *testing.T) {
	for _, delay := range []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second} {
		t.Run(delay.String(), func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				installPool(c)
				c.ApplyAs("argocd-controller", sim.Join(onPool(sim.Deployment("kyverno")), sim.Service("kyverno")).In("kyverno"))
				c.Run(sim.Restorer{Workload: "kyverno/kyverno", Delay: delay,
					Objects: sim.Manifests{sim.Webhooks("kyverno", "kyverno/kyverno", object.Deployment, "DELETE")}})
				c.Settle()

				succeeds(t, c, "Scope=all")
			})
		})
	}
}

func TestANamespaceGoesAfterTheDrainHasEvictedAConversionWebhook(t *testing.T) {
	for name, pin := range placements {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				installPool(c, sim.Namespace("karpenter"))
				c.Install("ops/operator", widget.ConvertedBy("ops/operator"), sim.Access(pin(sim.Deployment("operator")), sim.May(widget.Kind)), sim.Service("operator"))
				c.Run(sim.Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: cleanup})
				c.Apply(widget.New("blue").Finalized(cleanup))

				assert.Empty(t, inLambda(t, c).Causes)
			})
		})
	}
}

// inLambda tears the whole cluster down a step at a time, and starts cold for each.
func inLambda(t *testing.T, c *sim.Cluster) report.Report {
	scenario := &simgen.Scenario{}
	require.NoError(t, scenario.Settings.Set("Scope", "all"))
	d := &driver{t: t, scenario: scenario, options: optionsFor(scenario, c.Connect)}
	d.stepwise(func() bool { return true })
	return d.run.Reports[0]
}

// Strimzi's claims have no owner by default. Its brokers are bare pods of a StrimziPodSet, which only the operator makes again.
func TestAKeptTopicOutlivesTheDrain(t *testing.T) {
	for name, pins := range map[string][2]func(sim.Manifest) sim.Manifest{
		"nothing evicted": {anywhere, anywhere}, "broker evicted": {onPool, anywhere}, "all evicted": {onPool, onPool},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				kafka, topic, set := sim.Custom("Kafka.kafka.strimzi.io"), sim.Custom("KafkaTopic.kafka.strimzi.io"), sim.Custom("StrimziPodSet.core.strimzi.io")
				installKarpenter(c)
				c.Apply(nodePool.New("general"), kafka.Definition(), topic.Definition(), set.Definition(), sim.StorageClass("gp3", "ebs.csi.aws.com"))
				c.Run(sim.Driver{Name: "ebs.csi.aws.com"})
				c.Install("ops/strimzi", sim.Access(pins[1](sim.Deployment("strimzi")), sim.May(kafka.Kind), sim.May(topic.Kind), sim.May(set.Kind)))
				c.Install("shop/kafka", kafka.New("main"), topic.New("orders").Finalized("strimzi.io/topic-operator"))
				main := c.Object("Kafka.kafka.strimzi.io/shop/main")
				broker := pins[0](sim.Pod("main-0").Mounting("data-main-0")).In("shop")
				c.ApplyAs("strimzi", sim.Claim("data-main-0", "gp3").In("shop"), set.New("main").In("shop").With(sim.L{sim.M(broker)}, "spec", "pods").OwnedBy(main),
					sim.Access(pins[1](sim.Deployment("entity")).OwnedBy(main), sim.May(topic.Kind)).In("shop"))
				c.ApplyAs("strimzi", broker.OwnedBy(c.Object("StrimziPodSet.core.strimzi.io/shop/main")))
				c.Run(sim.Controller{Workload: "shop/entity", Kind: topic.Kind, Finalizer: "strimzi.io/topic-operator"})
				launchNode(c, sim.NodeClaim.New("general-1"))

				assert.Empty(t, tearDown(t, c, "Scope=all").Causes)

				assert.True(t, c.Intact("KafkaTopic.kafka.strimzi.io/shop/orders"), "the topic was deleted")
				assert.True(t, c.Intact("Kafka.kafka.strimzi.io/shop/main"), "the Kafka was deleted")
			})
		})
	}
}

// A chart holds only a Crossplane Provider. The provider's pod serves the conversion webhook of a Bucket that stays.
func TestAProviderOutlivesTheDrain(t *testing.T) {
	for name, pin := range placements {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				const managed = "finalizer.managedresource.crossplane.io"
				provider, lock, bucket := sim.ClusterCustom("Provider.pkg.crossplane.io"), sim.ClusterCustom("Lock.pkg.crossplane.io"), sim.ClusterCustom("Bucket.s3.aws.upbound.io")
				installKarpenter(c)
				c.Apply(nodePool.New("general"), provider.Definition(), lock.Definition())
				launchNode(c, sim.NodeClaim.New("general-1"))
				c.Install("xp/crossplane", sim.Access(sim.Deployment("crossplane").Image("example.test/crossplane/crossplane:1"), sim.May(sim.Everything)))
				c.Install("xp/providers", provider.New("s3"))
				owner := c.Object("Provider.pkg.crossplane.io/s3")
				c.ApplyAs("crossplane", sim.Join(sim.Access(pin(sim.Deployment("s3")).OwnedBy(owner), sim.May(bucket.Kind)), sim.Service("s3").OwnedBy(owner)).In("xp"))
				c.ApplyAs("crossplane", bucket.ConvertedBy("xp/s3").OwnedBy(owner), lock.New("lock").Finalized("lock.pkg.crossplane.io"))
				c.Run(sim.Controller{Workload: "xp/s3", Kind: bucket.Kind, Finalizer: managed})
				c.Apply(bucket.New("uploads").Finalized(managed))

				assert.Empty(t, inLambda(t, c).Causes)

				assert.True(t, c.Intact("Provider.pkg.crossplane.io/s3"), "the Provider was deleted")
				assert.True(t, c.Intact("Bucket.s3.aws.upbound.io/uploads"), "the Bucket was deleted")
			})
		})
	}
}

// The Secret stays because a kept resource names it. The drain then hides that resource.
func TestAKeptSecretOutlivesTheDrain(t *testing.T) {
	for name, pin := range placements {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				installPool(c)
				c.Install("ops/operator", widget.ConvertedBy("ops/operator"), sim.Access(pin(sim.Deployment("operator")), sim.May(widget.Kind)), sim.Service("operator"))
				c.Run(sim.Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: cleanup})
				c.Install("shop/app", sim.Secret("admin"))
				c.Apply(widget.New("blue").In("shop").Finalized(cleanup).With("admin", "spec", "secretName"))

				assert.Empty(t, inLambda(t, c).Causes)

				assert.True(t, c.Intact("Secret/shop/admin"), "the Secret was deleted")
			})
		})
	}
}
