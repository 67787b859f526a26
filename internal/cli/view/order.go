package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// maxOrderLines is how many releases and edges together are still given a line each.
const maxOrderLines = 20

func (w *page) writeOrder() {
	steps := w.steps()
	if len(steps) == 0 {
		if len(w.Refusals) == 0 {
			w.WriteString("\nThere is no release to remove.\n")
		}
		return
	}
	w.WriteString("\nOrder (each goes as soon as those before it are gone)\n")
	if w.verbose || len(steps)+len(w.Edges) <= maxOrderLines {
		w.writeEveryEdge(steps)
	} else {
		w.writeLayers(steps)
	}
}

func (w *page) writeEveryEdge(steps []step) {
	outgoing := map[ident.Release][]order.Edge{}
	for _, edge := range w.Edges {
		outgoing[edge.From] = append(outgoing[edge.From], edge)
	}
	for _, s := range steps {
		w.line("%3d  %s", s.Layer, s)
		for _, edge := range outgoing[s.Release] {
			w.line("       before %s: %s", edge.To, edge.Reason)
		}
	}
}

// writeLayers says for each release what it waits for, and gives the strongest reason if that is more than a precaution.
// Releases that wait for nothing, or for the same ones for the same reason, share a line.
func (w *page) writeLayers(steps []step) {
	w.folded = true
	incoming := map[ident.Release][]order.Edge{}
	for _, edge := range order.Reduce(w.Edges) {
		incoming[edge.To] = append(incoming[edge.To], edge)
	}
	type wait struct {
		layer int
		why   string
	}
	waitOf := func(s step) wait { return wait{s.Layer, after(incoming[s.Release])} }
	for _, group := range report.GroupBy(steps, waitOf) {
		var names []string
		for _, s := range group {
			names = append(names, s.String())
		}
		w.line("%3d  %s%s", group[0].Layer, strings.Join(names, ", "), waitOf(group[0]).why)
	}
}

func after(edges []order.Edge) string {
	if len(edges) == 0 {
		return ""
	}
	strongest := slices.MaxFunc(edges, func(a, b order.Edge) int { return cmp.Compare(a.Strength, b.Strength) })
	if strongest.Strength == order.Evidence {
		var earlier []ident.Release
		for _, edge := range edges {
			earlier = append(earlier, edge.From)
		}
		return ", after " + report.Some(earlier, 0)
	}
	text := ", after " + string(strongest.From) + " (" + strongest.Reason + ")"
	if len(edges) > 1 {
		text += " and " + report.Count(len(edges)-1, "other")
	}
	return text
}
