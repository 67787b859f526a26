package simgen

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// addTrouble makes the cluster slow, sick or busy.
func (g *generator) addTrouble() {
	timing := sim.Timing{
		Latency:  pick(g, time.Millisecond, 10*time.Millisecond, 80*time.Millisecond),
		WatchLag: pick(g, 0, 30*time.Millisecond, 400*time.Millisecond),
		Reaction: pick(g, 50*time.Millisecond, 200*time.Millisecond),
	}
	g.after = append(g.after, func(c *sim.Cluster) { c.SetTiming(timing) })
	g.simulated(15, "failing requests", g.addBlips)
	g.simulated(8, "watches that expire", func() {
		after := g.seconds(10)
		g.before = append(g.before, func(c *sim.Cluster) {
			lasted := func(w sim.World) bool { return w.Lasted("compaction", after) }
			g.arrivals = append(g.arrivals, sim.Once(lasted, func(sim.World) { c.ExpireWatches() }))
		})
	})
	g.simulated(5, "a broken controller", g.breakController)
	g.simulated(5, "a lost node", func() {
		g.put(home{manager: "kubelet"}, sim.Node("lost"))
		g.put(homeOf(pick(g, g.apps...)), sim.Deployment(g.name("stranded")).On("lost"))
		g.after = append(g.after, func(c *sim.Cluster) { c.LoseNode("lost") })
	})
	g.simulated(5, "a sick API group", func() {
		spec := sim.M{"group": "metrics.example.test", "version": "v1", "service": sim.M{"namespace": "default", "name": "absent"}}
		g.put(g.loose(), sim.NewManifest(object.APIService, "v1.metrics.example.test").With(spec, "spec"))
	})
	g.simulated(2, "a kind that RBAC hides", func() {
		kind := pick(g, object.Service, object.Ingress)
		if g.chance(50) {
			g.hide(kind)
			return
		}
		g.Trouble = append(g.Trouble, "RBAC hides "+kind.String())
		g.faults = append(g.faults, sim.Forbid(kind, "list", "watch", "get"))
	})
	g.simulated(6, "a claim whose owner is hidden", g.addHiddenOwner)
	g.simulated(4, "a backup that is hidden", g.addHiddenBackup)
	g.simulated(5, "an install in flight", g.addInstallInFlight)
	g.simulated(5, "a late release", g.addLateRelease)
}

// hide keeps the client from reading a kind, from before its preview.
func (g *generator) hide(kind ident.Kind) {
	g.Trouble = append(g.Trouble, "RBAC hides "+kind.String())
	g.Hidden = append(g.Hidden, kind)
	g.after = append(g.after, func(c *sim.Cluster) { c.Inject(sim.Forbid(kind, "list", "watch", "get")) })
}

func (g *generator) addHiddenOwner() {
	if len(g.drivers) == 0 {
		return
	}
	kind, h := sim.Custom("Ledger.hidden.test"), home{namespace: "default", manager: byKubectl}
	owner := g.put(h, kind.New("accounts").Kept(), kind.Definition())[0]
	g.put(madeFor(owner), sim.Claim(g.name("accounts"), pick(g, g.drivers...).class))
	g.hide(kind.Kind)
}

func (g *generator) addHiddenBackup() {
	schedule, backup := sim.Custom("Schedule.velero.io"), sim.Custom("Backup.velero.io")
	g.put(home{manager: byKubectl}, schedule.Definition(), backup.Definition())
	owner := g.putOne(homeOf(pick(g, g.apps...)).in("default"), schedule.New(g.name("nightly")))
	g.Facts[g.putOne(madeFor(owner), backup.New(g.name("backup")))].Data = true
	g.hide(backup.Kind)
}

// addBlips fails one request in twenty-five. That is no reason for a teardown to fail.
func (g *generator) addBlips() {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(g.Seed, 1))
	blips := []error{sim.ErrInternal, sim.ErrThrottled, sim.ErrUnreachable, sim.ErrAnswerLost}
	g.faults = append(g.faults, func(_ context.Context, r sim.Request) error {
		mu.Lock()
		defer mu.Unlock()
		// The real client hides a short blip from reads by trying again, so those fail far more rarely.
		if roll := random.IntN(100); roll < len(blips) && (r.Mutates() || random.IntN(20) == 0) {
			return blips[roll]
		}
		return nil
	})
}

func (g *generator) breakController() {
	candidates := slices.DeleteFunc(slices.Clone(g.Controllers), func(c *Controller) bool { return len(c.Support) == 0 })
	if len(candidates) == 0 {
		return
	}
	c := pick(g, candidates...)
	g.after = append(g.after, func(cluster *sim.Cluster) { cluster.Break(c.workload()) })
	g.Trouble = append(g.Trouble, c.workload()+" is broken")
	if c.Finalizer != "" && g.has(50, "a finalizer to strip") {
		g.Overrides.Strip = append(g.Overrides.Strip, override.Strip{Finalizer: c.Finalizer})
	}
}

// addInstallInFlight has a Helm client create a load balancer, and finish, some time into the teardown.
func (g *generator) addInstallInFlight() {
	r := g.newRelease("default", g.name("pending"))
	r.newest.Status = helm.StatusPendingInstall
	balancer := g.balancers[0].manifest(g.name("pending")).In(r.namespace)
	fact := g.Facts[g.putOne(homeOf(r), balancer)]
	fact.LoadBalancer, fact.Late = true, true
	after := g.seconds(40)
	g.arrivals = append(g.arrivals, sim.Once(func(w sim.World) bool { return w.Lasted("helm install", after) }, func(w sim.World) {
		done := r.newest
		done.Status = helm.StatusDeployed
		// Helm goes on, whatever has become of its record.
		_, _ = w.Create("helm", stamped(r, balancer))
		_ = w.Patch(done.Record().ID(), done.Record())
	}))
}

// addLateRelease installs a release as soon as the teardown has begun to stop pods.
func (g *generator) addLateRelease() {
	r := g.newRelease("default", g.name("latecomer"))
	r.RecordsLost = true // so that none is written now
	r.newest.Templates = sim.Manifests{sim.ConfigMap(r.ID.Name())}
	g.finishers = append(g.finishers, func() {
		r.RecordsLost = false
		for i, m := range append(sim.Manifests{r.newest.Record()}, r.newest.Objects()...) {
			g.arrive(&Controller{}, home{release: r, namespace: r.namespace, manager: "helm"}, m).Record = i == 0
		}
	})
}
