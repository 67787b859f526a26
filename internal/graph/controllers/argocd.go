package controllers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const (
	argoCascade = "resources-finalizer.argocd.argoproj.io"
	// argoFinalizers matches that one, and those for which Argo CD runs a chart's pre-delete and post-delete hooks.
	argoFinalizers = "*-finalizer.argocd.argoproj.io*"
)

var (
	argoApplication    = ident.ParseKind("Application.argoproj.io")
	argoApplicationSet = ident.ParseKind("ApplicationSet.argoproj.io")
)

// Checked against Argo CD's source and chart.
var argoCD = &Controller{
	Name: "argo-cd", Images: []string{"argoproj/argocd"}, Charts: []string{"argo-cd"}, External: true,
	Cleanups: []Cleanup{
		{Kind: argoApplication.String(), Finalizer: argoFinalizers, Effect: Harmless},
		{Kind: argoApplicationSet.String(), Finalizer: argoCascade, Effect: Harmless},
		{Kind: "AppProject.argoproj.io", Finalizer: argoCascade, Stage: 1, Effect: Harmless},
		// It holds a hook until a sync has read the result. Users report that it stays for good if the Application goes in mid-sync.
		{Finalizer: "argocd.argoproj.io/hook-finalizer", Effect: Harmless, Idle: true},
	},
	Deployers: []Deployer{
		{
			Kind: argoApplication, Marks: argoNames, MarkOn: argoTracked, OwnMarkOn: argoOwnMark,
			Note: "deleted without its cascade finalizer or its delete hooks, so what it deployed was left in place",
			Detach: func(o *object.Object) object.Body {
				patch := object.InSpec("syncPolicy", map[string]any{"automated": nil})
				patch["metadata"] = map[string]any{"finalizers": lists.Except(o.Finalizers, argoCascades)}
				return patch
			},
		},
		{Kind: argoApplicationSet, Marks: uidMark, MarkOn: argoGenerator, Orphan: true, Note: "deleted without deleting its Applications"},
	},
	Read: func(o *object.Object, raw *object.Raw) {
		if o.Is(argoApplication) {
			b := raw.Body()
			automated := b.Map("spec", "syncPolicy", "automated")
			o.Idle = automated == nil || automated.Field("enabled") == false
			o.Detached = !slices.ContainsFunc(o.Finalizers, argoCascades)
			destination := cmp.Or(b.Text("spec", "destination", "server"), b.Text("spec", "destination", "name"))
			o.Remote = !slices.Contains([]string{"", "https://kubernetes.default.svc", "in-cluster"}, destination)
			o.Inventory = argoResources(b)
		}
	},
}

func argoCascades(finalizer string) bool { return matches(argoFinalizers, finalizer) }

// argoResources lists what an Application has deployed. Unlike its label, that needs no knowledge of Argo CD's settings.
func argoResources(b object.Body) (ids []ident.Object) {
	for _, r := range b.Maps("status", "resources") {
		ids = append(ids, ident.Kind{Group: r.Text("group"), Kind: r.Text("kind")}.Object(r.Text("namespace"), r.Text("name")))
	}
	return ids
}

// argoNames gives both forms of an Application's name. Argo CD uses the second outside its own namespace.
func argoNames(application *object.Object) []string {
	return []string{application.ID.Name, application.ID.Namespace + "_" + application.ID.Name}
}

// argoTracked falls back on the label that Argo CD used by default before version 3. Most charts set it too.
func argoTracked(child *object.Object) string {
	return cmp.Or(argoOwnMark(child), child.Labels["app.kubernetes.io/instance"])
}

func argoOwnMark(child *object.Object) string {
	tracked, _, _ := strings.Cut(child.Annotations["argocd.argoproj.io/tracking-id"], ":")
	return cmp.Or(tracked, child.Labels["argocd.argoproj.io/instance"])
}

func argoGenerator(child *object.Object) string {
	for _, owner := range child.Owners {
		if owner.ID.Kind == argoApplicationSet {
			return string(owner.UID)
		}
	}
	return ""
}
