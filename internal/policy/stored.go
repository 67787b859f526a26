package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// These rules are for a resource whose finalizer erases something on another's volume, as a KafkaTopic's does on a Kafka's.

// keepWhatIsStored keeps the resources that are stored on a kept claim. It also keeps their host, such as the Kafka, which their finalizers need.
func keepWhatIsStored(d *decider, claim *object.Object) {
	if !claim.Is(object.PVC) {
		return
	}
	for _, host := range d.aboveClaim(claim) {
		for _, stored := range d.m.StoredOn(host) {
			d.keepStored(stored, claim)
			if i := slices.IndexFunc(stored.Objects, d.Keeps); i >= 0 {
				d.keep(host, Reason{Code: NeededByKept, About: stored.Objects[i]})
			}
		}
	}
}

// keepStored leaves out a resource whose controller goes with the stack. That one has to go while its controller runs.
func (d *decider) keepStored(stored *graph.Need, claim *object.Object) {
	if d.met.Has(stored) {
		return
	}
	d.met.Insert(stored)
	for _, o := range stored.Objects {
		if d.brokenNeed(o, d.workloadCannotStay) == nil {
			d.keep(o, Reason{Code: StoredOnKept, About: claim})
		}
	}
}

// spareWhatIsStored tells the operator to leave the data of such a resource, if that goes although its volume is kept.
func spareWhatIsStored(d *decider) {
	seen := sets.New[*graph.Need]()
	for _, claim := range d.m.OfKind(object.PVC) {
		volume := d.m.VolumeOf(claim)
		if !d.Keeps(volume) {
			continue
		}
		for _, host := range d.aboveClaim(claim) {
			for _, stored := range lists.Except(d.m.StoredOn(host), seen.Has) {
				seen.Insert(stored)
				for _, o := range stored.Objects {
					d.spare(o, volume)
				}
			}
		}
	}
}

func (d *decider) spare(o, volume *object.Object) {
	switch {
	case !d.DeleteIsDue(o), d.deletesData(o.ID.Kind):
	case controllers.LeaveData(o) == nil:
		d.note(report.Warning, "", o, "has to go with the stack, and its operator erases it from "+VolumeText(volume))
	default:
		d.Decisions[o].LeavesDataOn = volume
	}
}
