package controllers

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// harmless lists the controllers whose finalizers only tidy up inside the cluster.
// Without an entry, their undeclared objects would stay and the controller would be left running.
//
// Checked against each project's source and chart, or the Prometheus operator's example manifests. For Knative, only
// the finalizer of a domain mapping was read in the source. That of a route is taken to follow the same pattern.
var harmless = []*Controller{
	{
		Name: "cert-manager", Images: []string{"cert-manager-controller"}, Charts: []string{"cert-manager"},
		Cleanups: []Cleanup{{Kind: "Challenge.acme.cert-manager.io", Finalizer: "*acme.cert-manager.io*"}},
		Kinds:    []KindEffect{{"*.cert-manager.io", Harmless}},
	},
	{
		Name: "keda", Images: []string{"kedacore/keda"}, Charts: []string{"keda"},
		Cleanups: []Cleanup{{Kind: "*.keda.sh", Finalizer: "finalizer.keda.sh", Effect: Harmless}},
	},
	{
		Name: "external-secrets", Images: []string{"external-secrets/external-secrets"}, Charts: []string{"external-secrets"},
		Cleanups: []Cleanup{
			{Kind: "PushSecret.external-secrets.io", Finalizer: "pushsecret.externalsecrets.io/finalizer", Effect: Outside},
			{Finalizer: "secretstore.externalsecrets.io/finalizer", Effect: Harmless},
			{Finalizer: "generatorstate.externalsecrets.io/finalizer", Effect: Harmless},
			{Finalizer: "externalsecrets.external-secrets.io/ces-*", Effect: Harmless, Follows: true},
			{Finalizer: "externalsecrets.external-secrets.io/*", Effect: Harmless},
		},
		// A ClusterPushSecret has no finalizer, but the PushSecrets that it makes do.
		Kinds: []KindEffect{{"ClusterPushSecret.external-secrets.io", Stored}},
	},
	{
		Name: "opentelemetry-operator", Images: []string{"opentelemetry-operator"}, Charts: []string{"opentelemetry-operator"},
		Cleanups: []Cleanup{{Finalizer: "*.opentelemetry.io/finalizer", Effect: Harmless}},
	},
	{
		Name: "prometheus-operator", Images: []string{"prometheus-operator/prometheus-operator"},
		Cleanups: []Cleanup{{Finalizer: "monitoring.coreos.com/status-cleanup", Effect: Harmless}},
	},
	{
		Name: "kuberay", Images: []string{"kuberay/operator"}, Charts: []string{"kuberay-operator"},
		Cleanups: []Cleanup{{Kind: "*.ray.io", Finalizer: "ray.io/*"}},
		Kinds:    []KindEffect{{"*.ray.io", Harmless}},
	},
	{
		Name:     "knative-serving",
		Cleanups: []Cleanup{{Finalizer: "routes.serving.knative.dev", Effect: Harmless}, {Finalizer: "domainmappings.serving.knative.dev", Effect: Harmless}},
		Kinds:    []KindEffect{{"*.serving.knative.dev", Harmless}},
	},
	{
		// A runner set unregisters its runners from GitHub, which loses nothing. The controller removes the rest itself.
		Name: "actions-runner-controller", Images: []string{"gha-runner-scale-set-controller"}, Charts: []string{"gha-runner-scale-set-controller"},
		Cleanups: []Cleanup{
			{Kind: runnerListener.String(), Finalizer: "*actions.github.com/*", Effect: Harmless, Follows: true},
			{Finalizer: "*actions.github.com/*", Effect: Harmless},
		},
		Read: readListener,
	},
	{
		Name: "tailscale", Images: []string{"tailscale/k8s-operator"}, Charts: []string{"tailscale-operator"},
		Classes:  []string{"tailscale.com/ts-ingress", "tailscale"},
		Cleanups: []Cleanup{{Finalizer: "tailscale.com/*", Effect: Harmless}},
	},
	{
		// A bus is not finalized while a sensor or a source uses it.
		Name: "argo-events", Images: []string{"argoproj/argo-events"}, Charts: []string{"argo-events"},
		Cleanups: []Cleanup{
			{Kind: "Sensor.argoproj.io", Finalizer: "sensor-controller", Effect: Harmless},
			{Kind: "EventSource.argoproj.io", Finalizer: "eventsource-controller", Effect: Harmless},
			{Kind: "EventBus.argoproj.io", Finalizer: "eventbus-controller", Stage: 1, Effect: Outside, DeletesClaims: true},
		},
	},
	{
		Name: "gpu-operator", Images: []string{"nvidia/gpu-operator"}, Charts: []string{"gpu-operator"},
		Cleanups: []Cleanup{{Finalizer: "gpucluster.nvidia.com/dra-resourceclaim", Effect: Harmless}},
	},
}

var (
	runnerListener = ident.ParseKind("AutoscalingListener.actions.github.com")
	runnerSet      = ident.ParseKind("AutoscalingRunnerSet.actions.github.com")
)

// readListener finds a listener's runner set. That is in another namespace, so it cannot be an owner.
func readListener(o *object.Object, raw *object.Raw) {
	if o.Is(runnerListener) {
		spec := raw.Body().Map("spec")
		o.ManagedBy = runnerSet.Object(spec.Text("autoscalingRunnerSetNamespace"), spec.Text("autoscalingRunnerSetName"))
	}
}
