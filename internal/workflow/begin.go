package workflow

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

const (
	reserveShare = 10
	maxReserve   = time.Minute
)

// Reserve is the part of the timeout that is held back for last attempts and the report.
func Reserve(timeout settings.Duration) time.Duration {
	return min(time.Duration(timeout)/reserveShare, maxReserve)
}

// NewState starts a run at t.Started. It fills in the settings' defaults and the deadline.
func NewState(t Target) *State {
	t.Settings = t.Settings.WithDefaults()
	t.Started = t.Started.UTC()
	t.Deadline = t.Started.Add(time.Duration(t.Settings.Timeout) - Reserve(t.Settings.Timeout))
	return &State{
		Target:                 t,
		Next:                   Plan,
		Drain:                  t.Settings.Drain,
		WaitForInFlightSeconds: *t.Settings.InFlightSeconds,
		Deadline:               t.Deadline,
	}
}
