package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func (c cluster) databaseWithBalancer() {
	c.Apply(widget("db"))
	c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup},
		sim.Restorer{Workload: "ops/operator", Parent: sim.ID("Widget.example.com/default/db"), Owned: true, Objects: sim.Join(sim.LoadBalancer("front").In("default").Finalized(cloudCleanup))})
	c.Settle()
	require.True(c.t, c.Exists("Service/default/front"))
}

func TestOperatorOfTheOperatorStopsFirst(t *testing.T) {
	for _, slow := range []string{"10s", "2m"} {
		t.Run(slow, func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.Apply(widgets.Definition(), parts.Definition(), parts.New("csv").In("ops"))
				c.Install("olm/olm", sim.Operator("olm", sim.May(parts.Kind)))
				c.Install(app, sim.Job("cleanup").Hook("pre-delete").WithPod(slow, "metadata", "annotations", sim.RunFor))
				c.Apply(sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret, "get")).In("ops"))
				c.Own(operatorPods, "Part.example.org/ops/csv")
				c.databaseWithBalancer()
				c.Run(sim.Func(func(w sim.World) {
					if sim.Running(w, "olm/olm") && w.Get(sim.ID(operatorPods)).Body.Number("spec", "replicas") == 0 && w.Lasted("heal", time.Second) {
						_ = w.Patch(sim.ID(operatorPods), sim.M{"spec": sim.M{"replicas": 1}})
					}
				}))

				c.succeeds(all, list(entry("olm/olm"), entry(app, "olm/olm")))
				time.Sleep(time.Minute)

				assert.False(t, c.Exists("Service/default/front"))
			})
		})
	}
}

func TestNoWorkloadIsScaledDownUnplanned(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		c.Apply(widgets.Definition())
		c.Install(operator, sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret, "get")))
		c.Apply(sim.Access(sim.Deployment("portal"), sim.M{"apiGroups": sim.L{"example.com"}, "resources": sim.L{"*"}, "verbs": sim.L{"*"}}).In("tools"))
		c.Apply(widgets.New("db"))
		c.Apply(claim("disk").OwnedBy(c.Object("Widget.example.com/default/db")), sim.LoadBalancer("front").Finalized(cloudCleanup).OwnedBy(c.Object("Widget.example.com/default/db")))
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup})

		c.asPlanned(all)
	})
}

func TestAnOperatorInARolloutIsStopped(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		rollouts := sim.Custom("Rollout.argoproj.io")
		c.Apply(rollouts.Definition(), widgets.Definition())
		manifests := sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret, "get"))
		replicas := manifests[0].With("ReplicaSet", "kind").With("operator-abc", "metadata", "name")
		manifests[0] = rollouts.New("operator")
		c.Install(operator, manifests)
		c.ApplyAs("rollouts", replicas.In("ops").OwnedBy(c.Object("Rollout.argoproj.io/ops/operator")))
		c.databaseWithBalancer()
		c.asPlanned(all)
		time.Sleep(time.Minute)
		assert.False(t, c.Exists("Service/default/front"))
	})
}

func TestNoRefusalOnceTheOperatorHasGone(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		const db = "Widget.example.com/default/db"
		c.InstallRelease(sim.Release{ID: operator, CRDs: sim.Join(widgets.Definition()), Templates: sim.Operator("operator", sim.May(widgets.Kind), sim.May(object.Secret, "get"))})
		c.Apply(widget("db"))
		// The operator runs an agent on each node for its resource.
		c.ApplyAs("operator", sim.Access(sim.DaemonSet("agent"), sim.May(widgets.Kind)).In("default"))
		c.Own("DaemonSet.apps/default/agent", db)
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup},
			sim.Restorer{Workload: "ops/operator", Parent: sim.ID(db), Owned: true, Objects: sim.Join(sim.LoadBalancer("front").In("default").Finalized(cloudCleanup))})
		c.Settle()
		assert.Empty(t, c.plan(all).Decisions().Blockers, "the plan refuses nothing")

		r := c.teardown(all)

		assert.True(t, r.Succeeded, r.Text())
		assert.False(t, c.Exists("Service/default/front"), "operator still there: %v", c.Exists(operatorPods))
	})
}

func TestAnOperatorSparedForOneKindIsStoppedForAnother(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		brokers := sim.Custom("Broker.example.com")
		c.Apply(widgets.Definition(), brokers.Definition(), widgets.New("db"), brokers.New("mq"))
		c.Apply(sim.Access(sim.Deployment("operator"), groupGrant("example.com")).In("ops"))
		c.Install("tools/scaler", sim.Operator("scaler", sim.May(brokers.Kind)))
		c.Run(sim.Controller{Kind: object.Service, Finalizer: cloudCleanup})
		for name, owner := range map[string]string{"db": "Widget.example.com/default/db", "mq": "Broker.example.com/default/mq"} {
			c.Apply(claim(name).OwnedBy(c.Object(owner)))
			c.Run(sim.Restorer{Workload: "ops/operator", Parent: sim.ID(owner), Owned: true, Delay: 30 * time.Second,
				Objects: sim.Join(sim.LoadBalancer(name).In("default").Finalized(cloudCleanup))})
		}
		time.Sleep(time.Minute)
		c.Settle()
		c.assertIntact("Service/default/db", "Service/default/mq")

		r := c.succeeds(all)
		time.Sleep(time.Minute)

		assert.False(t, c.Exists("Service/default/db"), r.Text())
		assert.False(t, c.Exists("Service/default/mq"))
	})
}
