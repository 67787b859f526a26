package infra

import (
	"encoding/json"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
)

// declares reports whether the user said which releases are this stack's. An empty chart list says so too.
func (t *HelmTeardown) declares() bool { return len(t.props.Releases) > 0 || t.props.ChartList != "" }

// defaultReleases is the Releases property of a teardown that declares nothing: the releases of its stack's own charts.
// It is nil if there are none, or if the scope is all.
func (t *HelmTeardown) defaultReleases() *string {
	if t.scope() == ScopeAll {
		return nil
	}
	charts := t.ownCharts()
	if len(charts) == 0 {
		return nil
	}
	entries := make([]chartlist.Entry, len(charts))
	for i, chart := range charts {
		entries[i] = releaseOf(chart)
		// Needs is never nil, because the order in which charts were written says nothing about their releases.
		entries[i].Needs = []string{}
		earlier := createdBefore(chart)
		for _, other := range charts {
			if slices.ContainsFunc(withNestedStacks(other), func(r awscdk.CfnResource) bool { return earlier[path(r)] }) {
				entries[i].Needs = append(entries[i].Needs, string(releaseOf(other).ID()))
			}
		}
	}
	encoded, err := json.Marshal(entries)
	t.must(err)
	return new(string(encoded))
}

// ownCharts lists the charts on the cluster that CloudFormation would uninstall with this stack, one for each release.
// It leaves out those of a nested stack that has a teardown of its own.
func (t *HelmTeardown) ownCharts() (charts []awscdk.CfnResource) {
	for _, resource := range resourcesUnder(t.stack) {
		if !isKind(resource, chartKind) || !t.cluster.isTargetOf(resource) || !t.answersFor(resource) {
			continue
		}
		id := releaseOf(resource).ID()
		if !slices.ContainsFunc(charts, func(other awscdk.CfnResource) bool { return releaseOf(other).ID() == id }) {
			charts = append(charts, resource)
		}
	}
	return charts
}

// answersFor reports whether a chart is sure to be installed, and to be deleted with this stack, with no nearer teardown.
// Where a chart's condition is false, a release of that name is someone else's.
func (t *HelmTeardown) answersFor(chart awscdk.CfnResource) bool {
	for _, resource := range withNestedStacks(chart) {
		if isRetained(resource) || resource.CfnOptions().Condition() != nil {
			return false
		}
		stack := resource.Stack()
		if path(stack) == path(t.stack) {
			return true
		}
		if slices.ContainsFunc(teardownsUnder(stack), func(other *HelmTeardown) bool { return path(other.stack) == path(stack) }) {
			return false
		}
	}
	return false
}

func releaseOf(chart awscdk.CfnResource) chartlist.Entry {
	properties := *chart.CfnProperties()
	name, _ := properties["Release"].(string)
	namespace, _ := properties["Namespace"].(string)
	return chartlist.Entry{Name: name, Namespace: namespace}
}

// createdBefore is the paths of all that a resource, or a nested stack around it, depends on by DependsOn, directly or not.
// It does not look past a teardown, which depends on nearly everything.
func createdBefore(resource awscdk.CfnResource) map[string]bool {
	seen := map[string]bool{}
	for queue := withNestedStacks(resource); len(queue) > 0; queue = queue[1:] {
		for _, next := range dependsOn(queue[0]) {
			if !seen[path(next)] && !isKind(next, teardownType) {
				seen[path(next)] = true
				queue = append(queue, next)
			}
		}
	}
	return seen
}
