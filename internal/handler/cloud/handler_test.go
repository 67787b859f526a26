package cloud

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const secret = "planted-chart-value"

type object = map[string]any

func (w *world) stackID(uuid string) string {
	return "arn:aws:cloudformation:us-east-1:123456789012:stack/" + w.cluster + "/" + uuid
}

func (w *world) reportGroup() string { return "/helm-teardown/" + w.cluster + "/uuid/reports" }

func (w *world) store() overridestore.Store {
	return must(overridestore.New(ssm.NewFromConfig(w.admin()), w.stackID("uuid"), w.cluster))
}

// invoke sends an event as JSON, with a good input but for the changes.
func (w *world) invoke(action workflow.Action, changes object, state any) (any, error) {
	input := object{
		"ClusterName": w.cluster, "Region": "us-east-1", "ProjectName": "shop", "StackId": w.stackID("uuid"),
		"WaitForInFlightSeconds": 960, "Charts": object{"keda": object{"values": object{"password": secret}}},
	}
	maps.Copy(input, changes)
	w.raiseFence("shop", "helm-delete-1")
	var event Event
	require.NoError(w.t, json.Unmarshal(must(json.Marshal(object{
		"Action": action, "Input": input, "State": state, "Execution": object{"Name": "helm-delete-1", "StartTime": w.now},
	})), &event))
	result, err := Handler{Steps: w.steps, ReportGroup: w.reportGroup()}.Handle(w.t.Context(), event)
	assert.NotContains(w.t, string(must(json.Marshal(result))), secret)
	return result, err
}

func (w *world) begin(changes object) *workflow.State {
	return must(w.invoke(workflow.Begin, changes, nil)).(*workflow.State)
}

func (w *world) report(changes object, state any) workflow.Outcome {
	return must(w.invoke(workflow.Report, changes, state)).(workflow.Outcome)
}

func TestBeginFillsInDefaults(t *testing.T) {
	w := newWorld(t)

	state := w.begin(nil)

	assert.Equal(t, workflow.Plan, state.Next)
	assert.Equal(t, settings.Settings{}.WithDefaults(), state.Target.Settings)
	assert.Equal(t, 960, state.WaitForInFlightSeconds)
	assert.True(t, state.Deadline.Equal(w.now.Add(54*time.Minute)))
	assert.Empty(t, state.Notes)
	assert.Zero(t, w.begin(object{"InFlightSeconds": 0}).WaitForInFlightSeconds)
}

func TestBeginAppliesOnlyThisStacksOverrides(t *testing.T) {
	w := newWorld(t)
	set := override.Set{SkipHooks: []ident.Release{"shop/db"}, Settings: map[string]string{"Scope": "all", "Timeout": "10m", "Exclude": "a/b"}}
	require.NoError(t, w.store().Write(t.Context(), set))

	state := w.begin(object{"Exclude": []string{"c/d"}})

	assert.Equal(t, set, state.Target.Overrides)
	assert.Equal(t, settings.StraysDelete, state.Target.Settings.Strays, "the default follows the overridden scope")
	assert.Equal(t, []ident.Release{"c/d", "a/b"}, state.Target.Settings.Exclude)
	assert.True(t, state.Deadline.Equal(w.now.Add(9*time.Minute)))
	assert.Equal(t, set.Notes(), state.Notes)
	assert.True(t, w.begin(object{"StackId": w.stackID("created-again")}).Target.Overrides.Empty())
	assert.True(t, w.begin(object{"ClusterName": "another"}).Target.Overrides.Empty())
}

func TestBadInputIsReportedAndCallsNothing(t *testing.T) {
	for want, changes := range map[string]object{
		"input ClusterName":      {"ClusterName": ""},
		"input Region":           {"Region": "Ohio"},
		"input ProjectName":      {"ProjectName": "aws-shop"},
		"input StackId":          {"StackId": "shop"},
		"input EndpointGroupArn": {"EndpointGroupArn": "arn:aws:s3:::bucket"},
		"Scope":                  {"Scope": "everything"},
		"Exclude":                {"Exclude": []string{"no-namespace"}},
		"Timeout":                {"Timeout": "2h"},
		"InFlightSeconds":        {"WaitForInFlightSeconds": -1},
		"not in the list":        {"Releases": []object{{"name": "a", "needs": []string{"b"}}}},
		"property Charts":        {"Charts": object{"keda": secret}},
		"cannot be read":         {"EnabledCharts": secret},
		"over the limit":         {"Padding": strings.Repeat("x", workflow.MaxInputBytes)},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			state := w.begin(changes)
			assert.Equal(t, workflow.Report, state.Next)
			assert.Empty(t, w.Calls)

			outcome := w.report(changes, state)
			assert.Equal(t, report.BadInput, outcome.Error)
			assert.Contains(t, outcome.Cause, want)
		})
	}
}

func TestTeardownDoesNotStartWithoutItsOverrides(t *testing.T) {
	w := newWorld(t)
	input := &ssm.PutParameterInput{Name: new(w.store().Name()), Value: new(`{"version":99}`), Type: "String"}
	must(ssm.NewFromConfig(w.admin()).PutParameter(t.Context(), input))
	assert.Contains(t, w.report(nil, w.begin(nil)).Cause, "override clear --all")

	w.Refuse("GetParameter", "AccessDeniedException", 1)
	assert.Equal(t, report.AccessDenied, w.report(nil, w.begin(nil)).Error)

	w.Refuse("GetParameter", "ThrottlingException", 1)
	_, err := w.invoke(workflow.Begin, nil, nil)
	assert.Error(t, err, "the state machine retries")
}

func TestReportIsStoredAndOnlySuccessSpendsOverrides(t *testing.T) {
	w := newWorld(t)
	logs := cloudwatchlogs.NewFromConfig(w.admin())
	must(logs.CreateLogGroup(t.Context(), &cloudwatchlogs.CreateLogGroupInput{LogGroupName: new(w.reportGroup())}))
	require.NoError(t, w.store().Write(t.Context(), override.Set{SkipReleases: []ident.Release{"shop/db"}}))
	state := w.begin(nil)

	for _, succeeded := range []bool{false, true} {
		state.Clear = succeeded
		outcome := w.report(nil, state)

		assert.Equal(t, succeeded, outcome.Succeeded)
		assert.Equal(t, succeeded, must(w.store().Read(t.Context())).Empty())
		stored := must(archive.Latest(t.Context(), logs, w.reportGroup(), "helm-delete-1"))
		assert.Equal(t, &archive.Record{Report: outcome.Report, Project: "shop", Region: "us-east-1"}, stored)
		assert.Contains(t, stored.Text(), "Overrides\n  Release shop/db: skipped")
	}
}

func TestReportAnswersEvenIfItCannotBeStored(t *testing.T) {
	w := newWorld(t)
	state := w.begin(nil)
	state.Clear = true

	outcome := w.report(nil, state)

	assert.True(t, outcome.Succeeded)
	assert.Contains(t, outcome.Report.Text(), "Could not store this report: CreateLogStream answered ResourceNotFoundException")
}

func TestReportAfterBeginItselfFailed(t *testing.T) {
	w := newWorld(t)

	outcome := w.report(nil, object{"Error": object{"Error": "Sandbox.Timedout", "Cause": "took too long"}})

	assert.Equal(t, report.TaskFailed, outcome.Error)
	assert.Equal(t, w.cluster, outcome.Report.Cluster)
	assert.Contains(t, outcome.Cause, "status --stack "+w.cluster)
}

func TestEachActionReachesItsStep(t *testing.T) {
	w := newWorld(t)
	for action, next := range map[workflow.Action]workflow.Action{
		workflow.CheckProtection: workflow.Quiesce, workflow.Deregister: workflow.Advance,
		workflow.CheckAccelerator: workflow.Advance, workflow.CheckLeftovers: workflow.Report,
	} {
		assert.Equal(t, next, must(w.invoke(action, nil, w.state())).(*workflow.State).Next)
		_, err := w.invoke(action, nil, nil)
		assert.ErrorContains(t, err, "without a state")
	}
	_, err := w.invoke(workflow.Plan, nil, w.state())
	assert.ErrorContains(t, err, "not an action of the cloud function")
}
