// Package drain stops a stack's install executions and says how long their last task can still run:
// stopping an execution does not stop the Lambda function it is waiting for.
// It imports the Step Functions client, and nothing that talks to a cluster.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// secondLook is the pause after which a listing is read again, since listings lag.
const secondLook = 3 * time.Second

// Event is the part of the workflow's state that a drain reads. Any of it may be missing.
type Event struct {
	Drain                  settings.Drain
	WaitForInFlightSeconds *int
	Deadline               time.Time
	// Installs is the previous call's result.
	Installs  workflow.Installs
	Execution workflow.Execution
}

// Drainer is the drain task.
type Drainer struct {
	API API
	// InstallMachine is the value of properties.EnvInstallMachine.
	InstallMachine string
}

// Check stops what is running and says how long to wait before calling it again. It is safe to repeat.
func (d Drainer) Check(ctx context.Context, event Event) (workflow.Installs, error) {
	if event.Execution.Resumed(time.Now()) { // the installs may be those of a stack that is in use again; the next task says so
		return workflow.Installs{}, nil
	}
	installer, err := Installer(d.API, d.InstallMachine)
	if installer == nil {
		return workflow.Installs{}, err
	}
	mode, window, err := event.settings()
	if err != nil {
		return workflow.Installs{}, err
	}
	stopped, err := installer.StopRunning(ctx)
	// last is the latest moment at which an install may have started a task.
	var last time.Time
	switch {
	case err != nil || stopped > 0:
	case mode == settings.DrainObserved:
		stopped, last, err = observe(ctx, installer)
	case event.Installs.QuietAt.IsZero():
		last = time.Now()
	}
	if err != nil {
		return workflow.Installs{}, err
	}
	result := event.result(stopped, last, window, time.Now())
	slog.InfoContext(ctx, "checked installs", "mode", mode, "stopped", stopped, "waitSeconds", result.WaitSeconds, "outOfTime", result.OutOfTime)
	return result, nil
}

// observe follows a listing that showed nothing running. When in doubt, it answers that an install closed just now.
func observe(ctx context.Context, installer *Machine) (stopped int, last time.Time, err error) {
	first, doubt := installer.lastClosed(ctx)
	select {
	case <-ctx.Done():
		return 0, last, ctx.Err()
	case <-time.After(secondLook):
	}
	if stopped, err = installer.StopRunning(ctx); err != nil || stopped > 0 {
		return stopped, last, err
	}
	second, secondDoubt := installer.lastClosed(ctx)
	if doubt = cmp.Or(doubt, secondDoubt); doubt != nil {
		slog.WarnContext(ctx, "cannot tell when the last install closed, so taking the full wait", "error", doubt)
		return 0, time.Now(), nil
	}
	return 0, later(first, second), nil
}

func (e Event) settings() (settings.Drain, time.Duration, error) {
	var s settings.Settings
	if err := s.Set("Drain", string(cmp.Or(e.Drain, settings.DrainFull))); err != nil {
		return "", 0, err
	}
	seconds := *cmp.Or(e.WaitForInFlightSeconds, new(settings.DefaultInFlightSeconds))
	if err := s.Set("InFlightSeconds", fmt.Sprint(seconds)); err != nil {
		return "", 0, err
	}
	return s.Drain, time.Duration(seconds) * time.Second, nil
}

func (e Event) result(stopped int, last time.Time, window time.Duration, now time.Time) workflow.Installs {
	if stopped > 0 || last.After(now) {
		last = now
	}
	result := workflow.Installs{StoppedExecutions: stopped, QuietAt: e.Installs.QuietAt}
	if !last.IsZero() {
		result.QuietAt = later(result.QuietAt, last.Add(window)).UTC()
	}
	if result.QuietAt.After(now) {
		result.WaitSeconds = int(math.Ceil(result.QuietAt.Sub(now).Seconds()))
	}
	if stopped > 0 {
		result.WaitSeconds = max(result.WaitSeconds, 1) // even with no window, a late execution earns another look
	}
	end := now.Add(time.Duration(result.WaitSeconds) * time.Second)
	result.OutOfTime = result.WaitSeconds > 0 && !e.Deadline.IsZero() && end.After(e.Deadline)
	return result
}
