package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const (
	karpenter     = ident.Release("kube-system/karpenter")
	karpenterPods = "Deployment.apps/kube-system/karpenter"
	nodeClass     = "EC2NodeClass.karpenter.k8s.aws/pool"
	termination   = "karpenter.sh/termination"
)

var (
	nodePools   = sim.CustomKind{Kind: controllers.NodePool, ClusterScoped: true}
	nodeClaims  = sim.CustomKind{Kind: controllers.NodeClaim, ClusterScoped: true}
	nodeClasses = sim.ClusterCustom("EC2NodeClass.karpenter.k8s.aws")
)

func budget(name, app string) sim.Manifest {
	return sim.NewManifest(object.PDB, name).With(sim.M{"maxUnavailable": 0, "selector": sim.M{"matchLabels": sim.M{"app": app}}}, "spec")
}

// installKarpenter runs a Karpenter, with a node class that has a finalizer too.
func (c cluster) installKarpenter() {
	c.Run(sim.Karpenter{Workload: string(karpenter)},
		sim.Controller{Workload: string(karpenter), Kind: nodeClasses.Kind, Finalizer: "karpenter.k8s.aws/termination", Adds: true})
	c.InstallRelease(sim.Release{
		ID: karpenter, Templates: running("karpenter", "karpenter/controller:1"),
		CRDs: sim.Join(nodePools.Definition(), nodeClaims.Definition(), nodeClasses.Definition()),
	})
}

// launch gives a NodePool one NodeClaim and its Node, both named after the pool.
func (c cluster) launch(pool string) {
	c.ApplyAs("karpenter", nodeClaims.New(pool).Finalized(termination).OwnedBy(c.Object("NodePool.karpenter.sh/"+pool)))
	c.ApplyAs("karpenter", sim.Node(pool).Labelled(controllers.NodePoolLabel, pool).Finalized(termination).OwnedBy(c.Object("NodeClaim.karpenter.sh/"+pool)))
}

func TestKarpenterGoesLastAndInItsOwnOrder(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installKarpenter()
		c.Install("kube-system/pool", nodePools.New("pool"), nodeClasses.New("pool"))
		c.Install(app, sim.Deployment("app"))
		c.Apply(nodePools.New("by-hand"))
		c.launch("pool")
		c.launch("by-hand")
		c.Apply(sim.Join(sim.Deployment("coredns").Image("eks/coredns:v1").On("pool"), budget("stalling", "coredns"), budget("elsewhere", "karpenter")).In("kube-system"))

		r := c.succeeds(all)

		c.AssertOrder("Deployment.apps/shop/app", "NodePool.karpenter.sh/pool", "NodeClaim.karpenter.sh/pool", nodeClass, karpenterPods)
		c.AssertOrder("Deployment.apps/shop/app", "NodePool.karpenter.sh/by-hand", "NodeClaim.karpenter.sh/by-hand", nodeClass)
		assertAbout(t, 2*time.Minute, r.took(), 15*time.Second)
		c.assertIntact("PodDisruptionBudget.policy/kube-system/stalling", "PodDisruptionBudget.policy/kube-system/elsewhere")
		assertNote(t, r.Notes, report.Warning, "", "coredns runs only on Karpenter's own nodes")
	})
}

func TestOnASharedClusterANodePoolTakesNoOtherAlongAndNoBudgetIsDeleted(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installKarpenter()
		c.Install("shop/pool", nodePools.New("pool"), nodeClasses.New("pool"))
		c.launch("pool")
		c.Apply(nodePools.New("theirs"), sim.Deployment("web").On("pool"), budget("web", "web"))

		r := c.fails(report.FinalizerStuck, only("shop/pool"), set("Strays", "delete"))

		assert.Equal(t, karpenter, r.Causes[0].ServedBy)
		c.assertIntact("NodePool.karpenter.sh/theirs", "PodDisruptionBudget.policy/default/web", nodeClass)
	})
}

func TestNeitherABudgetNorAVolumeStallsTheLastDrain(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const attacher = "external-attacher/ebs-csi-aws-com"
		c.installKarpenter()
		c.Install(csi, c.csiDriver())
		c.Apply(nodePools.New("pool"))
		c.launch("pool")
		c.Install("kube-system/dns", sim.Deployment("dns").Image("coredns:1").On("pool"), budget("dns", "dns"))
		c.Apply(claim("kept"), claim("idle"), sim.Deployment("database").On("pool").Mounting("kept"))
		c.ApplyAs("kube-controller-manager", sim.NewManifest(object.VolumeAttachment, "idle").Finalized(attacher).
			With(sim.M{"attacher": ebs, "nodeName": "pool", "source": sim.M{"persistentVolumeName": "pvc-default-idle"}}, "spec"))
		c.Run(sim.Controller{Workload: string(csi), Kind: object.VolumeAttachment, Finalizer: attacher})

		r := c.succeeds(all)

		assert.False(t, c.Exists("Node/pool"))
		assert.Equal(t, []ident.Release{csi}, r.LeftRunning)
	})
}

func TestOnlyANodePoolThatIsKeptExcusesItsInstances(t *testing.T) {
	simulateAs(t, cli, func(t *testing.T, c cluster) {
		c.Apply(nodePools.Definition(), nodePools.New("by-hand"), nodePools.New("pinned").Kept())

		p := c.plan(all)

		assert.Equal(t, []string{"pinned"}, p.Cloud.HeldNodePools)
		assertNote(t, p.Notes, report.Warning, "NodePool by-hand", "leftovers")
	})
}

func TestTheNetworkAndDNSAreKeptUnlessDeclaredAndThenGoLast(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const network, dns = ident.Release("kube-system/a-network"), ident.Release("kube-system/b-dns")
		c.Install(network, sim.Deployment("agent").Image("registry.invalid:5000/cilium/cilium:v1@sha256:0"))
		c.Install(dns, sim.Deployment("dns").Image("coredns/coredns:1"))
		c.Install("shop/own-dns", sim.Deployment("dns").Image("coredns/coredns:1"))

		r := c.succeeds(all)
		assert.Equal(t, []ident.Release{"shop/own-dns"}, r.removed())
		assertNote(t, r.Notes, report.Kept, "Release "+string(network), "goes with the cluster")

		c.Install(app, sim.Deployment("app"))
		c.succeeds(only(network, dns, app))
		c.AssertOrder(record(app, 1), "Deployment.apps/kube-system/dns", record(dns, 1), "Deployment.apps/kube-system/agent")
	})
}

func TestExternalDNSOutlivesTheLastIngressByOneSync(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		externalDNS := func(name string, args ...string) sim.Manifest {
			return sim.Deployment(name).WithPod(sim.L{sim.M{"name": "main", "image": "external-dns:1", "args": args}}, "spec", "containers")
		}
		c.Install("dns/sync", externalDNS("sync", "--interval=3m"))
		c.Install("dns/upsert", externalDNS("upsert", "--interval", "1h", "--policy=upsert-only"))
		c.Run(sim.Controller{Kind: object.Ingress, Finalizer: alb, Delay: 44 * time.Second})
		c.Apply(ingress("by-hand"))

		r := c.succeeds(all, set("ReleaseTimeout", "1m"))

		lingered := c.When(sim.Doomed, "Deployment.apps/dns/sync").At.Sub(c.When(sim.Gone, "Ingress.networking.k8s.io/default/by-hand").At)
		assert.GreaterOrEqual(t, lingered, 3*time.Minute)
		assert.Less(t, lingered, 3*time.Minute+10*time.Second)
		assertNote(t, r.Notes, report.Warning, "", "dns/upsert never deletes DNS records")
	})
}

func TestAVolumeOnADeadNodeIsWaitedForAWhile(t *testing.T) {
	for after, reclaimed := range map[time.Duration]bool{3 * time.Minute: true, time.Hour: false} {
		t.Run(after.String(), func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Apply(sim.NewManifest(object.Node, "zdead"))
				c.Install(csi, c.csiDriver())
				c.Install(app, sim.Deployment("app").Mounting("logs").On("zdead"), claim("logs"))
				c.LoseNode("zdead")
				defer time.AfterFunc(after, func() { c.remove("Node/zdead") }).Stop()

				r := c.succeeds(all)

				assert.Equal(t, reclaimed, !c.Exists("PersistentVolume/pvc-shop-logs"))
				if !reclaimed {
					assertNote(t, r.Notes, report.Warning, "PersistentVolume pvc-shop-logs", "costing money")
				}
			})
		})
	}
}
