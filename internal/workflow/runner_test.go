package workflow

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

// script is a Runner whose tasks give prepared answers in turn, and that writes down what happens.
type script struct {
	Runner
	trace []string
}

func newScript(answers map[Action][]func(*State)) *script {
	x := &script{Runner: Runner{Tasks: map[Action]Task{}}}
	last := time.Now()
	for action := range answers {
		x.Tasks[action] = func(ctx context.Context, s *State) error {
			if pause := time.Since(last); pause >= time.Second {
				x.trace, last = append(x.trace, pause.String()), time.Now()
			}
			x.trace = append(x.trace, string(action))
			answers[action][0](s)
			answers[action] = answers[action][min(1, len(answers[action])-1):]
			return ctx.Err()
		}
	}
	return x
}

func goes(next Action) func(*State) { return func(s *State) { s.Go(next) } }

func installs(result Installs) func(*State) { return func(s *State) { s.Installs = result } }

func TestTheRunnerFollowsTheTable(t *testing.T) { synctest.Test(t, followsTheTable) }

func followsTheTable(t *testing.T) {
	x := newScript(map[Action][]func(*State){
		CheckInstalls:      {installs(Installs{})},
		Plan:               {func(s *State) { s.Next, s.WaitSeconds = Plan, 3 }, goes(CheckProtection)},
		Quiesce:            {goes(Deregister)},
		Advance:            {func(s *State) { s.Next, s.News = Advance, []News{{Release: "shop/store"}} }, goes(LookAgain)},
		CheckInstallsAgain: {installs(Installs{WaitSeconds: 60}), installs(Installs{})},
		LookAgain:          {goes(CheckLeftovers)},
	})
	s := NewState(Target{})

	require.NoError(t, x.Run(t.Context(), s, CheckInstalls))

	assert.Equal(t, []string{
		"CheckInstalls", "Plan", "3s", "Plan", "Quiesce", "Advance", "Advance", "CheckInstallsAgain",
		"1m0s", "CheckInstalls", "Plan", "Quiesce", "Advance", "CheckInstallsAgain", "LookAgain",
	}, x.trace)
	assert.Nil(t, s.Error)
}

func TestInstallsThatOutlastTheDeadlineEndTheRun(t *testing.T) {
	x := newScript(map[Action][]func(*State){CheckInstalls: {installs(Installs{WaitSeconds: 960, OutOfTime: true})}})
	s := NewState(Target{})

	require.NoError(t, x.Run(t.Context(), s, CheckInstalls))

	assert.Equal(t, []string{"CheckInstalls"}, x.trace)
	assert.Equal(t, report.InstallsRunning, s.Report(time.Now()).Causes[0].Code)
}

func TestAFaultOfTheWorkflowItselfIsReported(t *testing.T) {
	for want, tasks := range map[string]map[Action]Task{
		"Plan asked for Advance next": {Plan: func(ctx context.Context, s *State) error { s.Go(Advance); return ctx.Err() }},
		"it broke":                    {Plan: func(context.Context, *State) error { return errors.New("it broke") }},
		"nothing performs Plan":       {},
	} {
		s := NewState(Target{})
		require.NoError(t, Runner{Tasks: tasks}.Run(t.Context(), s, Plan))
		cause := s.Report(time.Now()).Causes[0]
		assert.Equal(t, report.TaskFailed, cause.Code)
		assert.Contains(t, cause.Detail, want)
	}
}

func TestAnInterruptedStageLeavesNoCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	x := newScript(map[Action][]func(*State){Plan: {func(s *State) {
		cancel()
		s.Fail(report.Cause{Code: report.ClusterUnreachable})
	}}})
	s := NewState(Target{})

	require.ErrorIs(t, x.Run(ctx, s, Plan), context.Canceled)
	assert.Empty(t, s.Causes)
}
