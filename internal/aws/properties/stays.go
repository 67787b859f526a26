package properties

import (
	"maps"
	"strings"
)

// IfClusterStays ends the name of a property that replaces another if the deployed stack does not delete the cluster
// after all, as ScopeIfClusterStays replaces Scope.
const IfClusterStays = "IfClusterStays"

// LetClusterStay makes those replacements, and reports whether there are any.
func LetClusterStay(values map[string]any) (changed bool) {
	for name, value := range maps.Clone(values) {
		if replaced, ok := strings.CutSuffix(name, IfClusterStays); ok {
			values[replaced], values["OwnsCluster"], changed = value, "false", true
		}
	}
	return changed
}
