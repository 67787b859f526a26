//go:build controllers

package controllers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// The controllers' releases.
const (
	balancer  ident.Release = "kube-system/aws-load-balancer-controller"
	karpenter ident.Release = "kube-system/karpenter"
	flux      ident.Release = "flux-system/flux"
)

var (
	targetGroupBindings = kuberig.Resource("elbv2.k8s.aws", "v1beta1", "targetgroupbindings")
	everything          metav1.ListOptions
)

// installLoadBalancerController installs its own chart, and waits until the API server reaches its webhook.
func (w *world) installLoadBalancerController(set ...string) {
	w.t.Helper()
	w.Install(balancer, w.built("aws-load-balancer-controller"), append(set,
		// With these it asks no metadata service.
		"clusterName="+clusterName, "region="+awsrig.Region, "vpcId="+w.vpc(),
		// The emulator does not have these services.
		"enableShield=false", "enableWaf=false", "enableWafv2=false",
		// Pods share the test's ports, so a second replica could not listen.
		"replicaCount=1")...)
	probe := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	w.Eventually("the controller's webhook", func(ctx context.Context) error {
		_, err := w.Client.CoreV1().Services("default").Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

// applyGatewayAPI adds its CRDs by hand, as users do. The load balancer controller looks for them only when it starts.
func (w *world) applyGatewayAPI() {
	w.t.Helper()
	var definitions []string
	for _, plural := range []string{"gatewayclasses", "gateways", "httproutes", "grpcroutes", "referencegrants"} {
		definitions = append(definitions, w.read(w.built("gateway-api/gateway.networking.k8s.io_"+plural+".yaml")))
	}
	w.Apply(definitions...)
}

// installKarpenter installs its own chart, and a second release with the NodePool "default".
func (w *world) installKarpenter() {
	w.t.Helper()
	w.Install(karpenter, w.built("karpenter"), "controller.image.repository=registry.invalid/"+kuberig.KarpenterImage, "controller.image.tag=kwok",
		"settings.featureGates.staticCapacity=false", "settings.featureGates.capacityBuffer=false",
		"controller.metrics.port=8082") // the load balancer controller has 8080
	w.InstallYAML("kube-system/node-pool",
		kuberig.Object("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", "default", ""),
		kuberig.Object("karpenter.sh/v1", "NodePool", "default", `spec:
  disruption: {consolidateAfter: Never}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]`))
}

// installFlux installs our chart for it, with the CRDs of its modules and any further documents.
func (w *world) installFlux(documents ...string) {
	w.t.Helper()
	chart := w.t.TempDir()
	require.NoError(w.t, os.CopyFS(chart, os.DirFS("../../testdata/charts/flux")))
	require.NoError(w.t, os.CopyFS(filepath.Join(chart, "definitions"), os.DirFS(w.built("flux"))))
	require.NoError(w.t, os.WriteFile(filepath.Join(chart, "templates", "more.yaml"), []byte(kuberig.Stream(documents...)), 0o600))
	w.Install(flux, chart)
}

func (w *world) read(path string) string {
	w.t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(w.t, err)
	return string(text)
}

// onKarpenter is the part of a pod's spec that puts it on a node of the NodePool.
const onKarpenter = "nodeSelector: {" + kuberig.NodePoolLabel + ": default}"

// web writes a Deployment and its Service. Spec is further YAML for its pod.
func web(name, spec string) string {
	return kuberig.Stream(kuberig.Deployment(name, kuberig.Pod{Image: "registry.invalid/web", Spec: spec}),
		kuberig.Object("v1", "Service", name, fmt.Sprintf("spec: {type: NodePort, selector: {app: %s}, ports: [{port: 80}]}", name)))
}

// ingress writes an Ingress for the Service of the same name. Annotations are given without the controller's prefix.
func ingress(name, class string, annotations ...string) string {
	var prefixed string
	for _, annotation := range annotations {
		prefixed += "alb.ingress.kubernetes.io/" + annotation + ", "
	}
	return kuberig.Object("networking.k8s.io/v1", "Ingress", name, fmt.Sprintf(`spec:
  ingressClassName: %[2]s
  rules: [{http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: %[1]s, port: {number: 80}}}}]}}]`, name, class),
		"annotations: {"+prefixed+"}")
}
