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

func TestStateMachineDropsItsQualifier(t *testing.T) {
	const arn = "arn:aws-cn:states:cn-north-1:123456789012:stateMachine:stateMachine"
	for _, qualifier := range []string{"", ":7", ":live"} {
		machine, err := ParseStateMachine(arn + qualifier)
		require.NoError(t, err)
		assert.Equal(t, arn, machine.String())
		assert.Equal(t, "arn:aws-cn:states:cn-north-1:123456789012:execution:stateMachine:run", machine.Execution("run"))
	}
	for _, bad := range []string{"", "install", arn + ":a:b", arn + "/map", "arn:aws:states:us-east-1:1:stateMachine:",
		"arn:aws:states:us-east-1:1:execution:a:b", "arn:aws:lambda:us-east-1:1:stateMachine:a", "arn:aws:states:::stateMachine:a"} {
		_, err := ParseStateMachine(bad)
		assert.Error(t, err, bad)
	}
}

func TestStackAndAcceleratorARNs(t *testing.T) {
	stack, err := ParseStack("arn:aws:cloudformation:eu-west-1:123456789012:stack/shop/7f1c")
	require.NoError(t, err)
	assert.Equal(t, Stack{Region: "eu-west-1", Name: "shop", UUID: "7f1c"}, stack)
	_, err = ParseStack("shop")
	assert.Error(t, err)

	const accelerator = "arn:aws:globalaccelerator::123456789012:accelerator/a"
	got, err := AcceleratorOf(accelerator + "/listener/l/endpoint-group/g")
	require.NoError(t, err)
	assert.Equal(t, accelerator, got)
	_, err = AcceleratorOf(accelerator + "/listener/l")
	assert.Error(t, err)
}

func TestRegionsOfEveryPartition(t *testing.T) {
	for _, region := range []string{"us-east-1", "ap-southeast-7", "us-gov-west-1", "cn-northwest-1", "us-isob-east-1", "eusc-de-east-1"} {
		assert.NoError(t, CheckRegion(region))
	}
	for _, region := range []string{"", "US-EAST-1", "us-east-1a", "us-east-1\n", "us-east-1.example.com"} {
		assert.Error(t, CheckRegion(region), region)
	}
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
