// Package chartlist reads the list of releases that a user declares: from a YAML or JSON file, from
// the Releases property, and from the per-chart overrides. It imports no AWS or Kubernetes client.
package chartlist

import (
	"cmp"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// Entry is one declared release. A list of them is in install order.
type Entry struct {
	Name string `json:"name"`
	// Namespace is empty when the user gave none, which means "default".
	Namespace string `json:"namespace,omitempty"`
	// Needs names entries, as "name" or "namespace/name", that must outlive this one.
	// Once any entry's Needs is not nil, even if empty, the list is a graph and its order means nothing.
	Needs []string `json:"needs,omitzero"`
	// Timeout replaces the ReleaseTimeout setting for this release.
	Timeout settings.Duration `json:"timeout,omitempty"`
}

// ID is the release that the entry stands for.
func (e Entry) ID() ident.Release { return ident.NewRelease(cmp.Or(e.Namespace, "default"), e.Name) }

// Is reports whether a name in some entry's Needs means this entry.
func (e Entry) Is(need string) bool { return need == e.Name || need == string(e.ID()) }
