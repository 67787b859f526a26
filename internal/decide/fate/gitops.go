package fate

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// GitOpsKinds lists the kinds that Detachable looks at.
var GitOpsKinds = slices.SortedFunc(maps.Keys(controllers.GitOps), release.CompareKinds)

// Detachable lists the GitOps objects that go before any release does. In scope all that is every one
// but for those of releases that stay; otherwise only the HelmReleases of the releases that go.
// Those that the settings protect come second.
func (p Policy) Detachable(s *snapshot.Snapshot) (detach, protected []*snapshot.Object) {
	for _, o := range s.OfKind(GitOpsKinds...) {
		_, holder := s.Holding(o)
		wanted := o.Installs != "" && p.Goes(o.Installs) ||
			p.Scope == settings.ScopeAll && !p.LeavesAlone(o.Installs) && !p.LeavesAlone(holder) && !o.ByEKS
		switch {
		case !wanted:
		case o.Deleting() || p.mayDetach(s, o, holder):
			detach = append(detach, o)
		default:
			protected = append(protected, o)
		}
	}
	return detach, protected
}

func (p Policy) mayDetach(s *snapshot.Snapshot, o *snapshot.Object, holder ident.Release) bool {
	switch {
	case o.ByEKS || s.Release(holder).Keeps(o.Object):
		return false
	case holder != "":
		return p.Goes(holder) || p.Scope == settings.ScopeAll && !p.LeavesAlone(holder)
	}
	return p.Strays == settings.StraysDelete
}

// Topmost picks the GitOps objects that none of the others would re-create. In a cycle that is all of them.
func Topmost(objects []*snapshot.Object) []*snapshot.Object {
	top := slices.DeleteFunc(slices.Clone(objects), func(child *snapshot.Object) bool {
		return slices.ContainsFunc(objects, func(parent *snapshot.Object) bool { return controllers.Deploys(parent.Object, child.Object) })
	})
	if len(top) == 0 {
		return objects
	}
	return top
}
