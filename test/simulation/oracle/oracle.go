// Package oracle judges a teardown of a generated cluster. It works out what had to stay and what had to go from
// the documented rules and the generator's ground truth, and shares no code with the product's graph, policy or plan.
package oracle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// Check names one of the things that the oracle checks.
type Check string

// The checks.
const (
	Safe      Check = "nothing that had to stay is gone"
	Planned   Check = "every delete was in a plan"
	Complete  Check = "success leaves nothing in scope"
	Truthful  Check = "the report is true"
	Live      Check = "it succeeds if some order of deletes would"
	Ordered   Check = "nothing is removed while something needs it"
	Lasting   Check = "what remains can be deleted, and what is called kept survives that"
	Contained Check = "the admission policy is there only while the whole cluster goes"
)

// Finding is one way in which a teardown fell short.
type Finding struct {
	Check Check
	Text  string
}

func (f Finding) String() string { return string(f.Check) + ": " + f.Text }

// Plan is what a preview told the user.
type Plan struct {
	Releases sets.Set[ident.Release]
	// Deletes holds the objects that it said would go or be replaced, and Changes the others that it named.
	Deletes, Changes sets.Set[ident.Object]
	Refused          bool
	// Notes is the text of its notes and warnings.
	Notes string
}

// Run is all that was seen of a teardown.
type Run struct {
	// Plans and Reports have an entry for each attempt.
	Plans   []Plan
	Reports []report.Report
	// Before is the cluster at the start, After as the last report was written, and Later once it had settled.
	Before, After, Later []*sim.Object
	// History and Writes are those since the start.
	History []sim.Change
	Writes  []sim.Request
	// Cluster is the cluster itself, for the oracle to delete what remains.
	Cluster *sim.Cluster
	// Witness builds the same cluster again, for the oracle to try an order of its own.
	Witness func() (*simgen.Scenario, *sim.Cluster)
}

// Outcome sums up a run.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Refused   Outcome = "was refused with a ground"
	Troubled  Outcome = "failed on an unhealthy cluster"
	Hopeless  Outcome = "failed where the oracle finds no order either"
	Failed    Outcome = "failed"
)

// notice is how long a teardown may take to notice a change.
const notice = 2 * time.Second

// maxWrites is several times what the largest generated cluster takes, even if it is retried until its time is up.
const maxWrites = 2000

// trial is a run under judgement.
type trial struct {
	Run
	// picture has every object that the generator made, the late arrivals too.
	*picture
	// expectation has the readings with those and without.
	expectation
	before, after, later *picture
	report               report.Report
	doomed, gone         map[types.UID]sim.Change
	created              map[types.UID]time.Time
	findings             []Finding
}

// Judge makes every check. If the stack has manifests of its own, it judges by what becomes of the whole stack.
func Judge(s *simgen.Scenario, run Run) (Outcome, []Finding) {
	t := newTrial(s, run)
	if len(s.Manifests) > 0 {
		outcome := t.checkPromise()
		return outcome, t.findings
	}
	t.checkSafe()
	t.checkContained()
	t.checkPlanned()
	t.checkOrdered()
	t.checkReport()
	if len(run.Writes) > maxWrites {
		t.find(Live, "it went round in circles, with %d writes, such as: %s", len(run.Writes), run.Writes[maxWrites])
	}
	if t.report.Succeeded {
		t.checkComplete()
		t.checkAftermath()
		return Succeeded, t.findings
	}
	outcome := t.checkLive()
	return outcome, t.findings
}

func newTrial(s *simgen.Scenario, run Run) *trial {
	t := &trial{
		Run: run, report: run.Reports[len(run.Reports)-1],
		before: newPicture(s, run.Before), after: newPicture(s, run.After), later: newPicture(s, run.Later),
		doomed: map[types.UID]sim.Change{}, gone: map[types.UID]sim.Change{}, created: map[types.UID]time.Time{},
	}
	objects := slices.Clone(run.Before)
	for _, change := range run.History {
		switch o := change.Object; change.What {
		case sim.Doomed:
			t.doomed[o.UID] = change
		case sim.Gone:
			t.gone[o.UID] = change
		case sim.Created:
			if t.created[o.UID] = change.At; t.before.fact(o).Late {
				objects = append(objects, o)
			}
		}
	}
	t.picture, t.expectation = t.before, expect(t.before)
	if len(objects) > len(run.Before) {
		t.picture = newPicture(s, objects)
		t.expectation = append(t.expectation, expect(t.picture)...)
	}
	return t
}

func (t *trial) find(check Check, format string, args ...any) {
	t.findings = append(t.findings, Finding{check, fmt.Sprintf(format, args...)})
}

// seenBy reports whether the teardown had time to see an object before a moment.
func (t *trial) seenBy(o *sim.Object, at time.Time) bool {
	created, late := t.created[o.UID]
	return !late || at.Sub(created) > notice
}

func (t *trial) checkSafe() {
	for _, o := range t.objects {
		doomed, deleted := t.doomed[o.UID]
		if !deleted || doomed.By != sim.ByClient && (t.racedContainer(o) || t.isErased(o) || t.isErased(t.claimOf(o)) && !t.callsKept(o) && !t.all()) {
			continue
		}
		if v := t.of(o); v.fate == stays {
			t.find(Safe, "%s was deleted by %s, but %s", o, doomed.By, v.why)
		}
		if f := t.fact(o); f.Release != "" && !f.Hook && t.isGuarded(f.Release) {
			t.find(Safe, "%s was deleted by %s, but its release's pre-delete hook refused", o, doomed.By)
		}
	}
}

// isErased reports whether an operator deletes a claim because a resource has gone. Nothing can keep such a claim, but its volume can be kept.
func (t *trial) isErased(claim *sim.Object) bool {
	if claim == nil {
		return false
	}
	resource := t.byID[t.fact(claim).ErasedWith]
	return t.mayDelete(resource) || t.goesWithStack(resource)
}

func (t *trial) isGuarded(id ident.Release) bool { return t.Release(id).Guarded && t.runsHooks(id) }

// racedContainer reports whether an object arrived just as its Namespace or CRD was deleted.
func (t *trial) racedContainer(o *sim.Object) bool {
	return slices.ContainsFunc(t.containers(o), func(container *sim.Object) bool {
		doomed, deleted := t.doomed[container.UID]
		return deleted && !t.seenBy(o, doomed.At)
	})
}

// checkContained finds fault with an admission policy on a cluster that lives on.
func (t *trial) checkContained() {
	for _, o := range t.After {
		if o.ID.Kind == sim.AdmissionPolicyBinding && (!t.all() || !t.StackCreated.IsZero() || !t.report.Succeeded) {
			t.find(Contained, "%s is there in scope %s, and succeeded is %t", o, t.Settings.Scope, t.report.Succeeded)
		}
	}
}

// isPassedOver reports whether an object in no release is of a kind that the report says it could not list, on a
// cluster that is really unhealthy. Such a kind is reported and passed over.
func (t *trial) isPassedOver(o *sim.Object) bool {
	if followed := t.byID[t.fact(o).Follows]; followed != nil {
		o = followed
	}
	return t.fact(o).Release == "" && t.isHidden(o)
}

func (t *trial) isHidden(o *sim.Object) bool {
	return len(t.Trouble) > 0 && slices.ContainsFunc(t.report.Notes, func(n report.Note) bool {
		return n.Kind == report.Unchecked && slices.Contains(strings.Fields(n.Text), o.ID.Kind.String())
	})
}
