package stack

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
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
		Status: "RUNNING", Started: started, Step: "Watch the releases",
		Releases: releases(&workflow.Progress{Releases: []workflow.Release{
			{ID: "kube-system/lb"},
			{ID: "monitoring/metrics", Phase: workflow.Removed, Needs: []int{0}},
			{ID: "shop/store", Phase: workflow.OwnResources, Needs: []int{0}},
			{ID: "shop/db", Failed: true, Cause: &report.Cause{Code: report.HookFailed, Object: "Job shop/backup", Detail: "failed"}},
		}}),
	}
	status := Status{
		Stack: "shop", StackStatus: "DELETE_IN_PROGRESS",
		Fences:    []Fence{{Parameter: "/shop/addons/us-east-1/_teardown", Region: "us-east-1", Up: true, Execution: execution.Name, Since: started}},
		Teardowns: []TeardownStatus{{Cluster: "shop", Execution: execution, Console: console(Teardown{StackID: stackID}, execution)}},
	}

	assert.Contains(t, page(t, "stack-commands.md"), "```text\n"+status.Text()+"```")
}

func TestTextFromAWSStaysText(t *testing.T) {
	const escape = "a\x1b[2J\u202eb"
	status := Status{
		Fences: []Fence{{Up: true, Execution: escape}},
		Teardowns: []TeardownStatus{{Cluster: escape, Execution: &Execution{
			Name: escape, Step: escape, Cause: escape, Releases: []Release{{Release: escape, Phase: escape}},
		}}},
	}
	assert.False(t, strings.ContainsAny(status.Text(), "\x1b\u202e"))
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
