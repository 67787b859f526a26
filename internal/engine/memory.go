package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/mirror"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// memory is workflow.Memory in a form that is quick to use, and what else is worth keeping while one process goes on.
type memory struct {
	// run and rounds say which state it belongs to.
	run    string
	rounds int

	kept        sets.Set[string]
	descendants map[types.UID]graph.Descendant
	releases    []ident.Release
	edges       []order.Edge
	attempts    map[ident.Object]*attempt
	// volumes holds, by object, what to report about each volume once it has gone. The state has room for only some.
	volumes map[string]report.Note
	// goingVolumes names those of them that the latest plan deletes.
	goingVolumes sets.Set[string]
	// takenOver is set until this process has first looked at the strays. It does not know which another has tried.
	takenOver bool
}

// attempt is how the steps on one object have fared.
type attempt struct {
	// done counts the successes of each verb. A second one means that something undid the first.
	done map[plan.Verb]int
	// failures counts the failures in a row, and cause is the last one's.
	failures int
	cause    *report.Cause
	// final is set if that failure will not pass.
	final bool
	// inherited is set if another process may have tried the step already.
	inherited bool
	// notBefore is when the next step may be sent.
	notBefore time.Time
}

// recall makes the engine's memory that of a state. If another process has worked on that state meanwhile, this
// one's mirror has missed its writes.
func (e *Engine) recall(s *workflow.State) {
	if e.memory != nil && e.memory.run == s.Target.Run && e.memory.rounds == s.Rounds {
		return
	}
	if e.memory != nil {
		e.Close()
	}
	mem := &memory{
		run: s.Target.Run, rounds: s.Rounds, kept: sets.New(strings.Fields(s.Memory.Kept)...),
		descendants: map[types.UID]graph.Descendant{}, attempts: map[ident.Object]*attempt{},
		volumes: map[string]report.Note{}, takenOver: true,
	}
	mem.addVolumes(s.Memory.Volumes)
	for ownerless, lists := range map[bool]map[ident.Release][]string{false: s.Memory.Descendants, true: s.Memory.Ownerless} {
		for id, uids := range lists {
			for _, uid := range uids {
				mem.addDescendant(types.UID(uid), graph.Descendant{Release: id, Ownerless: ownerless})
			}
		}
	}
	for exact, returns := range s.Memory.Returns {
		if id, err := ident.ParseObject(exact); err == nil {
			mem.attemptOn(id).done[plan.Delete] = returns + 1
		}
	}
	for _, r := range s.Releases {
		mem.releases = append(mem.releases, r.ID)
		for _, earlier := range r.After {
			if earlier != ident.Cluster {
				mem.edges = append(mem.edges, order.Edge{From: earlier, To: r.ID, Strength: order.Finalizer, Reason: "this teardown's plan said so"})
			}
		}
	}
	e.memory = mem
}

func (mem *memory) addDescendant(uid types.UID, d graph.Descendant) {
	d.Ownerless = d.Ownerless || mem.descendants[uid].Ownerless
	mem.descendants[uid] = d
}

func (mem *memory) addVolumes(notes []report.Note) {
	for _, n := range notes {
		mem.volumes[n.Object] = n
	}
}

func (mem *memory) attemptOn(id ident.Object) *attempt {
	if mem.attempts[id] == nil {
		mem.attempts[id] = &attempt{done: map[plan.Verb]int{}}
	}
	return mem.attempts[id]
}

func (e *Engine) request(s *workflow.State) plan.Request {
	t := s.Target
	r := plan.Request{
		Request: policy.Request{
			Settings: t.Settings, Overrides: t.Overrides, Declared: e.Declared, KeepInstalledBefore: t.KeepInstalledBefore,
			KeptEarlier: e.memory.kept, Refused: sets.New(s.Memory.Refused...), Now: time.Now(),
		},
		Run: t.Run, Started: t.Started, Deadline: t.Deadline,
		Earlier: e.memory.edges, AwaitedEarlier: s.Memory.Awaited, HoldLoadBalancers: s.Cloud.AcceleratorPending,
		Resisting: sets.New[ident.Object](), Failing: sets.New[ident.Object](),
	}
	for id, a := range e.memory.attempts {
		if a.cause != nil && (a.final || a.failures > 1) || a.done[plan.Delete] > 1 {
			r.Resisting.Insert(id)
		}
		if a.cause != nil && (a.final || a.failures >= refusedAfter) {
			r.Failing.Insert(id)
		}
	}
	if s.Memory.HostsThere {
		r.HostsSeen = r.Now
	} else if s.Memory.HostsSeen != 0 {
		r.HostsSeen = t.Time(s.Memory.HostsSeen)
	}
	if s.Memory.QuiesceEnds != 0 {
		r.QuiesceEnds = t.Time(s.Memory.QuiesceEnds)
	}
	return r
}

// learn takes from a plan what a later one could not see.
func (mem *memory) learn(s *workflow.State, p plan.Plan) {
	for uid, d := range p.Leaving {
		mem.addDescendant(uid, d)
	}
	s.Memory.Awaited = p.Awaited()
	mem.addVolumes(p.Volumes())
	if p.HostsGoing || s.Memory.HostsThere {
		s.Memory.HostsSeen = s.Target.Offset(time.Now())
	}
	s.Memory.HostsThere = p.HostsGoing
	if recordsUnread(p.Model()) {
		return // for now more is kept than will be
	}
	for _, o := range p.Model().OfKind(object.PVC, object.Namespace, object.CRD) {
		if p.Decisions().KeptForNow(o) && p.WouldMatter(o) {
			mem.kept.Insert(policy.Fingerprint(o))
		}
	}
}

func recordsUnread(m *graph.Model) bool {
	for _, stored := range m.Stored {
		if errors.Is(stored.Err, mirror.ErrUnread) {
			return true
		}
	}
	return false
}

// save writes to the state what another process would need in order to carry on.
func (mem *memory) save(s *workflow.State, p plan.Plan) {
	mem.rounds = s.Rounds
	s.Memory.Kept = strings.Join(sets.List(mem.kept), " ")
	s.Memory.Returns = map[string]int{}
	for id, a := range mem.attempts {
		if returns := a.done[plan.Delete] - 1; returns > 0 {
			s.Memory.Returns[id.Exact()] = returns
		}
	}
	s.Memory.Descendants, s.Memory.Ownerless = mem.unjournaled(p.Model())

	after := map[ident.Release][]ident.Release{}
	for _, edge := range order.Reduce(p.Edges) {
		after[edge.To] = append(after[edge.To], edge.From)
	}
	for _, r := range p.Releases {
		if r.HeldBy != "" && !slices.Contains(after[r.ID], r.HeldBy) {
			after[r.ID] = append(after[r.ID], r.HeldBy)
		}
	}
	mem.releases = nil
	for i := range s.Releases {
		s.Releases[i].After = after[s.Releases[i].ID]
		mem.releases = append(mem.releases, s.Releases[i].ID)
	}
}

// unjournaled lists the remembered UIDs that some object still refers to, and that no journal holds.
func (mem *memory) unjournaled(m *graph.Model) (owned, ownerless map[ident.Release][]string) {
	needed := sets.New[types.UID]()
	for _, o := range m.Objects {
		needed.Insert(o.UID, o.Storage.BoundUID)
		for _, owner := range o.Owners {
			needed.Insert(owner.UID)
		}
	}
	for _, r := range m.Releases {
		for uid, goesAlone := range r.Journal.Descendants {
			if goesAlone || !mem.descendants[uid].Ownerless {
				needed.Delete(uid)
			}
		}
	}
	lists := map[bool]map[ident.Release][]string{false: {}, true: {}}
	for _, uid := range slices.Sorted(maps.Keys(mem.descendants)) {
		if d := mem.descendants[uid]; needed.Has(uid) {
			lists[d.Ownerless][d.Release] = append(lists[d.Ownerless][d.Release], string(uid))
		}
	}
	return lists[false], lists[true]
}
