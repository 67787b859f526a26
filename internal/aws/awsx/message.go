package awsx

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

// MaxMessageBytes bounds a function's error message after JSON escaping. CloudFormation drops a response
// of over 4,096 bytes, and the Provider framework adds ids and a stack trace without ever cutting.
const MaxMessageBytes = 2000

// Stopped explains an execution that was ABORTED, which never reaches its report.
const Stopped = string(report.Interrupted) + ": The teardown was stopped before it had finished. What it removed stays removed. " +
	"Next: delete the stack again, which goes on from there. Redriving the execution would change nothing."

// ExecutionCause is why an execution failed: its cause, else its error's name. Step Functions' own
// causes go on to quote the input, which may hold chart values, so that part is left out.
func ExecutionCause(name, cause string) string {
	if before, _, quotes := strings.Cut(cause, "{"); quotes && strings.HasPrefix(name, "States.") {
		return before + "..."
	}
	return cmp.Or(cause, name)
}

// Fit makes text printable and cuts its end, so that it takes at most limit bytes inside a JSON string.
func Fit(text string, limit int) string {
	const ellipsis = "..."
	var fitted strings.Builder
	size, cut := 0, 0
	for _, r := range text {
		if r != '\n' && !unicode.IsPrint(r) {
			r = ' '
		}
		if size += report.JSONSize(string(r)); size > limit {
			return fitted.String()[:cut] + ellipsis[:max(0, min(limit, len(ellipsis)))]
		}
		fitted.WriteRune(r)
		if size <= limit-len(ellipsis) {
			cut = fitted.Len()
		}
	}
	return fitted.String()
}
