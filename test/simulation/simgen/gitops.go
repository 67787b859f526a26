package simgen

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const fluxFinalizer = "finalizers.fluxcd.io"

func suspended(o *sim.Object) bool { return o.Body.Field("spec", "suspend") == true }

// restore runs a stand-in that puts objects back. It takes a while to notice that one is missing, and to stop.
func (g *generator) restore(r sim.Restorer) sim.Restorer {
	r.Delay, r.Lag = pick(g, time.Second, g.seconds(40)), g.seconds(8)
	g.standIns, g.restoring = append(g.standIns, r), true
	return r
}

// addFlux has Flux keep one of the applications installed.
func (g *generator) addFlux() {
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
	parent := g.putOne(pick(g, g.loose(), homeOf(pick(g, g.apps...))).in(child.namespace), kind.New(child.ID.Name()).Finalized(fluxFinalizer))
	g.Facts[parent].Installs, g.Facts[parent].Detach = child.ID, sim.M{"spec": sim.M{"suspend": true}}

	var installer sim.Restorer
	c := g.serve(Controller{Kind: kind.Kind, Finalizer: fluxFinalizer, Support: support, Known: true, Wildcard: true}, func(w sim.World, o *sim.Object) string {
		if !installer.Stopped(w) {
			return "a reconciliation is under way"
		}
		if !suspended(o) {
			uninstall(w, installer.Objects)
		}
		return ""
	})
	g.finishers = append(g.finishers, func() {
		installed := append(child.newest.Objects(), child.newest.Record())
		installer = g.restore(sim.Restorer{Workload: c.workload(), Parent: parent, Paused: suspended, Objects: installed, Manager: "helm-controller"})
	})
	g.simulated(40, "a Kustomization", func() { g.addKustomization(h) })
}

// addKustomization has Flux keep a workload and its load balancer deployed. While it checks their health, it does nothing else.
func (g *generator) addKustomization(flux home) {
	kind, name := sim.Custom("Kustomization.kustomize.toolkit.fluxcd.io"), g.name("synced")
	g.define(flux, kind.Definition())
	workload := sim.Deployment("kustomize-controller").Image("example.test/fluxcd/kustomize-controller:v1")
	support := g.put(flux, sim.Access(workload, sim.May(sim.Everything, "*")))

	parent := g.putOne(home{namespace: flux.namespace, manager: byKubectl}, kind.New(name).Finalized(fluxFinalizer).With(true, "spec", "prune"))
	target := home{namespace: pick(g, g.shared...), manager: "kustomize-controller"}
	var deployed sim.Manifests
	for _, m := range (sim.Manifests{sim.Deployment(name), pick(g, g.balancers...).manifest(name)}).In(target.namespace) {
		deployed = append(deployed, m.Labelled(kind.Kind.Group+"/name", name).Labelled(kind.Kind.Group+"/namespace", flux.namespace))
	}
	ids := g.put(target, deployed)
	g.Facts[ids[1]].LoadBalancer = true
	g.Facts[parent].Deploys, g.Facts[parent].Detach = ids, sim.M{"spec": sim.M{"suspend": true}, "metadata": sim.M{"finalizers": nil}}

	busy := g.has(40, "a health check that never ends")
	c := g.serve(Controller{Kind: kind.Kind, Finalizer: fluxFinalizer, Support: support, Known: true, Wildcard: true}, func(w sim.World, o *sim.Object) string {
		if busy {
			return "it is waiting for a health check"
		}
		if !suspended(o) {
			uninstall(w, deployed)
		}
		return ""
	})
	if !busy {
		g.restore(sim.Restorer{Workload: c.workload(), Parent: parent, Paused: suspended, Objects: deployed, Manager: target.manager})
	}
}

// uninstall deletes objects in no order, as a GitOps tool does.
func uninstall(w sim.World, objects sim.Manifests) {
	for _, m := range objects {
		if o := w.Get(m.ID()); o != nil && o.Annotations[object.PolicyAnnotation] == "" {
			_ = w.Delete(o.ID) // a failed delete shows in what is left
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
	source := home{manager: byKubectl}
	if g.has(35, "a chart's Application") {
		source = homeOf(pick(g, g.apps...)).providing()
	}
	manifest := kind.New(name).Finalized(finalizer).With(sim.M{"selfHeal": true}, "spec", "syncPolicy", "automated")
	target := home{namespace: pick(g, g.shared...), manager: byArgo}
	var deployed sim.Manifests
	for _, m := range (sim.Manifests{sim.Deployment(name), pick(g, g.balancers...).manifest(name)}).In(target.namespace) {
		id := m.ID()
		deployed = append(deployed, m.Annotated("argocd.argoproj.io/tracking-id", name+":"+id.Kind.Group+"/"+id.Kind.Kind+":"+id.Path()))
		manifest = manifest.Adding(sim.M{"group": id.Kind.Group, "kind": id.Kind.Kind, "namespace": id.Namespace, "name": id.Name}, "status", "resources")
	}
	application := g.putOne(source.in("argocd"), manifest)
	ids := g.put(target, deployed)
	g.Facts[ids[1]].LoadBalancer = true
	g.Facts[application].Deploys, g.Facts[application].Detach = ids, sim.M{"metadata": sim.M{"finalizers": nil}}

	c := g.serve(Controller{Kind: kind.Kind, Finalizer: finalizer, Support: support, Known: true, Wildcard: true}, func(w sim.World, o *sim.Object) string {
		uninstall(w, deployed)
		return sim.InUseBy(ids...)(w, o)
	})
	g.standIns = append(g.standIns, sim.Restorer{Workload: c.workload(), Parent: application, Objects: deployed, Manager: byArgo, Delay: g.seconds(40)})
	g.restoring = true
}
