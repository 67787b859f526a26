package blueprint

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// warnOfTheUnseen warns of what the order within a stack cannot put right.
func (d *drafter) warnOfTheUnseen() {
	onlyOwnCharts := is(d.scope(), settings.ScopeDeclared) && !d.declares()
	if onlyOwnCharts && len(d.ownCharts()) == 0 {
		d.warn("nothingDeclared", "The scope is \"declared\", no release is declared and this stack installs no chart, "+
			"so the teardown will remove nothing. Set Releases, ChartList or Scope.")
	}
	if d.Cluster.Resource == "" {
		d.warn("importedCluster", "The cluster is imported, so its controllers, nodes and network cannot be seen from here. They must outlive this stack.")
	}
	ours := d.topLevel(d.Stack)
	if onlyOwnCharts && ours != d.Stack {
		d.warnOfChartsAround(ours)
	}
	for _, other := range d.Stacks {
		// A cluster of the same name in another account or region is another cluster.
		if _, _, differs := elsewhere(other.Account, other.Region, d.Env); !differs && other.Resource == "" && other.Path != ours {
			d.warnOfStack(ours, other.Path)
		}
	}
}

// warnOfChartsAround warns if a nested teardown's top-level stack has a chart that no teardown covers. That chart goes later, and may need what goes now.
func (d *drafter) warnOfChartsAround(root string) {
	for _, r := range d.inStack(root) {
		covers := func(other Teardown) bool { return d.within(other.Stack, r) != nil }
		if r.is(awsname.CDKChart) && d.Cluster.isTargetOf(r) && !slices.ContainsFunc(d.teardownsOf(r, root), covers) {
			d.warn("otherStacks", "%s is a chart outside this nested stack, and no teardown waits for its objects to go. "+
				"Move the HelmTeardown to stack %s, where it covers every nested stack too.", r.Path, root)
			return
		}
	}
}

// warnOfStack warns if another stack adds to the cluster and has no teardown. Its advice never makes a cycle of stacks.
func (d *drafter) warnOfStack(ours, other string) {
	added := filter(d.inStack(other), func(r *Resource) bool {
		return r.is(inClusterKinds...) && d.Cluster.isTargetOf(r) && len(d.teardownsOf(r, other)) == 0
	})
	if len(added) == 0 {
		return
	}
	hasCharts := slices.ContainsFunc(added, func(r *Resource) bool { return r.is(awsname.CDKChart) })
	goesLater, goesEarlier := d.outlives(other, ours), d.outlives(ours, other)
	switch {
	case goesLater && is(d.scope(), settings.ScopeAll):
		// This teardown removes that stack's releases too.
	case hasCharts:
		d.warn("otherStacks", "Stack %s installs charts on the cluster and has no teardown, so nothing waits for their objects to go. "+
			"Add a HelmTeardown to it, and make each stack depend on those whose controllers it uses.", other)
	case goesEarlier:
		d.warn("otherStacks", "Stack %s adds to the cluster, has no teardown and is deleted before this one. If a release needs something of it "+
			"in order to go, add a HelmTeardown to that stack and declare the release there.", other)
	case !goesLater:
		d.warn("otherStacks", "Stack %s adds to the cluster, has no teardown and can be deleted before this one. If a release needs something of it "+
			"in order to go, make this stack depend on it.", other)
	}
}
