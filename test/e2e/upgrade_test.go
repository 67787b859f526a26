package e2e

import (
	"context"
	"os"
	"regexp"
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

// Each of these folders holds what a release wrote for a stack named upgraded: its template without the metadata, and an override.
// The first is in the layout ConfigMapCluster, and also has the report of a teardown. The second is the design plain.
// The overrides and the report name the stack with earlierStackID.
const (
	firstRelease   = "testdata/first-release"
	secondRelease  = "testdata/second-release"
	earlierStackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/upgraded/bd8a1439-2344-4c75-a789-2f3c3b9aba22"
)

func TestAStackOfTheFirstReleaseUpdatesInPlaceAndIsDeleted(t *testing.T) {
	s := begin(t)
	s.name = "upgraded" // which the outputs of its nested stacks are named after
	require.NoError(t, s.attach(s.name))
	app := s.synth(stackrig.ConfigMapCluster)
	require.NoError(t, rig.Publish(t.Context(), app))
	s.storeEarlierReport()
	for _, onRemoval := range []string{"skip", "teardown"} {
		current, err := app.Template(s.name, s.name)
		require.NoError(t, err)

		s.upgrade(firstRelease, current, onRemoval)

		assert.True(t, s.Intact("ConfigMap/kube-system/aws-auth"))
		assert.Contains(t, s.helmTeardown(0, "status", "--stack", earlierStackID), "2 of 2 releases removed")
		s.destroyUpgraded()
		require.NoError(t, s.cluster.Reset(t.Context()))
		require.NoError(t, s.attach(s.name))
	}
}

func TestAStackOfTheSecondReleaseUpdatesInPlaceAndIsDeleted(t *testing.T) {
	for _, onRemoval := range []string{"skip", "teardown"} {
		t.Run(onRemoval, func(t *testing.T) {
			s := begin(t)
			s.upgrade(secondRelease, s.template(plain), onRemoval)
			s.destroyUpgraded()
		})
	}
}

// disposable matches the resources that an upgrade may delete. They hold nothing, and their Delete does nothing.
var disposable = regexp.MustCompile(`^Teardown(\w+(Policy|Logs)|Check(Function|Role)|Preflight)`)

// upgrade deploys a released template, installs releases and updates the stack, which must touch none of them.
func (s *scenario) upgrade(release string, current *stackrig.Template, onRemoval string) {
	s.t.Helper()
	s.deploy(s.releasedTemplate(release, current).Set("OnRemoval", onRemoval))
	s.storeReleasedOverride(release)
	s.installShop()
	s.Install("tools/kept", "app")
	before, reports, teardowns := s.contents(), s.reportGroups(), len(s.teardowns())
	require.Len(s.t, reports, 1)

	assert.Empty(s.t, s.update(current.Set("OnRemoval", onRemoval), "UPDATE_COMPLETE"))

	for _, event := range s.stack.Events {
		if strings.HasPrefix(string(event.ResourceStatus), "DELETE") {
			assert.Regexp(s.t, disposable, aws.ToString(event.LogicalResourceId))
		}
	}
	assert.Len(s.t, s.teardowns(), teardowns)
	assert.Subset(s.t, s.contents(), before)
	assert.Equal(s.t, reports, s.reportGroups())
}

func (s *scenario) destroyUpgraded() {
	s.t.Helper()
	result := s.destroy()
	assert.Equal(s.t, []ident.Release{shop, balancer}, removed(result))
	assert.Contains(s.t, notes(result, report.Overridden), "example.com/cleanup")
	assert.True(s.t, s.Installed("tools/kept"))
}

func (s *scenario) reportGroups() (names []string) {
	s.t.Helper()
	out, err := logs.NewFromConfig(rig.Config()).DescribeLogGroups(s.t.Context(), &logs.DescribeLogGroupsInput{LogGroupNamePrefix: new(prefixOf(s.stack.ID))})
	require.NoError(s.t, err)
	for _, group := range out.LogGroups {
		names = append(names, aws.ToString(group.LogGroupName))
	}
	return names
}

// releasedTemplate points a release's template at the current code, since its own is not kept.
// Of that code only preflight and the worker's check of its access run before the update.
func (s *scenario) releasedTemplate(release string, current *stackrig.Template) *stackrig.Template {
	s.t.Helper()
	released, err := stackrig.Assembly(release).Template("upgraded", s.name)
	require.NoError(s.t, err)
	// Preflight had a function and a provider of its own.
	current.Resources["TeardownCheckFunctionA9D41BE7"] = current.Resources["TeardownOnEventFunction46063FB2"]
	current.Resources["TeardownPreflightProviderframeworkonEvent203D6271"] = current.Resources["TeardownProviderframeworkonEvent09A19966"]
	for id, r := range released.Resources {
		for _, property := range []string{"Code", "Handler", "Architectures", "TemplateURL"} {
			if r.Properties[property] != nil {
				require.Contains(s.t, current.Resources, id, "a released logical id")
				r.Properties[property] = current.Resources[id].Properties[property]
			}
		}
	}
	delete(current.Resources, "TeardownCheckFunctionA9D41BE7")
	delete(current.Resources, "TeardownPreflightProviderframeworkonEvent203D6271")
	return released
}

func (s *scenario) released(release, file string) string {
	s.t.Helper()
	content, err := os.ReadFile(release + "/" + file)
	require.NoError(s.t, err)
	return strings.TrimSpace(string(content))
}

// prefixOf begins the names of what a release stored for a stack.
func prefixOf(stackID string) string {
	_, nameAndUUID, _ := strings.Cut(stackID, "/")
	return "/helm-teardown/" + nameAndUUID
}

func (s *scenario) storeReleasedOverride(release string) {
	s.t.Helper()
	_, err := ssm.NewFromConfig(rig.Config()).PutParameter(s.t.Context(), &ssm.PutParameterInput{
		Name: new(prefixOf(s.stack.ID) + "/overrides/" + s.name), Type: "String",
		Value: new(strings.Replace(s.released(release, "override.json"), earlierStackID, s.stack.ID, 1)),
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
		{Message: new(s.released(firstRelease, "report.json")), Timestamp: new(time.Now().UnixMilli())},
	}})
	require.NoError(s.t, err)
}
