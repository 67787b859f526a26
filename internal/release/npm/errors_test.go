package npm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/infra"
)

// panicOf is in lower case, since each language has its own spelling of a prop's name.
func panicOf(run func()) (message string) {
	defer func() { message = strings.ToLower(fmt.Sprint(recover())) }()
	run()
	return ""
}

func TestBothConstructsRefuseTheSamePropsInTheSameWords(t *testing.T) {
	need(t)
	a := newApp(t, nil)
	stack := awscdk.NewStack(a.App, new("Shop"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("eu-west-1")}})
	elsewhere := awscdk.NewStack(a.App, new("Far"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("us-east-1")}})
	cluster, vpc := importedCluster(stack), newVpc(stack)
	token := *awscdk.NewCfnParameter(stack, new("Token"), nil).ValueAsString()
	express := awsstepfunctions.NewStateMachine(stack, new("Express"), &awsstepfunctions.StateMachineProps{
		DefinitionBody:   awsstepfunctions.DefinitionBody_FromChainable(awsstepfunctions.NewPass(stack, new("Pass"), nil)),
		StateMachineType: awsstepfunctions.StateMachineType_EXPRESS,
	})
	type releases = []infra.Release

	for i, p := range []props{
		{Cluster: importedCluster(elsewhere)},
		{Cluster: awseks.Cluster_FromClusterAttributes(stack, new("Misnamed"), &awseks.ClusterAttributes{ClusterName: new("my cluster")})},
		{CfnCluster: cfnCluster(group(stack, "Private"), "API", false, new("subnet-1"))},
		{CfnCluster: cfnCluster(group(stack, "Unswept"), "API", true, new("subnet-1")), Sweep: infra.SweepDelete},
		{Exclude: []string{token, "web"}},
		{Exclude: []string{"a/b,Shop/web"}},
		{Quiesce: []string{"shop/Web"}},
		{DeleteKinds: []string{"Certificate"}},
		{KeepKinds: []string{"Certificate.cert-manager"}},
		{DeleteKinds: []string{"Secret"}, KeepKinds: []string{"secret"}},
		{Ephemeral: true, Data: infra.DataKeep},
		{Timeout: time.Hour},
		{ReleaseTimeout: 10 * time.Millisecond},
		{InFlight: 1500 * time.Millisecond},
		{Timeout: 10 * time.Minute, Drain: infra.DrainFull, InstallStateMachine: importedMachine(stack, "Install", installerArn)},
		{InstallStateMachine: express},
		{InstallStateMachine: importedMachine(stack, "Activity", "arn:aws:states:us-east-1:123456789012:activity:a")},
		{ProjectName: "my shop"},
		{ProjectName: "aws-" + token},
		{ProjectName: strings.Repeat("a/", 10) + "a"},
		{RegistryRegion: "moon"},
		{EndpointGroupArn: "group"},
		{Releases: releases{{Name: "Web"}, {Name: token}}},
		{Releases: releases{{Name: "a", Namespace: "A"}}},
		{Releases: releases{{Name: "a", Timeout: 25 * time.Hour}}},
		{Releases: releases{{Name: "a"}, {Name: "a", Namespace: "default"}}},
		{Releases: releases{{Name: "a"}, {Name: "a", Namespace: "b"}, {Name: "c", Needs: []string{"a"}}}},
		{Releases: releases{{Name: "keda"}, {Name: "a", Needs: []string{"kdea", token}}}},
		{Releases: releases{{Name: "a", Needs: []string{"a"}}}},
		{Releases: releases{{Name: "a"}}, ChartList: "charts.yaml"},
		{ChartList: writeFile(t, "charts:\n  web: {namespce: shop}\n")},
		{VpcSubnets: &awsec2.SubnetSelection{}},
		{Vpc: vpc, VpcSubnets: &awsec2.SubnetSelection{SubnetType: awsec2.SubnetType_PUBLIC}},
		{Vpc: vpc},
		{WorkerMemorySize: 512},
		{Architecture: awslambda.Architecture_Custom(new("riscv"), nil)},
	} {
		if p.Cluster == nil && p.CfnCluster == nil {
			p.Cluster = cluster
		}
		_, want, refused := strings.Cut(panicOf(func() { inGo(group(stack, fmt.Sprint("Go", i)), "Teardown", p) }), "/teardown: ")
		assert.True(t, refused, "case %d", i)
		assert.Contains(t, panicOf(func() { inTypeScript(group(stack, fmt.Sprint("Port", i)), "Teardown", p) }), "/teardown: "+want)
	}

	// This package has the functions for arm64 alone.
	assert.Contains(t, panicOf(func() {
		inTypeScript(stack, "X86", props{Cluster: cluster, Architecture: awslambda.Architecture_X86_64()})
	}),
		"built without the functions for x86_64")
	assert.Contains(t, panicOf(func() { inTypeScript(stack, "Zips", props{Cluster: cluster, LambdaZips: t.TempDir()}) }), "property lambdazips: ")
}

func TestTypeScriptSpellsThePropsInItsOwnWay(t *testing.T) {
	need(t)
	stack := newApp(t, nil).stack("Shop")
	cluster := importedCluster(stack)
	for want, p := range map[string]props{
		`property keepKinds: "Data.a.io" is in both deleteKinds and keepKinds`: {DeleteKinds: []string{"Data.a.io"}, KeepKinds: []string{"Data.a.io"}},
		"property vpc: is required with vpcSubnets or securityGroups":          {VpcSubnets: &awsec2.SubnetSelection{}},
		"property chartList: ENOENT":                                           {ChartList: "missing/Data.yaml"},
		"charts.yaml: larger than the limit of 4 MiB":                          {ChartList: writeFile(t, strings.Repeat("#", 9<<20))},
	} {
		func() {
			defer func() { assert.Contains(t, fmt.Sprint(recover()), want) }()
			p.Cluster = cluster
			inTypeScript(group(stack, want), "Teardown", p)
		}()
	}
}

func TestBothConstructsFailTheSameSynth(t *testing.T) {
	need(t)
	for _, construct := range []constructor{inGo, inTypeScript} {
		a := newApp(t, construct)
		stack := a.stack("Shop")
		a.add(stack, props{CfnCluster: cfnCluster(stack, "CONFIG_MAP", true, new("subnet-1"))}).AddInstallTrigger(group(stack, "Empty"))

		message := panicOf(func() { a.Synth(nil) })

		assert.Contains(t, message, "cluster: it takes no access entries")
		assert.Contains(t, message, "addinstalltrigger: shop/empty holds no resource")
	}
}
