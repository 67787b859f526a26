package oracle

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// whyKept gives the reason for which an object stays by itself, or nothing.
func (r *reading) whyKept(o *sim.Object) string {
	switch f := r.fact(o); {
	case f.RemovedByHookOf != "" && r.runsHooks(f.RemovedByHookOf) && !r.cautious:
		return "" // a hook asks nobody
	case r.keptByUser(o):
		return "the user keeps it"
	case f.EKS:
		return "EKS manages it"
	case f.GivesAccess:
		return "it gives the teardown its access"
	case f.Release != "" && !r.maySelect(f.Release) && !r.leavesWithTheCluster(o):
		return "its release is the network"
	case r.isKeptAsData(o):
		return "it is undeclared data"
	case r.mayBelongToKeptController(o) && (r.cautious || r.isDefinedBySelected(o) && r.fact(o).Detach == nil), r.cautious && r.mayLoseItsDefinition(o):
		return "it may belong to a controller that stays"
	case r.cautious && f.Release == "" && r.keepsRelease(f.Installs):
		return "it installs a release that the user keeps"
	case r.cautious && r.Settings.Strays == settings.StraysBlock && o.ID.Kind == object.Namespace && slices.ContainsFunc(r.contents(o), r.isDeployed):
		return "it holds an undeclared object, although an Application may prune that"
	case r.cautious && r.all() && r.isHaunted(o):
		return "nothing serves its finalizer"
	}
	return ""
}

// isData reports whether an object is undeclared data.
func (r *reading) isData(o *sim.Object) bool {
	f, owner := r.fact(o), r.owner(o)
	switch {
	case f.Release != "":
		return false
	case o.ID.Kind == object.PVC:
		// The chart itself says that these go with their owner.
		return owner == nil || owner.ID.Kind != object.Pod && (owner.ID.Kind != object.StatefulSet || r.fact(owner).Release == "")
	}
	return f.Data || r.all() && r.hasUnknownFinalizer(o) && !r.declared(o)
}

func (r *reading) isKeptAsData(o *sim.Object) bool { return r.isData(o) && !r.deletesData(o) }

// mayBelongToKeptController reports whether an undeclared object could be served by a controller in a release that the user keeps.
func (r *reading) mayBelongToKeptController(o *sim.Object) bool {
	candidates := r.candidates(o)
	if r.cautious && len(o.Finalizers) == 0 && !object.BuiltIn(o.ID.Kind) {
		candidates = slices.DeleteFunc(slices.Clone(r.Controllers), func(c *simgen.Controller) bool { return c.Kind.Group != o.ID.Kind.Group })
	}
	return !r.declared(o) && !r.fact(o).LoadBalancer && r.fact(o).Follows.Name == "" && slices.ContainsFunc(candidates, func(c *simgen.Controller) bool {
		return len(c.Support) > 0 && (r.cautious || !c.Obscure && c.Serves(o)) && r.keepsRelease(r.fact(r.top(r.byID[c.Support[0]])).Release)
	})
}

// mayLoseItsDefinition reports whether, in scope declared, a selected release defines an undeclared object, and a controller outside those could serve it.
func (r *reading) mayLoseItsDefinition(o *sim.Object) bool {
	followed, defined := r.byID[r.fact(o).Follows], r.isDefinedBySelected(o) || r.isDefinedBySelected(r.top(o))
	return !r.all() && !r.declared(o) && defined && (followed == nil || !r.declared(followed)) &&
		slices.ContainsFunc(r.Controllers, func(c *simgen.Controller) bool {
			return c.Kind == o.ID.Kind && len(c.Support) > 0 && !r.declared(r.byID[c.Support[0]])
		})
}

func (r *reading) isDefinedBySelected(o *sim.Object) bool {
	definition := r.definitions[o.ID.Kind]
	return definition != nil && r.declared(definition)
}

// keep has an object stay, with what it needs and what it owns.
func (r *reading) keep(o *sim.Object, why string) {
	if o == nil || r.stays[o] != "" {
		return
	}
	r.stays[o] = why
	why = "it is needed by " + o.ID.String()
	for _, needed := range append(r.neededContainers(o), r.mounted(o)...) {
		r.keep(needed, why)
	}
	for _, child := range r.children[o.UID] {
		if r.fact(child).Release == "" && !r.goesWhoeverOwnsIt(child) {
			r.keep(child, "it is owned by "+o.ID.String())
		}
	}
	if o.ID.Kind != object.PVC && !r.fact(o).Data && (!r.hasUnknownFinalizer(o) || !r.cautious && !r.isKeptAsData(o)) {
		return
	}
	r.keep(r.volumeOf(o), why)
	for _, user := range append(r.users(o), o) {
		if !r.declared(user) {
			r.keep(r.top(user), "it owns or mounts "+o.ID.String())
		}
	}
}

// neededContainers leaves the Namespace of a claim open if an operator erases that claim. A second attempt finds it gone.
func (r *reading) neededContainers(o *sim.Object) []*sim.Object {
	if resource := r.byID[r.fact(o).ErasedWith]; !r.cautious && resource != nil && !r.keptByUser(resource) {
		return nil
	}
	return r.containers(o)
}

// goesWhoeverOwnsIt reports whether an object goes although its owner stays. That is open if the owner's release is excluded.
func (r *reading) goesWhoeverOwnsIt(o *sim.Object) bool {
	return r.all() && r.fact(o).LoadBalancer && (!r.cautious || !r.isOfKeptRelease(o))
}

// keepFor keeps what an object that remains cannot do without, whether a rule keeps that object or none mentions it.
func (r *reading) keepFor(o *sim.Object) {
	why := "it is needed by " + o.ID.String()
	for _, claim := range r.mounted(o) {
		if r.deletes(claim) {
			r.keep(claim, why)
		}
	}
	if volume := r.volumeOf(o); r.deletes(volume) {
		r.keep(volume, why)
	}
	for _, container := range r.neededContainers(o) {
		if r.deletes(container) {
			r.keep(container, why)
		}
	}
	for _, other := range r.named(o) {
		if r.cautious && !r.all() && slices.Contains(r.fact(other).HeldBy, o.ID) && !r.hasUnknownFinalizer(other) {
			r.keep(other, "its finalizer waits for "+o.ID.String())
		}
	}
	if !r.all() || !r.cautious && (r.isOfKeptRelease(o) || r.deletes(r.byID[r.fact(o).ErasedWith])) {
		return
	}
	for _, workload := range r.controllersOf(o) {
		r.leaveRunning(r.byID[workload], why)
	}
	for _, other := range r.named(o) {
		r.keep(other, why)
	}
	for _, resource := range r.where(func(resource *sim.Object) bool { return r.fact(resource).LivesOn == o.ID }) {
		if r.cautious || r.stays[o] != "" && !r.Settings.DeletesKind(resource.ID.Kind) {
			r.keep(resource, "it lives on "+o.ID.String())
		}
	}
}

// named lists what an object names. That includes what its controller holds for its sake.
func (r *reading) named(o *sim.Object) []*sim.Object {
	return r.where(func(other *sim.Object) bool {
		return slices.Contains(r.fact(o).Names, other.ID) || slices.Contains(r.fact(other).HeldBy, o.ID)
	})
}

// controllersOf lists the workloads that are left running for an object. The bold reading has those that really serve
// it and are seen to. The cautious one has all that might.
func (r *reading) controllersOf(o *sim.Object) []ident.Object {
	workloads, candidates := slices.Clone(r.fact(o).ConvertedBy), r.candidates(o)
	inCluster := func(c *simgen.Controller) bool { return len(c.Support) > 0 }
	unsure := !slices.ContainsFunc(sure(candidates), inCluster) && (len(candidates) > 0 && !object.BuiltIn(o.ID.Kind) || r.isHaunted(o))
	for _, c := range r.Controllers {
		surely := c.Serves(o) && (!c.Obscure || unsure)
		possibly := slices.Contains(candidates, c) || c.Wildcard && (unsure || r.hasUnknownFinalizer(o))
		if len(c.Support) > 0 && (surely || r.cautious && possibly) {
			workloads = append(workloads, c.Support[0])
		}
	}
	if handleOf(o) == "" || r.cautious { // it is open whether a volume without its claim keeps the driver
		for _, driver := range r.driversOf(o) {
			workloads = append(workloads, driver.Support[0])
		}
	}
	return workloads
}

// leaveRunning keeps a controller, and the rest of its release.
func (r *reading) leaveRunning(workload *sim.Object, why string) {
	if workload == nil {
		return
	}
	top := r.top(workload)
	r.keep(top, why)
	for _, definition := range r.definitionsUsedBy(workload) {
		r.keep(definition, "it is used by "+workload.ID.String())
	}
	id := r.fact(top).Release
	// For a controller that an operator runs, it is open whether more stays than the resource that asks for it.
	if !r.selects(id) || r.running.Has(id) || top != workload && !r.cautious {
		return
	}
	r.running.Insert(id)
	for _, o := range r.objects {
		if r.fact(o).Release == id && r.staysWithItsController(o) {
			r.keep(o, fmt.Sprintf("its release is left running, since %s stays: %s", workload.ID, why))
		}
	}
}

// definitionsUsedBy lists the CRDs that a controller, or another of its release, may need in order to start.
// It is open whether its role shows that.
func (r *reading) definitionsUsedBy(workload *sim.Object) []*sim.Object {
	groups, release := sets.New[string](), r.fact(r.top(workload)).Release
	runsWithIt := func(id ident.Object) bool {
		return id == workload.ID || release != "" && r.byID[id] != nil && r.fact(r.top(r.byID[id])).Release == release
	}
	for _, c := range r.Controllers {
		if r.cautious && slices.ContainsFunc(c.Support, runsWithIt) {
			groups.Insert(c.Kind.Group, when(c.Driver != "", sim.Snapshot.Kind.Group))
		}
	}
	return r.where(func(o *sim.Object) bool { return o.ID.Kind == object.CRD && groups.Has(sim.ResourceOf(o).Kind.Group) })
}

// staysWithItsController reports whether an object stays if its release is left running.
func (r *reading) staysWithItsController(o *sim.Object) bool {
	switch f := r.fact(o); {
	case f.Record, r.leavesWithTheCluster(o):
		return false
	case !object.BuiltIn(o.ID.Kind): // what an operator runs for it may be part of a driver in the same chart
		return r.cautious && r.holdsDriver(f.Release) && slices.ContainsFunc(r.tree(o), func(part *sim.Object) bool { return part.ID.Kind == object.Pod })
	case f.Hook, o.ID.Kind == object.PV, slices.ContainsFunc(r.tree(o), r.isOrMountsClaim):
		return r.cautious // it is open which of these the controller needs
	}
	return true
}

func (p *picture) isOrMountsClaim(o *sim.Object) bool {
	return o.ID.Kind == object.PVC || len(p.mounted(o)) > 0
}

func (p *picture) holdsDriver(id ident.Release) bool {
	return slices.ContainsFunc(p.Controllers, func(c *simgen.Controller) bool { return c.Driver != "" && p.Facts[c.Plugin].Release == id })
}

func (p *picture) isDeployed(o *sim.Object) bool { return p.deployers[o.ID] != nil }
