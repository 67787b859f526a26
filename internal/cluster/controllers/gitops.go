package controllers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

const (
	fluxFinalizer = "finalizers.fluxcd.io"
	argoCascade   = "resources-finalizer.argocd.argoproj.io"
)

// HelmRelease is Flux's, the one GitOps object that stands for a single release.
var HelmRelease = kind("HelmRelease.helm.toolkit.fluxcd.io")

var (
	fluxKustomization  = kind("Kustomization.kustomize.toolkit.fluxcd.io")
	argoApplication    = kind("Application.argoproj.io")
	argoApplicationSet = kind("ApplicationSet.argoproj.io")
)

// Detachment is a GitOps tool's own way to delete an object without deleting what it deployed.
type Detachment struct {
	// Suspend sets spec.suspend first.
	Suspend bool
	// Drop lists the finalizers to remove first.
	Drop []string
	// Orphan keeps the garbage collector off the objects it owns.
	Orphan bool
	// Note is for the report.
	Note string
}

// GitOps lists the kinds that would re-create what is deleted, or delete it in no order.
var GitOps = map[ident.Kind]Detachment{
	HelmRelease:       {Suspend: true, Note: "suspended and deleted, so Flux uninstalled nothing"},
	fluxKustomization: {Suspend: true, Note: "suspended and deleted, so Flux pruned nothing"},
	argoApplication: {
		Drop: []string{argoCascade, argoCascade + "/foreground", argoCascade + "/background"},
		Note: "deleted without its cascade finalizer, so what it deployed was left in place",
	},
	argoApplicationSet: {Orphan: true, Note: "deleted without deleting its Applications"},
}

// Deploys reports whether one GitOps object would re-create another.
func Deploys(parent, child *kube.Object) bool {
	if parent.UID == child.UID {
		return false
	}
	switch parent.ID.Kind {
	case HelmRelease, fluxKustomization:
		prefix := parent.ID.Kind.Group
		return child.Labels[prefix+"/name"] == parent.ID.Name && child.Labels[prefix+"/namespace"] == parent.ID.Namespace
	case argoApplication:
		tracked, _, _ := strings.Cut(child.Annotations["argocd.argoproj.io/tracking-id"], ":")
		tracked = cmp.Or(tracked, child.Labels["argocd.argoproj.io/instance"], child.Labels["app.kubernetes.io/instance"])
		return tracked == parent.ID.Name || tracked == parent.ID.Namespace+"_"+parent.ID.Name
	}
	for _, owner := range child.Owners {
		if owner.UID == parent.UID {
			return true
		}
	}
	return false
}

// FluxRelease names the release that a HelmRelease, read in full, installs in this cluster, if any.
func FluxRelease(o *kube.Object) ident.Release {
	if o.Map("spec", "kubeConfig") != nil {
		return ""
	}
	name := o.ID.Name
	if target := o.Text("spec", "targetNamespace"); target != "" {
		name = target + "-" + name
	}
	name = cmp.Or(o.Text("spec", "releaseName"), name)
	if helmLimit := 53; len(name) > helmLimit {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%.40s-%x", name, sum[:6])
	}
	return ident.NewRelease(cmp.Or(o.Text("spec", "storageNamespace"), o.ID.Namespace), name)
}
