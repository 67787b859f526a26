package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

func TestPreflightFailsADeployWhoseTeardownCouldNotWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*scenario, *stackrig.Template)
		want  string
	}{
		"a bad setting": {
			func(_ *scenario, t *stackrig.Template) { t.Set("Strays", "ignore") },
			`Strays: "ignore" is not one of block, delete`,
		},
		"a wrong cluster name": {
			func(s *scenario, t *stackrig.Template) {
				t.Set("ClusterName", "misspelt")
				editStatements(s.t, t, "eks:DescribeCluster", func(statement map[string]any) { statement["Resource"] = "*" })
			},
			"misspelt",
		},
		"no access entry": {
			func(_ *scenario, t *stackrig.Template) {
				t.Set("Timeout", "5s")
				for id, resource := range t.Resources {
					if resource.Type == "AWS::EKS::AccessEntry" {
						delete(t.Resources, id)
					}
					delete(resource.Properties, "WorkerAccessEntry")
				}
			},
			"access entry",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Install(shop, "app")
			template := s.template(plain)
			c.spoil(s, template)

			reason := s.create(template, "ROLLBACK_COMPLETE")

			assert.Contains(t, reason, c.want)
			assert.Empty(t, s.teardowns(), "the rollback has no teardown to run")
			assert.True(t, s.Installed(shop))
		})
	}
}

func TestPreflightAllowsForTheLagOfAnAccessEntry(t *testing.T) {
	s := begin(t)
	lagging := s.cluster.Server
	lagging.AccessLag = time.Hour
	require.NoError(t, rig.ServeCluster(t.Context(), s.name, lagging))
	var tries atomic.Int32
	s.before(workflow.CheckAccess, func() error {
		if tries.Add(1) == 2 {
			return s.attach(s.name) // with no lag
		}
		return nil
	})

	s.deploy(s.template(plain))

	assert.EqualValues(t, 2, tries.Load())
}

func TestTakingAPermissionAwayFailsTheDelete(t *testing.T) {
	s := begin(t)
	template := s.template(plain)
	s.denied = []string{"elasticloadbalancing:DescribeLoadBalancers"}
	editStatements(t, template, s.denied[0], func(statement map[string]any) {
		statement["Action"] = slices.DeleteFunc(statement["Action"].([]any), func(action any) bool { return action == s.denied[0] })
	})
	s.deploy(template)
	s.installShop()

	reason := s.failToDestroy(report.AccessDenied)

	assert.Contains(t, reason, s.denied[0])
	assert.True(t, s.Intact(shopIngress))
}

// editStatements changes the policy statements that name an action. There must be one.
func editStatements(t *testing.T, template *stackrig.Template, action string, edit func(statement map[string]any)) {
	t.Helper()
	edited := false
	for _, resource := range template.Resources {
		if resource.Type != "AWS::IAM::Policy" {
			continue
		}
		for _, statement := range resource.Properties["PolicyDocument"].(map[string]any)["Statement"].([]any) {
			actions, err := json.Marshal(statement.(map[string]any)["Action"])
			require.NoError(t, err)
			if strings.Contains(string(actions), `"`+action+`"`) {
				edit(statement.(map[string]any))
				edited = true
			}
		}
	}
	require.True(t, edited, "no policy grants %s", action)
}
