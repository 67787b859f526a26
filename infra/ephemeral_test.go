package infra_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestEphemeralAddsOnlyRights(t *testing.T) {
	a := newApp(t, map[string]any{cdktest.FailOnFindings: true})
	other := awscdk.NewStack(a.App, new("Other"), nil)
	teardown := a.teardown(a.stack, props{Cluster: v2Cluster(a.stack, awseksv2.ClusterProps{}), Ephemeral: true})
	a.teardown(other, props{Cluster: v2Cluster(other, awseksv2.ClusterProps{})})
	awscdk.Aspects_Of(a.stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	with, without := a.synth(a.stack), a.synth(other)
	granted := func(tpl template) []policyStatement {
		return slices.Concat(statements(t, tpl.at("/OnEvent/Role/Resource")), statements(t, tpl.at("/Cloud/Policy/Resource")), tpl.sweepStatements())
	}

	assert.Len(t, with.Resources, len(without.Resources))
	var lines []string
	for _, s := range granted(with) {
		if slices.ContainsFunc(granted(without), func(usual policyStatement) bool { return usual.Sid == s.Sid }) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s %s\n  on %s", s.Sid, with.flatten(s.Action), with.flatten(s.Resource)))
		if s.Condition != nil {
			lines = append(lines, "  if "+encode(s.Condition))
		}
		assert.Contains(t, cdktest.Doc(t, "security.md"), "`"+s.Sid+"`")
	}
	assertGolden(t, "ephemeral-permissions.txt", lines)
	for _, c := range *teardown.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		for _, entry := range *c.Node().Metadata() {
			assert.NotContains(t, []string{"aws:cdk:warning", "aws:cdk:error"}, *entry.Type, "%s %v", *c.Node().Path(), entry.Data)
		}
	}
	cdktest.Lint(t, with.file, "--ignore-checks", "W3005")
}

func TestEphemeralRefusesTheSettingsThatContradictIt(t *testing.T) {
	a := newApp(t)
	cluster := v2Cluster(a.stack, awseksv2.ClusterProps{})
	for name, p := range map[string]props{
		"Scope": {Scope: infra.ScopeDeclared}, "Data": {Data: infra.DataKeep}, "Leftovers": {Leftovers: infra.LeftoversFail},
		"Sweep": {Sweep: infra.SweepOff}, "OnRemoval": {OnRemoval: infra.OnRemovalTeardown},
	} {
		p.Cluster, p.Ephemeral = cluster, true
		assert.Contains(t, panicOf(func() { a.teardown(constructs.NewConstruct(a.stack, &name), p) }), "property Ephemeral: it implies "+name)
	}
}

func TestEphemeralIsAnErrorOnAClusterThatTheStackDoesNotDelete(t *testing.T) {
	const refusal = "property Ephemeral: this stack does not delete the cluster"
	a := newApp(t)
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack), Ephemeral: true})
	assert.Contains(t, panicOf(func() { a.Synth(nil) }), refusal)

	a = newApp(t)
	cluster := v2Cluster(a.stack, awseksv2.ClusterProps{})
	a.teardown(a.stack, props{Cluster: cluster, Ephemeral: true})
	awscdk.RemovalPolicies_Of(cluster).Retain(nil)
	assert.Contains(t, panicOf(func() { a.Synth(nil) }), refusal)
}
