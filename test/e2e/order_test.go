package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

func TestATypicalClusterGoesWithNoDeclaredOrder(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("Data", "delete"))
	// The names sort, and the releases are installed, in orders that would both be wrong.
	s.Install("a/widgets", "operator")
	s.Install(balancer, "load-balancer-controller")
	s.Install("karpenter/karpenter", "karpenter")
	s.Install("kube-system/ebs", "csi-driver")
	s.Install("cert-manager/cert-manager", "cert-manager")
	s.Install("karpenter/pool", "node-pool")
	s.Install("monitoring/grafana", "app", "ingress=true", "certificate=true", "database=true", "finalizeAfter=1s")
	s.Install("monitoring/prometheus", "app", "ingress=true", "loadBalancer=true", "database=true", "stopAfter=1s")
	s.Install(shop, "app", "widget=true", "finalizeAfter=1s", "password="+marker)
	s.Apply(kuberig.Ingress("shop/by-hand"))
	s.awaitLoadBalancers(4)
	var volumes []string
	for name, o := range s.Contents() {
		if name == "PersistentVolume/"+o.Name {
			volumes = append(volumes, name)
		}
	}
	assert.Len(t, volumes, 2)

	result := s.destroy()

	assert.Len(t, result.Removed, 9)
	s.assertClean()
	assert.Zero(t, s.inAWS())
	for _, served := range []string{
		"Ingress.networking.k8s.io/monitoring/grafana", "Ingress.networking.k8s.io/monitoring/prometheus",
		"Ingress.networking.k8s.io/shop/by-hand", "Service/monitoring/prometheus",
	} {
		s.AssertOrder(served, balancerPods)
	}
	for _, volume := range volumes {
		s.AssertOrder(volume, "Deployment.apps/kube-system/ebs")
	}
	s.AssertOrder("Widget.example.com/shop/store", "Deployment.apps/a/widgets")
	s.AssertOrder("Certificate.cert-manager.io/monitoring/grafana", "Deployment.apps/cert-manager/cert-manager")
	for _, workload := range []string{balancerPods, "Deployment.apps/kube-system/ebs", "Deployment.apps/a/widgets", "Deployment.apps/cert-manager/cert-manager"} {
		s.AssertOrder(workload, "NodePool.karpenter.sh/pool")
	}
	s.AssertOrder("NodeClaim.karpenter.sh/pool", "EC2NodeClass.karpenter.k8s.aws/pool", "Deployment.apps/karpenter/karpenter")
}

func TestADeclaredListGoesInReverseAndLeavesTheRest(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("Scope", "declared").Set("Releases",
		`[{"name":"b","namespace":"apps"},{"name":"c","namespace":"apps"},{"name":"a","namespace":"apps"}]`))
	s.Install("other/theirs", "app")
	theirs := s.contents()
	for _, release := range []ident.Release{"apps/a", "apps/b", "apps/c"} {
		s.Install(release, "app", "stopAfter=500ms")
	}

	result := s.destroy()

	assert.Equal(t, []ident.Release{"apps/a", "apps/c", "apps/b"}, removed(result))
	s.AssertOrder("Secret/apps/sh.helm.release.v1.a.v1", "Deployment.apps/apps/c")
	s.AssertOrder("Secret/apps/sh.helm.release.v1.c.v1", "Deployment.apps/apps/b")
	assert.Subset(t, s.contents(), theirs)
	s.assertClean("/other/")
	var iterations []ident.Release
	for _, event := range s.lastTeardown().History {
		var input workflow.News
		if event.Type == "PassStateEntered" && json.Unmarshal([]byte(event.Details.Input), &input) == nil {
			iterations = append(iterations, input.Release)
		}
	}
	assert.ElementsMatch(t, removed(result), iterations, "the history shows each release once; the iterations of a Map run at once")
}
