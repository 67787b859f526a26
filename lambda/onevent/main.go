// Command onevent is the Lambda function that starts a teardown when CloudFormation deletes the stack.
package main

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/drain"
	"github.com/helmteardown/helm-teardown/internal/function/provider"
)

func main() {
	awsx.Serve(func(cfg aws.Config) awsx.Handler[provider.Event, provider.Result] {
		return provider.Starter{
			Stacks:          cloudformation.NewFromConfig(cfg),
			Parameters:      ssm.NewFromConfig(cfg),
			Executions:      sfn.NewFromConfig(cfg),
			TeardownMachine: os.Getenv(provider.EnvTeardownMachine),
			InstallMachine:  os.Getenv(drain.EnvInstallMachine),
		}.OnEvent
	})
}
