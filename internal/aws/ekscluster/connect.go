// Package ekscluster connects an engine to an EKS cluster, for the worker and for the CLI.
package ekscluster

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
)

// Connect is an engine's way to an EKS cluster in the configuration's region.
func Connect(config aws.Config, name string) func(context.Context) (kube.API, error) {
	return func(ctx context.Context) (kube.API, error) {
		rest, err := eksauth.Config(ctx, config, name)
		if errors.Is(err, eksauth.ErrClusterNotFound) {
			return nil, engine.ErrClusterGone
		} else if err != nil {
			return nil, describeError{err}
		}
		return kube.New(rest)
	}
}

type describeError struct{ error }

func (e describeError) Cause() report.Cause {
	cause := report.Cause{Code: report.ClusterUnreachable, Detail: "Could not " + report.Clip(e.Error(), report.MaxText)}
	if awsx.Denied(e.error) {
		cause.Code = report.AccessDenied
	}
	return cause
}
