package provider_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

// history is a page of a stack's own events, newest first, each followed by a resource's.
func history(id string, statuses ...cfntypes.ResourceStatus) *cloudformation.DescribeStackEventsOutput {
	page := &cloudformation.DescribeStackEventsOutput{}
	for _, status := range statuses {
		page.StackEvents = append(page.StackEvents,
			cfntypes.StackEvent{PhysicalResourceId: &id, ResourceStatus: status},
			cfntypes.StackEvent{PhysicalResourceId: new("a-resource"), ResourceStatus: "CREATE_FAILED"})
	}
	return page
}

func TestOnlyAFailedFirstDeployKeepsOlderReleases(t *testing.T) {
	created := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	old := func(status cfntypes.StackStatus) *cloudformation.DescribeStacksOutput {
		out := stack(status, "")
		out.Stacks[0].CreationTime = &created
		return out
	}
	deleting, nested := []any{old("DELETE_IN_PROGRESS")}, stack("DELETE_IN_PROGRESS", rootID)
	firstPage := history(stackID, "DELETE_IN_PROGRESS", "DELETE_FAILED", "DELETE_IN_PROGRESS")
	firstPage.NextToken = new("more")

	for name, c := range map[string]struct {
		stacks, events []any
		properties     object
		keeps          bool
	}{
		"a rollback":                        {stacks: []any{old("ROLLBACK_IN_PROGRESS")}, keeps: true},
		"a rollback, with OnRemoval":        {stacks: []any{old("ROLLBACK_IN_PROGRESS")}, properties: object{"OnRemoval": "teardown"}, keeps: true},
		"a rollback that takes the cluster": {stacks: []any{old("ROLLBACK_IN_PROGRESS")}, properties: object{"OwnsCluster": "true"}},
		"the root's rollback":               {stacks: []any{nested, old("ROLLBACK_IN_PROGRESS"), nested, old("ROLLBACK_IN_PROGRESS")}, keeps: true},
		"the root's delete after its rollback": {
			stacks: []any{nested, deleting[0], nested, deleting[0]}, events: []any{history(rootID, "DELETE_IN_PROGRESS", "ROLLBACK_FAILED")}, keeps: true,
		},
		"a removal":                        {stacks: []any{old("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")}, properties: object{"OnRemoval": "teardown"}},
		"a delete":                         {stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "CREATE_COMPLETE", "CREATE_IN_PROGRESS")}},
		"a delete after a failed update":   {stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "UPDATE_ROLLBACK_COMPLETE")}},
		"a delete after a repaired create": {stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "UPDATE_COMPLETE", "CREATE_FAILED")}},
		"a delete after a failed retry of the create": {
			stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "UPDATE_FAILED", "UPDATE_IN_PROGRESS", "CREATE_FAILED")}, keeps: true,
		},
		"a delete after an update that was not rolled back": {
			stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "UPDATE_FAILED", "UPDATE_IN_PROGRESS", "CREATE_COMPLETE")},
		},
		"a delete in place of a rollback":  {stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "CREATE_FAILED")}, keeps: true},
		"a delete that cancels the deploy": {stacks: deleting, events: []any{history(stackID, "DELETE_IN_PROGRESS", "CREATE_IN_PROGRESS")}, keeps: true},
		"deletes after a failed rollback":  {stacks: deleting, events: []any{firstPage, history(stackID, "ROLLBACK_FAILED")}, keeps: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.On("DescribeStacks", c.stacks...).On("DescribeStackEvents", c.events...)

			_, err := f.onEvent(event(t, "Delete", c.properties))

			require.NoError(t, err)
			var input workflow.Input
			require.NoError(t, json.Unmarshal([]byte(*awsxtest.Inputs[sfn.StartExecutionInput](f.Script)[0].Input), &input))
			want := time.Time{}
			if c.keeps {
				want = created
			}
			assert.Equal(t, want, input.KeepInstalledBefore)
		})
	}
}

func TestDeleteFailsIfItCannotTellWhetherTheFirstDeployFailed(t *testing.T) {
	f := newFixture(t)
	f.On("DescribeStackEvents", awsxtest.Error("AccessDenied"))

	_, err := f.onEvent(event(t, "Delete", nil))

	assert.ErrorContains(t, err, "changed nothing")
	assert.NotContains(t, f.Operations(), "PutParameter")
}
