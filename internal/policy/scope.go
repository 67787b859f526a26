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
)

// scope is what follows from the request alone: which releases are selected, and what the settings say of each kind.
type scope struct {
	Request
	m *graph.Model

	selected map[ident.Release]bool
	// staying says why each of the other releases stays.
	staying map[ident.Release]Code
	// mustGo holds what may not outlive a whole cluster, and why. It is empty on a shared one.
	mustGo map[*object.Object]Code
	// access holds the objects that give the caller its access.
	access sets.Set[*object.Object]
	kinds  map[ident.Kind]kindChoice
	stack

	refusals []Blocker
	remarks  []report.Note
}

func newScope(m *graph.Model, request Request) *scope {
	request.Settings.KeepKinds = withProperNames(request.Settings.KeepKinds, m)
	request.Settings.DeleteKinds = withProperNames(request.Settings.DeleteKinds, m)
	s := &scope{Request: request, m: m, selected: map[ident.Release]bool{}, staying: map[ident.Release]Code{}, kinds: map[ident.Kind]kindChoice{}}
	s.selectReleases()
	s.mustGo, s.access = s.findWhatMustGo(), findOwnAccess(m)
	s.stack = s.readStack()
	return s
}

func (s *scope) all() bool { return s.Settings.Scope == settings.ScopeAll }

func (s *scope) mayDeleteStrays() bool { return s.Settings.Strays == settings.StraysDelete }

func (s *scope) remark(kind report.NoteKind, id ident.Release, text string) {
	s.remarks = append(s.remarks, report.Note{Kind: kind, Release: id, Text: text})
}

// releaseNotes has the report's words for the releases whose staying is worth a line.
var releaseNotes = map[Code]string{
	Excluded:       "excluded",
	OlderThanStack: "installed before the stack was created, so its rollback leaves it",
	ClusterService: "the cluster's network or DNS, which goes with the cluster",
}

func (s *scope) selectReleases() {
	declared := sets.New[ident.Release]()
	for _, entry := range s.Declared {
		declared.Insert(entry.ID())
	}
	unclaimed := s.unclaimedNames()
	for _, id := range s.m.ReleaseIDs() {
		code := s.whyReleaseStays(id, declared.Has(id))
		if stored, found := unclaimed[id]; found && code == "" {
			code = s.whyReleaseStays(stored, false)
		}
		if code == "" {
			s.selected[id] = true
			continue
		}
		s.staying[id] = code
		inScope := s.all() || declared.Has(id)
		if text := releaseNotes[code]; text != "" && inScope {
			s.remark(report.Kept, id, text)
		}
	}
	s.checkReleaseNames(declared)
}

// unclaimedNames finds the objects that may belong to a release that the user named to stay, although the model could
// not tie them to its records. That happens to records in another namespace that look like a copy. It maps the name
// in those objects' annotations to the release.
func (s *scope) unclaimedNames() map[ident.Release]ident.Release {
	names := map[ident.Release]ident.Release{}
	for _, id := range slices.Concat(s.Settings.Exclude, s.Overrides.SkipReleases) {
		if r := s.m.Releases[id]; r != nil && r.IsCopy() {
			if original := r.WrittenFor(); len(s.m.Stored[original].Records) == 0 && !slices.Contains(s.m.Removing, original) {
				names[original] = id
			}
		}
	}
	return names
}

// whyReleaseStays is empty for a release that goes.
func (s *scope) whyReleaseStays(id ident.Release, declared bool) Code {
	switch {
	case slices.Contains(s.Overrides.SkipReleases, id):
		return Skipped
	case slices.Contains(s.Settings.Exclude, id):
		return Excluded
	case id.IsManifest() && slices.ContainsFunc(s.m.Manifests, func(m ident.Manifest) bool { return m.Retained && m.ID() == id }):
		return Retained
	case !s.all() && !declared && !id.IsManifest():
		return NotSelected
	case s.olderThanStack(id):
		return OlderThanStack
	case !declared && s.m.RoleOf(id) >= controllers.ClusterDNS:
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
	for _, o := range s.m.Held(id) {
		if o.Created.Before(s.KeepInstalledBefore) {
			return true
		}
	}
	return false
}

// leftAlone reports whether the user has asked for a release to stay.
func (s *scope) leftAlone(id ident.Release) bool {
	if (Reason{Code: s.staying[id]}).ByUser() {
		return true
	}
	return slices.Contains(s.Settings.Exclude, id) || slices.Contains(s.Overrides.SkipReleases, id)
}
