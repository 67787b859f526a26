package statemachine

import (
	"encoding/json"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// generate makes the definition from the workflow's table. A test holds the committed file to it.
func generate() (string, error) {
	m := machine{
		Comment: "Removes an EKS cluster's Helm releases in order, and succeeds only when they were seen to be gone.",
		StartAt: nameOf(workflow.Begin),
	}
	for _, stage := range workflow.Table {
		for _, s := range slices.Concat(perform(stage), decide(stage)) {
			// Two stages may share a Wait.
			if s.Type != "Wait" || !slices.ContainsFunc(m.States, func(other state) bool { return other.name == s.name }) {
				m.States = append(m.States, s)
			}
		}
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return string(data) + "\n", err
}

// ending is the Choice state with which every way to Report begins.
const ending = "Admission policy in place?"

// nameOf is the state to go to for an action.
func nameOf(action workflow.Action) string {
	if action == workflow.Report {
		return ending
	}
	return workflow.StageOf(action).Name
}

// decide gives a stage's Choice state, and the Wait states that it leads to.
func decide(stage workflow.Stage) []state {
	if len(stage.Transitions) == 0 {
		return nil
	}
	question := state{name: stage.Question, Type: "Choice", Default: nameOf(stage.Otherwise)}
	var waits []state
	for _, t := range stage.Transitions {
		next := nameOf(t.To)
		if t.Pause != nil {
			waits = append(waits, state{name: t.Pause.Name, Type: "Wait", SecondsPath: t.Pause.Path, Next: next})
			next = t.Pause.Name
		}
		question.Choices = append(question.Choices, when(t.When.Path, t.When.Operator, t.When.Value, next))
	}
	return append([]state{question}, waits...)
}

// perform gives the state that does a stage's work, followed by those that handle its own kinds of failure.
func perform(stage workflow.Stage) []state {
	switch stage.Action {
	case workflow.Begin:
		return begin(stage)
	case workflow.Plan:
		return wakeWorker(stage)
	case workflow.Announce:
		return []state{announce(stage)}
	case workflow.BeforeReport.To:
		return beforeReport(stage)
	case workflow.Report:
		return report(stage)
	}
	return []state{task(stage)}
}

func task(stage workflow.Stage) state {
	s := state{
		name: stage.Name, Type: "Task", Comment: stage.Comment, Resource: resource(stage.Function),
		Parameters:     object{"Action": stage.Action, "State.$": "$", "Execution": execution},
		TimeoutSeconds: taskSeconds, Retry: retries(patientTries), Catch: catchAll(nameOf(workflow.Report)), Next: stage.Question,
	}
	if stage.NeedsInput {
		s.Parameters["Input.$"] = "$$.Execution.Input"
	}
	if stage.Function == workflow.DrainFunction {
		s.Parameters = object{"Execution": execution}
		for _, field := range []string{"Drain", "WaitForInFlightSeconds", "Deadline", "Installs"} {
			s.Parameters[field+".$"] = "$." + field
		}
		s.ResultPath, s.TimeoutSeconds = "$.Installs", drainSeconds
	}
	return s
}

func resource(function workflow.Function) string { return "${" + string(function) + "FunctionArn}" }

// execution goes with every task, since a redrive can resume at any of them.
var execution = object{
	"Name.$": "$$.Execution.Name", "StartTime.$": "$$.Execution.StartTime", "RedriveCount.$": "$$.Execution.RedriveCount",
}

// begin has no state to send or to add an error to: until it answers, the data is the execution's input.
func begin(stage workflow.Stage) []state {
	keep := state{name: "Keep the error", Type: "Pass", Parameters: object{"Error.$": "$"}, Next: nameOf(workflow.Report)}
	s := task(stage)
	delete(s.Parameters, "State.$")
	s.Retry[0].MaxAttempts = firstTries
	s.Catch = []catcher{{ErrorEquals: []string{"States.ALL"}, Next: keep.name}}
	return []state{s, keep}
}

// wakeWorker repeats the worker's first task until the deadline. A Retry can only count its attempts.
func wakeWorker(stage workflow.Stage) []state {
	wait := state{name: "Wait for the worker", Type: "Wait", Seconds: 5, Next: stage.Name}
	question := state{
		name: "Time to wake the worker?", Type: "Choice", Comment: "Both times are ISO 8601 in UTC, so they sort as strings.",
		Choices: []choice{when("$.Clock.Time", "StringLessThanPath", "$.Deadline", wait.name)}, Default: nameOf(workflow.Report),
	}
	clock := state{
		name: "Read the clock", Type: "Pass", Comment: "Lambda makes an idle VPC function inactive, and waking it takes minutes.",
		Parameters: object{"Time.$": "$$.State.EnteredTime"}, ResultPath: "$.Clock", Next: question.name,
	}
	s := task(stage)
	s.Retry = retries(quickTries)
	s.Catch = slices.Insert(s.Catch, 0, catcher{ErrorEquals: notInvoked, ResultPath: "$.Error", Next: clock.name})
	return []state{s, clock, question, wait}
}

// announce shows each release that has ended. A failed iteration would abort the Map, so a release's failure is a
// Fail state inside a Parallel state that catches it. The graph then shows it as failed, and the teardown goes on.
func announce(stage workflow.Stage) state {
	removed := state{name: "Release removed", Type: "Pass", End: true}
	fail := state{name: "Release failed", Type: "Fail", Error: "ReleaseFailed", CausePath: "$.Summary"}
	goOn := state{name: "Go on with the others", Type: "Pass", End: true}
	show := state{
		name: "Show the failure", Type: "Parallel", Branches: []machine{{StartAt: fail.name, States: states{fail}}},
		Catch: []catcher{{ErrorEquals: []string{"States.ALL"}, ResultPath: "$.Error", Next: goOn.name}}, Next: goOn.name,
	}
	question := state{name: "Removed?", Type: "Choice", Choices: []choice{when("$.Failed", "BooleanEquals", true, show.name)}, Default: removed.name}
	return state{
		name: stage.Name, Type: "Map", Comment: stage.Comment, ItemsPath: "$.News",
		ItemProcessor: &machine{ProcessorConfig: object{"Mode": "INLINE"}, StartAt: question.name, States: states{question, removed, show, goOn}},
		ResultPath:    "$.News", Catch: catchAll(nameOf(workflow.Report)), Next: stage.Question,
	}
}

// beforeReport keeps its own error apart, so that it does not hide the one for which the teardown ended.
func beforeReport(stage workflow.Stage) []state {
	condition, next := workflow.BeforeReport.When, workflow.StageOf(workflow.Report).Name
	question := state{name: ending, Type: "Choice", Choices: []choice{when(condition.Path, condition.Operator, condition.Value, stage.Name)}, Default: next}
	s := task(stage)
	s.Retry, s.Next = retries(quickTries), next
	s.Catch = []catcher{{ErrorEquals: []string{"States.ALL"}, ResultPath: "$.LiftError", Next: next}}
	return []state{question, s}
}

func report(stage workflow.Stage) []state {
	removed := state{name: "Removed", Type: "Succeed", OutputPath: "$.Report"}
	failed := state{name: "Failed", Type: "Fail", ErrorPath: "$.Error", CausePath: "$.Cause"}
	question := state{
		name: "Succeeded?", Type: "Choice", Choices: []choice{when("$.Succeeded", "BooleanEquals", true, removed.name)}, Default: failed.name,
	}
	unknown := state{
		name: "Report failed", Type: "Fail", Error: "TaskFailed",
		Cause: "TaskFailed: The Report task kept failing, so the outcome is unknown. Its input in this execution has each release's state. " +
			"Next: read the cloud function's log and delete the stack again.",
	}
	s := task(stage)
	s.Catch, s.Next = catchAll(unknown.name), question.name
	return []state{s, question, removed, failed, unknown}
}
