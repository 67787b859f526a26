package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestOnlyAHopelessWaitEndsEarlyAndOnlyIfTheUserSetNoTimeout(t *testing.T) {
	ownTimeout := entry(app)
	ownTimeout.Timeout = settings.Duration(7 * time.Minute)
	for name, tc := range map[string]struct {
		controllerRuns bool
		options        []option
		want           time.Duration
	}{
		"the controller is down":   {false, []option{only(app)}, 2 * time.Minute},
		"the controller runs":      {true, []option{only(app)}, settings.DefaultReleaseTimeout},
		"ReleaseTimeout is longer": {false, []option{only(app), set("ReleaseTimeout", "20m")}, 20 * time.Minute},
		"it is shorter":            {false, []option{only(app), set("ReleaseTimeout", "30s")}, 30 * time.Second},
		"the list has a timeout":   {false, []option{list(ownTimeout)}, 7 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Install(lb, running("lb", "aws-load-balancer-controller")) // it has no stand-in
				c.Install(app, ingress("app"))
				if !tc.controllerRuns {
					c.Break(string(lb))
					c.Settle()
				}

				assertAbout(t, tc.want, c.fails(report.FinalizerStuck, tc.options...).took(), 5*time.Second)
			})
		})
	}
}

func TestAControllerThatRecoversGetsTheFullTime(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Run(sim.Controller{Workload: string(lb), Kind: object.Ingress, Finalizer: alb, Delay: 5 * time.Minute})
		c.Install(lb, running("lb", "aws-load-balancer-controller"))
		c.Install(app, ingress("app"))
		c.Break(string(lb))
		time.AfterFunc(90*time.Second, func() { c.Repair(string(lb)) })

		assertAbout(t, 6*time.Minute+30*time.Second, c.succeeds(all).took(), 10*time.Second)
	})
}

func TestAReleasesTimeRunsOnlyFromItsTurnAndTheWindowCapsIt(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		var chain []chartlist.Entry
		for i := range 8 {
			id := ident.NewRelease("shop", fmt.Sprint("link-", i))
			c.Install(id, sim.Deployment(id.Name()).StoppingAfter(8*time.Minute))
			chain = append(chain, chartlist.Entry{Name: id.Name(), Namespace: id.Namespace()})
		}

		r := c.fails(report.ObjectsRemain, list(chain...))

		assert.Len(t, r.Removed, 6)
		assert.Equal(t, []ident.Release{"shop/link-1"}, r.Remaining)
		assert.Equal(t, []ident.Release{"shop/link-0"}, r.HeldBack)
		assert.Less(t, r.took(), settings.MaxStackTimeout)
	})
}

func TestPastTheWindowEachReadyReleaseGetsOneAttempt(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install("shop/base", sim.ConfigMap("base"))
		c.Install("shop/slow", sim.Deployment("slow").StoppingAfter(time.Minute))
		c.Install("shop/quick", sim.ConfigMap("quick"))
		c.Install("shop/refused", sim.ConfigMap("refused"))
		c.failing("delete", "ConfigMap/shop/refused", sim.ErrInternal)
		late := func(a *attempt) {
			a.target.Started = time.Now().Add(-workflow.NewState(a.target).Target.Deadline.Sub(a.target.Started) - time.Second)
		}

		r := c.teardown(list(entry("shop/base"), entry("shop/slow", "base"), entry("shop/quick"), entry("shop/refused")), late)

		assert.Equal(t, []ident.Release{"shop/quick"}, r.removed())
		assert.Equal(t, []ident.Release{"shop/base"}, r.HeldBack)
		assert.InDelta(t, 2, len(c.sent("delete", "ConfigMap/shop/refused")), 2)
		assert.NotEmpty(t, c.sent("delete", "ConfigMap/shop/refused"))
		assert.Less(t, r.took(), settings.MaxStackTimeout)
	})
}

// fault is what is wrong with one release of a made-up cluster.
type fault int

const (
	healthy fault = iota
	flaky         // its first two deletes fail
	neverGoes
	neverReads
	hangsOnRead
	refusesDeletes
	hookFails
	faults
)

// fleet is many releases of one object each, with declared needs.
type fleet struct {
	cluster
	// name formats a release's number as "namespace/name".
	name     string
	ids      []ident.Release
	faults   map[ident.Release]fault
	takes    map[string]time.Duration
	needs    map[ident.Release][]ident.Release
	contents sim.Manifests
}

func (c cluster) fleet(name string) *fleet {
	return &fleet{cluster: c, name: name, faults: map[ident.Release]fault{}, takes: map[string]time.Duration{}, needs: map[ident.Release][]ident.Release{}}
}

func objectOf(id ident.Release) string { return "ConfigMap/" + string(id) }

func (f *fleet) add(wrong fault, takes time.Duration, needs ...int) {
	id := ident.Release(fmt.Sprintf(f.name, len(f.ids)%40, len(f.ids)))
	release := sim.Release{ID: id, Templates: sim.Join(held(sim.ConfigMap(id.Name())))}
	if wrong == hookFails {
		release.Templates = append(release.Templates, sim.Job(id.Name()).Hook("pre-delete"))
		f.Program(string(id), sim.Fails)
	}
	for _, need := range needs {
		f.needs[id] = append(f.needs[id], f.ids[need])
	}
	f.ids, f.faults[id], f.takes[id.Name()] = append(f.ids, id), wrong, takes
	f.contents = sim.Join(f.contents, release.Objects(), release.Record())
}

// install puts the releases in the cluster with their faults, and gives their chart list.
func (f *fleet) install() option {
	f.ApplyAs("helm", f.contents)
	f.Run(sim.Func(func(w sim.World) {
		for _, o := range w.All(object.ConfigMap) {
			if o.Terminating() && f.faults[ident.NewRelease(o.Namespace, o.Name)] != neverGoes && w.Lasted(o.Name, f.takes[o.Name]) {
				f.unhold(o.String())
			}
		}
	}))
	f.Inject(f.fail)
	var entries []chartlist.Entry
	for _, id := range f.ids {
		e := entry(id)
		for _, need := range f.needs[id] {
			e.Needs = append(e.Needs, need.Name())
		}
		entries = append(entries, e)
	}
	return list(entries...)
}

func (f *fleet) fail(ctx context.Context, r sim.Request) error {
	name := strings.TrimSuffix(strings.TrimPrefix(r.Object.Name, "sh.helm.release.v1."), ".v1")
	switch wrong := f.faults[ident.NewRelease(r.Object.Namespace, name)]; {
	case r.Verb == "get" && wrong == hangsOnRead:
		<-ctx.Done()
		return ctx.Err()
	case r.Verb == "get" && wrong == neverReads, r.Verb == "delete" && wrong == flaky && len(f.sent(r.Verb, r.Object.Exact())) < 2:
		return sim.ErrInternal
	case r.Verb == "delete" && wrong == refusesDeletes:
		return apierrors.NewBadRequest(strings.Repeat("refused ", 50))
	}
	return nil
}

const shortNames = "team-%02d/release-%03d"

func TestRandomGraphsAndFailures(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulateAs(t, []caller{cli, warmWorker, coldWorker}[seed%3], func(t *testing.T, c cluster) {
				f, random := c.fleet(shortNames), rand.New(rand.NewPCG(seed, 0))
				for i := range random.IntN(15) {
					wrong := healthy
					if random.IntN(4) == 0 {
						wrong = fault(random.IntN(int(faults)))
					}
					f.add(wrong, time.Duration(random.IntN(60_000))*time.Millisecond, random.Perm(i)[:min(i, random.IntN(4))]...)
				}

				f.judge(t, c.teardown(f.install(), set("ReleaseTimeout", "3m")))
			})
		})
	}
}

// judge works out from the faults and the needs alone how each release has to end.
func (f *fleet) judge(t *testing.T, r outcome) {
	var heldBack, failed []ident.Release
	blocked := map[ident.Release]bool{}
	for _, id := range slices.Backward(f.ids) { // each needs only earlier ones, so this settles all dependents first
		switch {
		case f.faults[id] == neverReads, f.faults[id] == hangsOnRead: // this shows before its turn has come
			failed = append(failed, id)
		case blocked[id]:
			heldBack = append(heldBack, id)
			assert.Empty(t, f.sent("delete", objectOf(id)), "%s is held back, so nothing may be tried on it", id)
		case f.faults[id] > flaky:
			failed = append(failed, id)
		}
		for _, need := range f.needs[id] {
			if blocked[need] = blocked[need] || blocked[id] || f.faults[id] > flaky; !f.Intact(objectOf(need)) {
				f.AssertOrder(record(id, 1), objectOf(need))
			}
		}
	}
	assert.ElementsMatch(t, heldBack, r.HeldBack, r.Text())
	assert.ElementsMatch(t, failed, r.Remaining, r.Text())
	assert.Len(t, r.Causes, len(failed))
	assert.Len(t, r.Removed, len(f.ids)-len(heldBack)-len(failed))
	assert.Equal(t, len(failed) == 0, r.Succeeded)
}

func TestReleasesThatHangOnEveryReadDelayTheOthersOnlyAtEachLook(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		f := c.fleet(shortNames)
		for range 10 {
			f.add(hangsOnRead, 0)
		}
		f.add(healthy, 3*time.Second)
		f.add(healthy, 3*time.Second, 10)

		r := c.fails(report.ClusterSlow, f.install(), set("ReleaseTimeout", "2m"))

		f.judge(t, r)
		assert.Less(t, c.When(sim.Gone, record(f.ids[10], 1)).At.Sub(r.Started), 30*time.Second)
	})
}
