package infra_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/blueprint"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

const (
	endpointGroup = "arn:aws:globalaccelerator::123456789012:accelerator/a/listener/l/endpoint-group/g"
	installerArn  = "arn:aws:states:us-east-1:123456789012:stateMachine:install"
)

type props = infra.HelmTeardownProps

func panicOf(run func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	run()
	return ""
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "charts.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func TestBadPropsFailAtSynthByName(t *testing.T) {
	a := newApp(t)
	cluster, vpc := importedCluster(a.stack), newVpc(a.stack)
	token := *awscdk.NewCfnParameter(a.stack, new("Token"), nil).ValueAsString()
	installer := awsstepfunctions.StateMachine_FromStateMachineArn(a.stack, new("Standard"), new(installerArn))
	express := awsstepfunctions.NewStateMachine(a.stack, new("Express"), &awsstepfunctions.StateMachineProps{
		DefinitionBody: awsstepfunctions.DefinitionBody_FromString(new("{}")), StateMachineType: awsstepfunctions.StateMachineType_EXPRESS,
	})
	other := awscdk.NewStack(a.App, new("Other"), nil)

	for want, p := range map[string]props{
		"ClusterName: \"my cluster\"":        {Cluster: awseksv2.Cluster_FromClusterAttributes(other, new("Bad"), &awseksv2.ClusterAttributes{ClusterName: new("my cluster")})},
		"Cluster and CfnCluster":             {CfnCluster: cfnCluster(other, newVpc(other).PrivateSubnets(), nil)},
		"Scope: \"most\"":                    {Scope: "most"},
		"Strays: \"keep\"":                   {Strays: "keep"},
		"Data: \"wipe\"":                     {Data: "wipe"},
		"Leftovers: \"ignore\"":              {Leftovers: "ignore"},
		"Drain: \"none\"":                    {Drain: "none"},
		"OnRemoval: \"ask\"":                 {OnRemoval: "ask"},
		"Exclude: \"web\"":                   {Exclude: []string{token, "web"}},
		"Quiesce: \"web\"":                   {Quiesce: []string{"web"}},
		"Timeout: 1h is more":                {Timeout: time.Hour},
		"ReleaseTimeout: \"10ns\"":           {ReleaseTimeout: 10},
		"InFlight: 1.5s":                     {InFlight: 1500 * time.Millisecond},
		"Timeout: 10m leaves no time":        {Timeout: 10 * time.Minute, Drain: infra.DrainFull, InstallStateMachine: installer},
		"ProjectName: \"my shop\"":           {ProjectName: "my shop"},
		"which SSM reserves":                 {ProjectName: "aws-" + token},
		"RegistryRegion: \"moon\"":           {RegistryRegion: "moon"},
		"EndpointGroupArn: \"group\"":        {EndpointGroupArn: "group"},
		"Releases: \"Web\"":                  {Releases: []infra.Release{{Name: "Web"}, {Name: token}}},
		"Releases: a needs \"zebra\"":        {Releases: []infra.Release{{Name: "a", Needs: []string{"zebra", token}}}},
		"Releases: needs form a cycle":       {Releases: []infra.Release{{Name: "a", Needs: []string{"a"}}}},
		"Releases and ChartList":             {Releases: []infra.Release{{Name: "a"}}, ChartList: "charts.yaml"},
		"ChartList: ":                        {ChartList: filepath.Join(t.TempDir(), "missing.yaml")},
		"charts.yaml:2: ":                    {ChartList: writeFile(t, "charts:\n  web: {namespce: shop}\n")},
		"InstallStateMachine: must be of":    {InstallStateMachine: express},
		"Vpc: is required":                   {VpcSubnets: &awsec2.SubnetSelection{}},
		"VpcSubnets: a function in a public": {Vpc: vpc, VpcSubnets: &awsec2.SubnetSelection{SubnetType: awsec2.SubnetType_PUBLIC}},
		"SecurityGroups: is required":        {Vpc: vpc},
		"Architecture: \"riscv\"":            {Architecture: awslambda.Architecture_Custom(new("riscv"), nil)},
		"LambdaZips: ":                       {Architecture: awslambda.Architecture_X86_64()},
	} {
		if p.Cluster == nil {
			p.Cluster = cluster
		}
		scope := constructs.NewConstruct(a.stack, new(fmt.Sprint("Case", len(*a.stack.Node().Children()))))
		assert.Contains(t, panicOf(func() { a.teardown(scope, p) }), want)
	}
	assert.Contains(t, panicOf(func() { infra.NewHelmTeardown(a.stack, "None", nil) }), "HelmTeardown Shop/None: property Cluster: is required")
}

func TestTheDefaultProjectNameIsOneThatSSMTakes(t *testing.T) {
	a := newApp(t)
	fenceOf := func(stack awscdk.Stack) string {
		return encode(stack.Resolve(a.teardown(stack, props{Cluster: importedCluster(stack)}).FenceParameter()))
	}
	reserved := awscdk.NewStack(a.App, new("AwsCdkEksStack"), nil)

	assert.Contains(t, fenceOf(a.stack), `"/Shop/addons/"`)
	assert.Contains(t, fenceOf(reserved), `"/stack-AwsCdkEksStack/addons/"`)
	assert.Contains(t, fenceOf(awscdk.NewNestedStack(reserved, new("Inner"), nil)), `"/stack-",{"Ref":"AWS::StackName"}`)
}

func TestAClusterInAnotherRegionIsRefused(t *testing.T) {
	a := newApp(t)
	in := func(region string) awscdk.Stack {
		return awscdk.NewStack(a.App, &region, &awscdk.StackProps{Env: &awscdk.Environment{Region: &region}})
	}
	assert.Contains(t, panicOf(func() { a.teardown(in("eu-west-1"), props{Cluster: importedCluster(in("us-east-1"))}) }), "Cluster: it is in us-east-1")
}

func TestTokensAreLeftToTheDeploy(t *testing.T) {
	a := newApp(t)
	token := *awscdk.NewCfnParameter(a.stack, new("Token"), nil).ValueAsString()
	list := awscdk.NewCfnParameter(a.stack, new("List"), &awscdk.CfnParameterProps{Type: new("CommaDelimitedList")}).ValueAsList()
	a.teardown(a.stack, props{
		Cluster:             awseksv2.Cluster_FromClusterAttributes(a.stack, new("Cluster"), &awseksv2.ClusterAttributes{ClusterName: &token}),
		InstallStateMachine: awsstepfunctions.StateMachine_FromStateMachineArn(a.stack, new("Install"), &token),
		Releases:            []infra.Release{{Name: token, Namespace: token}, {Name: "web", Needs: []string{"its-name"}}},
		Scope:               infra.Scope(token), Leftovers: infra.Leftovers(token), Drain: infra.Drain(token), Timeout: time.Minute,
		ProjectName: "shop-" + token, EndpointGroupArn: token, RegistryRegion: token, Exclude: []string{*(*list)[0]}, Quiesce: []string{token + "/web"},
	})

	tpl := a.synth(a.stack)

	assert.NotContains(t, encode(tpl), "Token[")
	properties := tpl.at(teardownPath).Properties
	assert.Equal(t, `{"Ref":"Token"}`, encode(properties["Scope"]))
	assert.Equal(t, `{"Ref":"List"}`, encode(properties["Exclude"]))
	assert.Contains(t, encode(properties["Releases"]), `{"Ref":"Token"}`)
}

func TestPropsReachTheProvider(t *testing.T) {
	a := newApp(t)
	stack := a.regionalStack()
	teardown := a.teardown(stack, props{
		Cluster:   importedCluster(stack),
		ChartList: writeFile(t, "\uFEFFcharts:\r\n  db: {values: {password: hunter2}, colour: red}\r\n  web: {namespace: shop, needs: [db], timeout: 90s}\r\n"),
		Scope:     infra.ScopeAll, Strays: infra.StraysBlock, Data: infra.DataDelete, Leftovers: infra.LeftoversReport, OnRemoval: infra.OnRemovalTeardown,
		Exclude: []string{"a/b"}, Quiesce: []string{"c/d"}, Timeout: 30 * time.Minute, ReleaseTimeout: time.Minute, InFlight: 5 * time.Second,
		EndpointGroupArn: endpointGroup, RegistryRegion: "us-east-2", DeleteKinds: []string{"*.velero.io"}, KeepKinds: []string{"Backup.velero.io"},
	})

	tpl := a.synth(stack)

	for _, path := range []string{teardownPath, preflightPath} {
		request, err := provider.Decode(provider.Event{ResourceProperties: json.RawMessage(encode(tpl.at(path).Properties))})
		require.NoError(t, err)
		assert.JSONEq(t, `{
			"ClusterName": "prod", "Region": "eu-west-1", "ProjectName": "Regional", "StackId": "", "EnabledCharts": [], "Charts": {}, "KedaOperatorRoleArn": null,
			"Releases": [{"name": "db"}, {"name": "web", "namespace": "shop", "needs": ["db"], "timeout": "1m30s"}],
			"Scope": "all", "Strays": "block", "Data": "delete", "Leftovers": "report", "OnRemoval": "teardown", "Drain": "observed",
			"Exclude": ["a/b"], "Quiesce": ["c/d"], "Timeout": "30m", "ReleaseTimeout": "1m", "InFlightSeconds": 5, "WaitForInFlightSeconds": 5,
			"EndpointGroupArn": "`+endpointGroup+`", "RegistryRegion": "us-east-2", "DeleteKinds": ["*.velero.io"], "KeepKinds": ["Backup.velero.io"]
		}`, request.Encoded)
	}
	assert.NotContains(t, encode(tpl), "hunter2")
	assert.Contains(t, warnings(teardown), "colour")
}

// If an upgrade is rolled back, the earlier onevent gets the check's Delete and takes it for a teardown's.
func TestTheCheckHasNoOnRemovalThatCouldEmptyALiveCluster(t *testing.T) {
	a := newApp(t)
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack), OnRemoval: infra.OnRemovalTeardown})
	assert.NotContains(t, a.synth(a.stack).at(preflightPath).Properties, "OnRemoval")
}

func TestTheBlueprintKnowsEveryProp(t *testing.T) {
	var names []string
	for field := range reflect.TypeFor[props]().Fields() {
		names = append(names, field.Name)
	}
	assert.ElementsMatch(t, names, blueprint.PropNames)
}

func TestScopeIsAllOnlyIfTheClusterGoesWithTheStack(t *testing.T) {
	for name, c := range map[string]struct {
		nested, retained bool
		scope            string
	}{
		"created in a nested stack":    {nested: true, scope: "all"},
		"retained later on":            {retained: true, scope: "declared"},
		"its nested stack is retained": {nested: true, retained: true, scope: "declared"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			home := a.stack
			if c.nested {
				home = awscdk.NewNestedStack(a.stack, new("Inner"), nil)
			}
			cluster := v2Cluster(home, awseksv2.ClusterProps{})
			a.teardown(a.stack, props{Cluster: cluster})
			switch {
			case c.retained && c.nested:
				home.NestedStackResource().ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN, nil)
			case c.retained:
				awscdk.RemovalPolicies_Of(cluster).Retain(nil)
			}

			properties := a.synth(a.stack).at(teardownPath).Properties
			assert.Equal(t, c.scope, properties["Scope"])
			assert.Equal(t, fmt.Sprint(c.scope == "all"), properties["OwnsCluster"])
		})
	}
}

func TestADeleteIsToldWhatToDoIfTheClusterStaysAfterAll(t *testing.T) {
	a := newApp(t)
	cluster := v2WithKubectl(a.stack, awseksv2.ClusterProps{})
	a.teardown(a.stack, props{Cluster: cluster})
	chart(a.stack, cluster, "web").Node().AddDependency(chart(a.stack, cluster, "db"))

	properties := a.synth(a.stack).at(teardownPath).Properties

	assert.Equal(t, []any{"all", "delete", nil}, []any{properties["Scope"], properties["Leftovers"], properties["Releases"]})
	require.True(t, wiring.LetClusterStay(properties))
	assert.Equal(t, []any{"declared", "fail", "false"}, []any{properties["Scope"], properties["Leftovers"], properties["OwnsCluster"]})
	assert.JSONEq(t, `[{"name":"web","namespace":"shop","needs":["shop/db"]},{"name":"db","namespace":"shop","needs":[]}]`, properties["Releases"].(string))
}

func TestARoleThatHasAccessGetsNoMore(t *testing.T) {
	a := newApp(t)
	platform := awscdk.NewStack(a.App, new("Platform"), nil)
	cluster, role := v1Cluster(platform, awseks.ClusterProps{}), newRole(platform, "Admin", "lambda.amazonaws.com")
	cluster.AwsAuth().AddMastersRole(role, nil)
	a.teardown(a.stack, props{Cluster: cluster, WorkerRole: role})

	tpl := a.synth(a.stack)

	assert.Empty(t, tpl.ofType("AWS::EKS::AccessEntry"))
	assert.Empty(t, *platform.Dependencies())
	assert.Contains(t, encode(tpl.at(workerPath).Properties["Role"]), "Admin")
	assert.Contains(t, encode(tpl.at("/Worker/Policy/Resource").Properties["Roles"]), "Admin")
	assert.Contains(t, encode(tpl.at("/Worker/Policy/Resource").Properties["PolicyName"]), "AWS::StackId", "other stacks may share the role")
}

func TestARoleThatMayNotBeChangedIsLeftAlone(t *testing.T) {
	a := newApp(t)
	role := awsiam.Role_FromRoleName(a.stack, new("Admin"), new("admin"), &awsiam.FromRoleNameOptions{Mutable: new(false)})
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack), WorkerRole: role})
	assert.Zero(t, strings.Count(encode(a.synth(a.stack)), "TeardownWorkerPolicy"))
}

func TestNothingIsCompiledWhenBundlingIsOff(t *testing.T) {
	a := newApp(t, map[string]any{"aws:cdk:bundling-stacks": []string{}})
	cluster := importedCluster(a.stack)
	t.Setenv("PATH", "")

	infra.NewHelmTeardown(a.stack, "Teardown", &props{Cluster: cluster})

	assert.Equal(t, []any{"arm64"}, a.synth(a.stack).at(workerPath).Properties["Architectures"])
}

func TestAFailedBuildPointsToPrebuiltZips(t *testing.T) {
	a := newApp(t)
	cluster := importedCluster(a.stack)
	t.Setenv("PATH", "")
	assert.Contains(t, panicOf(func() { infra.NewHelmTeardown(a.stack, "Teardown", &props{Cluster: cluster}) }), "set the property LambdaZips")
}
