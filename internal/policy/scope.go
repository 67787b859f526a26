package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// releaseNotes has the report's words for the releases whose staying is worth a line.
var releaseNotes = map[Code]string{
	Excluded:       "excluded",
	OlderThanStack: "installed before the stack was created, so its rollback leaves it",
	ClusterService: "the cluster's network or DNS, which goes with the cluster",
}

func (d *decider) selectReleases() {
	declared := sets.New[ident.Release]()
	for _, entry := range d.Declared {
		declared.Insert(entry.ID())
	}
	unclaimed := d.unclaimedNames()
	for _, id := range d.m.ReleaseIDs() {
		code := d.whyReleaseStays(id, declared.Has(id))
		if stored, found := unclaimed[id]; found && code == "" {
			code = d.whyReleaseStays(stored, false)
		}
		if code == "" {
			d.Selected[id] = true
			continue
		}
		d.staying[id] = code
		inScope := d.all() || declared.Has(id)
		if text := releaseNotes[code]; text != "" && inScope {
			d.note(report.Kept, id, nil, text)
		}
	}
	for _, entry := range d.Declared {
		if id := entry.ID(); d.m.Releases[id] == nil && !d.leftAlone(id) {
			d.checkAbsent(entry, declared)
		}
	}
	d.checkNames("declared", slices.DeleteFunc(sets.List(declared), d.isOutlivedByCopy))
	d.checkNames("to stay", slices.Concat(d.Settings.Exclude, d.Overrides.SkipReleases))
	for _, id := range d.Settings.Exclude {
		if d.m.Releases[id] == nil {
			d.checkAbsentExclusion(id, declared)
		}
	}
}

// unclaimedNames finds the objects that may belong to a release that the user named to stay, although the model could
// not tie them to its records. That happens to records in another namespace that look like a copy. It maps the name
// in those objects' annotations to the release.
func (d *decider) unclaimedNames() map[ident.Release]ident.Release {
	names := map[ident.Release]ident.Release{}
	for _, id := range slices.Concat(d.Settings.Exclude, d.Overrides.SkipReleases) {
		if r := d.m.Releases[id]; r != nil && r.IsCopy() {
			if original := r.WrittenFor(); len(d.m.Stored[original].Records) == 0 {
				names[original] = id
			}
		}
	}
	return names
}

// whyReleaseStays is empty for a release that goes.
func (d *decider) whyReleaseStays(id ident.Release, declared bool) Code {
	switch {
	case slices.Contains(d.Overrides.SkipReleases, id):
		return Skipped
	case slices.Contains(d.Settings.Exclude, id):
		return Excluded
	case !d.all() && !declared:
		return NotSelected
	case d.olderThanStack(id):
		return OlderThanStack
	case !declared && d.m.RoleOf(id) >= controllers.ClusterDNS:
		return ClusterService
	}
	return ""
}

// olderThanStack goes by the release's objects if it has no records.
func (d *decider) olderThanStack(id ident.Release) bool {
	if d.KeepInstalledBefore.IsZero() {
		return false
	}
	if installed := d.m.Releases[id].Installed(); !installed.IsZero() {
		return installed.Before(d.KeepInstalledBefore)
	}
	for _, o := range d.m.Held(id) {
		if o.Created.Before(d.KeepInstalledBefore) {
			return true
		}
	}
	return false
}

// leftAlone reports whether the user has asked for a release to stay.
func (d *decider) leftAlone(id ident.Release) bool {
	if (Reason{Code: d.staying[id]}).ByUser() {
		return true
	}
	return slices.Contains(d.Settings.Exclude, id) || slices.Contains(d.Overrides.SkipReleases, id)
}

func (d *decider) refuse(cause report.Cause) { d.Blockers = append(d.Blockers, Blocker{Cause: cause}) }

// checkAbsentExclusion refuses if the release that was meant to stay may be one that would go.
func (d *decider) checkAbsentExclusion(id ident.Release, declared sets.Set[ident.Release]) {
	namesakes := slices.DeleteFunc(d.m.ReleaseIDs(), func(other ident.Release) bool {
		if other.Name() != id.Name() || !d.Selected[other] {
			return true
		}
		return declared.Has(other) || other == d.m.StoredAs(id)
	})
	if len(namesakes) == 0 {
		d.Notes = append(d.Notes, UnknownExclusion(id))
		return
	}
	d.refuse(report.Cause{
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
func (d *decider) checkNames(meant string, named []ident.Release) {
	for _, id := range named {
		stored := d.m.StoredAs(id)
		if r := d.m.Releases[stored]; r == nil || len(r.Revisions) == 0 {
			continue
		}
		if !slices.Contains(named, stored) && !slices.Contains(d.Settings.Exclude, stored) {
			d.refuse(report.Cause{
				Code:   report.NamespaceUnclear,
				Detail: fmt.Sprintf("%s is %s, but its records are in %s", id, meant, stored.Namespace()),
				Next:   "call it " + string(stored),
			})
		}
	}
}

// isOutlivedByCopy reports whether nothing is left of a release but records in another namespace, and objects that a
// teardown may have kept. That is how a release with a restored copy looks once it has been removed.
func (d *decider) isOutlivedByCopy(id ident.Release) bool {
	return !slices.ContainsFunc(d.m.Held(d.m.StoredAs(id)), func(o *object.Object) bool {
		_, byPolicy := keepByResourcePolicy(d, o)
		_, byKind := keepByKind(d, o)
		return !isRecord(o) && !byPolicy && !byKind && !o.Is(object.Namespace, object.CRD, object.PVC, object.PV)
	})
}

// checkAbsent looks for a declared release in other namespaces, so that a missing one is not taken for gone.
func (d *decider) checkAbsent(entry chartlist.Entry, declared sets.Set[ident.Release]) {
	var elsewhere []ident.Release
	for id := range d.m.Stored {
		if id.Name() == entry.Name && !declared.Has(id) {
			elsewhere = append(elsewhere, id)
		}
	}
	slices.Sort(elsewhere)
	switch {
	case len(elsewhere) == 0:
		d.Notes = append(d.Notes, NotInstalled(entry.ID()))
	case entry.Namespace == "":
		d.refuse(report.Cause{
			Code: report.NamespaceUnclear, Release: entry.ID(),
			Detail: fmt.Sprintf("The entry %s has no namespace and is not in default, but there is %s", entry.Name, report.Some(elsewhere, 0)),
		})
	default:
		d.note(report.Warning, entry.ID(), nil, "not installed, but there is "+report.Some(elsewhere, 0))
	}
}

// NotInstalled reports a declared release that is not there.
func NotInstalled(id ident.Release) report.Note {
	return report.Note{Kind: report.Warning, Release: id, Text: "not installed"}
}
