package policy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// stopRestorers pauses each deployer that stays and would put back what the teardown changes, or else refuses.
func stopRestorers(d *decider) {
	if len(d.m.Deployers()) == 0 {
		return
	}
	stopped := sets.New[*object.Object]()
	for _, o := range d.m.Objects {
		if !d.isChanged(o) {
			continue
		}
		for _, link := range d.m.DeployersOf(o) {
			deployer := link.From
			if d.goesOrIsTerminating(deployer) || deployer.Idle || stopped.Has(deployer) {
				continue
			}
			if link.Sure || controllers.DeployerOf(deployer).Pausable() {
				stopped.Insert(deployer)
				d.stop(link)
			}
		}
	}
}

func (d *decider) stop(link graph.Link) {
	o, deployer := link.From, controllers.DeployerOf(link.From)
	kept := d.keptFor(o)
	restored := link.To.ID.String()
	if d.Selected[o.Installs] {
		restored = "release " + string(o.Installs)
	}
	refuse := func(code report.Code, why, next string) {
		cause := causeFor(code, d.m.Holder(o), o, fmt.Sprintf("would re-create %s. It is %s", restored, why))
		cause.Next = next
		d.refuse(cause)
	}
	couldBeStopped := deployer.Pausable() || d.all() || d.Selected[o.Installs]
	switch {
	case kept.Code == Skipped, deployer.IsPaused(o):
	case !link.Sure && (!d.all() || kept.Code.outOfScope()):
		d.note(report.Warning, "", o, "not paused, since its ProviderConfig seems to be for another cluster. If it is for this one, it will re-create "+restored)
	case kept.Code.outOfScope():
		refuse(report.OutOfScopeBlocks, kept.String(), "")
	case d.Keeps(o) && !deployer.Pausable():
		refuse(report.KeptObjectBlocks, kept.String(), "")
	case !couldBeStopped:
		refuse(report.OutOfScopeBlocks, "in no release, and has other work", "take that object out of Git, or stop "+o.ID.String()+" from syncing,")
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		refuse(report.StrayBlocks, straysBlock, "set Strays to delete, so that the teardown may stop it,")
	default:
		d.Precautions = append(d.Precautions, Precaution{Measure: Pause, Object: o})
	}
}
