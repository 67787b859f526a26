package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// orderByEvidence adds the weakest edges. They only order releases: they never delete or block anything.
func (p *planner) orderByEvidence() {
	// One object of each kind that each unit deletes.
	samples := map[ident.Release][]ident.Object{}
	sample := func(id ident.Release, o ident.Object) {
		if !slices.ContainsFunc(samples[id], func(s ident.Object) bool { return s.Kind == o.Kind }) {
			samples[id] = append(samples[id], o)
		}
	}
	for _, o := range p.s.Objects {
		if id := p.remover(o); id != "" {
			sample(id, o.ID)
			p.orderByClass(id, o)
			p.orderByNamespace(id, o.ID)
			p.orderByGrants(id, o)
		}
	}
	for _, id := range p.unitIDs() {
		r := p.s.Release(id)
		for _, item := range r.Items {
			if slices.ContainsFunc(p.s.Gaps, func(gap snapshot.Gap) bool { return controllers.Need{Kind: gap.Kind}.Covers(item.ID.Kind) }) {
				sample(id, item.ID) // it could not be listed, so it may well exist
			}
		}
		for _, record := range r.Records {
			sample(id, record.ID)
			p.orderByNamespace(id, record.ID)
		}
		for _, o := range samples[id] {
			for _, shipper := range p.byCRD[p.s.CRDName(o.Kind)] {
				p.edge(id, shipper, order.Evidence, "%s ships the CRD of its %s", shipper, o)
			}
		}
	}
	p.orderByBackends(samples)
}

func (p *planner) holderOf(id ident.Object) ident.Release {
	o := p.s.Find(id)
	if o == nil {
		return ""
	}
	_, holder := p.s.Holding(o)
	return holder
}

func (p *planner) orderByNamespace(id ident.Release, o ident.Object) {
	owner := p.holderOf(kube.Namespace.Object("", o.Namespace))
	p.edge(id, owner, order.Evidence, "its %s is in a Namespace of %s", o, owner)
}

func (p *planner) orderByClass(id ident.Release, o *snapshot.Object) {
	implementation := o.Implementation
	if class := p.s.Find(o.Class); class != nil {
		implementation = class.Implementation
		_, holder := p.s.Holding(class)
		p.clearBeforeClass(holder, id, o)
		for _, to := range append([]ident.Release{holder}, p.byDriver[class.Driver]...) {
			p.edge(id, to, order.Evidence, "its %s uses %s", o.ID, class.ID)
		}
	}
	if implementation == "" {
		return
	}
	for _, controller := range controllers.Table {
		if slices.Contains(controller.Classes, implementation) {
			for _, to := range p.byController[controller] {
				p.edge(id, to, order.Evidence, "its %s is of class %s", o.ID, implementation)
			}
		}
	}
}

// clearBeforeClass has the holder of a class remove the stray load balancers that another unit would remove anyway.
// The edge to it is weak and may yield, but their controller cannot let them go without the class.
func (p *planner) clearBeforeClass(holder, remover ident.Release, o *snapshot.Object) {
	if holder == remover || p.units[holder] == nil || p.holderOf(o.ID) != "" {
		return
	}
	for _, demand := range controllers.Demands(o.Object) {
		if demand.Need.LoadBalancer {
			p.assign(holder, workflow.Duty{Kind: o.ID.Kind, Controller: demand.Controller.Name, Part: workflow.Clears})
			p.units[holder].Brief.LoadBalancers = true
		}
	}
}

// orderByGrants covers the operator that the stricter rules missed: it may only have a grant on its whole API group.
func (p *planner) orderByGrants(id ident.Release, o *snapshot.Object) {
	if !slices.ContainsFunc(controllers.Demands(o.Object), func(d controllers.Demand) bool { return d.Controller == nil }) {
		return
	}
	for _, to := range p.updaters() {
		if _, ok := p.grantFor(to, o, true); ok {
			p.edge(id, to, order.Evidence, "its %s has a finalizer, and %s may update it", o.ID, to)
		}
	}
}

func (p *planner) orderByBackends(samples map[ident.Release][]ident.Object) {
	ids := p.unitIDs()
	for _, registration := range p.s.OfKind(kube.Registrations...) {
		for _, backend := range registration.Backends {
			to := p.holderOf(backend.Service)
			if to == "" { // its Service may be gone already, while the configuration lives on
				to = p.listerOf(backend.Service, ids)
			}
			if p.units[to] == nil {
				continue
			}
			p.units[to].Brief.Backend = true
			for _, id := range ids {
				if i := slices.IndexFunc(samples[id], func(o ident.Object) bool { return p.intercepts(backend, o.Kind) }); i >= 0 {
					p.edge(id, to, order.Evidence, "deleting its %s passes through %s", samples[id][i], registration.ID)
				}
			}
		}
	}
}

func (p *planner) listerOf(service ident.Object, ids []ident.Release) ident.Release {
	for _, id := range ids {
		if _, listed := p.s.Release(id).Item(service); listed {
			return id
		}
	}
	return ""
}

// intercepts reports whether deleting an object, or removing its finalizer, may call a backend.
func (p *planner) intercepts(backend snapshot.Backend, kind ident.Kind) bool {
	return slices.ContainsFunc(backend.Rules, func(rule snapshot.Rule) bool {
		return snapshot.Allows(rule.Verbs, "DELETE", "UPDATE") && snapshot.Allows(rule.Groups, kind.Group) &&
			snapshot.Allows(rule.Resources, p.s.Resources[kind].Resource)
	})
}
