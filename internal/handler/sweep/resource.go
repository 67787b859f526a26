// Package sweep is the custom resource that CloudFormation deletes after the cluster and before its network and
// roles. It removes what the cluster has left running, and what would block them. It imports no Kubernetes client.
//
// It answers CloudFormation itself, in one invocation, so that it needs no Provider framework.
package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

const (
	defaultPhysicalID = "helm-teardown-sweep"

	// Of the function's time, answerTime is held back for the response, and reportTime before that for the report.
	answerTime = 30 * time.Second
	reportTime = 45 * time.Second

	answerAttempts = 5
	answerTimeout  = 5 * time.Second
)

// Event is CloudFormation's request.
type Event struct {
	provider.Event
	OldResourceProperties json.RawMessage
	// ResponseURL is presigned: never log it.
	ResponseURL string
}

// properties is the resource's. None refers to the cluster, which depends on this resource.
type properties struct {
	Mode settings.Sweep
	// Leftovers and Ephemeral are the teardown's settings as they were deployed.
	Leftovers string
	Ephemeral bool `json:",string"`
	// ClusterStackID is the stack that creates the cluster, if the sweep is in a nested stack of its own.
	ClusterStackID string `json:"ClusterStackId"`
	// ClusterLogicalID is the cluster's in its stack. It is empty if the cluster is in a nested stack.
	ClusterLogicalID string `json:"ClusterLogicalId"`
	VPC              string `json:"VpcId"`
	VPCGoes          bool   `json:"VpcGoes,string"`
	Roles            []string
	InstanceProfiles []string
	HostedZones      []string
	// WorkerGroup is the security group of the teardown's worker, if the construct made one.
	WorkerGroup string `json:"WorkerSecurityGroupId"`
	// ClusterIdentity copies those properties of the cluster that can make CloudFormation replace it.
	ClusterIdentity any
}

// physicalID changes when an update may replace the cluster. CloudFormation then sends the old id a Delete while it cleans up,
// after it has deleted the old cluster. If that cluster has not gone, the Delete does nothing.
func (e Event) physicalID() string {
	var before, after properties
	if e.RequestType != provider.Update || errors.Join(json.Unmarshal(e.OldResourceProperties, &before), json.Unmarshal(e.ResourceProperties, &after)) != nil {
		return cmp.Or(e.PhysicalResourceID, defaultPhysicalID)
	}
	if before.ClusterIdentity == nil { // an earlier release deployed it
		before.ClusterIdentity = after.ClusterIdentity
	}
	identify := func(p properties) string { return fmt.Sprint(p.ClusterLogicalID, " ", p.VPC, " ", p.ClusterIdentity) }
	if identify(before) == identify(after) {
		return cmp.Or(e.PhysicalResourceID, defaultPhysicalID)
	}
	return fmt.Sprintf("%s-%.8x", defaultPhysicalID, sha256.Sum256([]byte(identify(after))))
}

func readProperties(raw json.RawMessage) (p properties, err error) {
	if err := json.Unmarshal(raw, &p); err != nil {
		return p, fmt.Errorf("the properties cannot be read: %w", err)
	}
	if p.Mode, err = settings.ParseSweep(string(p.Mode)); err != nil {
		return p, fmt.Errorf("property Sweep: %w", err)
	}
	if p.Mode == settings.SweepDelete && !strings.HasPrefix(p.VPC, "vpc-") {
		return p, fmt.Errorf("property Sweep: %s needs the id of the cluster's VPC, and has %.40q", p.Mode, p.VPC)
	}
	if p.Ephemeral && (p.Mode != settings.SweepDelete || !p.deletesLeftovers()) {
		return p, errors.New("property Ephemeral: needs Sweep and Leftovers set to delete")
	}
	return p, nil
}

func (p properties) deletesLeftovers() bool {
	return strings.EqualFold(strings.TrimSpace(p.Leftovers), string(settings.LeftoversDelete))
}

// Handler is the sweep function.
type Handler struct {
	AWS aws.Config
	// ReportGroup names the log group that holds the teardown's records and outlives the stack.
	ReportGroup string
	// Pause waits, and reports false if the time is up. Nil waits in real time.
	Pause func(context.Context, time.Duration) bool
}

// Handle always answers CloudFormation. It returns an error only if that answer could not be delivered,
// and Lambda then repeats the request, which is safe.
func (h Handler) Handle(ctx context.Context, event Event) (struct{}, error) {
	response := cfn.Response{
		Status: cfn.StatusSuccess, StackID: event.StackID, RequestID: event.RequestID, LogicalResourceID: event.LogicalResourceID,
		PhysicalResourceID: event.physicalID(),
	}
	working, cancel := endingEarlier(ctx, answerTime)
	defer cancel()
	if err := h.act(working, event.Event); err != nil {
		response.Status, response.Reason = cfn.StatusFailed, err.Error()
	}
	return struct{}{}, h.answer(ctx, event.ResponseURL, response)
}

func (h Handler) act(ctx context.Context, event provider.Event) (err error) {
	// Without an answer CloudFormation would wait for an hour.
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("the sweep crashed: %s", report.Clip(fmt.Sprint(crash), report.MaxText))
		}
	}()
	isDelete, err := event.IsDelete()
	if err != nil {
		return err
	}
	p, err := readProperties(event.ResourceProperties)
	switch {
	case !isDelete:
		return err
	case err != nil: // which failed the resource's creation, so there is no cluster
		slog.InfoContext(ctx, "not sweeping", "reason", err)
		return nil
	case p.Mode == settings.SweepOff:
		return nil
	}
	h.AWS = awsx.Patient(h.AWS)
	if result := (&run{Handler: h, properties: p, stackID: cmp.Or(p.ClusterStackID, event.StackID)}).sweep(ctx); len(result.Causes) > 0 {
		return errors.New(result.Reason())
	}
	return nil
}

// answer does what cfn.Response.Send does, but with retries, and with errors that do not hold the presigned URL.
func (h Handler) answer(ctx context.Context, responseURL string, response cfn.Response) error {
	body, err := json.Marshal(response)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := put(ctx, responseURL, body)
		if err == nil {
			return nil
		}
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		if attempt == answerAttempts || !h.pause(ctx, time.Second) {
			return fmt.Errorf("answer CloudFormation: %w", err)
		}
	}
}

func put(ctx context.Context, address string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the status was %s", response.Status)
	}
	return nil
}

func (h Handler) pause(ctx context.Context, d time.Duration) bool {
	if h.Pause != nil {
		return h.Pause(ctx, d)
	}
	return smithytime.SleepWithContext(ctx, d) == nil
}

// endingEarlier holds back the end of the context's time for what follows.
func endingEarlier(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-by))
	}
	return context.WithCancel(ctx)
}
