package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Evicted lists the pods that Karpenter has to evict: those that stay, on the nodes that go. A DaemonSet's pods are not evicted.
func Evicted(m *graph.Model, r *Result) []*object.Object {
	if !slices.ContainsFunc(m.OfKind(object.Node), r.Goes) {
		return nil
	}
	return slices.DeleteFunc(m.OfKind(object.Pod), func(pod *object.Object) bool {
		if pod.Terminating() || pod.Pod.Outcome != "" {
			return true
		}
		if r.Goes(pod) || !r.Goes(NodeOf(m, pod)) {
			return true
		}
		return slices.ContainsFunc(pod.Owners, func(owner object.OwnerReference) bool { return owner.ID.Kind == object.DaemonSet })
	})
}

// NodeOf is the node that a pod is bound to, or nil.
func NodeOf(m *graph.Model, pod *object.Object) *object.Object {
	return m.Find(object.Node.Object("", pod.Pod.Node))
}

// clearDrain removes the disruption budgets, and the pods that may not be disrupted, that would stall the drain
// of the last nodes. When the whole cluster goes, evicted pods have nowhere to move to.
func clearDrain(d *decider) {
	if !d.all() {
		return
	}
	evicted, byNamespace := Evicted(d.m, d.Result), map[string][]*object.Object{}
	for _, pod := range evicted {
		byNamespace[pod.ID.Namespace] = append(byNamespace[pod.ID.Namespace], pod)
	}
	for _, budget := range d.m.OfKind(object.PDB) {
		if budget.Selector != nil && slices.ContainsFunc(byNamespace[budget.ID.Namespace], func(pod *object.Object) bool {
			return budget.Selector.Matches(labels.Set(pod.Labels))
		}) {
			d.removeFromDrain(budget)
		}
	}
	for _, pod := range evicted {
		if controllers.MayNotBeDisrupted(pod) && !d.wouldBeReplacedInPlace(pod) {
			d.removeFromDrain(pod)
		}
	}
}

// wouldBeReplacedInPlace reports whether an owner put a pod on a node after that node's NodeClaim was deleted, and
// Karpenter has yet to begin the drain. Until it does the node takes new pods, so each delete would only bring another.
func (d *decider) wouldBeReplacedInPlace(pod *object.Object) bool {
	node := NodeOf(d.m, pod)
	if len(pod.Owners) == 0 || node.Terminating() {
		return false
	}
	return slices.ContainsFunc(d.m.Ancestors(node), func(a *object.Object) bool { return a.Terminating() && !pod.Created.Before(a.DeletedAt) })
}

// removeFromDrain overrules our own reasons to keep an object, but not the user's, nor EKS's.
func (d *decider) removeFromDrain(o *object.Object) {
	if d.Goes(o) || o.ByEKS || d.keptByUser(o) {
		return
	}
	d.overrule(o)
	d.remove(o, ident.Cluster, Reason{Code: StallsDrain})
}
