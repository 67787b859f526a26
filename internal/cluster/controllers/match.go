package controllers

import (
	"path"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Demand is one reason why an object needs a controller in order to go.
type Demand struct {
	// Controller is nil for a finalizer that the table does not know.
	Controller *Controller
	Need       Need
	// Finalizer is the one that the object carries. It is empty if the kind alone makes the demand.
	Finalizer string
}

// Demands lists what an object needs: the table's entries, and its other finalizers but for the platform's.
func Demands(o *kube.Object) []Demand {
	var demands []Demand
	for _, c := range Table {
		for _, need := range c.Needs {
			if !need.Covers(o.ID.Kind) {
				continue
			}
			if need.Finalizer == "" {
				demands = append(demands, Demand{Controller: c, Need: need})
			} else if i := slices.IndexFunc(o.Finalizers, func(f string) bool { return matches(need.Finalizer, f) }); i >= 0 {
				demands = append(demands, Demand{c, need, o.Finalizers[i]})
			}
		}
	}
	for _, finalizer := range o.Finalizers {
		placed := slices.ContainsFunc(demands, func(d Demand) bool { return d.Finalizer == finalizer || matches(d.Need.Finalizer, finalizer) })
		if !placed && !Platform(finalizer) {
			demands = append(demands, Demand{Finalizer: finalizer})
		}
	}
	return demands
}

// Covers reports whether the need applies to a kind.
func (n Need) Covers(kind ident.Kind) bool {
	return n.Kind == kind || n.Kind.Kind == "" && (n.Kind.Group == "" || n.Kind.Group == kind.Group)
}

// Platform reports whether a finalizer needs no Helm release.
func Platform(finalizer string) bool {
	return slices.ContainsFunc(platformFinalizers, func(pattern string) bool { return matches(pattern, finalizer) })
}

func matches(pattern, finalizer string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == finalizer
	}
	// A finalizer has no spaces, and path.Match would stop a "*" at a slash.
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(finalizer, "/", " "))
	return ok
}

// Traits sums up what the table says about an object.
type Traits struct {
	Stage              int
	Data, LoadBalancer bool
	Follows            bool
}

// TraitsOf combines the object's demands.
func TraitsOf(o *kube.Object) Traits {
	t := Traits{Stage: classStages[o.ID.Kind]}
	for _, d := range Demands(o) {
		t.Stage = max(t.Stage, d.Need.Stage)
		t.Data = t.Data || d.Need.Data
		t.LoadBalancer = t.LoadBalancer || d.Need.LoadBalancer
		t.Follows = t.Follows || d.Need.Follows ||
			slices.ContainsFunc(d.Need.FollowsIfLabelled, func(label string) bool { return o.Labels[label] != "" })
	}
	return t
}

// Runs reports whether any of the images is this controller's, whatever its registry, tag or digest.
func (c *Controller) Runs(images []string) bool {
	for _, image := range images {
		repository, _, _ := strings.Cut(image, "@")
		if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
			repository = repository[:colon]
		}
		if slices.ContainsFunc(c.Images, func(end string) bool { return strings.HasSuffix("/"+repository, "/"+end) }) {
			return true
		}
	}
	return false
}

// Recognise lists the known controllers that a release runs, whatever it is named. A chart that runs
// nothing, as one of CRDs alone, is no controller.
func Recognise(id ident.Release, chart string, images []string) []*Controller {
	var found []*Controller
	for _, c := range Table {
		if len(images) > 0 && (c.Namespace == "" || c.Namespace == id.Namespace()) && (c.Runs(images) || slices.Contains(c.Charts, chart)) {
			found = append(found, c)
		}
	}
	return found
}
