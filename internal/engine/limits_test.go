package engine_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

var wholeWindow = flag.Bool("whole-window", false, "keep every set of stuck releases waiting for the whole window, which takes minutes")

// longNames makes names of 72 characters. A cluster's worth of longer ones is refused in Plan.
const longNames = "a-team-with-a-long-namespace-%02d/a-release-with-a-rather-long-name-%03d"

// addClutter gives the teardown thousands of things to report: volumes, and objects with a finalizer that stay.
func (c cluster) addClutter(count int) {
	var clutter sim.Manifests
	for i := range count {
		name := fmt.Sprintf("%s-%04d", strings.Repeat("n", 100), i)
		clutter = append(clutter, sim.Volume(name, ebs, fmt.Sprintf("vol-%017d", i)), held(sim.Secret(name)))
	}
	c.Apply(clutter)
}

// The harness holds every run to the limits of the payload and the history.
func TestStuckReleasesFitTheHistoryTheStateAndTheDeadline(t *testing.T) {
	for name, tc := range map[string]struct {
		fault             fault
		releases, clutter int
		code              report.Code
		// window is the Timeout, unless -whole-window is given.
		window string
	}{
		"20 wait":            {neverGoes, 20, 0, report.FinalizerStuck, "55m"},
		"100 cannot be read": {neverReads, 100, 0, report.ClusterError, "30s"},
		"100 refuse deletes": {refusesDeletes, 100, 0, report.DeleteRefused, "30s"},
		"the most wait":      {neverGoes, workflow.MaxReleases, 1000, report.FinalizerStuck, "20s"},
	} {
		t.Run(name, func(t *testing.T) {
			simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
				f := c.fleet(longNames)
				for range tc.releases {
					f.add(tc.fault, 0)
				}
				c.addClutter(tc.clutter)
				if *wholeWindow {
					tc.window = "55m"
				}

				r := c.fails(tc.code, f.install(), all, set("ReleaseTimeout", "1h"), set("Timeout", tc.window))

				t.Logf("%s: %d events in %d rounds, state of %d KiB, report after %s", name, r.events, r.rounds, r.largestState>>10, r.took())
				assert.Len(t, r.Remaining, tc.releases)
				assert.Less(t, r.took(), settings.MaxStackTimeout)
				assert.LessOrEqual(t, report.JSONSize(r.Reason()), report.MaxReason)
				assert.GreaterOrEqual(t, len(r.Notes)+r.OmittedNotes, 2*tc.clutter, "what does not fit is counted")
			})
		})
	}
}

func TestTheMostReleasesFinishWithinTheHistoryHoweverUnevenTheyAre(t *testing.T) {
	simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
		f := c.fleet(shortNames)
		for i := range workflow.MaxReleases {
			var needs []int
			if i >= 200 {
				needs = []int{i - 200, (i * 7) % (i / 200 * 200)}
			}
			f.add(healthy, time.Duration(i*7%2)*20*time.Second, needs...)
		}
		c.SetTiming(sim.Timing{Reaction: 20 * time.Second}) // so that changes come in groups, and fewer plans are made

		r := c.succeeds(f.install())

		assert.Len(t, r.Removed, workflow.MaxReleases)
	})
}

func TestWhatCannotFitIsRefusedInPlan(t *testing.T) {
	for want, tc := range map[string]struct {
		releases int
		name     string
	}{
		"at most 600":  {workflow.MaxReleases + 1, shortNames},
		"KiB of state": {workflow.MaxReleases, strings.Repeat("n", 60) + "-%02d/" + strings.Repeat("r", 49) + "-%03d"},
	} {
		simulateAs(t, warmWorker, func(t *testing.T, c cluster) {
			f := c.fleet(tc.name)
			for range tc.releases {
				f.add(healthy, 0)
			}

			r := c.refuses(report.TooLarge, f.install())

			assert.Contains(t, r.Causes[0].Detail, want)
		})
	}
}

func TestTwoHundredStuckObjectsStillMakeAReasonThatFits(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(app, configMaps(200, strings.Repeat("long-", 40)+"%d", held))

		r := c.fails(report.FinalizerStuck, all)

		assert.LessOrEqual(t, report.JSONSize(r.Reason()), report.MaxReason)
		assert.True(t, strings.HasPrefix(r.Reason(), "FinalizerStuck: ConfigMap shop/long-"))
		assert.Equal(t, 200, 1+len(r.Causes[0].Others)+r.Causes[0].More)
		assert.Equal(t, 200, len(r.Stuck)+r.MoreStuck)
	})
}
