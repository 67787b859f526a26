package vpcrig

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// Spy stands between the product's clients and the emulator.
type Spy struct {
	// Calls lists the operations that were made.
	Calls []string
	// Intercept sees each call first. If it returns a result or an error, the emulator is not asked.
	Intercept func(operation string, input any) (any, error)
}

// Watch gives a configuration whose clients go through the spy.
func (s *Spy) Watch(config aws.Config) aws.Config {
	config.APIOptions = append(config.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Spy", s.handle), middleware.After)
	})
	return config
}

func (s *Spy) handle(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	operation := middleware.GetOperationName(ctx)
	s.Calls = append(s.Calls, operation)
	if s.Intercept != nil {
		if result, err := s.Intercept(operation, in.Parameters); result != nil || err != nil {
			return middleware.InitializeOutput{Result: result}, middleware.Metadata{}, err
		}
	}
	return next.HandleInitialize(ctx, in)
}

// Answer gives an operation a result or an error, so many times or, if that is negative, always.
func (s *Spy) Answer(operation string, result any, err error, times int) {
	earlier := s.Intercept
	s.Intercept = func(called string, input any) (any, error) {
		if called == operation && times != 0 {
			times--
			return result, err
		}
		if earlier != nil {
			return earlier(called, input)
		}
		return nil, nil
	}
}

// Refuse is Answer with an error code.
func (s *Spy) Refuse(operation, code string, times int) { s.Answer(operation, nil, Error(code), times) }

// Error is AWS's answer with that code.
func Error(code string) error { return &smithy.GenericAPIError{Code: code, Message: "injected"} }

// Changes lists the calls that were not reads.
func (s *Spy) Changes() (calls []string) {
	for _, call := range s.Calls {
		if !strings.HasPrefix(call, "Describe") && !strings.HasPrefix(call, "Get") && !strings.HasPrefix(call, "List") {
			calls = append(calls, call)
		}
	}
	return calls
}
