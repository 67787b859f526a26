package controllers

// harmless lists the controllers whose finalizers only tidy up inside the cluster. Most of them may read
// Secrets, so without an entry their objects would be kept as data.
//
// Checked against each project's source and chart, or the Prometheus operator's example manifests. For Knative, only
// the finalizer of a domain mapping was read in the source. That of a route is taken to follow the same pattern.
var harmless = []*Controller{
	{
		Name: "cert-manager", Images: []string{"cert-manager-controller"}, Charts: []string{"cert-manager"},
		Needs: []Need{{Kind: "Challenge.acme.cert-manager.io", Finalizer: "*acme.cert-manager.io*"}},
		Kinds: []KindEffect{{"*.cert-manager.io", Harmless}},
	},
	{
		Name: "keda", Images: []string{"kedacore/keda"}, Charts: []string{"keda"},
		Needs: []Need{{Kind: "*.keda.sh", Finalizer: "finalizer.keda.sh", Effect: Harmless}},
	},
	{
		Name: "external-secrets", Images: []string{"external-secrets/external-secrets"}, Charts: []string{"external-secrets"},
		Needs: []Need{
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
		Needs: []Need{{Finalizer: "*.opentelemetry.io/finalizer", Effect: Harmless}},
	},
	{
		Name: "prometheus-operator", Images: []string{"prometheus-operator/prometheus-operator"},
		Needs: []Need{{Finalizer: "monitoring.coreos.com/status-cleanup", Effect: Harmless}},
	},
	{
		Name: "kuberay", Images: []string{"kuberay/operator"}, Charts: []string{"kuberay-operator"},
		Needs: []Need{{Kind: "*.ray.io", Finalizer: "ray.io/*"}},
		Kinds: []KindEffect{{"*.ray.io", Harmless}},
	},
	{
		Name:  "knative-serving",
		Needs: []Need{{Finalizer: "routes.serving.knative.dev", Effect: Harmless}, {Finalizer: "domainmappings.serving.knative.dev", Effect: Harmless}},
		Kinds: []KindEffect{{"*.serving.knative.dev", Harmless}},
	},
	{
		// A runner set unregisters its runners from GitHub, which loses nothing. The controller removes the rest itself.
		Name: "actions-runner-controller", Images: []string{"gha-runner-scale-set-controller"}, Charts: []string{"gha-runner-scale-set-controller"},
		Needs: []Need{
			{Kind: "AutoscalingListener.actions.github.com", Finalizer: "*actions.github.com/*", Effect: Harmless, Follows: true},
			{Finalizer: "*actions.github.com/*", Effect: Harmless},
		},
	},
	{
		Name: "tailscale", Images: []string{"tailscale/k8s-operator"}, Charts: []string{"tailscale-operator"},
		Classes: []string{"tailscale.com/ts-ingress", "tailscale"},
		Needs:   []Need{{Finalizer: "tailscale.com/*", Effect: Harmless}},
	},
	{
		Name: "gpu-operator", Images: []string{"nvidia/gpu-operator"}, Charts: []string{"gpu-operator"},
		Needs: []Need{{Finalizer: "gpucluster.nvidia.com/dra-resourceclaim", Effect: Harmless}},
	},
}
