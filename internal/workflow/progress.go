package workflow

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
)

// Phase is the step that a release has reached.
type Phase string

// The phases, in order. Only Removed means gone.
const (
	Pending         Phase = ""
	Strays          Phase = "strays"
	PreDeleteHooks  Phase = "pre-delete hooks"
	OwnResources    Phase = "custom resources"
	Resources       Phase = "resources"
	PostDeleteHooks Phase = "post-delete hooks"
	Records         Phase = "records"
	Removed         Phase = "removed"
)

// Phases lists the phases in order.
var Phases = []Phase{Pending, Strays, PreDeleteHooks, OwnResources, Resources, PostDeleteHooks, Records, Removed}

// Before reports whether p comes before other.
func (p Phase) Before(other Phase) bool { return slices.Index(Phases, p) < slices.Index(Phases, other) }

// Doing says what a release in this phase is doing. The strays' phase also covers the precautions that come before any delete.
func (p Phase) Doing() string {
	switch p {
	case PreDeleteHooks, PostDeleteHooks:
		return "running " + string(p)
	case OwnResources, Resources, Records:
		return "deleting " + string(p)
	case Strays:
		return "in progress"
	}
	return string(p)
}

// Offset is a moment, in milliseconds after Target.Started. It keeps the state small. Zero means unset.
type Offset int64

// Offset converts a moment during the run.
func (t Target) Offset(at time.Time) Offset { return Offset(max(at.Sub(t.Started).Milliseconds(), 1)) }

// Time is the inverse of Offset.
func (t Target) Time(o Offset) time.Time { return t.Started.Add(time.Duration(o) * time.Millisecond) }

// Progress is how far the teardown has come. It holds no inventory and no chart values.
type Progress struct {
	// News lists the releases that ended during the last Advance. The execution's graph shows each.
	News     []News    `json:",omitempty"`
	Releases []Release `json:",omitempty"`
	// LeftRunning lists the releases whose workloads stay.
	LeftRunning []ident.Release `json:",omitempty"`
	// Stuck lists the finalizers that hold objects, or will, once a release has failed. MoreStuck counts those that did not fit.
	Stuck     []report.Stuck `json:",omitempty"`
	MoreStuck int            `json:",omitempty"`
	// Findings are the notes about the cluster. Unlike State.Notes they are checked against every later observation.
	Findings        []report.Note `json:",omitempty"`
	OmittedFindings int           `json:",omitempty"`

	// Plans counts how often Plan has run to its end, and Rounds the calls of Quiesce and Advance.
	Plans  int `json:",omitempty"`
	Rounds int `json:",omitempty"`
	// Setbacks counts the failures in a row to read the cluster, and Blind is when they began.
	Setbacks int    `json:",omitempty"`
	Blind    Offset `json:",omitempty"`
	// MustQuiesce is set if Plan found something for Quiesce to stop.
	MustQuiesce bool `json:",omitempty"`
	// Enforcing is set while the admission policy may be in the cluster.
	Enforcing bool `json:",omitempty"`
	// Clear is set once the closing look has found nothing left. Without it no run succeeds.
	Clear bool `json:",omitempty"`

	Memory Memory `json:",omitzero"`
}

// Memory is what a run has to remember, because the cluster no longer shows it.
type Memory struct {
	// Kept holds the fingerprints of the objects that a plan has said will stay, for a reason that may vanish, separated by spaces.
	Kept string `json:",omitempty"`
	// Descendants lists, for strays and for releases without records, the UIDs of deleted owners whose dependents are still there.
	// Ownerless has those that go even if they have no owner.
	Descendants map[ident.Release][]string `json:",omitempty"`
	Ownerless   map[ident.Release][]string `json:",omitempty"`
	// Awaited lists the kinds of such dependents, in case one can later not be listed.
	Awaited []Awaited `json:",omitempty"`
	// Refused lists the objects on which the cluster did not allow a precaution, such as setting a volume to Retain.
	Refused []ident.Object `json:",omitempty"`
	// Returns counts how often each object has been put back, by its exact name.
	Returns map[string]int `json:",omitempty"`
	// Volumes holds what to report about each volume, should it have gone by the end.
	Volumes []Volume `json:",omitempty"`
	// FirstLook is when the first read of the cluster that succeeded had begun.
	FirstLook Offset `json:",omitempty"`
	// HostsSeen is when an object with a DNS name was last seen, and QuiesceEnds when quiesced pods are no longer waited for.
	HostsSeen   Offset `json:",omitempty"`
	QuiesceEnds Offset `json:",omitempty"`
	// HostsThere is set if the latest plan saw such an object. It may then have lasted until the next plan.
	HostsThere bool `json:",omitempty"`
}

// Volume is what to report about a volume once it has gone.
type Volume struct {
	report.Note
	// Going is set if the latest plan deletes it. Only Fit asks, in the call that made that plan.
	Going bool `json:"-"`
}

// Awaited is a kind of which a release, or the strays, had an object to wait for.
type Awaited struct {
	Release ident.Release
	Kind    ident.Kind
}

// Release is how far one release has come.
type Release struct {
	ID    ident.Release
	Phase Phase `json:",omitempty"`
	// After lists what has to go before this release can. In a large teardown it lists only a few.
	After []ident.Release `json:",omitempty"`
	// Waiting names a few of the things that it waits for now, and MoreWaiting counts the rest.
	Waiting     []Waiting `json:",omitempty"`
	MoreWaiting int       `json:",omitempty"`
	// Failed is final for this run. Cause may be set without it, while a request is being retried.
	Failed bool          `json:",omitempty"`
	Cause  *report.Cause `json:",omitempty"`

	Started Offset `json:",omitempty"`
	Ended   Offset `json:",omitempty"`
	// Active is since when its time has been running. It is zero while it only waits for others.
	Active Offset `json:",omitempty"`
	// Hopeless is since when it has waited for something that will not happen by itself.
	Hopeless Offset `json:",omitempty"`
}

// Open reports whether the release is neither removed nor failed.
func (r Release) Open() bool { return r.Phase != Removed && !r.Failed }

// Waiting is one thing that a release waits for.
type Waiting struct {
	// For is an object, such as "Ingress shop/web", or else says what is awaited.
	For string `json:"for"`
	// Since is when the object's deletion was accepted, or when a hook began.
	Since time.Time `json:"since,omitzero"`
	// Finalizer is what holds the object. Controller should remove it, and Ready counts that one's pods: "0/2".
	Finalizer  string `json:"finalizer,omitempty"`
	Controller string `json:"controller,omitempty"`
	Ready      string `json:"ready,omitempty"`
	// Status is how far a hook has come.
	Status string `json:"status,omitempty"`
}

// String says on one line what is waited for, but not for how long.
func (w Waiting) String() string {
	switch {
	case w.Controller != "":
		return fmt.Sprintf("%s (held by %s; %s has %s ready)", w.For, w.Finalizer, w.Controller, w.Ready)
	case w.Finalizer != "":
		return fmt.Sprintf("%s (held by %s)", w.For, w.Finalizer)
	case w.Status != "":
		return fmt.Sprintf("%s (%s)", w.For, w.Status)
	}
	return w.For
}

// At is String, with how long the wait has lasted at that moment.
func (w Waiting) At(now time.Time) string {
	if !w.Since.IsZero() {
		w.For += ", " + report.Span(now.Sub(w.Since).Truncate(time.Second)) + " so far"
	}
	return w.String()
}

// News is the end of one release.
type News struct {
	Release ident.Release
	Failed  bool
	// Summary says how long it took, or why it failed.
	Summary string
}

// WaitingFor lists the releases that must go before the one at index i.
func (p *Progress) WaitingFor(i int) []ident.Release {
	var earlier []ident.Release
	for _, r := range p.Releases {
		if r.Phase != Removed && slices.Contains(p.Releases[i].After, r.ID) {
			earlier = append(earlier, r.ID)
		}
	}
	return earlier
}
