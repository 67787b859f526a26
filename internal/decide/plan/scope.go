package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

func (p *planner) all() bool { return p.Settings.Scope == settings.ScopeAll }

func (p *planner) hasRecords(id ident.Release) bool {
	return p.s.Releases[id] != nil || p.s.Unreadable[id] != nil
}

func (p *planner) selectReleases() {
	declared := map[ident.Release]bool{}
	for _, entry := range p.Declared {
		declared[entry.ID()] = true
	}
	for _, id := range p.present {
		switch {
		case !p.all() && !declared[id], slices.Contains(p.Skipped, id):
		case slices.Contains(p.Settings.Exclude, id):
			p.note(report.Note{Kind: report.Kept, Release: id, Text: "excluded"})
		case !declared[id] && p.role(id) >= controllers.ClusterDNS:
			p.note(report.Note{Kind: report.Kept, Release: id, Text: "the cluster's network or DNS, which goes with the cluster"})
		default:
			p.selected[id] = true
		}
	}
	for _, entry := range p.Declared {
		id := entry.ID()
		if slices.Contains(p.present, id) || slices.Contains(p.Settings.Exclude, id) || slices.Contains(p.Skipped, id) {
			continue
		}
		p.checkAbsent(entry, declared)
	}
	p.checkNames("declared", slices.Sorted(maps.Keys(declared)))
	p.checkNames("to stay", slices.Concat(p.Settings.Exclude, p.Skipped))
	for _, id := range p.Settings.Exclude {
		if !slices.Contains(p.present, id) {
			p.checkAbsentExclusion(id, declared)
		}
	}
}

// checkAbsentExclusion refuses if the release that was meant to stay may be one that would go.
func (p *planner) checkAbsentExclusion(id ident.Release, declared map[ident.Release]bool) {
	namesakes := slices.DeleteFunc(slices.Clone(p.present), func(other ident.Release) bool {
		return other.Name() != id.Name() || !p.selected[other] || declared[other] || other == p.s.StoredAs(id)
	})
	if len(namesakes) == 0 {
		p.note(UnknownExclusion(id))
		return
	}
	p.refuse(report.Cause{
		Code:   report.NamespaceUnclear,
		Detail: fmt.Sprintf("%s is excluded but not installed, while %s would go", id, report.Some(namesakes, 0)),
		Next:   "exclude that release too, or remove it by name with the CLI,",
	})
}

// UnknownExclusion reports an excluded release that is not there.
func UnknownExclusion(id ident.Release) report.Note {
	return report.Note{Kind: report.Warning, Release: id, Text: "excluded, but not installed; check the name"}
}

// checkNames refuses a release that is named by where it runs, as `helm list` shows it, while its records are elsewhere.
func (p *planner) checkNames(meant string, named []ident.Release) {
	for _, id := range named {
		stored := p.s.StoredAs(id)
		if p.s.Releases[stored] != nil && !slices.Contains(named, stored) && !slices.Contains(p.Settings.Exclude, stored) {
			p.refuse(report.Cause{
				Code:   report.NamespaceUnclear,
				Detail: fmt.Sprintf("%s is %s, but its records are in %s", id, meant, stored.Namespace()),
				Next:   "call it " + string(stored),
			})
		}
	}
}

// checkAbsent looks for a declared release in other namespaces, so that a missing one is not taken for gone.
func (p *planner) checkAbsent(entry chartlist.Entry, declared map[ident.Release]bool) {
	elsewhere := slices.DeleteFunc(slices.Clone(p.present), func(id ident.Release) bool {
		return id.Name() != entry.Name || declared[id] || !p.hasRecords(id)
	})
	switch {
	case len(elsewhere) == 0:
		p.note(NotInstalled(entry.ID()))
	case entry.Namespace == "":
		p.refuse(report.Cause{
			Code:   report.NamespaceUnclear,
			Detail: fmt.Sprintf("The entry %s has no namespace and is not in default, but there is %s", entry.Name, report.Some(elsewhere, 0)),
		})
	default:
		p.note(report.Note{Kind: report.Warning, Release: entry.ID(), Text: "not installed, but there is " + report.Some(elsewhere, 0)})
	}
}

// NotInstalled reports a declared release that is not there.
func NotInstalled(id ident.Release) report.Note {
	return report.Note{Kind: report.Warning, Release: id, Text: "not installed"}
}

// surveyReleases makes a unit of each selected release that has records, or objects that would go.
func (p *planner) surveyReleases() {
	for _, id := range p.present {
		if !p.selected[id] {
			continue
		}
		r := p.s.Release(id)
		unit := &Release{ID: id, Chart: r.Chart, Steps: estimateSteps(r)}
		for _, item := range r.Items {
			if o := p.s.Find(item.ID); o != nil && p.s.Holder(o) != id && !r.IsHook(o.Object) {
				p.note(fate.KeptNote(id, o.Object, p.policy.Spares(r, o.Object)))
			}
		}
		for _, o := range p.held[id] {
			why := p.stays(r, o)
			if why != "" && p.s.Unreadable[id] == nil {
				p.note(fate.KeptNote(id, o.Object, why))
			}
			if _, listed := r.Item(o.ID); !listed && why == "" {
				add(&unit.Brief.Unlisted, o.ID.Kind)
			}
		}
		if err := p.s.Unreadable[id]; err != nil {
			unit.Brief.Unread = true
			cause := kube.CauseOf(err)
			p.note(report.Note{Kind: report.Unchecked, Release: id, Object: cause.Object, Text: cause.Detail})
		}
		if p.hasRecords(id) || len(unit.Brief.Unlisted) > 0 {
			p.units[id] = unit
		}
	}
	for _, entry := range p.Declared {
		if unit := p.units[entry.ID()]; unit != nil {
			unit.Brief.Timeout = entry.Timeout
		}
	}
}

// stays says why an object that a selected release holds will outlive it. It is empty if it will go.
func (p *planner) stays(r *release.Release, o *snapshot.Object) string {
	if why := p.policy.Spares(r, o.Object); why != "" || o.Deleting() {
		return why
	}
	if kube.Container(o.ID.Kind) {
		return p.policy.Shelters(p.s, o.ID)
	}
	return p.policy.Judge(p.s, o).Why
}

func estimateSteps(r *release.Release) int {
	steps := 2 // the deletes, and the records
	for _, hook := range slices.Concat(r.HooksFor(release.PreDelete), r.HooksFor(release.PostDelete)) {
		if hook.Runs() {
			steps++
		}
	}
	for _, extra := range []func(release.Item) bool{
		func(item release.Item) bool { return item.LoadBalancer || !kube.BuiltIn(item.ID.Kind) },
		func(item release.Item) bool { return item.ID.Kind == kube.Namespace },
	} {
		if slices.ContainsFunc(r.Items, extra) {
			steps++
		}
	}
	return steps
}

func (p *planner) noteGap(gap snapshot.Gap) {
	if gap.Kind.Kind == "" {
		p.note(report.Note{Kind: report.Unchecked, Object: "API group " + gap.Kind.Group, Text: errors.Unwrap(gap.Err).Error()})
		return
	}
	p.note(report.Note{Kind: report.Unchecked, Text: kube.CauseOf(gap.Err).Detail})
}
