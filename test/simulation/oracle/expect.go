package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// fate is what has to become of an object.
type fate int

const (
	// idle has no reason to go, and so has to stay. Unlike what stays, it does not protect its Namespace or CRD.
	idle fate = iota
	stays
	// goes is gone after a success.
	goes
	// either is for what the rules leave open.
	either
)

// verdict is a fate with its reason.
type verdict struct {
	fate fate
	why  string
}

// The verdicts that other rules refer to.
var (
	noReason      = verdict{idle, "nothing gives a reason to delete it"}
	clustersOwn   = verdict{stays, "it is the cluster's own"}
	ofEKS         = verdict{stays, "EKS manages it"}
	keptByUser    = verdict{stays, "its resource policy or KeepKinds keeps it"}
	notSelected   = verdict{stays, "its release is not selected"}
	skipped       = verdict{stays, "its release is skipped"}
	ofNetwork     = verdict{stays, "its release is the network"}
	keptData      = verdict{stays, "it is data, or owns or mounts some"}
	blockedStray  = verdict{stays, "it is a stray, and Strays is block"}
	contested     = verdict{stays, "a controller that may serve it stays"}
	contestedData = verdict{stays, "it is data, and a controller that may serve it stays"}
	inUse         = verdict{stays, "something that stays uses it"}
	swept         = verdict{either, "its Namespace or CRD may go"}
	stoppable     = verdict{either, "it may be stopped, since it would put back a load balancer"}
	selected      = verdict{goes, "its release is selected"}
	stray         = verdict{goes, "it is a stray"}
	balancer      = verdict{goes, "it is a load balancer that the user did not keep"}
)

func (v verdict) mustStay() bool { return v.fate == idle || v.fate == stays }

// usersChoice reports whether it was the user who kept the object.
func (v verdict) usersChoice() bool {
	return v == keptByUser || v == notSelected || v == skipped || v == underKept
}

// expectation is the verdict on every object of a picture.
type expectation struct {
	*picture
	verdicts map[*sim.Object]verdict
	// forced holds the verdicts on idle objects that follow from those on others.
	forced map[*sim.Object]verdict
	// restarted is set if a second attempt decided afresh, from what the first had left.
	restarted bool
}

func expect(s *simgen.Scenario, objects []*sim.Object, restarted bool) *expectation {
	e := &expectation{picture: newPicture(s, objects), forced: map[*sim.Object]verdict{}, restarted: restarted}
	for _, force := range []func(){e.clearTheWay, e.sweepContainers} {
		e.verdicts = map[*sim.Object]verdict{}
		force()
	}
	e.verdicts = map[*sim.Object]verdict{}
	return e
}

func (e *expectation) all() bool { return e.Settings.Scope == settings.ScopeAll }

func (e *expectation) declares(id ident.Release) bool {
	return slices.ContainsFunc(e.Declared, func(entry chartlist.Entry) bool { return entry.ID() == id })
}

// ofRelease is the verdict on a release as a whole.
func (e *expectation) ofRelease(id ident.Release) verdict {
	switch r := e.Release(id); {
	case slices.Contains(e.Overrides.SkipReleases, id):
		return skipped
	case slices.Contains(e.Settings.Exclude, id):
		return notSelected
	case e.declares(id):
		return selected
	case !e.all():
		return notSelected
	case r.Network:
		return ofNetwork
	case r.RecordsLost:
		return verdict{either, "its release has no records, and is not declared"}
	}
	return selected
}

func (e *expectation) runsHooks(id ident.Release) bool {
	return e.ofRelease(id) == selected && !slices.Contains(e.Overrides.SkipHooks, id)
}

// of gives the verdict on an object.
func (e *expectation) of(o *sim.Object) verdict {
	v, known := e.verdicts[o]
	if !known {
		e.verdicts[o] = verdict{either, "its fate depends on itself"}
		v = e.judge(o)
		e.verdicts[o] = v
	}
	return v
}

func (e *expectation) judge(o *sim.Object) verdict {
	if v, forced := e.forced[o]; forced {
		return v
	}
	switch f := e.fact(o); {
	case f.EKS:
		return ofEKS
	case isNamespaceDefault(o):
		return noReason
	case e.Facts[o.ID] == nil && e.owner(o) == nil && o.ID.Kind != object.PVC && o.ID.Kind != object.PV:
		return clustersOwn
	case f.RemovedByHookOf != "" && e.runsHooks(f.RemovedByHookOf):
		return verdict{goes, "its operator's hook deletes it"}
	case f.Release != "" && e.ofRelease(f.Release).fate == stays:
		return e.apartFromBalancers(o, e.ofRelease(f.Release))
	case e.isKept(o):
		return keptByUser
	case f.Release != "":
		return e.member(o)
	case f.AnnotatedFor != "" && !e.ofRelease(f.AnnotatedFor).mustStay():
		return verdict{either, "it has a copy of a selected release's annotations"}
	case o.ID.Kind == object.PV:
		return e.volume(o)
	case o.ID.Kind == object.PVC:
		return e.unlessUsed(o, e.claim(o))
	case o.ID.Kind == object.Pod:
		return e.pod(o)
	case e.owner(o) != nil:
		return e.apartFromBalancers(o, e.of(e.owner(o)))
	}
	return e.root(o)
}

func (e *expectation) isKept(o *sim.Object) bool {
	return e.fact(o).Kept || e.Settings.KeepsKind(o.ID.Kind)
}

// apartFromBalancers passes on the verdict on what an object belongs to. In scope all, a load balancer goes
// even if the teardown chose to keep that.
func (e *expectation) apartFromBalancers(o *sim.Object, v verdict) verdict {
	switch {
	case !e.all() || !e.fact(o).LoadBalancer || !v.mustStay() || v == notSelected || v == skipped:
		return v
	case e.isKept(o):
		return keptByUser
	case (v == keptData || v == ofNetwork) && e.asStray(o) == stray:
		return balancer
	case v == keptByUser:
		return underKept
	}
	return verdict{either, "it is a load balancer of something that stays, so it goes or the run is refused"}
}

var underKept = verdict{either, "it is a load balancer of something that the user kept"}

// member judges an object of a release that does not have to stay.
func (e *expectation) member(o *sim.Object) verdict {
	f := e.fact(o)
	v := e.ofRelease(f.Release)
	switch {
	case f.Hook && o.ID.Kind != object.Job:
		return verdict{either, "it is a hook's, and no Job"}
	case o.ID.Kind == object.PVC:
		return e.unlessUsed(o, v)
	case o.ID.Kind == object.PV && e.claimOf(o) != nil:
		return worst(v, e.of(e.claimOf(o)), true)
	}
	if o.ID.Kind == object.Namespace && e.kindGoesDark() {
		v = worst(v, verdict{fate: either}, false)
	}
	if e.isHeldForGood(o) {
		v = heldForGood
	}
	for _, content := range e.contents(o) {
		other := e.of(content)
		if id := e.fact(content).RemovedByHookOf; id != "" && e.runsHooks(id) {
			other = verdict{either, "nobody can know beforehand that the hook will remove it"}
		}
		if other.fate != goes && slices.ContainsFunc(e.candidates(content), func(c *simgen.Controller) bool { return len(c.Support) > 0 && c.Support[0].Namespace == o.Name }) {
			v = worst(v, verdict{fate: either}, false) // it could not go with its Namespace, which holds its controller too
		}
		if other.fate != goes && o.ID.Kind == object.CRD && slices.ContainsFunc(e.Controllers, func(c *simgen.Controller) bool { return c.Kind == content.ID.Kind && e.standingOf(c) == staying }) {
			v = worst(v, verdict{fate: either}, false) // even without a finalizer, it may belong to an operator that stays
		}
		if other.fate != goes && slices.ContainsFunc(e.tree(content), func(part *sim.Object) bool { return part != content && e.of(part).fate == stays }) {
			v = worst(v, verdict{fate: either}, false) // its deletion would cascade to what has to stay, so it may be kept
		}
		v = worst(v, other, e.Settings.Strays == settings.StraysBlock || o.ID.Kind == object.CRD && other == servedByStaying)
	}
	return v
}

// kindGoesDark reports whether a resource may outlive its conversion webhook. Then nobody can see what a Namespace holds.
func (e *expectation) kindGoesDark() bool {
	return slices.ContainsFunc(e.objects, func(o *sim.Object) bool {
		needs := e.fact(o).Needs
		return len(needs) > 0 && needs[0].Kind == object.Service && e.of(o).fate != goes && !e.of(e.byID[needs[0]]).mustStay()
	})
}

// worst is the verdict on an object that has to stay if another does. idleCounts says whether an idle one is enough.
func worst(v, other verdict, idleCounts bool) verdict {
	switch {
	case v.mustStay() || other == swept && !idleCounts:
		return v
	case other.fate == stays || other.fate == idle && idleCounts:
		return inUse
	case other.fate == either:
		return verdict{either, "it holds or serves something that may stay"}
	}
	return v
}

// unlessUsed keeps a claim while any of its users stays. In scope all, one that merely stands in the way goes too.
func (e *expectation) unlessUsed(claim *sim.Object, v verdict) verdict {
	for _, pod := range e.users(claim) {
		user := e.of(pod)
		switch {
		case user == servedByStaying:
		case user.fate != idle || v.mustStay():
		case e.all() && e.Settings.Strays == settings.StraysDelete:
			continue
		case e.Settings.Strays == settings.StraysDelete || e.Settings.DeletesKind(object.PVC):
			user.fate = either
		}
		v = worst(v, user, true)
	}
	return v
}

// deletesData reports whether the settings let an object go although it is data.
func (e *expectation) deletesData(o *sim.Object) bool {
	return !e.isKept(o) && (e.Settings.Data == settings.DataDelete || e.Settings.DeletesKind(o.ID.Kind))
}

// claim judges a claim that is in no manifest.
func (e *expectation) claim(o *sim.Object) verdict {
	owner, set := e.owner(o), e.statefulSetOf(o)
	switch {
	case owner != nil && (owner.ID.Kind == object.Pod || owner == set && e.fact(set).Release != ""):
		return e.of(owner) // the chart itself says that the claim goes with its owner
	case set != nil && e.of(set).fate == stays:
		return e.of(set)
	case owner != nil && e.of(owner).fate == stays:
		return e.of(owner)
	case !e.deletesData(o):
		return keptData
	case owner != nil:
		return e.of(owner)
	}
	v := e.root(o)
	switch {
	case set == nil || e.of(set).fate != goes || v == stray:
		return v
	case e.fact(set).Release != "" && (!e.all() || v != blockedStray):
		return verdict{goes, "its StatefulSet is selected, and data is deleted"}
	}
	return verdict{either, "its StatefulSet goes, but as a stray it would not"}
}

// volume judges a volume that is in no manifest.
func (e *expectation) volume(o *sim.Object) verdict {
	claim := e.claimOf(o)
	if claim == nil || !isReclaimed(o) {
		return verdict{stays, "it is a volume that is retained"}
	}
	return e.of(claim)
}

func (e *expectation) pod(o *sim.Object) verdict {
	var v verdict
	if owner := e.owner(o); owner != nil {
		v = e.of(owner)
	} else {
		v = e.root(o)
	}
	switch node := e.nodeOf(o); {
	case v.fate == goes && e.onLostNode(o):
		return verdict{either, "its node is lost"}
	case v.fate != goes && node != nil && !e.of(node).mustStay():
		return verdict{either, "its node may be drained"}
	case v.fate != goes && slices.Contains(e.Settings.Quiesce, sim.WorkloadOf(o)):
		return verdict{either, "it is quiesced"}
	}
	return v
}

// clearTheWay adds what goes because it stands in the way of something that goes.
func (e *expectation) clearTheWay() {
	for _, o := range e.objects {
		top, f := e.top(o), e.fact(o)
		obstructed := append(e.mounted(o), e.byID[f.StallsDrainOf])
		for _, other := range obstructed {
			switch {
			case other == nil || e.of(top) == servedByStaying || e.of(top).fate != idle || e.of(other).mustStay():
			case e.all() && e.Settings.Strays == settings.StraysDelete && e.of(other).fate == goes && other.ID.Kind == object.PVC:
				e.forced[top] = verdict{goes, "it stands in the way of " + other.ID.String()}
			case e.all() || other.ID.Kind == object.PVC:
				e.forced[top] = verdict{either, "it may stand in the way of " + other.ID.String()}
			}
		}
		if f.LoadBalancer && len(f.HeldBy) > 0 && e.all() && !e.of(o).mustStay() && e.of(top).fate != goes {
			if operator := e.byID[f.HeldBy[0]]; e.of(operator).fate == idle {
				e.forced[operator] = stoppable
			}
		}
		if service := e.byID[f.Calls]; service != nil && e.of(o).fate == idle && !e.of(service).mustStay() {
			e.forced[o] = verdict{e.of(service).fate, "it calls a Service that goes"}
		}
	}
}

// sweepContainers adds the idle objects that go with a chart's Namespace or CRD.
func (e *expectation) sweepContainers() {
	for _, container := range e.objects {
		if !object.CascadesDelete(container.ID.Kind) || e.of(container).mustStay() {
			continue
		}
		defaults := e.where(func(o *sim.Object) bool { return o.Namespace == container.Name && isNamespaceDefault(o) })
		for _, o := range append(e.contents(container), defaults...) {
			if e.of(o).fate == idle {
				e.forced[o] = swept
			}
		}
	}
}
