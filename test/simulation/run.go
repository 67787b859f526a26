package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/simulation/oracle"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// Mode is how the engine is driven.
type Mode string

// The modes.
const (
	// Whole is one call of Run, as in the CLI.
	Whole Mode = "in one piece"
	// Stepwise is one step at a time, as in the Lambda function, which now and then starts cold.
	Stepwise Mode = "step by step"
	// Restarted is stopped at some write, and started again with nothing but the cluster.
	Restarted Mode = "interrupted and started again"
)

// ModeOf gives a seed its mode.
func ModeOf(seed uint64) Mode { return []Mode{Whole, Stepwise, Whole, Stepwise, Restarted}[seed%5] }

// Trial is one teardown to simulate.
type Trial struct {
	Generate func(seed uint64) *simgen.Scenario
	Seed     uint64
	Mode     Mode
}

// Result is a run and the oracle's judgement of it.
type Result struct {
	Scenario *simgen.Scenario
	Run      oracle.Run
	Outcome  oracle.Outcome
	Findings []oracle.Finding
}

// Simulate runs a trial. Call it inside synctest.Test.
func Simulate(t *testing.T, trial Trial) Result {
	s := trial.Generate(trial.Seed)
	c := s.Simulate(t)
	d := &driver{t: t, scenario: s, options: optionsFor(s, c.Connect), random: rand.New(rand.NewPCG(trial.Seed, 2))}
	d.run.Before = c.Objects()
	start := len(c.History())

	d.preview()
	s.Disturb(c)
	switch trial.Mode {
	case Whole:
		d.whole(t.Context())
	case Stepwise:
		coldStarts := []int{10, 50, 100}[d.random.IntN(3)] // in a hundred calls
		d.stepwise(func() bool { return d.random.IntN(100) < coldStarts })
	case Restarted:
		d.restarted(c)
	}

	d.run.After, d.run.Writes = c.Objects(), c.Writes()
	c.Settle()
	d.run.Later, d.run.History = c.Objects(), c.History()[start:]
	d.run.Cluster = c
	d.run.Witness = func() (*simgen.Scenario, *sim.Cluster) {
		again := trial.Generate(trial.Seed)
		return again, again.Simulate(t)
	}
	outcome, findings := oracle.Judge(s, d.run)
	return Result{s, d.run, outcome, findings}
}

func optionsFor(s *simgen.Scenario, connect func(context.Context) (kube.API, error)) engine.Options {
	return engine.Options{Connect: connect, ChartList: s.Declared, Manifests: s.Manifests}
}

// driver uses the engine as its callers do, and keeps what it is told.
type driver struct {
	t        *testing.T
	scenario *simgen.Scenario
	options  engine.Options
	random   *rand.Rand
	run      oracle.Run
}

func (d *driver) newState() *workflow.State {
	return workflow.NewState(workflow.Target{
		Run: fmt.Sprint("attempt-", len(d.run.Reports)), Started: time.Now(), Settings: d.scenario.Settings, Overrides: d.scenario.Overrides,
		KeepInstalledBefore: d.scenario.StackCreated,
	})
}

// preview asks for the plan, as a user would before confirming it.
func (d *driver) preview() {
	e := engine.New(d.options)
	defer e.Close()
	p, err := e.Preview(d.t.Context(), d.newState().Target)
	for try := 0; err != nil && try < 5; try++ {
		p, err = e.Preview(d.t.Context(), d.newState().Target)
	}
	told := oracle.Plan{Releases: sets.New[ident.Release](), Deletes: sets.New[ident.Object](), Changes: sets.New[ident.Object](), Refused: len(p.Refusals) > 0}
	told.Notes = report.NotesText(p.Notes)
	for _, r := range p.Releases {
		told.Releases.Insert(r.ID)
	}
	for _, action := range p.Actions {
		switch action.Verb {
		case plan.Delete, plan.Await, plan.Detach, plan.RunHook:
			told.Deletes.Insert(action.Object)
		default:
			told.Changes.Insert(action.Object)
		}
	}
	d.run.Plans = append(d.run.Plans, told)
}

func (d *driver) whole(ctx context.Context) report.Report {
	e := engine.New(d.options)
	defer e.Close()
	r := e.Run(ctx, d.newState(), nil)
	d.run.Reports = append(d.run.Reports, r)
	return r
}

func (d *driver) stepwise(startsCold func() bool) {
	options := d.options
	options.Bounded = true
	e := engine.New(options)
	defer func() { e.Close() }()

	tasks := map[workflow.Action]workflow.Task{}
	for _, stage := range workflow.Table {
		if stage.Function != workflow.WorkerFunction {
			continue
		}
		tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error {
			if startsCold() {
				e.Close()
				e = engine.New(options)
			}
			time.Sleep(100 * time.Millisecond) // a transition of the state machine
			e.Do(ctx, stage.Action, s)
			data, err := json.Marshal(s)
			require.NoError(d.t, err)
			*s = workflow.State{}
			return json.Unmarshal(data, s)
		}
	}
	s := d.newState()
	require.NoError(d.t, workflow.Runner{Tasks: tasks}.Run(d.t.Context(), s, s.Next))
	d.run.Reports = append(d.run.Reports, s.Report(time.Now()))
}

func (d *driver) restarted(c *sim.Cluster) {
	ctx, interrupt := context.WithCancel(d.t.Context())
	defer interrupt()
	var writesLeft atomic.Int32
	writesLeft.Store(1 + d.random.Int32N(30))
	c.Inject(func(_ context.Context, r sim.Request) error {
		if r.Mutates() && writesLeft.Add(-1) == 0 {
			interrupt()
		}
		return nil
	})
	if r := d.whole(ctx); ctx.Err() == nil || r.Succeeded {
		return
	}
	time.Sleep([]time.Duration{0, time.Second, time.Minute}[d.random.IntN(3)])
	d.preview()
	d.whole(d.t.Context())
}
