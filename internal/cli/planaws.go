package cli

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// withAWS adds to a plan what was found in AWS, and works out which of that would make the delete fail.
func withAWS(shown view.Plan, t workflow.Target, found cloud.Preview) view.Plan {
	shown.Refusals = slices.Concat(shown.Refusals, found.Refusals)
	shown.AWS, shown.Notes = found, cloud.WithoutKept(shown.Notes, found.Disposable)
	shown.Actions = withDisposal(shown.Actions, found.Disposable)
	if t.OwnsCluster { // Otherwise it is not known which of the cluster's node groups another stack deletes.
		shown.AWS.Notes = nil
		for _, note := range found.Notes {
			if note.Kind == report.Warning {
				shown.Obstacles = append(shown.Obstacles, note)
			} else {
				shown.AWS.Notes = append(shown.AWS.Notes, note)
			}
		}
	}
	if t.Settings.Scope == settings.ScopeAll && t.Settings.Leftovers == settings.LeftoversFail {
		shown.Obstacles = append(shown.Obstacles, certainLeftovers(shown, t)...)
	}
	return shown
}

// withDisposal corrects the reasons that call a volume retained. It outlives its claim, but Ephemeral then deletes it.
func withDisposal(actions []plan.Action, disposable []cloud.Resource) []plan.Action {
	actions = slices.Clone(actions)
	for _, r := range disposable {
		for i, a := range actions {
			actions[i].Reason = strings.Replace(a.Reason, r.ID+" is retained", r.ID+" is deleted once the cluster has gone", 1)
		}
	}
	return actions
}

// certainLeftovers warns of the load balancers that will still be there when the teardown looks for leftovers.
func certainLeftovers(shown view.Plan, t workflow.Target) (notes []report.Note) {
	const fails = ", so the teardown would end with CloudLeftovers. Remove it, or set Leftovers to report"
	var stripped []string
	for _, a := range shown.Actions {
		if a.Verb == plan.StripFinalizer && slices.ContainsFunc(t.Overrides.Strip, func(s override.Strip) bool { return s.Covers(a.Object) && s.LeavesLeftovers() }) {
			stripped = append(stripped, a.Object.Path())
		}
	}
	for _, r := range shown.AWS.Controllers {
		switch {
		case r.Kind != leftover.LoadBalancer, r.Held, r.Going, r.For == "":
		case slices.Contains(stripped, r.For):
			notes = append(notes, report.Note{Kind: report.Warning, Object: r.String(), Text: "is orphaned by stripping the finalizer of " + r.For + fails})
		case !slices.Contains(shown.Cloud.Going, r.For):
			notes = append(notes, report.Note{Kind: report.Warning, Object: r.String(), Text: "was made for " + r.For + ", which is not in the cluster" + fails})
		}
	}
	return notes
}
