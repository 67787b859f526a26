package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// NeedKind says what an object needs others for.
type NeedKind int

// The kinds of need.
const (
	// Controller removes the object's finalizer. Any one of the workloads can do that.
	Controller NeedKind = iota
	// Access is the roles with which a namespace lets that controller in.
	Access
	// Driver mounts, detaches or deletes a volume. That takes all of the workloads.
	Driver
	// Conversion is the webhook without which a custom resource cannot be read.
	Conversion
	// Storage is a pod's claim, or a claim's volume.
	Storage
	// Stage is what a known controller has to have for as long as the object is there, as a NodePool has its node class.
	Stage
	// Reference is what the object names.
	Reference
)

// Need is something that has to be there for as long as an object is. Objects that need the same share one Need.
type Need struct {
	Kind NeedKind
	Sure bool
	// Workloads do the work, if it is any workload's. Objects lists them and all that they need in order to run, or
	// else the needed objects themselves.
	Workloads []*Workload
	Objects   []*object.Object
	// copies is set if these workloads were picked from several copies of one operator. It is the need for all of those.
	copies *Need
	// Ambiguous is set if a reference on the way fits another object just as well.
	Ambiguous bool
	// Evidence is worded to follow the name of the object that has the need.
	Evidence string
}

// IsForWorkloads reports whether it takes running pods to meet the need.
func (n *Need) IsForWorkloads() bool { return len(n.Workloads) > 0 }

// ForAnyCopy widens the need for an object's own copy of an operator to all copies. Any other need is left as it is.
func (n *Need) ForAnyCopy() *Need { return cmp.Or(n.copies, n) }

// FailsWithout reports whether losing some workloads leaves the need unmet.
// It takes all of a driver's workloads to do its work, but only one controller or webhook.
func (n *Need) FailsWithout(lost func(*Workload) bool) bool {
	if !slices.ContainsFunc(n.Workloads, lost) {
		return false
	}
	return n.Kind == Driver || lists.Every(n.Workloads, lost)
}

// noNeed stands for a need that nothing in the cluster meets.
var noNeed = &Need{}

// needs caches each Need, so that the work follows the number of objects and not the number of pairs.
type needs struct {
	ofObject cache[*object.Object, []*Need]
	shared   cache[any, *Need]
	searches cache[controllerKey, *candidates]
	updaters cache[ident.Kind, *updaters]
}

// Needs lists all that an object needs in order to be deleted.
func (m *Model) Needs(o *object.Object) []*Need {
	if len(o.Finalizers) == 0 && !object.NeedsBody(o.ID.Kind) && !o.Is(object.CRD) {
		return nil
	}
	return m.ofObject.get(o, func() []*Need {
		found := slices.Concat(m.controllerNeeds(o), m.driverNeeds(o), m.conversionNeeds(o), m.storageNeeds(o), m.stageNeeds(o), m.referenceNeeds(o))
		return lists.Only(found, func(n *Need) bool { return len(n.Objects) > 0 })
	})
}

// Running is the need for some workloads.
func (m *Model) Running(kind NeedKind, workloads []*Workload, evidence string) *Need {
	n := &Need{Kind: kind, Sure: true, Workloads: workloads, Evidence: evidence}
	for _, w := range workloads {
		n.Objects = append(append(n.Objects, m.Ancestors(w.Object)...), w.support...)
	}
	return n
}

// Serving is the need for a Service that the API server calls, and for the workloads behind it.
func (m *Model) Serving(id ident.Object) *Need {
	return m.shared.get(id, func() *Need {
		service := m.byID[id]
		if service == nil {
			return noNeed
		}
		n := m.Running(Conversion, m.Behind(service), "needs the conversion webhook behind "+id.String())
		n.Objects = append(n.Objects, service)
		return n
	})
}

// possibly is a need for the same as another, on weaker evidence.
func (n *Need) possibly(evidence string) *Need {
	return &Need{Kind: n.Kind, Workloads: n.Workloads, Objects: n.Objects, Evidence: evidence}
}

// objectNeed is the need for one object. The verb is worded to stand between the two names.
func (m *Model) objectNeed(kind NeedKind, needed *object.Object, sure bool, verb string) *Need {
	type key struct {
		needed *object.Object
		sure   bool
		verb   string
	}
	return m.shared.get(key{needed, sure, verb}, func() *Need {
		return &Need{Kind: kind, Sure: sure, Objects: []*object.Object{needed}, Evidence: verb + " " + needed.ID.String()}
	})
}

// conversionNeeds also counts a CRD that has objects, since its delete has to list them. That is not sure, since they may go first.
func (m *Model) conversionNeeds(o *object.Object) (found []*Need) {
	if crd := m.Definition(o.ID.Kind); crd != nil {
		for _, backend := range crd.Backends {
			found = append(found, m.Serving(backend.Service))
		}
	}
	if o.Is(object.CRD) && len(m.Contents(o)) > 0 {
		for _, backend := range o.Backends {
			webhook := m.Serving(backend.Service)
			found = append(found, webhook.possibly(webhook.Evidence))
		}
	}
	return found
}

func (m *Model) storageNeeds(o *object.Object) (found []*Need) {
	if volume := m.volumes[o]; volume != nil {
		found = append(found, m.objectNeed(Storage, volume, true, "is bound to"))
	}
	for _, claim := range m.claims[o] {
		found = append(found, m.objectNeed(Storage, claim, true, "mounts"))
	}
	return found
}

// stageNeeds gives the objects of a known controller's later stages. A volume comes before every stage of the controller that runs its driver.
func (m *Model) stageNeeds(o *object.Object) (found []*Need) {
	for _, cleanup := range m.profiles[o].Cleanups {
		if cleanup.Controller != nil {
			found = append(found, m.laterStages(cleanup.Controller, cleanup.Stage)...)
		}
	}
	if driver := m.DriverOf(o); driver != "" {
		for _, c := range controllers.Table {
			if c.RunsDriver(driver) {
				found = append(found, m.laterStages(c, 0)...)
			}
		}
	}
	return found
}

// laterStages is sure only of the objects that stand for data, such as a Ceph cluster. The others merely have to wait their turn.
func (m *Model) laterStages(c *controllers.Controller, stage int) (found []*Need) {
	type key struct {
		controller *controllers.Controller
		stage      int
		sure       bool
	}
	for _, sure := range []bool{true, false} {
		found = append(found, m.shared.get(key{c, stage, sure}, func() *Need {
			n := &Need{Kind: Stage, Sure: sure}
			for _, o := range m.staged {
				if m.isInLaterStage(o, c, stage) && m.profiles[o].Effect.DestroysData() == sure {
					n.Objects, n.Evidence = append(n.Objects, o), fmt.Sprintf("has to be gone before %s can remove any %s", c.Name, o.ID.Kind.Kind)
				}
			}
			return n
		}))
	}
	return found
}

// isInLaterStage leaves out an object that goes with one of an earlier stage, as a ProviderConfig does with its composite.
// Every composite would otherwise wait for every other.
func (m *Model) isInLaterStage(o *object.Object, c *controllers.Controller, stage int) bool {
	own := m.stageOf(o, c)
	isEarlier := func(owner *object.Object) bool { return m.profiles[owner].By(c) && m.stageOf(owner, c) < own }
	return own > stage && !slices.ContainsFunc(m.Ancestors(o), isEarlier)
}

func (m *Model) stageOf(o *object.Object, c *controllers.Controller) (stage int) {
	for _, cleanup := range m.profiles[o].Cleanups {
		if cleanup.Controller == c {
			stage = max(stage, cleanup.Stage)
		}
	}
	return stage
}
