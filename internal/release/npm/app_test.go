package npm_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

const (
	installerArn  = "arn:aws:states:us-east-1:123456789012:stateMachine:install:live"
	endpointGroup = "arn:aws:globalaccelerator::123456789012:accelerator/a/listener/l/endpoint-group/g"
)

// app is a CDK app whose teardowns are all of one language.
type app struct {
	awscdk.App
	construct constructor
	teardowns []teardown
	// given has the name of each prop that was set.
	given map[string]bool
}

func newApp(t *testing.T, construct constructor) *app {
	return &app{construct: construct, given: map[string]bool{}, App: awscdk.NewApp(&awscdk.AppProps{
		Outdir: new(t.TempDir()), Context: &object{"aws:cdk:enable-path-metadata": true}, BuiltinCloudFormationValidation: new(false),
	})}
}

func (a *app) stack(name string) awscdk.Stack { return awscdk.NewStack(a.App, &name, nil) }

func (a *app) add(scope constructs.Construct, p props) teardown {
	for field, value := range reflect.ValueOf(p).Fields() {
		a.given[field.Name] = a.given[field.Name] || !value.IsZero()
	}
	a.teardowns = append(a.teardowns, a.construct(scope, "Teardown", p))
	return a.teardowns[len(a.teardowns)-1]
}

func group(scope constructs.Construct, id string) constructs.Construct {
	return constructs.NewConstruct(scope, &id)
}

func newVpc(scope constructs.Construct) awsec2.Vpc {
	return awsec2.NewVpc(scope, new("Vpc"), &awsec2.VpcProps{MaxAzs: new(1.0)})
}

func kubectlLayer(scope constructs.Construct) awslambda.ILayerVersion {
	return awslambda.LayerVersion_FromLayerVersionArn(scope, new("Kubectl"), new("arn:aws:lambda:us-east-1:123456789012:layer:kubectl:1"))
}

func v1Cluster(scope constructs.Construct, p awseks.ClusterProps) awseks.Cluster {
	p.Version, p.Vpc, p.KubectlLayer = awseks.KubernetesVersion_V1_34(), newVpc(scope), kubectlLayer(scope)
	return awseks.NewCluster(scope, new("Cluster"), &p)
}

func v2Cluster(scope constructs.Construct, p awseksv2.ClusterProps) awseksv2.Cluster {
	if p.Vpc == nil {
		p.Vpc = newVpc(scope)
	}
	p.Version = awseksv2.KubernetesVersion_V1_34()
	return awseksv2.NewCluster(scope, new("Cluster"), &p)
}

func cfnCluster(scope constructs.Construct, mode string, public bool, subnets ...*string) awseks.CfnCluster {
	return awseks.NewCfnCluster(scope, new("Cluster"), &awseks.CfnClusterProps{
		RoleArn:            new("arn:aws:iam::123456789012:role/cluster"),
		AccessConfig:       &awseks.CfnCluster_AccessConfigProperty{AuthenticationMode: &mode},
		ResourcesVpcConfig: &awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: &subnets, EndpointPublicAccess: public},
	})
}

func importedCluster(scope constructs.Construct) awseksv2.ICluster {
	return awseksv2.Cluster_FromClusterAttributes(scope, new("Cluster"), &awseksv2.ClusterAttributes{ClusterName: new("prod")})
}

// kubectlCluster is an imported cluster that takes charts and manifests, and adds no resource to the stack.
func kubectlCluster(scope constructs.Construct, id, name string) awseks.ICluster {
	arn := new("arn:aws:iam::123456789012:role/kubectl")
	return awseks.Cluster_FromClusterAttributes(scope, &id, &awseks.ClusterAttributes{
		ClusterName: &name,
		KubectlProvider: awseks.KubectlProvider_FromKubectlProviderAttributes(scope, new(id+"Provider"), &awseks.KubectlProviderAttributes{
			FunctionArn:    new("arn:aws:lambda:us-east-1:123456789012:function:kubectl"),
			KubectlRoleArn: arn, HandlerRole: awsiam.Role_FromRoleArn(scope, new(id+"Handler"), arn, nil),
		}),
	})
}

func chart(scope constructs.Construct, cluster awseks.ICluster, name string) awseks.HelmChart {
	return awseks.NewHelmChart(scope, &name, &awseks.HelmChartProps{Cluster: cluster, Chart: &name, Release: &name, Namespace: new("shop")})
}

func newRole(scope constructs.Construct, id, service string) awsiam.Role {
	return awsiam.NewRole(scope, &id, &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new(service+".amazonaws.com"), nil)})
}

func importedMachine(scope constructs.Construct, id, arn string) awsstepfunctions.IStateMachine {
	return awsstepfunctions.StateMachine_FromStateMachineArn(scope, &id, &arn)
}

// raw adds a resource by its type alone.
func raw(scope constructs.Construct, id, kind string, properties object) awscdk.CfnResource {
	return awscdk.NewCfnResource(scope, &id, &awscdk.CfnResourceProps{Type: &kind, Properties: &properties})
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "charts.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
