package simgen

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const (
	termination  = "karpenter.sh/termination"
	poolLabel    = "karpenter.sh/nodepool"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// NodePool is the kind of Karpenter's pools.
var NodePool = sim.ClusterCustom("NodePool.karpenter.sh")

func (g *generator) addKarpenter() {
	claim, class := sim.ClusterCustom("NodeClaim.karpenter.sh"), sim.ClusterCustom("EC2NodeClass.karpenter.k8s.aws")
	h := home{namespace: "kube-system", manager: byArgo}
	if !g.has(20, "Karpenter in no release") {
		h = homeOf(g.newRelease("kube-system", "karpenter")).providing()
	}
	g.define(h, NodePool.Definition(), claim.Definition(), class.Definition())
	rules := []sim.M{sim.May(NodePool.Kind), sim.May(claim.Kind), sim.May(class.Kind), sim.May(object.Node)}
	support := g.put(h, sim.Access(sim.Deployment("karpenter").Image("example.test/karpenter/controller:1"), rules...))
	g.Controllers = append(g.Controllers, &Controller{Kind: NodePool.Kind, Support: support})
	g.serve(Controller{Kind: class.Kind, Finalizer: "karpenter.k8s.aws/termination", Support: support}, nil)
	g.serve(Controller{Kind: claim.Kind, Finalizer: termination, Support: support}, terminate)
	g.serve(Controller{Kind: object.Node, Finalizer: termination, Support: support}, drain)

	pools := pick(g, h, g.loose())
	if g.chance(33) {
		pools = homeOf(g.newRelease("kube-system", g.name("pools"))).providing()
	}
	reference := sim.M{"group": class.Kind.Group, "kind": class.Kind.Kind, "name": "standard"}
	classID := g.putAsIs(pools, class.New("standard").Finalized("karpenter.k8s.aws/termination"))
	pool := g.putAsIs(pools, NodePool.New("general").With(reference, "spec", "template", "spec", "nodeClassRef"))
	claimID := g.putAsIs(madeFor(pool), claim.New("general-1").Finalized(termination).Labelled(poolLabel, "general").With(reference, "spec", "nodeClassRef"))
	node := g.putAsIs(madeFor(claimID), sim.Node("general-1").Finalized(termination).Labelled(poolLabel, "general"))
	g.Facts[classID].HeldBy = []ident.Object{claimID}

	onPool := func(name string) sim.Manifest {
		return g.slowly(sim.Deployment(name)).WithPod(sim.M{poolLabel: "general"}, "spec", "nodeSelector")
	}
	g.put(homeOf(pick(g, g.apps...)), onPool(g.name("worker")))
	g.maybe(25, "a pod that may not be disrupted", func() {
		pinned := onPool(g.name("pinned")).WithPod("true", "metadata", "annotations", doNotDisrupt)
		g.Facts[g.putOne(g.loose(), pinned)].StallsDrainOf = node
	})
	g.maybe(25, "a disruption budget", func() {
		h, name := g.loose(), g.name("budgeted")
		budget := sim.NewManifest(object.PDB, name).With(sim.M{"maxUnavailable": 0, "selector": sim.M{"matchLabels": sim.M{"app": name}}}, "spec")
		g.Facts[g.put(h, budget, onPool(name))[0]].StallsDrainOf = node
	})
}

// terminate is the cleanup of a NodeClaim: its Node has to go first.
func terminate(w sim.World, claim *sim.Object) string {
	node := w.Get(object.Node.Object("", claim.Name))
	if node == nil {
		return ""
	}
	_ = w.Delete(node.ID) // the next pass tries again
	return "its Node is still there"
}

// drain is the cleanup of a Node: it evicts the pods that allow that, and waits for all but a DaemonSet's.
func drain(w sim.World, node *sim.Object) (obstacle string) {
	for _, pod := range w.All(object.Pod) {
		if pod.Body.Text("spec", "nodeName") != node.Name || len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == object.DaemonSet.Kind {
			continue
		}
		obstacle = "it still runs " + pod.Name
		budgeted := slices.ContainsFunc(w.All(object.PDB), func(budget *sim.Object) bool { return budget.Name == pod.Labels["app"] })
		if pod.Live() && pod.Annotations[doNotDisrupt] == "" && !budgeted {
			_ = w.Delete(pod.ID) // the next pass tries again
		}
	}
	return obstacle
}
