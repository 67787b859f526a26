package graph

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Workload is something that runs pods, and so may be a controller.
type Workload struct {
	*object.Object
	// Runs lists the known controllers that it runs.
	Runs []*controllers.Controller

	// support is what its pods need in order to work: its ServiceAccount, its roles and bindings, and what it mounts.
	support []*object.Object
	// tenants holds, by namespace, the Roles and RoleBindings with which other releases let it into theirs.
	// The empty namespace has them all.
	tenants index[string, *object.Object]
	grants  []grant
}

// grant is an RBAC rule that applies in one namespace, or in all if that is empty.
type grant struct {
	object.Rule
	namespace string
	// forPeople is set for the built-in roles edit and admin, to which many charts add their kinds.
	forPeople bool
}

var rolesForPeople = []ident.Object{object.ClusterRole.Object("", "edit"), object.ClusterRole.Object("", "admin")}

type workloads struct {
	all         []*Workload
	byObject    map[*object.Object]*Workload
	byRelease   index[ident.Release, *Workload]
	inNamespace index[string, *Workload]
	// runners lists the workloads that run each known controller.
	runners index[*controllers.Controller, *Workload]
	// releasesWithCRD maps a CRD's name to the releases that hold it or have it in their crds/ folder.
	releasesWithCRD index[string, ident.Release]
	groups          index[ident.Release, string]
	bindings        index[ident.Object, *object.Object]
	networkPolicies index[string, *object.Object]
	// identities lists the resources that give a ServiceAccount its rights in AWS, by their Identity.
	identities  index[string, *object.Object]
	crdsByGroup index[string, *object.Object]
}

func (m *Model) indexWorkloads() {
	m.byObject = map[*object.Object]*Workload{}
	for _, o := range m.byKind[object.NetworkPolicy] {
		m.networkPolicies.add(o.ID.Namespace, o)
	}
	for _, o := range m.custom {
		if o.Identity != "" {
			m.identities.add(o.Identity, o)
		}
	}
	for _, binding := range m.OfKind(object.RoleBinding, object.ClusterRoleBinding) {
		for _, account := range binding.Accounts {
			m.bindings.add(account, binding)
		}
	}
	for _, o := range m.OfKind(object.Deployment, object.StatefulSet, object.DaemonSet, object.Pod, object.CronJob) {
		if !o.Is(object.Pod) || m.standsAlone(o) {
			m.addWorkload(m.newWorkload(o))
		}
	}
	for _, id := range m.ReleaseIDs() {
		for _, name := range m.Releases[id].CRDs {
			m.ship(id, name)
		}
	}
	for _, crd := range m.byKind[object.CRD] {
		m.ship(m.holder[crd], crd.ID.Name)
		_, group, _ := strings.Cut(crd.ID.Name, ".")
		m.crdsByGroup.add(group, crd)
	}
}

// standsAlone reports whether a pod still runs, and neither a built-in workload nor a hook made it.
func (m *Model) standsAlone(pod *object.Object) bool {
	if slices.ContainsFunc(pod.Owners, m.standsForPods) {
		return false
	}
	return pod.Pod.Outcome == "" && m.HookOf(pod) == ""
}

// standsForPods is false for a ReplicaSet that no Deployment made, such as that of an Argo Rollout.
func (m *Model) standsForPods(owner object.OwnerReference) bool {
	if set := m.byUID[owner.UID]; set != nil && set.Is(object.ReplicaSet) {
		return set.OwnedBy(object.Deployment)
	}
	return object.BuiltIn(owner.ID.Kind)
}

// bindingsOf lists the bindings that name the ServiceAccount of an object's pods, or all in its namespace.
func (m *Model) bindingsOf(o *object.Object) []*object.Object {
	return slices.Concat(m.bindings[o.Pod.Account], m.bindings[object.ServiceAccount.Object(o.ID.Namespace, "")])
}

func (m *Model) newWorkload(o *object.Object) *Workload {
	var chart string
	if id := m.holder[o]; id != "" {
		chart = m.Releases[id].Chart
	}
	// A controller may run its own image for a resource, as GitHub's does for a listener. Such a pod is not the controller.
	madeBy := func(c *controllers.Controller) bool {
		return slices.ContainsFunc(m.Ancestors(o)[1:], func(owner *object.Object) bool { return m.profiles[owner].By(c) })
	}
	w := &Workload{Object: o, Runs: lists.Except(controllers.Recognise(o, chart), madeBy), support: m.read(o)}
	for _, binding := range m.bindingsOf(o) {
		role := m.byID[binding.Role]
		if role == nil {
			continue
		}
		for _, rule := range role.Rules {
			w.grants = append(w.grants, grant{rule, binding.ID.Namespace, slices.Contains(rolesForPeople, role.ID)})
		}
		for _, part := range []*object.Object{binding, role} {
			namespace := part.ID.Namespace
			if namespace == "" || namespace == o.ID.Namespace || m.home[part] == m.home[o] {
				w.support = append(w.support, part)
			} else {
				w.tenants.add(namespace, part)
				w.tenants.add("", part)
			}
		}
	}
	return w
}

// read lists the ServiceAccount, the Secrets and the like without which an object's pods cannot start,
// and the NetworkPolicies that say what they can reach.
func (m *Model) read(o *object.Object) (found []*object.Object) {
	mounts := o.Pod.Mounts
	if account := m.byID[o.Pod.Account]; account != nil {
		found, mounts = append(found, account), slices.Concat(mounts, account.Pod.Mounts)
	}
	for _, id := range mounts {
		if needed := m.byID[id]; needed != nil {
			found = append(found, needed)
		}
	}
	selects := func(p *object.Object) bool {
		return p.Selector != nil && p.Selector.Matches(labels.Set(o.Pod.Labels))
	}
	return append(found, lists.Only(m.networkPolicies[o.ID.Namespace], selects)...)
}

func (m *Model) addWorkload(w *Workload) {
	o := w.Object
	m.all, m.byObject[o] = append(m.all, w), w
	m.byRelease.add(m.home[o], w)
	m.inNamespace.add(o.ID.Namespace, w)
	for _, c := range w.Runs {
		m.runners.add(c, w)
	}
}

func (m *Model) ship(id ident.Release, crd string) {
	if id == "" || slices.Contains(m.releasesWithCRD[crd], id) {
		return
	}
	m.releasesWithCRD.add(crd, id)
	if _, group, _ := strings.Cut(crd, "."); !slices.Contains(m.groups[id], group) {
		m.groups.add(id, group)
	}
}

// Workloads lists every workload.
func (m *Model) Workloads() []*Workload { return m.all }

// ReleasesWithCRD lists the releases that ship a kind's CRD.
func (m *Model) ReleasesWithCRD(kind ident.Kind) []ident.Release {
	return m.releasesWithCRD[m.Resources[kind].CRDName()]
}

// DefinitionsIn lists the CRDs of an API group.
func (m *Model) DefinitionsIn(group string) []*object.Object { return m.crdsByGroup[group] }

// Role is the latest role of any controller that the workload runs.
func (w *Workload) Role() controllers.Role {
	role := controllers.Ordinary
	if w.mayByName("", "pods/binding", "create") {
		role = controllers.ServesPods
	}
	for _, c := range w.Runs {
		role = max(role, c.Role)
	}
	return role
}

// DeletesDNSRecords reports whether the workload is an external-dns whose policy deletes records.
func (w *Workload) DeletesDNSRecords() bool {
	return w.SyncInterval > 0 && w.Role() == controllers.DNSSync
}

// RoleOfPods is the role of a workload, or of the one that made a pod.
func (m *Model) RoleOfPods(o *object.Object) controllers.Role {
	for _, above := range m.Ancestors(o) {
		if w := m.byObject[above]; w != nil {
			return w.Role()
		}
	}
	return controllers.Ordinary
}

// RoleOf is the latest role of any of a release's workloads.
func (m *Model) RoleOf(id ident.Release) controllers.Role {
	role := controllers.Ordinary
	for _, w := range m.byRelease[id] {
		role = max(role, w.Role())
	}
	return role
}

// RunBy lists the known controllers that a release's workloads run.
func (m *Model) RunBy(id ident.Release) (known []*controllers.Controller) {
	for _, w := range m.byRelease[id] {
		known = append(known, w.Runs...)
	}
	return known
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

// Pods lists the pods that a workload owns, directly or through ReplicaSets or Jobs, and that have not ended. For a Pod that is the Pod.
func (m *Model) Pods(workload *object.Object) []*object.Object {
	family := walk(workload, m.Children, 2)
	return lists.Only(family, func(o *object.Object) bool { return o.Is(object.Pod) && o.Pod.Outcome == "" })
}

// Name is how messages name a workload: by its release if it has one.
func (m *Model) Name(w *Workload) string {
	if id := m.home[w.Object]; m.Releases[id] != nil {
		return string(id)
	}
	return w.ID.String()
}

// mayByName reports whether a grant names a resource, and allows any of the verbs on it.
func (w *Workload) mayByName(group, resource string, verbs ...string) bool {
	return slices.ContainsFunc(w.grants, func(g grant) bool {
		return !g.forPeople && slices.Contains(g.Resources, resource) && g.Covers(group, resource, verbs...)
	})
}

// UpdatedGroups lists the custom API groups in which a grant, by name, lets the workload update something.
func (w *Workload) UpdatedGroups() []string {
	var groups []string
	for _, g := range w.grants {
		if g.forPeople || !slices.ContainsFunc(g.Verbs, func(verb string) bool { return verb == "*" || verb == "update" || verb == "patch" }) {
			continue
		}
		for _, group := range g.Groups {
			if !object.BuiltIn(ident.Kind{Group: group}) {
				groups = lists.Add(groups, group)
			}
		}
	}
	return groups
}

// images ignores tags and digests.
func (w *Workload) images() string {
	var repositories []string
	for _, image := range w.Pod.Images {
		repositories = append(repositories, controllers.Repository(image))
	}
	return strings.Join(repositories, " ")
}
