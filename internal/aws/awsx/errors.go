// Package awsx is what every AWS caller here shares: the one place that classifies AWS errors, the
// ARNs we take apart, and the errors that our functions return. It imports no service client.
package awsx

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// Code is the error code that AWS answered with, or "" if AWS did not answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// HasCode reports whether AWS answered with one of the codes.
func HasCode(err error, codes ...string) bool { return slices.Contains(codes, Code(err)) }

// NotFound reports whether AWS said that the resource named in the call does not exist.
// A bare HTTP 404, as from a proxy, is no such answer.
func NotFound(err error) bool {
	code := Code(err)
	return code != "NotFound" && code != "NotFoundException" &&
		(strings.HasSuffix(code, "NotFound") || strings.HasSuffix(code, "NotFoundException") || strings.HasSuffix(code, "DoesNotExist"))
}

// StackMissing reports whether CloudFormation knows no such stack. It has no code of its own for that.
func StackMissing(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && api.ErrorCode() == "ValidationError" && strings.Contains(api.ErrorMessage(), "does not exist")
}

// Denied reports whether IAM refused the call.
func Denied(err error) bool {
	return HasCode(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
}

// Throttled reports whether AWS asked the caller to slow down.
func Throttled(err error) bool {
	_, known := retry.DefaultThrottleErrorCodes[Code(err)]
	return known || HasCode(err, tooManyUpdates)
}

// Transient reports whether the same call may pass later: throttling, a 5xx or a broken connection.
func Transient(err error) bool {
	if Throttled(err) || HasCode(err, serverFaults...) {
		return true
	}
	return err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// serverFaults are the codes with which services say that the fault is their own. The SDK goes only by the HTTP status.
var serverFaults = []string{"InternalFailure", "InternalError", "InternalServerError", "ServiceUnavailable", "ServiceException"}

// tooManyUpdates is SSM's answer to concurrent writes, which the SDK does not retry by itself.
const tooManyUpdates = "TooManyUpdates"

// RetryingWrites extends an SSM client's retryer to concurrent writes of one parameter.
func RetryingWrites(r aws.Retryer) aws.Retryer { return retry.AddWithErrorCodes(r, tooManyUpdates) }

// Waking reports whether Lambda is still making a function ready, as it must after weeks of idling in a VPC.
func Waking(err error) bool {
	return HasCode(err, "ResourceNotReadyException", "ResourceConflictException", "ENINotReadyException", "CodeArtifactUserPendingException")
}
