package simgen

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func (g *generator) chooseSettings() {
	s := settings.Settings{Scope: settings.ScopeAll, ReleaseTimeout: settings.Duration(releaseTimeout)}
	if g.chance(35) {
		s.Scope = settings.ScopeDeclared
	}
	if s.Scope == settings.ScopeDeclared && g.chance(65) {
		s.Strays = settings.StraysDelete
	} else if g.chance(8) {
		s.Strays = settings.StraysBlock
	}
	if g.chance(40) {
		s.Data = settings.DataDelete
	}
	g.maybe(20, "an exclusion", func() { s.Exclude = append(s.Exclude, pick(g, g.Releases...).ID) })
	for _, o := range g.operators {
		if o.home.release != nil && g.has(6, "an excluded operator") {
			s.Exclude = append(s.Exclude, o.home.release.ID)
		}
	}
	g.maybe(10, "a quiesced Deployment", func() {
		if r := pick(g, g.apps...); !slices.Contains(s.Exclude, r.ID) {
			s.Quiesce = append(s.Quiesce, r.Main.Path())
		}
	})
	if len(g.kinds) > 0 {
		kind := pick(g, g.kinds...)
		entry := kind.String()
		if kind.Group != "" && kind.Kind != "Ingress" && g.chance(20) {
			entry = "*." + kind.Group
		}
		switch {
		case g.has(10, "KeepKinds"):
			s.KeepKinds = settings.Kinds{entry}
		case g.has(12, "DeleteKinds"):
			s.DeleteKinds = settings.Kinds{entry}
		}
	}
	g.Settings = s.WithDefaults()

	g.maybe(5, "a skipped release", func() { g.Overrides.SkipReleases = []ident.Release{pick(g, g.Releases...).ID} })
	for _, r := range g.Releases {
		if len(r.PreDelete) > 0 && g.has(15, "skipped hooks") {
			g.Overrides.SkipHooks = append(g.Overrides.SkipHooks, r.ID)
		}
	}
	if s.Scope == settings.ScopeDeclared || g.has(30, "a chart list in scope all") {
		g.declare()
	}
	g.excludeChildren()
}

// declare lists releases as a user would: controllers first, and now and then in an order that is wrong.
func (g *generator) declare() {
	// The shares of the controllers and of the other releases. A list that leaves out only the latter is mostly refused.
	shares := pick(g, [2]int{100, 100}, [2]int{100, 100}, [2]int{0, 70}, [2]int{50, 100}, [2]int{70, 70})
	chosen := slices.DeleteFunc(slices.Clone(g.Releases), func(r *Release) bool {
		switch {
		case r.Network:
			return g.chance(70)
		case r.Provides:
			return !g.chance(shares[0])
		}
		return !g.chance(shares[1])
	})
	g.random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	if !g.has(20, "a chart list in any order") {
		providers := slices.DeleteFunc(slices.Clone(chosen), func(r *Release) bool { return !r.Provides })
		chosen = slices.Concat(providers, slices.DeleteFunc(chosen, func(r *Release) bool { return r.Provides }))
	}
	graph := g.has(40, "a chart list with needs")
	for i, r := range chosen {
		entry := chartlist.Entry{Name: r.ID.Name(), Namespace: r.ID.Namespace()}
		if graph {
			entry.Needs = []string{}
			if i > 0 && g.chance(60) {
				entry.Needs = append(entry.Needs, string(pick(g, chosen[:i]...).ID))
			}
		}
		g.Declared = append(g.Declared, entry)
	}
	if g.has(10, "a declared release that is not installed") {
		g.Declared = append(g.Declared, chartlist.Entry{Name: "absent", Namespace: "default"})
	}
}

// excludeChildren excludes a release that is not declared, if a chart holds its HelmRelease. Otherwise Flux
// would uninstall it with that chart, as it does under Helm.
func (g *generator) excludeChildren() {
	for _, fact := range g.Facts {
		declared := slices.ContainsFunc(g.Declared, func(entry chartlist.Entry) bool { return entry.ID() == fact.Installs })
		if fact.Installs != "" && fact.Release != "" && !declared && g.Settings.Scope == settings.ScopeDeclared {
			g.Settings.Exclude = append(g.Settings.Exclude, fact.Installs)
		}
	}
}

// addOwnAccess has the caller be an administrator by way of a chart's binding.
func (g *generator) addOwnAccess() {
	const group = "administrators"
	for _, id := range g.put(homeOf(pick(g, g.apps...)), sim.GroupAccess(group)) {
		g.Facts[id].GivesAccess = true
	}
	g.after = append(g.after, func(c *sim.Cluster) { c.CallAs(group) })
}

// addRollback adds a load balancer that is older than the stack. The cluster lives on, so no admission policy would
// stop what puts objects back or comes late. It does nothing if the cluster has such a thing.
func (g *generator) addRollback() {
	if g.restoring || len(g.arrivals) > 0 {
		return
	}
	g.StackCreated = time.Now().Add(-24 * time.Hour)
	id := g.putOne(g.loose(), g.balancers[0].manifest(g.name("old")))
	g.Facts[id].LoadBalancer, g.Facts[id].Old = true, true
	g.after = append(g.after, func(c *sim.Cluster) { c.Backdate(id, g.StackCreated.Add(-time.Hour)) })
}
