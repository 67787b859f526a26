package simgen

import (
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// addFlux has Flux keep one of the applications installed.
func (g *generator) addFlux() {
	const finalizer = "finalizers.fluxcd.io"
	kind := sim.Custom("HelmRelease.helm.toolkit.fluxcd.io")
	h := home{namespace: "flux-system", manager: byKubectl}
	if g.chance(60) {
		h = homeOf(g.newRelease("flux-system", "flux")).providing()
	}
	g.define(h, kind.Definition())
	support := g.put(h, sim.Access(sim.Deployment("helm-controller").Image("example.test/fluxcd/helm-controller:v1"), sim.May(sim.Everything, "*")))

	child := g.newRelease(pick(g, g.shared...), g.name("child"))
	g.furnish(child)
	if g.chance(50) {
		g.putBalancer(homeOf(child), 0)
	}
	parent := g.putOne(pick(g, g.loose(), homeOf(pick(g, g.apps...))).in(child.namespace), kind.New(child.ID.Name()).Finalized(finalizer))
	g.Facts[parent].Installs, g.Facts[parent].Detach = child.ID, sim.M{"spec": sim.M{"suspend": true}}

	suspended := func(o *sim.Object) bool { return o.Body.Field("spec", "suspend") == true }
	var installed sim.Manifests
	c := g.serve(Controller{Kind: kind.Kind, Finalizer: finalizer, Support: support}, func(w sim.World, o *sim.Object) string {
		if !suspended(o) {
			uninstall(w, installed)
		}
		return ""
	})
	delay := g.seconds(40)
	g.finishers = append(g.finishers, func() {
		installed = append(child.newest.Objects(), child.newest.Record())
		g.standIns = append(g.standIns, sim.Restorer{Workload: c.workload(), Parent: parent, Paused: suspended, Objects: installed, Manager: "helm-controller", Delay: delay})
	})
}

// uninstall deletes objects in no order, as a GitOps tool does.
func uninstall(w sim.World, objects sim.Manifests) {
	for _, m := range objects {
		if o := w.Get(m.ID()); o != nil && o.Annotations[object.PolicyAnnotation] == "" {
			_ = w.Delete(o.ID) // the tool does not wait either
		}
	}
}

// addArgo has Argo CD keep a workload and its load balancer deployed.
func (g *generator) addArgo() {
	const finalizer = "resources-finalizer.argocd.argoproj.io"
	kind := sim.Custom("Application.argoproj.io")
	h := home{namespace: "argocd", manager: byKubectl}
	if g.chance(60) {
		h = homeOf(g.newRelease("argocd", "argocd")).providing()
	}
	g.define(h, kind.Definition())
	support := g.put(h, sim.Access(sim.Deployment("argocd").Image("example.test/argoproj/argocd:v3"), sim.May(sim.Everything, "*")))

	name := g.name("site")
	application := g.putOne(home{namespace: "argocd", manager: byKubectl}, kind.New(name).Finalized(finalizer).With(sim.M{"selfHeal": true}, "spec", "syncPolicy", "automated"))
	target := home{namespace: pick(g, g.shared...), manager: byArgo}
	var deployed sim.Manifests
	for _, m := range (sim.Manifests{sim.Deployment(name), pick(g, g.balancers...).manifest(name)}).In(target.namespace) {
		id := m.ID()
		deployed = append(deployed, m.Annotated("argocd.argoproj.io/tracking-id", name+":"+id.Kind.Group+"/"+id.Kind.Kind+":"+id.Path()))
	}
	ids := g.put(target, deployed)
	g.Facts[ids[1]].LoadBalancer = true
	g.Facts[application].Deploys, g.Facts[application].Detach = ids, sim.M{"metadata": sim.M{"finalizers": nil}}

	c := g.serve(Controller{Kind: kind.Kind, Finalizer: finalizer, Support: support}, func(w sim.World, _ *sim.Object) string {
		uninstall(w, deployed)
		return ""
	})
	g.standIns = append(g.standIns, sim.Restorer{Workload: c.workload(), Parent: application, Objects: deployed, Manager: byArgo, Delay: g.seconds(40)})
}
