package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func TestWhatInAWSWouldFailTheDeleteIsInTheWay(t *testing.T) {
	shown := view.Plan{Plan: plan.Plan{
		Cloud:   workflow.Cloud{Going: []string{"shop/fine", "shop/stripped"}},
		Actions: []plan.Action{{Verb: plan.StripFinalizer, Object: ident.ParseKind("Service").Object("shop", "stripped")}},
	}}
	found := cloud.Preview{
		Notes: []report.Note{{Kind: report.Warning, Object: "Node group by-hand"}, {Kind: report.Unchecked}},
		Controllers: []cloud.Resource{
			{Kind: leftover.LoadBalancer, ID: "fine", For: "shop/fine"},
			{Kind: leftover.LoadBalancer, ID: "stripped", For: "shop/stripped"},
			{Kind: leftover.LoadBalancer, ID: "orphan", For: "shop/long-gone"},
			{Kind: leftover.LoadBalancer, ID: "kept", For: "shop/kept", Held: true},
		},
	}
	target := workflow.Target{
		OwnsCluster: true, Settings: settings.Settings{Scope: settings.ScopeAll}.WithDefaults(),
		Overrides: override.Set{Strip: []override.Strip{{Finalizer: "service.k8s.aws/resources"}}},
	}

	var inTheWay []string
	for _, note := range withAWS(shown, target, found).Obstacles {
		inTheWay = append(inTheWay, note.Object)
	}
	assert.Equal(t, []string{"Node group by-hand", "Load balancer stripped", "Load balancer orphan"}, inTheWay)

	target.OwnsCluster, target.Settings.Leftovers = false, settings.LeftoversReport
	assert.True(t, withAWS(shown, target, found).WouldWork())
	found.Refusals = []report.Cause{{Code: report.DeletionProtected}}
	assert.False(t, withAWS(shown, target, found).WouldWork())
}
