package view

import (
	"fmt"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// maxLabelled is the most arrows that a picture can have while their reasons still leave it readable.
const maxLabelled = 12

// Mermaid is a flowchart, with a box for each plan if there are several. An arrow points from what goes first to what
// it needs. Arrows that follow from others are left out. A large picture has reasons only if it is verbose.
func Mermaid(verbose bool, plans ...Plan) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	first := 0
	for i, p := range plans {
		if len(plans) > 1 {
			fmt.Fprintf(&b, "  subgraph t%d[\"%s\"]\n", i, mermaidText(p.Cluster+" ("+p.Where+")"))
		}
		p.writeGraph(&b, first, verbose)
		if first += len(p.Releases); len(plans) > 1 {
			b.WriteString("  end\n")
		}
	}
	return b.String()
}

// writeGraph numbers its nodes from first.
func (p Plan) writeGraph(b *strings.Builder, first int, verbose bool) {
	nodes := map[ident.Release]int{}
	for i, s := range p.steps() {
		nodes[s.Release] = first + i
		fmt.Fprintf(b, "  r%d[\"%s\"]\n", first+i, mermaidText(report.ReleaseName(s.Release)))
	}
	edges := order.Reduce(p.Edges)
	for _, edge := range edges {
		arrow := "-->"
		if edge.Strength == order.Evidence {
			arrow = "-.->"
		}
		if verbose || len(edges) <= maxLabelled {
			arrow += "|\"" + mermaidText(edge.Reason) + "\"|"
		}
		fmt.Fprintf(b, "  r%d %s r%d\n", nodes[edge.From], arrow, nodes[edge.To])
	}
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
