// Package policy decides, for every object of a cluster, whether a teardown deletes it, waits for it, keeps it
// or leaves it alone, and what has to be refused. It is a pure function of the model and the request.
//
// The keep rules run first, and spread to whatever a kept object needs. The removal rules can then only
// choose among what is left.
package policy

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Request is what the user asked for. Its settings have their defaults filled in.
type Request struct {
	Settings  settings.Settings
	Overrides override.Set
	Declared  []chartlist.Entry
	// KeepInstalledBefore, unless it is zero, keeps the releases, and the objects in none, that were there before then.
	KeepInstalledBefore time.Time
	// KeptEarlier holds the fingerprints of the objects that an earlier decision of this run kept.
	KeptEarlier sets.Set[string]
	// SparedEarlier is the last decision's Spared.
	SparedEarlier []string
	Now           time.Time
	// Without switches off the rule of that name, so that a test can show that the rule is needed.
	Without string
}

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
	// Unit is the release with which the object goes, or ident.Cluster if it goes with none.
	Unit ident.Release
	// Via lists the objects whose deletion takes an awaited object along.
	Via []*object.Object
	// After lists the objects that have to be gone before this one is deleted.
	After []*object.Object
	// Orphan is set if the delete must leave the object's dependents in place, since some of them stay.
	Orphan bool
	// Detach is set if the object must go without its controller removing what it deployed.
	Detach bool
}

// Blocker is something that stays, and so keeps a teardown from going on.
type Blocker struct {
	Cause report.Cause
	// Controllers are the workloads that cannot be removed because of it. With none, it stops everything.
	Controllers []*graph.Workload
}

// Result is every decision about one model.
type Result struct {
	// Selected holds the releases that go.
	Selected  map[ident.Release]bool
	Decisions map[*object.Object]*Decision
	// Going lists the objects that are deleted or awaited, in the model's order.
	Going []*object.Object
	// Pause lists the kept objects that would put back what is deleted. Stop lists the workloads that would.
	Pause, Stop []*object.Object
	// StopAfter gives, for a workload that is stopped, the operators that would start it again.
	StopAfter map[*object.Object][]*object.Object
	// Spared pairs workloads with the kinds whose operator they would be taken for, had no likelier one been seen.
	Spared   []string
	Marks    []Mark
	Blockers []Blocker
	Notes    []report.Note

	// reinstallers holds the deployers that go, and would until then put back the installer of a selected release.
	reinstallers sets.Set[*object.Object]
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

// lasts reports whether an object is kept, and nobody else has deleted it.
func (r *Result) lasts(o *object.Object) bool { return r.Keeps(o) && !o.Terminating() }

// Fingerprint is a short name for an object's UID, of which the workflow's state can hold thousands.
func Fingerprint(o *object.Object) string {
	sum := sha256.Sum256([]byte(o.UID))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

type decider struct {
	*Result
	Request
	m *graph.Model

	// staying says why each of the other releases stays.
	staying map[ident.Release]Code
	// unspread lists the kept objects that the spreading rules have yet to see.
	unspread []*object.Object
	// aboveKept holds the kept objects, and those that would take one along, whose deployers have been looked at.
	aboveKept sets.Set[*object.Object]
	// keptStage is, for each controller by name, the earliest stage of which an object stays.
	keptStage map[string]int
	// ownsDemands holds the objects above one that needs a controller.
	ownsDemands sets.Set[*object.Object]
	// ownsClaimUsers holds the objects above a workload that mounts a claim.
	ownsClaimUsers sets.Set[*object.Object]
	blocked        sets.Set[*object.Object]
	balancers      []*object.Object
	// kinds and unlistedClaims cache what the settings say of each kind, and which namespaces hold claims that are data.
	kinds          map[ident.Kind]kindChoice
	unlistedClaims sets.Set[string]
	// removals counts the decisions to delete or await, so that the rules can be repeated until it stops growing.
	removals int
}

// rule is a function with a name.
type rule[F any] struct {
	name  string
	apply F
}

func enabled[F any](d *decider, rules []rule[F]) []rule[F] {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule[F]) bool { return r.name == d.Without })
}

// SafetyRules names the rules that keep, protect or refuse.
func SafetyRules() []string {
	return slices.Concat(names(keepRules), names(spreadRules), names(safeguards))
}

func names[F any](rules []rule[F]) (list []string) {
	for _, r := range rules {
		list = append(list, r.name)
	}
	return list
}

// removalRules choose what goes beyond the releases. One can give another more to do: an operator that goes makes strays of its objects.
var removalRules = []func(*decider){
	removeDeployers, removeRegistrations, removeStrays, removeLoadBalancers,
	removeClaimUsers, removeReferrers, awaitFollowers, clearDrain, awaitContents,
}

// safeguards run last, on all that goes.
var safeguards = []rule[func(*decider)]{
	{"orphanWhatStays", orphanWhatStays},
	{"orphanWhatIsUnseen", orphanWhatIsUnseen},
	{"detachFromWhatStays", detachFromWhatStays},
	{"stopWhatWouldPutBack", stopWhatWouldPutBack},
	{"stopWhatWouldRestoreStrays", stopWhatWouldRestoreStrays},
	{"markPossibleData", markPossibleData},
	{"refuseToStrand", refuseToStrand},
	{"refuseStandingLoadBalancers", refuseStandingLoadBalancers},
	{"refuseProtectedLoadBalancers", refuseProtectedLoadBalancers},
	{"refuseUnseenLoadBalancers", refuseUnseenLoadBalancers},
}

// Decide makes every decision. The work is linear in the number of objects.
func Decide(m *graph.Model, request Request) *Result {
	request.Settings.KeepKinds = withProperNames(request.Settings.KeepKinds, m)
	request.Settings.DeleteKinds = withProperNames(request.Settings.DeleteKinds, m)
	d := &decider{
		Result: &Result{
			Selected: map[ident.Release]bool{}, Decisions: make(map[*object.Object]*Decision, len(m.Objects)),
			StopAfter: map[*object.Object][]*object.Object{}, Spared: slices.Clone(request.SparedEarlier),
		},
		Request: request, m: m,
		staying: map[ident.Release]Code{}, keptStage: map[string]int{}, blocked: sets.New[*object.Object](),
		kinds: map[ident.Kind]kindChoice{}, aboveKept: sets.New[*object.Object](),
	}
	d.selectReleases()
	d.applyKeepRules()
	removeReleaseObjects(d)
	for before := -1; d.removals != before; {
		before = d.removals
		for _, apply := range removalRules {
			apply(d)
		}
	}
	removeBeforeContainers(d)
	removeBeforeOwnController(d)
	for _, safeguard := range enabled(d, safeguards) {
		safeguard.apply(d)
	}
	awaitTerminating(d)
	awaitContents(d)
	passOverDeadNodes(d)
	for _, o := range m.Objects {
		if d.Goes(o) {
			d.Going = append(d.Going, o)
		}
	}
	d.noteWhatStays()
	return d.Result
}

func (d *decider) all() bool { return d.Settings.Scope == settings.ScopeAll }

func (d *decider) mayDeleteStrays() bool { return d.Settings.Strays == settings.StraysDelete }

// leaves reports whether a release goes. What is left of a stray does too.
func (d *decider) leaves(id ident.Release) bool { return d.Selected[id] || id == ident.Cluster }

func (d *decider) keptByUser(o *object.Object) bool {
	return d.Keeps(o) && d.Decisions[o].Reason.ByUser()
}

// leaving reports whether an object is already on its way out, whatever we do.
func (d *decider) leaving(o *object.Object) bool {
	if o.Terminating() || len(o.Owners) == 0 {
		return o.Terminating()
	}
	// The garbage collector waits until all of its owners have gone.
	return !slices.ContainsFunc(d.m.Roots(o), func(root *object.Object) bool { return !root.Terminating() && !d.m.OwnerGone(root) })
}

// warnOfAftermath warns of what follows from an object's deletion. A warning on the object itself would leave the report with it.
func (d *decider) warnOfAftermath(o *object.Object, text string) {
	d.note(report.Warning, "", nil, o.ID.String()+": "+text)
}

func (d *decider) note(kind report.NoteKind, id ident.Release, o *object.Object, text string) {
	n := report.Note{Kind: kind, Release: id, Text: text}
	if o != nil {
		n.Object = o.ID.String()
	}
	d.Notes = append(d.Notes, n)
}
