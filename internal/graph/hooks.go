package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// HookNeeds lists what a hook cannot pass without. A pod needs what a controller's does, and its volumes.
// A custom resource, such as a last snapshot, needs its CRD, its operator and what it names.
func (m *Model) HookNeeds(hook helm.Hook) (found []*Need) {
	o := hook.Object()
	needed := slices.Concat(m.Reaches(o), m.accessOfHook(o))
	if hook.Runs() || o.Is(object.ServiceAccount) {
		needed = append(needed, m.read(o)...)
	}
	if crd := m.Definition(o.ID.Kind); crd != nil {
		needed, found = append(needed, crd), append(found, m.OperatorOfKind(o.ID.Kind))
	}
	if hook.Runs() {
		needed, found = append(needed, m.identitiesOf(o)...), append(found, m.driverNeeds(o)...)
	}
	for _, claim := range m.claimsBeside(o, o.Pod.Claims) {
		found = append(found, m.objectNeed(Storage, claim, true, "mounts"), m.DriverNeed(m.DriverOf(claim)))
	}
	for _, each := range needed {
		found = append(found, m.objectNeed(Reference, each, true, "needs"))
	}
	return found
}

// HookMayUse lists what a hook may call: the Services that its pod names, and the API groups that its roles name.
func (m *Model) HookMayUse(hook helm.Hook) (found []*Need) {
	for _, id := range hook.ServicesNamed() {
		if m.byID[id] != nil {
			found = append(found, m.Serving(id).possibly("names "+id.String()))
		}
	}
	o := hook.Object()
	for _, role := range append(m.accessOfHook(o), o) {
		if len(role.Aggregates) > 0 { // such as edit, to which many charts add their kinds
			continue
		}
		for _, rule := range role.Rules {
			for _, group := range rule.Groups {
				found = lists.Add(found, m.servingGroup(group))
			}
		}
	}
	return found
}

// accessOfHook lists the bindings and the roles of a hook's pod, or the role of a hook that is a binding.
func (m *Model) accessOfHook(o *object.Object) (found []*object.Object) {
	found = append(found, m.byID[o.Role])
	if o.Is(object.RunsPods...) {
		for _, binding := range m.bindingsOf(o) {
			found = append(found, binding, m.byID[binding.Role])
		}
	}
	return lists.Only(found, func(live *object.Object) bool { return live != nil })
}

// servingGroup is the possible need for the CRDs of an API group and for their operators. It includes the resources of
// that group in an operator's own chart, such as Velero's storage location.
func (m *Model) servingGroup(group string) *Need {
	return m.shared.get("group "+group, func() *Need {
		n := &Need{Kind: Controller, Evidence: "has rights in the API group " + group}
		homes := sets.New[ident.Release]()
		for _, crd := range m.crdsByGroup[group] {
			operator := m.OperatorOfKind(m.byCRD[crd.ID.Name])
			for _, w := range operator.Workloads {
				homes.Insert(m.home[w.Object])
			}
			own := lists.Only(m.Contents(crd), func(o *object.Object) bool { return m.holder[o] != "" && homes.Has(m.holder[o]) })
			n.Objects = slices.Concat(n.Objects, []*object.Object{crd}, operator.Objects, own)
		}
		return n
	})
}
