package awsrig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/aws/aws-lambda-go/cfn"
)

// StandInProvider serves custom resources with a function of the caller's, and returns their ServiceToken.
// An error from it is a FAILED answer.
func (a *AWS) StandInProvider(name string, provide func(context.Context, cfn.Event) error) string {
	return a.StandIn(name, func(ctx context.Context, payload json.RawMessage) (any, error) {
		var event cfn.Event
		if err := json.Unmarshal(payload, &event); err != nil {
			return nil, err
		}
		response := cfn.NewResponse(&event)
		response.Status, response.PhysicalResourceID = cfn.StatusSuccess, cmp.Or(event.PhysicalResourceID, name)
		if err := provide(ctx, event); err != nil {
			response.Status, response.Reason = cfn.StatusFailed, err.Error()
		}
		body, err := json.Marshal(response)
		if err != nil {
			return nil, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPut, event.ResponseURL, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		resp, err := a.secureDoor.Client().Do(req)
		if err != nil {
			return nil, err
		}
		return nil, resp.Body.Close()
	})
}
