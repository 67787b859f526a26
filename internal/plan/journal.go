package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// toRemember gives what has to be remembered by UID when an object is deleted.
func (b *builder) toRemember(o *object.Object) helm.Descendants {
	found := helm.Descendants{}
	b.findDescendants(o, found, sets.New[*object.Object]())
	if b.isUnlistedOwner(o) {
		found.Add(o.UID, len(o.Owners) == 0)
	}
	return found
}

func (b *builder) findDescendants(o *object.Object, found helm.Descendants, seen sets.Set[*object.Object]) {
	if seen.Insert(o); b.isUnlistedOwner(o) {
		found.Add(o.UID, false)
	}
	for _, claim := range b.m.Claims(o) {
		if b.Why(claim) == policy.MadeByRelease {
			found.Add(claim.UID, true) // its StatefulSet may be the only sign of that
		}
	}
	if object.CascadesDelete(o.ID.Kind) {
		for _, inside := range b.m.Contents(o) {
			// A Namespace outlasts all that it takes along, apart from volumes.
			if b.Goes(inside) && !seen.Has(inside) && (o.Is(object.CRD) || b.m.VolumeOf(inside) != nil) {
				b.findDescendants(inside, found, seen)
			}
		}
	}
	for _, child := range slices.Concat(b.m.Children(o), b.m.Managed(o)) {
		if !b.Goes(child) || seen.Has(child) {
			continue
		}
		if b.Decisions[o].Orphan || b.Decisions[o].Detach || child.Anchored {
			found.Add(child.UID, true) // it is about to lose its owner reference
		}
		b.findDescendants(child, found, seen)
	}
}

// isUnlistedOwner reports whether others go with an object that no manifest names, as pods do with a ReplicaSet.
func (b *builder) isUnlistedOwner(o *object.Object) bool {
	takesOthers := len(b.m.Children(o)) > 0 || b.m.VolumeOf(o) != nil
	return takesOthers && b.m.ListedBy(o.ID) == ""
}

// lateOwners finds the owners that were made after the delete that takes them along was planned.
func (b *builder) lateOwners() map[types.UID]graph.Descendant {
	late := map[types.UID]graph.Descendant{}
	for _, o := range b.Going {
		if home := b.m.Home(o); home != "" && len(b.triggersOf(o)) == 0 && b.isUnlistedOwner(o) {
			late[o.UID] = graph.Descendant{Release: home, Ownerless: len(o.Owners) == 0}
		}
	}
	return late
}

// descendantsOf gives the descendants of all that a release holds. Nothing is deleted yet, so any of them may still be freed.
func (b *builder) descendantsOf(rel *release) helm.Descendants {
	found, seen := helm.Descendants{}, sets.New[*object.Object]()
	for _, o := range b.m.Held(rel.ID) {
		if b.Goes(o) && !seen.Has(o) {
			b.findDescendants(o, found, seen)
		}
	}
	for uid := range found {
		found[uid] = false
	}
	return found
}

// addJournalStep records, before a release's objects are deleted, what a retry could not see afterwards.
func (b *builder) addJournalStep(rel *release) {
	before := rel.stored.Journal
	journal := before
	entersResources := before.Phase.Before(workflow.Resources) && b.order.Ready(rel.resources)
	descendants := helm.Descendants{}
	for _, s := range rel.Steps {
		if s.IsJournal() || s.Verb == RunHook {
			return
		}
		deletesObject := s.Verb == Delete && s.Settle == 0 // only a record's delete has to settle
		if deletesObject && entersResources {
			journal.Phase = workflow.Resources
		}
		for uid, ownerless := range s.Descendants {
			descendants.Add(uid, ownerless)
		}
	}
	journal = rel.stored.WithDescendants(journal, descendants)
	if journal.Phase != before.Phase || !maps.Equal(journal.Descendants, before.Descendants) {
		rel.Steps = append(rel.Steps, journalStep(rel, journal))
	}
}

// rememberStrays writes down a stray that owns others in the journal of its controller's release, and keeps that journal
// until they have gone. On a shared cluster a retry would otherwise have no reason to wait for them.
func rememberStrays(b *builder) {
	if b.all() {
		return
	}
	strays, uids := map[*release][]*object.Object{}, map[*release][]types.UID{}
	for _, o := range b.Going {
		if !b.isStray(o) || len(b.m.Children(o)) == 0 {
			continue
		}
		if rel := b.keeperOfStray(o); rel != nil {
			strays[rel], uids[rel] = append(strays[rel], o), append(uids[rel], slices.Collect(maps.Keys(b.toRemember(o)))...)
		}
	}
	for _, rel := range b.byName {
		if journal := rel.stored.Journal.WithStrays(uids[rel]); len(journal.Strays) > len(rel.stored.Journal.Strays) {
			written := b.addStep(journalStep(rel, journal))
			b.graph.Link(b.prepared, written, structure)
			for _, o := range strays[rel] {
				b.graph.Link(written, b.nodes[o], structure)
			}
		}
		for _, o := range b.m.DependentsOf(rel.stored.Journal.Strays) {
			if b.Goes(o) && b.releaseOf(o).ID == ident.Cluster {
				b.graph.Link(b.nodes[o], rel.records, referenceTier)
			}
		}
	}
}

// keeperOfStray is a release with records for whose sake a stray is deleted, or nil.
func (b *builder) keeperOfStray(stray *object.Object) *release {
	for _, o := range b.m.WithDescendants([]*object.Object{stray}) {
		for _, rel := range b.controllingReleases(o) {
			if rel.Records > 0 {
				return rel
			}
		}
	}
	return nil
}

// isStray reports whether an undeclared object is deleted for the sake of a controller that goes.
func (b *builder) isStray(o *object.Object) bool {
	decision := b.Decisions[o]
	return decision.Release == ident.Cluster && !decision.Detach && b.Why(o).Is(policy.Stray, policy.HoldsClaim)
}
