package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

func TestTextFromTheClusterStaysText(t *testing.T) {
	p := Plan{Cluster: "a\x1b[2J", Plan: plan.Plan{
		Releases: []*plan.Release{{ID: "a/a"}, {ID: "b/b"}},
		Edges:    []order.Edge{{From: "a/a", To: "b/b", Strength: order.Finalizer, Reason: "x\"| r0\nclick r0 <script>`%%\x1b"}},
	}}

	assert.NotContains(t, p.Text(false), "\x1b")
	assert.NotContains(t, p.Text(false), "\nclick")
	lines := strings.Split(Mermaid(false, p), "\n")
	assert.Equal(t, `  r0 -->|"x#34;#124; r0 click r0 #60;script#62;#96;#37;#37; "| r1`, lines[3])
	assert.Len(t, lines, 5)
}
