package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// May reports whether the workload is granted any of the verbs on a resource, anywhere.
func (w *Workload) May(group, resource string, verbs ...string) bool {
	return slices.ContainsFunc(w.grants, func(g grant) bool { return g.Covers(group, resource, verbs...) })
}

// MayByName is May, where the grant names the resource and has no wildcard for it.
func (w *Workload) MayByName(group, resource string, verbs ...string) bool {
	return slices.ContainsFunc(w.grants, func(g grant) bool {
		return slices.Contains(g.Resources, resource) && g.Covers(group, resource, verbs...)
	})
}

// ReachOutside says how a workload could act outside the cluster, or destroy a volume. It is worded to
// follow the workload's name, and is empty if it could not.
func (m *Model) ReachOutside(w *Workload) string {
	if w.reach == nil {
		w.reach = new(m.findReach(w))
	}
	return *w.reach
}

func (m *Model) findReach(w *Workload) string {
	may := func(resource string, verbs ...string) bool {
		return w.May("", resource, verbs...) || slices.ContainsFunc(m.forAll, func(r object.Rule) bool { return r.Covers("", resource, verbs...) })
	}
	switch {
	case m.hasAWSIdentity(w):
		return "has an AWS identity"
	case may("secrets", "get", "list", "watch"):
		return "may read Secrets"
	case slices.Contains(w.Pod.InlineDrivers, "secrets-store.csi.k8s.io"):
		return "mounts secrets from outside the cluster"
	case slices.ContainsFunc(w.Pod.Mounts, func(id ident.Object) bool { return id.Kind == object.Secret }):
		return "mounts a Secret"
	case may("persistentvolumeclaims", "delete", "deletecollection"):
		return "may delete claims"
	case slices.ContainsFunc(object.Passive, func(kind ident.Kind) bool { return m.GapFor(kind) != nil }):
		return "has permissions that could not be read"
	}
	return ""
}

func (m *Model) hasAWSIdentity(w *Workload) bool {
	if account := m.byID[w.Pod.Account]; account != nil && account.HasAnnotation("eks.amazonaws.com/role-arn") {
		return true
	}
	// EKS Pod Identity shows only in the pods, which are one or two owners down.
	family := append([]*object.Object{w.Object}, m.children[w.Object]...)
	for _, child := range m.children[w.Object] {
		family = append(family, m.children[child]...)
	}
	return slices.ContainsFunc(family, func(o *object.Object) bool { return o.Pod.AWSIdentity })
}

// PeriodicUpdaters lists the CronJobs that are granted a kind's update by name.
func (m *Model) PeriodicUpdaters(kind ident.Kind) []*Workload {
	return slices.DeleteFunc(slices.Clone(m.periodic), func(w *Workload) bool { return !w.MayByName(kind.Group, m.Resources[kind].Plural, "update", "patch") })
}

// RoleParts lists the ClusterRoles from which a workload's aggregated roles have the right to update a kind.
func (m *Model) RoleParts(w *Workload, kind ident.Kind) (found []*object.Object) {
	mayUpdate := func(r object.Rule) bool { return r.Covers(kind.Group, m.Resources[kind].Plural, "update", "patch") }
	for _, role := range w.Support {
		for _, part := range m.partsOf(role) {
			if slices.ContainsFunc(part.Rules, mayUpdate) {
				found = append(found, part)
			}
		}
	}
	return found
}

func (m *Model) partsOf(role *object.Object) []*object.Object {
	if _, known := m.parts[role]; !known && len(role.Aggregates) > 0 {
		m.parts[role] = slices.DeleteFunc(slices.Clone(m.byKind[object.ClusterRole]), func(part *object.Object) bool {
			return !slices.ContainsFunc(role.Aggregates, func(s labels.Selector) bool { return s.Matches(labels.Set(part.Labels)) })
		})
	}
	return m.parts[role]
}
