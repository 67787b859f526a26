package workflow

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

// cloudFormationWaits is how long CloudFormation waits for a custom resource. No teardown takes as long.
const cloudFormationWaits = time.Hour

// Resumed reports whether the execution has ended once and was redriven. CloudFormation has had its answer by
// then, and the stack may be in use again, so such an execution must change nothing.
//
// It needs no AWS call, because the worker may have no way to make one. The execution's age counts too, in case
// Step Functions repeats an interrupted task with the very event that it was first sent.
func (e Execution) Resumed(now time.Time) bool {
	return e.RedriveCount > 0 || !e.StartTime.IsZero() && now.Sub(e.StartTime) > cloudFormationWaits
}

// RefuseRedrive gives the answer to a task of a redriven execution, which leads to Report without doing anything.
// Every handler asks it first, since a redrive resumes at whichever state was interrupted.
func (e Event) RefuseRedrive(now time.Time) (answer any, refused bool) {
	if e.Action == Report || !e.Execution.Resumed(now) {
		return nil, false
	}
	s := e.State
	if s == nil {
		s = &State{}
	}
	s.Error, s.News, s.Enforcing = nil, nil, false
	s.Fail(report.Cause{
		Code: report.NotAStackDelete,
		Detail: "This execution was redriven after it had ended, and has changed nothing since. " +
			"CloudFormation no longer waits for it, and the stack may be in use again",
	})
	return s, true
}
