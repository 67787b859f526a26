package simgen

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// operator is one that no table knows. Its API group is its name.
type operator struct {
	name string
	home home
	// widget is the kind that it finalizes.
	widget sim.CustomKind
	// instances are the controllers of that kind: this operator, and perhaps a rival.
	instances []*Controller
	rules     []sim.M
	// erases holds the claims that it deletes with each resource.
	erases map[ident.Object][]ident.Object
	// converts lists what its kinds' conversion webhook needs.
	converts []ident.Object
}

func (o *operator) kind(name string) sim.CustomKind { return sim.Custom(name + "." + o.name + ".test") }
func (o *operator) finalizer() string               { return o.name + ".test/cleanup" }

// manages gives the rules that a real operator has for its kinds. Unlike a client's, they cover the status.
func manages(kinds ...sim.CustomKind) (rules []sim.M) {
	for _, kind := range kinds {
		rule := sim.May(kind.Kind)
		plural := rule["resources"].(sim.L)[0].(string)
		rule["resources"] = sim.L{plural, plural + "/status"}
		rules = append(rules, rule)
	}
	return rules
}

func (g *generator) addOperators() {
	var earlier *operator
	for range g.random.IntN(3) {
		o := g.addOperator()
		for range g.upTo(3) {
			g.addWidget(o, earlier)
		}
		g.simulated(15, "a late custom resource", func() {
			c := pick(g, o.instances...)
			g.arrive(c, g.homeFor(c, g.loose()), o.newWidget(g.name("late"), c)).ConvertedBy = o.converts
		})
		earlier, g.operators = o, append(g.operators, o)
	}
}

func (g *generator) addOperator() *operator {
	o := &operator{name: g.name("operator"), erases: map[ident.Object][]ident.Object{}}
	o.home, o.widget = g.controllerHome(o.name, false), o.kind("Widget")
	o.rules = []sim.M{sim.May(ident.Kind{Group: o.widget.Kind.Group, Kind: "*"})}
	if g.chance(50) {
		o.rules = manages(o.widget, o.kind("Outlet"), o.kind("Topic"), o.kind("Host"), o.kind("Broker"))
	}
	c := Controller{Kind: o.widget.Kind, Finalizer: o.finalizer()}
	if g.has(15, "an operator with a wildcard grant") {
		o.rules, c.Wildcard = []sim.M{sim.May(sim.Everything, "*")}, true
	}
	c.Support = g.put(o.home, sim.Access(g.slowly(sim.Deployment(o.name)), o.rules...))
	service := g.putOne(o.home, sim.Service(o.name))

	definition := o.widget.Definition()
	g.simulated(10, "a conversion webhook", func() {
		definition, o.converts = o.widget.ConvertedBy(service.Path()), []ident.Object{service, c.Support[0]}
	})
	c.Obscure = c.Wildcard
	g.defineFor(o, definition)
	g.kinds = append(g.kinds, o.widget.Kind)
	g.simulated(15, "an operator's webhook", func() {
		g.putWebhooks(o.home, sim.Webhooks(o.name, service.Path(), o.widget.Kind, pick(g, "UPDATE", "DELETE", "*")), service)
	})

	if g.has(15, "a rival operator") {
		c.Instance = "first"
		o.instances = append(o.instances, g.serve(c, o.erase), g.addRival(o, c))
	} else {
		o.instances = append(o.instances, g.serve(c, o.erase))
	}
	g.maybe(20, "an in-use finalizer", func() { g.addOutlet(o) })
	g.maybe(15, "a controller that a resource runs", func() { g.addBroker(o) })
	if o.home.release != nil {
		g.simulated(10, "an uninstaller hook", func() { g.addUninstaller(o, service) })
	}
	return o
}

func (o *operator) erase(w sim.World, resource *sim.Object) string {
	return sim.Deleting(o.erases[resource.ID]...)(w, resource)
}

// addKind gives the operator another kind, and gives its controller, which does not run yet.
func (g *generator) addKind(o *operator, kind sim.CustomKind) Controller {
	c := *o.instances[0]
	c.Kind, c.Instance = kind.Kind, ""
	g.defineFor(o, kind.Definition())
	return c
}

// defineFor adds one of an operator's CRDs. If its release ships that, the operator is no longer obscure for any kind of its group.
func (g *generator) defineFor(o *operator, definition sim.Manifest) {
	if !g.define(o.home, definition) {
		return
	}
	g.finishers = append(g.finishers, func() {
		for _, c := range g.Controllers {
			c.Obscure = c.Obscure && c.Kind.Group != o.widget.Kind.Group
		}
	})
}

// putWebhooks adds a configuration that is in the chart, or that the operator registers when it starts.
func (g *generator) putWebhooks(h home, m sim.Manifest, service ident.Object) {
	g.Facts[g.putOne(pick(g, h, home{manager: byOperator}), m)].Calls = service
}

// addRival runs the operator a second time: for one namespace, or with the same reach as the first.
func (g *generator) addRival(o *operator, c Controller) *Controller {
	name := g.name("rival")
	h, access := homeOf(g.newRelease(name, name)).providing(), sim.Access
	if c.Instance = "second"; g.chance(50) {
		access, c.Namespace = sim.LocalAccess, h.namespace
	}
	c.Wildcard, c.Obscure = false, false
	c.Support = g.put(h, access(sim.Deployment(name).Image("example.test/"+o.name+":1"), manages(o.widget)...))
	return g.serve(c, o.erase)
}

// homeFor moves a home into the only namespace that a controller serves.
func (g *generator) homeFor(c *Controller, h home) home {
	if c.Namespace != "" {
		return h.in(c.Namespace)
	}
	return h
}

func (o *operator) newWidget(name string, c *Controller) sim.Manifest {
	m := o.widget.New(name).Finalized(o.finalizer())
	if c.Instance != "" {
		m = m.Labelled(InstanceLabel, c.Instance)
	}
	return m
}

func (g *generator) putWidget(o *operator, c *Controller, h home, m sim.Manifest) ident.Object {
	id := g.putOne(g.homeFor(c, h), m)
	g.Facts[id].ConvertedBy = o.converts
	return id
}

// addWidget adds a resource, and what the operator makes for it or adopts.
func (g *generator) addWidget(o, earlier *operator) {
	c := pick(g, o.instances...)
	m := o.newWidget(g.name("widget"), c)
	if g.has(15, "a resource without a finalizer") {
		m = m.With(nil, "metadata", "finalizers")
	}
	id := g.putWidget(o, c, g.userHome(), g.sometimesKept(5, m))
	made := madeFor(id)

	g.maybe(20, "a workload that an operator made", func() { g.put(made, g.slowly(sim.Deployment(g.name("made")))) })
	g.maybe(12, "a load balancer that an operator puts back", func() {
		balancer := g.putBalancer(made, 0)
		g.restore(sim.Restorer{Workload: c.workload(), Parent: id, Objects: sim.Manifests{balancer}, Owned: true})
	})
	if len(g.drivers) > 0 {
		g.maybe(15, "a database that an operator made", func() { g.putStatefulSet(made, pick(g, g.drivers...)) })
		g.maybe(10, "a claim that a resource owns", func() { g.put(made, sim.Claim(g.name("owned"), pick(g, g.drivers...).class)) })
		g.simulated(10, "an operator that deletes claims", func() {
			o.erases[id] = g.put(home{namespace: id.Namespace, manager: byOperator}, sim.Claim(g.name("erased"), pick(g, g.drivers...).class))
			g.Facts[o.erases[id][0]].ErasedWith = id
		})
	}
	if earlier != nil && earlier.instances[0].Namespace == "" {
		g.maybe(15, "a resource that another operator made", func() {
			g.putWidget(earlier, earlier.instances[0], made, earlier.newWidget(g.name("nested"), earlier.instances[0]))
		})
	}
	g.maybe(10, "a release's object that a resource adopted", func() {
		adopted := g.putOne(homeOf(pick(g, g.apps...)).in(id.Namespace).providing(), g.sometimesKept(30, sim.ConfigMap(g.name("dependent"))))
		g.adoptions = append(g.adoptions, [2]ident.Object{adopted, id})
		home{release: g.Release(g.Facts[id].Release)}.providing() // the adopted object's hooks have to run while its owner is there
	})
}

// addOutlet adds a widget that names an Outlet, which names a Secret. The widget cannot go without either,
// and the Outlet is held while the widget is there.
func (g *generator) addOutlet(o *operator) {
	kind := o.kind("Outlet")
	g.serve(g.addKind(o, kind), nil)

	h := g.userHome()
	secret := g.putOne(g.userHome().in(h.namespace).providing(), sim.Secret(g.name("login")))
	outlet := g.putOne(pick(g, h, g.userHome().in(h.namespace)).providing(),
		kind.New(g.name("outlet")).Finalized(o.finalizer()).With(secret.Name, "spec", "auth", "secretRef", "name"))
	widget := g.putWidget(o, o.instances[0], h,
		o.newWidget(g.name("export"), o.instances[0]).With(sim.M{"kind": "Outlet", "name": outlet.Name}, "spec", "outletRef"))
	g.Facts[outlet].HeldBy, g.Facts[outlet].Names = []ident.Object{widget}, []ident.Object{secret}
	g.Facts[widget].Names = []ident.Object{outlet}
}

// addBroker adds Topics, whose controller is a Deployment that the operator made for a Broker.
func (g *generator) addBroker(o *operator) {
	broker, topic := o.kind("Broker"), o.kind("Topic")
	g.defineFor(o, broker.Definition())
	h := g.userHome().providing()
	id := g.putOne(h, broker.New(g.name("broker")))
	support := g.put(madeFor(id), sim.LocalAccess(sim.Deployment(g.name("tender")), manages(topic)...))
	c := g.serve(Controller{Kind: topic.Kind, Finalizer: o.name + ".test/topic", Support: support, Namespace: id.Namespace}, nil)
	// The operator's own permissions cover Topics too, so from the outside it could be their controller.
	seeming := g.addKind(o, topic)
	seeming.Finalizer, seeming.Instance = c.Finalizer, "none"
	g.Controllers = append(g.Controllers, &seeming)
	for range g.upTo(2) {
		g.put(pick(g, h, g.userHome().in(id.Namespace)), topic.New(g.name("topic")).Finalized(c.Finalizer))
	}
}

// addUninstaller adds Hosts that the operator keeps for itself, and that only its pre-delete hook may delete.
func (g *generator) addUninstaller(o *operator, service ident.Object) {
	const pass = "example.test/uninstalling"
	kind := o.kind("Host")
	c := g.serve(g.addKind(o, kind), nil)
	host := g.putOne(home{namespace: o.home.namespace, manager: byOperator}, kind.New(g.name("host")).Finalized(c.Finalizer))
	g.Facts[host].RemovedByHookOf = o.home.release.ID

	guard := sim.Webhooks(g.name("hosts"), service.Path(), kind.Kind, "DELETE")
	g.putWebhooks(o.home, guard, service)
	job := g.addPreDelete(o.home.release, sim.Job(g.name("uninstall")).Hook("pre-delete"))
	g.before = append(g.before, func(c *sim.Cluster) {
		c.Answer(guard.ID().Name+".example.test", func(_ string, o *sim.Object) string {
			if o.Annotations[pass] == "" {
				return "this host is in service"
			}
			return ""
		})
		c.Program(job.Path(), func(w sim.World) object.Outcome {
			if w.Get(host) == nil {
				return object.Succeeded
			}
			if w.Patch(host, sim.M{"metadata": sim.M{"annotations": sim.M{pass: "true"}}}) == nil {
				_ = w.Delete(host) // the next pass tries again
			}
			return ""
		})
	})
}

// addServer adds a resource whose finalizer calls a server in another release, as a KeycloakClient's calls Keycloak.
func (g *generator) addServer() {
	if len(g.operators) == 0 {
		return
	}
	o, name := pick(g, g.operators...), g.name("server")
	server := g.put(homeOf(g.newRelease(name, name)).providing(), sim.Deployment(name), sim.Service(name))[0]
	client := g.putWidget(o, o.instances[0], homeOf(pick(g, g.apps...)), o.newWidget(g.name("client"), o.instances[0]))
	g.Facts[client].Reaches = server
}
