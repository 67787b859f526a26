package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
)

// Fence is a fence as it stands.
type Fence struct {
	Parameter string `json:"parameter"`
	Region    string `json:"region"`
	Up        bool   `json:"up"`
	// Execution names the teardown that raised it.
	Execution string    `json:"execution,omitempty"`
	Since     time.Time `json:"since,omitzero"`
}

// fences lists the stack's fences, each once. Teardowns of one project and region share theirs.
func (s Stack) fences() []fence.Fence {
	var fences []fence.Fence
	for _, t := range s.Teardowns {
		// The report of an execution with bad input may name neither.
		if f := t.Fence(); f.Project != "" && f.Region != "" && !slices.Contains(fences, f) {
			fences = append(fences, f)
		}
	}
	return fences
}

// Fences reads each of the stack's fences.
func (c *Client) Fences(ctx context.Context, s Stack) ([]Fence, error) {
	var list []Fence
	for _, f := range s.fences() {
		raised, err := f.Read(ctx, c.ssm)
		if err != nil {
			return nil, err
		}
		state := Fence{Parameter: f.Name(), Region: f.Region, Up: raised != nil}
		if raised != nil {
			state.Execution, state.Since = raised.Execution, raised.Since.UTC()
		}
		list = append(list, state)
	}
	return list, nil
}

// LiftFences takes the stack's fences down, and returns them as they stood. It lifts none while a
// teardown that relies on one is running or about to, in this stack or in another of its region.
func (c *Client) LiftFences(ctx context.Context, s Stack) ([]Fence, error) {
	// A delete raises the fence before it starts its execution, which listings then show late.
	if s.Going() && slices.ContainsFunc(s.Teardowns, Teardown.Deployed) {
		return nil, fmt.Errorf("the fence stays: stack %s is %s, and an install could undo its teardown", s.Name, s.Status)
	}
	before, err := c.Fences(ctx, s)
	if err != nil || !slices.ContainsFunc(before, func(f Fence) bool { return f.Up }) {
		return before, err
	}
	everyone, err := c.deployed(ctx, awsname.StoredRoot)
	if err != nil {
		return nil, err
	}
	fences := s.fences()
	for _, t := range everyone {
		if !slices.Contains(fences, t.Fence()) {
			continue
		}
		running, err := c.Running(ctx, t)
		if err != nil {
			return nil, err
		}
		if running != "" {
			return nil, fmt.Errorf("the fence stays: the teardown of cluster %s is running, and an install could undo it. Wait for %s to end", t.Cluster, running)
		}
	}
	for _, f := range fences {
		if _, err := f.Lift(ctx, c.ssm); err != nil {
			return nil, err
		}
	}
	return before, nil
}
