package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/simulation/oracle"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// A run that gets stuck would take minutes of real time, so only those that succeed or are refused are replayed.
func TestTheRealAPIServerEndsAsTheSimulationDoes(t *testing.T) {
	for seed, left := *first, *replays; left > 0; seed++ {
		simulated := simulate(t, Trial{Generate: simgen.GeneratePortable, Seed: seed, Mode: Whole})
		if simulated.Outcome == oracle.Succeeded || simulated.Outcome == oracle.Refused {
			left--
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { replay(t, simulated) })
		}
	}
}

func replay(t *testing.T, simulated Result) {
	f, s := kuberig.Lease(t), simgen.GeneratePortable(simulated.Scenario.Seed)
	f.StopStandIns() // the scenario brings its own
	w := newRealWorld(t.Context(), f.Cluster)
	baseline := slices.Concat(summarize(s, w.objects(), nil), []string{"Node/" + sim.NodeName})
	standIns, err := s.Fill(w)
	require.NoError(t, err)
	require.NoError(t, f.RestartManager(t.Context())) // so that the garbage collector knows the new kinds
	converge := func(moment string, objects []*sim.Object) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		want := summarize(s, objects, baseline)
		var got []string
		w.operate(ctx, standIns, func() bool {
			got = summarize(s, w.objects(), baseline)
			return slices.Equal(want, got)
		})
		require.Equal(t, want, got, moment)
	}
	converge("before the teardown", simulated.Run.Before)

	connect := func(context.Context) (kube.API, error) { return kube.New(f.Config) }
	d := &driver{t: t, scenario: s, options: optionsFor(s, connect)}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.operate(ctx, standIns, func() bool { return false }) })
	outcome := d.whole(t.Context())
	stop()
	running.Wait()

	assert.Equal(t, gist(simulated.Run.Reports[0]), gist(outcome), "%+v", outcome.Causes)
	converge("after the teardown", simulated.Run.Later)
}

// summarize lists the objects with their state, but for those of the baseline and those that the rig's control plane does not make.
func summarize(s *simgen.Scenario, objects []*sim.Object, baseline []string) (lines []string) {
	for _, o := range objects {
		line := o.ID.Exact()
		switch {
		case o.Name == "kube-root-ca.crt", o.ID.Kind == object.Lease, o.ID.Kind == object.APIService:
			continue
		case s.Facts[o.ID] != nil:
		case o.ID.Kind == object.Pod:
			line = "a pod of " + sim.WorkloadOf(o) + ", " + o.Body.Text("status", "phase")
		case o.ID.Kind == object.ReplicaSet:
			line = line[:strings.LastIndex(line, "-")]
		case o.ID.Kind == object.PVC, o.ID.Kind == object.PV:
			line += ", " + o.Body.Text("status", "phase")
		}
		if len(o.OwnerReferences) > 0 {
			line += ", owned by a " + o.OwnerReferences[0].Kind
		}
		if o.Terminating() {
			line += ", terminating"
		}
		if !slices.Contains(baseline, line) {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

// gist is a report without its times and its order.
func gist(r report.Report) (lines []string) {
	for _, cause := range r.Causes {
		lines = append(lines, string(cause.Code))
	}
	for _, removal := range r.Removed {
		lines = append(lines, "removed "+string(removal.Release))
	}
	for _, note := range r.Notes {
		if note.Kind == report.Kept {
			lines = append(lines, "kept "+string(note.Release)+" "+note.Object)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestHelmUninstallsASimulatedRelease(t *testing.T) {
	f := kuberig.Lease(t)
	w := newRealWorld(t.Context(), f.Cluster)
	r := sim.Release{ID: "default/web", Templates: sim.Join(sim.Operator("web", sim.May(object.Secret)), sim.ConfigMap("farewell").Hook("pre-delete"))}
	for _, m := range append(r.Objects(), r.Record()) {
		_, err := w.Create("helm", m)
		require.NoError(t, err)
	}

	_, err := f.Command(t.Context(), "helm", nil, "uninstall", "web", "--cascade", "foreground", "--wait")

	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap/default/farewell"}, f.Contents().Names())
}
