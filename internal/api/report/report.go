// Package report is the outcome of a teardown as one value, and the forms in which people read it.
// It never holds chart values, Secret data or tokens. It imports no AWS or Kubernetes client.
package report

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Version is the format of a stored Report.
const Version = 1

// Report is what happened in one teardown.
type Report struct {
	Version   int       `json:"version"`
	Succeeded bool      `json:"succeeded"`
	StackID   string    `json:"stackId,omitempty"`
	Cluster   string    `json:"cluster,omitempty"`
	Run       string    `json:"run"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished"`
	// Causes is empty exactly when the teardown succeeded. The most useful comes first.
	Causes []Cause `json:"causes,omitempty"`
	// Removed lists, in the order they went, the releases that were seen to be gone.
	Removed []Removal `json:"removed,omitempty"`
	// LeftRunning lists the releases whose workloads were left to go with the cluster, since something that stays needs them.
	LeftRunning []ident.Release `json:"leftRunning,omitempty"`
	// Remaining lists the releases that failed or were never tried.
	Remaining []ident.Release `json:"remaining,omitempty"`
	// HeldBack lists the releases left installed because a remaining one needs them.
	HeldBack []ident.Release `json:"heldBack,omitempty"`
	// Stuck lists, after a failure, each finalizer that holds an object or will. MoreStuck counts those that did not fit.
	Stuck     []Stuck `json:"stuck,omitempty"`
	MoreStuck int     `json:"moreStuck,omitempty"`
	// Bypass is set after a failure that an override can get past.
	Bypass *Bypass `json:"bypass,omitempty"`

	Notes []Note `json:"notes,omitempty"`
	// OmittedNotes counts the notes that did not fit in the workflow's state. The functions' logs have them.
	OmittedNotes int `json:"omittedNotes,omitempty"`
}

// Removal is one release that is gone.
type Removal struct {
	Release ident.Release `json:"release"`
	Seconds float64       `json:"seconds"`
}

// Cause is one reason why a teardown was refused or did not finish.
type Cause struct {
	Code    Code          `json:"code"`
	Release ident.Release `json:"release,omitempty"`
	// Object is what is stuck, for people: "Ingress shop/web", or an AWS resource's kind and id.
	Object string `json:"object,omitempty"`
	// Exact names a Kubernetes Object in the form that overrides take.
	Exact string `json:"exact,omitempty"`
	// Detail continues the sentence that Object begins, or is a whole one without it. It has no full stop.
	Detail     string   `json:"detail,omitempty"`
	Finalizers []string `json:"finalizers,omitempty"`
	// ServedBy is the release whose controller should remove the finalizers, and Ready its pods: "0/2".
	ServedBy ident.Release `json:"servedBy,omitempty"`
	Ready    string        `json:"ready,omitempty"`
	// Event is the object's latest Warning event.
	Event string `json:"event,omitempty"`
	// Others names a few more objects in the same plight, and More counts the rest.
	Others []string `json:"others,omitempty"`
	More   int      `json:"more,omitempty"`
	// HoldsBack lists the releases that stay installed because of this cause.
	HoldsBack []ident.Release `json:"holdsBack,omitempty"`
	// Next is what to do. When empty, the code's usual advice applies.
	Next string `json:"next,omitempty"`
}

// About is a cause that names a Kubernetes object. The detail is worded to follow that name.
func About(o ident.Object, code Code, detail string) *Cause {
	return &Cause{Code: code, Object: o.String(), Exact: o.Exact(), Detail: detail}
}

// Stuck is one finalizer on one object that the teardown deletes, or one hook that cannot run.
type Stuck struct {
	Object  string        `json:"object"`
	Exact   string        `json:"exact"`
	Release ident.Release `json:"release,omitempty"`
	// Deleting is set if the finalizer holds the object now. Otherwise the object's turn has not come.
	Deleting  bool   `json:"deleting,omitempty"`
	Finalizer string `json:"finalizer,omitempty"`
	// Controller is the release or the workload that should remove the finalizer, and Ready counts its pods: "0/2".
	Controller string `json:"controller,omitempty"`
	Ready      string `json:"ready,omitempty"`
	// Down is set if waiting cannot help: that controller has no ready pod, there is none, or the hook cannot run.
	Down bool `json:"down,omitempty"`
	// Hook is set instead of Finalizer, and says why the object is a hook that cannot run.
	Hook string `json:"hook,omitempty"`
}

// NoteKind sorts notes into the report's sections.
type NoteKind string

// The kinds of note.
const (
	// Kept is something left in place on purpose.
	Kept NoteKind = "kept"
	// Unchecked is something that could not be looked at.
	Unchecked NoteKind = "unchecked"
	// Changed is something removed or altered beyond the releases' own manifests.
	Changed NoteKind = "changed"
	// Overridden is something an operator chose to bypass.
	Overridden NoteKind = "override"
	// Warning is anything else worth knowing.
	Warning NoteKind = "warning"
)

// Note is a fact that does not fail the teardown.
type Note struct {
	Kind    NoteKind      `json:"kind"`
	Release ident.Release `json:"release,omitempty"`
	Object  string        `json:"object,omitempty"`
	Text    string        `json:"text"`
}
