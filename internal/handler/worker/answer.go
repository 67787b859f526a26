package worker

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	answerVersion = 1
	// maxPacked keeps an answer, whose base64 is a third larger, under Lambda's limit of 6 MB.
	maxPacked = 4_400_000
)

// Answer is the worker's answer to Preview.
type Answer struct {
	Version int `json:"version"`
	// Plan is a packedPlan, as JSON, compressed with gzip.
	Plan []byte `json:"plan"`
}

// packedPlan is what a reader needs of a plan.
type packedPlan struct {
	Releases  []packedRelease
	Edges     []order.Edge
	Actions   []packedAction
	Removals  []packedRemoval
	Obstacles []report.Note
	Notes     []report.Note
	Refusals  []report.Cause
	Cloud     workflow.Cloud
	Why       []string
}

type packedRelease struct {
	ID          ident.Release
	Chart       string
	LeftRunning bool
}

// anyObject is encoded field by field, as this version of the format has it.
type anyObject ident.Object

type packedAction struct {
	plan.Action
	Object anyObject `json:"object"`
}

type packedRemoval struct {
	plan.Removal
	Object anyObject `json:"object"`
}

// pack fails if the plan does not fit. A plan with parts left out would not name all that is deleted.
func pack(p plan.Plan, room int) (Answer, error) {
	packed := packedPlan{Edges: p.Edges, Obstacles: p.Obstacles, Notes: p.Notes, Refusals: p.Refusals, Cloud: p.Cloud, Why: p.Why}
	for _, r := range p.Releases {
		packed.Releases = append(packed.Releases, packedRelease{r.ID, r.Chart, r.LeftRunning})
	}
	for _, a := range p.Actions {
		packed.Actions = append(packed.Actions, packedAction{a, anyObject(a.Object)})
	}
	for _, r := range p.Removals {
		packed.Removals = append(packed.Removals, packedRemoval{r, anyObject(r.Object)})
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if err := errors.Join(json.NewEncoder(w).Encode(packed), w.Close()); err != nil {
		return Answer{}, err
	}
	if compressed.Len() > room {
		return Answer{}, fmt.Errorf("the plan has %d actions, and does not fit in Lambda's answer even when compressed. "+
			"Run `helm-teardown plan --cluster` from a machine that can reach the cluster", len(p.Actions))
	}
	return Answer{Version: answerVersion, Plan: compressed.Bytes()}, nil
}

// Unpack gives the plan for reading. It has no steps, and no model behind it.
func (a Answer) Unpack() (plan.Plan, error) {
	if a.Version != answerVersion {
		return plan.Plan{}, fmt.Errorf("the worker's plan is in format version %d, and this program reads %d: upgrade it", a.Version, answerVersion)
	}
	var packed packedPlan
	r, err := gzip.NewReader(bytes.NewReader(a.Plan))
	if err == nil {
		err = json.NewDecoder(r).Decode(&packed)
	}
	if err != nil {
		return plan.Plan{}, fmt.Errorf("read the worker's plan: %w", err)
	}
	p := plan.Plan{Edges: packed.Edges, Obstacles: packed.Obstacles, Notes: packed.Notes, Refusals: packed.Refusals, Cloud: packed.Cloud, Why: packed.Why}
	for _, r := range packed.Releases {
		p.Releases = append(p.Releases, &plan.Release{ID: r.ID, Chart: r.Chart, LeftRunning: r.LeftRunning})
	}
	for _, a := range packed.Actions {
		a.Action.Object = ident.Object(a.Object)
		p.Actions = append(p.Actions, a.Action)
	}
	for _, r := range packed.Removals {
		r.Removal.Object = ident.Object(r.Object)
		p.Removals = append(p.Removals, r.Removal)
	}
	return p, nil
}
