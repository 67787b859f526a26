package graph

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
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
	found = slices.DeleteFunc(found, func(parent *object.Object) bool { return parent.Remote }) // it counts only with its mark
	for _, tool := range m.tools {
		for _, parent := range m.byMark[mark{tool, tool.MarkOn(o)}] {
			if parent != o && !slices.Contains(found, parent) {
				found = append(found, parent)
			}
		}
	}
	return slices.DeleteFunc(found, m.DeploysToComposedCluster)
}

// RemoteConfig is the ProviderConfig by which a Crossplane resource seems to deploy to another cluster, or nil.
func (m *Model) RemoteConfig(deployer *object.Object) *object.Object {
	for _, named := range m.Names(deployer) {
		if named.Remote && named.ID.Kind.Group == deployer.ID.Kind.Group && controllers.DeployerOf(named) == nil {
			return named
		}
	}
	return nil
}

// DeploysToComposedCluster reports whether that ProviderConfig was composed together with the resource. Then it is for
// a cluster that the composition made, and what the resource deploys only shares its names with objects here.
func (m *Model) DeploysToComposedCluster(deployer *object.Object) bool {
	if len(deployer.Owners) == 0 {
		return false
	}
	config := m.RemoteConfig(deployer)
	return config != nil && slices.ContainsFunc(m.Roots(config), func(root *object.Object) bool { return slices.Contains(m.Roots(deployer), root) })
}

// SurelyDeployersOf is DeployersOf, without those that may only share a label's value with the object.
// A doubtful one is reason enough to keep something, but not to delete or to refuse.
func (m *Model) SurelyDeployersOf(o *object.Object) []*object.Object {
	return slices.DeleteFunc(m.DeployersOf(o), func(parent *object.Object) bool {
		listed := slices.Contains(m.listers[o.ID], parent)
		if len(parent.Inventory) > 0 && !listed {
			return true
		}
		ownMarkOn := controllers.DeployerOf(parent).OwnMarkOn
		if !parent.Remote || ownMarkOn == nil || ownMarkOn(o) != "" {
			return false
		}
		return !listed || m.home[o] != "" // a release's objects have that label from their chart
	})
}

// Installers lists the deployers that install a release.
func (m *Model) Installers(id ident.Release) []*object.Object { return m.installers[id] }
