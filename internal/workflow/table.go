package workflow

import (
	"fmt"
	"slices"
)

// The drain function's two actions. Each puts its result in State.Installs, and leaves State.Next alone.
const (
	CheckInstalls      Action = "CheckInstalls"
	CheckInstallsAgain Action = "CheckInstallsAgain"
)

// Function names the Lambda function that performs a stage.
type Function string

// The functions. Only the worker reaches the cluster, and it may reach no AWS API but EKS.
const (
	CloudFunction  Function = "Cloud"
	DrainFunction  Function = "Drain"
	WorkerFunction Function = "Worker"
)

// Stage is one row of the table: an action, and where the workflow can go after it.
type Stage struct {
	Action Action
	// Name is the state's name in the state machine, and Comment its description.
	Name, Comment string
	Function      Function
	// NeedsInput is set if the action's event carries the execution's input.
	NeedsInput bool
	// Optional is the action that follows when a Runner leaves this one out, as the CLI does with steps in AWS.
	Optional Action
	// Question names the Choice state that picks a transition. A stage without transitions has none.
	Question string
	// Transitions are tried in order. If none applies, the workflow goes to Otherwise.
	Transitions []Transition
	Otherwise   Action
}

// Table is the whole workflow. Runner follows it, and the state machine's definition is generated from it:
// after a change, run `go test ./statemachine -update`.
var Table = []Stage{
	{
		Action: Begin, Name: "Begin", Function: CloudFunction, NeedsInput: true,
		Comment:  "Check that a delete of the stack started this execution, apply the operator's overrides and set the deadline.",
		Question: "Request accepted?", Transitions: []Transition{{When: asksFor(Plan), To: CheckInstalls}}, Otherwise: Report,
	},
	{
		Action: CheckInstalls, Name: "Check installs", Function: DrainFunction,
		Comment:  "Stop running installs, and say how long their last task can still run.",
		Question: "Installs drained?", Transitions: awaitInstalls, Otherwise: Plan,
	},
	{
		Action: Plan, Name: "Plan", Function: WorkerFunction, NeedsInput: true,
		Comment:  "Read-only: scope, order, and every refusal that can be known in advance.",
		Question: "Plan accepted?", Transitions: []Transition{to(CheckProtection), repeat(Plan, "Wait for the cluster")}, Otherwise: Report,
	},
	{
		Action: CheckProtection, Name: "Check deletion protection", Function: CloudFunction, Optional: Quiesce,
		Comment:  "Read-only: refuse if the cluster, or a load balancer that would go, is protected.",
		Question: "Unprotected?", Transitions: []Transition{to(Quiesce)}, Otherwise: Report,
	},
	{
		Action: Quiesce, Name: "Stop what would reinstall", Function: WorkerFunction, NeedsInput: true,
		Comment:  "Detach or pause GitOps objects, and scale the Deployments in the Quiesce setting to zero.",
		Question: "All stopped?", Transitions: []Transition{to(Deregister), to(Quiesce)}, Otherwise: Report,
	},
	{
		Action: Deregister, Name: "Deregister from Global Accelerator", Function: CloudFunction, Optional: Advance,
		Comment:  "Remove the accelerator's endpoints and the hostname parameter, if the stack names them.",
		Question: "Deregistered?", Transitions: []Transition{to(Advance)}, Otherwise: Report,
	},
	{
		Action: Advance, Name: "Remove releases", Function: WorkerFunction, NeedsInput: true,
		Comment:  "Delete whatever nothing else needs any more, and watch it go. Return when there is news, or after a minute.",
		Question: "Any news?", Transitions: append([]Transition{{When: hasNews, To: Announce}}, afterAdvance...), Otherwise: Report,
	},
	{
		Action: Announce, Name: "For each release that ended",
		Comment:  "Each iteration shows one release that was removed or has failed. It changes nothing.",
		Question: "Releases left?", Transitions: afterAdvance, Otherwise: Report,
	},
	{
		Action: CheckAccelerator, Name: "Check accelerator", Function: CloudFunction, Optional: Advance,
		Comment:  "Load balancer objects wait until the accelerator is DEPLOYED.",
		Question: "Accelerator checked?", Transitions: []Transition{to(Advance)}, Otherwise: Report,
	},
	{
		Action: CheckInstallsAgain, Name: "Check installs again", Function: DrainFunction,
		Comment:  "A late install sends the workflow back to the wait.",
		Question: "Still drained?", Transitions: awaitInstalls, Otherwise: LookAgain,
	},
	{
		Action: LookAgain, Name: "Confirm that the releases are gone", Function: WorkerFunction, NeedsInput: true,
		Comment:     "A release that appeared meanwhile sends the workflow back to Plan.",
		Question:    "Cluster clear?",
		Transitions: []Transition{to(CheckLeftovers), to(Plan), repeat(LookAgain, "Wait to confirm again")},
		Otherwise:   Report,
	},
	{
		Action: CheckLeftovers, Name: "Check cloud leftovers", Function: CloudFunction, Optional: Report,
		Comment:  "Find, and by the Leftovers setting delete, what outlived its Kubernetes object.",
		Question: "Leftovers settled?", Transitions: []Transition{repeat(CheckLeftovers, "Wait for leftovers")}, Otherwise: Report,
	},
	{
		Action: LiftPolicy, Name: "Lift the admission policy", Function: WorkerFunction,
		Comment: "After a failure the cluster lives on, so it has to accept load balancers again.",
	},
	{
		Action: Report, Name: "Report", Function: CloudFunction, NeedsInput: true,
		Comment: "Every path ends here. The report also goes to a log group that outlives the stack.",
	},
}

// BeforeReport is taken on every way to Report, if it applies. Its stage then leads to Report, whatever happens in it.
var BeforeReport = Transition{When: isEnforcing, To: LiftPolicy}

var awaitInstalls = []Transition{
	{When: installsOutOfTime, To: Report},
	{When: installsMayRun, To: CheckInstalls, Pause: &Pause{
		Name: "Wait for installs", Path: "$.Installs.WaitSeconds", Seconds: func(s *State) int { return s.Installs.WaitSeconds },
	}},
}

var afterAdvance = []Transition{to(Advance), to(CheckAccelerator), {When: asksFor(LookAgain), To: CheckInstallsAgain}, to(Plan)}

// StageOf is the table's row for an action. It panics on an action that is no part of the workflow.
func StageOf(action Action) Stage {
	i := slices.IndexFunc(Table, func(stage Stage) bool { return stage.Action == action })
	if i < 0 {
		panic(fmt.Sprintf("%q is not in the workflow's table", action))
	}
	return Table[i]
}

// After is the transition that the workflow takes once the stage has left this state.
func (stage Stage) After(s *State) Transition {
	for _, t := range stage.Transitions {
		if t.When.Holds(s) {
			return t
		}
	}
	return Transition{To: stage.Otherwise}
}
