// Command app is a user's CDK app, in a module of its own. Its arguments are the stack's name and the architecture.
package main

import (
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
)

func main() {
	defer jsii.Close()
	name, architecture := os.Args[1], os.Args[2]
	app := awscdk.NewApp(&awscdk.AppProps{BuiltinCloudFormationValidation: new(false)}) // it takes seconds, and infra's tests run it
	stack := awscdk.NewStack(app, &name, nil)
	infra.NewHelmTeardown(stack, "Teardown", &infra.HelmTeardownProps{
		Cluster: awseksv2.NewCluster(stack, new("Cluster"), &awseksv2.ClusterProps{
			ClusterName: &name,
			Version:     awseksv2.KubernetesVersion_V1_34(),
		}),
		Architecture: awslambda.Architecture_Custom(&architecture, nil),
	})
	app.Synth(nil)
}
