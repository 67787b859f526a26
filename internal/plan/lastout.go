package plan

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// maxLinger keeps a long sync interval from using up the teardown's time.
const maxLinger = 10 * time.Minute

// capacity lists those of Karpenter's NodePools, NodeClaims and Nodes that go.
func (b *builder) capacity() []*object.Object {
	return lists.Only(b.m.OfKind(controllers.NodePool, controllers.NodeClaim, object.Node), b.Goes)
}

func (b *builder) drain() *group { return b.group("drain", b.capacity) }

// drainLast has Karpenter's nodes go after all that may need a node: pods, hooks, and the controllers of other objects.
// The webhooks and APIServices that the drain would take down go just before it.
func drainLast(b *builder) {
	capacity, drain := b.capacity(), b.drain()
	if len(capacity) == 0 {
		return
	}
	why := because(lastOutTier, order.LastOut, "any pod or controller may run on the nodes of %s", capacity[0].ID)
	why.podsOnly = true
	b.draining = slices.ContainsFunc(capacity, func(o *object.Object) bool { // Karpenter's own removal of a node or two does not count
		return len(b.triggersOf(o)) == 0 && !slices.ContainsFunc(b.m.Owners(o), b.DeleteIsDue) && !o.Is(object.Node)
	})
	last := *drain
	last.node = b.graph.Fan(append(b.evictedRegistrations(), drain.node))
	for _, o := range b.going {
		switch rel := b.releaseOf(o); {
		case b.isKarpenters(o), b.Why(o) == policy.Evicted:
		case b.m.RoleOfPods(o) >= controllers.Autoscaler:
		case rel.ID == ident.Cluster, o.Is(object.RunsPods...), slices.ContainsFunc(b.m.Needs(o), (*graph.Need).IsForWorkloads):
			b.before(b.removal(o), &last, why)
		}
	}
	for _, rel := range b.byName {
		if b.m.RoleOf(rel.ID) >= controllers.Autoscaler && !rel.LeftRunning || slices.Contains(drain.releases, rel) {
			continue
		}
		b.link(rel.cleared, last.node, lastOutReleaseTier, why)
		for _, to := range drain.releases {
			if !rel.LeftRunning { // its pods stay, so the plan would give a false reason
				b.edge(task{release: rel}, to, why)
			}
		}
	}
}

// evictedRegistrations has those go before the drain, and lists their nodes. One that a running operator puts back does not hold the drain.
func (b *builder) evictedRegistrations() (nodes []order.Node) {
	for _, o := range b.m.OfKind(object.Registrations...) {
		if b.Why(o) != policy.Evicted {
			continue
		}
		nodes = append(nodes, b.nodes[o])
		if !b.Resisting.Has(o.ID) {
			b.sequence(b.nodes[o], b.drain().node, lastOutTier, "the drain evicts the pods that its %s calls", o.ID)
		}
	}
	return nodes
}

func (b *builder) isKarpenters(o *object.Object) bool {
	return o.Is(object.Node) || b.m.Profile(o).By(controllers.Karpenter)
}

var lastOutReasons = map[controllers.Role]string{
	controllers.Autoscaler: "manages nodes, on which any pod or controller may run",
	controllers.ClusterDNS: "is the cluster's DNS",
	controllers.Network:    "is the cluster's network",
}

// infrastructureLast has Karpenter, then the cluster's DNS, and then its network go after everything else.
func infrastructureLast(b *builder) {
	for _, late := range b.byName {
		role := b.m.RoleOf(late.ID)
		if role < controllers.Autoscaler || late.LeftRunning {
			continue
		}
		why := because(lastOutReleaseTier, order.LastOut, "%s %s", late.ID, lastOutReasons[role])
		for _, rel := range b.byName {
			if b.m.RoleOf(rel.ID) < role {
				b.edge(task{release: rel}, late, why)
			}
		}
		for _, o := range b.going {
			if b.releaseOf(o).ID == ident.Cluster {
				b.link(b.nodes[o], late.start, lastOutReleaseTier, why)
			}
		}
	}
}

// outliveHosts keeps external-dns running for one sync after the last object that it may keep a record for. If it
// is no release of ours and the whole cluster goes, the teardown itself waits for that sync.
func outliveHosts(b *builder) {
	hosts := lists.Only(b.going, controllers.NamesHost)
	b.hostsGoing = len(hosts) > 0
	for _, w := range b.m.Workloads() {
		if !w.DeletesDNSRecords() || w.Terminating() {
			continue
		}
		endsWithCluster := b.all() && w.Pod.Ready > 0
		if b.Goes(w.Object) || endsWithCluster {
			b.linger(w, hosts)
		}
	}
}

func (b *builder) linger(w *graph.Workload, hosts []*object.Object) {
	since := b.HostsSeen
	if len(hosts) > 0 {
		since = b.Now
	} else if since.IsZero() && b.Goes(w.Object) {
		since = b.Started // an earlier attempt may have removed the last one a moment before
	}
	until := since.Add(min(w.SyncInterval, maxLinger))
	if !b.Now.Before(until) {
		return
	}
	rel, running := b.releaseOf(w.Object), b.running(w)
	sync := b.addWait(rel, Wait{What: "the next sync of external-dns, which removes DNS records", Until: until})
	b.graph.Link(sync, running.node, lastOutTier)
	b.graph.Link(sync, b.drain().node, lastOutTier)
	for _, host := range hosts {
		b.graph.Link(b.nodes[host], sync, lastOutTier)
		b.before(b.removal(host), running, because(lastOutTier, order.LastOut, "%s removes the DNS records of %s", b.m.Name(w), host.ID))
	}
	if rel.ID != ident.Cluster {
		b.graph.Link(sync, rel.start, lastOutReleaseTier)
	}
}
