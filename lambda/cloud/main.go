// Command cloud is the function behind the teardown's steps in AWS. It runs outside the VPC.
package main

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/cloud"
)

func main() {
	awsx.Serve(func(config aws.Config) awsx.Handler[cloud.Event, any] {
		return cloud.Handler{Steps: cloud.New(config), ReportGroup: os.Getenv(cloud.EnvReportGroup)}.Handle
	})
}
