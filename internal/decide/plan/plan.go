// Package plan works out, from a snapshot alone, which releases go, in what order, what else goes or
// stays, and what has to be refused. It calls nothing.
package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Request is what the user asked for. Its settings have their defaults filled in.
type Request struct {
	Settings settings.Settings
	Skipped  []ident.Release
	Declared []chartlist.Entry
}

// Plan is what a teardown would do now. With any refusal it does nothing.
type Plan struct {
	// Releases are in an order in which they could go one at a time.
	Releases []*Release
	Edges    []order.Edge
	// Removals lists the strays, GitOps objects and claims that will go.
	Removals []Removal
	Notes    []report.Note
	Refusals []report.Cause
	Cloud    workflow.Cloud
	// GitOps is set if there are GitOps objects to detach.
	GitOps bool
}

// Release is one release that has something left to remove.
type Release struct {
	ID    ident.Release
	Chart string
	Brief workflow.Brief
	// Steps estimates how many Map iterations it takes.
	Steps int
}

// Removal is an object whose deletion a user may not expect.
type Removal struct {
	Object ident.Object `json:"object"`
	// Release is the one in whose steps it goes. It is empty for what is detached before any.
	Release ident.Release `json:"release,omitempty"`
	Reason  string        `json:"reason"`
}

type planner struct {
	Plan
	Request
	s      *snapshot.Snapshot
	policy fate.Policy
	*census

	// selected is the scope. Only those with something left to remove are units.
	selected map[ident.Release]bool
	units    map[ident.Release]*Release
	edges    []order.Edge
	// removers says in whose steps each stray goes.
	removers map[types.UID]ident.Release
	noted    map[report.Note]bool
}

// Make plans a teardown.
func Make(s *snapshot.Snapshot, request Request) Plan {
	p := &planner{
		Request: request, s: s, census: takeCensus(s),
		selected: map[ident.Release]bool{}, units: map[ident.Release]*Release{},
		removers: map[types.UID]ident.Release{}, noted: map[report.Note]bool{},
	}
	p.policy = fate.Policy{Settings: request.Settings, Skipped: request.Skipped, Goes: func(id ident.Release) bool { return p.selected[id] }}

	p.selectReleases()
	p.surveyReleases()
	p.detachGitOps()
	p.assignDuties()
	p.tieObjects()
	p.surveyClaims()
	p.surveyLoadBalancers()
	p.surveyNodePools()
	p.orderLastOut()
	p.orderByEvidence()
	p.edges = append(p.edges, order.FromList(request.Declared, func(id ident.Release) bool { return p.units[id] != nil })...)
	p.resolve()
	for _, gap := range s.Gaps {
		p.noteGap(gap)
	}
	return p.Plan
}

func (p *planner) resolve() {
	graph := order.Resolve(p.unitIDs(), p.edges)
	p.Edges = graph.Edges
	for _, id := range graph.Releases {
		p.Releases = append(p.Releases, p.units[id])
	}
	for _, edge := range graph.Yielded {
		text := fmt.Sprintf("goes after %s to break a cycle, although %s", edge.To, edge.Reason)
		if edge.Strength == order.Finalizer {
			add(&p.units[edge.To].Brief.Early, edge.From)
			text += "; such objects go early, while both still run"
		}
		p.note(report.Note{Kind: report.Warning, Release: edge.From, Text: text})
	}
}

func (p *planner) unitIDs() []ident.Release { return slices.Sorted(maps.Keys(p.units)) }

func (p *planner) edge(from, to ident.Release, strength order.Strength, format string, args ...any) {
	if from != to && p.units[from] != nil && p.units[to] != nil {
		p.edges = append(p.edges, order.Edge{From: from, To: to, Strength: strength, Reason: fmt.Sprintf(format, args...)})
	}
}

func (p *planner) note(n report.Note) {
	if !p.noted[n] {
		p.noted[n] = true
		p.Notes = append(p.Notes, n)
	}
}

// refuse records a cause, under an earlier one if that has the same root.
func (p *planner) refuse(c report.Cause) {
	for i := range p.Refusals {
		if root := &p.Refusals[i]; root.Code == c.Code && root.ServedBy == c.ServedBy && root.Next == c.Next && c.Object != "" {
			if root.Object != c.Object {
				add(&root.Others, c.Object)
			}
			return
		}
	}
	p.Refusals = append(p.Refusals, c)
}

func add[T comparable](list *[]T, items ...T) {
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}
