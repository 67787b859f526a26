// Package cloud is the part of a teardown that happens in AWS rather than in the cluster: its first and
// last steps, deletion protection, Global Accelerator and leftovers. It imports no Kubernetes client
// and no Helm, so its function runs outside the VPC.
//
// Every step is safe to repeat. What AWS refuses becomes a cause in the state; a step returns an error
// only when its caller's context has ended.
package cloud

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// A step's calls end at the deadline, but get at least minStep, so that a late step still has its
	// one attempt, and at most maxStep, so that the function answers before its own timeout.
	minStep = 20 * time.Second
	maxStep = 100 * time.Second

	// maxListed is how many resources a report names one by one. The log has them all.
	maxListed = 20
)

// Steps performs the workflow's steps in AWS.
type Steps struct {
	// Sweep describes the sweep that follows the cluster's deletion. It is zero if there is none.
	Sweep Sweep
	// Stack is passed on as leftover.Search.Stack. The CLI sets it, since its teardown is not part of the stack that deletes the cluster.
	Stack []string

	config aws.Config
	now    func() time.Time
}

// New calls nothing. Each step goes to the region that its state names, whatever the configuration's is.
func New(config aws.Config) *Steps {
	return &Steps{config: awsx.Patient(config), now: time.Now}
}

func (s *Steps) in(region string) aws.Config {
	config := s.config.Copy()
	config.Region = region
	return config
}

func (s *Steps) account(state *workflow.State) *leftover.Account {
	return leftover.NewAccount(s.in(state.Target.Region))
}

// run gives a step its share of time. What a step concludes after its caller gave up is dropped.
func (s *Steps) run(ctx context.Context, state *workflow.State, step func(context.Context, *workflow.State)) error {
	// Everything is found by the cluster's name, so an empty one or a wildcard must go no further.
	if err := errors.Join(awsname.CheckClusterName(state.Target.ClusterName), awsname.CheckRegion(state.Target.Region)); err != nil {
		state.Fail(badInput(err))
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, min(max(s.timeLeft(state), minStep), maxStep))
	defer cancel()
	causes, next := state.Causes, state.Next
	step(bounded, state)
	if err := ctx.Err(); err != nil {
		state.Causes, state.Next = causes, next
		return err
	}
	return nil
}

func (s *Steps) timeLeft(state *workflow.State) time.Duration {
	return state.Target.Deadline.Sub(s.now())
}

func badInput(err error) report.Cause {
	return report.Cause{Code: report.BadInput, Detail: report.Clip(err.Error(), report.MaxText)}
}

// capped keeps the first causes and counts the rest on the last one.
func capped(causes []report.Cause) []report.Cause {
	if len(causes) > maxListed {
		causes[maxListed-1].More += len(causes) - maxListed
		return causes[:maxListed]
	}
	return causes
}
