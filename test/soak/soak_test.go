package soak

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/handler/drain"
	rig "github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

var (
	first    = flag.Int("first", 23, "the number of the first run")
	runs     = flag.Int("runs", 5, "how many runs")
	stride   = flag.Int("stride", 43, "how far apart their numbers are; 1 gives every call and every blow its turn")
	clusters = flag.Int("clusters", 1, "how many control planes share the runs")
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	klog.SetSlogLogger(slog.Default())
	rig.Main(m)
}

func TestFaults(t *testing.T) {
	var next atomic.Int64
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%7d %s", tally[name], cmp.Or(name, "requests left alone"))
		}
	})
	for i := range *clusters {
		t.Run(fmt.Sprint("cluster ", i), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.clear()
			for n := int(next.Add(1)); n <= *runs; n = int(next.Add(1)) {
				run := *first + (n-1)**stride
				w := forecast(run)
				passed := t.Run(fmt.Sprint("run ", run), func(t *testing.T) {
					t.Log(w)
					counts := s.within(t).weather(t, run, w)
					mu.Lock()
					defer mu.Unlock()
					for name, count := range counts {
						tally[name] += count
					}
				})
				if !passed {
					return // the scene may be in any state
				}
			}
		})
	}
}

func (s *scene) within(t *testing.T) *scene {
	inner := *s
	inner.Fixture = &rig.Fixture{Cluster: s.Cluster, T: t}
	return &inner
}

func (s *scene) execution(run int, w weather) *execution {
	x := &execution{
		scene: s, between: func() {},
		network: &network{weather: w, admin: s.Config.BearerToken, random: rand.New(rand.NewPCG(uint64(run), 1)), expired: map[string]bool{}, tally: map[string]int{}},
		settings: settings.Settings{
			Scope: settings.ScopeAll, Exclude: []ident.Release{"shop/bystander"}, Strays: settings.StraysDelete,
			DeleteKinds: settings.Kinds{"Widget.example.com"}, InFlightSeconds: new(1), Timeout: settings.Duration(20 * time.Minute),
		},
	}
	if w.declared {
		x.settings.Scope, x.settings.Exclude = settings.ScopeDeclared, nil
		for _, id := range inScope {
			x.declared = append(x.declared, chartlist.Entry{Name: id.Name(), Namespace: id.Namespace(), Needs: []string{}})
		}
	}
	return x
}

// clear removes what building the scene installed, with no fault.
func (s *scene) clear() {
	r := s.execution(0, weather{}).run()
	require.True(s.T, r.Succeeded, r.Text())
}

// weather sets the scene, tears it down under one run's faults, and gives a count of those.
func (s *scene) weather(t *testing.T, run int, w weather) map[string]int {
	marker, err := s.Client.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(t, err)
	since, err := strconv.ParseInt(marker.ResourceVersion, 10, 64)
	require.NoError(t, err)
	capture := s.usual
	if w.namespace {
		capture = slices.Concat(capture, s.spaced)
	}
	require.NoError(t, s.Restore(t.Context(), capture))

	x := s.execution(run, w)
	var background sync.WaitGroup
	if w.lateInstall > 0 {
		x.drainer = drain.Drainer{InstallMachine: "arn:aws:states:us-east-1:123456789012:stateMachine:install", API: &installer{
			misses: w.lateInstall, task: func() { assert.NoError(t, s.Create(t.Context(), s.late)) },
		}}
	}
	if w.restart {
		restart := sync.OnceFunc(func() { background.Go(func() { assert.NoError(t, s.RestartAPIServer(t.Context())) }) })
		x.between = func() {
			if x.network.hasStruck() {
				restart()
			}
		}
	}

	r := x.run()
	if x.aborted {
		require.False(t, r.Succeeded)
		r = x.run()
	}
	background.Wait()
	require.True(t, r.Succeeded, "no fault lasts, so the teardown has to finish:\n%s", r.Text())
	s.judge(t, since)

	counts := x.network.tally
	counts["runs"]++
	if !x.network.struck {
		counts["runs that ended before their call"]++
	}
	for _, name := range w.extras() {
		counts["runs with "+name]++
	}
	return counts
}

func (n *network) hasStruck() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.struck
}
