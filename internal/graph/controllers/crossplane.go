package controllers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const compositeFinalizer = "composite.apiextensions.crossplane.io"

var (
	crossplaneReleases = []ident.Kind{ident.ParseKind("Release.helm.crossplane.io"), ident.ParseKind("Release.helm.m.crossplane.io")}
	crossplaneObjects  = []ident.Kind{ident.ParseKind("Object.kubernetes.crossplane.io"), ident.ParseKind("Object.kubernetes.m.crossplane.io")}
)

// Checked against the source of Crossplane, its runtime and its Helm and Kubernetes providers, and its chart.
var crossplane = &Controller{
	Name: "crossplane", Images: []string{"crossplane/crossplane"}, Charts: []string{"crossplane"},
	Cleanups: []Cleanup{
		{Finalizer: "finalizer.apiextensions.crossplane.io", Effect: Outside},
		{Finalizer: compositeFinalizer, Effect: Outside},
		{Finalizer: "usage.apiextensions.crossplane.io", Effect: Outside},
		{Finalizer: "finalizer.managedresource.crossplane.io", Effect: Outside, Delegated: true},
		{Finalizer: "finalizer.providerconfigusage.crossplane.io", Effect: Outside, Follows: true},
		{Finalizer: "in-use.crossplane.io", Stage: 1, Effect: Outside},
		// Deleting a definition or a package deletes the CRDs that it made, and so the resources.
		{Finalizer: "defined.apiextensions.crossplane.io", Stage: 1, Effect: Outside},
		{Finalizer: "offered.apiextensions.crossplane.io", Stage: 1, Effect: Outside},
		{Finalizer: "revision.pkg.crossplane.io", Stage: 2, Effect: Outside},
		{Kind: "Provider.pkg.crossplane.io", Stage: 2, Effect: Outside},
		{Kind: "Configuration.pkg.crossplane.io", Stage: 2, Effect: Outside},
		// The Lock is Crossplane's own list of packages. It is made again whenever it is missing.
		{Finalizer: "lock.pkg.crossplane.io", Stage: 2, Effect: Harmless, Follows: true},
	},
	Deployers: crossplaneDeployers(),
	Read:      readCrossplane,
}

func crossplaneDeployers() (deployers []Deployer) {
	for _, kind := range slices.Concat(crossplaneReleases, crossplaneObjects) {
		deployers = append(deployers, Deployer{
			Kind:  kind,
			Pause: Annotation{"crossplane.io/paused", "true"},
			Note:  "set to observe only and deleted, so Crossplane removed nothing",
			Marks: func(parent *object.Object) []string {
				// A manifest may give a namespace for a kind at cluster scope.
				return []string{parent.Creates.Exact(), parent.Creates.Kind.Object("", parent.Creates.Name).Exact()}
			},
			MarkOn: func(child *object.Object) string { return child.ID.Exact() },
			Detach: func(*object.Object) object.Body {
				// A paused resource never finishes deleting, so a pause by an earlier attempt is lifted.
				return object.Body{
					"metadata": map[string]any{"annotations": map[string]any{"crossplane.io/paused": nil}},
					"spec":     map[string]any{"managementPolicies": []any{"Observe"}},
				}
			},
		})
	}
	return deployers
}

// inProviderGroup reports whether a kind belongs to the Helm or the Kubernetes provider.
func inProviderGroup(kind ident.Kind) bool {
	sameGroup := func(k ident.Kind) bool { return k.Group == kind.Group }
	return slices.ContainsFunc(crossplaneReleases, sameGroup) || slices.ContainsFunc(crossplaneObjects, sameGroup)
}

func readCrossplane(o *object.Object, raw *object.Raw) {
	isComposite := slices.Contains(o.Finalizers, compositeFinalizer)
	if !isComposite && !inProviderGroup(o.ID.Kind) {
		return
	}
	b := raw.Body()
	if claim := b.Map("spec", "claimRef"); claim != nil && isComposite {
		o.ManagedBy = object.KindOf(claim.Text("apiVersion"), claim.Text("kind")).Object(claim.Text("namespace"), claim.Text("name"))
	}
	switch {
	case strings.HasSuffix(o.ID.Kind.Kind, "ProviderConfig") && inProviderGroup(o.ID.Kind):
		o.Remote = !slices.Contains([]string{"", "InjectedIdentity"}, b.Text("spec", "credentials", "source"))
		return
	case o.Is(crossplaneReleases...):
		namespace := cmp.Or(b.Text("spec", "forProvider", "namespace"), o.ID.Namespace)
		o.Installs = ident.NewRelease(namespace, cmp.Or(o.Annotations["crossplane.io/external-name"], o.ID.Name))
	case o.Is(crossplaneObjects...):
		manifest := b.Map("spec", "forProvider", "manifest")
		kind := object.KindOf(manifest.Text("apiVersion"), manifest.Text("kind"))
		o.Creates = kind.Object(cmp.Or(manifest.Text("metadata", "namespace"), o.ID.Namespace), cmp.Or(manifest.Text("metadata", "name"), o.ID.Name))
	default:
		return
	}
	o.Detached = slices.Equal(b.Texts("spec", "managementPolicies"), []string{"Observe"})
	o.Idle = o.Detached
}
