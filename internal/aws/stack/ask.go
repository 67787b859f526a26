package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Lambda makes a function in a VPC inactive after some weeks without a call, and takes minutes to wake it.
const (
	wakeUp    = 10 * time.Minute
	wakePause = 5 * time.Second
)

// Ask calls one of a teardown's functions in such a way that it can only preview, and decodes its answer.
// It calls waking before each wait for a function that Lambda has made inactive.
func (c *Client) Ask(ctx context.Context, function string, event workflow.Event, answer any, waking func()) error {
	payload, err := json.Marshal(event)
	if err != nil {
		return err
	}
	input := &lambda.InvokeInput{FunctionName: new(function + ":" + awsx.PreviewQualifier), Payload: payload}
	out, err := c.functions.Invoke(ctx, input)
	for end := time.Now().Add(wakeUp); awsx.Waking(err) && time.Now().Before(end); {
		waking()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wakePause):
		}
		out, err = c.functions.Invoke(ctx, input)
	}
	if err != nil {
		return fmt.Errorf("call %s: %w", *input.FunctionName, err)
	}
	if out.FunctionError != nil {
		failure := messages.InvokeResponse_Error{Message: "it did not say why"}
		_ = json.Unmarshal(out.Payload, &failure) // which keeps that message if it fails
		return fmt.Errorf("function %s failed: %s", function, failure.Message)
	}
	if err := json.Unmarshal(out.Payload, answer); err != nil {
		return fmt.Errorf("read the answer of %s: %w", function, err)
	}
	return nil
}
