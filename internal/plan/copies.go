package plan

import (
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// A release's records can be in another namespace than its objects, as Flux stores them. A restored copy of them looks
// much the same. These rules keep the two apart for as long as a teardown takes.

// confirmRecords writes down that a HelmRelease names some records, before it is deleted. It may be the only sign that
// they are the release's own and not a copy.
func confirmRecords(b *builder) {
	for _, o := range b.m.Deployers() {
		rel := b.releases[o.Installs]
		if rel == nil || !b.DeleteIsDue(o) || !b.m.RestsOnInstaller(rel.ID) {
			continue
		}
		journal := rel.stored.Journal
		journal.Confirmed = rel.stored.Newest().UID
		b.graph.Link(b.addStep(journalStep(rel, journal)), b.nodes[o], structure)
	}
}

// copiesFirst keeps a release's records until a restored copy has gone. Without the original, the copy would pass for
// records that are stored in another namespace. It would then claim the original's objects, and run its hooks there.
func copiesFirst(b *builder) {
	for _, rel := range b.byName {
		if !rel.stored.IsCopy() {
			continue
		}
		original := b.m.StoredAs(rel.stored.WrittenFor())
		records := b.group(original, func() []*object.Object { return b.m.Stored[original].Records })
		tier := hintTier
		if len(rel.stored.HooksOf(helm.PreDelete))+len(rel.stored.HooksOf(helm.PostDelete)) > 0 {
			tier = controllerTier // even the chart list yields to that
		}
		b.sequence(rel.done, records.node, tier, "it is a restored copy of %s", original)
	}
}
