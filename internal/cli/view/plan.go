// Package view renders a plan as text, JSON and a Mermaid picture. It calls nothing.
package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// Plan is a plan and what it is for.
type Plan struct {
	plan.Plan
	Cluster, Where string
	Settings       settings.Settings
	// Overrides says what each override does.
	Overrides []report.Note
	// AWS is what was found there, if it was looked at. Its refusals are among the plan's.
	AWS cloud.Preview
}

// WouldWork reports whether nothing is known that would make the teardown fail.
func (p Plan) WouldWork() bool { return len(p.Refusals)+len(p.Obstacles) == 0 }

// step is a release and its place in the order.
type step struct {
	Release ident.Release `json:"release"`
	Chart   string        `json:"chart,omitempty"`
	// Layer is 1 for a release that waits for no other, and otherwise one more than the latest that it waits for.
	Layer       int  `json:"layer"`
	LeftRunning bool `json:"leftRunning,omitempty"`
}

func (s step) String() string {
	if s.LeftRunning {
		return string(s.Release) + " (left running)"
	}
	return report.ReleaseName(s.Release)
}

func (p Plan) steps() []step {
	var ids []ident.Release
	for _, r := range p.Releases {
		ids = append(ids, r.ID)
	}
	layers := order.Layers(ids, p.Edges)
	steps := []step{}
	for _, r := range p.Releases {
		if r.ID != ident.Cluster || p.RemovesStrays() {
			steps = append(steps, step{r.ID, r.Chart, layers[r.ID], r.LeftRunning})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Release, b.Release)) })
	return steps
}

// outliving leaves out the volumes and snapshots that are destroyed with their objects.
func (p Plan) outliving(data []cloud.Resource) []cloud.Resource {
	destroyed := map[string]bool{}
	for _, a := range p.Actions {
		// An in-tree volume's id is written aws://ZONE/ID.
		destroyed[a.Volume[strings.LastIndexByte(a.Volume, '/')+1:]] = true
	}
	return lists.Only(data, func(r cloud.Resource) bool { return !destroyed[r.ID] })
}

// JSON is the value that `-o json` prints. Its lists are never null.
func (p Plan) JSON() any {
	const version = 1
	volumes := lists.Only(list(p.AWS.Costs, p.AWS.Disposable), func(r cloud.Resource) bool { return r.Kind == leftover.Volume })
	return struct {
		Version   int              `json:"version"`
		Cluster   string           `json:"cluster"`
		Scope     settings.Scope   `json:"scope"`
		Strays    settings.Strays  `json:"strays"`
		Data      settings.Data    `json:"data"`
		Ephemeral bool             `json:"ephemeral,omitempty"`
		WouldWork bool             `json:"wouldWork"`
		Releases  []step           `json:"releases"`
		Edges     []order.Edge     `json:"edges"`
		Removals  []plan.Removal   `json:"removals"`
		Actions   []plan.Action    `json:"actions"`
		Notes     []report.Note    `json:"notes"`
		Obstacles []report.Note    `json:"obstacles"`
		Refusals  []report.Cause   `json:"refusals"`
		AWS       []cloud.Resource `json:"aws"`
		Sweep     []cloud.Resource `json:"sweep"`
		Costs     []cloud.Resource `json:"costs"`
		Why       []string         `json:"why,omitempty"`
	}{
		version, p.Cluster, p.Settings.Scope, p.Settings.Strays, p.Settings.Data, p.Settings.Ephemeral, p.WouldWork(),
		p.steps(), list(p.Edges), list(p.Removals), list(p.Actions), list(p.Overrides, p.Obstacles, p.Notes, p.AWS.Notes),
		list(p.Obstacles), list(p.Refusals), list(p.AWS.Controllers, volumes), list(p.AWS.Sweep, p.outliving(p.AWS.Disposable)), list(p.outliving(p.AWS.Costs)), p.Why,
	}
}

// list joins lists into one that is not nil.
func list[T any](parts ...[]T) []T { return append([]T{}, slices.Concat(parts...)...) }
