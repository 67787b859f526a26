package engine

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/helmteardown/helm-teardown/internal/act/uninstall"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// These tests are of the scheduler alone, in simulated time. The others in this package use a real cluster.

type fault int

const (
	healthy fault = iota
	flaky         // its first two steps fail
	neverGoes
	neverReads
	hangsOnRead
	refusesDeletes
	crashesSteps // no dry run can tell
	hookFails
	faults
)

type simulatedRelease struct {
	fault fault
	takes time.Duration

	deleted, purged time.Time
	errors          int
}

type simulation struct {
	mu       sync.Mutex
	ids      []ident.Release
	releases map[ident.Release]*simulatedRelease
	edges    []order.Edge
	largest  int
}

func (s *simulation) add(f fault, takes time.Duration, needs ...int) {
	id := ident.NewRelease(fmt.Sprintf("team-namespace-%02d", len(s.ids)%40), fmt.Sprintf("some-release-%03d", len(s.ids)))
	if s.releases == nil {
		s.releases = map[ident.Release]*simulatedRelease{}
	}
	s.ids, s.releases[id] = append(s.ids, id), &simulatedRelease{fault: f, takes: takes}
	for _, need := range needs {
		s.edges = append(s.edges, order.Edge{From: id, To: s.ids[need]})
	}
}

func (s *simulation) plan(context.Context, plan.Request) (p plan.Plan, _ error) {
	graph := order.Resolve(slices.DeleteFunc(slices.Clone(s.ids), func(id ident.Release) bool { return !s.releases[id].purged.IsZero() }), s.edges)
	for _, id := range graph.Releases {
		p.Releases = append(p.Releases, &plan.Release{ID: id, Steps: 2})
	}
	p.Edges = graph.Edges
	return p, nil
}

func (*simulation) quiesce(context.Context, *workflow.State) (*uninstall.Move, error) {
	return &uninstall.Move{Phase: workflow.Removed}, nil
}

func (s *simulation) next(ctx context.Context, _ workflow.Target, w workflow.Work) (*uninstall.Move, error) {
	r := s.releases[w.Release]
	if r.fault == hangsOnRead {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := []*kube.Object{{ID: kube.Pod.Object(w.Release.Namespace(), w.Release.Name())}}
	change := func(at *time.Time) func(context.Context) error {
		return func(context.Context) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if r.errors++; r.fault == refusesDeletes || r.fault == crashesSteps || r.fault == flaky && r.errors <= 2 {
				return errors.New(strings.Repeat("refused ", 50))
			}
			*at = time.Now()
			return nil
		}
	}
	switch {
	case r.fault == neverReads:
		return nil, errors.New("unreadable")
	case r.fault == hookFails:
		return &uninstall.Move{Phase: workflow.PreDeleteHooks, Failure: &report.Cause{Code: report.HookFailed}}, nil
	case r.deleted.IsZero():
		move := &uninstall.Move{Phase: workflow.Resources, Objects: objects, Sweep: true, Do: change(&r.deleted)}
		if r.fault == refusesDeletes {
			move.Probe = move.Do
		}
		return move, nil
	case r.fault == neverGoes || time.Since(r.deleted) < r.takes:
		return &uninstall.Move{Phase: workflow.Resources, Objects: objects}, nil
	case r.purged.IsZero():
		return &uninstall.Move{Phase: workflow.Records, Do: change(&r.purged)}, nil
	}
	return &uninstall.Move{Phase: workflow.Removed}, nil
}

func (s *simulation) await(ctx context.Context, objects []*kube.Object) bool {
	s.mu.Lock()
	r := *s.releases[ident.NewRelease(objects[0].ID.Namespace, objects[0].ID.Name)]
	s.mu.Unlock()
	if r.fault == neverGoes {
		r.takes = 24 * time.Hour
	}
	return kube.Sleep(ctx, time.Until(r.deleted.Add(r.takes)))
}

func (*simulation) diagnose(_ context.Context, _ *uninstall.Doctor, move *uninstall.Move) report.Cause {
	if move.Failure != nil {
		return *move.Failure
	}
	return report.Cause{Code: report.FinalizerStuck, Object: move.Objects[0].ID.String(), Event: strings.Repeat("warning ", 50)}
}

// run is Run, but measures the state after every step.
func (s *simulation) run(releaseTimeout time.Duration) (*workflow.State, report.Report) {
	e := New(Options{Bounded: true})
	e.cluster = s
	state := workflow.NewState(workflow.Target{
		Started: time.Now(), Settings: settings.Settings{ReleaseTimeout: settings.Duration(releaseTimeout)},
	})
	runner := e.runner(nil, nil)
	for action, task := range runner.Tasks {
		runner.Tasks[action] = func(ctx context.Context, state *workflow.State) error {
			s.largest = max(s.largest, size(state)) // with the results of a Map
			defer func() { s.largest = max(s.largest, size(state)) }()
			return task(ctx, state)
		}
	}
	_ = runner.Run(context.Background(), state, workflow.Plan) // which fails only when its context ends
	return state, state.Report(time.Now())
}

func TestRandomGraphsAndFailures(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		var s simulation
		for i := range rapid.IntRange(0, 14).Draw(t, "releases") {
			f := healthy
			if rapid.IntRange(0, 3).Draw(t, "luck") == 0 {
				f = fault(rapid.IntRange(0, int(faults)-1).Draw(t, "fault"))
			}
			var needs []int
			if i > 0 {
				needs = rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 3).Draw(t, "needs")
			}
			s.add(f, time.Duration(rapid.IntRange(0, 60_000).Draw(t, "takes"))*time.Millisecond, needs...)
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			_, r := s.run(10 * time.Minute)

			// Each release needs only earlier ones, so going backwards settles all dependents first.
			var held, failed []ident.Release
			for _, id := range slices.Backward(s.ids) {
				if slices.ContainsFunc(s.edges, func(e order.Edge) bool { return e.To == id && slices.Contains(slices.Concat(held, failed), e.From) }) {
					held = append(held, id)
					assert.Zero(t, s.releases[id].errors, "%s is held back, so nothing may be tried on it", id)
				} else if s.releases[id].fault > flaky {
					failed = append(failed, id)
				}
			}
			assert.ElementsMatch(t, held, r.HeldBack)
			assert.ElementsMatch(t, failed, r.Remaining)
			assert.Len(t, r.Causes, len(failed))
			assert.Len(t, r.Removed, len(s.ids)-len(held)-len(failed))
			assert.Equal(t, len(failed) == 0, r.Succeeded)
			for _, edge := range s.edges {
				if first, then := s.releases[edge.From].purged, s.releases[edge.To].deleted; !then.IsZero() {
					assert.True(t, !first.IsZero() && !then.Before(first), "%s began before %s was gone", edge.To, edge.From)
				}
			}
		})
	})
}

func TestAReleaseThatHangsOnEveryReadDelaysNoOther(t *testing.T) {
	finish := func(first fault) (took time.Duration) {
		synctest.Test(t, func(*testing.T) {
			var s simulation
			s.add(first, 0)
			s.add(healthy, 3*time.Second)
			s.add(healthy, 3*time.Second, 1)
			_, r := s.run(10 * time.Minute)
			took = s.releases[s.ids[1]].purged.Sub(r.Started)
		})
		return took
	}
	alone := finish(healthy)
	assert.InDelta(t, 6, alone.Seconds(), 0.2)
	assert.InDelta(t, alone.Seconds(), finish(hangsOnRead).Seconds(), 0.2, "each round waits for it a few milliseconds, and no more")
}

func TestPastTheWindowEachReadyReleaseGetsOneAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s simulation
		s.add(healthy, 0)
		s.add(healthy, time.Minute, 0)
		s.add(healthy, 0)
		s.add(crashesSteps, 0)
		e := New(Options{})
		e.cluster = &s

		r := e.Run(t.Context(), workflow.NewState(workflow.Target{Started: time.Now().Add(-54 * time.Minute)}), nil, nil)

		assert.Equal(t, []report.Removal{{Release: s.ids[2], Seconds: r.Removed[0].Seconds}}, r.Removed)
		assert.Equal(t, 1, s.releases[s.ids[3]].errors)
		assert.Equal(t, []ident.Release{s.ids[0]}, r.HeldBack)
	})
}

func TestStuckReleasesFitTheHistoryTheStateAndTheDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		fault    fault
		releases int
		events   int
	}{
		"100 wait":           {neverGoes, 100, 20_000},
		"100 cannot be read": {hangsOnRead, 100, 20_000},
		"100 refuse deletes": {refusesDeletes, 100, 20_000},
		"100 crash the step": {crashesSteps, 100, 24_000},
		"the most wait":      {neverGoes, MaxReleases, 20_000},
		"the most crash":     {crashesSteps, MaxReleases, 24_000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s simulation
				for range c.releases {
					s.add(c.fault, 0)
				}

				state, r := s.run(time.Hour)

				t.Logf("%s: %d events in %d rounds, state of %d KiB, report after %s", name, spent(state), state.Rounds, s.largest>>10, r.Finished.Sub(r.Started))
				assert.Len(t, r.Remaining, c.releases)
				assert.NotEqual(t, report.TooLarge, r.Causes[0].Code, "a full history must not hide what filled it")
				assert.Less(t, spent(state), c.events)
				assert.Less(t, s.largest, 160<<10)
				assert.Less(t, r.Finished.Sub(r.Started), 55*time.Minute)
				assert.LessOrEqual(t, report.JSONSize(r.Reason()), report.MaxReason)
			})
		})
	}
}

func TestTheMostReleasesFinishWithinTheHistoryHoweverUnevenTheyAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s simulation
		for i := range MaxReleases {
			var needs []int
			if i >= 200 {
				needs = []int{i - 200, (i * 7) % (i / 200 * 200)}
			}
			s.add(healthy, time.Duration(i*7919%300_000)*time.Millisecond, needs...)
		}

		state, r := s.run(10 * time.Minute)

		t.Logf("%d events in %d rounds, state of %d KiB", spent(state), state.Rounds, s.largest>>10)
		assert.True(t, r.Succeeded, r.Reason())
		assert.Less(t, spent(state), plannedEvents)
		assert.Less(t, s.largest, 128<<10)
	})
}

func TestWhatCannotFitIsRefusedInPlan(t *testing.T) {
	for want, build := range map[string]func(*simulation, int){
		"at most 600": func(s *simulation, i int) {
			if s.add(healthy, 0); i == 0 {
				s.add(healthy, 0)
			}
		},
		"history events": func(s *simulation, i int) { s.add(healthy, 0, []int{i - 1}[:min(i, 1)]...) },
		"KiB of state": func(s *simulation, i int) {
			var needs []int
			for j := range min(i/100, 1) * 100 {
				needs = append(needs, j)
			}
			s.add(healthy, 0, needs...)
		},
	} {
		var s simulation
		for i := range MaxReleases {
			build(&s, i)
		}

		state, r := s.run(10 * time.Minute)

		require.Len(t, r.Causes, 1)
		assert.Equal(t, report.TooLarge, r.Causes[0].Code)
		assert.Contains(t, r.Causes[0].Detail, want)
		assert.Zero(t, state.Steps)
	}
}
