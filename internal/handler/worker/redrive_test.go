package worker

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestARedrivenTaskNeverReachesTheCluster(t *testing.T) {
	script := awsxtest.New(t)
	h := &Handler{AWS: script.Config(), Log: slog.New(slog.DiscardHandler)}
	for _, execution := range []workflow.Execution{{StartTime: time.Now(), RedriveCount: 1}, {StartTime: time.Now().Add(-2 * time.Hour)}} {
		for _, stage := range workflow.Table {
			if stage.Function != workflow.WorkerFunction {
				continue
			}
			s := workflow.NewState(workflow.Target{Run: "run", ClusterName: "shop", Region: awsxtest.Region, Started: execution.StartTime})

			answer, err := h.Handle(t.Context(), workflow.Event{
				Action: stage.Action, Execution: execution, State: s, Target: s.Target,
			})

			require.NoError(t, err)
			s = answer.(*workflow.State)
			if stage.Action != workflow.LiftPolicy { // nothing but the report can follow that
				assert.Equal(t, workflow.Report, stage.After(s).To, stage.Action)
			}
			assert.Equal(t, report.NotAStackDelete, s.Report(time.Now()).Causes[0].Code, stage.Action)
		}
	}
	assert.Empty(t, script.Calls())
}
