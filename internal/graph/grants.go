package graph

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// UpdatedGroups lists the custom API groups in which a grant, by name, lets the workload update something.
func (w *Workload) UpdatedGroups() []string {
	var groups []string
	for _, g := range w.grants {
		if !slices.ContainsFunc(g.Verbs, func(verb string) bool { return verb == "*" || verb == "update" || verb == "patch" }) {
			continue
		}
		for _, group := range g.Groups {
			if !object.BuiltIn(ident.Kind{Group: group}) && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}
