package e2e

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// firstRelease holds what the first release wrote for a stack named upgraded, in the layout ConfigMapCluster: its template
// without the metadata, an override, and the report of a teardown. The last two came from the stack with earlierStackID.
const (
	firstRelease   = "testdata/first-release"
	earlierStackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/upgraded/bd8a1439-2344-4c75-a789-2f3c3b9aba22"
)

func TestAStackOfTheFirstReleaseUpdatesInPlaceAndIsDeleted(t *testing.T) {
	const awsAuth = "ConfigMap/kube-system/aws-auth"
	s := begin(t)
	s.name = "upgraded"
	require.NoError(t, s.attach(s.name))
	app := s.synth(stackrig.ConfigMapCluster)
	require.NoError(t, rig.Publish(t.Context(), app))
	current, err := app.Template(s.name, s.name)
	require.NoError(t, err)
	s.storeEarlierReport()
	s.deploy(s.releasedTemplate(current))
	s.storeReleasedOverride()
	s.installShop()
	s.Install("tools/kept", "app")
	require.True(t, s.Intact(awsAuth))

	s.update(current, "UPDATE_COMPLETE")

	for _, event := range s.stack.Events {
		assert.NotContains(t, event.ResourceStatus, "DELETE", aws.ToString(event.LogicalResourceId))
	}
	assert.True(t, s.Intact(awsAuth))
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", earlierStackID), "2 of 2 releases removed")

	result := s.destroy()

	assert.Equal(t, []ident.Release{shop, balancer}, removed(result))
	assert.Contains(t, notes(result, report.Overridden), "example.com/cleanup")
	assert.True(t, s.Installed("tools/kept"))
}

// releasedTemplate points the first release's template at the current code, since its own is not kept.
// Of that code only preflight and the worker's check of its access run before the update.
func (s *scenario) releasedTemplate(current *stackrig.Template) *stackrig.Template {
	s.t.Helper()
	released, err := stackrig.Assembly(firstRelease).Template(s.name, s.name)
	require.NoError(s.t, err)
	for id, r := range released.Resources {
		require.Contains(s.t, current.Resources, id, "a released logical id")
		for _, property := range []string{"Code", "Handler", "Architectures", "TemplateURL"} {
			if r.Properties[property] != nil {
				r.Properties[property] = current.Resources[id].Properties[property]
			}
		}
	}
	return released
}

func (s *scenario) released(file string) string {
	s.t.Helper()
	content, err := os.ReadFile(firstRelease + "/" + file)
	require.NoError(s.t, err)
	return strings.TrimSpace(string(content))
}

// prefixOf begins the names of what the first release stored for a stack.
func prefixOf(stackID string) string {
	_, nameAndUUID, _ := strings.Cut(stackID, "/")
	return "/helm-teardown/" + nameAndUUID
}

func (s *scenario) storeReleasedOverride() {
	s.t.Helper()
	_, err := ssm.NewFromConfig(rig.Config()).PutParameter(s.t.Context(), &ssm.PutParameterInput{
		Name: new(prefixOf(s.stack.ID) + "/overrides/" + s.name), Type: "String",
		Value: new(strings.Replace(s.released("override.json"), earlierStackID, s.stack.ID, 1)),
	})
	require.NoError(s.t, err)
}

func (s *scenario) storeEarlierReport() {
	s.t.Helper()
	ctx, client := s.t.Context(), logs.NewFromConfig(rig.Config())
	group, stream := new(prefixOf(earlierStackID)+"/upgraded-TeardownCloudRole"), new("report/helm-delete-49219d29b56541e0859e7e9dadc07e30")
	_, err := client.CreateLogGroup(ctx, &logs.CreateLogGroupInput{LogGroupName: group})
	require.NoError(s.t, err)
	s.t.Cleanup(func() {
		_, _ = client.DeleteLogGroup(context.Background(), &logs.DeleteLogGroupInput{LogGroupName: group})
	})
	_, err = client.CreateLogStream(ctx, &logs.CreateLogStreamInput{LogGroupName: group, LogStreamName: stream})
	require.NoError(s.t, err)
	_, err = client.PutLogEvents(ctx, &logs.PutLogEventsInput{LogGroupName: group, LogStreamName: stream, LogEvents: []logtypes.InputLogEvent{
		{Message: new(s.released("report.json")), Timestamp: new(time.Now().UnixMilli())},
	}})
	require.NoError(s.t, err)
}
