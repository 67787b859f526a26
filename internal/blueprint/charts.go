package blueprint

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// declares reports whether the user said which releases are this stack's. An empty chart list says so too.
func (d *drafter) declares() bool { return len(d.Props.Releases) > 0 || d.Props.ChartList != "" }

// ownReleases lists the releases of the stack's own charts. One needs another if its chart depends on the other's.
func (d *drafter) ownReleases() []chartlist.Entry {
	charts := d.ownCharts()
	isOwn := map[*Resource]bool{}
	for _, chart := range charts {
		isOwn[chart] = true
	}
	entries := make([]chartlist.Entry, len(charts))
	for i, chart := range charts {
		entries[i] = releaseOf(chart)
		// Needs is never nil, because the order in which charts were written says nothing about their releases.
		entries[i].Needs = []string{}
		earlier := d.createdBefore(chart, isOwn)
		for _, other := range charts {
			if slices.ContainsFunc(d.withNestedStacks(other), func(r *Resource) bool { return earlier[r] }) {
				entries[i].Needs = append(entries[i].Needs, string(releaseOf(other).ID()))
			}
		}
	}
	return entries
}

func releaseOf(chart *Resource) chartlist.Entry {
	return chartlist.Entry{Name: chart.text("Release"), Namespace: chart.text("Namespace")}
}

// ownCharts lists the charts on the cluster that CloudFormation would uninstall with this stack, one for each release.
// It leaves out those of a nested stack that has a teardown of its own for that cluster.
func (d *drafter) ownCharts() []*Resource {
	seen := map[ident.Release]bool{}
	return filter(d.Resources, func(r *Resource) bool {
		if !r.is(awsname.CDKChart) || !d.Cluster.isTargetOf(r) || !d.answersFor(r) || seen[releaseOf(r).ID()] {
			return false
		}
		seen[releaseOf(r).ID()] = true
		return true
	})
}

// answersFor reports whether a chart is sure to be installed, and to be deleted with this stack, with no nearer teardown.
// Where a chart's condition is false, a release of that name is someone else's.
func (d *drafter) answersFor(chart *Resource) bool {
	for _, r := range d.withNestedStacks(chart) {
		switch {
		case r.Retained, r.Condition != "":
			return false
		case r.Stack == d.Stack:
			return true
		case slices.ContainsFunc(d.teardownsOf(chart, r.Stack), func(other Teardown) bool { return other.Stack == r.Stack }):
			return false
		}
	}
	return false
}

// createdBefore is what the chart, or a nested stack around it, depends on by DependsOn, directly or not. It does not
// look past another of the charts, which has needs of its own, or past a teardown, which depends on nearly everything.
func (d *drafter) createdBefore(chart *Resource, charts map[*Resource]bool) map[*Resource]bool {
	seen := map[*Resource]bool{}
	for queue := d.withNestedStacks(chart); len(queue) > 0; queue = queue[1:] {
		for _, path := range queue[0].DependsOn {
			next := d.resources[path]
			if next == nil || seen[next] || next.is(properties.TeardownType) {
				continue
			}
			if seen[next] = true; !charts[next] {
				queue = append(queue, next)
			}
		}
	}
	return seen
}
