package plan

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Verb is what an action does.
type Verb string

// The verbs.
const (
	Delete Verb = "delete"
	// Await is for what goes without a request of ours, as a pod does with its Deployment.
	Await Verb = "await"
	// Detach deletes a GitOps object, and leaves in place what it deployed.
	Detach Verb = "detach"
	// RunHook creates a hook's object. It also deletes that object, beforehand or afterwards, as the hook's policy says.
	RunHook        Verb = "run-hook"
	Pause          Verb = "pause"
	ScaleToZero    Verb = "scale-to-zero"
	StripFinalizer Verb = "strip-finalizer"
	// Retain and Unretain change a volume's reclaim policy, and Anchor adds an owner to an object that stays.
	Retain   Verb = "retain"
	Unretain Verb = "unretain"
	Anchor   Verb = "anchor"
	// Enforce creates the admission policy or its binding, and SetDeadline limits the drain of a NodeClaim.
	Enforce     Verb = "enforce"
	SetDeadline Verb = "set-deadline"
	// MarkRunning writes on a workload what only its release's records say about it.
	MarkRunning Verb = "mark-running"
	// Annotate writes down what a retry could not tell otherwise: the journal on a record, or why an object is kept.
	Annotate Verb = "annotate"
)

// The waves that do not follow from Helm's order of kinds.
const (
	journalWave = -100
	recordWave  = 1000
)

// Step is a change that can be made now. Only this package can make one that has any effect.
type Step struct {
	Verb Verb
	ID   ident.Object
	// Wave orders the steps of one release. Each wave is sent only once the one before has succeeded.
	Wave int
	// Settle is how long the release's last delete has to have stood, so that what comes back is noticed first.
	Settle time.Duration
	// Note becomes true once the step has succeeded. It is empty for most.
	Note report.Note
	// Descendants are objects that this step makes go, and that nothing else would afterwards tie to the release.
	Descendants helm.Descendants
	// Passed is the hook whose success the step records, if any.
	Passed ident.Object

	change Change
}

// Change is the requests of a step, in the order in which they are sent.
type Change struct {
	// Target is the object as it was read. It is nil for Create.
	Target *object.Object
	// Patch is a merge patch, and Create a manifest.
	Patch, Create object.Body
	Delete        bool
	// Orphan has the delete leave the object's dependents in place.
	Orphan bool
	// Unchanged makes the requests depend on the object's resource version, and not only on its UID.
	Unchanged bool
}

// Change gives the step's requests.
func (s Step) Change() Change { return s.change }

// IsJournal reports whether the step only writes a release's journal.
func (s Step) IsJournal() bool { return s.Wave == journalWave }

// IsPrecaution reports whether the teardown can go on without the step, if the cluster does not allow it.
func (s Step) IsPrecaution() bool {
	return slices.Contains([]Verb{Retain, Anchor, Enforce, SetDeadline, MarkRunning}, s.Verb)
}

func (s Step) noting(kind report.NoteKind, id ident.Release, text string) Step {
	s.Note = report.Note{Kind: kind, Release: id.OrNone(), Object: s.ID.String(), Text: text}
	return s
}

func patchStep(verb Verb, o *object.Object, patch object.Body) Step {
	return Step{Verb: verb, ID: o.ID, Wave: journalWave + 1, change: Change{Target: o, Patch: patch}}
}

func journalStep(rel *release, journal helm.Journal) Step {
	s := patchStep(Annotate, rel.stored.Newest(), journal.Patch())
	s.Wave, s.change.Unchanged = journalWave, true
	return s
}
