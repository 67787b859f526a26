package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

func TestAFirstDeployThatRollsBackKeepsOlderReleases(t *testing.T) {
	const older, newer ident.Release = "shop/older", "shop/newer"
	s := begin(t)
	s.Install(older, "app")
	time.Sleep(time.Second) // the stack's creation time is cut to the second

	template := s.template(plain).Set("Scope", "declared").Set("OwnsCluster", "false").
		Set("Releases", fmt.Sprintf(`[{"name":%q,"namespace":"shop"},{"name":%q,"namespace":"shop"}]`, older.Name(), newer.Name()))
	// This installer upgrades the release that it finds, installs another, and then fails the deploy.
	installer := rig.StandInProvider(s.name+"-installs", func(ctx context.Context, event cfn.Event) error {
		if event.RequestType != cfn.RequestCreate {
			return nil
		}
		return errors.Join(errors.New("no"),
			s.cluster.Install(ctx, kuberig.Release{ID: older, Chart: "app"}), s.cluster.Install(ctx, kuberig.Release{ID: newer, Chart: "app"}))
	})
	template.Resources["Installer"] = &stackrig.Resource{
		Type: "Custom::Installer", Properties: map[string]any{"ServiceToken": installer}, DependsOn: slices.Collect(maps.Keys(template.Resources)),
	}

	s.create(template, "ROLLBACK_COMPLETE")

	var result report.Report
	require.NoError(t, json.Unmarshal(s.lastTeardown().Output, &result))
	assert.Equal(t, []ident.Release{newer}, removed(result))
	assert.True(t, slices.ContainsFunc(result.Notes, func(n report.Note) bool { return n.Kind == report.Kept && n.Release == older }), "%v", result.Notes)
	assert.True(t, s.Installed(older))
	assert.True(t, s.Intact("Deployment.apps/shop/older"))
}
