package cloud

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

type tags = vpcrig.Tags

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	awsrig.Main(m)
}

// world is one test's cluster in the shared emulator, with a clock that only waits move.
type world struct {
	t       *testing.T
	aws     *awsrig.AWS
	cluster string
	steps   *Steps
	now     time.Time
	*vpcrig.Scene
	vpcrig.Spy
}

func newWorld(t *testing.T) *world {
	t.Helper()
	a := awsrig.Shared(t)
	w := &world{t: t, aws: a, cluster: vpcrig.Unique("shop") + "x", now: time.Now()}
	w.Scene, w.steps = vpcrig.New(t, a.Config()), New(w.Watch(a.Config()))
	w.steps.now = func() time.Time { return w.now }
	return w
}

// state is a run in scope all whose cluster was seen to be clear. Settings come as "Name=value".
func (w *world) state(assignments ...string) *workflow.State {
	chosen := settings.Settings{Scope: settings.ScopeAll}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		require.NoError(w.t, chosen.Set(name, value))
	}
	state := workflow.NewState(workflow.Target{
		Run: "run", ClusterName: w.cluster, Region: awsrig.Region, ProjectName: w.cluster, Settings: chosen, Started: w.now,
	})
	state.Clear = true
	return state
}

// settle repeats CheckLeftovers as the state machine would, through JSON. Each wait passes four times
// over, which saves looks.
func (w *world) settle(state *workflow.State) report.Report {
	w.t.Helper()
	for range 200 {
		require.NoError(w.t, w.steps.CheckLeftovers(w.t.Context(), state))
		if state.Next == workflow.Report {
			return state.Report(w.now)
		}
		require.Equal(w.t, workflow.CheckLeftovers, state.Next)
		require.Positive(w.t, state.WaitSeconds)
		w.now = w.now.Add(4 * time.Duration(state.WaitSeconds) * time.Second)
		encoded := must(json.Marshal(state))
		*state = workflow.State{}
		require.NoError(w.t, json.Unmarshal(encoded, state))
	}
	require.FailNow(w.t, "CheckLeftovers never ended")
	return report.Report{}
}

// deleteLeftovers settles a run that deletes leftovers and need not watch them first.
func (w *world) deleteLeftovers(assignments ...string) report.Report {
	w.t.Helper()
	return w.settle(w.state(append(assignments, "Leftovers=delete", "ReleaseTimeout=1s")...))
}

func (w *world) admin() aws.Config { return w.aws.Config() }

// must is for setting a scene, where an error is the test's own fault.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func objects(causes []report.Cause) (names []string) {
	for _, cause := range causes {
		names = append(names, cause.Object)
	}
	return names
}
