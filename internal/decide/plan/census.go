package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// census is what every release holds and runs, whether it is selected or not.
type census struct {
	s *snapshot.Snapshot
	// present lists the releases that have records, or objects annotated for them.
	present   []ident.Release
	held      map[ident.Release][]*snapshot.Object
	workloads map[ident.Release][]*snapshot.Object
	images    map[ident.Release][]string
	runs      map[ident.Release][]*controllers.Controller

	byController map[*controllers.Controller][]ident.Release
	byDriver     map[string][]ident.Release
	byCRD        map[string][]ident.Release
	// grants has what each release's workloads may update. Workloads in no release are under "".
	grants map[ident.Release][]grant
}

// grant is an RBAC rule that lets a workload remove finalizers, in one namespace or in all.
type grant struct {
	snapshot.Rule
	namespace string
}

func takeCensus(s *snapshot.Snapshot) *census {
	c := &census{
		s: s, held: map[ident.Release][]*snapshot.Object{}, workloads: map[ident.Release][]*snapshot.Object{},
		images: map[ident.Release][]string{}, runs: map[ident.Release][]*controllers.Controller{},
		byController: map[*controllers.Controller][]ident.Release{}, byDriver: map[string][]ident.Release{},
		byCRD: map[string][]ident.Release{}, grants: map[ident.Release][]grant{},
	}
	for _, o := range s.Objects {
		if holder := s.Holder(o); holder != "" {
			c.held[holder] = append(c.held[holder], o)
		}
	}
	for _, workload := range s.OfKind(kube.LongRunning...) {
		_, holder := s.Holding(workload)
		c.workloads[holder] = append(c.workloads[holder], workload)
		c.images[holder] = append(c.images[holder], workload.Images...)
	}
	c.present = slices.Compact(slices.Sorted(slices.Values(slices.Concat(
		slices.Collect(maps.Keys(s.Releases)), slices.Collect(maps.Keys(s.Unreadable)), slices.Collect(maps.Keys(c.held))))))
	for _, id := range c.present {
		c.count(id)
	}
	c.countGrants()
	return c
}

func enlist[K comparable](m map[K][]ident.Release, key K, id ident.Release) {
	if !slices.Contains(m[key], id) {
		m[key] = append(m[key], id)
	}
}

func (c *census) count(id ident.Release) {
	r := c.s.Release(id)
	for _, item := range r.Items {
		if item.Current {
			c.images[id] = append(c.images[id], item.Images...)
		}
	}
	for _, name := range r.CRDs {
		enlist(c.byCRD, name, id)
	}
	for _, o := range c.held[id] {
		if o.ID.Kind == kube.CRD {
			enlist(c.byCRD, o.ID.Name, id)
		} else if o.ID.Kind == kube.CSIDriver && c.runsPods(id) {
			enlist(c.byDriver, o.ID.Name, id)
		}
	}
	c.runs[id] = controllers.Recognise(id, r.Chart, c.images[id])
	for _, controller := range c.runs[id] {
		enlist(c.byController, controller, id)
		if controller.Driver != "" {
			enlist(c.byDriver, controller.Driver, id)
		}
	}
}

func (c *census) runsPods(id ident.Release) bool { return len(c.images[id]) > 0 }

func (c *census) countGrants() {
	users := map[ident.Object][]ident.Release{}
	for id, workloads := range c.workloads {
		for _, workload := range workloads {
			enlist(users, workload.Account, id)
		}
	}
	for _, binding := range c.s.OfKind(kube.RoleBinding, kube.ClusterRoleBinding) {
		role := c.s.Find(binding.Role)
		if role == nil {
			continue
		}
		for _, account := range binding.Accounts {
			for _, id := range users[account] {
				for _, rule := range role.Rules {
					if snapshot.Allows(rule.Verbs, "update", "patch") {
						c.grants[id] = append(c.grants[id], grant{rule, binding.ID.Namespace})
					}
				}
			}
		}
	}
}

// role is the latest role of any controller that a release runs, or that its objects give it.
func (c *census) role(id ident.Release) controllers.Role {
	role := controllers.Ordinary
	for _, controller := range c.runs[id] {
		role = max(role, controller.Role)
	}
	for _, o := range c.held[id] {
		for _, demand := range controllers.Demands(o.Object) {
			if demand.Controller != nil && demand.Controller.Role == controllers.Autoscaler {
				role = max(role, controllers.Capacity)
			}
		}
	}
	return role
}
