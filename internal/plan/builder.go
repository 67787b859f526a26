package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

type builder struct {
	Request
	*policy.Result
	m *graph.Model

	graph order.Graph
	order *order.Order
	// going is Result.Going, newest first. So of two links of one tier, that of the object made later is kept.
	going    []*object.Object
	nodes    map[*object.Object]order.Node
	releases map[ident.Release]*release
	// byName lists the releases apart from ident.Cluster, in order of name.
	byName []*release
	// prepared comes after all that would undo the teardown has been stopped, and before everything else.
	prepared order.Node
	chores   []task

	// tasks says what each task is for, and reasons why each link is there. Only Make fills reasons.
	tasks   map[order.Node]task
	reasons map[order.Link]reason

	triggers map[*object.Object][]*object.Object
	groups   map[any]*group
	edges    map[[2]ident.Release]*edge

	notes        []report.Note
	refusals     []report.Cause
	heldReleases []report.Note
	hostsGoing   bool
	// draining is set once the last drain has begun.
	draining bool
	// enforcing is set if the admission policy is needed, and admissionSteps lists the steps that it still takes.
	enforcing      bool
	admissionSteps []Step
}

// release is a Release in the graph. Its nodes come in this order, with its objects between them.
type release struct {
	*Release
	stored                                                 *helm.Release
	start, preDelete, resources, postDelete, records, done order.Node
	// cleared is the first of those after which it has no use for other releases' pods. Only records and empty CRDs may be left.
	cleared order.Node
	// atRisk is a volume that stays, and for whose sake its pre-delete hooks are not run.
	atRisk *object.Object
}

// task is the removal of an object or, without one, a chore of a release.
type task struct {
	node    order.Node
	release *release
	object  *object.Object
	// Once a chore is ready, it adds its steps and its waits to the release, which is then in this phase.
	// A hook's chore has an event instead, since its next step depends on the finished order.
	phase workflow.Phase
	steps []Step
	waits []Wait
	event helm.Event
}

// removal is the task of an object that goes. The Ingresses of a group share their node.
func (b *builder) removal(o *object.Object) task {
	return task{node: b.nodes[o], release: b.releaseOf(o), object: o}
}

func newBuilder(m *graph.Model, request Request) *builder {
	b := &builder{
		Request: request, Result: policy.Decide(m, request.Request), m: m,
		releases: map[ident.Release]*release{}, triggers: map[*object.Object][]*object.Object{},
		tasks: map[order.Node]task{}, groups: map[any]*group{}, edges: map[[2]ident.Release]*edge{},
	}
	b.notes = b.Notes
	b.prepared = b.graph.Marker()
	b.going = slices.SortedFunc(slices.Values(b.Going), func(x, y *object.Object) int {
		return cmp.Or(y.Created.Compare(x.Created), cmp.Compare(x.UID, y.UID))
	})
	b.nodes = make(map[*object.Object]order.Node, len(b.going))
	b.joinIngressGroups()
	for _, o := range b.going {
		if _, joined := b.nodes[o]; !joined {
			b.nodes[o] = b.graph.Task()
		}
		b.tasks[b.nodes[o]] = task{node: b.nodes[o], release: b.release(b.Decisions[o].Release), object: o}
	}
	for _, id := range slices.Sorted(maps.Keys(b.releases)) {
		if id != ident.Cluster {
			b.byName = append(b.byName, b.releases[id])
		}
	}
	for _, entry := range b.ChartList {
		if rel := b.releases[entry.ID()]; rel != nil {
			rel.Timeout = time.Duration(entry.Timeout)
		}
	}
	return b
}

// joinIngressGroups gives the Ingresses of a group one task, so that they are deleted together. Their controller lets a
// member go only if those that remain still make a valid load balancer. So one that has been deleted still depends on the others' delete.
func (b *builder) joinIngressGroups() {
	grouped := lists.Only(b.m.OfKind(object.Ingress), func(o *object.Object) bool {
		return controllers.IngressGroup(o) != "" && b.Goes(o) && (o.Terminating() || b.DeleteIsDue(o))
	})
	for _, members := range lists.GroupBy(grouped, controllers.IngressGroup) {
		node, undeleted := b.graph.Task(), slices.IndexFunc(members, b.DeleteIsDue)
		for _, o := range members {
			if b.nodes[o] = node; o.Terminating() && undeleted >= 0 {
				b.triggers[o] = []*object.Object{members[undeleted]}
			}
		}
	}
}

// release gives a release, and adds it to the graph if it is not there yet.
func (b *builder) release(id ident.Release) *release {
	if rel := b.releases[id]; rel != nil {
		return rel
	}
	rel := &release{Release: &Release{ID: id, LeftRunning: b.IsLeftRunning(id)}, stored: b.m.Releases[id], atRisk: b.volumeAtRisk(id)}
	b.releases[id] = rel
	if id == ident.Cluster {
		return rel
	}
	rel.Chart, rel.Records = rel.stored.Chart, len(rel.stored.Records)
	rel.start, rel.resources, rel.records, rel.done = b.graph.Marker(), b.graph.Marker(), b.graph.Marker(), b.graph.Marker()
	rel.preDelete = b.hookNode(rel, helm.PreDelete, workflow.PreDeleteHooks)
	rel.postDelete = b.hookNode(rel, helm.PostDelete, workflow.PostDeleteHooks)
	chain := []order.Node{b.prepared, rel.start, rel.preDelete, rel.resources, rel.postDelete, rel.records, rel.done}
	rel.cleared = rel.postDelete
	if rel.LeftRunning { // nothing waits for its records, which go last of all
		rel.cleared = rel.done
		chain = []order.Node{b.prepared, rel.start, rel.preDelete, rel.resources, rel.postDelete, rel.done}
	}
	for i, node := range chain[1:] {
		b.graph.Link(chain[i], node, structure)
	}
	return rel
}

func (b *builder) releaseOf(o *object.Object) *release {
	if !b.Goes(o) {
		return b.release(ident.Cluster)
	}
	return b.releases[b.Decisions[o].Release]
}

func (b *builder) leftRunning() []*release {
	return lists.Only(b.byName, func(rel *release) bool { return rel.LeftRunning })
}

func (b *builder) addChore(chore task) order.Node {
	chore.node = b.graph.Task()
	b.chores, b.tasks[chore.node] = append(b.chores, chore), chore
	return chore.node
}

// addStep adds a chore that is one step, and that belongs to no release.
func (b *builder) addStep(step Step) order.Node {
	return b.addChore(task{release: b.release(ident.Cluster), phase: workflow.Strays, steps: []Step{step}})
}

// addWait adds a chore that is only to wait.
func (b *builder) addWait(rel *release, w Wait) order.Node {
	return b.addChore(task{release: rel, phase: workflow.Pending, waits: []Wait{w}})
}

func (b *builder) all() bool { return b.Settings.Scope == settings.ScopeAll }

func (b *builder) warn(id ident.Release, o *object.Object, text string) {
	b.notes = append(b.notes, warning(id, o, text))
}

func warning(id ident.Release, o *object.Object, text string) report.Note {
	n := report.Note{Kind: report.Warning, Release: id.OrNone(), Text: text}
	if o != nil {
		n.Object = o.ID.String()
	}
	return n
}
