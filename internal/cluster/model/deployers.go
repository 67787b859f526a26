package model

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// deployments relates GitOps objects and the like to what they have put in the cluster.
type deployments struct {
	deployers []*object.Object
	// tools lists the table's entries for them, each once.
	tools      []*controllers.Deployer
	byMark     map[mark][]*object.Object
	installers map[ident.Release][]*object.Object
	listers    map[ident.Object][]*object.Object
}

type mark struct {
	tool  *controllers.Deployer
	value string
}

func (m *Model) indexDeployments() {
	m.deployments = deployments{byMark: map[mark][]*object.Object{}, installers: map[ident.Release][]*object.Object{}, listers: map[ident.Object][]*object.Object{}}
	for _, o := range m.custom {
		tool := controllers.DeployerOf(o)
		if tool == nil {
			continue
		}
		m.deployers = append(m.deployers, o)
		if !slices.Contains(m.tools, tool) {
			m.tools = append(m.tools, tool)
		}
		for _, value := range slices.Compact(tool.Marks(o)) {
			m.byMark[mark{tool, value}] = append(m.byMark[mark{tool, value}], o)
		}
		for _, id := range o.Inventory {
			if id != o.ID {
				m.listers[id] = append(m.listers[id], o)
			}
		}
		if o.Installs != "" {
			m.installers[o.Installs] = append(m.installers[o.Installs], o)
		}
	}
}

// Deployers lists the objects whose controllers put back what is deleted.
func (m *Model) Deployers() []*object.Object { return m.deployers }

// Reconcilers lists the workloads that run a deployer's controller.
func (m *Model) Reconcilers(deployer *object.Object) []*Workload {
	return m.runners[controllers.DeployerOf(deployer).Controller]
}

// DeployersOf lists the deployers that put an object in the cluster, or that install the release that holds it.
func (m *Model) DeployersOf(o *object.Object) []*object.Object {
	found := slices.Concat(m.installers[m.holder[o]], m.listers[o.ID])
	for _, tool := range m.tools {
		for _, parent := range m.byMark[mark{tool, tool.MarkOn(o)}] {
			if parent != o && !slices.Contains(found, parent) {
				found = append(found, parent)
			}
		}
	}
	return found
}
