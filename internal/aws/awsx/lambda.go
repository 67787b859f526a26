package awsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// answerMargin is how long before Lambda kills a function its context ends, so that it can still say why.
const answerMargin = 2 * time.Second

// Handler answers one invocation.
type Handler[In, Out any] = func(context.Context, In) (Out, error)

// Serve is a function's whole main, and never returns. It makes slog's default logger write JSON, with
// the request's id on records logged with a context. Events are never logged.
func Serve[In, Out any](build func(aws.Config) Handler[In, Out]) {
	slog.SetDefault(slog.New(withRequestID{slog.NewJSONHandler(os.Stdout, nil)}))
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		lambda.Start(func() error { return lambdaError(fmt.Errorf("load the AWS configuration: %w", err)) })
		return
	}
	lambda.Start(answering(build(cfg)))
}

func answering[In, Out any](handle Handler[In, Out]) Handler[In, Out] {
	return func(ctx context.Context, event In) (Out, error) {
		if kill, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, kill.Add(-min(answerMargin, time.Until(kill)/10)))
			defer cancel()
		}
		out, err := handle(ctx, event)
		if err != nil {
			return out, lambdaError(err)
		}
		return out, nil
	}
}

// Named gives err the errorType under which a caller of the function sees it.
// Without one that is AWS's error code, or else "Error".
func Named(name string, err error) error { return namedError{err, name} }

type namedError struct {
	error
	name string
}

func (e namedError) Unwrap() error { return e.error }

func lambdaError(err error) error {
	named, _ := errors.AsType[namedError](err)
	return messages.InvokeResponse_Error{
		Type:    cmp.Or(named.name, Code(err), "Error"),
		Message: Fit(err.Error(), MaxMessageBytes),
	}
}

type withRequestID struct{ slog.Handler }

func (h withRequestID) Handle(ctx context.Context, record slog.Record) error {
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		record.AddAttrs(slog.String("requestId", invocation.AwsRequestID))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withRequestID) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withRequestID{h.Handler.WithAttrs(attrs)}
}

func (h withRequestID) WithGroup(name string) slog.Handler {
	return withRequestID{h.Handler.WithGroup(name)}
}
