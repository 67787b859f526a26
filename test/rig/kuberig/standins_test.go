package kuberig

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// To show that a stand-in holds an object, these tests make one of its attempts themselves, and read why it fails.

func (f *Fixture) object(exact string) *unstructured.Unstructured {
	f.T.Helper()
	o, err := f.Get(f.T.Context(), exact)
	f.must(err)
	return o
}

func TestAGroupOfIngressesIsRebuiltBeforeAMemberGoes(t *testing.T) {
	const (
		listener, redirect = "Ingress.networking.k8s.io/default/listener", "Ingress.networking.k8s.io/default/redirect"
		binding            = "TargetGroupBinding.elbv2.k8s.aws/default/k8s-ingress-listener"
	)
	member := func(name, annotation string) string {
		return Object("networking.k8s.io/v1", "Ingress", "default/"+name, "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}",
			"finalizers: [group.ingress.k8s.aws/public]", "annotations: {alb.ingress.kubernetes.io/"+annotation+"}")
	}
	c := Lease(t)
	var removed atomic.Bool
	c.OnLoadBalancers(nil, func(context.Context, *unstructured.Unstructured) error {
		removed.Store(true)
		return nil
	})
	defer c.OnLoadBalancers(nil, nil)
	c.Install("kube-system/lb", "load-balancer-controller")
	c.Apply(member("listener", `listen-ports: '[{"HTTPS": 443}]'`), member("redirect", "ssl-redirect: '443'"))
	assert.Empty(t, c.object(binding).GetOwnerReferences())
	assert.Equal(t, map[string]string{"ingress.k8s.aws/stack": "public"}, c.object(binding).GetLabels())

	c.Delete(listener)
	assert.ErrorContains(t, c.rebuild(t.Context(), ingresses, c.object(listener)), "a listener that none declares")
	assert.False(t, removed.Load())

	c.Delete(redirect)
	c.When(Gone, redirect)
	assert.Less(t, c.When(Gone, binding).Revision, c.When(Gone, listener).Revision)
	assert.True(t, removed.Load())
}

func TestADrainWaitsForBudgetsAnnotationsAndVolumesUntilItsDeadline(t *testing.T) {
	const node, claim, budgeted, annotated = "Node/pool", "NodeClaim.karpenter.sh/pool", "Pod/default/budgeted", "Pod/default/annotated"
	pod := func(name string, metadata ...string) string {
		return Object("v1", "Pod", "default/"+name,
			"spec: {nodeSelector: {karpenter.sh/nodepool: pool}, terminationGracePeriodSeconds: 7200, containers: [{name: main, image: app}]}", metadata...)
	}
	c := Lease(t)
	setDeadline := func(in time.Duration) {
		c.Patch(claim, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, DrainDeadline, time.Now().Add(in).Format(time.RFC3339)))
	}
	c.Install("karpenter/karpenter", "karpenter")
	c.Install("karpenter/pool", "node-pool")
	c.Apply(pod("plain"), pod("budgeted", "labels: {app: budgeted}"), pod("annotated", "annotations: {karpenter.sh/do-not-disrupt: 'true'}"),
		Object("policy/v1", "PodDisruptionBudget", "default/budget", "spec: {minAvailable: 1, selector: {matchLabels: {app: budgeted}}}"),
		Object("storage.k8s.io/v1", "VolumeAttachment", "stale", "spec: {attacher: ebs.csi.aws.com, nodeName: pool, source: {persistentVolumeName: data}}"))
	c.Eventually("the pods and their budget", func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods("default").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=pool,status.phase=Running"})
		healthy, _, _ := unstructured.NestedInt64(c.object("PodDisruptionBudget.policy/default/budget").Object, "status", "currentHealthy")
		if err == nil && (len(pods.Items) < 3 || healthy < 1) {
			err = fmt.Errorf("%d pods run, and the budget counts %d", len(pods.Items), healthy)
		}
		return err
	})

	c.Delete(claim)
	c.When(Gone, "Pod/default/plain")
	assert.ErrorContains(t, c.terminateNode(t.Context(), c.object(node)), "disruption budget")
	assert.True(t, c.Intact(budgeted))
	assert.True(t, c.Intact(annotated))

	setDeadline(time.Hour) // less than the pods' grace period
	c.When(Gone, budgeted)
	c.When(Gone, annotated)
	assert.ErrorContains(t, c.terminateNode(t.Context(), c.object(node)), "stale is still attached")

	setDeadline(0)
	assert.Less(t, c.When(Gone, node).Revision, c.When(Gone, claim).Revision)
}

func TestASuspendedDeployerFinishesWhatItHasBegun(t *testing.T) {
	const apps, applied = "Kustomization.kustomize.toolkit.fluxcd.io/default/apps", "ConfigMap/default/applied"
	c := Lease(t)
	c.InstallYAML("flux-system/flux", CRD("Kustomization.kustomize.toolkit.fluxcd.io", "Namespaced"), Deployment("flux", Pod{Image: DeployerImage}))
	c.Apply(Kustomization("default/apps", ConfigMap("default/applied"), "annotations: {rig.test/apply-after: 1h}"))
	c.AwaitCondition(apps, "Reconciling")

	c.Patch(apps, `{"spec":{"suspend":true}}`)
	c.Delete(apps)
	require.False(t, c.Exists(applied))
	c.Patch(apps, `{"metadata":{"annotations":{"rig.test/apply-after":null}}}`)

	assert.Less(t, c.When(Created, applied).Revision, c.When(Gone, apps).Revision)
	assert.Equal(t, "apps", c.object(applied).GetLabels()["kustomize.toolkit.fluxcd.io/name"])
}
