package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// findWhatMustGo finds what would outlive a whole cluster in AWS, or would stall its last drain.
// Only the user's own choice keeps such an object.
func (s *scope) findWhatMustGo() map[*object.Object]Code {
	found := map[*object.Object]Code{}
	if !s.all() {
		return found
	}
	hosts := DeletesDNSRecords(s.m)
	for _, o := range s.m.Objects {
		switch profile := s.m.Profile(o); {
		case o.ID == apiService, profile.Follows:
		case profile.LoadBalancer, o.Is(object.Gateway):
			found[o] = LoadBalancer
		case hosts && controllers.NamesHost(o):
			found[o] = HostName
		case s.isCapacity(o):
			found[o] = Capacity
		}
	}
	for _, o := range s.m.OfKind(object.Registrations...) {
		if slices.ContainsFunc(o.Backends, func(b object.Backend) bool { return b.FailsClosed && s.losesAllPods(b.Service, found) }) {
			found[o] = Evicted
		}
	}
	return found
}

// DeletesDNSRecords reports whether an external-dns runs with a policy that deletes records.
func DeletesDNSRecords(m *graph.Model) bool {
	return slices.ContainsFunc(m.Workloads(), (*graph.Workload).DeletesDNSRecords)
}

// isCapacity reports whether an object is a NodePool, a NodeClaim or a Node of a Karpenter that goes with the cluster.
func (s *scope) isCapacity(o *object.Object) bool {
	if o.Is(object.Node) {
		return slices.ContainsFunc(s.m.Owners(o), func(owner *object.Object) bool { return owner.Is(controllers.NodeClaim) && s.isCapacity(owner) })
	}
	if !o.Is(controllers.NodePool, controllers.NodeClaim) || slices.ContainsFunc(s.m.Ancestors(o), func(a *object.Object) bool { return a.RunByEKS }) {
		return false
	}
	karpenter, _ := s.m.Controllers(o, controllers.Match{Controller: controllers.Karpenter})
	return len(karpenter.Workloads) > 0 && lists.Every(karpenter.Workloads, s.goesWithCluster)
}

// losesAllPods reports whether the last drain evicts all the pods of a Service, or has done so. An operator can put its
// webhook configuration back until its last pod has stopped.
func (s *scope) losesAllPods(service ident.Object, mustGo map[*object.Object]Code) bool {
	var pods []*object.Object
	for _, w := range s.m.Serving(service).Workloads {
		pods = append(pods, s.m.Pods(w.Object)...)
	}
	scheduled := lists.Only(pods, func(pod *object.Object) bool { return pod.Pod.Node != "" })
	if len(scheduled) == 0 {
		return len(pods) > 0 && s.noPoolIsLeft()
	}
	return lists.Every(scheduled, func(pod *object.Object) bool {
		node := s.m.NodeOf(pod)
		if node == nil {
			return s.noPoolIsLeft()
		}
		// A chart's NodePool goes even if the user keeps Karpenter.
		return mustGo[node] != "" || node.OwnedBy(controllers.NodeClaim) && s.Selected[s.m.Home(node)]
	})
}

// noPoolIsLeft reports whether the cluster has Karpenter's kinds, and no NodePool from which to make a node.
func (s *scope) noPoolIsLeft() bool {
	listed := s.m.Definition(controllers.NodePool) != nil && s.m.GapFor(controllers.NodePool) == nil
	return listed && len(s.m.OfKind(controllers.NodePool)) == 0
}

// removeWhatMustGo deletes each such object itself, whoever owns it. The admission policy keeps that owner from making it again.
func removeWhatMustGo(d *decider) {
	for _, o := range d.m.Objects {
		code := d.mustGo[o]
		if code == "" || d.Decisions[o] != nil || d.goesWithAnOwner(o) {
			continue
		}
		if code == Evicted && !d.drains() {
			continue
		}
		if d.mayDeleteStrays() || code == Evicted || d.m.Home(o) != "" || o.Terminating() {
			d.remove(o, ident.Cluster, Reason{Code: code})
		}
	}
}

// goesWithAnOwner reports whether the garbage collector takes an object along with another that must go, as a NodeClaim with its NodePool.
func (d *decider) goesWithAnOwner(o *object.Object) bool {
	owners := d.m.Owners(o)
	if len(owners) != 1 || !d.m.Collectable(o) {
		return false
	}
	return d.mustGo[owners[0]] != "" && !slices.Contains(d.m.Ancestors(owners[0]), o)
}

// drains reports whether there is a last drain, or may have been one.
func (d *decider) drains() bool {
	return d.noPoolIsLeft() || slices.ContainsFunc(d.m.OfKind(object.Node), d.Goes)
}
