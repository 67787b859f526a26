package infra_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestEveryGoExampleInTheDocsIsInThisFile(t *testing.T) {
	source, err := os.ReadFile("docs_test.go")
	require.NoError(t, err)
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for _, page := range []string{"construct.md", "recipes.md"} {
		for _, example := range cdktest.Examples(t, page, "go") {
			assert.True(t, strings.Contains(squeeze(string(source)), squeeze(example)), "%s:\n%s", page, example)
		}
	}
}

func TestEveryPropIsDocumented(t *testing.T) {
	doc := cdktest.Doc(t, "construct.md")
	for field := range reflect.TypeFor[infra.HelmTeardownProps]().Fields() {
		assert.True(t, strings.Contains(doc, "`"+field.Name+"`"), field.Name)
	}
}

// example synthesizes one example, with bundling off, and gives the teardown's properties.
func example(t *testing.T, build func(stack awscdk.Stack)) map[string]any {
	a := newApp(t, map[string]any{"aws:cdk:bundling-stacks": []string{}})
	build(a.stack)
	return a.synth(a.stack).ofType("Custom::HelmTeardown")[0].Properties
}

func TestExampleOfACreatedCluster(t *testing.T) {
	properties := example(t, func(stack awscdk.Stack) {
		cluster := v2Cluster(stack, awseksv2.ClusterProps{})

		infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{Cluster: cluster})
	})
	assert.Equal(t, "all", properties["Scope"])
}

func TestExampleOfDeclaredReleases(t *testing.T) {
	properties := example(t, func(stack awscdk.Stack) {
		cluster := importedCluster(stack)

		infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{
			Cluster: cluster,
			Releases: []infra.Release{
				{Name: "queue", Namespace: "shop"},
				{Name: "store", Namespace: "shop", Needs: []string{"queue"}, Timeout: 15 * time.Minute},
			},
		})
	})
	assert.Equal(t, `[{"name":"queue","namespace":"shop"},{"name":"store","namespace":"shop","needs":["queue"],"timeout":"15m"}]`, properties["Releases"])
}

func TestExampleOfSeveralStacks(t *testing.T) {
	properties := example(t, func(workloads awscdk.Stack) {
		app := awscdk.Stage_Of(workloads)
		platform, addons := awscdk.NewStack(app, new("Platform"), nil), awscdk.NewStack(app, new("Addons"), nil)
		cluster := v2WithKubectl(platform, awseksv2.ClusterProps{})
		chart(workloads, cluster, "web")

		workloads.AddStackDependency(addons, nil)
		for _, stack := range []awscdk.Stack{platform, addons, workloads} {
			infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{Cluster: cluster})
		}
	})
	assert.Equal(t, `[{"name":"web","namespace":"shop","needs":[]}]`, properties["Releases"])
}

func TestExampleOfAnInstallWorkflow(t *testing.T) {
	var trigger awscdk.CfnResource
	example(t, func(stack awscdk.Stack) {
		cluster, installCharts := importedCluster(stack), awsstepfunctions.NewPass(stack, new("Install charts"), nil)
		startOnDeploy := func(machine awsstepfunctions.StateMachine) awscdk.CfnResource {
			trigger = raw(stack, "Trigger", "Custom::Install", map[string]any{"Machine": machine.StateMachineArn()})
			return trigger
		}

		teardown := infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{Cluster: cluster})
		steps := teardown.FenceCheck(stack, "Stack still there?").Next(installCharts)
		installer := awsstepfunctions.NewStateMachine(stack, jsii.String("Installer"), &awsstepfunctions.StateMachineProps{
			DefinitionBody: awsstepfunctions.DefinitionBody_FromChainable(steps),
		})
		teardown.SetInstallStateMachine(installer)
		teardown.AddInstallTrigger(startOnDeploy(installer))
	})
	assert.Len(t, *trigger.ObtainDependencies(), 1)
}

func TestExampleOfAPrivateEndpoint(t *testing.T) {
	properties := example(t, func(stack awscdk.Stack) {
		vpc := newVpc(stack)

		cluster := awseksv2.Cluster_FromClusterAttributes(stack, jsii.String("Cluster"), &awseksv2.ClusterAttributes{
			ClusterName:            jsii.String("prod"),
			ClusterSecurityGroupId: jsii.String("sg-0123456789abcdef0"),
		})
		infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{
			Cluster:  cluster,
			Releases: []infra.Release{{Name: "store", Namespace: "shop"}},
			Vpc:      vpc,
		})
	})
	assert.Equal(t, "declared", properties["Scope"])
}

func TestExampleOfAMigration(t *testing.T) {
	properties := example(t, func(stack awscdk.Stack) {
		cluster, installTrigger, endpointGroupArn := importedCluster(stack), raw(stack, "Trigger", "Custom::Install", nil), endpointGroup
		installer := newMachine(stack, awsstepfunctions.NewPass(stack, new("Install charts"), nil))
		chartsYAML := writeFile(t, "charts:\n  keda: {enabled: false, repo_name: kedacore, namespace: keda, values: {replicas: 2}}\n")

		teardown := infra.NewHelmTeardown(stack, "Teardown", &infra.HelmTeardownProps{
			Cluster:             cluster,
			ChartList:           chartsYAML,
			Scope:               infra.ScopeDeclared,
			Strays:              infra.StraysDelete,
			Quiesce:             []string{"gco-system/health-monitor"},
			ProjectName:         "gco",
			InstallStateMachine: installer,
			EndpointGroupArn:    endpointGroupArn,
			RegistryRegion:      "us-east-2",
		})
		teardown.AddInstallTrigger(installTrigger)
	})
	assert.Equal(t, `[{"name":"keda","namespace":"keda"}]`, properties["Releases"])
}
