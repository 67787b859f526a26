package awsx

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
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
