package statemachine

// A task's timeout is a little more than its function's, so that the function's own error arrives first.
const (
	taskSeconds  = 130
	drainSeconds = 70
)

// notInvoked are the errors with which Lambda declines to run a function: it is throttled, or is still being
// made ready, as after weeks of idling in a VPC. They pass by themselves, and the function has done nothing.
var notInvoked = []string{
	"Lambda.TooManyRequestsException",
	"Lambda.ResourceNotReadyException",
	"Lambda.ResourceConflictException",
	"Lambda.ENINotReadyException",
	"Lambda.CodeArtifactUserPendingException",
}

// How often a task is tried again after one of those errors. The pause doubles up to 20 seconds.
const (
	// firstTries lasts about four minutes, and patientTries two.
	firstTries   = 15
	patientTries = 8
	// quickTries is for Plan, which has a loop of its own.
	quickTries = 2
)

func retries(whileNotInvoked int) []retrier {
	return []retrier{
		{ErrorEquals: notInvoked, IntervalSeconds: 2, MaxDelaySeconds: 20, MaxAttempts: whileNotInvoked},
		{ErrorEquals: []string{"States.Timeout", "Sandbox.Timedout"}, MaxAttempts: 1},
		{ErrorEquals: []string{"States.ALL"}, IntervalSeconds: 1, MaxAttempts: 4},
	}
}

// catchAll names States.DataLimitExceeded too, which States.ALL does not match.
func catchAll(next string) []catcher {
	return []catcher{
		{ErrorEquals: []string{"States.DataLimitExceeded"}, ResultPath: "$.Error", Next: next},
		{ErrorEquals: []string{"States.ALL"}, ResultPath: "$.Error", Next: next},
	}
}
