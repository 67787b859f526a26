package infra

import (
	"encoding/json"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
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
	for i, c := range charts {
		entries[i] = c.release
		// Needs is never nil, because the order in which charts were written says nothing about their releases.
		entries[i].Needs = []string{}
		earlier := c.createdAfter(charts)
		for _, other := range charts {
			if slices.ContainsFunc(other.paths, func(path string) bool { return earlier[path] }) {
				entries[i].Needs = append(entries[i].Needs, string(other.release.ID()))
			}
		}
	}
	encoded, err := json.Marshal(entries)
	t.must(err)
	return new(string(encoded))
}

// chart is one of CDK's HelmCharts.
type chart struct {
	resource awscdk.CfnResource
	release  chartlist.Entry
	// paths are its own, and then those of the nested stacks that it is in.
	paths []string
}

func newChart(resource awscdk.CfnResource) chart {
	properties := *resource.CfnProperties()
	c := chart{resource: resource}
	c.release.Name, _ = properties["Release"].(string)
	c.release.Namespace, _ = properties["Namespace"].(string)
	for _, outer := range withNestedStacks(resource) {
		c.paths = append(c.paths, path(outer))
	}
	return c
}

// ownCharts lists the charts on the cluster that CloudFormation would uninstall with this stack, one for each release.
// It leaves out those of a nested stack that has a teardown of its own for that cluster.
func (t *HelmTeardown) ownCharts() (charts []chart) {
	for _, resource := range resourcesUnder(t.stack) {
		if !isKind(resource, chartKind) || !t.cluster.isTargetOf(resource) || !t.answersFor(resource) {
			continue
		}
		c := newChart(resource)
		if !slices.ContainsFunc(charts, func(other chart) bool { return other.release.ID() == c.release.ID() }) {
			charts = append(charts, c)
		}
	}
	return charts
}

// answersFor reports whether a chart is sure to be installed, and to be deleted with this stack, with no nearer teardown.
// Where a chart's condition is false, a release of that name is someone else's.
func (t *HelmTeardown) answersFor(chartResource awscdk.CfnResource) bool {
	for _, resource := range withNestedStacks(chartResource) {
		if isRetained(resource) || resource.CfnOptions().Condition() != nil {
			return false
		}
		stack := resource.Stack()
		if path(stack) == path(t.stack) {
			return true
		}
		if slices.ContainsFunc(teardownsOf(chartResource, stack), func(other *HelmTeardown) bool { return path(other.stack) == path(stack) }) {
			return false
		}
	}
	return false
}

// createdAfter is the paths of what the chart, or a nested stack around it, depends on by DependsOn, directly or not.
// It does not look past another of the charts, which has needs of its own, or past a teardown, which depends on nearly everything.
func (c chart) createdAfter(charts []chart) map[string]bool {
	seen := map[string]bool{}
	for queue := withNestedStacks(c.resource); len(queue) > 0; queue = queue[1:] {
		for _, next := range dependsOn(queue[0]) {
			at := path(next)
			if seen[at] || isKind(next, teardownType) {
				continue
			}
			seen[at] = true
			if !slices.ContainsFunc(charts, func(other chart) bool { return other.paths[0] == at }) {
				queue = append(queue, next)
			}
		}
	}
	return seen
}
