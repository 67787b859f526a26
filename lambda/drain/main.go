// Command drain is the Lambda function that stops installs and says how long to wait for their last task.
package main

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/drain"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

func main() {
	awsx.Serve(func(cfg aws.Config) awsx.Handler[drain.Event, workflow.Installs] {
		return drain.Drainer{API: sfn.NewFromConfig(cfg), InstallMachine: os.Getenv(drain.EnvInstallMachine)}.Check
	})
}
