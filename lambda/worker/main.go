// Command worker is the function that plans and removes releases, with Helm's SDK in process.
package main

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/klog/v2"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/function/worker"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

func main() {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go's errors reach the report; its own log would repeat them on every poll
	awsx.Serve(func(config aws.Config) awsx.Handler[workflow.Event, any] {
		return (&worker.Handler{AWS: config, Log: slog.Default()}).Handle
	})
}
