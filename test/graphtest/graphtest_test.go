package graphtest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
)

func TestAFixtureBecomesAModel(t *testing.T) {
	m := Build(t, `
		release ops/operator:
			crds: [Widget]
			Deployment ops/operator: {may: [Widget, get Secret], pods: 1}
			Job ops/goodbye: {hook: pre-delete, absent: true}
			older: {ConfigMap ops/old: {}}
		Widget shop/main: {finalizers: [example.test/cleanup]}
	`, `
		Widget shop/main: {terminating: true}
		PVC shop/data: {owners: [Widget shop/main]}
	`)

	operator, widget := m.Releases["ops/operator"], Get(t, m, "Widget shop/main")
	assert.Len(t, operator.Revisions, 2)
	assert.Len(t, operator.HooksDue(helm.PreDelete), 1)
	assert.Equal(t, ident.Release("ops/operator"), m.Home(Get(t, m, "Pod ops/operator-0")))
	assert.Equal(t, ident.Release("ops/operator"), m.Holder(Get(t, m, "ConfigMap ops/old")))
	assert.Equal(t, []string{"Namespace shop", "CRD Widget"}, Names(m, m.Enclosing(widget)))
	assert.Equal(t, []string{"PVC shop/data"}, Names(m, m.Children(widget)))
	assert.True(t, widget.Terminating())
	assert.Equal(t, []string{"example.test/cleanup"}, widget.Finalizers, "a later part is merged into an earlier one")
	assert.Equal(t, "ops/operator", m.Name(m.Operator(widget).Workloads[0]))
}
