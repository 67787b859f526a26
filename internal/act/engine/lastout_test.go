package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const (
	karpenter     = ident.Release("kube-system/karpenter")
	karpenterPods = "Deployment.apps/kube-system/karpenter"
)

func budget(name, app string) string {
	return rig.Object("policy/v1", "PodDisruptionBudget", name, "spec: {maxUnavailable: 0, selector: {matchLabels: {app: "+app+"}}}")
}

func TestKarpenterGoesLastAndInItsOwnOrder(t *testing.T) {
	c := lease(t)
	c.Install(karpenter, "karpenter")
	c.Install("kube-system/pool", "node-pool")
	c.Install(app, "app", "stopAfter=500ms")
	c.Apply(rig.Object("karpenter.sh/v1", "NodePool", "by-hand", ""),
		rig.Deployment("kube-system/coredns", rig.Pod{Image: "eks/coredns:v1", Spec: "nodeName: pool"}), budget("kube-system/stalling", "coredns"),
		budget("kube-system/elsewhere", "karpenter"))

	r := c.succeeds(all)

	c.AssertOrder(record(app, 1), "NodePool.karpenter.sh/pool", "NodeClaim.karpenter.sh/pool", "EC2NodeClass.karpenter.k8s.aws/pool", karpenterPods)
	c.AssertOrder(record(app, 1), "NodePool.karpenter.sh/by-hand", "NodeClaim.karpenter.sh/by-hand", "EC2NodeClass.karpenter.k8s.aws/pool")
	assertNote(t, r.Notes, report.Changed, "PodDisruptionBudget kube-system/stalling", "stalled the drain")
	assert.True(t, c.Intact("PodDisruptionBudget.policy/kube-system/elsewhere"), "its pods are on no node that is going")
	assertNote(t, r.Notes, report.Warning, "Release kube-system/karpenter", "coredns runs only on Karpenter's own nodes")
}

func TestOnASharedClusterANodePoolTakesNoOtherAlongAndNoBudgetIsDeleted(t *testing.T) {
	c := lease(t)
	c.Install(karpenter, "karpenter")
	c.Install("shop/pool", "node-pool")
	c.Apply(rig.Object("karpenter.sh/v1", "NodePool", "theirs", ""), rig.Deployment("shop/web", rig.Pod{Image: "web", Spec: "nodeName: pool"}),
		budget("shop/web", "web"))

	r := c.fails(report.FinalizerStuck, only("shop/pool"), set("Strays", "delete"), stuck("shop/pool", "NodeClaim pool"))

	assert.Equal(t, karpenter, r.Causes[0].ServedBy)
	assert.True(t, c.Intact("NodePool.karpenter.sh/theirs") && c.Intact("PodDisruptionBudget.policy/shop/web") && c.Intact("EC2NodeClass.karpenter.k8s.aws/pool"))
}

func TestTheNetworkAndDNSAreKeptUnlessDeclaredAndThenGoLast(t *testing.T) {
	c := lease(t)
	const network, dns = ident.Release("kube-system/a-network"), ident.Release("kube-system/b-dns")
	c.InstallYAML(network, rig.Deployment("agent", rig.Pod{Image: "registry.invalid:5000/cilium/cilium:v1@sha256:0"}))
	c.InstallYAML(dns, rig.Deployment("dns", rig.Pod{Image: "coredns/coredns:1"}))
	c.InstallYAML("shop/own-dns", rig.Deployment("dns", rig.Pod{Image: "coredns/coredns:1"}))

	r := c.succeeds(all)
	assert.Equal(t, []ident.Release{"shop/own-dns"}, removed(r))
	assertNote(t, r.Notes, report.Kept, "Release "+string(network), "goes with the cluster")

	c.Install(app, "app", "stopAfter=500ms")
	c.succeeds(only(network, dns, app))
	c.AssertOrder(record(app, 1), "Deployment.apps/kube-system/dns", record(dns, 1), "Deployment.apps/kube-system/agent")
}

func TestExternalDNSOutlivesTheLastIngressByOneSync(t *testing.T) {
	c := lease(t)
	c.Install(lb, "load-balancer-controller")
	c.InstallYAML("dns/sync", rig.Deployment("sync", rig.Pod{Image: "external-dns:1", Container: "args: [--interval=2s]"}))
	c.InstallYAML("dns/upsert", rig.Deployment("upsert", rig.Pod{Image: "external-dns:1", Container: "args: [--interval, 1h, --policy=upsert-only]"}))
	c.Apply(rig.Ingress("dns/by-hand", slowly))

	r := c.succeeds(all)

	gone := c.When(rig.Gone, "Ingress.networking.k8s.io/dns/by-hand").Time
	assert.GreaterOrEqual(t, c.When(rig.Doomed, "Deployment.apps/dns/sync").Time.Sub(gone), 2*time.Second)
	assertNote(t, r.Notes, report.Warning, "Release dns/upsert", "never deletes DNS records")
}

func TestTheDriverOutlivesADrainThatDetachesAKeptVolume(t *testing.T) {
	c := lease(t)
	c.Install(karpenter, "karpenter")
	c.Install(csi, "csi-driver")
	c.InstallYAML("kube-system/dns", rig.Deployment("dns", rig.Pod{Image: "coredns:1", Spec: "nodeName: pool"}), budget("dns", "dns"))
	c.Apply(rig.Object("karpenter.sh/v1", "NodePool", "pool", ""), rig.Claim("default/kept"), rig.Claim("default/idle"),
		rig.Deployment("default/database", rig.Pod{Image: "database", Spec: "nodeName: pool, volumes: [{name: v, persistentVolumeClaim: {claimName: kept}}]"}))
	const attachment = "VolumeAttachment.storage.k8s.io/idle"
	c.Apply(rig.Object("storage.k8s.io/v1", "VolumeAttachment", "idle", "spec: {attacher: ebs.csi.aws.com, nodeName: pool, source: {persistentVolumeName: "+
		strings.TrimPrefix(c.volumeOf("PersistentVolumeClaim/default/idle"), "PersistentVolume/")+"}}", "finalizers: [external-attacher/ebs-csi-aws-com]"))

	r := c.succeeds(all, when(csi, "VolumeAttachment idle", func(*attempt) {
		c.Delete(attachment)
		c.Patch(attachment, unhold)
	}))

	c.AssertOrder("NodeClaim.karpenter.sh/pool", attachment, csiPods)
	assertNote(t, r.Notes, report.Changed, "PodDisruptionBudget kube-system/dns", "stalled the drain")
}

func TestOnlyANodePoolThatIsKeptExcusesItsInstances(t *testing.T) {
	c := lease(t)
	c.Apply(rig.CRD("NodePool.karpenter.sh", "Cluster"))
	c.Apply(rig.Object("karpenter.sh/v1", "NodePool", "by-hand", ""), rig.Object("karpenter.sh/v1", "NodePool", "pinned", "", keep))

	p := c.plan(all)

	assert.Equal(t, []string{"pinned"}, p.Cloud.HeldNodePools)
	assertNote(t, p.Notes, report.Warning, "NodePool by-hand", "leftovers")
}
