// Package policy decides, for every object of a cluster, whether a teardown deletes it, waits for it, keeps it
// or leaves it alone, and what has to be refused. It is a pure function of the model and the request.
// docs/order.md has its rules in words.
package policy

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Request is what the user asked for. Its settings have their defaults filled in.
type Request struct {
	Settings  settings.Settings
	Overrides override.Set
	ChartList []chartlist.Entry
	// KeepInstalledBefore, unless it is zero, keeps the releases, and the objects in none, that were there before then.
	KeepInstalledBefore time.Time
	// Promised holds the Promises of all the earlier results of this run.
	Promised sets.Set[string]
	// CannotPatch holds the objects on which the cluster does not allow a precaution. The teardown goes on without it.
	CannotPatch sets.Set[ident.Object]
	Now         time.Time
}

// Rule is one rule that keeps, protects or refuses. It has exactly one of the three functions.
type Rule struct {
	Name string
	// wholeCluster is set if it applies only in scope all.
	wholeCluster bool
	// keeps gives a reason for an object to stay, and reports whether there is one.
	keeps func(*decider, *object.Object) (Reason, bool)
	// spreads keeps what a kept object needs, or what would take it along.
	spreads func(d *decider, kept *object.Object)
	// guards runs once all that stays and all that goes is known.
	guards func(*decider)
}

// Rules lists them in the order in which they apply. The user's own choices come first, so that they are the reason given.
var Rules = []Rule{
	{Name: "keepOtherReleases", keeps: keepOtherReleases},
	{Name: "keepByResourcePolicy", keeps: keepByResourcePolicy},
	{Name: "keepByKind", keeps: keepByKind},
	{Name: "keepWhatPredatesStack", keeps: keepWhatPredatesStack},
	{Name: "keepClusterObjects", keeps: keepClusterObjects},
	{Name: "keepOwnAccess", keeps: keepOwnAccess},
	{Name: "keepData", keeps: keepData},
	{Name: "keepUnknownFinalizers", keeps: keepUnknownFinalizers, wholeCluster: true},
	{Name: "keepWhatOthersServe", keeps: keepWhatOthersServe},
	{Name: "keepWhatEnclosesUndeclared", keeps: keepWhatEnclosesUndeclared},
	{Name: "keepWhatIsUnseen", keeps: keepWhatIsUnseen},

	{Name: "keepDependents", spreads: keepDependents},
	{Name: "keepWhatWouldTakeItAlong", spreads: keepWhatWouldTakeItAlong},
	{Name: "keepWhatItNeeds", spreads: keepWhatItNeeds},
	{Name: "keepWhatUsesData", spreads: keepWhatUsesData},
	{Name: "keepWhatIsStored", spreads: keepWhatIsStored, wholeCluster: true},

	// These two settle what a GitOps controller's own cleanup takes along, so they come before the precautions.
	{Name: "detachFromWhatStays", guards: detachFromWhatStays},
	{Name: "refuseToStrand", guards: refuseToStrand},
	{Name: "retainVolumes", guards: retainVolumes},
	{Name: "spareWhatIsStored", guards: spareWhatIsStored, wholeCluster: true},
	{Name: "anchorWhatStays", guards: anchorWhatStays},
	{Name: "orphanWhatIsUnseen", guards: orphanWhatIsUnseen},
	{Name: "stopRestorers", guards: stopRestorers},
	{Name: "refuseToLoseWithStack", guards: refuseToLoseWithStack},
	{Name: "refuseToLeaveLoadBalancers", guards: refuseToLeaveLoadBalancers},
	{Name: "refuseHiddenLoadBalancers", guards: refuseHiddenLoadBalancers, wholeCluster: true},
}

// Decide makes every decision.
//
// An object that no rule mentions is left alone, but that shows only once it is known what goes. If such an object
// needs something that goes, the decisions are made afresh with that need in mind. So no rule takes back another's.
func Decide(m *graph.Model, request Request) *Result {
	s := newScope(m, request)
	var d *decider
	var needy []*object.Object
	for {
		d = newDecider(s)
		d.keepWhatStays(needy)
		d.removeWhatGoes()
		more := d.leftInNeed(needy)
		if len(more) == 0 {
			break
		}
		needy = append(needy, more...)
	}
	for _, rule := range s.rules {
		if rule.guards != nil {
			rule.guards(d)
		}
	}
	d.checkSoundness()
	passOverDeadNodes(d)
	d.Going, d.Volumes = lists.Only(m.Objects, d.Goes), d.volumesInScope()
	d.noteWhatStays()
	return d.Result
}

// decider makes one set of decisions.
type decider struct {
	*scope

	// unspread lists the kept objects that the spreading rules have yet to see.
	unspread []*object.Object
	// met holds the needs whose objects have been kept.
	met sets.Set[*graph.Need]
	// deletedByOthers holds the objects that would be kept, had somebody else not deleted them.
	deletedByOthers sets.Set[*object.Object]
	// endangers maps an object to a kept one that would go with it, were a GitOps controller to delete it. That may be itself.
	endangers map[*object.Object]*object.Object
	// dataKinds holds, for a top-most owner, the kinds of the data that is kept with it.
	dataKinds map[*object.Object][]string
	// removals counts the decisions to delete or await, so that the rules can be repeated until it stops growing.
	removals int
}

// newDecider discards any earlier decisions.
func newDecider(s *scope) *decider {
	s.Decisions, s.LeftRunning = make(map[*object.Object]*Decision, len(s.m.Objects)), map[ident.Release]Reason{}
	return &decider{
		scope: s, met: sets.New[*graph.Need](), deletedByOthers: sets.New[*object.Object](), endangers: map[*object.Object]*object.Object{},
		dataKinds: map[*object.Object][]string{},
	}
}
