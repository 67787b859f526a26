package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"k8s.io/klog/v2"

	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/handler/preflight"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/handler/sweep"
	"github.com/helmteardown/helm-teardown/internal/handler/worker"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// handlers has an entry for each value of a function's Handler. None of them returns.
var handlers = map[string]func(){
	"onevent":    serveOnEvent,
	"iscomplete": serveIsComplete,
	"drain":      serveDrain,
	"preflight":  servePreflight,
	"cloud":      serveCloud,
	"worker":     serveWorker,
	"sweep":      serveSweep,
}

// serveOnEvent starts a teardown when CloudFormation deletes the stack. It serves the preflight resource too, so that one provider does for both.
func serveOnEvent() {
	serve(func(cfg aws.Config) handler[provider.Event, provider.Result] {
		checker := newChecker(cfg)
		starter := provider.Starter{
			Stacks:          cloudformation.NewFromConfig(cfg),
			History:         cloudformation.NewFromConfig(cfg),
			Deployed:        cloudformation.NewFromConfig(cfg),
			Parameters:      ssm.NewFromConfig(cfg),
			Executions:      sfn.NewFromConfig(cfg),
			TeardownMachine: os.Getenv(properties.EnvTeardownMachine),
			InstallMachine:  os.Getenv(properties.EnvInstallMachine),
		}
		return func(ctx context.Context, event provider.Event) (provider.Result, error) {
			if event.ResourceType == properties.PreflightType {
				return checker.OnEvent(ctx, event)
			}
			return starter.OnEvent(ctx, event)
		}
	})
}

// serveIsComplete tells CloudFormation how the teardown ended.
func serveIsComplete() {
	serve(func(cfg aws.Config) handler[provider.Event, provider.Completion] {
		return provider.Poller{
			Executions:      sfn.NewFromConfig(cfg),
			TeardownMachine: os.Getenv(properties.EnvTeardownMachine),
		}.IsComplete
	})
}

// serveDrain stops installs and says how long to wait for their last task.
func serveDrain() {
	serve(func(cfg aws.Config) handler[drain.Event, workflow.Installs] {
		return drain.Drainer{API: sfn.NewFromConfig(cfg), InstallMachine: os.Getenv(properties.EnvInstallMachine)}.Check
	})
}

// servePreflight only checks, at deploy time, that a teardown could work. It is for those who give the check a provider of its own.
func servePreflight() {
	serve(func(cfg aws.Config) handler[provider.Event, provider.Result] { return newChecker(cfg).OnEvent })
}

func newChecker(cfg aws.Config) preflight.Checker {
	return preflight.Checker{
		Stacks:         cloudformation.NewFromConfig(cfg),
		Parameters:     ssm.NewFromConfig(cfg),
		Executions:     sfn.NewFromConfig(cfg),
		Functions:      lambda.NewFromConfig(cfg),
		Worker:         os.Getenv(properties.EnvWorker),
		InstallMachine: os.Getenv(properties.EnvInstallMachine),
	}
}

// serveCloud does the teardown's steps in AWS, outside the VPC.
func serveCloud() {
	serve(func(config aws.Config) handler[cloud.Event, any] {
		steps := cloud.New(config)
		steps.Sweep = cloud.SweepFromEnvironment()
		return cloud.Handler{Steps: steps, ReportGroup: os.Getenv(properties.EnvReportGroup)}.Handle
	})
}

// serveSweep clears the VPC once the cluster has gone.
func serveSweep() {
	serve(func(config aws.Config) handler[sweep.Event, struct{}] {
		return sweep.Handler{AWS: config, ReportGroup: os.Getenv(properties.EnvReportGroup)}.Handle
	})
}

// serveWorker plans and removes releases.
func serveWorker() {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go's errors reach the report; its own log would repeat them on every poll
	serve(func(config aws.Config) handler[workflow.Event, any] {
		return (&worker.Handler{AWS: eksauth.WithRole(config, os.Getenv(properties.EnvClusterRole)), Log: slog.Default()}).Handle
	})
}
