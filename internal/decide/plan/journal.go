package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// descendants lists the objects at or below one that have to be remembered by UID.
func (b *builder) descendants(o *object.Object, seen sets.Set[*object.Object]) []types.UID {
	var uids []types.UID
	if seen.Insert(o); b.leavesNoTrace(o) {
		uids = append(uids, o.UID)
	}
	for _, child := range b.m.Children(o) {
		if !b.Goes(child) || seen.Has(child) {
			continue
		}
		if b.Decisions[o].Orphan || b.Decisions[o].Detach {
			uids = append(uids, child.UID) // it is about to lose its owner reference
		}
		uids = append(uids, b.descendants(child, seen)...)
	}
	return uids
}

// leavesNoTrace reports whether others go with an object that no manifest names, as pods do with a ReplicaSet.
func (b *builder) leavesNoTrace(o *object.Object) bool {
	takesOthers := len(b.m.Children(o)) > 0 || b.m.VolumeOf(o) != nil
	return takesOthers && b.m.ListedBy(o.ID) == ""
}

// leaving finds the owners that were made after the delete that takes them along was planned.
func (b *builder) leaving() map[types.UID]ident.Release {
	leaving := map[types.UID]ident.Release{}
	for _, o := range b.Going {
		if home := b.m.Home(o); home != "" && len(b.triggersOf(o)) == 0 && b.leavesNoTrace(o) {
			leaving[o.UID] = home
		}
	}
	return leaving
}

// descendantsOf is descendants for all that a release holds.
func (b *builder) descendantsOf(u *unit) (uids []types.UID) {
	seen := sets.New[*object.Object]()
	for _, o := range b.m.Held(u.ID) {
		if b.Goes(o) && !seen.Has(o) {
			uids = append(uids, b.descendants(o, seen)...)
		}
	}
	return uids
}

func (u *unit) withDescendants(journal release.Journal, uids []types.UID) release.Journal {
	// A copy's list would be taken for the original's and ignored, so it would be written again for ever.
	if !u.stored.IsCopy() {
		journal.Descendants = extended(journal.Descendants, uids, release.MaxDescendants)
	}
	return journal
}

// extended adds to a journal's list the UIDs that it lacks, as far as they fit.
func extended(list, uids []types.UID, limit int) []types.UID {
	known := sets.New(list...)
	list = slices.Clip(list)
	for _, uid := range uids {
		if !known.Has(uid) && len(list) < limit {
			known.Insert(uid)
			list = append(list, uid)
		}
	}
	return list
}

// addJournalStep records, before a release's objects are deleted, what a retry could not see afterwards.
func (b *builder) addJournalStep(u *unit) {
	before := u.stored.Journal
	journal := before
	entersResources := before.Phase.Before(workflow.Resources) && b.order.Ready(u.resources)
	var uids []types.UID
	for _, s := range u.Steps {
		if s.IsJournal() || s.Verb == RunHook {
			return
		}
		deletesObject := s.Verb == Delete && s.Settle == 0 // only a record's delete has to settle
		if deletesObject && entersResources {
			journal.Phase = workflow.Resources
		}
		uids = append(uids, s.Descendants...)
	}
	journal = u.withDescendants(journal, uids)
	if journal.Phase != before.Phase || len(journal.Descendants) > len(before.Descendants) {
		u.Steps = append(u.Steps, journalStep(u, journal))
	}
}

// journalTask writes a release's journal for the sake of a stray, and so before that release's own turn.
func (b *builder) journalTask(u *unit, journal release.Journal) order.Node {
	return b.addChore(b.unit(ident.Cluster), workflow.Strays, func(strays *unit) { strays.Steps = append(strays.Steps, journalStep(u, journal)) })
}

// confirmRecords writes down that a HelmRelease names some records, before it is deleted. It may be the only sign that
// they are the release's own and not a copy.
func confirmRecords(b *builder) {
	for _, o := range b.m.Deployers() {
		u := b.units[o.Installs]
		if u == nil || !b.toBeDeleted(o) || !b.m.RestsOnInstaller(u.ID) {
			continue
		}
		journal := u.stored.Journal
		journal.Confirmed = u.stored.Newest().UID
		b.graph.Link(b.journalTask(u, journal), b.nodes[o], structure)
	}
}

// rememberStrays writes down a stray that owns others in the journal of its controller's release, and keeps that journal
// until they have gone. On a shared cluster a retry would otherwise have no reason to wait for them.
func rememberStrays(b *builder) {
	if b.all() {
		return
	}
	strays, uids := map[*unit][]*object.Object{}, map[*unit][]types.UID{}
	for _, o := range b.Going {
		if !b.IsStray(o) || b.Decisions[o].Detach || len(b.m.Children(o)) == 0 {
			continue
		}
		if u := b.keeperOfStray(o); u != nil {
			strays[u], uids[u] = append(strays[u], o), append(uids[u], b.descendants(o, sets.New[*object.Object]())...)
		}
	}
	for _, u := range b.releases() {
		journal := u.stored.Journal
		if journal.Strays = extended(journal.Strays, uids[u], release.MaxStrays); len(journal.Strays) > len(u.stored.Journal.Strays) {
			written := b.journalTask(u, journal)
			b.graph.Link(b.quiet, written, structure)
			for _, o := range strays[u] {
				b.graph.Link(written, b.nodes[o], structure)
			}
		}
		for _, o := range b.m.DependentsOf(u.stored.Journal.Strays) {
			if b.Goes(o) && b.unitOf(o).ID == ident.Cluster {
				b.graph.Link(b.nodes[o], u.records, referenceTier)
				u.alsoAfter(b.unitOf(o))
			}
		}
	}
}

// keeperOfStray is a release with records for whose sake a stray is deleted, or nil.
func (b *builder) keeperOfStray(stray *object.Object) *unit {
	for _, o := range b.m.WithDescendants([]*object.Object{stray}) {
		for _, demand := range b.m.Traits(o).Demands {
			for _, c := range b.m.Servers(o, demand).Likely {
				if u := b.units[b.m.Home(c.Object)]; u != nil && u.Records > 0 {
					return u
				}
			}
		}
	}
	return nil
}
