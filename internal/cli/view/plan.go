// Package view renders a plan as text, JSON and a Mermaid picture. It calls nothing.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/function/cloud"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// Plan is a plan and what it is for.
type Plan struct {
	plan.Plan
	// Findings are the plan's own notes. Plan.Notes also has the obstacles, the overrides and what was found in AWS.
	Findings       []report.Note
	Cluster, Where string
	Settings       settings.Settings
	// AWS lists what is tagged for the cluster, if that was looked at.
	AWS []cloud.Resource
}

// step is a release and its place in the order.
type step struct {
	Release ident.Release `json:"release"`
	Chart   string        `json:"chart,omitempty"`
	// Layer is 1 for a release that waits for no other, and otherwise one more than the latest that it waits for.
	Layer int `json:"layer"`

	edges []order.Edge
}

func (p Plan) steps() []step {
	outgoing := map[ident.Release][]order.Edge{}
	for _, edge := range p.Edges {
		outgoing[edge.From] = append(outgoing[edge.From], edge)
	}
	steps := []step{}
	behind := map[ident.Release]int{}
	for _, r := range p.Releases {
		steps = append(steps, step{r.ID, r.Chart, behind[r.ID] + 1, outgoing[r.ID]})
		for _, edge := range outgoing[r.ID] {
			behind[edge.To] = max(behind[edge.To], behind[r.ID]+1)
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Release, b.Release)) })
	return steps
}

// Text is the plan for a terminal.
func (p Plan) Text() string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(report.Plain(fmt.Sprintf(format, args...)) + "\n") }
	line("Cluster %s (%s)", p.Cluster, p.Where)
	line("Scope %s, strays %s, data %s", p.Settings.Scope, p.Settings.Strays, p.Settings.Data)

	steps := p.steps()
	if len(steps) > 0 {
		b.WriteString("\nOrder (each goes as soon as those before it are gone)\n")
	} else if len(p.Refusals) == 0 {
		b.WriteString("\nThere is no release to remove.\n")
	}
	for _, s := range steps {
		if s.Release == ident.Cluster {
			line("%3d  %s (what no release holds)", s.Layer, s.Release)
		} else {
			line("%3d  %s", s.Layer, s.Release)
		}
		for _, edge := range s.edges {
			line("       before %s: %s", edge.To, edge.Reason)
		}
	}
	if len(p.Removals) > 0 {
		b.WriteString("\nAlso deleted: data, and what no manifest holds\n")
	}
	for _, removal := range p.Removals {
		line("  %s: %s", removal.Object, removal.Reason)
	}
	b.WriteString(report.NotesText(p.Notes))
	if len(p.AWS) > 0 {
		b.WriteString("\nTagged for this cluster in AWS (checked again at the end)\n")
	}
	for _, resource := range p.AWS {
		text := resource.String()
		if resource.For != "" {
			text += ", for " + resource.For
		}
		if resource.Held {
			text += " (stays)"
		}
		line("  %s", text)
	}
	return b.String() + p.RefusalsText()
}

// RefusalsText says what would be refused. It is empty if nothing would.
func (p Plan) RefusalsText() string {
	if len(p.Refusals) == 0 {
		return ""
	}
	text := "\nRefused: a teardown would stop here, before its first change\n"
	for _, cause := range p.Refusals {
		text += "  " + cause.Headline() + "\n"
		for _, line := range cause.Evidence() {
			text += "    " + line + "\n"
		}
		text += "    Next: " + strings.TrimSuffix(cause.Advice(), ",") + ".\n"
	}
	return text
}

// JSON is the value that `-o json` prints. Its lists are never null.
func (p Plan) JSON() any {
	const version = 1
	return struct {
		Version  int              `json:"version"`
		Cluster  string           `json:"cluster"`
		Scope    settings.Scope   `json:"scope"`
		Strays   settings.Strays  `json:"strays"`
		Data     settings.Data    `json:"data"`
		Releases []step           `json:"releases"`
		Edges    []order.Edge     `json:"edges"`
		Removals []plan.Removal   `json:"removals"`
		Actions  []plan.Action    `json:"actions"`
		Notes    []report.Note    `json:"notes"`
		Refusals []report.Cause   `json:"refusals"`
		AWS      []cloud.Resource `json:"aws"`
	}{
		version, p.Cluster, p.Settings.Scope, p.Settings.Strays, p.Settings.Data,
		p.steps(), orEmpty(p.Edges), orEmpty(p.Removals), orEmpty(p.Actions), orEmpty(p.Notes), orEmpty(p.Refusals), orEmpty(p.AWS),
	}
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// Mermaid is the graph as a flowchart. An arrow points from what goes first to what it needs.
func (p Plan) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	nodes := map[ident.Release]int{}
	for i, s := range p.steps() {
		nodes[s.Release] = i
		fmt.Fprintf(&b, "  r%d[\"%s\"]\n", i, mermaidText(string(s.Release)))
	}
	for _, edge := range p.Edges {
		arrow := "-->"
		if edge.Strength == order.Evidence {
			arrow = "-.->"
		}
		fmt.Fprintf(&b, "  r%d %s|\"%s\"| r%d\n", nodes[edge.From], arrow, mermaidText(edge.Reason), nodes[edge.To])
	}
	return b.String()
}

// mermaidText writes as entities whatever could end a label, or be taken for markup.
func mermaidText(s string) string {
	var b strings.Builder
	for _, r := range report.Plain(s) {
		if strings.ContainsRune("\"#&<>`|\\%*_[]{};$:", r) {
			fmt.Fprintf(&b, "#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
