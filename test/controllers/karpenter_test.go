//go:build controllers

package controllers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

func budget(app, limit string, metadata ...string) string {
	return kuberig.Object("policy/v1", "PodDisruptionBudget", "addons/"+app,
		fmt.Sprintf("spec: {%s, selector: {matchLabels: {app: %s}}}", limit, app), metadata...)
}

func daemonSet(name, spec string) string {
	deployment := kuberig.Deployment(name, kuberig.Pod{Image: "registry.invalid/agent", Spec: spec})
	return strings.Replace(deployment, "kind: Deployment", "kind: DaemonSet", 1)
}

// awaitPodsOnKarpenter waits until so many pods of a namespace run on Karpenter's nodes.
func (w *world) awaitPodsOnKarpenter(namespace string, want int) {
	w.t.Helper()
	w.Eventually("pods on Karpenter's nodes", func(ctx context.Context) error {
		pods, err := w.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName!=" + kuberig.NodeName})
		if err == nil && len(pods.Items) != want {
			err = fmt.Errorf("there are %d, not %d", len(pods.Items), want)
		}
		return err
	})
	require.NotEmpty(w.t, w.named("NodeClaim.karpenter.sh/"))
}

// The namespace addons holds what no release does, as EKS's add-ons are. So its pods are still there when the drain begins.
func TestKarpentersNodesGoDespiteBudgetsAnnotationsAndDaemonSets(t *testing.T) {
	withCluster(t, func(w *world) {
		w.installKarpenter()
		w.InstallYAML(store, web("store", onKarpenter), daemonSet("logs", ""))
		w.Apply(kuberig.Namespace("addons"),
			kuberig.Deployment("addons/dns", kuberig.Pod{Image: "registry.invalid/dns", Spec: onKarpenter}), budget("dns", "maxUnavailable: 0"),
			kuberig.Deployment("addons/training", kuberig.Pod{Image: "registry.invalid/training", Spec: onKarpenter, Annotations: "karpenter.sh/do-not-disrupt: 'true'"}),
			daemonSet("addons/drained", onKarpenter), daemonSet("addons/tolerant", onKarpenter+", tolerations: [{operator: Exists}]"))
		w.awaitPodsOnKarpenter("addons", 4)

		w.tearDown("--all")

		require.Empty(t, w.named("Node"), "no Node, NodeClaim or NodePool may outlast the teardown")
		w.requireEmptyCluster("/addons/")
	})
}

// EKS gives its add-ons such a budget. Once the NodePool has gone, the first pod to be evicted has nowhere to start,
// so the second can never be evicted.
func TestKarpentersNodesGoDespiteTheBudgetOfAnAddOn(t *testing.T) {
	const byEKS = "labels: {app.kubernetes.io/managed-by: EKS}"
	withCluster(t, func(w *world) {
		w.installKarpenter()
		driver := kuberig.Deployment("addons/ebs-csi-controller", kuberig.Pod{Image: "registry.invalid/eks/" + kuberig.CSIImage, Spec: onKarpenter}, byEKS)
		w.Apply(kuberig.Namespace("addons"), strings.Replace(driver, "spec: {", "spec: {replicas: 2, ", 1),
			budget("ebs-csi-controller", "maxUnavailable: 1", byEKS))
		w.awaitPodsOnKarpenter("addons", 2)

		w.tearDown("--all")

		require.Empty(t, w.named("Node"), "no Node, NodeClaim or NodePool may outlast the teardown")
		w.requireEmptyCluster("/addons/")
	})
}
