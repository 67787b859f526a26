package oracle

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// standing is what becomes of a controller.
type standing int

const (
	leaving standing = iota
	staying
	// unmanaged is for one that no release runs. In scope all it goes with the cluster.
	unmanaged
	unclear
)

func (e *expectation) standingOf(c *simgen.Controller) standing {
	if len(c.Support) == 0 {
		return unmanaged
	}
	switch v := e.of(e.byID[c.Support[0]]); {
	case c.Obscure:
		return unclear
	case v.fate == goes:
		return leaving
	case v.fate == idle || v == ofEKS || v == stoppable:
		return unmanaged
	case v == notSelected || v == skipped:
		return staying
	}
	return unclear
}

// standings gives what becomes of the controllers that any of the objects may need.
func (e *expectation) standings(objects ...*sim.Object) sets.Set[standing] {
	found := sets.New[standing]()
	for _, o := range objects {
		for _, c := range e.candidates(o) {
			found.Insert(e.standingOf(c))
		}
	}
	return found
}

// need says whether an object has to go because of the controllers that it needs, whatever the settings say.
func (e *expectation) need(o *sim.Object) verdict {
	found := e.standings(o)
	wanted := found.Has(leaving) || e.all() && found.Has(unmanaged)
	switch f := e.fact(o); {
	case f.Deploys != nil && e.restarted && !e.all() && wanted:
		return verdict{either, "once it has lost its finalizer, it needs no controller"}
	case f.Installs != "" && e.ofRelease(f.Installs) == selected && !found.HasAny(staying, unclear):
		return stray
	case f.Detach != nil && (e.all() || f.Installs != "" && e.ofRelease(f.Installs) == selected) && !wanted:
		return verdict{either, "it would put back what is deleted, but its controller stays"}
	case f.Installs != "" && e.ofRelease(f.Installs) != selected && (e.all() || slices.Contains(e.Settings.Exclude, f.Installs)):
		// An exclusion may cover the object that installs the release, and keep rules come before all reasons to delete.
		return verdict{either, "what it installs stays"}
	case f.LoadBalancer && e.all() && e.Settings.DeletesKind(o.ID.Kind):
		return stray
	case found.Has(staying) && (wanted || e.all() && f.LoadBalancer), wanted && !e.all() && found.Has(unmanaged):
		return contested
	case found.Has(unclear):
		return verdict{either, "its controller may go or stay"}
	case wanted:
		return stray
	case found.Has(staying):
		return servedByStaying
	}
	return noReason
}

// servedByStaying is for an object that only a controller that stays could serve. It protects its CRD.
var servedByStaying = verdict{idle, "its controller stays"}

// asStray applies the Strays setting to an object that has to go.
func (e *expectation) asStray(o *sim.Object) verdict {
	v := e.need(o)
	if v == stray && e.Settings.Strays == settings.StraysBlock {
		return blockedStray
	}
	return v
}

func (e *expectation) isData(o *sim.Object) bool {
	if f := e.fact(o); f.Data || o.ID.Kind == object.PVC {
		return f.Release == ""
	}
	// A wildcard grant is no evidence beside a better one. GitOps tools have such grants, and would make everything data.
	candidates := e.candidates(o)
	return e.all() && slices.ContainsFunc(candidates, func(c *simgen.Controller) bool { return c.CouldActOutside && (!c.Obscure || len(candidates) == 1) })
}

// root judges an object that is in no release and has no owner, by itself and by all that it owns.
func (e *expectation) root(root *sim.Object) verdict {
	var protected, data, deletedData bool
	var found []verdict
	for _, o := range e.tree(root) {
		protected = protected || e.isKept(o) || e.fact(o).Release != "" && e.of(o).fate != goes
		for _, part := range append(e.mounted(o), o) {
			data = data || e.isData(part) && !e.deletesData(part)
			deletedData = deletedData || e.isData(part) && part != root
		}
		if v := e.asStray(o); v != noReason && e.fact(o).Release == "" && !e.isKept(o) {
			if v == stray && o != root && e.definitionMayGo(o) {
				v = verdict{either, "it may go with its CRD, and then its owner cannot make it again"}
			}
			found = append(found, v)
		}
	}
	if len(found) > 0 && e.operatorCouldActOutside(root) && !e.deletesData(root) {
		data = true // it has no finalizer, but would be deleted as a stray for the sake of what it owns
	}
	has := func(v verdict) bool { return slices.Contains(found, v) }
	open := slices.ContainsFunc(found, func(v verdict) bool { return v.fate == either })
	switch own := e.need(root); {
	case data && e.all() && (own == contested || own == servedByStaying || has(contested)):
		return contestedData
	case own == contested:
		return own
	case data && !e.Settings.DeletesKind(root.ID.Kind):
		return keptData
	case own == servedByStaying:
		return own
	case !has(stray) && !open && has(blockedStray):
		return blockedStray
	case !has(stray) && !open && has(contested):
		return contested
	case !has(stray) && !open:
		return noReason
	case protected || data || has(contested) || has(servedByStaying) || has(blockedStray):
		return verdict{either, "it is a stray, but owns something that may have to stay"}
	case e.isHeldForGood(root):
		return heldForGood
	case e.all() && !object.BuiltIn(root.ID.Kind) && e.candidates(root) == nil && !e.deletesData(root):
		return verdict{either, "without a finalizer its operator may not be identified, and then it is data"}
	case open || deletedData && e.Settings.Data == settings.DataKeep:
		return verdict{either, "the rules leave open whether it is a stray that goes"}
	}
	return stray
}

var heldForGood = verdict{either, "its controller holds it for something that may stay"}

// isHeldForGood reports whether an object's in-use finalizer is there for something that is kept. In scope all it is then kept too.
func (e *expectation) isHeldForGood(o *sim.Object) bool {
	return e.all() && !e.fact(o).LoadBalancer && slices.ContainsFunc(e.fact(o).HeldBy, func(id ident.Object) bool {
		holder := e.of(e.byID[id])
		return holder.fate == stays || holder.fate == either
	})
}

func (e *expectation) operatorCouldActOutside(o *sim.Object) bool {
	return e.all() && len(o.Finalizers) == 0 && slices.ContainsFunc(e.Controllers, func(c *simgen.Controller) bool { return c.Kind == o.ID.Kind && c.CouldActOutside })
}

func (e *expectation) definitionMayGo(o *sim.Object) bool {
	return slices.ContainsFunc(e.objects, func(crd *sim.Object) bool {
		return crd.ID.Kind == object.CRD && sim.ResourceOf(crd).Kind == o.ID.Kind && e.fact(crd).Release != "" && e.ofRelease(e.fact(crd).Release) == selected
	})
}

// blocks reports whether an object that stays must keep the controllers that it needs from being removed.
func (e *expectation) blocks(o *sim.Object) bool {
	switch v := e.of(o); {
	case e.standings(o).Has(unclear):
		return false
	case e.all() && v == blockedStray && (o.ID.Kind == object.PVC || o.ID.Kind == object.PV):
		return false // it may be kept instead, and then it is merely no longer managed
	case v == notSelected || v == blockedStray || v == contested:
		return true
	case v == keptByUser:
		return !e.all() && e.fact(o).Kept || e.fact(o).LoadBalancer && e.fact(o).Kept
	default:
		return v == keptData && !e.all()
	}
}

// groundForRefusal gives a reason for which a teardown may refuse this cluster, or nothing.
func (e *expectation) groundForRefusal() string {
	for _, o := range e.objects {
		if e.isGround(o) {
			return o.ID.String() + ": " + e.of(o).why
		}
	}
	return ""
}

func (e *expectation) isGround(o *sim.Object) bool {
	v, f := e.of(o), e.fact(o)
	if f.RemovedByHookOf != "" {
		return !e.runsHooks(f.RemovedByHookOf) || e.Settings.Strays == settings.StraysBlock
	}
	if v.fate == goes || v == skipped {
		return false
	}
	needsLeaving := e.standings(o).HasAny(leaving, unclear) ||
		slices.ContainsFunc(e.driversOf(o), func(c *simgen.Controller) bool { return o.ID.Kind == object.Pod && e.standingOf(c) == leaving })
	owner := e.owner(o)
	switch {
	case v == blockedStray:
		return true
	case e.all() && f.LoadBalancer:
		return needsLeaving || v != notSelected && !e.Settings.KeepsKind(o.ID.Kind)
	case f.Installs != "" && e.ofRelease(f.Installs) == selected, f.Detach != nil && e.all():
		return true // it would put back what is deleted
	case slices.ContainsFunc(f.Deploys, func(id ident.Object) bool { return e.byID[id] != nil && !e.of(e.byID[id]).mustStay() }):
		return true // it would put back a stray
	case f.StallsDrainOf.Name != "" && !e.of(e.byID[f.StallsDrainOf]).mustStay():
		return !e.all() || e.Settings.Strays == settings.StraysBlock
	case v.fate == stays && v != keptData && owner != nil && !e.of(owner).mustStay():
		return true // deleting its owner would take it along
	case v == inUse && o.ID.Kind == object.PVC:
		return true
	}
	return needsLeaving && (!e.all() || v != keptData && v != contestedData && v != keptByUser)
}
