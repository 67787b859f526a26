package cloud

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func (w *world) raiseFence(project, execution string) {
	require.NoError(w.t, fence.Fence{Project: project, Region: "us-east-1"}.Write(w.t.Context(), ssm.NewFromConfig(w.admin()), execution))
}

// beginAs begins an execution of that name and start, in a project of this test's own.
func (w *world) beginAs(name string, started time.Time) (*workflow.State, error) {
	input := must(json.Marshal(object{"ClusterName": w.cluster, "Region": "us-east-1", "ProjectName": w.cluster}))
	return w.steps.begin(w.t.Context(), input, workflow.Execution{Name: name, StartTime: started})
}

func assertNotFromDelete(t *testing.T, state *workflow.State) {
	t.Helper()
	assert.Equal(t, workflow.Report, state.Next)
	require.Len(t, state.Causes, 1)
	assert.Equal(t, report.NotAStackDelete, state.Causes[0].Code)
}

func TestAnExecutionStartedByHandIsRefused(t *testing.T) {
	w := newWorld(t)
	started := w.now

	assertNotFromDelete(t, must(w.beginAs("0b6f3c1e-52d4-4c1a-9e0f-7a1d2c3b4e5f", started)))
	assertNotFromDelete(t, must(w.steps.begin(t.Context(), []byte(`{"Comment": "Insert your JSON here"}`), workflow.Execution{Name: "test"})))
	assert.Empty(t, w.Calls)

	_, err := w.beginAs("helm-delete-2", started)
	require.ErrorIs(t, err, errFenceUnseen, "a read can lag, so the first looks are tried again")
	w.now = w.now.Add(fenceLag)
	assertNotFromDelete(t, must(w.beginAs("helm-delete-2", started)))

	w.raiseFence(w.cluster, "helm-delete-1") // by a delete that failed
	assertNotFromDelete(t, must(w.beginAs("helm-delete-2", started)))

	w.now = w.now.Add(91 * 24 * time.Hour) // when Step Functions lets the name be used again
	assertNotFromDelete(t, must(w.beginAs("helm-delete-1", w.now.Add(-fenceLag))))
	assert.Empty(t, w.Changes())
}

func TestTeardownsThatShareAFenceAllBegin(t *testing.T) {
	w := newWorld(t)
	w.raiseFence(w.cluster, "helm-delete-1")
	w.raiseFence(w.cluster, "helm-delete-2")

	for _, name := range []string{"helm-delete-1", "helm-delete-2"} {
		assert.Equal(t, workflow.Plan, must(w.beginAs(name, w.now)).Next, name)
	}
}

func TestATeardownThatCannotReadTheFenceDoesNotBegin(t *testing.T) {
	w := newWorld(t)
	w.raiseFence(w.cluster, "helm-delete-1")

	w.Refuse("GetParameterHistory", "ThrottlingException", 1)
	_, err := w.beginAs("helm-delete-1", w.now)
	require.Error(t, err, "which the state machine tries again")

	w.Refuse("GetParameterHistory", "AccessDeniedException", 1)
	state := must(w.beginAs("helm-delete-1", w.now))
	assert.Equal(t, workflow.Report, state.Next)
	assert.Equal(t, report.AccessDenied, state.Causes[0].Code)
}

func TestARedrivenTaskCallsNothing(t *testing.T) {
	w := newWorld(t)
	for _, stage := range workflow.Table {
		if stage.Function != workflow.CloudFunction || stage.Action == workflow.Report {
			continue
		}
		event := workflow.Event{Action: stage.Action, State: w.state("Leftovers=delete"), Execution: workflow.Execution{RedriveCount: 1}}
		assertNotFromDelete(t, must(Handler{Steps: w.steps}.Handle(t.Context(), Event{Event: event})).(*workflow.State))
	}
	assert.Empty(t, w.Calls)
}
