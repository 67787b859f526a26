package policy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// checkSoundness refuses if a delete would still take a kept object along. The rules before it are meant to rule that out.
func (d *decider) checkSoundness() {
	cut := sets.New[*object.Object]()
	for _, precaution := range d.Precautions {
		cut.Insert(precaution.Object)
	}
	for _, o := range d.m.Objects {
		if !d.Goes(o) || o.Terminating() {
			continue
		}
		for _, link := range d.m.TakesAlong(o) {
			if d.Keeps(link.To) && !link.To.Terminating() && d.isUncut(link, cut.Has(link.To)) {
				detail := fmt.Sprintf("would be deleted with %s. It is %s", o.ID, d.keptFor(link.To))
				d.refuse(causeFor(report.KeptObjectBlocks, d.m.Holder(link.To), link.To, detail))
			}
		}
	}
}

func (d *decider) isUncut(link graph.Link, precaution bool) bool {
	kept := link.To
	switch link.How {
	case graph.Owns:
		return d.losesItsOwners(kept) && !kept.Anchored && !precaution && !d.Decisions[link.From].Orphan
	case graph.Reclaims:
		return !kept.Storage.RetainedByTeardown && !precaution
	case graph.Manages:
		return lists.Every(d.m.Managers(kept), d.Goes)
	case graph.Encloses:
		return !isNamespaceDefault(kept)
	}
	return false // an installer may uninstall a release that was not selected, as it would with Helm
}
