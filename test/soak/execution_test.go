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

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// execution invokes the worker's steps as the state machine does, so that each can die or be doubled.
// Only JSON passes between them. The tests in e2e run the real definition.
type execution struct {
	*scene
	network  *network
	settings settings.Settings
	declared []chartlist.Entry
	drainer  drain.Drainer
	// between is called before each of the worker's tasks.
	between func()
	// abort stops the run that is under way, and aborted says whether the last one ended so.
	abort   func()
	aborted bool

	process *process
	engine  *engine.Engine
}

// start makes a worker with nothing cached.
func (x *execution) start() (*process, *engine.Engine) {
	p := &process{network: x.network}
	p.life, p.kill = context.WithCancelCause(x.T.Context())
	return p, engine.New(engine.Options{Bounded: true, ChartList: x.declared, Connect: func(ctx context.Context) (kube.API, error) {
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

// invoke reports whether the worker lived to answer.
func (x *execution) invoke(call func(context.Context, *engine.Engine)) bool {
	if x.process == nil || x.process.life.Err() != nil {
		x.process, x.engine = x.start()
	}
	p, e := x.process, x.engine
	if call(p.life, e); p.life.Err() != nil {
		e.Close()
	}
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
	runner := workflow.Runner{Tasks: map[workflow.Action]workflow.Task{}}
	for _, stage := range workflow.Table {
		switch stage.Function {
		case workflow.WorkerFunction:
			runner.Tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error { return x.task(ctx, stage.Action, s) }
		case workflow.DrainFunction:
			runner.Tasks[stage.Action] = x.checkInstalls
		}
	}
	s := workflow.NewState(workflow.Target{Run: rand.Text(), Started: time.Now(), Settings: x.settings})
	x.aborted = runner.Run(ctx, s, workflow.CheckInstalls) != nil
	return s.Report(time.Now())
}

func (x *execution) checkInstalls(ctx context.Context, s *workflow.State) (err error) {
	s.Installs, err = x.drainer.Check(ctx, viaJSON[drain.Event](x, s))
	return err
}

// task repeats an action, as the state machine's Retry does, until a worker lives to answer.
func (x *execution) task(ctx context.Context, action workflow.Action, s *workflow.State) error {
	for ctx.Err() == nil {
		x.between()
		answer := viaJSON[*workflow.State](x, s)
		twin := x.twin(action, s)
		answered := x.invoke(func(ctx context.Context, e *engine.Engine) { e.Do(ctx, action, answer) })
		twin.Wait()
		if answered {
			*s = viaJSON[workflow.State](x, answer)
			return nil
		}
	}
	return ctx.Err()
}

// twin has a second worker perform the same round at the same time, as when Lambda delivers an event twice. Its answer is lost.
func (x *execution) twin(action workflow.Action, s *workflow.State) *sync.WaitGroup {
	var running sync.WaitGroup
	if x.network.duplicates && action == workflow.Advance {
		state := viaJSON[*workflow.State](x, s)
		p, e := x.start()
		running.Go(func() {
			defer e.Close()
			e.Do(p.life, action, state)
		})
	}
	return &running
}
