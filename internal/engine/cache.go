package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// cache is what one process knows beyond workflow.Memory, which has room for only the part that another would need.
type cache struct {
	// run and rounds say which state it belongs to.
	run    string
	rounds int

	descendants map[types.UID]graph.Descendant
	edges       []order.Edge
	attempts    map[ident.Object]*attempt
	// volumes holds, by object, what to report about each volume once it has gone.
	volumes map[string]report.Note
	// inherited holds the strays that another process may have tried. It is nil until this one has looked at them.
	inherited map[ident.Object]bool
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
	// notBefore is when the next step may be sent.
	notBefore time.Time
}

// recall makes the engine's cache that of a state. If another process has worked on that state meanwhile, this
// one's mirror has missed its writes.
func (e *Engine) recall(s *workflow.State) {
	if e.cache != nil && e.cache.run == s.Target.Run && e.cache.rounds == s.Rounds {
		return
	}
	e.Close()
	c := &cache{
		run: s.Target.Run, rounds: s.Rounds,
		descendants: map[types.UID]graph.Descendant{}, attempts: map[ident.Object]*attempt{}, volumes: map[string]report.Note{},
	}
	for _, v := range s.Memory.Volumes {
		c.volumes[v.Object] = v.Note
	}
	for ownerless, byRelease := range map[bool]map[ident.Release][]string{false: s.Memory.Descendants, true: s.Memory.Ownerless} {
		for id, uids := range byRelease {
			for _, uid := range uids {
				c.addDescendant(types.UID(uid), graph.Descendant{Release: id, Ownerless: ownerless})
			}
		}
	}
	for exact, returns := range s.Memory.Returns {
		if id := (ident.Object{}); id.UnmarshalText([]byte(exact)) == nil {
			c.attemptOn(id).done[plan.Delete] = returns + 1
		}
	}
	for _, r := range s.Releases {
		for _, earlier := range r.After {
			if earlier != ident.Cluster {
				c.edges = append(c.edges, order.Edge{From: earlier, To: r.ID, Strength: order.Finalizer, Reason: "this teardown's plan said so"})
			}
		}
	}
	e.cache = c
}

func (c *cache) addDescendant(uid types.UID, d graph.Descendant) {
	d.Ownerless = d.Ownerless || c.descendants[uid].Ownerless
	c.descendants[uid] = d
}

func (c *cache) attemptOn(id ident.Object) *attempt {
	if c.attempts[id] == nil {
		c.attempts[id] = &attempt{done: map[plan.Verb]int{}}
	}
	return c.attempts[id]
}

func (e *Engine) request(s *workflow.State) plan.Request {
	t := s.Target
	r := plan.Request{
		Request: policy.Request{
			Settings: t.Settings, Overrides: t.Overrides, ChartList: e.ChartList, KeepInstalledBefore: t.KeepInstalledBefore,
			Promised: sets.New(strings.Fields(s.Memory.Kept)...), CannotPatch: sets.New(s.Memory.Refused...), Now: time.Now(),
		},
		Run: t.Run, Started: t.Started, FirstLook: t.Time(s.Memory.FirstLook), Deadline: t.Deadline,
		Earlier: e.cache.edges, AwaitedEarlier: s.Memory.Awaited, HoldLoadBalancers: s.Cloud.AcceleratorPending,
		Resisting: sets.New[ident.Object](),
	}
	for id, a := range e.cache.attempts {
		if a.cause != nil && (a.final || a.failures > 1) || a.done[plan.Delete] > 1 {
			r.Resisting.Insert(id)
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

// learn takes from a plan its findings, and what a later one could not see.
func (e *Engine) learn(s *workflow.State, p plan.Plan) {
	e.addFindings(s, p)
	e.cache.edges = p.Edges
	for uid, d := range p.LateOwners {
		e.cache.addDescendant(uid, d)
	}
	for _, n := range p.Volumes() {
		e.cache.volumes[n.Object] = n
	}
	s.Memory.Awaited = p.Awaited()
	if p.HostsGoing || s.Memory.HostsThere {
		s.Memory.HostsSeen = s.Target.Offset(time.Now())
	}
	s.Memory.HostsThere = p.HostsGoing
	s.Memory.Kept = strings.Join(lists.Union(strings.Fields(s.Memory.Kept), p.Promises()), " ")
}

// save writes to the state what another process would need in order to carry on.
func (c *cache) save(s *workflow.State, p plan.Plan) {
	s.Memory.Returns = map[string]int{}
	for id, a := range c.attempts {
		if returns := a.done[plan.Delete] - 1; returns > 0 {
			s.Memory.Returns[id.Exact()] = returns
		}
	}
	s.Memory.Descendants, s.Memory.Ownerless = c.unjournaled(p.Model())

	after := map[ident.Release][]ident.Release{}
	for _, edge := range order.Reduce(p.Edges) {
		after[edge.To] = append(after[edge.To], edge.From)
	}
	for _, r := range p.Releases {
		if r.HeldBy != "" {
			after[r.ID] = lists.Add(after[r.ID], r.HeldBy)
		}
	}
	for i := range s.Releases {
		s.Releases[i].After = after[s.Releases[i].ID]
	}
}

// unjournaled lists the remembered UIDs that some object still refers to, and that no journal holds.
func (c *cache) unjournaled(m *graph.Model) (owned, ownerless map[ident.Release][]string) {
	needed := sets.New[types.UID]()
	for _, o := range m.Objects {
		needed.Insert(o.UID, o.Storage.BoundUID)
		for _, owner := range o.Owners {
			needed.Insert(owner.UID)
		}
	}
	for _, r := range m.Releases {
		for uid, goesAlone := range r.Journal.Descendants {
			if goesAlone || !c.descendants[uid].Ownerless {
				needed.Delete(uid)
			}
		}
	}
	owned, ownerless = map[ident.Release][]string{}, map[ident.Release][]string{}
	for _, uid := range slices.Sorted(maps.Keys(c.descendants)) {
		switch d := c.descendants[uid]; {
		case !needed.Has(uid):
		case d.Ownerless:
			ownerless[d.Release] = append(ownerless[d.Release], string(uid))
		default:
			owned[d.Release] = append(owned[d.Release], string(uid))
		}
	}
	return owned, ownerless
}
