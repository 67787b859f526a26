// Command example is a CDK app with a VPC, an EKS cluster and a Helm teardown. It synthesizes without
// Docker or credentials. Context: architecture (arm64 or x86_64), and lambdaZips (a folder from `make dist`).
package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
)

func main() {
	defer jsii.Close()
	app := awscdk.NewApp(nil)
	addStack(app)
	app.Synth(nil)
}

func addStack(app awscdk.App) awscdk.Stack {
	stack := awscdk.NewStack(app, jsii.String("HelmTeardownExample"), nil)
	vpc := awsec2.NewVpc(stack, jsii.String("Vpc"), &awsec2.VpcProps{MaxAzs: jsii.Number(2), NatGateways: jsii.Number(1)})
	cluster := awseksv2.NewCluster(stack, jsii.String("Cluster"), &awseksv2.ClusterProps{
		Version: awseksv2.KubernetesVersion_V1_34(),
		Vpc:     vpc,
	})

	props := &infra.HelmTeardownProps{Cluster: cluster}
	if name, ok := app.Node().TryGetContext(jsii.String("architecture")).(string); ok {
		props.Architecture = awslambda.Architecture_Custom(&name, nil)
	}
	props.LambdaZips, _ = app.Node().TryGetContext(jsii.String("lambdaZips")).(string)
	infra.NewHelmTeardown(stack, "HelmTeardown", props)
	return stack
}
