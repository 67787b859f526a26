// Package oracle judges a teardown of a generated cluster. It works out what had to stay and what had to go from
// the documented rules and the generator's ground truth, and shares no code with the product's model or policy.
package oracle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// Check names one of the things that the oracle checks.
type Check string

// The checks.
const (
	Safe     Check = "nothing that had to stay is gone"
	Planned  Check = "every delete was in a plan"
	Complete Check = "success leaves nothing in scope"
	Truthful Check = "the report is true"
	Live     Check = "it succeeds if some order of deletes would"
	Ordered  Check = "nothing is removed while something needs it"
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
	report report.Report
	// first has the verdicts without the late arrivals, and full with them.
	first, full  *expectation
	after, later *picture
	doomed, gone map[types.UID]sim.Change
	created      map[types.UID]time.Time
	findings     []Finding
}

// Judge makes every check.
func Judge(s *simgen.Scenario, run Run) (Outcome, []Finding) {
	t := newTrial(s, run)
	t.checkSafe()
	t.checkPlanned()
	t.checkOrdered()
	t.checkReport()
	if len(run.Writes) > maxWrites {
		t.find(Live, "it went round in circles, with %d writes, such as: %s", len(run.Writes), run.Writes[maxWrites])
	}
	if t.report.Succeeded {
		t.checkComplete()
		return Succeeded, t.findings
	}
	outcome := t.checkLive()
	return outcome, t.findings
}

func newTrial(s *simgen.Scenario, run Run) *trial {
	t := &trial{
		Run: run, report: run.Reports[len(run.Reports)-1], first: expect(s, run.Before, len(run.Reports) > 1),
		after: newPicture(s, run.After), later: newPicture(s, run.Later),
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
			if t.created[o.UID] = change.At; t.first.fact(o).Late {
				objects = append(objects, o)
			}
		}
	}
	if t.full = t.first; len(objects) > len(run.Before) {
		t.full = expect(s, objects, t.first.restarted)
	}
	return t
}

func (t *trial) find(check Check, format string, args ...any) {
	t.findings = append(t.findings, Finding{check, fmt.Sprintf(format, args...)})
}

// of is the verdict on an object. It is open if a late arrival changes it.
func (t *trial) of(o *sim.Object) verdict {
	v := t.full.of(o)
	if t.first.byUID[o.UID] != nil && t.first.of(o).fate != v.fate {
		return verdict{either, "a late arrival changes its fate"}
	}
	// Keep rules come first, so what is kept as data is no stray that the Strays setting could block.
	if (v == stray || v == blockedStray) && t.full.fact(o).Late && !object.BuiltIn(o.ID.Kind) && t.full.all() && !t.full.deletesData(o) {
		return verdict{either, "once releases have gone, nobody can rule out that its controller went with them, and then it is data"}
	}
	return v
}

// seenBy reports whether the teardown had time to see an object before a moment.
func (t *trial) seenBy(o *sim.Object, at time.Time) bool {
	created, late := t.created[o.UID]
	return !late || at.Sub(created) > notice
}

func (t *trial) checkSafe() {
	for _, o := range t.full.objects {
		doomed, deleted := t.doomed[o.UID]
		if !deleted {
			continue
		}
		if v := t.of(o); v.mustStay() && (doomed.By == sim.ByClient || !t.racedContainer(o)) {
			t.find(Safe, "%s was deleted by %s, but %s", o, doomed.By, v.why)
		}
		if f := t.full.fact(o); f.Release != "" && !f.Hook && f.Detach == nil && t.isGuarded(f.Release) {
			t.find(Safe, "%s was deleted by %s, but its release's pre-delete hook refused", o, doomed.By)
		}
	}
}

func (t *trial) isGuarded(id ident.Release) bool {
	return t.full.Release(id).Guarded && t.full.runsHooks(id)
}

// racedContainer reports whether an object arrived just as its Namespace or CRD was deleted.
func (t *trial) racedContainer(o *sim.Object) bool {
	return slices.ContainsFunc(t.Before, func(container *sim.Object) bool {
		doomed, deleted := t.doomed[container.UID]
		return deleted && !t.seenBy(o, doomed.At) && slices.Contains(t.full.contents(container), o)
	})
}

// checkPlanned holds every write to what a preview named. What arrived later is left to the other checks.
func (t *trial) checkPlanned() {
	// A kind is hidden only after the preview. The run cannot refuse for an object that it never sees.
	if t.Plans[0].Refused && len(t.Plans) == 1 && len(t.Writes) > 0 && !slices.ContainsFunc(t.Before, t.isPassedOver) {
		t.find(Planned, "the plan was refused, and then came: %s", t.Writes[0])
	}
	if len(t.Writes) > 0 && slices.ContainsFunc(t.Before, t.isProtectedAndGoes) && len(t.full.Trouble) == 0 {
		t.find(Planned, "a protected load balancer was not refused before the first change")
	}
	for _, write := range t.Writes {
		if write.Target != nil && t.first.byUID[write.Target.UID] == nil || write.Target == nil && write.Verb != "create" {
			continue
		}
		if !t.planned(write.Object, write.Verb == "patch") && (write.Target == nil || t.of(write.Target) == t.first.of(t.first.byUID[write.Target.UID])) {
			t.find(Planned, "no plan named: %s", write)
		}
	}
	for _, o := range t.Before {
		costly := o.ID.Kind == object.PVC || o.ID.Kind == object.PV || t.first.fact(o).Data || t.first.fact(o).LoadBalancer
		if doomed, deleted := t.doomed[o.UID]; deleted && costly && doomed.By != sim.ByClient && !t.planned(o.ID, false) {
			t.find(Planned, "%s was deleted by %s, and no plan named it", o, doomed.By)
		}
	}
}

// isPassedOver reports whether an object in no release is of a kind that the report says it could not list, on a
// cluster that is really unhealthy. Such a kind is reported and passed over.
func (t *trial) isPassedOver(o *sim.Object) bool {
	return len(t.full.Trouble) > 0 && t.full.fact(o).Release == "" && slices.ContainsFunc(t.report.Notes, func(n report.Note) bool {
		return n.Kind == report.Unchecked && slices.Contains(strings.Fields(n.Text), o.ID.Kind.String())
	})
}

func (t *trial) isProtectedAndGoes(o *sim.Object) bool {
	return t.full.fact(o).Protected && t.of(o).fate == goes
}

func (t *trial) planned(id ident.Object, changeOnly bool) bool {
	f := t.first.Facts[id]
	return slices.ContainsFunc(t.Plans, func(p Plan) bool {
		return p.Deletes.Has(id) || changeOnly && p.Changes.Has(id) || f != nil && f.Record && p.Releases.Has(f.Release)
	})
}

func (t *trial) checkComplete() {
	for moment, p := range map[string]*picture{"at the end": t.after, "a while later": t.later} {
		for _, o := range p.objects {
			if why := t.leftOver(o); why != "" {
				t.find(Complete, "%s is there %s, but %s", o, moment, why)
			}
		}
	}
}

// leftOver says why an object should not have been there after a success, if so.
func (t *trial) leftOver(o *sim.Object) string {
	f, original := t.full.fact(o), t.full.byID[o.ID]
	if t.first.byUID[o.UID] == nil && t.isReinstalledBySkipped(t.full.fact(t.later.top(o)).Release) {
		return ""
	}
	if original == nil {
		if f.Hook && o.ID.Kind == object.Job {
			return "a hook made it"
		}
		if len(o.OwnerReferences) > 0 && t.gone[o.OwnerReferences[0].UID].Object != nil && !t.after.onLostNode(o) {
			return "its owner has gone"
		}
		return ""
	}
	if announced := len(t.first.records(f.Release)) > 0; !announced && !t.seenBy(original, t.report.Finished) {
		return "" // nothing could have told of it in time
	}
	if !t.full.all() && o.UID != original.UID && f.Release == "" && t.after.byUID[o.UID] == nil {
		return "" // on a cluster that lives on, a controller that stays may make a stray again
	}
	if f.LoadBalancer && o.UID != original.UID && len(f.HeldBy) > 0 && t.isObscureAndStays(f.HeldBy[0]) {
		return "" // nothing shows who would put it back
	}
	v := t.of(original)
	switch {
	case v.fate == goes && (f.LoadBalancer || !t.isPassedOver(o)):
		return v.why
	case f.LoadBalancer && t.full.all() && !v.usersChoice():
		return balancer.why
	}
	return ""
}

// isReinstalledBySkipped reports whether a skipped release holds a release's GitOps object. The override says that it holds nothing back.
func (t *trial) isReinstalledBySkipped(id ident.Release) bool {
	return id != "" && slices.ContainsFunc(t.Before, func(o *sim.Object) bool { return t.full.fact(o).Installs == id && t.of(o) == skipped })
}

func (t *trial) isObscureAndStays(workload ident.Object) bool {
	return t.of(t.full.byID[workload]).fate != goes &&
		slices.ContainsFunc(t.full.Controllers, func(c *simgen.Controller) bool { return c.Obscure && c.Support[0] == workload })
}

func (t *trial) checkLive() Outcome {
	guarded := slices.ContainsFunc(t.full.Releases, func(r *simgen.Release) bool { return t.isGuarded(r.ID) })
	mayGoNamespace := func(o *sim.Object) bool { return o.ID.Kind == object.Namespace && !t.of(o).mustStay() }
	refusals := []report.Code{report.KeptObjectBlocks, report.OutOfScopeBlocks, report.StrayBlocks}
	switch {
	case len(t.full.Trouble) > 0 || guarded || slices.ContainsFunc(t.Before, t.needsSkippedHook):
		return Troubled
	case slices.ContainsFunc(t.After, func(o *sim.Object) bool { return o.Terminating() && t.isMisdeclared(o) }):
		return Troubled
	case !t.full.all() && slices.ContainsFunc(t.After, func(o *sim.Object) bool { return o.Terminating() && t.after.onLostNode(o) }):
		return Troubled
	case slices.ContainsFunc(t.Before, t.isProtectedAndGoes):
		return Refused
	case slices.Contains(refusals, t.report.Causes[0].Code) && t.full.groundForRefusal() != "":
		return Refused
	case t.report.Causes[0].Code == report.APIServiceDown && slices.ContainsFunc(t.Before, mayGoNamespace):
		return Hopeless // Kubernetes cannot empty a Namespace while an API group is down
	case slices.ContainsFunc(t.After, t.isStuckForGood):
		return Hopeless
	case !t.someOrderSucceeds():
		return Hopeless
	}
	causes, _ := json.Marshal(t.report.Causes) // plain data
	t.find(Live, "the oracle's own order succeeds, but the teardown failed: %s", causes)
	return Failed
}

// isStuckForGood reports whether a Namespace that was allowed to go holds a Service whose finalizer nothing serves.
func (t *trial) isStuckForGood(o *sim.Object) bool {
	original := t.first.byUID[o.UID]
	return o.Terminating() && o.ID.Kind == object.Service && t.first.candidates(o) == nil && original != nil && t.of(original) == swept
}

// needsSkippedHook reports whether only a hook that does not run may delete an object.
func (t *trial) needsSkippedHook(o *sim.Object) bool {
	id := t.full.fact(o).RemovedByHookOf
	return id != "" && !t.full.runsHooks(id) && !t.of(o).mustStay()
}

// Explain lists the verdict on each object of a cluster, for a person who looks into a finding.
func Explain(s *simgen.Scenario, objects []*sim.Object) string {
	e, text := expect(s, objects, false), &strings.Builder{}
	for _, o := range objects {
		if v := e.of(o); !isNamespaceDefault(o) && o.ID.Kind != object.ReplicaSet {
			fmt.Fprintf(text, "%-7s %s %v [%s] %s\n", []string{"idle", "stays", "goes", "either"}[v.fate], o, o.Finalizers, e.fact(e.top(o)).Release, v.why)
		}
	}
	return text.String()
}
