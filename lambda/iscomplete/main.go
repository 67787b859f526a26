// Command iscomplete is the Lambda function that tells CloudFormation how the teardown ended.
package main

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/provider"
)

func main() {
	awsx.Serve(func(cfg aws.Config) awsx.Handler[provider.Event, provider.Completion] {
		return provider.Poller{
			Executions:      sfn.NewFromConfig(cfg),
			TeardownMachine: os.Getenv(provider.EnvTeardownMachine),
		}.IsComplete
	})
}
