package soak

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/function/drain"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// execution invokes the worker's steps as the state machine does, so that each can die or be doubled.
// Only JSON passes between them. The tests in e2e run the real definition.
type execution struct {
	*scene
	network  *network
	settings settings.Settings
	declared []chartlist.Entry
	drainer  drain.Drainer
	clock    quickClock
	// between is called before each of the worker's tasks but Step.
	between func()
	// abort stops the run that is under way, and aborted says whether the last one ended so.
	abort   func()
	aborted bool

	mu      sync.Mutex
	process *process
	engine  *engine.Engine
}

// quickClock runs fast, or the campaign would spend most of its time in the engine's backoffs.
type quickClock struct{ start time.Time }

const speed = 8

func (c quickClock) Now() time.Time                         { return c.start.Add(speed * time.Since(c.start)) }
func (c quickClock) After(d time.Duration) <-chan time.Time { return time.After(d / speed) }

// worker gives the running worker, or starts another with nothing cached.
func (x *execution) worker() (*process, *engine.Engine) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.process == nil || x.process.life.Err() != nil {
		p := &process{network: x.network}
		p.life, p.kill = context.WithCancelCause(x.T.Context())
		x.process, x.engine = p, engine.New(engine.Options{Bounded: true, Clock: x.clock, Connect: func(ctx context.Context) (*kube.Client, error) {
			config, err := eksauth.Config(ctx, x.aws, "soak")
			if err != nil {
				return nil, err
			}
			config = rest.CopyConfig(config)
			config.WrapTransport = transport.Wrappers(func(next http.RoundTripper) http.RoundTripper {
				p.next = next
				return p
			}, config.WrapTransport)
			return kube.New(config)
		}})
	}
	return x.process, x.engine
}

// invoke reports whether the worker lived to answer.
func (x *execution) invoke(call func(context.Context, *engine.Engine)) bool {
	p, e := x.worker()
	call(p.life, e)
	if errors.Is(context.Cause(p.life), errAborted) {
		x.abort()
	}
	return p.life.Err() == nil
}

func viaJSON[T any](x *execution, from any) (to T) {
	data, err := json.Marshal(from)
	require.NoError(x.T, err)
	require.NoError(x.T, json.Unmarshal(data, &to))
	return to
}

// run follows the workflow's table until the report, or until a fault stops the execution.
func (x *execution) run() report.Report {
	ctx, abort := context.WithCancel(x.T.Context())
	defer abort()
	x.abort = abort
	runner := workflow.Runner{Tasks: map[workflow.Action]workflow.Task{}, Step: x.step, Concurrency: workflow.MapConcurrency, After: x.clock.After}
	for _, stage := range workflow.Table {
		switch stage.Function {
		case workflow.WorkerFunction:
			runner.Tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error { return x.task(ctx, stage.Action, s) }
		case workflow.DrainFunction:
			runner.Tasks[stage.Action] = x.checkInstalls
		}
	}
	s := workflow.NewState(workflow.Target{Run: rand.Text(), Started: x.clock.Now(), Settings: x.settings})
	x.aborted = runner.Run(ctx, s, workflow.CheckInstalls) != nil
	return s.Report(x.clock.Now())
}

func (x *execution) checkInstalls(ctx context.Context, s *workflow.State) (err error) {
	s.Installs, err = x.drainer.Check(ctx, viaJSON[drain.Event](x, s))
	s.Installs.WaitSeconds *= speed // the drain goes by the real clock
	return err
}

// task repeats an action, as the state machine's Retry does, until a worker lives to answer.
func (x *execution) task(ctx context.Context, action workflow.Action, s *workflow.State) error {
	for ctx.Err() == nil {
		x.between()
		answer := viaJSON[*workflow.State](x, s)
		if x.invoke(func(ctx context.Context, e *engine.Engine) { e.Do(ctx, action, answer, x.declared) }) {
			*s = viaJSON[workflow.State](x, answer)
			return nil
		}
	}
	return ctx.Err()
}

func (x *execution) step(_ context.Context, target workflow.Target, work workflow.Work) (result workflow.Result) {
	var twin sync.WaitGroup
	defer twin.Wait()
	if x.network.duplicates {
		twin.Go(func() { x.invoke(func(ctx context.Context, e *engine.Engine) { e.Step(ctx, target, work) }) })
	}
	if !x.invoke(func(ctx context.Context, e *engine.Engine) { result = e.Step(ctx, target, work) }) {
		return workflow.Result{Release: work.Release, TaskError: "Runtime.ExitError"}
	}
	return result
}
