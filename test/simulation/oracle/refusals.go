package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// hasGroundForRefusal reports whether some reading has one of the documented cases in which a teardown is refused.
func (e expectation) hasGroundForRefusal() bool {
	for _, r := range e {
		for _, o := range r.where(r.remains) {
			if e.losesController(r.picture, o) || e.wouldPutBack(r.picture, o) || r.isBlocked(o) {
				return true
			}
		}
	}
	return false
}

func (e expectation) mayDelete(o *sim.Object) bool { return o != nil && e.of(o).fate != stays }

// losesController reports whether an object would lose its last sure controller, a driver or its conversion webhook.
func (e expectation) losesController(p *picture, o *sim.Object) bool {
	if p.all() && !p.isOfKeptRelease(o) {
		return false
	}
	removed := func(id ident.Object) bool {
		workload := p.byID[id]
		return e.mayDelete(workload) || workload != nil && p.maySelect(p.fact(p.top(workload)).Release)
	}
	outlasts := func(c *simgen.Controller) bool { return len(c.Support) == 0 || !removed(c.Support[0]) }
	candidates := sure(p.candidates(o))
	// Of several copies of one operator, an object is taken to belong to the one in its own release.
	isItsOwn := func(c *simgen.Controller) bool {
		return c.Serves(o) || len(c.Support) > 0 && p.fact(o).Release != "" && p.Facts[c.Support[0]].Release == p.fact(o).Release
	}
	if slices.ContainsFunc(candidates, func(c *simgen.Controller) bool { return isItsOwn(c) && !outlasts(c) }) {
		return true
	}
	return len(candidates) > 0 && !slices.ContainsFunc(candidates, outlasts) || slices.ContainsFunc(p.fact(o).ConvertedBy, removed) ||
		slices.ContainsFunc(p.driversOf(o), func(c *simgen.Controller) bool { return !outlasts(c) })
}

// wouldPutBack reports whether an object is Flux's or Argo CD's, and deploys something that may go.
func (e expectation) wouldPutBack(p *picture, o *sim.Object) bool {
	f := p.fact(o)
	return f.Detach != nil && slices.ContainsFunc(p.objects, func(other *sim.Object) bool {
		return (slices.Contains(f.Deploys, other.ID) || f.Installs != "" && p.fact(other).Release == f.Installs) && e.mayDelete(other)
	})
}

// isBlocked reports whether "Strays: block" leaves something that would outlive the cluster in AWS.
func (p *picture) isBlocked(o *sim.Object) bool {
	outlives := p.fact(o).LoadBalancer || o.ID.Kind == simgen.NodePool.Kind
	return p.all() && p.Settings.Strays == settings.StraysBlock && outlives && !p.keptByUser(o)
}
