package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// checkReleaseNames refuses, or warns, if a release that the user named is not the one that they may have meant.
func (s *scope) checkReleaseNames() {
	for _, entry := range s.ChartList {
		if id := entry.ID(); s.m.Releases[id] == nil && !s.keptByUser.Has(id) {
			s.checkAbsent(entry)
		}
	}
	s.checkNames("declared", lists.Except(sets.List(s.inChartList), s.isOutlivedByCopy))
	s.checkNames("to stay", s.namedToStay())
	for _, id := range s.Settings.Exclude {
		if s.m.Releases[id] == nil {
			s.checkAbsentExclusion(id)
		}
	}
}

// checkAbsentExclusion refuses if the release that was meant to stay may be one that would go.
func (s *scope) checkAbsentExclusion(id ident.Release) {
	namesakes := lists.Only(s.m.ReleaseIDs(), func(other ident.Release) bool {
		if s.inChartList.Has(other) || other == s.m.StoredAs(id) {
			return false
		}
		return other.Name() == id.Name() && s.Selected[other]
	})
	if len(namesakes) == 0 {
		s.Notes = append(s.Notes, UnknownExclusion(id))
		return
	}
	s.refuse(report.Cause{
		Code:   report.NamespaceUnclear,
		Detail: fmt.Sprintf("%s is excluded but not installed, while %s would go", id, report.Some(namesakes, 0)),
		Next:   "exclude that release too, or remove it by name with the CLI,",
	})
}

// UnknownExclusion reports an excluded release that is not there.
func UnknownExclusion(id ident.Release) report.Note {
	return report.Note{Kind: report.Warning, Release: id, Text: "excluded, but not installed; check the name"}
}

// checkNames refuses a release that is named by where it runs, as "helm list" shows it, while its records are elsewhere.
func (s *scope) checkNames(meant string, named []ident.Release) {
	for _, id := range named {
		stored := s.m.StoredAs(id)
		if r := s.m.Releases[stored]; r == nil || len(r.Revisions) == 0 {
			continue
		}
		if !slices.Contains(named, stored) && !slices.Contains(s.Settings.Exclude, stored) {
			s.refuse(report.Cause{
				Code:   report.NamespaceUnclear,
				Detail: fmt.Sprintf("%s is %s, but its records are in %s", id, meant, stored.Namespace()),
				Next:   "call it " + string(stored),
			})
		}
	}
}

// isOutlivedByCopy reports whether nothing is left of a release but records in another namespace, and objects that a
// teardown may have kept. That is how a release with a restored copy looks once it has been removed.
func (s *scope) isOutlivedByCopy(id ident.Release) bool {
	return lists.Every(s.m.Held(s.m.StoredAs(id)), func(o *object.Object) bool {
		return isRecord(o) || s.hasResourcePolicy(o) || s.isOfKeptKind(o) || o.Is(object.Namespace, object.CRD, object.PVC, object.PV)
	})
}

// checkAbsent looks for a declared release in other namespaces, so that a missing one is not taken for gone.
func (s *scope) checkAbsent(entry chartlist.Entry) {
	var elsewhere []ident.Release
	for id := range s.m.Stored {
		if id.Name() == entry.Name && !s.inChartList.Has(id) {
			elsewhere = append(elsewhere, id)
		}
	}
	slices.Sort(elsewhere)
	switch {
	case len(elsewhere) == 0:
		s.note(report.Warning, entry.ID(), nil, "not installed")
	case entry.Namespace == "":
		s.refuse(report.Cause{
			Code: report.NamespaceUnclear, Release: entry.ID(),
			Detail: fmt.Sprintf("The entry %s has no namespace and is not in default, but there is %s", entry.Name, report.Some(elsewhere, 0)),
		})
	default:
		s.note(report.Warning, entry.ID(), nil, "not installed, but there is "+report.Some(elsewhere, 0))
	}
}
