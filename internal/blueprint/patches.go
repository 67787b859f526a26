package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// This file tells which patches have to go before the teardown. CDK fails the Delete of a patch whose object has gone.

// patchedName is the name of a patch's object, without its kind.
func (r *Resource) patchedName() string {
	target := r.text("ResourceName")
	return target[strings.LastIndexAny(target, "/ ")+1:]
}

// patchesWhatMayGo reports whether a resource is a patch of an object that EKS did not make.
func (r *Resource) patchesWhatMayGo() bool {
	madeByEKS := r.text("ResourceNamespace") == "kube-system" && slices.Contains(eksObjectNames, r.patchedName())
	return r.is(awsname.CDKPatch) && !madeByEKS && r.patchedName() != eksStorageClass
}

// mayPatchObjectOf reports whether the other resource is a chart, or a manifest that names the patch's object or its Namespace.
// It searches the manifest's JSON, which cannot be parsed while it has tokens.
func (r *Resource) mayPatchObjectOf(other *Resource) bool {
	text := fmt.Sprint(other.resolved("Manifest"))
	names := func(name string) bool { return strings.Contains(text, `"name":"`+name+`"`) }
	return other.is(awsname.CDKChart) || names(r.patchedName()) || names(r.text("ResourceNamespace"))
}

// followsItsMaker reports whether a patch, or a nested stack around it, depends on something that may have made its object.
func (t *Tree) followsItsMaker(patch *Resource) bool {
	for _, r := range t.withNestedStacks(patch) {
		start := t.graphOf(r.Stack).at(r.Path)
		for n := range start.reach() {
			if n != start && slices.ContainsFunc(n.contents, patch.mayPatchObjectOf) {
				return true
			}
		}
	}
	return false
}

// preparesForCharts reports whether a patch follows nothing that may have made its object, while something in the
// cluster follows the patch, as when the default StorageClass is changed before any chart is installed.
func (t *Tree) preparesForCharts(g *graph, patch *node) bool {
	followed := slices.ContainsFunc(g.nodes, func(n *node) bool { return n.holds(inClusterKinds...) && n.reach()[patch] })
	return followed && !t.followsItsMaker(patch.Resource)
}

// holdsDoomedPatch reports whether a node is a nested stack with charts or manifests, whose delete would fail after the teardown over a patch.
func (t *Tree) holdsDoomedPatch(n *node) bool {
	return n.holds(inClusterKinds...) && slices.ContainsFunc(n.contents, func(r *Resource) bool {
		return r.patchesWhatMayGo() && !r.Retained && t.followsItsMaker(r)
	})
}
