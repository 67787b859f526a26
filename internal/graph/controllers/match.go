package controllers

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Demand is one reason why an object needs a controller in order to go.
type Demand struct {
	// Controller is nil for a finalizer that the table does not know.
	Controller *Controller
	Need       Need
	// Finalizer is the one that the object carries. It is empty if the kind alone makes the demand.
	Finalizer string
}

// Traits sums up what the table says about an object.
type Traits struct {
	// Demands lists the table's needs, and the object's other finalizers apart from Kubernetes' own.
	Demands []Demand
	// Finalized is set if the object carries a controller's finalizer.
	Finalized    bool
	Effect       Effect
	LoadBalancer bool
	Follows      bool
}

// platformFinalizers are served by Kubernetes or EKS themselves, or come and go with something else.
var platformFinalizers = []string{
	"orphan", "foregroundDeletion", "kubernetes", "kubernetes.io/*",
	"customresourcecleanup.apiextensions.k8s.io", "batch.kubernetes.io/job-tracking",
	"resource.kubernetes.io/delete-protection", "networking.k8s.io/service-cidr-finalizer", "networking.k8s.aws/*",
	"snapshot.storage.kubernetes.io/pvc-as-source-protection", "provisioner.storage.kubernetes.io/*",
	object.ProvisionerFinalizer, "external-attacher/*",
}

type traitsKey struct {
	kind       ident.Kind
	finalizers string
}

// knownTraits caches the walk through the table. A cluster has many objects, but few kinds and finalizers.
var knownTraits sync.Map

// TraitsOf looks an object up in the table.
func TraitsOf(o *object.Object) Traits {
	key := traitsKey{o.ID.Kind, strings.Join(o.Finalizers, " ")}
	cached, ok := knownTraits.Load(key)
	if !ok {
		cached, _ = knownTraits.LoadOrStore(key, lookUp(o.ID.Kind.String(), o.Finalizers))
	}
	t := cached.(Traits)
	t.LoadBalancer = t.LoadBalancer || o.TypeLoadBalancer
	for _, d := range t.Demands {
		t.Follows = t.Follows || slices.ContainsFunc(d.Need.FollowsIfLabelled, func(label string) bool { return o.Labels[label] != "" })
	}
	return t
}

func lookUp(kind string, finalizers []string) Traits {
	var t Traits
	// No finalizer is the first case: some kinds need their controller without one.
	for _, finalizer := range append([]string{""}, slices.Compact(slices.Sorted(slices.Values(finalizers)))...) {
		demand := demandFor(kind, finalizer)
		ordinary := finalizer == "" || Platform(finalizer)
		if ordinary && demand.Controller == nil {
			continue
		}
		t.Demands = append(t.Demands, demand)
		t.Finalized = t.Finalized || finalizer != ""
		t.Effect = max(t.Effect, demand.Need.Effect)
		t.LoadBalancer = t.LoadBalancer || demand.Need.LoadBalancer
		t.Follows = t.Follows || demand.Need.Follows
	}
	// A harmless finalizer says nothing about an unknown one beside it.
	if t.Effect == Harmless && slices.ContainsFunc(t.Demands, func(d Demand) bool { return d.Controller == nil }) {
		t.Effect = Unknown
	}
	if effect := effectOfKind(kind); effect != Outside || t.Finalized {
		t.Effect = max(t.Effect, effect)
	}
	return t
}

func demandFor(kind, finalizer string) Demand {
	for _, c := range Table {
		for _, need := range c.Needs {
			if matches(cmp.Or(need.Kind, "*"), kind) && matches(need.Finalizer, finalizer) {
				return Demand{c, need, finalizer}
			}
		}
	}
	return Demand{Finalizer: finalizer}
}

func effectOfKind(kind string) Effect {
	for _, c := range Table {
		for _, entry := range c.Kinds {
			if matches(entry.Kind, kind) {
				return entry.Effect
			}
		}
	}
	return Unknown
}

// Stores reports whether every object of a kind stands for a volume, a snapshot or a backup.
func Stores(kind ident.Kind) bool { return lookUp(kind.String(), nil).Effect == Stored }

// Platform reports whether Kubernetes or EKS itself removes a finalizer.
func Platform(finalizer string) bool { return matchesAny(platformFinalizers, finalizer) }

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, text) })
}

func matches(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	// A finalizer has no spaces, and path.Match would stop a "*" at a slash.
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(text, "/", " "))
	return ok
}

// RunsDriver reports whether the controller runs a CSI driver.
func (c *Controller) RunsDriver(driver string) bool { return matchesAny(c.Drivers, driver) }

// Recognise lists the known controllers that a workload runs, by its images or by the name of its chart.
// The image's registry, tag and digest do not matter.
func Recognise(workload *object.Object, chart string) []*Controller {
	var found []*Controller
	for _, image := range workload.Pod.Images {
		repository := Repository(image)
		for _, c := range Table {
			if cmp.Or(c.Namespace, workload.ID.Namespace) != workload.ID.Namespace || slices.Contains(found, c) {
				continue
			}
			if slices.Contains(c.Charts, chart) || slices.ContainsFunc(c.Images, func(end string) bool { return endsInPath(repository, end) }) {
				found = append(found, c)
			}
		}
	}
	return found
}

// Repository is an image without its tag and its digest.
func Repository(image string) string {
	repository, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		return repository[:colon]
	}
	return repository
}

func endsInPath(repository, end string) bool {
	rest, ok := strings.CutSuffix(repository, end)
	if !ok {
		return false
	}
	return rest == "" || strings.HasSuffix(rest, "/")
}
