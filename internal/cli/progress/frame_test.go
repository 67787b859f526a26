package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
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
