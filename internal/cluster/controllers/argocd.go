package controllers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

const argoCascade = "resources-finalizer.argocd.argoproj.io"

var argoApplication = ident.ParseKind("Application.argoproj.io")

var argoCD = &Controller{
	Name: "argo-cd", Images: []string{"argoproj/argocd"}, Charts: []string{"argo-cd"}, External: true,
	Needs: []Need{
		{Kind: argoApplication.String(), Finalizer: "*-finalizer.argocd.argoproj.io*", Effect: Harmless},
		{Kind: "ApplicationSet.argoproj.io", Finalizer: argoCascade, Effect: Harmless},
		{Kind: "AppProject.argoproj.io", Finalizer: argoCascade, Stage: 1, Effect: Harmless},
	},
	Deployers: []Deployer{
		{
			Kind: argoApplication, Deploys: argoTracks,
			Note: "deleted without its cascade finalizer, so what it deployed was left in place",
			Detach: func(o *object.Object) object.Body {
				return object.Body{"metadata": map[string]any{"finalizers": slices.DeleteFunc(slices.Clone(o.Finalizers), argoCascades)}}
			},
		},
		{Kind: ident.ParseKind("ApplicationSet.argoproj.io"), Deploys: ownedBy, Orphan: true, Note: "deleted without deleting its Applications"},
	},
	Read: func(o *object.Object, _ object.Body) {
		if o.Is(argoApplication) {
			o.Detached = !slices.ContainsFunc(o.Finalizers, argoCascades)
		}
	},
}

func argoCascades(finalizer string) bool { return strings.HasPrefix(finalizer, argoCascade) }

func argoTracks(application, child *object.Object) bool {
	tracked, _, _ := strings.Cut(child.Annotations["argocd.argoproj.io/tracking-id"], ":")
	tracked = cmp.Or(tracked, child.Labels["argocd.argoproj.io/instance"], child.Labels["app.kubernetes.io/instance"])
	if namespace, name, qualified := strings.Cut(tracked, "_"); qualified {
		return namespace == application.ID.Namespace && name == application.ID.Name
	}
	return tracked == application.ID.Name
}
