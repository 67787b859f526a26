package infra_test

import (
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/infra"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
)

func TestAStackThatDeclaresNothingDeclaresItsOwnCharts(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	web := chart(a.stack, cluster, "web")
	between := raw(a.stack, "Between", "AWS::SQS::Queue", nil)
	web.Node().AddDependency(between)
	between.Node().AddDependency(chart(a.stack, cluster, "operator"))
	inner := awscdk.NewNestedStack(a.stack, new("Inner"), nil)
	chart(inner, cluster, "nested", web)
	awseksv2.NewHelmChart(a.stack, new("Unnamed"), &awseksv2.HelmChartProps{Cluster: cluster, Chart: new("cache")})

	awscdk.RemovalPolicies_Of(chart(a.stack, cluster, "retained")).Retain(nil)
	chart(a.stack, kubectlCluster(a.stack, "staging"), "elsewhere")
	never := awscdk.NewCfnCondition(a.stack, new("Never"), &awscdk.CfnConditionProps{Expression: awscdk.Fn_ConditionEquals("a", "b")})
	optional := awscdk.NewNestedStack(a.stack, new("Optional"), nil)
	optional.NestedStackResource().CfnOptions().SetCondition(never)
	chart(optional, cluster, "optional")

	tpl := a.synth(a.stack)

	assert.JSONEq(t, `[
		{"name": "web", "namespace": "shop", "needs": ["shop/operator"]},
		{"name": "operator", "namespace": "shop", "needs": []},
		{"name": "nested", "namespace": "shop", "needs": ["shop/web"]},
		{"name": "`+tpl.at("/Unnamed/Resource/Default").Properties["Release"].(string)+`", "namespace": "default", "needs": []}
	]`, tpl.at(teardownPath).Properties["Releases"].(string))
	assert.Equal(t, tpl.at(teardownPath).Properties["Releases"], tpl.at(preflightPath).Properties["Releases"])
	assert.NotContains(t, warnings(teardown), "will remove nothing")
}

func TestOwnChartsAreOnlyADefault(t *testing.T) {
	for want, p := range map[string]props{
		`"[{\"name\":\"db\"}]"`: {Releases: []infra.Release{{Name: "db"}}},
		`null`:                  {Scope: infra.ScopeAll},
	} {
		a := newApp(t)
		cluster := kubectlCluster(a.stack, "prod")
		p.Cluster = cluster
		a.teardown(a.stack, p)
		chart(a.stack, cluster, "web")
		assert.Equal(t, want, encode(a.synth(a.stack).at(teardownPath).Properties["Releases"]))
	}
}

func TestATeardownInEachStackOfAClusterThatTakesNoAccessEntries(t *testing.T) {
	a := newApp(t)
	platform := awscdk.NewStack(a.App, new("Platform"), nil)
	cluster := v1Cluster(platform, awseks.ClusterProps{})
	addons, workloads := awscdk.NewStack(a.App, new("Addons"), nil), a.stack
	releases := map[string]awscdk.Stack{"controller": addons, "web": workloads}
	for release, stack := range releases {
		awseks.NewHelmChart(stack, new("Chart"), &awseks.HelmChartProps{Cluster: cluster, Chart: &release, Release: &release})
	}
	workloads.AddStackDependency(addons, nil)
	var teardowns []*infra.HelmTeardown
	for _, stack := range []awscdk.Stack{platform, addons, workloads} {
		teardowns = append(teardowns, a.teardown(stack, props{Cluster: cluster}))
	}

	assert.Equal(t, "all", a.synth(platform).at(teardownPath).Properties["Scope"])
	assert.Empty(t, *platform.Dependencies())
	for release, stack := range releases {
		tpl := a.synth(stack)
		assert.Equal(t, `[{"name":"`+release+`","namespace":"default","needs":[]}]`, tpl.at(teardownPath).Properties["Releases"])
		assert.Empty(t, tpl.ofType("AWS::EKS::AccessEntry"))
		worker := tpl.at(workerPath).Properties
		assert.Contains(t, encode(worker["Role"]), "KubectlHandlerRole", "which the kubectl role already trusts")
		assert.Regexp(t, wiring.EnvClusterRole+`":{"Fn::ImportValue":"Platform:\w+CreationRole`, encode(worker["Environment"]))
	}
	for _, teardown := range teardowns {
		assert.Empty(t, warnings(teardown))
	}
}

func TestAStackThatAddsToTheClusterWithoutATeardownIsNamed(t *testing.T) {
	a := newApp(t)
	cluster := v2WithKubectl(a.stack, awseksv2.ClusterProps{})
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	stack := func(name string) awscdk.Stack { return awscdk.NewStack(a.App, &name, nil) }
	chart(stack("Workloads"), cluster, "web")
	addon(stack("Addons"), "Csi", cluster.ClusterName())
	raw(stack("Monitoring"), "Alarm", "AWS::CloudWatch::Alarm", map[string]any{"AlarmName": cluster.ClusterName()})
	v2Cluster(stack("Staging"), awseksv2.ClusterProps{}).AddNodegroupCapacity(new("Nodes"), nil)

	a.synth(a.stack)

	said := warnings(teardown)
	assert.Regexp(t, "Stack Workloads installs charts .* Add a HelmTeardown to it", said)
	assert.Regexp(t, "Stack Addons adds to the cluster.* add a HelmTeardown to that stack", said)
	assert.NotContains(t, said, "make this stack depend on it", "which would be a cycle")
	assert.NotRegexp(t, "Monitoring|Staging", said)
}
