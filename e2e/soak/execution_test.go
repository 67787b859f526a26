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
	// between is called between any two steps.
	between func()

	mu      sync.Mutex
	process *process
	engine  *engine.Engine
	aborted bool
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
	x.mu.Lock()
	defer x.mu.Unlock()
	x.aborted = x.aborted || errors.Is(context.Cause(p.life), errAborted)
	return p.life.Err() == nil
}

func viaJSON[T any](x *execution, from any) (to T) {
	data, err := json.Marshal(from)
	require.NoError(x.T, err)
	require.NoError(x.T, json.Unmarshal(data, &to))
	return to
}

// drained reports whether there was no install to wait for.
func (x *execution) drained(s *workflow.State) (atOnce bool) {
	for atOnce = true; ; atOnce = false {
		var err error
		s.Installs, err = x.drainer.Check(x.T.Context(), viaJSON[drain.Event](x, s))
		require.NoError(x.T, err)
		if s.Installs.WaitSeconds == 0 {
			return atOnce
		}
		time.Sleep(time.Duration(s.Installs.WaitSeconds) * time.Second)
	}
}

func (x *execution) run() report.Report {
	s := workflow.NewState(workflow.Target{Run: rand.Text(), Started: x.clock.Now(), Settings: x.settings})
	x.drained(s)
	for x.aborted = false; s.Next != workflow.Report && !x.aborted; x.between() {
		<-x.clock.After(time.Duration(s.WaitSeconds) * time.Second)
		if s.Next == workflow.LookAgain && !x.drained(s) {
			s.Go(workflow.Plan)
		}
		switch s.Next {
		case workflow.Step:
			x.steps(s)
		case workflow.CheckProtection:
			s.Go(workflow.Quiesce)
		case workflow.Deregister:
			s.Go(workflow.Advance)
		case workflow.CheckLeftovers:
			s.Go(workflow.Report)
		default:
			answer := viaJSON[*workflow.State](x, s)
			if x.invoke(func(ctx context.Context, e *engine.Engine) { e.Do(ctx, s.Next, answer, x.declared) }) {
				s = viaJSON[*workflow.State](x, answer)
			}
		}
	}
	return s.Report(x.clock.Now())
}

func (x *execution) steps(s *workflow.State) {
	s.Results = make([]workflow.Result, len(s.Work))
	var running sync.WaitGroup
	for i, work := range s.Work {
		running.Go(func() {
			if !x.invoke(func(ctx context.Context, e *engine.Engine) { s.Results[i] = e.Step(ctx, s.Target, work) }) {
				s.Results[i] = workflow.Result{Release: work.Release, TaskError: "Runtime.ExitError"}
			}
		})
		if x.network.duplicates {
			running.Go(func() { x.invoke(func(ctx context.Context, e *engine.Engine) { e.Step(ctx, s.Target, work) }) })
		}
	}
	running.Wait()
	s.Go(workflow.Advance)
}
