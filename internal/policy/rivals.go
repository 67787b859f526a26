package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepRivalsObjects keeps a custom resource in no release if a controller that stays may be the one that serves it.
// Deleting its CRD would otherwise delete it. Deleting a Namespace that holds another of its controllers could strand it.
func keepRivalsObjects(d *decider, o *object.Object) (Reason, bool) {
	if !o.Custom() || d.m.Home(o) != "" {
		return Reason{}, false
	}
	if d.overrulesRivals(o) {
		return Reason{}, false
	}
	definitionGoes := d.definitionGoes(o)
	if !definitionGoes && !d.goesWithItsController(o) {
		return Reason{}, false
	}
	for _, s := range d.candidatesAndRivals(o) {
		id := d.m.Home(s.Object)
		if !definitionGoes && id == "" && s.ID.Namespace == o.ID.Namespace {
			continue // it goes with the Namespace
		}
		if d.outOfScope(s) {
			return Reason{Code: RivalController, Detail: d.m.Name(s.Workload)}, true
		}
	}
	// Without a finalizer a grant is weak evidence, so it counts only for a release that the user asked to keep.
	for _, operator := range d.m.Operators(o) {
		if d.leftAlone(d.m.Home(operator.Object)) {
			return Reason{Code: RivalController, Detail: d.m.Name(operator.Workload)}, true
		}
	}
	return Reason{}, false
}

// keepWhatRivalsWouldLose extends keepRivalsObjects along owner references. It keeps a resource in no release that
// would be deleted to free its pods' claims, or with its owner's CRD, or from under an owner whose controller stays.
func keepWhatRivalsWouldLose(d *decider, o *object.Object) (Reason, bool) {
	if !o.Custom() || d.m.Home(o) != "" || d.leaving(o) || d.overrulesRivals(o) {
		return Reason{}, false
	}
	ancestors := d.m.Ancestors(o)
	var served []*object.Object
	switch {
	case d.definitionGoes(o):
		served = ancestors
	case d.deletesData(object.PVC) && d.ownsClaimUsers.Has(o):
		served = ancestors[:1]
	case slices.ContainsFunc(ancestors, d.definitionGoes) && slices.ContainsFunc(d.candidates(o), d.isSelected):
		served = ancestors[:1]
	}
	if s, found := d.serverOutOfScope(served); found {
		return Reason{Code: RivalController, Detail: d.m.Name(s.Workload)}, true
	}
	return Reason{}, false
}

// findOwnersOfClaimUsers marks the objects above a workload that mounts a claim.
func (d *decider) findOwnersOfClaimUsers() {
	d.ownsClaimUsers = sets.New[*object.Object]()
	for _, claim := range d.m.OfKind(object.PVC) {
		for _, user := range d.m.Users(claim) {
			d.ownsClaimUsers.Insert(d.m.Ancestors(user)[1:]...)
		}
	}
}

func (d *decider) definitionGoes(o *object.Object) bool {
	crd := d.m.Definition(o.ID.Kind)
	return crd != nil && d.Selected[d.m.Home(crd)]
}

func (d *decider) isSelected(s server) bool { return d.Selected[d.m.Home(s.Object)] }

// outOfScope reports whether a controller stays. It goes by releases, since the keep rules run before anything is removed.
func (d *decider) outOfScope(s server) bool {
	return !d.all() && !d.isSelected(s) || d.leftAlone(d.m.Home(s.Object))
}

// serverOutOfScope finds a controller that is out of scope and may serve one of some objects.
func (d *decider) serverOutOfScope(objects []*object.Object) (server, bool) {
	for _, o := range objects {
		servers := d.candidatesAndRivals(o)
		if i := slices.IndexFunc(servers, d.outOfScope); i >= 0 && !d.overrulesRivals(o) {
			return servers[i], true
		}
	}
	return server{}, false
}

// goesWithItsController reports whether a selected release's Namespace holds both an object and a controller that may serve it.
func (d *decider) goesWithItsController(o *object.Object) bool {
	namespace := d.m.Find(object.Namespace.Object("", o.ID.Namespace))
	if namespace == nil || !d.Selected[d.m.Home(namespace)] {
		return false
	}
	return slices.ContainsFunc(d.candidates(o), func(s server) bool { return s.ID.Namespace == o.ID.Namespace })
}

// stays reports whether a controller lives on. When the whole cluster goes, only one that the user keeps does.
func (d *decider) stays(s server) bool {
	if d.all() {
		return d.leftAlone(d.m.Home(s.Object))
	}
	return !d.Goes(s.Object)
}

// rival finds a controller that stays and may serve an object, or an owner by way of which it would be deleted.
func (d *decider) rival(o *object.Object) (server, bool) {
	for _, a := range d.m.Ancestors(o) {
		if d.overrulesRivals(a) {
			continue
		}
		if d.Goes(a) && !d.undecided(a) {
			continue
		}
		servers := d.candidatesAndRivals(a)
		if d.all() && a != o && d.Keeps(a) && a.Custom() && d.m.Traits(o).LoadBalancer {
			// With or without a finalizer, its operator would put the load balancer back.
			for _, operator := range d.m.Operators(a) {
				servers = append(servers, server{Candidate: operator})
			}
		}
		if i := slices.IndexFunc(servers, d.stays); i >= 0 {
			return servers[i], true
		}
	}
	return server{}, false
}

// outsideRival finds a controller that EKS may be running for a resource on a shared cluster, if the workloads that may
// update the resource could be mere clients of that.
func (d *decider) outsideRival(o *object.Object) *controllers.Controller {
	if d.all() || !o.Custom() || len(d.m.Shippers(o.ID.Kind)) > 0 {
		return nil
	}
	isController := func(c graph.Candidate) bool { return !d.mayBeClient(c, o) }
	for _, demand := range d.m.Traits(o).Demands {
		if c := demand.Controller; c != nil && c.External && !slices.ContainsFunc(d.m.Servers(o, demand).Likely, isController) {
			return c
		}
	}
	return nil
}

// overrulesRivals reports whether the DeleteKinds setting has a load balancer go although its controller may stay.
// That takes the whole cluster to go. Of anything else the setting makes an ordinary stray, and no more.
func (d *decider) overrulesRivals(o *object.Object) bool {
	return d.all() && d.choice(o.ID.Kind).delete && d.m.Traits(o).LoadBalancer
}

// candidatesAndRivals lists the controllers that protect an object if they stay.
func (d *decider) candidatesAndRivals(o *object.Object) []server {
	servers := d.candidates(o)
	for _, demand := range d.m.Traits(o).Demands {
		for _, rival := range d.m.Servers(o, demand).Rivals {
			servers = append(servers, server{rival, demand})
		}
	}
	return servers
}

// mayBeClient reports whether all that speaks for a candidate is a grant that a dashboard could have too.
// A controller also updates the status, and a client does not.
func (d *decider) mayBeClient(c graph.Candidate, o *object.Object) bool {
	return c.Evidence == graph.MayUpdate && !c.MayByName(o.ID.Kind.Group, d.m.Resources[o.ID.Kind].Plural+"/status", "update", "patch")
}
