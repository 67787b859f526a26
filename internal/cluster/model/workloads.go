package model

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Workload is something that keeps pods running, and so may be a controller.
type Workload struct {
	*object.Object
	// Runs lists the known controllers that it runs.
	Runs []*controllers.Controller
	// Support is what its pods need in order to work: its ServiceAccount, its roles and bindings, and what it mounts.
	Support []*object.Object

	grants []grant
	// reach caches ReachOutside.
	reach *string
}

// grant is an RBAC rule that applies in one namespace, or in all if that is empty.
type grant struct {
	object.Rule
	namespace string
}

type workloads struct {
	all         []*Workload
	byRelease   map[ident.Release][]*Workload
	inNamespace map[string][]*Workload
	// privileged lists the workloads that have a grant.
	privileged []*Workload
	// forAll holds the rules that every ServiceAccount is granted. They say nothing of which workload is a controller.
	forAll []object.Rule
	// shippers maps a CRD's name to the releases that hold it or have it in their crds/ folder.
	shippers map[string][]ident.Release
	groups   map[ident.Release][]string
	servers  map[serverKey]Servers
	updaters map[ident.Kind]*updaters
	// runners lists the workloads that run each known controller.
	runners map[*controllers.Controller][]*Workload
}

func (m *Model) indexWorkloads() {
	m.workloads = workloads{
		byRelease: map[ident.Release][]*Workload{}, inNamespace: map[string][]*Workload{},
		shippers: map[string][]ident.Release{}, groups: map[ident.Release][]string{}, servers: map[serverKey]Servers{},
		updaters: map[ident.Kind]*updaters{}, runners: map[*controllers.Controller][]*Workload{},
	}
	bindings := map[ident.Object][]*object.Object{}
	for _, binding := range m.OfKind(object.RoleBinding, object.ClusterRoleBinding) {
		for _, account := range binding.Accounts {
			bindings[account] = append(bindings[account], binding)
		}
	}
	for _, binding := range bindings[object.ServiceAccount.Object("", "")] {
		if role := m.byID[binding.Role]; role != nil {
			m.forAll = append(m.forAll, role.Rules...)
		}
	}
	for _, o := range m.OfKind(object.Deployment, object.StatefulSet, object.DaemonSet, object.Pod) {
		if !o.Is(object.Pod) || m.standsAlone(o) {
			m.addWorkload(o, slices.Concat(bindings[o.Pod.Account], bindings[object.ServiceAccount.Object(o.ID.Namespace, "")]))
		}
	}
	for _, id := range m.ReleaseIDs() {
		for _, name := range m.Releases[id].CRDs {
			m.ship(id, name)
		}
	}
	for _, crd := range m.byKind[object.CRD] {
		m.ship(m.holder[crd], crd.ID.Name)
	}
}

// standsAlone reports whether a pod still runs, and neither a built-in workload nor a hook made it.
func (m *Model) standsAlone(pod *object.Object) bool {
	if slices.ContainsFunc(pod.Owners, m.standsForPods) {
		return false
	}
	return pod.Pod.Outcome == "" && m.hookOf[pod] == ""
}

// standsForPods is false for a ReplicaSet that no Deployment made, such as that of an Argo Rollout.
func (m *Model) standsForPods(owner object.OwnerReference) bool {
	if set := m.byUID[owner.UID]; set != nil && set.Is(object.ReplicaSet) {
		return slices.ContainsFunc(set.Owners, func(above object.OwnerReference) bool { return above.ID.Kind == object.Deployment })
	}
	return object.BuiltIn(owner.ID.Kind)
}

func (m *Model) addWorkload(o *object.Object, bindings []*object.Object) {
	var chart string
	if id := m.holder[o]; id != "" {
		chart = m.Releases[id].Chart
	}
	w := &Workload{Object: o, Runs: controllers.Recognise(o, chart)}
	for _, id := range append([]ident.Object{o.Pod.Account}, o.Pod.Mounts...) {
		if needed := m.byID[id]; needed != nil {
			w.Support = append(w.Support, needed)
		}
	}
	for _, binding := range bindings {
		if role := m.byID[binding.Role]; role != nil {
			w.Support = append(w.Support, binding, role)
			for _, rule := range role.Rules {
				w.grants = append(w.grants, grant{rule, binding.ID.Namespace})
			}
		}
	}
	m.all = append(m.all, w)
	m.byRelease[m.home[o]] = append(m.byRelease[m.home[o]], w)
	m.inNamespace[o.ID.Namespace] = append(m.inNamespace[o.ID.Namespace], w)
	if len(w.grants) > 0 {
		m.privileged = append(m.privileged, w)
	}
	for _, c := range w.Runs {
		m.runners[c] = append(m.runners[c], w)
	}
}

func (m *Model) ship(id ident.Release, crd string) {
	if id == "" || slices.Contains(m.shippers[crd], id) {
		return
	}
	m.shippers[crd] = append(m.shippers[crd], id)
	if _, group, _ := strings.Cut(crd, "."); !slices.Contains(m.groups[id], group) {
		m.groups[id] = append(m.groups[id], group)
	}
}

// Workloads lists every workload.
func (m *Model) Workloads() []*Workload { return m.all }

// WorkloadsOf lists the workloads that a release holds, or that its objects own.
func (m *Model) WorkloadsOf(id ident.Release) []*Workload { return m.byRelease[id] }

// Shippers lists the releases that ship a kind's CRD.
func (m *Model) Shippers(kind ident.Kind) []ident.Release {
	return m.shippers[m.Resources[kind].CRDName()]
}

// Role is the latest role of any controller that the workload runs.
func (w *Workload) Role() controllers.Role {
	role := controllers.Ordinary
	for _, c := range w.Runs {
		role = max(role, c.Role)
	}
	return role
}

// RoleOf is the latest role of any of a release's workloads.
func (m *Model) RoleOf(id ident.Release) controllers.Role {
	role := controllers.Ordinary
	for _, w := range m.byRelease[id] {
		role = max(role, w.Role())
	}
	return role
}

// Behind lists the workloads whose pods a Service selects.
func (m *Model) Behind(service *object.Object) []*Workload {
	if service.Selector == nil {
		return nil
	}
	var selected []*Workload
	for _, w := range m.inNamespace[service.ID.Namespace] {
		if service.Selector.Matches(labels.Set(w.Pod.Labels)) {
			selected = append(selected, w)
		}
	}
	return selected
}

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
