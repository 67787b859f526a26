package graph

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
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
	// periodic lists the CronJobs. They keep no pod running, so they are in none of the other lists.
	periodic []*Workload
	// parts caches the ClusterRoles that each aggregated one is made of.
	parts map[*object.Object][]*object.Object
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
		parts: map[*object.Object][]*object.Object{},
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
	for _, o := range m.OfKind(object.Deployment, object.StatefulSet, object.DaemonSet, object.Pod, object.CronJob) {
		if o.Is(object.Pod) && !m.standsAlone(o) {
			continue
		}
		w := m.newWorkload(o, slices.Concat(bindings[o.Pod.Account], bindings[object.ServiceAccount.Object(o.ID.Namespace, "")]))
		if o.Is(object.CronJob) {
			m.periodic = append(m.periodic, w)
		} else {
			m.addWorkload(w)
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

func (m *Model) newWorkload(o *object.Object, bindings []*object.Object) *Workload {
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
	return w
}

func (m *Model) addWorkload(w *Workload) {
	o := w.Object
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
