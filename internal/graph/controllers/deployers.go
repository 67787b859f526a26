package controllers

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Deployer is a kind whose controller puts back what is deleted, or removes it in no order when the object goes.
type Deployer struct {
	Kind ident.Kind
	// Marks lists the values by which an object of this kind tracks what it has put in the cluster.
	// MarkOn reads that value from any object. It is empty if there is none.
	Marks  func(parent *object.Object) []string
	MarkOn func(child *object.Object) string
	// OwnMarkOn is MarkOn without the labels that others set too. It is nil if there are none such.
	OwnMarkOn func(child *object.Object) string
	// Detach gives the merge patch after which the object puts nothing back, and deleting it leaves in place what it deployed.
	// It is nil if the controller has no such way, or if Orphan is that way.
	Detach func(*object.Object) object.Body
	// Orphan keeps the garbage collector off what the object owns.
	Orphan bool
	// Pause is the annotation that stops the controller from working on the object. A kind that has one
	// is data, so it is paused where another kind would be deleted.
	Pause Annotation
	// Note says in the report what was done to a detached object.
	Note string
	// Controller is the table's entry that lists this one.
	Controller *Controller
}

// Detachable reports whether such an object can be deleted without what it deployed.
func (d *Deployer) Detachable() bool { return d.Detach != nil || d.Orphan }

// Pausable reports whether such an object is paused, and not deleted, to keep it from putting something back.
func (d *Deployer) Pausable() bool { return d.Pause.Key != "" }

// Annotation is a key and its value.
type Annotation struct{ Key, Value string }

var deployers = map[ident.Kind]*Deployer{}

func init() {
	for _, c := range Table {
		for i := range c.Deployers {
			c.Deployers[i].Controller = c
			deployers[c.Deployers[i].Kind] = &c.Deployers[i]
		}
	}
}

// DeployerOf gives the entry for an object that deploys others, or nil.
func DeployerOf(o *object.Object) *Deployer {
	if slices.Contains(o.Finalizers, kroFinalizer) && o.ID.Kind != kroDefinition {
		return &kroInstance // its kinds are made at run time
	}
	return deployers[o.ID.Kind]
}

func uidMark(parent *object.Object) []string { return []string{string(parent.UID)} }

// IsPaused reports whether an object has the annotation that pauses it.
func (d *Deployer) IsPaused(o *object.Object) bool {
	return d.Pausable() && o.Annotations[d.Pause.Key] == d.Pause.Value
}
