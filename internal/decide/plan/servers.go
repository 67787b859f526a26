package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// server is a release whose controller an object needs. An empty id is a workload in no release.
type server struct {
	id   ident.Release
	duty workflow.Duty
	// how is the evidence, worded to follow the release's name.
	how string
}

// servers ties a demand to releases: by the table, else by who ships the CRD, else by RBAC.
func (c *census) servers(o *snapshot.Object, demand controllers.Demand) []server {
	duty := workflow.Duty{Kind: o.ID.Kind, Finalizer: demand.Finalizer}
	if demand.Controller != nil {
		duty = workflow.Duty{Kind: o.ID.Kind, Controller: demand.Controller.Name}
	}
	named := func(ids []ident.Release, how string) []server {
		servers := make([]server, len(ids))
		for i, id := range ids {
			servers[i] = server{id, duty, how}
		}
		return servers
	}
	switch {
	case demand.Controller == controllers.CSI:
		driver := c.s.DriverOf(o)
		return named(c.byDriver[driver], "runs the driver "+driver)
	case len(c.byController[demand.Controller]) > 0:
		return named(c.byController[demand.Controller], "runs "+demand.Controller.Name)
	case demand.Controller != nil && (kube.BuiltIn(o.ID.Kind) || o.ID.Kind.Group == kube.Gateway.Group):
		return nil // many controllers touch these kinds, and we know that this one is none of them
	}
	if shippers := c.shippers(o.ID.Kind); len(shippers) > 0 || demand.Controller != nil {
		return named(shippers, "ships its CRD")
	}
	var servers []server
	for _, id := range c.updaters() {
		if g, ok := c.grantFor(id, o, false); ok {
			duty.Namespace = g.namespace
			servers = append(servers, server{id, duty, "may update that kind"})
		}
	}
	// An operator guards what it made itself. That others may update the kind then only orders them.
	if root, holder := c.s.Holding(o); holder != "" && root != o {
		if i := slices.IndexFunc(servers, func(s server) bool { return s.id == holder }); i >= 0 {
			return servers[i : i+1]
		}
	}
	return servers
}

// shippers lists the releases that ship a kind's CRD and run something. A chart of CRDs alone serves nothing.
func (c *census) shippers(kind ident.Kind) []ident.Release {
	return slices.DeleteFunc(slices.Clone(c.byCRD[c.s.CRDName(kind)]), func(id ident.Release) bool { return !c.runsPods(id) })
}

func (c *census) updaters() []ident.Release { return slices.Sorted(maps.Keys(c.grants)) }

// grantFor finds a grant that names the object's kind or, if wholeGroup is set, at least its API group.
// A wildcard over groups, as Argo CD and Flux have, never counts.
func (c *census) grantFor(id ident.Release, o *snapshot.Object, wholeGroup bool) (grant, bool) {
	resource := c.s.Resources[o.ID.Kind].Resource
	for _, g := range c.grants[id] {
		if (g.namespace == "" || g.namespace == o.ID.Namespace) && slices.Contains(g.Groups, o.ID.Kind.Group) &&
			(slices.Contains(g.Resources, resource) || wholeGroup && !kube.BuiltIn(o.ID.Kind) && slices.Contains(g.Resources, "*")) {
			return g, true
		}
	}
	return grant{}, false
}
