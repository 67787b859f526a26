// Package release reads Helm's records: what a release installed, its hooks, and the journal of its
// removal. It is the only package that imports Helm. It keeps no chart values.
package release

import (
	"slices"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// PolicyAnnotation keeps an object when its release goes. Like Helm, we delete nothing that has it, whatever its value.
const PolicyAnnotation = "helm.sh/resource-policy"

// Release is the union of a release's stored revisions. Without records it is empty.
type Release struct {
	ID ident.Release
	// Records are the Secrets or ConfigMaps that store it, oldest first.
	Records []*kube.Object
	Journal Journal
	*Content
}

// Content is what the records hold. It is shared between readers, and never changed.
type Content struct {
	Chart string
	// Namespace is where the release was installed. Flux may store the records in another.
	Namespace string
	// Items is every object of every revision, in Helm's uninstall order.
	Items []Item
	// Hooks is every hook of every revision, in the order that Helm would run them.
	Hooks []Hook
	// CRDs names the definitions in the chart's crds/ folder. Helm does not store a subchart's.
	CRDs []string

	status helm.Status
	index  map[ident.Object]int
}

// Item is one object in a manifest.
type Item struct {
	// ID has the release's namespace if the manifest gave none, even for a kind at cluster scope.
	ID ident.Object
	// Current is set if the object should exist now: it is in the last deployed revision or a later one.
	Current bool
	Keep    bool
	// LoadBalancer is set for an Ingress, a Gateway and a Service of that type.
	LoadBalancer bool
	// Aggregated is set for a ClusterRole that the controller manager fills in, and may re-create.
	Aggregated bool
	// Selector finds a workload's pods. Images and ClaimTemplates are a workload's too.
	Selector       string
	Images         []string
	ClaimTemplates []string
}

// Absent is a release that has no records.
func Absent(id ident.Release) *Release { return &Release{ID: id, Content: &Content{}} }

// Annotated is the name that Helm put on the release's objects. It differs from ID only if the records
// are stored in another namespace.
func (r *Release) Annotated() ident.Release {
	if r.Namespace == "" {
		return r.ID
	}
	return ident.NewRelease(r.Namespace, r.ID.Name())
}

// Item finds a live object in the manifests.
func (c *Content) Item(id ident.Object) (Item, bool) {
	i, ok := c.index[id]
	if !ok {
		return Item{}, false
	}
	return c.Items[i], true
}

// IsHook reports whether a live object is one of this release's hooks.
func (r *Release) IsHook(o *kube.Object) bool {
	_, annotated := o.Annotations[helm.HookAnnotation]
	return annotated && (o.Release() == "" || o.Release() == r.Annotated()) && slices.ContainsFunc(r.Hooks, func(h Hook) bool {
		return h.ID.Kind == o.ID.Kind && h.ID.Name == o.ID.Name && (o.ID.Namespace == "" || o.ID.Namespace == h.ID.Namespace)
	})
}

// Holds reports whether a live object belongs to this release.
func (r *Release) Holds(o *kube.Object) bool {
	item, listed := r.Item(o.ID)
	if _, isHook := o.Annotations[hookMarkAnnotation]; isHook {
		return false
	}
	switch o.Release() {
	case r.Annotated():
		// Operators and people copy Helm's annotations onto objects that Helm never made.
		// A chart can own its own Namespace only if someone annotated it by hand.
		return listed || len(o.Owners) == 0 && (o.ByHelm || o.ID == kube.Namespace.Object("", r.ID.Namespace()))
	case "":
		// It was installed before Helm annotated objects, or a controller made it again.
		return listed && item.Current && len(o.Owners) == 0
	}
	return false
}

// Keeps reports whether the resource policy, in the manifest or on the live object, keeps an object.
func (r *Release) Keeps(o *kube.Object) bool {
	item, _ := r.Item(o.ID)
	return item.Keep || HasPolicy(o)
}

// HasPolicy reports whether the live object asks to be kept.
func HasPolicy(o *kube.Object) bool {
	_, ok := o.Annotations[PolicyAnnotation]
	return ok
}
