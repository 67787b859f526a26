// Package awsxtest answers real AWS SDK clients from a script, for tests that inject errors and lag.
// Nothing leaves the process, so it also works under testing/synctest. Only tests import it.
package awsxtest

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// Region is that of a Script's clients.
const Region = "us-east-1"

// Call is one request that a client made.
type Call struct {
	Operation, Region string
	Input             any
}

// Script holds the answers to give and the calls made.
type Script struct {
	t       testing.TB
	mu      sync.Mutex
	answers map[string][]any
	calls   []Call
}

// New starts a script under which any call fails the test.
func New(t testing.TB) *Script { return &Script{t: t, answers: map[string][]any{}} }

// On sets an operation's answers, each an error or the SDK's output. They are given in turn, and the last repeats.
func (s *Script) On(operation string, answers ...any) *Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[operation] = answers
	return s
}

// Config makes clients that follow the script. They validate their input, and never retry.
func (s *Script) Config() aws.Config {
	return aws.Config{
		Region:      Region,
		Credentials: credentials.NewStaticCredentialsProvider("AKIDEXAMPLE", "secret", ""),
		APIOptions: []func(*middleware.Stack) error{func(stack *middleware.Stack) error {
			if stack.ID() == "GetCallerIdentity" { // which is only ever presigned
				return nil
			}
			return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Script", s.answer), middleware.After)
		}},
	}
}

func (s *Script) answer(ctx context.Context, in middleware.InitializeInput, _ middleware.InitializeHandler) (out middleware.InitializeOutput, _ middleware.Metadata, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	operation := middleware.GetOperationName(ctx)
	s.calls = append(s.calls, Call{operation, awsmiddleware.GetRegion(ctx), in.Parameters})
	answers := s.answers[operation]
	if len(answers) == 0 {
		s.t.Errorf("unexpected call of %s", operation)
		return out, middleware.Metadata{}, errors.New("not in the script")
	}
	s.answers[operation] = answers[min(1, len(answers)-1):]
	if err, ok := answers[0].(error); ok {
		return out, middleware.Metadata{}, err
	}
	return middleware.InitializeOutput{Result: answers[0]}, middleware.Metadata{}, nil
}

// Calls lists the calls so far.
func (s *Script) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

// Operations names the calls so far.
func (s *Script) Operations() (names []string) {
	for _, call := range s.Calls() {
		names = append(names, call.Operation)
	}
	return names
}

// Inputs lists the inputs of one type, such as sfn.StopExecutionInput.
func Inputs[T any](s *Script) (inputs []T) {
	for _, call := range s.Calls() {
		if input, ok := call.Input.(*T); ok {
			inputs = append(inputs, *input)
		}
	}
	return inputs
}

// Error is AWS's answer with that code.
func Error(code string) error { return &smithy.GenericAPIError{Code: code, Message: "injected"} }

// CaptureLog collects what slog's default logger writes during a test that does not run in parallel.
func CaptureLog(t testing.TB) *strings.Builder {
	var log strings.Builder
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return &log
}
