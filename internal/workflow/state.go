// Package workflow is the data that passes between the steps of a teardown, whether the state machine
// or the CLI drives them. It imports no Kubernetes client and no Helm.
package workflow

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// Action names a step of the workflow.
type Action string

// The actions. The cloud function performs the first group, outside the VPC, and the worker the second.
const (
	Begin            Action = "Begin"
	CheckProtection  Action = "CheckProtection"
	Deregister       Action = "Deregister"
	CheckAccelerator Action = "CheckAccelerator"
	CheckLeftovers   Action = "CheckLeftovers"
	Report           Action = "Report"

	Plan       Action = "Plan"
	Quiesce    Action = "Quiesce"
	Advance    Action = "Advance"
	LookAgain  Action = "LookAgain"
	LiftPolicy Action = "LiftPolicy"
	// Announce is performed by no function. It only shows State.News in the execution's graph.
	Announce Action = "Announce"

	// CheckAccess is no part of the workflow: preflight asks it of the worker, with only a Target.
	CheckAccess Action = "CheckAccess"
	// Preview is no part of the workflow either, and changes nothing. `plan --stack` asks it of the worker, with a
	// Target and an Input, and then of the cloud function, with a State.
	Preview Action = "Preview"
)

// Target is what stays the same throughout a run.
type Target struct {
	// Run is the execution's name, or a random id in the CLI.
	Run string
	// Command is how the CLI was called. It is empty for a stack.
	Command []string `json:",omitempty"`

	ClusterName      string `json:",omitempty"`
	Region           string `json:",omitempty"`
	ProjectName      string `json:",omitempty"`
	StackID          string `json:",omitempty"`
	RegistryRegion   string `json:",omitempty"`
	EndpointGroupArn string `json:",omitempty"`
	OwnsCluster      bool   `json:",omitempty"`
	// KeepInstalledBefore, unless it is zero, keeps every release whose first revision was deployed before that time.
	KeepInstalledBefore time.Time `json:",omitzero"`
	// Settings has its defaults filled in and the overrides applied.
	Settings  settings.Settings
	Overrides override.Set `json:",omitzero"`
	Started   time.Time
	// Deadline ends the window for work. The rest of the timeout is held back for the report.
	Deadline time.Time
}

// State is the execution's state. Every step takes it and returns it, with Next set.
type State struct {
	Target Target
	Next   Action
	// WaitSeconds is how long to pause before Next, when a step asks to be repeated.
	WaitSeconds int

	// Drain, WaitForInFlightSeconds and Deadline repeat Target where the drain task reads them.
	Drain                  settings.Drain `json:",omitempty"`
	WaitForInFlightSeconds int
	Deadline               time.Time
	// Installs is the drain task's latest result. It is never left out, since the state machine reads it by path.
	Installs Installs

	Progress
	Cloud Cloud `json:",omitzero"`

	// Causes holds the refusals and failures that belong to no one release.
	Causes       []report.Cause `json:",omitempty"`
	Notes        []report.Note  `json:",omitempty"`
	OmittedNotes int            `json:",omitempty"`
	// Error is set by a Catch in the state machine.
	Error *TaskError `json:",omitempty"`
}

// TaskError is what Step Functions hands to a Catch.
type TaskError struct{ Error, Cause string }

// Installs is the drain task's result.
type Installs struct {
	// StoppedExecutions is how many install executions were listed as RUNNING.
	StoppedExecutions int
	// WaitSeconds is how long to wait before asking again. Zero means that no install can still be running.
	WaitSeconds int
	// OutOfTime is set when that wait would pass the deadline.
	OutOfTime bool
	// QuietAt is when the last task of any install seen so far must have ended.
	QuietAt time.Time `json:",omitzero"`
}

// Event is what the state machine sends to the worker and to the cloud function.
type Event struct {
	Action Action
	// Input comes with Begin, Report and the worker's actions.
	Input *Input `json:",omitempty"`
	// Execution comes with every action of the state machine.
	Execution Execution `json:",omitzero"`
	// State comes with every action but Begin. If Begin failed, Report gets only its Error.
	State *State `json:",omitempty"`
	// Target comes with CheckAccess and Preview.
	Target Target `json:",omitzero"`
	// Why may come with Preview. It names an object about which the plan is to give its reasons.
	Why string `json:",omitempty"`
}

// Execution is the part of Step Functions' context object that the functions read.
type Execution struct {
	Name      string
	StartTime time.Time
	// RedriveCount is how often the execution has been redriven.
	RedriveCount int `json:",omitempty"`
}

// Outcome is the Report action's result. The state machine ends with Error and Cause, or with Report as its output.
type Outcome struct {
	Succeeded bool
	Error     report.Code
	Cause     string
	Report    report.Report
}

// Fail records causes and sends the workflow to its report.
func (s *State) Fail(causes ...report.Cause) {
	s.Causes = append(s.Causes, causes...)
	s.Go(Report)
}

// Go names the next action, to be taken at once.
func (s *State) Go(next Action) { s.Next, s.WaitSeconds = next, 0 }

// Note records facts for the report, once each. It gives those that are new.
func (s *State) Note(notes ...report.Note) (added []report.Note) {
	seen := make(map[report.Note]bool, len(s.Notes))
	for _, n := range s.Notes {
		seen[n] = true
	}
	for _, n := range notes {
		if !seen[n] {
			seen[n] = true
			added = append(added, n)
		}
	}
	s.Notes = append(s.Notes, added...)
	return added
}
