package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// stage is one of the stages in which a known controller's objects go.
type stage struct {
	controller *controllers.Controller
	number     int
}

// stagesOf lists the stages that an object is in. A volume or a snapshot comes before every stage of the controller
// that runs its driver.
func (b *builder) stagesOf(o *object.Object) []stage {
	var stages []stage
	for _, demand := range b.m.Traits(o).Demands {
		if demand.Controller != nil {
			stages = append(stages, stage{demand.Controller, demand.Need.Stage})
		}
	}
	if driver := b.m.DriverOf(o); driver != "" && !o.Is(object.StorageClass) {
		for _, c := range controllers.Table {
			if c.RunsDriver(driver) {
				stages = append(stages, stage{c, 0})
			}
		}
	}
	return stages
}

// beforeLaterStages has a known controller's objects go stage by stage: NodePools before node classes, for example.
func beforeLaterStages(b *builder) {
	members := map[stage][]*object.Object{}
	last := map[*controllers.Controller]int{}
	for _, o := range b.going {
		for _, s := range b.stagesOf(o) {
			if s.number > 0 && !b.goesWithEarlierStage(o, s) {
				members[s], last[s.controller] = append(members[s], o), max(last[s.controller], s.number)
			}
		}
	}
	for _, o := range b.going {
		for _, s := range b.stagesOf(o) {
			for later := (stage{s.controller, s.number + 1}); later.number <= last[s.controller]; later.number++ {
				objects := members[later]
				b.need(o, b.group(later, func() []*object.Object { return objects }), reason{controllerTier, order.Finalizer, func() string {
					return fmt.Sprintf("%s needs its %s gone before any %s", s.controller.Name, o.ID, objects[0].ID.Kind.Kind)
				}})
			}
		}
	}
}

// goesWithEarlierStage recognises, for example, a Crossplane ProviderConfig that is part of a composite. Its finalizer
// has to hold it for as long as it is used. To wait for its stage would have every composite wait for every other.
func (b *builder) goesWithEarlierStage(o *object.Object, own stage) bool {
	return slices.ContainsFunc(b.triggersOf(o), func(trigger *object.Object) bool {
		return slices.ContainsFunc(b.stagesOf(trigger), func(s stage) bool { return s.controller == own.controller && s.number < own.number })
	})
}
