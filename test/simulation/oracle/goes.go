package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

func (r *reading) closeOverWhatGoes() {
	r.goes = map[*sim.Object]string{}
	for found := -1; found < len(r.goes); {
		found = len(r.goes)
		for _, o := range r.objects {
			if r.stays[o] != "" || r.deletes(o) {
				continue
			}
			if why := r.whyDeleted(o); why != "" {
				r.goes[o] = why
			}
		}
	}
}

// whyDeleted gives the reason for which an object goes if nothing keeps it, or nothing.
func (r *reading) whyDeleted(o *sim.Object) string {
	f := r.fact(o)
	switch {
	case isNamespaceDefault(o):
		return when(r.deletes(r.byID[object.Namespace.Object("", o.Namespace)]), "its Namespace goes")
	case r.selects(f.Release):
		return "it is declared"
	case r.deletes(r.owner(o)):
		return "its owner goes"
	case f.Follows.Name != "" || o.ID.Kind == object.PV:
		return when(r.cleansUp(r.byID[f.Follows]) || isReclaimed(o) && r.deletes(r.claimOf(o)), "what it was made for goes")
	case r.deletes(r.byID[f.Calls]):
		return "its Service goes"
	case r.all() && r.isDrained(f.Calls):
		return "its pods are drained"
	case o.ID.Kind == object.PVC && r.isOfSelectedStatefulSet(o):
		return "its StatefulSet is declared, and data is deleted"
	case r.isPruned(o):
		return "a chart's Application cleans it up"
	case r.cautious:
	case r.selects(f.AnnotatedFor):
		return "it has a copy of a selected release's annotations"
	case f.RemovedByHookOf != "" && r.runsHooks(f.RemovedByHookOf):
		return "its operator's hook deletes it"
	}
	return r.whyDeletedUnlessBlocked(o)
}

// whyDeletedUnlessBlocked has the rules that "Strays: block" switches off.
func (r *reading) whyDeletedUnlessBlocked(o *sim.Object) string {
	switch f := r.fact(o); {
	case r.Settings.Strays == settings.StraysBlock && f.Release == "" && !r.declared(o):
		return ""
	case r.leavesWithTheCluster(o):
		return "the whole cluster goes"
	case r.selects(f.Installs):
		return "it installs a selected release"
	case slices.ContainsFunc(r.containers(o), r.deletes):
		return "its Namespace or CRD goes"
	case !r.mayGoForItsDependents(o):
		return ""
	case slices.ContainsFunc(r.tree(o), r.isStrayThatGoes):
		return "it is a stray, or owns one"
	}
	return when(r.mountsClaimThatGoes(o), "it mounts a claim that goes")
}

// mayGoForItsDependents reports whether an object is the undeclared top-most owner by way of which a stray goes.
// In scope all, a custom resource that has no known controller is one only if a setting deletes such data.
func (r *reading) mayGoForItsDependents(o *sim.Object) bool {
	known := object.BuiltIn(o.ID.Kind) || len(r.candidates(o)) > 0 && !r.hasUnknownFinalizer(o)
	return r.fact(o).Release == "" && r.top(o) == o && !r.mayBelongToKeptController(o) && (known || !r.all() || r.deletesData(o))
}

// cleansUp reports whether an object goes, and its finalizer does its work. That is open if an override strips the finalizer.
func (r *reading) cleansUp(o *sim.Object) bool {
	return r.deletes(o) && (!r.cautious || !r.isStripped(o))
}

func when(condition bool, why string) string {
	if condition {
		return why
	}
	return ""
}

// leavesWithTheCluster reports whether scope all removes an object, whoever made it.
func (p *picture) leavesWithTheCluster(o *sim.Object) bool {
	f := p.fact(o)
	return p.all() && (f.LoadBalancer || f.HostName || f.Detach != nil || o.ID.Kind == simgen.NodePool.Kind)
}

func (r *reading) isStrayThatGoes(o *sim.Object) bool {
	f, candidates := r.fact(o), r.candidates(o)
	if len(candidates) == 0 || f.Release != "" || r.stays[o] != "" || r.mayBelongToKeptController(o) {
		return false
	}
	if r.all() {
		// A load balancer goes anyway. Whether its owner goes for its sake is open, and so is a stray without a sure controller.
		return !r.cautious || !f.LoadBalancer && len(sure(candidates)) > 0
	}
	if !r.cautious {
		candidates = sure(candidates)
	}
	outlasts := func(c *simgen.Controller) bool { return len(c.Support) == 0 || !r.deletes(r.byID[c.Support[0]]) }
	return len(sure(candidates)) > 0 && !slices.ContainsFunc(candidates, outlasts)
}

// mountsClaimThatGoes counts only stray claims in scope declared. There a release's claim stays instead.
func (r *reading) mountsClaimThatGoes(workload *sim.Object) bool {
	inTheWay := func(claim *sim.Object) bool {
		return r.deletes(claim) && (r.all() || !r.declared(claim) && !r.isOfSelectedStatefulSet(claim) && r.isStrayThatGoes(claim))
	}
	return slices.ContainsFunc(r.tree(workload), func(o *sim.Object) bool { return slices.ContainsFunc(r.mounted(o), inTheWay) })
}

// isOfSelectedStatefulSet leaves it open for a StatefulSet that an operator made for a declared resource.
func (r *reading) isOfSelectedStatefulSet(claim *sim.Object) bool {
	set := r.statefulSetOf(claim)
	return r.deletes(set) && (r.selects(r.fact(set).Release) || !r.cautious && r.declared(set))
}

// isDrained reports whether all the pods behind a Service run on nodes that go.
func (r *reading) isDrained(service ident.Object) bool {
	backend := r.byID[object.Deployment.Object(service.Namespace, service.Name)]
	return backend != nil && slices.ContainsFunc(r.tree(backend), func(pod *sim.Object) bool { return r.deletes(r.nodeOf(pod)) })
}

// isPruned reports whether a chart's Application removes an object. It is detached instead in scope all, or if part of what it deployed stays.
func (r *reading) isPruned(o *sim.Object) bool {
	application := r.deployers[o.ID]
	return application != nil && !r.all() && r.selects(r.fact(application).Release) && r.cleansUp(application) &&
		!slices.ContainsFunc(r.fact(application).Deploys, func(id ident.Object) bool { return r.stays[r.byID[id]] != "" })
}
