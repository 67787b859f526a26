package graph

import (
	"math"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// deployerIndex relates GitOps objects and the like to what they have put in the cluster.
type deployerIndex struct {
	deployers []*object.Object
	// tools lists the table's entries for them, each once.
	tools        []*controllers.Deployer
	byTrackingID index[trackingID, *object.Object]
	installers   index[ident.Release, *object.Object]
	listers      index[ident.Object, *object.Object]
	// deployed holds the links from each deployer. It is filled when first needed.
	deployed index[*object.Object, Link]
}

type trackingID struct {
	tool  *controllers.Deployer
	value string
}

func (m *Model) indexDeployers() {
	for _, o := range m.custom {
		tool := controllers.DeployerOf(o)
		if tool == nil {
			continue
		}
		m.deployers = append(m.deployers, o)
		m.tools = lists.Add(m.tools, tool)
		for _, value := range slices.Compact(tool.Marks(o)) {
			m.byTrackingID.add(trackingID{tool, value}, o)
		}
		for _, id := range o.Inventory {
			if id != o.ID {
				m.listers.add(id, o)
			}
		}
		if o.Installs != "" {
			m.installers.add(o.Installs, o)
		}
	}
}

// Deployers lists the objects whose controllers put back what is deleted.
func (m *Model) Deployers() []*object.Object { return m.deployers }

// Reconcilers lists the workloads that run a deployer's controller.
func (m *Model) Reconcilers(deployer *object.Object) []*Workload {
	return m.runners[controllers.DeployerOf(deployer).Controller]
}

// Installers lists the deployers that install a release.
func (m *Model) Installers(id ident.Release) []*object.Object { return m.installers[id] }

// DeployersOf lists the links from the deployers that put an object in the cluster, or that install the release that holds it.
func (m *Model) DeployersOf(o *object.Object) []Link {
	if len(m.deployers) == 0 {
		return nil
	}
	candidates := slices.Concat(m.installers[m.holder[o]], m.listers[o.ID])
	for _, tool := range m.tools {
		candidates = append(candidates, m.byTrackingID[trackingID{tool, tool.MarkOn(o)}]...)
	}
	var links []Link
	for _, deployer := range lists.Add(nil, candidates...) {
		if deploys, sure := m.deploys(deployer, o); deploys && deployer != o {
			links = append(links, Link{deployer, o, Prunes, sure})
		}
	}
	return links
}

// DeployersAbove lists the deployers of an object, and theirs in turn, nearest first.
func (m *Model) DeployersAbove(o *object.Object) []*object.Object {
	return walk(o, func(deployed *object.Object) (deployers []*object.Object) {
		for _, link := range m.DeployersOf(deployed) {
			deployers = append(deployers, link.From)
		}
		return deployers
	}, math.MaxInt)[1:]
}

// deploys weighs the evidence that a deployer put an object in this cluster.
func (m *Model) deploys(deployer, o *object.Object) (deploys, sure bool) {
	if config := m.remoteConfig(deployer); config != nil {
		return !m.composedTogether(deployer, config), false
	}
	tool := controllers.DeployerOf(deployer)
	if tool.OwnMarkOn == nil {
		return true, true
	}
	listed := slices.Contains(m.listers[o.ID], deployer)
	marks := tool.Marks(deployer)
	switch {
	case len(deployer.Inventory) > 0 && !listed:
		return false, false // a StatefulSet's claim, for example, only has a copy of the label
	case slices.Contains(marks, tool.OwnMarkOn(o)):
		return true, true
	case deployer.Remote: // its inventory may be that of another cluster, and any chart may set the shared label
		marked := slices.Contains(marks, tool.MarkOn(o))
		return marked, marked && listed && m.home[o] == ""
	}
	return true, listed
}

// remoteConfig is the ProviderConfig by which a Crossplane resource seems to deploy to another cluster, or nil.
func (m *Model) remoteConfig(deployer *object.Object) *object.Object {
	for _, named := range m.names(deployer) {
		if named.Remote && named.ID.Kind.Group == deployer.ID.Kind.Group && controllers.DeployerOf(named) == nil {
			return named
		}
	}
	return nil
}

// composedTogether reports whether a ProviderConfig is for a cluster that the deployer's own composition made.
func (m *Model) composedTogether(deployer, config *object.Object) bool {
	roots := m.Roots(deployer)
	return len(deployer.Owners) > 0 && slices.ContainsFunc(m.Roots(config), func(root *object.Object) bool { return slices.Contains(roots, root) })
}

// DeployedBy is the inverse of DeployersOf.
func (m *Model) DeployedBy(deployer *object.Object) []Link {
	if controllers.DeployerOf(deployer) == nil {
		return nil
	}
	if m.deployed == nil {
		m.deployed = index[*object.Object, Link]{}
		for _, o := range m.Objects {
			for _, link := range m.DeployersOf(o) {
				m.deployed.add(link.From, link)
			}
		}
	}
	return m.deployed[deployer]
}

// DeployedBelow is the inverse of DeployersAbove.
func (m *Model) DeployedBelow(deployer *object.Object) []*object.Object {
	return walk(deployer, func(o *object.Object) (deployed []*object.Object) {
		for _, link := range m.DeployedBy(o) {
			deployed = append(deployed, link.To)
		}
		return deployed
	}, math.MaxInt)[1:]
}

// RestoredBy lists the deployers that would surely put an object back.
func (m *Model) RestoredBy(o *object.Object) []*object.Object {
	var restorers []*object.Object
	for _, link := range m.DeployersOf(o) {
		if link.Sure && !link.From.Idle && !link.From.Terminating() {
			restorers = append(restorers, link.From)
		}
	}
	return restorers
}
