package controllers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const fluxFinalizer = "finalizers.fluxcd.io"

var (
	fluxCharts        = []string{"flux2"}
	fluxHelmRelease   = ident.ParseKind("HelmRelease.helm.toolkit.fluxcd.io")
	fluxKustomization = ident.ParseKind("Kustomization.kustomize.toolkit.fluxcd.io")
)

// Checked against the source of the Helm and Kustomize controllers, and the flux2 chart. A test compares it with helm-controller/api.
var flux = []*Controller{
	{
		Name: "flux-helm", Images: []string{"fluxcd/helm-controller"}, Charts: fluxCharts, Read: readFlux,
		Cleanups:  []Cleanup{{Kind: "*.helm.toolkit.fluxcd.io", Finalizer: fluxFinalizer, Effect: Harmless}},
		Deployers: []Deployer{fluxDeployer(fluxHelmRelease, "suspended and deleted, so Flux uninstalled nothing")},
	},
	{
		Name: "flux-kustomize", Images: []string{"fluxcd/kustomize-controller"}, Charts: fluxCharts,
		// Neither a suspend nor a delete interrupts a Kustomization's health check, which can last its whole interval.
		Cleanups:  []Cleanup{{Kind: "*.kustomize.toolkit.fluxcd.io", Finalizer: fluxFinalizer, Effect: Harmless, Idle: true}},
		Deployers: []Deployer{fluxDeployer(fluxKustomization, "suspended and deleted, so Flux pruned nothing")},
	},
	fluxController("source", "fluxcd/source-controller"),
	fluxController("notification", "fluxcd/notification-controller"),
	fluxController("image", "fluxcd/image-reflector-controller", "fluxcd/image-automation-controller"),
}

// fluxController is one of those that deploy nothing. All use the same finalizer, so the API group tells them apart.
func fluxController(api string, images ...string) *Controller {
	return &Controller{
		Name: "flux-" + api, Images: images, Charts: fluxCharts,
		Cleanups: []Cleanup{{Kind: "*." + api + ".toolkit.fluxcd.io", Finalizer: fluxFinalizer, Effect: Harmless}},
	}
}

func readFlux(o *object.Object, raw *object.Raw) {
	if o.Is(fluxHelmRelease, fluxKustomization) {
		b := raw.Body()
		o.Detached = b.Field("spec", "suspend") == true
		o.Idle, o.Installs = o.Detached, fluxRelease(o.ID, b)
	}
}

func fluxDeployer(kind ident.Kind, note string) Deployer {
	nameLabel, namespaceLabel := kind.Group+"/name", kind.Group+"/namespace"
	return Deployer{
		Kind: kind, Note: note,
		Detach: func(*object.Object) object.Body { return object.InSpec("suspend", true) },
		Marks:  func(parent *object.Object) []string { return []string{parent.ID.Path()} },
		MarkOn: func(child *object.Object) string {
			return path.Join(child.Labels[namespaceLabel], child.Labels[nameLabel])
		},
	}
}

// fluxRelease names the release that a HelmRelease installs in this cluster, if any.
func fluxRelease(id ident.Object, b object.Body) ident.Release {
	if id.Kind != fluxHelmRelease || b.Map("spec", "kubeConfig") != nil {
		return ""
	}
	name := id.Name
	if target := b.Text("spec", "targetNamespace"); target != "" {
		name = target + "-" + name
	}
	name = cmp.Or(b.Text("spec", "releaseName"), name)
	if helmLimit := 53; len(name) > helmLimit {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%.40s-%x", name, sum[:6])
	}
	return ident.NewRelease(cmp.Or(b.Text("spec", "storageNamespace"), id.Namespace), name)
}

// DeployedFromGit names the Flux Kustomization that applied an object, if one did.
func DeployedFromGit(o *object.Object) string { return o.Labels[fluxKustomization.Group+"/name"] }
