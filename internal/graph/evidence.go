package graph

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// The reasons that are worded to follow a workload's name.
const (
	byGrant = "may update that kind"
	byCRD   = "ships its CRD"
)

// updaters are those that may update one kind, as a controller has to in order to remove a finalizer.
type updaters struct {
	// byNamespace has the empty namespace for the grants that cover the whole cluster.
	byNamespace index[string, *Workload]
	grants      index[*Workload, grant]
	// roles lists the ClusterRoles that allow it.
	roles []*object.Object
}

func (m *Model) updatersOf(kind ident.Kind) *updaters {
	return m.updaters.get(kind, func() *updaters {
		u := &updaters{}
		plural := m.Resources[kind].Plural
		allows := func(r object.Rule) bool { return !r.Named && r.Covers(kind.Group, plural, "update", "patch") }
		for _, w := range m.all {
			for _, g := range w.grants {
				if allows(g.Rule) {
					u.grants.add(w, g)
					u.byNamespace.add(g.namespace, w)
				}
			}
		}
		for _, role := range m.byKind[object.ClusterRole] {
			if slices.ContainsFunc(role.Rules, allows) {
				u.roles = append(u.roles, role)
			}
		}
		return u
	})
}

// weighAll lists every workload for which there is any evidence.
func (m *Model) weighAll(key controllerKey) (found []candidate) {
	u := m.updatersOf(key.kind)
	workloads := slices.Concat(m.runners[key.Controller], u.byNamespace[""], u.byNamespace[key.namespace])
	seen := sets.New[*Workload]()
	for _, w := range workloads {
		if seen.Has(w) {
			continue
		}
		seen.Insert(w)
		if weight, reason := m.weigh(w, u.grants[w], key); weight != unrelated {
			found = append(found, candidate{w, weight, reason, weight == namesKind && m.runsFor(w, key.kind.Group)})
		}
	}
	// A release that ships the CRD counts even if no grant shows which of its workloads is the controller.
	weight := namesKind
	if slices.ContainsFunc(found, func(c candidate) bool { return c.confidence >= namesKind }) {
		weight = mayUpdate
	}
	for _, id := range m.ReleasesWithCRD(key.kind) {
		if !slices.ContainsFunc(m.byRelease[id], func(w *Workload) bool { return len(u.grants[w]) > 0 || seen.Has(w) }) {
			for _, w := range m.byRelease[id] {
				if m.holder[w.Object] == id { // the others were made for its custom resources
					found = append(found, candidate{Workload: w, confidence: weight, reason: byCRD})
				}
			}
		}
	}
	return found
}

// weigh judges one workload, given its grants on the kind.
func (m *Model) weigh(w *Workload, grants []grant, key controllerKey) (confidence, string) {
	here := lists.Only(grants, func(g grant) bool { return g.namespace == "" || g.namespace == key.namespace })
	// Many controllers may update Secrets or Services in their own namespace. That says nothing about their scope.
	onlyElsewhere := len(here) == 0 && len(grants) > 0 && !object.BuiltIn(key.kind) && key.namespace != ""
	known := key.Controller
	switch {
	case onlyElsewhere:
		return unrelated, ""
	case slices.Contains(w.Runs, known):
		return certain, "runs " + known.Name
	case known != nil && known.External && (object.BuiltIn(key.kind) || known == controllers.AutoMode):
		return unrelated, "" // AWS serves it
	case slices.Contains(m.ReleasesWithCRD(key.kind), m.holder[w.Object]):
		return certain, byCRD
	case !m.namesKind(w, here, key):
		if len(w.Runs) > 0 { // Argo CD, for example, may update anything, and is known to have other work
			return unrelated, ""
		}
		return mayUpdate, byGrant
	case len(w.Runs) == 0 && w.mayByName(key.kind.Group, m.Resources[key.kind].Plural+"/status", "update", "patch"):
		return certain, "may update its status"
	case known != nil && known.External: // it may be a mere client of the one that EKS runs
		return mayUpdate, byGrant
	}
	return namesKind, byGrant
}

// runsFor reports whether an operator made a workload for a resource of an API group, as Strimzi makes a topic operator for a Kafka.
func (m *Model) runsFor(w *Workload, group string) bool {
	return slices.ContainsFunc(m.Ancestors(w.Object), func(a *object.Object) bool { return a.Custom() && a.ID.Kind.Group == group })
}

// namesKind reports whether a workload that keeps running was given a role for this very kind. Very many may update
// Services or Secrets, so for a built-in kind the finalizer has to be named after one of the workload's API groups.
func (m *Model) namesKind(w *Workload, grants []grant, key controllerKey) bool {
	switch {
	case !w.Is(object.LongRunning...) && !w.OwnedBy(object.ReplicaSet):
		return false
	case m.namedAfter(key.Finalizer, w):
		return true
	case object.BuiltIn(key.kind):
		return false
	}
	return slices.ContainsFunc(grants, func(g grant) bool { return !g.forPeople && slices.Contains(g.Groups, key.kind.Group) })
}

// namedAfter reports whether a finalizer is named after one of a workload's own API groups: one whose CRDs its
// release ships, or one in which it may update some kind.
func (m *Model) namedAfter(finalizer string, w *Workload) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	inGroup := func(group string) bool { return domain == group || strings.HasSuffix(domain, "."+group) }
	return slices.ContainsFunc(m.groups[m.home[w.Object]], inGroup) || slices.ContainsFunc(w.UpdatedGroups(), inGroup)
}
