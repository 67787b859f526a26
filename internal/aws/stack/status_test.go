package stack

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
	"github.com/helmteardown/helm-teardown/test/golden"
)

// What talks to AWS is tested through the commands, in package stackcmd.

const stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/uuid"

func page(t *testing.T, name string) string {
	data, err := os.ReadFile("../../../docs/" + name)
	require.NoError(t, err)
	return string(data)
}

func TestRunningStatusReadsAsDocumented(t *testing.T) {
	started := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	execution := &Execution{
		Name: "helm-delete-3f6c", ARN: "arn:aws:states:us-east-1:123456789012:execution:teardown:helm-delete-3f6c",
		Status: "RUNNING", Started: started, Step: "Remove releases",
		Releases: releases(&workflow.Progress{Releases: []workflow.Release{
			{ID: "kube-system/lb", After: []ident.Release{"monitoring/metrics", "shop/store"}},
			{ID: "monitoring/metrics", Phase: workflow.Removed},
			{ID: "shop/store", Phase: workflow.OwnResources, Waiting: []workflow.Waiting{
				{For: "Ingress shop/web", Since: started, Finalizer: "ingress.k8s.aws/resources", Controller: "kube-system/lb", Ready: "0/2"},
			}},
			{ID: "shop/db", Failed: true, Cause: &report.Cause{Code: report.HookFailed, Object: "Job shop/backup", Detail: "failed"}},
		}}),
	}
	status := Status{
		Stack: "shop", StackStatus: "DELETE_IN_PROGRESS", At: started.Add(45 * time.Second),
		Fences: []Fence{{Parameter: "/shop/addons/us-east-1/_teardown", Region: "us-east-1", Up: true, Execution: execution.Name, Since: started}},
		Teardowns: []TeardownStatus{{
			Cluster: "shop", Execution: execution, Console: console(Teardown{StackID: stackID}, execution),
			Setup: Setup{
				Settings:  new(settings.Settings{Scope: settings.ScopeAll}.WithDefaults()),
				LogGroups: map[string]string{"worker": "shop-TeardownLogsC474B3B6-Xq3", "cloud": "shop-TeardownLogsC474B3B6-Xq3"},
			},
		}},
	}

	golden.Assert(t, "testdata/running.txt", status.Text(false))
}

func TestAnExecutionOfTheFirstReleaseStillReads(t *testing.T) {
	const state = `{"Next": "Advance", "Rounds": 3, "Steps": 2, "GitOps": true,
		"Releases": [
			{"ID": "shop/store", "Needs": [1], "Phase": "custom resources", "Sweeps": 1, "Brief": {"LoadBalancers": true}},
			{"ID": "kube-system/lb", "Brief": {"Duties": [{"Kind": "Ingress.networking.k8s.io"}]}}
		],
		"Work": [{"ID": "shop/store"}], "Results": [{"ID": "shop/store"}]}`
	entered := func(id int64, name, input string) types.HistoryEvent {
		return types.HistoryEvent{Id: id, StateEnteredEventDetails: &types.StateEnteredEventDetails{Name: &name, Input: &input}}
	}
	script := awsxtest.New(t).On("GetExecutionHistory", &sfn.GetExecutionHistoryOutput{Events: []types.HistoryEvent{
		entered(2, "Step", `{"Work": {"ID": "shop/store"}}`), entered(1, "Watch the releases", state),
	}})
	var e Execution

	require.NoError(t, NewClient(script.Config()).readProgress(t.Context(), &e))

	assert.Equal(t, []Release{
		{Release: "shop/store", Phase: "custom resources"},
		{Release: "kube-system/lb", Phase: "waiting"},
	}, e.Releases)
}

func TestOverridesGoToTheNamedStackWhereANestedOneHasTheSameCluster(t *testing.T) {
	nested := strings.Replace(stackID, "shop", "shop-nested", 1)
	s := Stack{ID: stackID, Teardowns: []Teardown{{Cluster: "shop", StateMachine: "a", StackID: nested}, {Cluster: "shop", StateMachine: "b", StackID: stackID}}}

	chosen, _, err := NewClient(awsxtest.New(t).Config()).Overrides(s)

	require.NoError(t, err)
	assert.Equal(t, stackID, chosen.StackID)
}

func TestTextFromAWSStaysText(t *testing.T) {
	const escape = "a\x1b[2J\u202eb"
	status := Status{
		Fences: []Fence{{Up: true, Execution: escape}},
		Teardowns: []TeardownStatus{{Cluster: escape, Execution: &Execution{
			Name: escape, Step: escape, Cause: escape, Releases: []Release{{Release: escape, Phase: escape}},
		}}},
	}
	assert.False(t, strings.ContainsAny(status.Text(false), "\x1b\u202e"))
}

func TestConsoleLinks(t *testing.T) {
	assert.Equal(t, "https://us-east-1.console.aws.amazon.com/cloudwatch/home?region=us-east-1#logsV2:log-groups/log-group/$252Fa$252Fb",
		console(Teardown{StackID: stackID, ReportGroup: "/a/b"}, nil))
	assert.Contains(t, console(Teardown{StackID: "arn:aws-cn:cloudformation:cn-north-1:1:stack/a/b"}, &Execution{}), "//console.amazonaws.cn/states/")
	assert.Empty(t, console(Teardown{StackID: "arn:aws-iso:cloudformation:us-iso-east-1:1:stack/a/b"}, &Execution{}))
}

func TestTheDocumentedLocatorOpens(t *testing.T) {
	sample := regexp.MustCompile(`(?s)\{[^{}]*"stateMachineArn".*?\}`).FindString(page(t, "formats.md"))

	teardown, err := decodeLocator(sample)

	require.NoError(t, err)
	assert.Equal(t, "/shop/addons/us-east-1/_teardown", teardown.Fence().Name())
	assert.NotEmpty(t, teardown.ReportGroup)
	_, err = decodeLocator(`{"version":2}`)
	assert.ErrorContains(t, err, "upgrade it")
	_, err = decodeLocator(`{"version":1}`)
	assert.ErrorContains(t, err, "is not a state machine's ARN")
}
