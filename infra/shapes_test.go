package infra_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

// clusterByParameter is named by a Ref that reads the same in every stack.
func clusterByParameter(stack awscdk.Stack) awseksv2.ICluster {
	return clusterNamed(stack, "Cluster", awscdk.NewCfnParameter(stack, new("ClusterName"), nil).ValueAsString())
}

func TestAChartOnAnotherClusterIsNotDeclaredAlthoughItsNameReadsTheSame(t *testing.T) {
	a := newApp(t)
	cluster := clusterByParameter(a.stack)
	a.teardown(a.stack, props{Cluster: cluster})
	chart(a.stack, cluster, "ours")
	// Another token for the same value.
	chart(a.stack, clusterNamed(a.stack, "Again", awscdk.Token_AsString(a.stack.Node().FindChild(new("ClusterName")).(awscdk.CfnParameter).Value(), nil)), "too")
	inner := awscdk.NewNestedStack(a.stack, new("Inner"), &awscdk.NestedStackProps{Parameters: &map[string]*string{"ClusterName": new("staging")}})
	chart(inner, clusterByParameter(inner), "theirs")

	assert.JSONEq(t, `[{"name":"ours","namespace":"shop","needs":[]},{"name":"too","namespace":"shop","needs":[]}]`,
		a.synth(a.stack).at(teardownPath).Properties["Releases"].(string))
}

func TestATeardownOfAnotherClusterStandsInForNone(t *testing.T) {
	a := newApp(t)
	stack := a.regionalStack()
	prod := kubectlCluster(stack, "prod")
	teardown := a.teardown(stack, props{Cluster: prod})
	inner, other := awscdk.NewNestedStack(stack, new("Inner"), nil), awscdk.NewStack(a.App, new("Other"), nil)
	for _, scope := range []constructs.Construct{inner, other} {
		chart(scope, kubectlCluster(scope, "prod"), "web")
		a.teardown(scope, props{Cluster: kubectlCluster(scope, "staging")})
	}
	abroad := awscdk.NewStack(a.App, new("Abroad"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("us-west-2")}})
	chart(abroad, kubectlCluster(abroad, "prod"), "web")

	assert.Equal(t, `[{"name":"web","namespace":"shop","needs":[]}]`, a.synth(stack).at(teardownPath).Properties["Releases"])
	assert.Contains(t, warnings(teardown), "Stack Other installs charts")
	assert.NotContains(t, warnings(teardown), "Abroad")
}

func TestATeardownIsCreatedOnlyWithItsCluster(t *testing.T) {
	a := newApp(t)
	cluster := cfnCluster(a.stack, newVpc(a.stack).PrivateSubnets(), nil)
	teardown := a.teardown(a.stack, props{CfnCluster: cluster})
	teardown.AddInstallTrigger(raw(a.stack, "Trigger", "AWS::SNS::Topic", nil))
	cluster.CfnOptions().SetCondition(awscdk.NewCfnCondition(a.stack, new("Wanted"), &awscdk.CfnConditionProps{
		Expression: awscdk.Fn_ConditionEquals(awscdk.NewCfnParameter(a.stack, new("Want"), nil).ValueAsString(), "yes"),
	}))

	tpl := a.synth(a.stack)

	assert.Equal(t, "Wanted", tpl.at(teardownPath).Condition)
	assert.Contains(t, tpl.at(teardownPath).DependsOn, tpl.id(preflightPath))
	assert.Empty(t, tpl.at("/Trigger").DependsOn, "it is created either way")
	cdktest.Lint(t, tpl.file, "--ignore-checks", "W3005")
}

func TestANestedTemplateIsUploadedAgainWhenOnlyItsTriggerChanges(t *testing.T) {
	var urls []string
	for _, marked := range []bool{false, true} {
		a := newApp(t)
		inner := awscdk.NewNestedStack(a.stack, new("Inner"), nil)
		teardown, trigger := a.teardown(inner, props{Cluster: importedCluster(inner)}), raw(inner, "Trigger", "Custom::Install", nil)
		if marked {
			teardown.AddInstallTrigger(trigger)
		}
		urls = append(urls, encode(a.synth(a.stack).at("/Inner.NestedStackResource").Properties["TemplateURL"]))
	}
	assert.NotEqual(t, urls[0], urls[1])
}

func TestTokensInTheNamesOfAStacksChartsAreLeftToTheDeploy(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	a.teardown(a.stack, props{Cluster: cluster})
	inner, other := awscdk.NewNestedStack(a.stack, new("Inner"), nil), awscdk.NewStack(a.App, new("Other"), nil)
	awseksv2.NewHelmChart(inner, new("Web"), &awseksv2.HelmChartProps{
		Cluster: cluster, Chart: new("web"),
		Release: raw(inner, "Name", "Custom::Name", nil).Ref(), Namespace: raw(other, "Tenant", "Custom::Name", nil).Ref(),
	})

	assert.Regexp(t, `"Fn::GetAtt":\["InnerNestedStack\w+","Outputs\.\w+Name\w+"\].*"Fn::ImportValue":"Other:\w+Tenant`,
		encode(a.synth(a.stack).at(teardownPath).Properties["Releases"]))
}

func TestANestedTeardownNamesAChartThatNoneCovers(t *testing.T) {
	for _, covered := range []bool{false, true} {
		a := newApp(t)
		cluster := kubectlCluster(a.stack, "prod")
		addons, workloads := awscdk.NewNestedStack(a.stack, new("Addons"), nil), awscdk.NewNestedStack(a.stack, new("Workloads"), nil)
		chart(addons, cluster, "controller")
		chart(workloads, cluster, "web")
		teardown := a.teardown(addons, props{Cluster: cluster})
		if covered {
			a.teardown(workloads, props{Cluster: cluster})
			workloads.Node().AddDependency(addons)
		}

		tpl := a.synth(a.stack)

		assert.Equal(t, covered, tpl.goesBefore("/Workloads.NestedStackResource", "/Addons.NestedStackResource"))
		assert.Equal(t, !covered, strings.Contains(warnings(teardown), "Shop/Workloads/web/Resource/Default is a chart outside this nested stack"))
	}
}
