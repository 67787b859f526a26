package controllers

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Match is one piece of work that a controller has to do before an object can go.
type Match struct {
	// Controller is nil for a finalizer that the table does not know.
	Controller *Controller
	// Finalizer is the one that the object carries. It is empty if the kind alone calls for the work.
	Finalizer       string
	Stage           int
	Delegated, Idle bool
}

// RemovableInAWS reports whether the teardown can do this work itself, by deleting load balancers or instances in AWS.
func (m Match) RemovableInAWS() bool {
	isAccelerator := strings.HasPrefix(m.Finalizer, "aga.k8s.aws/")
	return m.Controller == Karpenter || m.Controller == awsLoadBalancerController && !isAccelerator
}

// Profile sums up what the table says about an object.
type Profile struct {
	// Cleanups has a match for each of the table's cleanups, and for each other finalizer that is not Kubernetes' own.
	Cleanups []Match
	// Finalized is set if the object carries a controller's finalizer, and Unknown if the table lacks one of those.
	Finalized, Unknown bool
	Effect             Effect
	LoadBalancer       bool
	DeletesClaims      bool
	Follows            bool
}

// By reports whether a known controller has to clean up after the object.
func (p Profile) By(c *Controller) bool {
	return slices.ContainsFunc(p.Cleanups, func(m Match) bool { return m.Controller == c })
}

// IsStaged reports whether the object is past the first stage of a known controller, as a ProviderConfig is.
func (p Profile) IsStaged() bool {
	return slices.ContainsFunc(p.Cleanups, func(m Match) bool { return m.Stage > 0 })
}

// IsData reports whether deleting the object is known to be a loss, and no other object decides whether it goes.
func (p Profile) IsData() bool { return p.Effect.DestroysData() && !p.Follows }

// platformFinalizers are served by Kubernetes or EKS themselves, or come and go with something else.
var platformFinalizers = []string{
	"orphan", "foregroundDeletion", "kubernetes", "kubernetes.io/*",
	"customresourcecleanup.apiextensions.k8s.io", "batch.kubernetes.io/job-tracking",
	"resource.kubernetes.io/delete-protection", "networking.k8s.io/service-cidr-finalizer", "networking.k8s.aws/*",
	"snapshot.storage.kubernetes.io/pvc-as-source-protection", "provisioner.storage.kubernetes.io/*",
	object.ProvisionerFinalizer, "external-attacher/*",
}

type profileKey struct {
	kind       ident.Kind
	finalizers string
}

// profiles caches the walk through the table. A cluster has many objects, but few kinds and finalizers.
var profiles sync.Map

// ProfileOf looks an object up in the table.
func ProfileOf(o *object.Object) Profile {
	key := profileKey{o.ID.Kind, strings.Join(o.Finalizers, " ")}
	cached, ok := profiles.Load(key)
	if !ok {
		cached, _ = profiles.LoadOrStore(key, lookUp(o.ID.Kind.String(), o.Finalizers))
	}
	p := cached.(Profile)
	p.LoadBalancer = p.LoadBalancer || o.TypeLoadBalancer
	return p
}

func lookUp(kind string, finalizers []string) Profile {
	var p Profile
	// No finalizer is the first case: some kinds need their controller without one.
	for _, finalizer := range append([]string{""}, lists.Union(finalizers)...) {
		controller, cleanup := cleanupFor(kind, finalizer)
		if controller == nil && (finalizer == "" || Platform(finalizer)) {
			continue
		}
		p.Cleanups = append(p.Cleanups, Match{controller, finalizer, cleanup.Stage, cleanup.Delegated, cleanup.Idle})
		p.Finalized = p.Finalized || finalizer != ""
		p.Unknown = p.Unknown || controller == nil
		p.Effect = max(p.Effect, cleanup.Effect)
		p.LoadBalancer = p.LoadBalancer || cleanup.LoadBalancer
		p.DeletesClaims = p.DeletesClaims || cleanup.DeletesClaims
		p.Follows = p.Follows || cleanup.Follows
	}
	// A harmless finalizer says nothing about an unknown one beside it.
	if p.Effect == Harmless && p.Unknown {
		p.Effect = Unknown
	}
	if effect := effectOfKind(kind); effect != Outside || p.Unknown {
		p.Effect = max(p.Effect, effect)
	}
	return p
}

func cleanupFor(kind, finalizer string) (*Controller, Cleanup) {
	for _, c := range Table {
		for _, cleanup := range c.Cleanups {
			if matches(cmp.Or(cleanup.Kind, "*"), kind) && matches(cleanup.Finalizer, finalizer) {
				return c, cleanup
			}
		}
	}
	return nil, Cleanup{}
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

// StoresOn reports whether some of the controller's objects are stored on the volumes of a resource of this kind.
func (c *Controller) StoresOn(kind ident.Kind) bool {
	return c.StoredIn != "" && matches(c.StoredIn, kind.String())
}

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
