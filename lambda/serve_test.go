package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestHandlerErrorsGetATypeAndFit(t *testing.T) {
	for want, cause := range map[string]error{
		"Error":        errors.New(strings.Repeat("<", 5000)),
		"AccessDenied": fmt.Errorf("call: %w", awsxtest.Error("AccessDenied")),
		"Chosen":       fmt.Errorf("outer: %w", awsx.Named("Chosen", awsxtest.Error("AccessDenied"))),
	} {
		_, err := answering(func(context.Context, int) (int, error) { return 0, cause })(t.Context(), 0)
		var failure messages.InvokeResponse_Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, want, failure.Type)
		assert.LessOrEqual(t, report.JSONSize(failure.Message), awsx.MaxMessageBytes)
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
