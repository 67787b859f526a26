package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepWhatIsInUse keeps what a kept resource names, if its controller would hold that for as long as it is in use.
// An example is the ClusterQueue of a Workload that stays. This applies only when the whole cluster goes.
func keepWhatIsInUse(d *decider, kept *object.Object, _ Reason) {
	if !d.all() || !kept.Custom() {
		return
	}
	for _, named := range d.m.Reaches(kept) {
		if d.heldFor(named, kept) && !d.m.Traits(named).LoadBalancer {
			d.keep(named, Reason{Code: NeededByKept, About: kept})
		}
	}
}

// heldFor reports whether an object's finalizer may be there for the sake of another that names it.
// That takes a controller that the two have in common.
func (d *decider) heldFor(named, referrer *object.Object) bool {
	if !d.m.Traits(named).Finalized {
		return false
	}
	if named.ID.Kind.Group == referrer.ID.Kind.Group || named.Is(object.Passive...) {
		return true
	}
	if d.servedByOperatorOf(named, referrer) {
		return true
	}
	for _, theirs := range d.m.Traits(named).Demands {
		for _, ours := range d.m.Traits(referrer).Demands {
			if theirs.Controller != nil && theirs.Controller == ours.Controller {
				return true
			}
		}
	}
	return false
}

// standsInTheWay is heldFor where that may license a delete. The finalizer on a Secret could be anybody's, so it takes more evidence.
func (d *decider) standsInTheWay(referrer, named *object.Object) bool {
	return d.heldFor(named, referrer) && (named.Custom() || named.Is(object.Passive...) && d.servedByOperatorOf(named, referrer))
}

func (d *decider) servedByOperatorOf(named, referrer *object.Object) bool {
	if !referrer.Custom() || !named.Custom() && !named.Is(object.Passive...) {
		return false
	}
	return slices.ContainsFunc(d.candidates(named), func(s server) bool {
		if named.Custom() && d.mayBeClient(s.Candidate, named) {
			return false
		}
		return slices.ContainsFunc(d.m.Operators(referrer), func(c graph.Candidate) bool { return c.Workload == s.Workload && !d.mayBeClient(c, referrer) })
	})
}

// removeReferrers removes what is no data and merely keeps another object's finalizer in place, when the whole
// cluster goes. An example is a Gateway that was applied by hand, which holds its GatewayClass.
func removeReferrers(d *decider) {
	if !d.all() || !d.mayDeleteStrays() {
		return
	}
	for _, named := range d.m.Objects {
		if len(named.Finalizers) == 0 || !d.Goes(named) {
			continue
		}
		for _, referrer := range d.m.NamedBy(named) {
			if !referrer.Custom() || d.m.Traits(referrer).Finalized {
				continue
			}
			if d.undecided(referrer) && d.standsInTheWay(referrer, named) {
				d.removeStray(referrer, Reason{Code: HoldsFinalizer, About: named})
			}
		}
	}
}
