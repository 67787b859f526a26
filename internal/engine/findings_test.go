package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestAReleaseThatTurnsOutToStayIsNotReportedAsRemoved(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const network = ident.Release("kube-system/cilium")
		c.Install(network, sim.DaemonSet("cilium").Image("registry.example/renamed:v1"))
		c.Install(app, sim.ConfigMap("app"))
		c.failing("get", record(network, 1), sim.ErrInternal)
		time.AfterFunc(10*time.Second, c.Heal)

		r := c.succeeds(all)

		assert.True(t, c.Installed(network))
		assert.Equal(t, []ident.Release{app}, r.removed())
	})
}

func TestAnExcludedReleaseThatAHookRemovedIsNotReportedAsKept(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const fleet = ident.Release("fleet/fleet")
		c.Install(fleet, sim.ConfigMap("fleet"))
		c.Install(app, sim.Job("cleanup").Hook("post-delete"))
		c.Program("shop/cleanup", func(w sim.World) object.Outcome {
			assert.NoError(t, w.Delete(sim.ID("ConfigMap/fleet/fleet")))
			assert.NoError(t, w.Delete(sim.ID(record(fleet, 1))))
			return object.Succeeded
		})

		r := c.succeeds(all, set("Exclude", string(fleet)))

		assertNote(t, r.Notes, report.Changed, "Release fleet/fleet", "was to stay")
		assert.NotContains(t, r.Text(), "excluded")
	})
}

func TestAKeptObjectOfAGroupThatIsDownIsNotReportedAsDeleted(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("ops/metrics", sim.Deployment("metrics"), sim.Service("metrics"))
		c.Apply(gauges.Definition(), apiService("ops/metrics"))
		c.Install(app, sim.Deployment("app"), gauges.New("gauge").Kept())
		c.before("delete", record(app, 1), func() {
			c.patch("APIService.apiregistration.k8s.io/v1.metrics.example.org", "nobody", "spec", "service", "name")
		})

		r := c.succeeds(only(app))

		assertNote(t, r.Notes, report.Kept, "Gauge shop/gauge", object.PolicyAnnotation)
		assert.Contains(t, r.Text(), "v1.metrics.example.org is unavailable")
		assert.NotContains(t, r.Text(), "was to stay")
	})
}

func TestASnapshotThatAHookTakesIsReportedWithItsID(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		contents := sim.ClusterCustom("VolumeSnapshotContent.snapshot.storage.k8s.io")
		content := contents.New("last").With(sim.M{"deletionPolicy": "Retain", "volumeSnapshotRef": sim.M{"namespace": "shop", "name": "last"}}, "spec")
		c.Apply(contents.Definition())
		c.Install(app, sim.Job("backup").Hook("pre-delete"))
		c.Program("shop/backup", func(w sim.World) object.Outcome {
			_, _ = w.Create("snapshotter", content) // it is there from the first pass on
			if !w.Lasted("snapshot", 20*time.Second) {
				return ""
			}
			assert.NoError(t, w.Patch(content.ID(), sim.M{"status": sim.M{"snapshotHandle": "snap-0123"}}))
			return object.Succeeded
		})

		assertNote(t, c.succeeds(all).Notes, report.Kept, "VolumeSnapshotContent last", "snap-0123")
	})
}

func TestVolumesThatDoNotFitTheStateAreNamedInTheLog(t *testing.T) {
	simulateAs(t, coldWorker, func(t *testing.T, c cluster) {
		const volumes, lag = 80, 1500 * time.Millisecond
		c.Apply(c.csiDriver().In(csi.Namespace()))
		var claims sim.Manifests
		for i := range volumes {
			claims = append(claims, claim(fmt.Sprint("data", i)))
		}
		c.Install(app, claims)
		c.SetTiming(sim.Timing{Latency: 200 * time.Millisecond, Reaction: lag, WatchLag: lag})
		logged := map[string]bool{}

		r := c.succeeds(only(app), watching(func(e engine.Event) {
			for _, n := range e.Notes {
				if strings.Contains(n.Text, "volume vol-") {
					logged[n.Object] = true
				}
			}
		}))

		assert.Len(t, logged, volumes)
		assert.Contains(t, r.Text(), "The worker's log names each of them")
	})
}

func TestARefusedTeardownDoesNotSayThatVolumesWereDeleted(t *testing.T) {
	simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
		c.Apply(c.csiDriver().In(csi.Namespace()))
		var claims sim.Manifests
		for i := range 80 {
			claims = append(claims, claim(fmt.Sprint("data", i)))
		}
		c.Install(app, claims)
		c.installOperator()
		c.Apply(widget("blue"))

		r := c.refuses(report.StrayBlocks, only(app, operator))

		assert.NotContains(t, r.Text(), "volumes were deleted")
	})
}

func TestASickMetricsAPIDoesNotMakeDeletedThingsKept(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const fleet = ident.Release("fleet/fleet")
		c.Apply(apiService("kube-system/nobody"))
		c.Install(fleet, sim.ConfigMap("fleet"))
		c.InstallRelease(sim.Release{ID: app, CRDs: sim.Join(widgets.Definition()), Templates: sim.Join(widgets.New("precious").Kept(), sim.Job("cleanup").Hook("post-delete"))})
		c.Program("shop/cleanup", func(w sim.World) object.Outcome {
			_ = w.Delete(sim.ID(widgetCRD))
			_ = w.Delete(sim.ID("ConfigMap/fleet/fleet"))
			_ = w.Delete(sim.ID(record(fleet, 1)))
			return object.Succeeded
		})

		r := c.succeeds(all, set("Exclude", string(fleet)))

		require.False(t, c.Exists("Widget.example.com/shop/precious"))
		assertNote(t, r.Notes, report.Changed, "Widget shop/precious", "was to stay")
		assertNote(t, r.Notes, report.Changed, "Release fleet/fleet", "was to stay")
	})
}
