package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// scope is what follows from the request alone: which releases are selected, and what the settings say of each kind.
// It begins the Result, which a decider completes.
type scope struct {
	Request
	*Result
	m *graph.Model
	// rules are those of Rules that apply.
	rules []Rule

	// inChartList holds the releases of the chart list, and keptByUser those that the user has asked to stay, installed or not.
	inChartList, keptByUser sets.Set[ident.Release]
	// mustGo holds what may not outlive a whole cluster, and why. It is empty on a shared one.
	mustGo map[*object.Object]Code
	// access holds the objects that give the caller its access.
	access sets.Set[*object.Object]
	kinds  map[ident.Kind]kindChoice
	stack
}

func newScope(m *graph.Model, request Request) *scope {
	request.Settings.KeepKinds = withProperNames(request.Settings.KeepKinds, m)
	request.Settings.DeleteKinds = withProperNames(request.Settings.DeleteKinds, m)
	s := &scope{Request: request, Result: &Result{}, m: m, kinds: map[ident.Kind]kindChoice{}}
	s.rules = lists.Only(Rules, func(rule Rule) bool { return s.all() || !rule.wholeCluster })
	s.selectReleases()
	s.checkReleaseNames()
	s.mustGo, s.access = s.findWhatMustGo(), findOwnAccess(m)
	s.stack = s.readStack()
	return s
}

func (s *scope) all() bool { return s.Settings.Scope == settings.ScopeAll }

// isKeptByUser reports whether a workload is part of a release that the user has asked to stay.
func (s *scope) isKeptByUser(w *graph.Workload) bool { return s.keptByUser.Has(s.m.Home(w.Object)) }

// goesWithCluster reports whether a workload ends with the cluster, whether the teardown deletes it or not.
func (s *scope) goesWithCluster(w *graph.Workload) bool { return s.all() && !s.isKeptByUser(w) }

func (s *scope) mayDeleteStrays() bool { return s.Settings.Strays == settings.StraysDelete }

// namedToStay lists the releases that a setting excludes or an override skips.
func (s *scope) namedToStay() []ident.Release {
	return slices.Concat(s.Settings.Exclude, s.Overrides.SkipReleases)
}

// releaseNotes has the report's words for the releases whose staying is worth a line.
var releaseNotes = map[Code]string{
	Excluded:       "excluded",
	OlderThanStack: "installed before the stack was created, so its rollback leaves it",
	ClusterService: "the cluster's network or DNS, which goes with the cluster",
}

func (s *scope) selectReleases() {
	s.Selected, s.Staying = map[ident.Release]bool{}, map[ident.Release]Code{}
	s.inChartList, s.keptByUser = sets.New[ident.Release](), sets.New(s.namedToStay()...)
	for _, entry := range s.ChartList {
		s.inChartList.Insert(entry.ID())
	}
	unmatched := s.unmatchedNames()
	for _, id := range s.m.ReleaseIDs() {
		code := s.whyReleaseStays(id)
		if stored, found := unmatched[id]; found && code == "" {
			code = s.whyReleaseStays(stored)
		}
		if code == "" {
			s.Selected[id] = true
			continue
		}
		s.Staying[id] = code
		if code.byUser() {
			s.keptByUser.Insert(id)
		}
		inScope := s.all() || s.inChartList.Has(id)
		if text := releaseNotes[code]; text != "" && inScope {
			s.note(report.Kept, id, nil, text)
		}
	}
}

// unmatchedNames finds the objects that may belong to a release that the user named to stay, although the model could
// not tie them to its records. That happens to records in another namespace that look like a copy. It maps the name
// in those objects' annotations to the release.
func (s *scope) unmatchedNames() map[ident.Release]ident.Release {
	names := map[ident.Release]ident.Release{}
	for _, id := range s.namedToStay() {
		if r := s.m.Releases[id]; r != nil && r.IsCopy() {
			if original := r.WrittenFor(); len(s.m.Stored[original].Records) == 0 && !slices.Contains(s.m.Removing, original) {
				names[original] = id
			}
		}
	}
	return names
}

// whyReleaseStays is empty for a release that goes.
func (s *scope) whyReleaseStays(id ident.Release) Code {
	switch {
	case slices.Contains(s.Overrides.SkipReleases, id):
		return Skipped
	case slices.Contains(s.Settings.Exclude, id):
		return Excluded
	case slices.ContainsFunc(s.m.Manifests, func(m ident.Manifest) bool { return m.Retained && m.ID() == id }):
		return RetainedByStack
	case !s.all() && !s.inChartList.Has(id) && !id.IsManifest():
		return NotSelected
	case s.olderThanStack(id):
		return OlderThanStack
	case !s.inChartList.Has(id) && s.m.RoleOf(id) >= controllers.ClusterDNS:
		return ClusterService
	}
	return ""
}

// olderThanStack goes by the release's objects if it has no records.
func (s *scope) olderThanStack(id ident.Release) bool {
	if s.KeepInstalledBefore.IsZero() {
		return false
	}
	if installed := s.m.Releases[id].Installed(); !installed.IsZero() {
		return installed.Before(s.KeepInstalledBefore)
	}
	return slices.ContainsFunc(s.m.Held(id), func(o *object.Object) bool { return o.Created.Before(s.KeepInstalledBefore) })
}
