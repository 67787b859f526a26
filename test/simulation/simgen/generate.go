package simgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// The field managers of what no release holds.
const (
	byKubectl  = "kubectl-client-side-apply"
	byArgo     = "argocd-controller"
	byEKS      = "eks"
	byOperator = "operator"
)

// Generate makes the scenario of a seed.
func Generate(seed uint64) *Scenario { return generate(seed, false) }

// GeneratePortable leaves out what a control plane without nodes or a pod network cannot run, such as webhooks.
func GeneratePortable(seed uint64) *Scenario { return generate(seed, true) }

type generator struct {
	*Scenario
	random   *rand.Rand
	portable bool
	serial   int

	apps []*Release
	// shared are the namespaces in which applications and loose objects are found.
	shared     []string
	namespaces []string
	drivers    []driver
	balancers  []balancer
	// kinds are those that DeleteKinds and KeepKinds may name.
	kinds     []ident.Kind
	operators []*operator
	// pooled is set if Karpenter has a node, and restoring if anything puts objects back.
	pooled, restoring bool
	// finishers run once every release has all its templates.
	finishers []func()
}

func generate(seed uint64, portable bool) *Scenario {
	g := &generator{
		Scenario: &Scenario{Seed: seed, Facts: map[ident.Object]*Fact{}}, random: rand.New(rand.NewPCG(seed, 0)), portable: portable,
		shared: []string{"default", "shop", "team"}, namespaces: []string{"default", "kube-system"},
	}
	g.addApplications()
	g.addLoadBalancers()
	g.addStorage()
	g.addOperators()
	g.maybe(20, "outside infrastructure", g.addInfrastructure)
	g.maybe(10, "Strimzi", g.addStrimzi)
	g.maybe(12, "Kueue", g.addKueue)
	g.maybe(12, "a network release", g.addNetwork)
	g.maybe(12, "Argo CD", g.addArgo)
	g.maybe(15, "Flux", g.addFlux)
	g.simulated(20, "Karpenter", g.addKarpenter)
	g.simulated(12, "a policy engine", g.addPolicyEngine)
	g.simulated(10, "a finalizer that calls a server", g.addServer)
	g.simulated(10, "external-dns", g.addExternalDNS)
	g.simulated(6, "a chart that gives the caller its access", g.addOwnAccess)
	g.addHooks()
	g.addHistory()
	g.addTrouble()
	g.simulated(8, "the rollback of a first deploy", g.addRollback)
	g.chooseSettings()
	g.maybe(2, "deletion protection", g.addProtectedBalancer)
	g.finish()
	return g.Scenario
}

func (g *generator) chance(percent int) bool { return g.random.IntN(100) < percent }

// upTo is a number from one to n.
func (g *generator) upTo(n int) int { return 1 + g.random.IntN(n) }

func (g *generator) seconds(n int) time.Duration { return time.Duration(g.upTo(n)) * time.Second }

func pick[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// has decides by chance whether the cluster has a feature, and notes it if so.
func (g *generator) has(percent int, feature string) bool {
	if !g.chance(percent) {
		return false
	}
	if !slices.Contains(g.Features, feature) {
		g.Features = append(g.Features, feature)
	}
	return true
}

func (g *generator) maybe(percent int, feature string, add func()) {
	if g.has(percent, feature) {
		add()
	}
}

// simulated is maybe, for a feature that is not portable.
func (g *generator) simulated(percent int, feature string, add func()) {
	if !g.portable {
		g.maybe(percent, feature, add)
	}
}

// name is unique in the scenario. Its random first letter keeps the alphabet from following the order of installs.
func (g *generator) name(stem string) string {
	g.serial++
	return fmt.Sprintf("%c%s%d", 'a'+g.random.IntN(26), stem, g.serial)
}

// home is who installs an object, and where.
type home struct {
	release   *Release
	namespace string
	manager   string
	owner     ident.Object
}

func (h home) in(namespace string) home {
	h.namespace = namespace
	return h
}

// providing notes that others may need what is put here.
func (h home) providing() home {
	if h.release != nil {
		h.release.Provides = true
	}
	return h
}

func homeOf(r *Release) home { return home{release: r, namespace: r.namespace} }

// madeFor is the home of what an operator makes for an object.
func madeFor(owner ident.Object) home {
	return home{namespace: owner.Namespace, manager: byOperator, owner: owner}
}

func (g *generator) newRelease(namespace, name string) *Release {
	r := &Release{ID: ident.NewRelease(namespace, name), namespace: namespace}
	r.newest = sim.Release{ID: r.ID, Values: sim.M{"password": PlantedValue}, InConfigMap: g.chance(5)}
	g.Releases = append(g.Releases, r)
	return r
}

func (g *generator) loose() home { return home{namespace: pick(g, g.shared...), manager: byKubectl} }

// userHome is where something that uses a controller is found: mostly in an application.
func (g *generator) userHome() home {
	switch roll := g.random.IntN(100); {
	case roll < 50:
		return homeOf(pick(g, g.apps...))
	case roll < 65:
		return homeOf(pick(g, slices.DeleteFunc(slices.Clone(g.Releases), func(r *Release) bool { return r.Network })...))
	}
	return g.loose()
}

// controllerHome is where a controller is found: mostly in a release of its own.
func (g *generator) controllerHome(name string, addOn bool) home {
	namespace := pick(g, "kube-system", name+"-system")
	switch {
	case g.has(10, "a controller in an application's chart"):
		return homeOf(pick(g, g.apps...)).providing()
	case g.has(12, "a controller in no release"):
		return home{namespace: namespace, manager: pick(g, byKubectl, byArgo)}
	case addOn && g.has(25, "an add-on"):
		return home{namespace: "kube-system", manager: byEKS}
	}
	return homeOf(g.newRelease(namespace, name)).providing()
}

// put adds objects to a home, and gives their names.
func (g *generator) put(h home, parts ...sim.Part) (ids []ident.Object) {
	for _, m := range sim.Join(parts...).In(h.namespace) {
		ids = append(ids, g.putAsIs(h, m))
	}
	return ids
}

func (g *generator) putOne(h home, m sim.Manifest) ident.Object { return g.put(h, m)[0] }

// putAsIs gives the manifest no namespace.
func (g *generator) putAsIs(h home, m sim.Manifest) ident.Object {
	fact := g.describe(h, m)
	if h.release == nil {
		g.objects = append(g.objects, placed{manager: h.manager, manifest: m, owner: h.owner})
		return m.ID()
	}
	fact.Hook = object.Body(m).Text("metadata", "annotations", object.HookAnnotation) != ""
	h.release.newest.Templates = append(h.release.newest.Templates, m)
	return m.ID()
}

// describe notes what is known of an object from its manifest and its home.
func (g *generator) describe(h home, m sim.Manifest) *Fact {
	fact := &Fact{EKS: h.manager == byEKS, Kept: object.Body(m).Text("metadata", "annotations", object.PolicyAnnotation) != ""}
	if h.release != nil {
		fact.Release = h.release.ID
	}
	g.Facts[m.ID()] = fact
	g.useNamespace(m.ID().Namespace)
	return fact
}

func (g *generator) useNamespace(name string) {
	if name != "" && !slices.Contains(g.namespaces, name) {
		g.namespaces = append(g.namespaces, name)
	}
}

// sometimesKept gives a manifest the resource policy, by chance.
func (g *generator) sometimesKept(percent int, m sim.Manifest) sim.Manifest {
	if g.has(percent, "a resource policy") {
		return m.Kept()
	}
	return m
}

// slowly gives a workload's pods a time to stop.
func (g *generator) slowly(workload sim.Manifest) sim.Manifest {
	if g.portable {
		return workload
	}
	return workload.StoppingAfter(g.seconds(6))
}

// serve adds a finalizer's controller to the truth, and its stand-in to the cluster.
func (g *generator) serve(c Controller, cleanup func(sim.World, *sim.Object) string) *Controller {
	g.Controllers = append(g.Controllers, &c)
	delay := time.Second
	if !g.portable {
		delay = g.seconds(5)
	}
	g.standIns = append(g.standIns, sim.Controller{
		Workload: c.workload(), Kind: c.Kind, Finalizer: c.Finalizer, Selects: c.selects, Delay: delay,
		Cleanup: func(w sim.World, o *sim.Object) string {
			if obstacle := g.obstacle(w, o); obstacle != "" || cleanup == nil {
				return obstacle
			}
			return cleanup(w, o)
		},
	})
	return &c
}

// obstacle holds a controller to what the truth says that an object needs.
func (s *Scenario) obstacle(w sim.World, o *sim.Object) string {
	fact := s.Facts[o.ID]
	if fact != nil && fact.Protected {
		return "deletion protection is enabled"
	}
	if fact == nil {
		return ""
	}
	if !sim.Running(w, fact.Reaches.Path()) {
		return fact.Reaches.Path() + " does not answer"
	}
	if missing := sim.Needing(fact.Names...)(w, o); missing != "" {
		return missing
	}
	return sim.InUseBy(fact.HeldBy...)(w, o)
}

// define puts a CRD where charts really have them: among the templates, in crds/, in a subchart, or in a chart of its own.
// It reports whether the home's records show the CRD.
func (g *generator) define(h home, definitions ...sim.Manifest) (shipped bool) {
	if h.release == nil {
		g.put(home{manager: h.manager}, sim.Manifests(definitions))
		return false
	}
	shipper := h.release
	switch g.random.IntN(5) {
	case 0:
		h.release.newest.CRDs = append(h.release.newest.CRDs, definitions...)
		g.put(home{manager: "helm"}, sim.Manifests(definitions))
		return true
	case 1:
		g.put(home{manager: "helm"}, sim.Manifests(definitions))
		return false
	case 2:
		h = homeOf(g.newRelease(h.namespace, g.name("crds"))).providing()
	}
	for _, definition := range definitions {
		g.put(h, g.sometimesKept(15, definition))
	}
	return h.release == shipper
}

// finish writes the releases and makes the namespaces.
func (g *generator) finish() {
	for _, r := range g.Releases {
		g.install(r)
	}
	for _, finisher := range g.finishers {
		finisher()
	}
	for _, name := range g.namespaces[2:] {
		if g.Facts[object.Namespace.Object("", name)] == nil {
			g.put(home{manager: "kubectl-create"}, sim.Namespace(name))
		}
	}
}
