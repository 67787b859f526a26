package cloud

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	// fenceLead is how long before an execution starts onevent can have raised the fence for it: Lambda's longest run.
	fenceLead = 15 * time.Minute
	// fenceLag is how long a read of the fence is allowed to lag behind that write. Begin's retries last longer.
	fenceLag = 10 * time.Second
)

var (
	errNotFromDelete = errors.New("no delete of the stack started this execution")
	errFenceUnseen   = errors.New("the fence does not name this execution yet")
)

// notFromDelete is the cause for errNotFromDelete.
var notFromDelete = report.Cause{
	Code:   report.NotAStackDelete,
	Detail: "This execution was not started by a delete of its stack, so it has changed nothing",
}

// namedByOnEvent rules out most executions that were started by hand without a call, whatever their input.
func namedByOnEvent(run string) bool { return strings.HasPrefix(run, workflow.ExecutionPrefix) }

// checkOrigin makes sure that onevent started the execution. Only onevent raises the fence, after it has seen that
// the Delete is a real one, and it writes the execution's name there. Step Functions lets nobody use that name again.
func (s *Steps) checkOrigin(ctx context.Context, t workflow.Target) error {
	f := fence.Fence{Project: t.ProjectName, Region: t.Region}
	raised, err := f.RaisedFor(ctx, ssm.NewFromConfig(s.config), t.Run, t.Started.Add(-fenceLead))
	switch {
	case err != nil || raised:
		return err
	case s.now().Sub(t.Started) < fenceLag:
		return errFenceUnseen
	}
	return errNotFromDelete
}
