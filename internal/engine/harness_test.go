package engine_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// The limits of Lambda and Step Functions, to which every simulated run of the worker is held.
const (
	maxCall    = 2 * time.Minute
	maxPayload = 256 << 10
	maxHistory = 25_000
)

// caller is one of the ways in which the engine is used.
type caller string

const (
	cli caller = "the CLI"
	// warmWorker keeps its engine between calls, and coldWorker makes a new one for each.
	warmWorker caller = "a warm worker"
	coldWorker caller = "a cold worker"
)

// cluster is a simulated cluster, and the way in which a test calls the engine on it.
type cluster struct {
	*sim.Cluster
	t      *testing.T
	caller caller
}

// simulate runs a test in simulated time, once for each caller, and each time on a new cluster.
func simulate(t *testing.T, test func(*testing.T, cluster)) {
	t.Helper()
	for _, by := range []caller{cli, warmWorker, coldWorker} {
		t.Run(string(by), func(t *testing.T) { simulateAs(t, by, test) })
	}
}

func simulateAs(t *testing.T, by caller, test func(*testing.T, cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, cluster{sim.New(t), t, by}) })
}

// attempt is one run of the engine. Its timeouts are the real defaults, unless a test sets them.
type attempt struct {
	target   workflow.Target
	declared []chartlist.Entry
	connect  func(context.Context) (kube.API, error)
	cloud    engine.CloudSteps
	watchers []func(engine.Event)
	// killAfter ends the run once a request for which it holds has been sent.
	killAfter func(sim.Request) bool
}

type option func(*attempt)

var all = set("Scope", "all")

// only selects releases without declaring an order.
func only(ids ...ident.Release) option {
	return func(a *attempt) {
		for _, id := range ids {
			a.declared = append(a.declared, entry(id))
		}
	}
}

func entry(id ident.Release, needs ...string) chartlist.Entry {
	return chartlist.Entry{Name: id.Name(), Namespace: id.Namespace(), Needs: append([]string{}, needs...)}
}

func list(entries ...chartlist.Entry) option { return func(a *attempt) { a.declared = entries } }

func set(name, value string) option {
	return func(a *attempt) {
		if err := a.target.Settings.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func overriding(o override.Set) option { return func(a *attempt) { a.target.Overrides = o } }

func connecting(connect func(context.Context) (kube.API, error)) option {
	return func(a *attempt) { a.connect = connect }
}

func watching(watch func(engine.Event)) option {
	return func(a *attempt) { a.watchers = append(a.watchers, watch) }
}

// when calls do once, at the first event of a release that mentions something.
func when(id ident.Release, mentions string, do func()) option {
	once := sync.OnceFunc(do)
	return watching(func(e engine.Event) {
		if e.Release == id && strings.Contains(describe(e), mentions) {
			once()
		}
	})
}

func describe(e engine.Event) string {
	switch {
	case e.Cause != nil:
		return fmt.Sprintf("%s: %s", e.Phase, e.Cause.Headline())
	case len(e.Waiting) > 0:
		return fmt.Sprintf("%s: %s", e.Phase, e.WaitingText())
	}
	return string(e.Phase)
}

func newAttempt(connect func(context.Context) (kube.API, error), options []option) *attempt {
	a := &attempt{connect: connect, target: workflow.Target{Run: rand.Text(), Started: time.Now()}}
	for _, apply := range options {
		apply(a)
	}
	return a
}

func (a *attempt) engine(by caller) *engine.Engine {
	return engine.New(engine.Options{Connect: a.connect, ChartList: a.declared, Bounded: by != cli, Observe: func(e engine.Event) {
		for _, watch := range a.watchers {
			watch(e)
		}
	}})
}

// outcome is a run's report, and what the run would have cost an execution of the state machine.
type outcome struct {
	report.Report
	events, rounds, largestState int
}

func (o outcome) took() time.Duration { return o.Finished.Sub(o.Started) }

func (o outcome) removed() (ids []ident.Release) {
	for _, removal := range o.Removed {
		ids = append(ids, removal.Release)
	}
	return ids
}

func (a *attempt) run(ctx context.Context, t *testing.T, by caller) (o outcome) {
	s, e := workflow.NewState(a.target), a.engine(by)
	defer func() { e.Close() }()
	if by == cli {
		return outcome{Report: e.Run(ctx, s, a.cloud)}
	}
	tasks := map[workflow.Action]workflow.Task{}
	for _, stage := range workflow.Table {
		if stage.Function != workflow.WorkerFunction {
			continue
		}
		tasks[stage.Action] = func(ctx context.Context, s *workflow.State) error {
			began := time.Now()
			e.Do(ctx, stage.Action, s)
			assert.Less(t, time.Since(began), maxCall, "%s outlasted the function's timeout", stage.Action)
			if by == coldWorker {
				e.Close()
				e = a.engine(by)
			}
			data, err := json.Marshal(s)
			*s = workflow.State{}
			err = cmp.Or(err, json.Unmarshal(data, s))
			o.events, o.largestState = o.events+eventsOf(stage, s), max(o.largestState, len(data))
			return err
		}
	}
	maps.Copy(tasks, a.cloud)
	_ = workflow.Runner{Tasks: tasks}.Run(ctx, s, s.Next) // a run that is stopped reports no success
	o.Report, o.rounds = s.Report(time.Now()), s.Rounds
	assert.Less(t, o.events, maxHistory)
	assert.Less(t, o.largestState+workflow.MaxInputBytes+1<<10, maxPayload, "the state, the largest input and the rest of the event")
	return o
}

// eventsOf counts what a call adds to the history: its Task and Choice, and the Wait or the Map that follows.
func eventsOf(stage workflow.Stage, s *workflow.State) int {
	const task, choice, wait, mapState, removed, failed = 5, 2, 2, 4, 6, 11
	events := task + choice
	switch next := stage.After(s); {
	case next.Pause != nil:
		events += wait
	case next.To == workflow.Announce:
		events += mapState + choice
		for _, news := range s.News {
			events += map[bool]int{false: removed, true: failed}[news.Failed]
		}
	}
	return events
}

func (c cluster) plan(options ...option) plan.Plan {
	c.t.Helper()
	a := newAttempt(c.Connect, options)
	e := a.engine(c.caller)
	defer e.Close()
	p, err := e.Preview(c.t.Context(), workflow.NewState(a.target).Target)
	require.NoError(c.t, err)
	return p
}

func (c cluster) teardown(options ...option) outcome {
	c.t.Helper()
	a := newAttempt(c.Connect, options)
	ctx, kill := context.WithCancel(c.t.Context())
	defer kill()
	if a.killAfter != nil {
		c.Inject(func(_ context.Context, r sim.Request) error {
			if a.killAfter(r) {
				kill()
			}
			return nil
		})
	}
	return a.run(ctx, c.t, c.caller)
}

// killed runs a teardown until it has sent a certain request.
func (c cluster) killed(verb, exact string, options ...option) {
	c.t.Helper()
	r := c.teardown(append(options, func(a *attempt) {
		a.killAfter = func(r sim.Request) bool { return r.Verb == verb && r.Object == sim.ID(exact) }
	})...)
	require.False(c.t, r.Succeeded, r.Text())
	if c.caller == cli {
		assert.Equal(c.t, report.Interrupted, r.Causes[0].Code)
	}
}

func (c cluster) succeeds(options ...option) outcome {
	c.t.Helper()
	r := c.teardown(options...)
	require.True(c.t, r.Succeeded, r.Text())
	return r
}

// fails tears down and requires that the first cause has the code.
func (c cluster) fails(code report.Code, options ...option) outcome {
	c.t.Helper()
	r := c.teardown(options...)
	require.False(c.t, r.Succeeded, r.Text())
	require.Equal(c.t, code, r.Causes[0].Code, r.Text())
	return r
}

// refuses is fails, and also checks that nothing but reads were sent.
func (c cluster) refuses(code report.Code, options ...option) outcome {
	c.t.Helper()
	before := len(c.Writes())
	r := c.fails(code, options...)
	assert.Empty(c.t, c.Writes()[before:])
	return r
}

// assertLeft checks what is in the cluster, apart from Namespaces, CRDs, the admission policy and what Kubernetes itself provides.
func (c cluster) assertLeft(objects ...string) {
	c.t.Helper()
	var left []string
	for _, o := range c.Objects() {
		provided := slices.Contains([]string{"default", "kubernetes", sim.NodeName, "kube-root-ca.crt"}, o.Name) && object.BuiltIn(o.ID.Kind)
		if !provided && !object.CascadesDelete(o.ID.Kind) && o.Name != plan.PolicyName {
			left = append(left, o.String())
		}
	}
	assert.ElementsMatch(c.t, objects, left)
}

func (c cluster) assertIntact(objects ...string) {
	c.t.Helper()
	for _, exact := range objects {
		assert.True(c.t, c.Intact(exact), "%s has to stay", exact)
	}
}

// sent lists the requests of one verb for an object.
func (c cluster) sent(verb, exact string) []sim.Request {
	id := sim.ID(exact)
	return slices.DeleteFunc(slices.Clone(c.Requests()), func(r sim.Request) bool { return r.Verb != verb || r.Object != id })
}

// creations counts how often an object was created.
func (c cluster) creations(exact string) int {
	return len(slices.DeleteFunc(c.sent("create", exact), func(r sim.Request) bool { return r.Err != nil }))
}

func (c cluster) patch(exact string, value any, path ...string) {
	c.t.Helper()
	require.NoError(c.t, c.Patch(sim.ID(exact), sim.Manifest{}.With(value, path...)))
}

func (c cluster) unhold(exact string) { c.patch(exact, nil, "metadata", "finalizers") }

func (c cluster) remove(exact string) {
	c.t.Helper()
	require.NoError(c.t, c.Delete(sim.ID(exact)))
}

// create adds objects without waiting for the cluster to settle, so it can be called in the middle of a run.
func (c cluster) create(parts ...sim.Part) {
	for _, m := range sim.Join(parts...) {
		_, err := c.Create("helm", m)
		assert.NoError(c.t, err)
	}
}

// failing has every request of one verb for an object fail.
func (c cluster) failing(verb, exact string, err error) {
	id := sim.ID(exact)
	c.Inject(func(_ context.Context, r sim.Request) error {
		if r.Verb == verb && r.Object == id {
			return err
		}
		return nil
	})
}

// before calls do once, just before a request is performed.
func (c cluster) before(verb, exact string, do func()) {
	once, id := sync.OnceFunc(do), sim.ID(exact)
	c.Inject(func(_ context.Context, r sim.Request) error {
		if r.Verb == verb && r.Object == id {
			once()
		}
		return nil
	})
}

func assertNote(t *testing.T, notes []report.Note, kind report.NoteKind, about, mentions string) {
	t.Helper()
	for _, n := range notes {
		if n.Kind == kind && strings.HasPrefix(n.String(), about) && strings.Contains(n.String(), mentions) {
			return
		}
	}
	t.Errorf("no %s note on %q that mentions %q in:%s", kind, about, mentions, report.NotesText(notes))
}

func assertAbout(t *testing.T, want, got, tolerance time.Duration) {
	t.Helper()
	assert.InDelta(t, want.Seconds(), got.Seconds(), tolerance.Seconds(), "wanted about %s, got %s", want, got)
}

func plans(p plan.Plan, verb plan.Verb, exact string) bool {
	return slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Verb == verb && a.Object == sim.ID(exact) })
}

// asPlanned tears down, and checks that the plan named every object that was written to.
func (c cluster) asPlanned(options ...option) {
	c.t.Helper()
	p, before := c.plan(options...), len(c.Writes())
	r := c.teardown(options...)
	for _, w := range c.Writes()[before:] {
		assert.True(c.t, slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Object == w.Object }), "not in the plan: %s %s", w.Verb, w.Object)
	}
	assert.True(c.t, r.Succeeded, r.Text())
}

func groupGrant(group string) sim.M {
	return sim.M{"apiGroups": sim.L{group}, "resources": sim.L{"*"}, "verbs": sim.L{"get", "list", "watch", "update", "patch"}}
}
