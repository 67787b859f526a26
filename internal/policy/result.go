package policy

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Verb is what happens to an object. One that is none of a teardown's business has no decision.
type Verb int

// The verbs.
const (
	Keep Verb = iota + 1
	Delete
	// Await is for what goes without a request of ours, as a pod does with its Deployment.
	Await
)

// Decision is what happens to one object, and why.
type Decision struct {
	Verb   Verb
	Reason Reason
	// Release is the one with which the object goes, or ident.Cluster if it goes with none.
	Release ident.Release
	// Via lists the objects whose deletion takes an awaited object along.
	Via []*object.Object
	// After lists the owners that have to be gone before this object is deleted.
	After []*object.Object
	// Orphan is set if the delete must leave the object's dependents in place.
	Orphan bool
	// Detach is set if the object must go without its controller removing what it deployed.
	Detach bool
	// WouldPrune is an object that stays, and for whose sake this one is detached.
	WouldPrune *object.Object
	// LeavesDataOn is a kept volume, from which this object's operator has to be told not to erase it.
	LeavesDataOn *object.Object
	// First is set for a deployer that goes before anything else, since it would undo the teardown.
	First bool
}

// Measure is a change that has to be made before the first delete.
type Measure int

// The measures.
const (
	// Retain sets a kept volume's reclaim policy to Retain. Unretain takes that back, for a volume whose claim now goes.
	Retain Measure = iota
	Unretain
	// Anchor gives a kept object a Namespace as a second owner.
	Anchor
	// Pause stops a deployer that stays from putting something back.
	Pause
	// Suspend does that for one that goes later, and keeps its delete from pruning.
	Suspend
)

// Precaution is a measure on one object.
type Precaution struct {
	Measure Measure
	Object  *object.Object
	// Namespace is the one to which the object is anchored.
	Namespace *object.Object
}

// Blocker is something that stays, and so keeps a teardown from going on.
type Blocker struct {
	Cause report.Cause
	// Object has the Need that the teardown would take away. Without those, the blocker stops everything.
	Object *object.Object
	Need   *graph.Need
}

// Result is every decision about one model.
type Result struct {
	// Selected holds the releases whose records go. LeftRunning says why some of those keep their workloads.
	Selected    map[ident.Release]bool
	LeftRunning map[ident.Release]Reason
	// Staying says why each of the other releases stays.
	Staying   map[ident.Release]Code
	Decisions map[*object.Object]*Decision
	// Going lists the objects that are deleted or awaited, in the model's order.
	Going []*object.Object
	// Volumes lists the volumes and the snapshots' contents that the report accounts for.
	Volumes     []*object.Object
	Precautions []Precaution
	Blockers    []Blocker
	Notes       []report.Note
}

// Goes reports whether an object is deleted or awaited.
func (r *Result) Goes(o *object.Object) bool {
	d := r.Decisions[o]
	return d != nil && d.Verb != Keep
}

// Keeps reports whether a rule keeps an object.
func (r *Result) Keeps(o *object.Object) bool {
	d := r.Decisions[o]
	return d != nil && d.Verb == Keep
}

// Why is the code of the reason for which an object stays or goes. It is empty if no rule mentions the object.
func (r *Result) Why(o *object.Object) Code {
	if d := r.Decisions[o]; d != nil {
		return d.Reason.Code
	}
	return ""
}

// keptFor is the reason for which a rule keeps an object. Its code is empty if none does.
func (r *Result) keptFor(o *object.Object) Reason {
	if d := r.Decisions[o]; d != nil && d.Verb == Keep {
		return d.Reason
	}
	return Reason{}
}

// DeleteIsDue reports whether a delete of ours has yet to be sent for an object.
func (r *Result) DeleteIsDue(o *object.Object) bool {
	d := r.Decisions[o]
	return d != nil && d.Verb == Delete && !o.Terminating()
}

// Prunes reports whether a deployer goes without being detached, so that its controller removes what it deployed.
func (r *Result) Prunes(deployer *object.Object) bool {
	return r.Goes(deployer) && !r.Decisions[deployer].Detach && !deployer.Detached
}

// IsLeftRunning reports whether a selected release keeps its workloads.
func (r *Result) IsLeftRunning(id ident.Release) bool {
	_, found := r.LeftRunning[id]
	return found
}
