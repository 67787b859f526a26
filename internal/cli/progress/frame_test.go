package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func play(d *Display) {
	d.Start(plan.Plan{
		Releases: []*plan.Release{{ID: "shop/cache"}, {ID: "shop/store"}, {ID: "shop/jobs"}, {ID: "system/lb"}, {ID: "system/queue"}},
		Edges:    []order.Edge{{From: "shop/store", To: "system/lb"}, {From: "shop/cache", To: "system/lb"}, {From: "shop/jobs", To: "system/queue"}},
	})
	d.Observe(engine.Event{Release: "shop/cache", Phase: workflow.Resources})
	for range 3 {
		d.Observe(engine.Event{Release: "shop/store", Phase: workflow.OwnResources, Waiting: []workflow.Waiting{{For: "Ingress shop/web\x1b[2J"}}})
	}
	d.Observe(engine.Event{Release: "shop/jobs", Failed: true, Cause: &report.Cause{Code: report.HookFailed, Object: "Job shop/backup", Detail: "is a pre-delete hook and failed"}})
	time.Sleep(2 * time.Second)
	d.Observe(engine.Event{Release: "shop/cache", Phase: workflow.Removed})
	time.Sleep(time.Minute)
	d.Observe(engine.Event{Release: "shop/store", Phase: workflow.OwnResources, Waiting: []workflow.Waiting{{For: "Ingress shop/web\x1b[2J"}}})
}

func TestPlainLinesRepeatOnlyOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		play(New(&out))
		assert.Equal(t, `   0.0s  shop/cache: deleting resources
   0.0s  shop/store: waiting for Ingress shop/web [2J
   0.0s  shop/jobs: failed: HookFailed: Job shop/backup is a pre-delete hook and failed.
   2.0s  shop/cache: removed
   1m2s  shop/store: waiting for Ingress shop/web [2J
`, out.String())
	})
}

func TestTheLiveTableSaysWhoWaitsForWhomAndFitsTheTerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New(io.Discard)
		play(d)
		d.size = func() (int, int) { return 60, 24 }
		assert.Equal(t, []string{
			"1 of 5 removed, 1m2s",
			"✓ shop/cache     2.0s  removed",
			"› shop/store     1m2s  waiting for Ingress shop/web [2J",
			"✗ shop/jobs      0.0s  failed: HookFailed: Job shop/backup…",
			"· system/lb            after shop/store",
			"· system/queue         held back by shop/jobs",
		}, d.frame(time.Now()))

		d.size, d.colour = func() (int, int) { return 20, 5 }, true
		assert.Equal(t, []string{"1 of 5 removed, 1m…", "\x1b[31m✗ shop/jobs    0.0…\x1b[0m", "\x1b[36m› shop/store   1m2…\x1b[0m", "  and 3 more"}, d.frame(time.Now()))
	})
}

func TestAWaitShowsItsAgeItsFinalizerAndItsController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := New(&out)
		d.Start(plan.Plan{Releases: []*plan.Release{{ID: "shop/store"}}})
		web := workflow.Waiting{For: "Ingress shop/web", Since: time.Now(), Finalizer: "ingress.k8s.aws/resources", Controller: "kube-system/lb", Ready: "0/2"}
		api := web
		api.For = "Ingress shop/api"
		time.Sleep(12 * time.Second)
		d.Observe(engine.Event{Release: "shop/store", Waiting: []workflow.Waiting{web, api}, More: 3})
		assert.Contains(t, out.String(), "shop/store: waiting for Ingress shop/api, 12s so far (held by ingress.k8s.aws/resources; kube-system/lb has 0/2 ready) and 3 more\n")

		time.Sleep(30 * time.Second)
		d.size = func() (int, int) { return 80, 24 }
		assert.Equal(t, []string{
			"0 of 1 removed, 42s",
			"› shop/store    30s  waiting for Ingress shop/web and 4 more",
			"    Ingress shop/web, Ingress shop/api, 42s so far (held by",
			"      ingress.k8s.aws/resources; kube-system/lb has 0/2 ready)",
		}, d.frame(time.Now()))
	})
}

func TestObjectsThatGoOneByOneDoNotEachGetALine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := New(&out)
		d.Start(plan.Plan{})
		for _, name := range strings.Fields("a b c d e f g") {
			d.Observe(engine.Event{Release: "shop/store", Phase: workflow.Resources, Waiting: []workflow.Waiting{{For: "Pod shop/" + name}}})
			time.Sleep(time.Second)
		}
		assert.Equal(t, "   0.0s  shop/store: waiting for Pod shop/a\n   5.0s  shop/store: waiting for Pod shop/f\n", out.String())
	})
}

func TestPrecautionsAreNotCalledDeletes(t *testing.T) {
	for want, action := range map[string]plan.Action{
		"objects in no release: taking precautions":     {Verb: plan.Retain, Release: ident.Cluster},
		"objects in no release: preparing and deleting": {Verb: plan.Delete, Release: ident.Cluster, Code: "Stray"},
	} {
		var out strings.Builder
		d := New(&out)
		d.Start(plan.Plan{Actions: []plan.Action{action}})
		d.Observe(engine.Event{Release: ident.Cluster, Phase: workflow.Strays})
		assert.Contains(t, out.String(), want)
	}
}
