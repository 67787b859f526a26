package graph

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// controllerNeeds gives the controllers of an object's finalizers, and what those rely on for that object.
func (m *Model) controllerNeeds(o *object.Object) (found []*Need) {
	for _, cleanup := range m.profiles[o].Cleanups {
		if cleanup.Controller != controllers.CSI {
			sure, possible := m.Controllers(o, cleanup)
			found = append(found, sure, m.access(sure, o.ID.Namespace), m.identity(sure), possible, m.Delegates(sure, cleanup))
		}
	}
	return found
}

// access is the need for the roles that let some controllers into one namespace, or into any if that is empty.
func (m *Model) access(controller *Need, namespace string) *Need {
	type key struct {
		controller *Need
		namespace  string
	}
	return m.shared.get(key{controller, namespace}, func() *Need {
		n := &Need{Kind: Access, Sure: true, Evidence: controller.Evidence}
		for _, w := range controller.Workloads {
			n.Objects = append(n.Objects, w.tenants[namespace]...)
		}
		return n
	})
}

// identity is the need for the resources that stand for some controllers' IAM roles. It is not sure, so it only
// orders: a role that stayed with a controller that is left running would outlive the cluster.
func (m *Model) identity(controller *Need) *Need {
	type key struct{ controller *Need }
	return m.shared.get(key{controller}, func() *Need {
		n := &Need{Kind: Reference}
		for _, w := range controller.Workloads {
			n.Objects = append(n.Objects, m.identitiesOf(w.Object)...)
		}
		if len(n.Objects) > 0 {
			n.Evidence = "has a controller that gets its rights in AWS from " + n.Objects[0].ID.String()
		}
		return n
	})
}

// identitiesOf lists the resources that give an object's pods their rights in AWS.
func (m *Model) identitiesOf(o *object.Object) []*object.Object {
	found := m.identities[object.UserName(o.Pod.Account)]
	if account := m.byID[o.Pod.Account]; account != nil {
		return slices.Concat(found, m.identities[account.Annotations[controllers.RoleAnnotation]])
	}
	return found
}

// Delegates narrows a need to the workloads that an operator runs for a resource, if the table says that only those do the work.
func (m *Model) Delegates(controller *Need, cleanup controllers.Match) *Need {
	if !cleanup.Delegated {
		return noNeed
	}
	return m.shared.get(controller, func() *Need {
		workloads := lists.Only(controller.Workloads, func(w *Workload) bool { return slices.ContainsFunc(m.Ancestors(w.Object), (*object.Object).Custom) })
		if len(workloads) == 0 {
			return noNeed
		}
		return m.Running(Controller, workloads, fmt.Sprintf("carries %s, which %s serves", cleanup.Finalizer, workloads[0].ID))
	})
}

// roleParts lists the ClusterRoles from which a workload's aggregated roles have the right to update a kind.
func (m *Model) roleParts(w *Workload, kind ident.Kind) (found []*object.Object) {
	for _, role := range w.support {
		found = append(found, aggregatedInto(role, m.updatersOf(kind).roles)...)
	}
	return found
}

// PartsOf lists the ClusterRoles that an aggregated role is made of. For Kubernetes' own, to which many charts add their kinds, it lists none.
func (m *Model) PartsOf(role *object.Object) []*object.Object {
	if role == nil || role.Labels["kubernetes.io/bootstrapping"] != "" {
		return nil
	}
	return aggregatedInto(role, m.byKind[object.ClusterRole])
}

func aggregatedInto(role *object.Object, candidates []*object.Object) (parts []*object.Object) {
	for _, selector := range role.Aggregates {
		parts = append(parts, lists.Only(candidates, func(part *object.Object) bool { return selector.Matches(labels.Set(part.Labels)) })...)
	}
	return parts
}
