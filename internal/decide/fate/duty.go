package fate

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Duties lists the duties in a brief that an object falls under. Those of a CSI driver apply only if
// the object's driver is in the brief too, which the caller checks.
func Duties(brief workflow.Brief, o *kube.Object) []workflow.Duty {
	var demands []controllers.Demand
	var duties []workflow.Duty
	for _, duty := range brief.Duties {
		if duty.Kind != o.ID.Kind || duty.Namespace != "" && duty.Namespace != o.ID.Namespace {
			continue
		}
		if demands == nil {
			demands = controllers.Demands(o)
		}
		if slices.ContainsFunc(demands, func(d controllers.Demand) bool {
			if d.Controller != nil {
				return d.Controller.Name == duty.Controller
			}
			return duty.Controller == "" && (duty.Finalizer == "" || duty.Finalizer == d.Finalizer)
		}) {
			duties = append(duties, duty)
		}
	}
	return duties
}
