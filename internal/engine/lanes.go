package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
)

const (
	// How many requests are under way at once: in one lane, and in all.
	laneWidth  = 32
	totalWidth = 96
	// maxBatch is how many steps of one plan a lane sends before it asks for a newer plan.
	maxBatch = 500
)

// lane is what sends its steps independently of the rest: a release, or the strays of one kind.
type lane struct {
	release ident.Release
	kind    ident.Kind
}

func laneOf(id ident.Release, step plan.Step) lane {
	if id == ident.Cluster {
		return lane{id, step.ID.Kind}
	}
	return lane{release: id}
}

// outcome is how one step fared.
type outcome struct {
	step plan.Step
	err  error
}

// batch is the outcomes of the steps that a lane sent.
type batch struct {
	lane     lane
	outcomes []outcome
}

// sender sends the lanes' steps through the gate.
type sender struct {
	slots chan struct{}
	// until is when no more steps are begun.
	until time.Time
}

// send sends steps wave by wave, and stops after the first wave in which one fails. What comes later may be what
// that object still needs.
func (s sender) send(ctx context.Context, g gate, resources map[ident.Kind]object.Resource, steps []plan.Step) []outcome {
	var outcomes []outcome
	for len(steps) > 0 {
		size := slices.IndexFunc(steps, func(step plan.Step) bool { return step.Wave != steps[0].Wave })
		if size < 0 {
			size = len(steps)
		}
		wave := s.sendWave(ctx, g, resources, steps[:size])
		outcomes, steps = append(outcomes, wave...), steps[size:]
		if len(wave) < size || slices.ContainsFunc(wave, stopsLane) {
			break
		}
	}
	return outcomes
}

func stopsLane(o outcome) bool {
	return o.err != nil && (o.step.IsJournal() || !errors.Is(o.err, kube.ErrGone))
}

func (s sender) sendWave(ctx context.Context, g gate, resources map[ident.Kind]object.Resource, steps []plan.Step) []outcome {
	outcomes := make([]outcome, len(steps))
	width := make(chan struct{}, laneWidth)
	var sending sync.WaitGroup
	defer sending.Wait()
	for i, step := range steps {
		width <- struct{}{}
		s.slots <- struct{}{}
		if ctx.Err() != nil || time.Now().After(s.until) {
			<-s.slots
			return outcomes[:i]
		}
		sending.Go(func() {
			outcomes[i] = outcome{step, g.pass(ctx, resources[step.ID.Kind], step)}
			<-s.slots
			<-width
		})
	}
	return outcomes
}
