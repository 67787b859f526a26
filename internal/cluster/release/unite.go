package release

import (
	"cmp"
	"slices"

	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// unite merges revisions, oldest first. After a failed upgrade the cluster holds objects of several.
func unite(revisions []*Content) *Content {
	newest := revisions[len(revisions)-1]
	union := &Content{Chart: newest.Chart, Namespace: newest.Namespace, status: newest.status, Hooks: newest.Hooks, index: map[ident.Object]int{}}
	position := map[ident.Object]int{}
	current := true
	for _, revision := range slices.Backward(revisions) {
		current = current && revision.status != helm.StatusUninstalled
		for _, item := range revision.Items {
			item.Current = current
			if i, seen := position[item.ID]; seen {
				union.Items[i].Keep = union.Items[i].Keep || current && item.Keep
				continue
			}
			position[item.ID] = len(union.Items)
			union.Items = append(union.Items, item)
		}
		for _, hook := range revision.Hooks {
			if !slices.ContainsFunc(union.Hooks, func(h Hook) bool { return h.ID == hook.ID }) {
				union.Hooks = append(union.Hooks, Hook{ID: hook.ID}) // never run, but it may have left something
			}
		}
		if current {
			union.CRDs = append(union.CRDs, revision.CRDs...)
		}
		current = current && !slices.Contains([]helm.Status{helm.StatusDeployed, helm.StatusSuperseded}, revision.status)
	}
	slices.SortStableFunc(union.Items, func(a, b Item) int { return CompareKinds(a.ID.Kind, b.ID.Kind) })
	for i, item := range union.Items {
		union.index[item.ID] = i
		union.index[item.ID.Kind.Object("", item.ID.Name)] = i // as it reads if the kind is at cluster scope
	}
	return union
}

// CompareKinds is Helm's uninstall order, but for webhook configurations. Those go first, or they
// would refuse the deletes that follow their Service's.
func CompareKinds(a, b ident.Kind) int {
	rank := func(kind ident.Kind) int {
		if kind == kube.ValidatingWebhooks || kind == kube.MutatingWebhooks {
			return -1
		}
		if i := slices.Index(releaseutil.UninstallOrder, kind.Kind); i >= 0 {
			return i
		}
		return len(releaseutil.UninstallOrder)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.String(), b.String()))
}
