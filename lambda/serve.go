package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// answerMargin is how long before Lambda kills a function its context ends, so that it can still say why.
const answerMargin = 2 * time.Second

// handler answers one invocation.
type handler[In, Out any] = func(context.Context, In) (Out, error)

// serve is a function's whole main, and never returns. It makes slog's default logger write JSON, with
// the request's id on records logged with a context. Events are never logged.
//
// It is not in a package that the CLI imports, because the runtime's net/rpc would double the size of a CLI from `go install`.
func serve[In, Out any](build func(aws.Config) handler[In, Out]) {
	slog.SetDefault(slog.New(withRequestID{slog.NewJSONHandler(os.Stdout, nil)}))
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		lambda.Start(func() error { return awsx.LambdaError(fmt.Errorf("load the AWS configuration: %w", err)) })
		return
	}
	lambda.Start(answering(build(cfg)))
}

func answering[In, Out any](handle handler[In, Out]) handler[In, Out] {
	return func(ctx context.Context, event In) (Out, error) {
		if kill, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, kill.Add(-min(answerMargin, time.Until(kill)/10)))
			defer cancel()
		}
		out, err := handle(ctx, event)
		if err != nil {
			return out, awsx.LambdaError(err)
		}
		return out, nil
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
