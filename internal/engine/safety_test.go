package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func TestOnASharedClusterNothingOutsideTheSelectionChanges(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(lb, c.loadBalancerController())
		c.Install("shop/theirs", ingress("theirs"), sim.StatefulSet("theirs", claim("data")))
		c.Apply(ingress("by-hand").In("shop"))
		theirs := c.Objects()
		c.Install(app, sim.Deployment("app"), ingress("app"))
		c.Install("shop/spaces", sim.Namespace("team"), gadgets.Definition(), running("spaces", "argo"))
		c.Apply(sim.ConfigMap("notes").In("team"), gadgets.New("theirs"))

		r := c.succeeds(only(app, "shop/spaces"))

		for _, before := range theirs {
			assert.Same(t, before, c.Get(before.ID))
		}
		c.assertIntact("ConfigMap/team/notes", "Gadget.example.org/theirs")
		assertNote(t, r.Notes, report.Kept, "Namespace team", "would also delete ConfigMap team/notes")
		assertNote(t, r.Notes, report.Kept, "CustomResourceDefinition gadgets.example.org", "would also delete Gadget theirs")
	})
}

func TestWhateverIsKnownToBlockIsRefusedBeforeTheFirstDelete(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.Install("shop/theirs", ingress("theirs"))
		c.Apply(ingress("one"), ingress("two"))

		r := c.refuses(report.StrayBlocks, only(lb, app, "shop/theirs"))
		assert.Equal(t, "Ingress default/one", r.Causes[0].Object)
		assert.Equal(t, []string{"Ingress default/two"}, r.Causes[0].Others)

		r = c.teardown(only(lb, app))
		require.Len(t, r.Causes, 2, "every refusal is given at once")
		assert.ElementsMatch(t, []report.Code{report.StrayBlocks, report.OutOfScopeBlocks}, []report.Code{r.Causes[0].Code, r.Causes[1].Code})

		c.refuses(report.OutOfScopeBlocks, all, set("Exclude", "shop/theirs"))
		c.refuses(report.NamespaceUnclear, list(chartlist.Entry{Name: "app"}))

		c.patch(appRoute, "idle_timeout.timeout_seconds=60, deletion_protection.enabled=true", "metadata", "annotations", "alb.ingress.kubernetes.io/load-balancer-attributes")
		c.refuses(report.DeletionProtected, all)
		assert.Empty(t, c.Writes())

		r = c.succeeds(all, overriding(override.Set{SkipReleases: []ident.Release{app}}))
		assert.ElementsMatch(t, []ident.Release{lb, "shop/theirs"}, r.removed(), "a skipped release is in nobody's way")
		c.assertIntact(appRoute)
	})
}

func TestAKeptLoadBalancerBlocksItsControllerOrLeavesItRunning(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Install(lb, c.loadBalancerController())
		c.Install(app, ingress("app").Kept())

		r := c.refuses(report.KeptObjectBlocks, only(app, lb))
		assert.Equal(t, "Ingress shop/app", r.Causes[0].Object)
		assert.Equal(t, lb, r.Causes[0].ServedBy)

		r = c.succeeds(all)
		assert.Equal(t, []ident.Release{lb}, r.LeftRunning)
		assertNote(t, r.Notes, report.Warning, "Ingress shop/app", "would block the deletion of the VPC")
	})
}

func TestABlockerThatTurnsUpDuringARunKeepsItsController(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.installShop()
		c.before("delete", appPods, func() { c.create(ingress("late").In("default")) })

		r := c.fails(report.StrayBlocks, only(app, lb))

		assert.Equal(t, []ident.Release{app}, r.removed())
		c.assertIntact(lbPods, "Ingress.networking.k8s.io/default/late")
	})
}

func TestNodesAndWhatEKSManagesStayButNotTheirLoadBalancers(t *testing.T) {
	simulate(t, func(_ *testing.T, c cluster) {
		const managedBy = "app.kubernetes.io/managed-by"
		c.Install(lb, c.loadBalancerController())
		c.Install(operator, sim.Operator("agent", sim.May(object.Node), sim.May(object.Namespace)), sim.Node("listed"), sim.ConfigMap("taken-over"))
		c.patch("ConfigMap/ops/taken-over", "EKS", "metadata", "labels", managedBy)
		c.Apply(held(sim.Node("worker")), sim.ConfigMap("addon").Labelled(managedBy, "eks"), held(sim.Namespace("guarded")))
		c.Apply(ingress("of-addon").OwnedBy(c.Object("ConfigMap/default/addon")), ingress("of-node").OwnedBy(c.Object("Node/worker")))

		c.succeeds(all, set("Data", "delete"))

		c.assertLeft("Node/worker", "Node/listed", "ConfigMap/ops/taken-over", "ConfigMap/default/addon")
		c.assertIntact("Node/worker", "Namespace/guarded", "Service/default/kubernetes")
	})
}

func TestANamespaceThatHeldALaterReleaseGoesInTheEnd(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		c.Run(sim.Controller{Workload: "edge/lb", Kind: object.Ingress, Finalizer: alb})
		c.Install(app, sim.Namespace("edge"), ingress("app"))
		c.Install("edge/lb", c.loadBalancerController())

		r := c.succeeds(all)

		c.AssertOrder(appRoute, "Deployment.apps/edge/lb", record("edge/lb", 1), "Namespace/edge")
		assert.NotContains(t, r.Text(), "Kept on purpose")
	})
}

func TestWhatAKeptOperatorGuardsForItselfBlocksNobody(t *testing.T) {
	simulate(t, func(t *testing.T, c cluster) {
		accounts := sim.May(object.ServiceAccount, "update")
		c.Install("network/calico", sim.Access(sim.Deployment("calico").Image("tigera/operator"), accounts), sim.ConfigMap("installation"))
		c.Install(app, sim.Operator("mesh", accounts))
		c.Apply(held(sim.NewManifest(object.ServiceAccount, "node").In("network").OwnedBy(c.Object("ConfigMap/network/installation"))))

		assert.Equal(t, []ident.Release{app}, c.succeeds(all).removed())
	})
}

func TestAWildcardRivalIsNarrowedByClass(t *testing.T) {
	for name, options := range map[string][]option{"declared": {only(lb), set("Strays", "delete")}, "all": {all, set("Exclude", "mesh/istiod")}} {
		for _, grant := range []string{"byName", "wildcard"} {
			t.Run(name+"/"+grant, func(t *testing.T) {
				simulate(t, func(t *testing.T, c cluster) {
					gateways, classes := sim.CustomKind{Kind: object.Gateway}, sim.ClusterCustom("GatewayClass.gateway.networking.k8s.io")
					c.Run(sim.Controller{Workload: string(lb), Kind: object.Gateway, Finalizer: "gateway.k8s.aws/alb"})
					c.Apply(gateways.Definition(), classes.Definition())
					c.Install(lb, c.loadBalancerController())
					rule := map[string]sim.M{"byName": sim.May(object.Gateway), "wildcard": groupGrant("gateway.networking.k8s.io")}[grant]
					c.Install("mesh/istiod", sim.Access(sim.Deployment("istiod").Image("istio/pilot:1.20"), rule))
					c.Apply(classes.New("alb").With("gateway.k8s.aws/alb", "spec", "controllerName"),
						gateways.New("edge").In("shop").With("alb", "spec", "gatewayClassName").Finalized("gateway.k8s.aws/alb"))

					c.succeeds(options...)

					assert.False(t, c.Exists("Gateway.gateway.networking.k8s.io/shop/edge"))
				})
			})
		}
	}
}

// A client with grants on two unrelated kinds is no controller that they have in common.
func TestASharedClientLicensesNoDelete(t *testing.T) {
	for _, secrets := range []bool{false, true} {
		t.Run(map[bool]string{false: "harmless", true: "readsSecrets"}[secrets], func(t *testing.T) {
			simulate(t, func(t *testing.T, c cluster) {
				c.installOperator()
				c.Apply(parts.Definition())
				rules := []sim.M{sim.May(widgets.Kind), sim.May(parts.Kind)}
				if secrets {
					rules = append(rules, sim.May(object.Secret, "get"))
				}
				c.Install("ui/dashboard", sim.Operator("dashboard", rules...))
				c.Install(app, widget("main"))
				c.Apply(parts.New("report").In("shop").With("main", "spec", "widgetRef", "name"))

				r := c.succeeds(all)

				assert.True(t, c.Intact("Part.example.org/shop/report"), r.Text())
				assert.False(t, c.Exists("Widget.example.com/shop/main"), r.Text())
			})
		})
	}
}
