package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// assignDuties gives each controller the kinds that it is known to serve, even if no such object exists
// yet. Its first step then also catches what appears after the plan.
func (p *planner) assignDuties() {
	for _, kind := range slices.SortedFunc(maps.Keys(p.s.Resources), release.CompareKinds) {
		if !p.s.Resources[kind].Stored {
			continue
		}
		if shippers := p.shippers(kind); len(shippers) == 1 {
			p.assign(shippers[0], workflow.Duty{Kind: kind})
		}
		for _, controller := range controllers.Table {
			if slices.ContainsFunc(controller.Needs, func(n controllers.Need) bool { return n.Kind != ident.Kind{} && n.Covers(kind) }) {
				for _, id := range p.runners(controller) {
					p.assign(id, workflow.Duty{Kind: kind, Controller: controller.Name})
				}
			}
		}
	}
	for _, driver := range slices.Sorted(maps.Keys(p.byDriver)) {
		for _, id := range p.byDriver[driver] {
			if unit := p.units[id]; unit != nil {
				add(&unit.Brief.Drivers, driver)
			}
		}
	}
	p.assignStages()
}

func (p *planner) runners(controller *controllers.Controller) []ident.Release {
	if controller == controllers.CSI {
		return slices.Concat(slices.Collect(maps.Values(p.byDriver))...)
	}
	return p.byController[controller]
}

func (p *planner) assign(id ident.Release, duty workflow.Duty) {
	unit := p.units[id]
	if unit != nil && (duty.Finalizer == "" || !slices.Contains(unit.Brief.Duties, workflow.Duty{Kind: duty.Kind})) {
		add(&unit.Brief.Duties, duty)
	}
}

// staged is an object of a controller whose stages can be spread over several releases.
type staged struct {
	*snapshot.Object
	stage  int
	holder ident.Release
}

// assignStages makes a release that holds a later stage, such as a NodeClass or a ProviderConfig, see the
// earlier stages go first. They cannot go without it, any more than without their controller.
func (p *planner) assignStages() {
	objects := map[*controllers.Controller][]staged{}
	for _, o := range p.s.Objects {
		for _, d := range controllers.Demands(o.Object) {
			if d.Controller != nil && d.Controller != controllers.CSI && (d.Need.Data || d.Controller.Role == controllers.Autoscaler) {
				_, holder := p.s.Holding(o)
				objects[d.Controller] = append(objects[d.Controller], staged{o, d.Need.Stage, holder})
			}
		}
	}
	for _, controller := range controllers.Table {
		latest := map[ident.Release]int{}
		for _, o := range objects[controller] {
			latest[o.holder] = max(latest[o.holder], o.stage)
		}
		leaving := p.all() || slices.ContainsFunc(p.byController[controller], p.policy.Goes)
		for _, id := range slices.Sorted(maps.Keys(latest)) {
			if p.units[id] == nil || slices.Contains(p.byController[controller], id) || latest[id] == 0 && controller.Role != controllers.Autoscaler {
				continue
			}
			for _, o := range objects[controller] {
				duty := workflow.Duty{Kind: o.ID.Kind, Controller: controller.Name, Part: workflow.Awaits}
				if o.stage < latest[id] && leaving {
					duty.Part = workflow.Clears
					p.clear(id, o.Object, "it goes before a later stage of "+controller.Name)
				}
				p.assign(id, duty)
				if o.stage < latest[id] && latest[o.holder] < latest[id] {
					p.edge(o.holder, id, order.Finalizer, "its %s cannot go without what %s holds for %s", o.ID, id, controller.Name)
				}
			}
		}
	}
}
