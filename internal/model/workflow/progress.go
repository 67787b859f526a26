package workflow

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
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

// Offset is a moment, in milliseconds after Target.Started. It keeps the state small. Zero means unset.
type Offset int64

// Offset converts a moment during the run.
func (t Target) Offset(at time.Time) Offset { return Offset(max(at.Sub(t.Started).Milliseconds(), 1)) }

// Time is the inverse of Offset.
func (t Target) Time(o Offset) time.Time { return t.Started.Add(time.Duration(o) * time.Millisecond) }

// Progress is how far each release has come.
type Progress struct {
	Releases []Release `json:",omitempty"`
	// Work is the Map's input, and Results its output, which the next Advance takes in.
	Work    []Work   `json:",omitempty"`
	Results []Result `json:",omitempty"`
	// Plans counts how often Plan has run to its end.
	Plans int `json:",omitempty"`
	// Rounds counts calls of Advance, and Steps Map iterations. Both spend the execution's history.
	Rounds int `json:",omitempty"`
	Steps  int `json:",omitempty"`
	// Setbacks counts the failures in a row of a step that covers all releases.
	Setbacks int `json:",omitempty"`
	// GitOps is set if Plan found GitOps objects for Quiesce to detach.
	GitOps bool `json:",omitempty"`
	// AcceleratorSeen is when Advance last asked for a look at the accelerator.
	AcceleratorSeen Offset `json:",omitempty"`
	// Clear is set once the closing look has found nothing left. Without it no run succeeds.
	Clear bool `json:",omitempty"`
}

// Release is one node of the graph. It holds no inventory and no chart values.
type Release struct {
	ID ident.Release
	// Needs indexes Progress.Releases: this release goes before each of those.
	Needs []int `json:",omitempty"`
	Phase Phase `json:",omitempty"`
	// Failed is final for this run. Cause may be set without it, while a step is being retried.
	Failed bool          `json:",omitempty"`
	Cause  *report.Cause `json:",omitempty"`

	Started   Offset `json:",omitempty"`
	Ended     Offset `json:",omitempty"`
	NotBefore Offset `json:",omitempty"`
	// Setbacks counts the steps in a row that ended in an error.
	Setbacks int `json:",omitempty"`
	// Sweeps counts the rounds of deletes in this phase. Many mean that objects keep coming back.
	Sweeps int `json:",omitempty"`
	// LastTry is set when the release has had its one attempt past the deadline.
	LastTry bool `json:",omitempty"`

	Brief Brief `json:",omitzero"`
}

// Open reports whether the release is neither removed nor failed.
func (r Release) Open() bool { return r.Phase != Removed && !r.Failed }

// Brief is what Plan learned from the whole cluster and a release's own steps could not cheaply find out.
// Most releases have none.
type Brief struct {
	// Unread is set if Plan could not read the release's records, and so may not know what needs it.
	Unread bool `json:",omitempty"`
	// Duties are the objects that need this release in order to go.
	Duties []Duty `json:",omitempty"`
	// Drivers names the CSI drivers that this release runs.
	Drivers []string `json:",omitempty"`
	// Unlisted are the kinds of objects that are annotated for this release but in none of its records.
	Unlisted []ident.Kind `json:",omitempty"`
	// Early lists releases that go later, but whose objects are in this one's way. It may remove those.
	Early []ident.Release `json:",omitempty"`
	// Backend is set if a webhook or an APIService calls one of the release's Services.
	Backend bool `json:",omitempty"`
	// LoadBalancers is set if the release's steps will delete a load balancer object.
	LoadBalancers bool `json:",omitempty"`
	// Linger is how long the release must keep running after all that needs it is gone.
	Linger settings.Duration `json:",omitempty"`
	// Timeout replaces the ReleaseTimeout setting.
	Timeout settings.Duration `json:",omitempty"`
}

// Duty selects objects that must be gone before a release is.
type Duty struct {
	Kind ident.Kind
	// Controller names an entry of the table of known controllers, and Finalizer one that the table
	// does not know. With neither, any finalizer that the table does not know counts.
	Controller string `json:",omitempty"`
	Finalizer  string `json:",omitempty"`
	// Namespace limits the duty to one namespace.
	Namespace string `json:",omitempty"`
	Part      Part   `json:",omitempty"`
}

// Part is how far a Duty goes.
type Part string

// The parts.
const (
	// Serves is the controller's own part. It removes strays, and stays while any such object does.
	Serves Part = ""
	// Clears removes strays, and lets be what is kept or another release's.
	Clears Part = "clears"
	// Awaits only waits for what is already going.
	Awaits Part = "awaits"
)

// Work is one Map iteration's item: a release and the step it is ready for.
type Work struct {
	Release ident.Release
	Step    Phase
	Brief   Brief `json:",omitzero"`
	// Retry is set if the last attempt at this step failed.
	Retry bool `json:",omitempty"`
	// Until is when the release's time is up.
	Until time.Time
}

// Result is what one Map iteration did.
type Result struct {
	Release ident.Release
	// Phase is where the release now stands. Empty means unknown.
	Phase Phase `json:",omitempty"`
	// Swept is set if objects were deleted, and Settle if some are of a kind that is known to come back.
	Swept  bool `json:",omitempty"`
	Settle bool `json:",omitempty"`
	// Cause says why the step stopped short. It is tried again unless Final is set.
	Cause        *report.Cause `json:",omitempty"`
	Final        bool          `json:",omitempty"`
	Notes        []report.Note `json:",omitempty"`
	OmittedNotes int           `json:",omitempty"`
	// TaskError is set instead, by the state machine, when the function itself failed.
	TaskError string `json:",omitempty"`
}

// Ready lists, in stable order, the open releases whose dependents are all gone.
// A failed dependent is not gone, so whatever it needs stays installed.
func (p *Progress) Ready() []int {
	needed := make([]bool, len(p.Releases))
	for _, r := range p.Releases {
		if r.Phase != Removed {
			for _, i := range r.Needs {
				needed[i] = true
			}
		}
	}
	var ready []int
	for i, r := range p.Releases {
		if r.Open() && !needed[i] {
			ready = append(ready, i)
		}
	}
	return ready
}

// WaitingFor lists the releases that must go before the one at index i.
func (p *Progress) WaitingFor(i int) []ident.Release {
	var dependents []ident.Release
	for _, r := range p.Releases {
		for _, need := range r.Needs {
			if need == i && r.Phase != Removed {
				dependents = append(dependents, r.ID)
			}
		}
	}
	return dependents
}
