package infra_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

// app is a CDK app with one stack, named Shop, whose functions are placeholders.
type app struct {
	awscdk.App
	t     *testing.T
	stack awscdk.Stack
	zips  string
}

func newApp(t *testing.T, context ...map[string]any) *app {
	cdktest.Need(t)
	settings := map[string]any{"aws:cdk:enable-path-metadata": true}
	for _, more := range context {
		maps.Copy(settings, more)
	}
	// CDK's validator takes seconds, so it runs only where a finding fails the test.
	validated := settings[cdktest.FailOnFindings] == true
	a := &app{t: t, zips: t.TempDir()}
	a.App = awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), Context: &settings, BuiltinCloudFormationValidation: &validated})
	a.stack = awscdk.NewStack(a.App, new("Shop"), nil)
	require.NoError(t, os.WriteFile(filepath.Join(a.zips, "functions-arm64.zip"), nil, 0o644))
	return a
}

// regionalStack takes the place of Shop, for tests that need the region to be no token.
func (a *app) regionalStack() awscdk.Stack {
	a.Node().TryRemoveChild(new("Shop"))
	return awscdk.NewStack(a.App, new("Regional"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("eu-west-1")}})
}

func (a *app) teardown(scope constructs.Construct, props infra.HelmTeardownProps) *infra.HelmTeardown {
	if props.LambdaZips == "" {
		props.LambdaZips = a.zips
	}
	return infra.NewHelmTeardown(scope, "Teardown", &props)
}

func newVpc(scope constructs.Construct) awsec2.Vpc {
	return awsec2.NewVpc(scope, new("Vpc"), &awsec2.VpcProps{MaxAzs: new(2.0), NatGateways: new(1.0)})
}

func kubectlLayer(scope constructs.Construct) awslambda.ILayerVersion {
	return awslambda.LayerVersion_FromLayerVersionArn(scope, new("Kubectl"), new("arn:aws:lambda:us-east-1:123456789012:layer:kubectl:1"))
}

func v1Cluster(scope constructs.Construct, props awseks.ClusterProps) awseks.Cluster {
	props.Version, props.Vpc, props.KubectlLayer = awseks.KubernetesVersion_V1_34(), newVpc(scope), kubectlLayer(scope)
	return awseks.NewCluster(scope, new("Cluster"), &props)
}

func v2Cluster(scope constructs.Construct, props awseksv2.ClusterProps) awseksv2.Cluster {
	props.Version, props.Vpc = awseksv2.KubernetesVersion_V1_34(), newVpc(scope)
	return awseksv2.NewCluster(scope, new("Cluster"), &props)
}

func v2WithKubectl(scope constructs.Construct, props awseksv2.ClusterProps) awseksv2.Cluster {
	props.KubectlProviderOptions = &awseksv2.KubectlProviderOptions{KubectlLayer: kubectlLayer(scope)}
	return v2Cluster(scope, props)
}

// cfnCluster takes access entries and has a public endpoint, unless change says otherwise.
func cfnCluster(scope constructs.Construct, subnets *[]awsec2.ISubnet, change func(*awseks.CfnClusterProps, *awseks.CfnCluster_ResourcesVpcConfigProperty)) awseks.CfnCluster {
	var ids []*string
	for _, subnet := range *subnets {
		ids = append(ids, subnet.SubnetId())
	}
	network := &awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: &ids}
	props := &awseks.CfnClusterProps{
		RoleArn: new("arn:aws:iam::123456789012:role/cluster"), ResourcesVpcConfig: network,
		AccessConfig: &awseks.CfnCluster_AccessConfigProperty{AuthenticationMode: new("API")},
	}
	if change != nil {
		change(props, network)
	}
	return awseks.NewCfnCluster(scope, new("RawCluster"), props)
}

func importedCluster(scope constructs.Construct) awseksv2.ICluster {
	return awseksv2.Cluster_FromClusterAttributes(scope, new("Cluster"), &awseksv2.ClusterAttributes{ClusterName: new("prod")})
}

func newMachine(scope constructs.Construct, first awsstepfunctions.IChainable) awsstepfunctions.StateMachine {
	return awsstepfunctions.NewStateMachine(scope, new("Install"), &awsstepfunctions.StateMachineProps{
		DefinitionBody: awsstepfunctions.DefinitionBody_FromChainable(first),
	})
}

// raw adds a resource by its type alone.
func raw(scope constructs.Construct, id, kind string, properties map[string]any) awscdk.CfnResource {
	return awscdk.NewCfnResource(scope, &id, &awscdk.CfnResourceProps{Type: &kind, Properties: &properties})
}

type resource struct {
	Type           string
	Properties     map[string]any
	DependsOn      []string
	Condition      string
	DeletionPolicy string
	Metadata       struct {
		Path string `json:"aws:cdk:path"`
	}
}

// template is a synthesized file, read without any of the construct's own code.
type template struct {
	t         *testing.T
	file      string
	Resources map[string]resource
}

// synth gives a stack's template, having checked that it has no cycle.
func (a *app) synth(stack awscdk.Stack) template {
	tpl := template{t: a.t, file: filepath.Join(*a.Synth(nil).Directory(), *stack.TemplateFile())}
	content, err := os.ReadFile(tpl.file)
	require.NoError(a.t, err)
	require.NoError(a.t, json.Unmarshal(content, &tpl))
	needs := tpl.needs()
	for id := range tpl.Resources {
		require.False(a.t, reach(needs, id)[id], "%s is in a cycle", id)
	}
	return tpl
}

// warnings joins what the construct warned of during the last synth.
func warnings(teardown *infra.HelmTeardown) string {
	var all []string
	for _, entry := range *teardown.Node().Metadata() {
		if *entry.Type == "aws:cdk:warning" {
			all = append(all, fmt.Sprint(entry.Data))
		}
	}
	return strings.Join(all, "\n")
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

var reference = regexp.MustCompile(`(?:"Ref":"|"Fn::GetAtt":\["|\$\{)(\w+)`)

func (tpl template) needs() map[string][]string {
	needs := map[string][]string{}
	for id, r := range tpl.Resources {
		needs[id] = slices.Clone(r.DependsOn)
		for _, match := range reference.FindAllStringSubmatch(encode(r.Properties), -1) {
			needs[id] = append(needs[id], match[1])
		}
	}
	return needs
}

func reach(needs map[string][]string, id string) map[string]bool {
	seen := map[string]bool{}
	for queue := slices.Clone(needs[id]); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, needs[queue[0]]...)
		}
	}
	return seen
}

// unordered lists, by construct path, the resources that CloudFormation may delete before id is gone.
func (tpl template) unordered(id string) (paths []string) {
	later := reach(tpl.needs(), id)
	for other, r := range tpl.Resources {
		if other != id && !later[other] {
			paths = append(paths, r.Metadata.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// id is the logical id of the one resource whose construct path ends with suffix.
func (tpl template) id(suffix string) string {
	var ids []string
	for id, r := range tpl.Resources {
		if strings.HasSuffix(r.Metadata.Path, suffix) {
			ids = append(ids, id)
		}
	}
	require.Len(tpl.t, ids, 1, suffix)
	return ids[0]
}

func (tpl template) at(suffix string) resource { return tpl.Resources[tpl.id(suffix)] }

func (tpl template) ofType(kind string) (resources []resource) {
	for _, r := range tpl.Resources {
		if r.Type == kind {
			resources = append(resources, r)
		}
	}
	return resources
}

// The paths of the parts that many tests look at.
const (
	teardownPath  = "/Teardown/Resource/Default"
	preflightPath = "/Teardown/Check/Default"
	workerPath    = "/Teardown/Worker/Function/Resource"
)
