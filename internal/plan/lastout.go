package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// maxLinger keeps a long sync interval from using up the teardown's time.
const maxLinger = 10 * time.Minute

var podKinds = []ident.Kind{object.Pod, object.Deployment, object.StatefulSet, object.DaemonSet, object.Job, object.CronJob}

// capacity lists those of Karpenter's NodePools, NodeClaims and Nodes that go.
func (b *builder) capacity() []*object.Object {
	return slices.DeleteFunc(b.m.OfKind(controllers.NodePool, controllers.NodeClaim, object.Node), func(o *object.Object) bool { return !b.Goes(o) })
}

func (b *builder) drain() *group { return b.group("drain", b.capacity) }

// draining reports whether the last drain has begun. Karpenter's own removal of a node or two is not that.
func (b *builder) draining() bool {
	return slices.ContainsFunc(b.capacity(), func(o *object.Object) bool {
		return len(b.triggersOf(o)) == 0 && !slices.ContainsFunc(b.m.Owners(o), b.toBeDeleted) && !o.Is(object.Node)
	})
}

// drainLast has Karpenter's nodes go after all that may need a node: pods, hooks, and the controllers of other objects.
func drainLast(b *builder) {
	capacity, drain := b.capacity(), b.drain()
	if len(capacity) == 0 {
		return
	}
	why := reason{lastOutTier, order.LastOut, func() string { return "its pods may run on the nodes of " + capacity[0].ID.String() }}
	draining := b.draining()
	for _, o := range b.going {
		switch u := b.unitOf(o); {
		case b.Decisions[o].Reason.Code == policy.StallsDrain:
			if !draining { // until then it protects what runs
				b.graph.Link(b.nodes[capacity[0]], b.nodes[o], structure)
			}
		case b.isKarpenters(o), b.m.RoleOf(u.ID) >= controllers.Autoscaler:
		case u.ID == ident.Cluster, o.Is(podKinds...):
			b.need(o, drain, why)
		}
	}
	for _, u := range b.releases() {
		if b.m.RoleOf(u.ID) < controllers.Autoscaler && !slices.Contains(drain.units, u) {
			b.graph.Link(u.done, drain.node, lastOutReleaseTier)
			for _, to := range drain.units {
				b.edge(u, to, reason{strength: order.LastOut, text: why.text})
			}
		}
	}
	b.detachBeforeDrivers(capacity)
}

func (b *builder) isKarpenters(o *object.Object) bool {
	return o.Is(object.Node) || slices.ContainsFunc(b.m.Traits(o).Demands, func(d controllers.Demand) bool { return d.Controller == controllers.Karpenter })
}

// detachBeforeDrivers keeps the drivers of evicted pods' volumes until the drain is over. Karpenter waits for those to be detached.
func (b *builder) detachBeforeDrivers(capacity []*object.Object) {
	seen := map[string]bool{}
	for _, pod := range policy.Evicted(b.m, b.Result) {
		for _, driver := range b.m.DriversUsedBy(pod) {
			if seen[driver] {
				continue
			}
			seen[driver] = true
			for _, o := range capacity {
				b.needDriver(o, driver, func() string { return "draining its nodes detaches a volume of " + pod.ID.String() })
			}
		}
	}
}

// budgetsInTheWay finds the disruption budgets of releases that outlive the last drain, if they would stall it.
// These go ahead of the rest of their release.
func (b *builder) budgetsInTheWay() map[*object.Object]bool {
	budgets := map[*object.Object]bool{}
	if !b.all() || !b.draining() {
		return budgets
	}
	drained := slices.DeleteFunc(b.m.OfKind(object.Pod), func(pod *object.Object) bool { return !b.Goes(policy.NodeOf(b.m, pod)) })
	for _, budget := range b.m.OfKind(object.PDB) {
		budgets[budget] = b.toBeDeleted(budget) && budget.Selector != nil && slices.ContainsFunc(drained, func(pod *object.Object) bool {
			return pod.ID.Namespace == budget.ID.Namespace && budget.Selector.Matches(labels.Set(pod.Labels))
		})
	}
	return budgets
}

var lastOutReasons = map[controllers.Role]string{
	controllers.Autoscaler: "its pods may run on nodes that %s manages",
	controllers.ClusterDNS: "%s is the cluster's DNS",
	controllers.Network:    "%s is the cluster's network",
}

// infrastructureLast has Karpenter, then the cluster's DNS, and then its network go after everything else.
func infrastructureLast(b *builder) {
	releases := b.releases()
	for _, late := range releases {
		role := b.m.RoleOf(late.ID)
		if role < controllers.Autoscaler {
			continue
		}
		why := reason{strength: order.LastOut, text: func() string { return fmt.Sprintf(lastOutReasons[role], late.ID) }}
		for _, u := range releases {
			if b.m.RoleOf(u.ID) < role {
				b.edge(u, late, why)
			}
		}
		for _, o := range b.going {
			if b.unitOf(o).ID == ident.Cluster {
				b.graph.Link(b.nodes[o], late.start, lastOutReleaseTier)
				b.edge(b.unitOf(o), late, why)
			}
		}
	}
}

// outliveHosts keeps external-dns running for one sync after the last object that it may keep a record for. If it
// is no release of ours and the whole cluster goes, the teardown itself waits for that sync.
func outliveHosts(b *builder) {
	hosts := slices.DeleteFunc(slices.Clone(b.going), func(o *object.Object) bool { return !controllers.NamesHost(o) })
	b.hostsGoing = len(hosts) > 0
	for _, w := range b.m.Workloads() {
		if w.Role() != controllers.DNSSync || w.SyncInterval == 0 || w.Terminating() {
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
	u, running := b.unitOf(w.Object), b.running(w)
	sync := b.addWait(u, Wait{What: "the next sync of external-dns, which removes DNS records", Until: until})
	b.graph.Link(sync, running.node, lastOutTier)
	b.graph.Link(sync, b.drain().node, lastOutTier)
	for _, host := range hosts {
		b.graph.Link(b.nodes[host], sync, lastOutTier)
		b.need(host, running, reason{lastOutTier, order.LastOut, func() string { return fmt.Sprintf("%s removes the DNS records of %s", b.m.Name(w), host.ID) }})
	}
	if u.ID != ident.Cluster {
		b.graph.Link(sync, u.start, lastOutReleaseTier)
	}
}
