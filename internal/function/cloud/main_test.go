package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
	"github.com/helmteardown/helm-teardown/internal/rig/awsrig"
)

var serial atomic.Int32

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
	// calls lists the operations that the steps made.
	calls []string
	// intercept sees each call first. If it returns a result or an error, the emulator is not asked.
	intercept func(operation string, input any) (any, error)

	vpc     string
	subnets []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	a := awsrig.Shared(t)
	w := &world{t: t, aws: a, cluster: unique("shop") + "x", now: time.Now()}
	config := a.Config()
	config.APIOptions = append(config.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("intercept", w.handle), middleware.After)
	})
	w.steps = New(config)
	w.steps.now = func() time.Time { return w.now }
	return w
}

func (w *world) handle(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	operation := awsmiddleware.GetOperationName(ctx)
	w.calls = append(w.calls, operation)
	if w.intercept != nil {
		if result, err := w.intercept(operation, in.Parameters); result != nil || err != nil {
			return middleware.InitializeOutput{Result: result}, middleware.Metadata{}, err
		}
	}
	return next.HandleInitialize(ctx, in)
}

// refuse answers an operation with an error code, so many times or, if that is negative, always.
func (w *world) refuse(operation, code string, times int) {
	earlier := w.intercept
	w.intercept = func(called string, input any) (any, error) {
		if called == operation && times != 0 {
			times--
			return nil, awsError(code)
		}
		if earlier != nil {
			return earlier(called, input)
		}
		return nil, nil
	}
}

func awsError(code string) error { return &smithy.GenericAPIError{Code: code, Message: "injected"} }

// changes lists the calls that were not reads.
func (w *world) changes() (calls []string) {
	for _, call := range w.calls {
		if !strings.HasPrefix(call, "Describe") && !strings.HasPrefix(call, "Get") {
			calls = append(calls, call)
		}
	}
	return calls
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

// sweep settles a run that deletes leftovers and need not watch them first.
func (w *world) sweep(assignments ...string) report.Report {
	w.t.Helper()
	return w.settle(w.state(append(assignments, "Leftovers=delete", "ReleaseTimeout=1s")...))
}

func (w *world) admin() aws.Config { return w.aws.Config() }

func unique(prefix string) string { return fmt.Sprintf("%s%d", prefix, serial.Add(1)) }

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
