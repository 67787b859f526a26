package awsx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

const (
	patientAttempts = 6
	patientBackoff  = 5 * time.Second
)

// Patient makes clients that repeat a throttled call more often than the SDK's do, unless the configuration has a retryer.
func Patient(config aws.Config) aws.Config {
	if config.Retryer == nil {
		config.Retryer = func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = patientAttempts, patientBackoff, ratelimit.None
			})
		}
	}
	return config
}

// Passing reports whether the same call may succeed later with nobody doing anything.
func Passing(err error) bool {
	return Transient(err) || errors.Is(err, context.DeadlineExceeded) || HasCode(err,
		"DependencyViolation", "ResourceInUse", "TransactionInProgressException", "ConflictException",
		"InvalidNetworkInterface.InUse", "VolumeInUse", "DeleteConflict")
}

// Explain is an SDK error without the request ids and wrappers that would crowd out its message.
func Explain(err error) string {
	text := err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		text = api.ErrorCode() + ": " + api.ErrorMessage()
	}
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok && Code(err) != "" {
		text = operation.Operation() + " answered " + text
	}
	return report.Clip(text, report.MaxText)
}

// CouldNot is the cause for a failed call.
func CouldNot(what string, err error) report.Cause {
	cause := report.Cause{Code: report.CloudError, Detail: fmt.Sprintf("Could not %s: %s", what, Explain(err))}
	if Denied(err) {
		cause.Code = report.AccessDenied
	}
	return cause
}
