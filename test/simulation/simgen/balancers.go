package simgen

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

var (
	gateway              = sim.CustomKind{Kind: object.Gateway}
	gatewayConfiguration = sim.Custom("LoadBalancerConfiguration.gateway.k8s.aws")
)

// balancer is one way to get a load balancer.
type balancer struct {
	controller *Controller
	manifest   func(name string) sim.Manifest
}

func (g *generator) addLoadBalancers() {
	g.addBalancer(Controller{Kind: object.Service, Finalizer: "service.kubernetes.io/load-balancer-cleanup"}, sim.LoadBalancer)
	g.maybe(50, "the load balancer controller", g.addBalancerController)
	for range g.random.IntN(3) {
		g.maybe(70, "a load balancer", func() { g.putBalancer(g.userHome(), 5) })
	}
	g.simulated(8, "a load balancer that a hub cluster puts back", func() {
		h := home{namespace: pick(g, g.shared...), manager: byArgo}
		g.restore(sim.Restorer{Objects: sim.Manifests{g.putBalancer(h, 0)}, Manager: byArgo})
	})
	g.simulated(10, "a late load balancer", func() {
		b := pick(g, g.balancers...)
		g.arrive(b.controller, g.loose(), b.manifest(g.name("late"))).LoadBalancer = true
	})
	g.simulated(5, "a finalizer whose controller went long ago", func() {
		const finalizer = "service.departed.test/resources"
		g.put(g.loose(), sim.Service(g.name("haunted")).Finalized(finalizer))
		g.after = append(g.after, func(c *sim.Cluster) {
			c.Apply(sim.NewManifest(object.Service, "kubernetes").Finalized(finalizer))
		})
	})
}

func (g *generator) addBalancer(c Controller, manifest func(string) sim.Manifest) {
	c.Known = true
	finalized := func(name string) sim.Manifest { return manifest(name).Finalized(c.Finalizer) }
	g.balancers = append(g.balancers, balancer{g.serve(c, sim.ReleaseBalancer), finalized})
}

func (g *generator) addBalancerController() {
	h, binding := g.controllerHome("balancers", false), sim.TargetGroupBinding
	workload := sim.Deployment("balancers").Image("public.ecr.test/eks/aws-load-balancer-controller:v2")
	support := g.put(h, sim.Access(workload, sim.May(object.Service), sim.May(object.Ingress), sim.May(object.Gateway), sim.May(binding.Kind)))
	g.put(h, sim.NewManifest(object.IngressClass, "alb").With("ingress.k8s.aws/alb", "spec", "controller"))
	g.define(h, binding.Definition())
	g.serve(Controller{Kind: binding.Kind, Finalizer: sim.BindingFinalizer, Support: support, Known: true}, nil)
	g.addBalancer(Controller{Kind: object.Ingress, Finalizer: "ingress.k8s.aws/resources", Support: support}, func(name string) sim.Manifest {
		return sim.Ingress(name, "alb")
	})
	g.addBalancer(Controller{Kind: object.Service, Finalizer: "service.k8s.aws/resources", Support: support}, func(name string) sim.Manifest {
		return sim.LoadBalancer(name).With("service.k8s.aws/nlb", "spec", "loadBalancerClass")
	})
	g.kinds = append(g.kinds, object.Ingress)
	g.maybe(25, "an Ingress group", func() { g.addGroup(support) })
	g.maybe(30, "the Gateway API", func() {
		g.define(pick(g, h, g.loose()), gateway.Definition(), gatewayConfiguration.Definition())
		g.addBalancer(Controller{Kind: gateway.Kind, Finalizer: "gateway.k8s.aws/alb", Support: support}, gateway.New)
	})
}

// addGroup adds two Ingresses that share a load balancer. One redirects to a listener that only the other declares.
func (g *generator) addGroup(support []ident.Object) {
	const group = "public"
	g.serve(Controller{Kind: object.Ingress, Finalizer: sim.GroupFinalizer + group, Support: support, Known: true}, sim.ReleaseBalancer)
	member := func(annotation, value string) {
		h := g.userHome().providing()
		g.putBound(h, sim.Ingress(g.name("member"), "alb").In(h.namespace).InGroup(group).Annotated(annotation, value))
	}
	member(sim.ListenPorts, `[{"HTTPS":443}]`)
	member(sim.SSLRedirect, "443")
}

// putBalancer adds a load balancer object, which has the resource policy with the given chance.
func (g *generator) putBalancer(h home, kept int) sim.Manifest {
	b := pick(g, g.balancers...)
	m := g.sometimesKept(kept, b.manifest(g.name("front"))).In(h.namespace)
	if b.controller.Support != nil {
		g.putBound(h, m)
	} else {
		g.Facts[g.putOne(h, m)].LoadBalancer = true
	}
	return m
}

// putBound adds a load balancer object with its TargetGroupBinding.
func (g *generator) putBound(h home, m sim.Manifest) {
	id := g.putOne(h, m)
	g.Facts[id].LoadBalancer = true
	g.Facts[g.putOne(home{manager: "controller"}, sim.BindingFor(m))].Follows = id
}

func (g *generator) addProtectedBalancer() {
	m := pick(g, g.balancers...).manifest(g.name("protected"))
	h, name := homeOf(pick(g, g.apps...)), m.ID().Name
	switch m.ID().Kind {
	case object.Service:
		m = m.Annotated("service.beta.kubernetes.io/aws-load-balancer-attributes", "deletion_protection.enabled=true")
	case object.Ingress:
		m = m.Annotated("alb.ingress.kubernetes.io/load-balancer-attributes", "deletion_protection.enabled=true")
	default:
		kind := gatewayConfiguration.Kind
		g.put(h, gatewayConfiguration.New(name).With(sim.L{sim.M{"key": "deletion_protection.enabled", "value": "true"}}, "spec", "loadBalancerAttributes"))
		m = m.With(sim.M{"group": kind.Group, "kind": kind.Kind, "name": name}, "spec", "infrastructure", "parametersRef")
	}
	fact := g.Facts[g.putOne(h, m)]
	fact.LoadBalancer, fact.Protected = true, true
}

func (g *generator) addNetwork() {
	r := g.newRelease("kube-system", "cilium")
	r.Network = true
	h := homeOf(r).providing()
	g.put(h, g.onEachNode("cilium").Image("quay.test/cilium/cilium:v1"))
	if g.chance(50) {
		g.putBalancer(h, 0)
	}
}

// onEachNode is a DaemonSet, where there are nodes.
func (g *generator) onEachNode(name string) sim.Manifest {
	if g.portable {
		return sim.Deployment(name)
	}
	return sim.DaemonSet(name)
}

// arrive has an object appear while its controller is busy with another, so that the teardown has time to see it.
// If the controller is outside the cluster, any pod that is stopping will do.
func (g *generator) arrive(c *Controller, h home, m sim.Manifest) *Fact {
	m = m.In(h.namespace)
	fact := g.describe(h, m)
	fact.Late = true
	busy := func(w sim.World) bool {
		if len(c.Support) == 0 {
			return anyTerminating(w, object.Pod, func(*sim.Object) bool { return true })
		}
		return w.Get(c.Support[0]).Live() && anyTerminating(w, c.Kind, c.Serves)
	}
	g.arrivals = append(g.arrivals, sim.Once(busy, func(w sim.World) {
		_, _ = w.Create(h.manager, m) // its Namespace may be going
	}))
	return fact
}

func anyTerminating(w sim.World, kind ident.Kind, matches func(*sim.Object) bool) bool {
	for _, o := range w.All(kind) {
		if o.Terminating() && matches(o) {
			return true
		}
	}
	return false
}
