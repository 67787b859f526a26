package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

const (
	// maxOrderLines is how many releases and edges together are still given a line each.
	maxOrderLines = 20
	// A summary of the order has at most so many entries, so many names in each, and so many columns.
	maxEntries      = 30
	maxNamesInEntry = 40
	orderWidth      = 80
)

func (w *page) writeOrder() {
	steps := w.steps()
	if len(steps) == 0 {
		if len(w.Refusals) == 0 {
			w.WriteString("\nThere is no release to remove.\n")
		}
		return
	}
	w.WriteString("\nOrder (each goes as soon as those before it are gone)\n")
	if i := slices.IndexFunc(steps, func(s step) bool { return s.Release == ident.Cluster }); i >= 0 {
		w.line("  *  %s, each in its own turn", steps[i]) // an Ingress may go first, and a NodePool last
		steps = slices.Delete(steps, i, i+1)
	}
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

// writeLayers names the releases of each layer, and what they wait for. Those that wait for the same ones share an entry.
func (w *page) writeLayers(steps []step) {
	w.folded = true
	earlier := map[ident.Release][]ident.Release{}
	for _, edge := range order.Reduce(w.Edges) {
		earlier[edge.To] = append(earlier[edge.To], edge.From)
	}
	type entry struct {
		layer int
		after string
	}
	entryOf := func(s step) entry { return entry{s.Layer, report.Some(earlier[s.Release], 0)} }
	entries := lists.GroupBy(steps, entryOf)
	for i, group := range entries {
		if i == maxEntries {
			w.line("     and %s after those", report.Count(len(slices.Concat(entries[i:]...)), "more release"))
			return
		}
		text := fmt.Sprintf("%3d  %s\n", group[0].Layer, namesIn(group))
		if after := entryOf(group[0]).after; after != "" {
			text += "       after " + after + "\n"
		}
		for line := range strings.Lines(terminal.Wrap(text, orderWidth)) {
			w.line("%s", strings.TrimSuffix(line, "\n"))
		}
	}
}

func namesIn(group []step) string {
	var names []string
	for _, s := range group[:min(len(group), maxNamesInEntry)] {
		names = append(names, s.String())
	}
	if more := len(group) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
