package simulation

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// These tests are about the last drain, which evicts the pods of controllers that stay.

var nodePool = sim.ClusterCustom("NodePool.karpenter.sh")

func onPool(m sim.Manifest) sim.Manifest {
	return m.WithPod(sim.M{"karpenter.sh/nodepool": "general"}, "spec", "nodeSelector")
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
				installKarpenter(c)
				c.Apply(nodePool.New("general"))
				launchNode(c, sim.NodeClaim.New("general-1"))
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
	for name, pin := range map[string]func(sim.Manifest) sim.Manifest{"on another node": func(m sim.Manifest) sim.Manifest { return m }, "evicted": onPool} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *sim.Cluster) {
				installKarpenter(c, sim.Namespace("karpenter"))
				c.Apply(nodePool.New("general"))
				launchNode(c, sim.NodeClaim.New("general-1"))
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
	target := workflow.Target{Run: "test", Started: time.Now()}
	require.NoError(t, target.Settings.Set("Scope", "all"))
	tasks := map[workflow.Action]workflow.Task{}
	for _, stage := range workflow.Table {
		if stage.Function == workflow.WorkerFunction {
			tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error {
				e := engine.New(engine.Options{Connect: c.Connect, Bounded: true})
				defer e.Close()
				e.Do(ctx, stage.Action, s)
				return nil
			}
		}
	}
	s := workflow.NewState(target)
	require.NoError(t, workflow.Runner{Tasks: tasks}.Run(t.Context(), s, s.Next))
	return s.Report(time.Now())
}
