// Command preflight is the Lambda function that checks, at deploy time, that a teardown could work.
package main

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/drain"
	"github.com/helmteardown/helm-teardown/internal/function/preflight"
	"github.com/helmteardown/helm-teardown/internal/function/provider"
)

func main() {
	awsx.Serve(func(cfg aws.Config) awsx.Handler[provider.Event, provider.Result] {
		return preflight.Checker{
			Stacks:         cloudformation.NewFromConfig(cfg),
			Parameters:     ssm.NewFromConfig(cfg),
			Executions:     sfn.NewFromConfig(cfg),
			Functions:      lambda.NewFromConfig(cfg),
			Worker:         os.Getenv(preflight.EnvWorker),
			InstallMachine: os.Getenv(drain.EnvInstallMachine),
		}.OnEvent
	})
}
