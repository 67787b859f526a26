// Package provider is the pair of handlers behind the teardown's custom resource, written for CDK's
// Provider framework. They act only on Delete. It imports nothing that talks to a cluster.
package provider

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// The request types.
const (
	Create = "Create"
	Update = "Update"
	Delete = "Delete"
)

// Event is CloudFormation's request. It has no field for the presigned response URL, so that cannot leak.
type Event struct {
	RequestType       string
	ResourceType      string
	StackID           string `json:"StackId"`
	RequestID         string `json:"RequestId"`
	LogicalResourceID string `json:"LogicalResourceId"`
	// ResourceProperties may hold chart values: never log it.
	ResourceProperties json.RawMessage
	// Result is how the framework hands OnEvent's answer to IsComplete: laid over the request.
	Result
}

// Result is OnEvent's answer.
type Result struct {
	PhysicalResourceID string `json:"PhysicalResourceId"`
	// TeardownSkipped is set when no teardown was started, as for a Delete from a stack that lives on.
	TeardownSkipped bool `json:",omitempty"`
	// TeardownBegan is when the Delete arrived.
	TeardownBegan time.Time `json:",omitzero"`
}

// ExecutionName is the same for every delivery of one request, which makes starting it idempotent.
func (e Event) ExecutionName() string {
	sum := sha256.Sum256([]byte(e.StackID + "|" + e.RequestID + "|" + e.LogicalResourceID))
	return workflow.ExecutionPrefix + hex.EncodeToString(sum[:16])
}

// Decode checks all of an event's properties.
func Decode(event Event) (properties.Request, error) {
	return properties.Decode(event.ResourceProperties, event.StackID)
}

// FenceOf is the fence of a request's project and region.
func FenceOf(r properties.Request) fence.Fence {
	return fence.Fence{Project: r.Input.ProjectName, Region: r.Input.Region}
}

// IsDelete tells Delete from Create and Update. Anything else is an error.
func (e Event) IsDelete() (bool, error) {
	switch e.RequestType {
	case Create, Update, Delete:
		return e.RequestType == Delete, nil
	}
	return false, fmt.Errorf("RequestType %.40q is not Create, Update or Delete", e.RequestType)
}

// Executions is the part of Step Functions that the provider uses.
type Executions interface {
	drain.API
	StartExecution(context.Context, *sfn.StartExecutionInput, ...func(*sfn.Options)) (*sfn.StartExecutionOutput, error)
}

func teardownMachine(api Executions, arn string) (drain.Machine, error) {
	parsed, err := awsname.ParseStateMachine(arn)
	if err != nil {
		return drain.Machine{}, fmt.Errorf("%s: %w", properties.EnvTeardownMachine, err)
	}
	return drain.Machine{API: api, ARN: parsed}, nil
}
