package stackcmd

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
)

// repeatWaitsAfter is how often a wait that has not changed is told again, with how long it has lasted.
const repeatWaitsAfter = time.Minute

// watcher prints a line for each thing that has changed since the last look.
type watcher struct {
	out  io.Writer
	said map[string]saying
}

// saying is what was last news about a subject.
type saying struct {
	news string
	at   time.Time
}

func newWatcher(out io.Writer) *watcher { return &watcher{out: out, said: map[string]saying{}} }

func (w *watcher) observe(status stack.Status) {
	w.say(status.At, "stack "+status.Stack, status.StackStatus, status.StackStatus)
	for _, t := range status.Teardowns {
		if !t.Execution.Running() {
			continue
		}
		var cluster string
		if len(status.Teardowns) > 1 {
			cluster = t.Cluster + " "
		}
		w.say(status.At, cluster+"step", t.Execution.Step, t.Execution.Step)
		for _, release := range t.Execution.Releases {
			w.sayRelease(status.At, cluster+report.ReleaseName(release.Release), release)
		}
	}
}

func (w *watcher) sayRelease(now time.Time, subject string, r stack.Release) {
	// A cause's words count the time that has passed, so only its code and its object are news.
	news := fmt.Sprint(r.Phase, r.WaitingFor, r.MoreWaiting, r.Waiting)
	if r.Cause != nil {
		news += string(r.Cause.Code) + r.Cause.Object
	}
	lines := []string{r.String()}
	if len(r.Waiting) > 0 && r.Cause == nil {
		lines = r.Waits(now)
		if now.Sub(w.said[subject].at) >= repeatWaitsAfter {
			delete(w.said, subject)
		}
	}
	w.say(now, subject, news, lines...)
}

// say prints the lines unless that news has been told.
func (w *watcher) say(now time.Time, subject, news string, lines ...string) {
	if w.said[subject].news == news {
		return
	}
	w.said[subject] = saying{news, now}
	var b strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&b, "%s %s: %s\n", now.Format(time.TimeOnly), report.Plain(subject), report.Plain(line))
	}
	_ = terminal.Print(w.out, b.String()) // progress that cannot be shown is no reason to stop watching
}
