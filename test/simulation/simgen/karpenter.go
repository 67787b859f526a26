package simgen

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const poolLabel = "karpenter.sh/nodepool"

// NodePool is the kind of Karpenter's pools.
var NodePool = sim.ClusterCustom("NodePool.karpenter.sh")

func (g *generator) addKarpenter() {
	claim, class := sim.NodeClaim, sim.ClusterCustom("EC2NodeClass.karpenter.k8s.aws")
	h := home{namespace: "kube-system", manager: byArgo}
	if !g.has(20, "Karpenter in no release") {
		h = homeOf(g.newRelease("kube-system", "karpenter")).providing()
	}
	g.define(h, NodePool.Definition(), claim.Definition(), class.Definition())
	rules := []sim.M{sim.May(NodePool.Kind), sim.May(claim.Kind), sim.May(class.Kind), sim.May(object.Node)}
	support := g.put(h, sim.Access(sim.Deployment("karpenter").Image("example.test/karpenter/controller:1"), rules...))
	g.Controllers = append(g.Controllers,
		&Controller{Kind: NodePool.Kind, Support: support, Known: true},
		&Controller{Kind: claim.Kind, Finalizer: sim.Termination, Support: support, Known: true},
		&Controller{Kind: object.Node, Finalizer: sim.Termination, Support: support, Known: true})
	g.standIns = append(g.standIns, sim.Karpenter{Workload: support[0].Path()})
	g.serve(Controller{Kind: class.Kind, Finalizer: "karpenter.k8s.aws/termination", Support: support, Known: true}, nil)

	pools := pick(g, h, g.loose())
	if g.chance(33) {
		pools = homeOf(g.newRelease("kube-system", g.name("pools"))).providing()
	}
	reference := sim.M{"group": class.Kind.Group, "kind": class.Kind.Kind, "name": "standard"}
	classID := g.putAsIs(pools, class.New("standard").Finalized("karpenter.k8s.aws/termination"))
	pool := g.putAsIs(pools, NodePool.New("general").With(reference, "spec", "template", "spec", "nodeClassRef"))
	claimID := g.putAsIs(madeFor(pool), claim.New("general-1").Finalized(sim.Termination).Labelled(poolLabel, "general").With(reference, "spec", "nodeClassRef"))
	node := g.putAsIs(madeFor(claimID), sim.Node("general-1").Finalized(sim.Termination).Labelled(poolLabel, "general"))
	g.Facts[classID].HeldBy = []ident.Object{claimID}
	g.pooled = true

	worker := func(stem string) sim.Manifest { return onPool(g.slowly(sim.Deployment(g.name(stem)))) }
	g.put(homeOf(pick(g, g.apps...)), worker("worker"))
	g.maybe(25, "a pod that may not be disrupted", func() {
		g.put(g.loose(), worker("pinned").WithPod("true", "metadata", "annotations", sim.DoNotDisrupt))
	})
	g.maybe(25, "a disruption budget", func() {
		budgeted := worker("budgeted")
		g.put(pick(g, g.loose(), home{namespace: "kube-system", manager: byEKS}), sim.Budget(budgeted.ID().Name), budgeted)
	})
	g.maybe(15, "a volume that never detaches", func() {
		g.put(home{manager: "kube-controller-manager"}, sim.Attachment(object.PV.Object("", "former"), "former.example.test", node.Name))
	})
}

// onPool has a workload run only on Karpenter's nodes.
func onPool(workload sim.Manifest) sim.Manifest {
	return workload.WithPod(sim.M{poolLabel: "general"}, "spec", "nodeSelector")
}
