package awsx

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestErrorsAreClassifiedByCode(t *testing.T) {
	classes := map[string]func(error) bool{"missing": NotFound, "denied": Denied, "throttled": Throttled, "waking": Waking}
	for code, want := range map[string]string{
		"ParameterNotFound": "missing", "InvalidGroup.NotFound": "missing", "ResourceNotFoundException": "missing",
		"ExecutionDoesNotExist": "missing", "NotFound": "", "NotFoundException": "", "ValidationException": "",
		"AccessDeniedException": "denied", "UnauthorizedOperation": "denied",
		"ThrottlingException": "throttled", "TooManyUpdates": "throttled", "ResourceNotReadyException": "waking",
	} {
		err := fmt.Errorf("wrapped: %w", awsxtest.Error(code))
		for class, is := range classes {
			assert.Equal(t, class == want, is(err), "%s is %s", code, class)
		}
		assert.Equal(t, want == "throttled", Transient(err), code)
	}
	for class, is := range classes {
		assert.False(t, is(nil), class)
		assert.False(t, is(errors.New("ParameterNotFound AccessDenied Throttling")), class)
	}
	assert.True(t, Transient(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}))
	assert.True(t, StackMissing(&smithy.GenericAPIError{Code: "ValidationError", Message: "Stack with id shop does not exist"}))
	assert.False(t, StackMissing(awsxtest.Error("ValidationError")))
	assert.True(t, RetryingWrites(retry.NewStandard()).IsErrorRetryable(awsxtest.Error("TooManyUpdates")))
}

func TestFitNeverPassesItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.String().Draw(t, "text"), rapid.IntRange(0, 60).Draw(t, "limit")
		fitted := Fit(text, limit)
		assert.LessOrEqual(t, report.JSONSize(fitted), limit)
		assert.True(t, utf8.ValidString(fitted))
	})
	assert.Equal(t, "a\nb [0m", Fit("a\nb\x1b[0m", 8))
	assert.Equal(t, "abcde...", Fit("abcdefghi", 8))
}

func TestHandlerErrorsGetATypeAndFit(t *testing.T) {
	for want, cause := range map[string]error{
		"Error":        errors.New(strings.Repeat("<", 5000)),
		"AccessDenied": fmt.Errorf("call: %w", awsxtest.Error("AccessDenied")),
		"Chosen":       fmt.Errorf("outer: %w", Named("Chosen", awsxtest.Error("AccessDenied"))),
	} {
		_, err := answering(func(context.Context, int) (int, error) { return 0, cause })(t.Context(), 0)
		var failure messages.InvokeResponse_Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, want, failure.Type)
		assert.LessOrEqual(t, report.JSONSize(failure.Message), MaxMessageBytes)
	}
}

func TestHandlerContextEndsBeforeTheKill(t *testing.T) {
	kill := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(t.Context(), kill)
	defer cancel()
	end, err := answering(func(ctx context.Context, _ int) (time.Time, error) {
		end, _ := ctx.Deadline()
		return end, nil
	})(ctx, 0)
	require.NoError(t, err)
	assert.Equal(t, answerMargin, kill.Sub(end))
}

func TestLogRecordsCarryTheRequestID(t *testing.T) {
	var out strings.Builder
	ctx := lambdacontext.NewContext(t.Context(), &lambdacontext.LambdaContext{AwsRequestID: "r-1"})
	slog.New(withRequestID{slog.NewJSONHandler(&out, nil)}).With("run", "a").InfoContext(ctx, "hello")
	assert.Contains(t, out.String(), `"run":"a","requestId":"r-1"`)
}
