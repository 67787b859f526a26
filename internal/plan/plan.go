// Package plan puts the policy's decisions in order. From a model alone it gives every action of a teardown, and
// says which of them can be taken now. It calls nothing.
//
// A teardown does not follow a stored plan. It makes a new one whenever the cluster has changed, so an object that
// arrives late is judged by the same rules, and a run that was cut short carries on from what it finds.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Request is what the user asked for, and what the run has learnt that the cluster does not show.
type Request struct {
	policy.Request

	// Run names this attempt. Started is when it began, and Deadline when it ends.
	Run               string
	Started, Deadline time.Time
	// FirstLook is when it first read the cluster. That is after any wait for installs.
	FirstLook time.Time
	// Earlier holds the edges of the run's last plan. They still apply once the objects behind them have gone.
	Earlier []order.Edge
	// AwaitedEarlier is what the run's last plan gave as Awaited.
	AwaitedEarlier []workflow.Awaited
	// Resisting holds the objects whose delete was refused or has failed twice, or that came back.
	Resisting sets.Set[ident.Object]
	// HostsSeen is when an object with a DNS name was last seen to be going.
	HostsSeen time.Time
	// QuiesceEnds is when the pods of quiesced Deployments are no longer waited for.
	QuiesceEnds time.Time
	// HoldLoadBalancers is set while an accelerator may still send them traffic.
	HoldLoadBalancers bool
}

// Plan is what a teardown would do now. With any refusal it does not begin.
type Plan struct {
	// Releases lists what has something left to do. Each comes after those that it waits for.
	Releases []*Release
	Edges    []order.Edge
	Notes    []report.Note
	Refusals []report.Cause
	Cloud    workflow.Cloud

	// Actions lists all that will be done, and Removals the deletes that a user may not expect.
	// Obstacles warns of what is already known to be in the way. Next leaves these three out.
	Actions   []Action
	Removals  []Removal
	Obstacles []report.Note

	// Why answers a question about one object. It is left to whoever asks to fill it from ReasonsFor.
	Why []string

	// Prepared is set if nothing is left to protect, detach, pause or scale down before the releases can go.
	Prepared bool
	// Enforcing is set if the admission policy is in place, or is about to be.
	Enforcing bool
	// HostsGoing is set if an object with a DNS name is still there.
	HostsGoing bool
	// LateOwners holds the owners that are on their way out, and whose dependents have to be waited for afterwards.
	LateOwners map[types.UID]graph.Descendant

	brokenCycles []report.Note
	b            *builder
}

// Release is one release, or ident.Cluster for all that goes with none.
type Release struct {
	ID    ident.Release
	Chart string
	// Timeout is the chart list's for this release, if it gives one.
	Timeout time.Duration
	// LeftRunning is set if its workloads stay.
	LeftRunning bool
	// Records counts its Helm records.
	Records int
	// HeldBy is the release at the root of its wait, if it can do nothing now. There need not be an edge from that one.
	HeldBy ident.Release

	// Steps are the requests that can be sent now, and Waits what has to happen by itself. With neither, the
	// release's turn has not come. Phase is the earliest phase of any of them.
	Steps []Step
	Waits []Wait
	Phase workflow.Phase
}

// Wait is one thing that a release waits for.
type Wait struct {
	// Object has to go, or to finish if it is a hook of the event Hook. Without one, What or Cause says what is awaited.
	Object *object.Object
	Hook   helm.Event
	What   string
	// Cause is set if it is already known what to report should the wait not end.
	Cause *report.Cause
	// Final is set if waiting cannot help. Patience, if it is set, limits the wait more narrowly than the timeout.
	Final    bool
	Patience time.Duration
	// Until is set for a pause that ends by itself. It does not count against the release's time.
	Until time.Time
}

// Make plans a teardown, and describes all of it.
func Make(m *graph.Model, request Request) Plan {
	b := newBuilder(m, request)
	b.reasons = map[order.Link]reason{}
	p := b.plan()
	p.Actions = b.actions()
	p.Removals = b.removals(p.Actions)
	p.Obstacles = p.obstacles()
	p.Notes = slices.Concat(p.Notes, p.brokenCycles, b.advisories())
	return p
}

// Next is Make without the descriptions that only a reader needs.
func Next(m *graph.Model, request Request) Plan { return newBuilder(m, request).plan() }

func (b *builder) plan() Plan {
	b.placeObjects()
	for _, rule := range orderRules {
		rule(b)
	}
	b.linkReleases()
	b.order = b.graph.Resolve()

	p := Plan{Refusals: b.refusals, Cloud: b.cloud(), Prepared: b.order.Ready(b.prepared), HostsGoing: b.hostsGoing, b: b}
	p.LateOwners, p.Enforcing = b.lateOwners(), b.enforcing
	p.Edges, p.brokenCycles = b.keptEdges()
	b.fillReleases()
	b.nameWhatHoldsBack()
	p.Releases = b.sortedReleases(p.Edges)
	p.Notes = slices.Concat(b.unchecked(), b.notes)
	return p
}

// orderRules are all the reasons for one thing to go before another, beyond the phases of a release.
var orderRules = []func(*builder){
	confirmRecords, rememberStrays, prepare, abandonedWebhooksFirst, afterAdmissionPolicy,
	holdForBlockers, holdReleases, holdForGaps, holdForAccelerator,
	beforeNeeds, hooksBeforeNeeds, beforeConversionWebhooks, beforeWhatTakesItAlong, copiesFirst, afterUninstallers, afterDeployers,
	drainLast, infrastructureLast, outliveHosts, beforeEveryWorkload, afterUnreadRecords,
	beforeOperators, beforeClasses, beforeWebhooks, beforeWhatServesPods, beforeDefinitions, beforeControllersOfUnseenObjects,
	recordsOfLeftRunningLast,
}

// Model is the cluster that the plan was made for.
func (p Plan) Model() *graph.Model { return p.b.m }

// Decisions are the policy's, on which the plan rests.
func (p Plan) Decisions() *policy.Result { return p.b.Result }

// Promises are the policy's, for the run's later plans to respect.
//
// What a left-running release holds is not promised at first, since the need for that release may still end.
// An uninstaller may end any need. Once the run is ending, all of it is promised.
func (p Plan) Promises() []string {
	b := p.b
	ending, uninstalling := b.isEnding(), slices.ContainsFunc(b.leftRunning(), b.hasUninstaller)
	return b.Promises(b.m, func(o *object.Object) bool {
		needMayEnd := uninstalling || b.IsLeftRunning(b.m.Holder(o))
		return ending || !needMayEnd
	})
}

// isEnding reports whether the steps are due that take away evidence of a need: the last drain, which evicts pods,
// or the delete of a left-running release's records.
func (b *builder) isEnding() bool {
	drainIsDue := slices.ContainsFunc(b.capacity(), func(o *object.Object) bool { return b.DeleteIsDue(o) && b.order.Ready(b.nodes[o]) })
	recordsAreDue := slices.ContainsFunc(b.leftRunning(), func(rel *release) bool { return b.order.Ready(rel.records) })
	return b.draining || drainIsDue || recordsAreDue
}

// Observed reports whether the plan was made from a cluster. One that was not holds at most a refusal that says why.
func (p Plan) Observed() bool { return p.b != nil }
