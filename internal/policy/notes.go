package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// noteWhatStays reports the objects that a user might have expected to go.
func (d *decider) noteWhatStays() {
	for _, o := range d.m.Objects {
		switch {
		case d.Goes(o):
		case o.Is(controllers.Volumes...):
			if d.ConcernsVolume(d.m, d.all(), o) {
				d.note(report.Kept, "", o, VolumeText(o))
			}
		case !d.leaving(o):
			d.noteObject(o)
		case d.all() && d.m.Traits(o).Finalized:
			d.note(report.Warning, d.m.Holder(o), o, "is being deleted but was not waited for, and still has its finalizer "+strings.Join(o.Finalizers, ", "))
		}
	}
	d.noteWhatDeployersDelete()
	for _, id := range d.m.ReleaseIDs() {
		if d.Selected[id] {
			d.noteNamesakes(d.m.Releases[id])
			d.noteCopy(d.m.Releases[id])
			d.noteFailedHooks(d.m.Releases[id])
			d.noteTwoHistories(d.m.Releases[id])
		}
	}
	if entries := d.Settings.KeepKinds.Unmatched(slices.Collect(maps.Keys(d.m.Resources))); len(entries) > 0 {
		d.note(report.Warning, "", nil, "KeepKinds names "+report.Some(entries, 0)+", which this cluster does not have; check the spelling")
	}
}

func (d *decider) noteObject(o *object.Object) {
	traits, home := d.m.Traits(o), d.m.Home(o)
	if home == ident.Cluster {
		home = ""
	}
	switch {
	case d.all() && traits.LoadBalancer && !traits.Follows:
		d.note(report.Warning, home, o, "stays, and so does its load balancer, which would block the deletion of the VPC")
	case d.all() && o.Is(controllers.NodePool) && !d.Keeps(o):
		d.note(report.Warning, home, o, "stays, since no Karpenter that goes with the cluster was found, so its instances will be leftovers")
	case d.Keeps(o) && d.worthANote(o):
		d.note(report.Kept, home, o, d.keptText(o))
	case d.Selected[d.m.HookOf(o)]:
		d.note(report.Kept, home, o, "left by a hook, as Helm leaves it")
	case d.all() && traits.Finalized && !d.Keeps(o):
		d.note(report.Kept, home, o, "left as it is, with its finalizer "+strings.Join(o.Finalizers, ", "))
	case o.ByHelm && home == "" && d.Selected[d.m.StoredAs(o.Release())]:
		d.note(report.Kept, "", o, fmt.Sprintf("annotated for release %s, which did not install it here", o.Release()))
	}
}

func (d *decider) keptText(o *object.Object) string {
	reason := d.Decisions[o].Reason
	if reason.Inherited && len(d.m.Owners(o)) > 0 {
		return "owned by " + d.m.Owners(o)[0].ID.String() + ", which stays"
	}
	return reason.String()
}

// worthANote reports whether a kept object is in a selected release, is data in scope, or has a controller's finalizer.
func (d *decider) worthANote(o *object.Object) bool {
	reason, traits := d.Decisions[o].Reason, d.m.Traits(o)
	switch {
	case d.Selected[d.m.Holder(o)] || d.releaseOfClaim(o) != "":
		return true
	case d.Selected[d.m.Home(o)]:
		return !reason.Inherited || traits.Finalized
	case !d.all():
		return false
	case reason.Code == Protected:
		return traits.Finalized && !reason.Inherited && !o.Is(object.Node)
	case traits.Finalized:
		return true
	case d.m.Home(o) != "":
		return false
	case reason.Code == OwnsKept && o.Custom():
		return true
	}
	return traits.Effect >= controllers.Outside
}

// noteNamesakes reports the objects that are in a release's manifests but are not its own.
func (d *decider) noteNamesakes(r *helm.Release) {
	for _, item := range r.Items {
		o := d.m.Find(item.ID)
		if o == nil || d.Goes(o) {
			continue
		}
		if d.m.Holder(o) == r.ID || d.m.HookOf(o) != "" {
			continue
		}
		text := "not this release's, although it has the same name"
		if other := o.Release(); other != "" {
			text = "adopted by release " + string(other)
		}
		d.note(report.Kept, r.ID, o, text)
	}
}

// noteCopy warns if records are taken for a copy, while no others account for the objects that they list.
func (d *decider) noteCopy(r *helm.Release) {
	if !r.IsCopy() || len(d.m.Stored[d.m.StoredAs(r.WrittenFor())].Records) > 0 {
		return
	}
	var left []string
	for _, item := range r.Revisions[0].Items {
		item.ID.Namespace = cmp.Or(item.ID.Namespace, r.WrittenFor().Namespace())
		if o := d.m.Find(item.ID); o != nil && o.Release() == r.WrittenFor() && !d.Goes(o) {
			left = append(left, o.ID.String())
		}
	}
	if len(left) > 0 {
		d.note(report.Warning, r.ID, nil, fmt.Sprintf("its records look like a copy of those of %s, so these stay: %s", r.WrittenFor(), report.Some(left, 0)))
	}
}

// noteFailedHooks warns of a post-delete hook that failed in "helm uninstall --keep-history". Helm never runs it again either.
func (d *decider) noteFailedHooks(r *helm.Release) {
	for _, hook := range r.Hooks {
		if hook.FailedInHelm {
			d.note(report.Warning, r.ID, nil, fmt.Sprintf("Helm has uninstalled it, but its post-delete hook %s failed then, and is not run again", hook.ID))
		}
	}
}

// noteTwoHistories warns of a release that was installed with each of Helm's storage drivers.
func (d *decider) noteTwoHistories(r *helm.Release) {
	if len(r.Records) > 0 && r.Records[0].ID.Kind != r.Newest().ID.Kind {
		d.note(report.Warning, r.ID, nil, fmt.Sprintf("has records in both Secrets and ConfigMaps. All go, but only the hooks of %s are run", r.Newest().ID))
	}
}

// ConcernsVolume reports whether a volume or a snapshot is in a teardown's scope: the whole cluster goes, or its claim is a selected release's.
func (r *Result) ConcernsVolume(m *graph.Model, all bool, volume *object.Object) bool {
	if all || r.Goes(volume) || r.Goes(m.BoundTo(volume)) {
		return true
	}
	bound := volume.Storage.Bound
	homes := []ident.Release{m.Home(volume), m.Remembered(volume.Storage.BoundUID), m.ListedBy(bound), m.MadeBy(bound)}
	if claim := m.BoundTo(volume); claim != nil {
		homes = append(homes, m.Home(claim))
		for _, user := range m.Users(claim) {
			homes = append(homes, m.Home(user))
		}
	}
	return slices.ContainsFunc(homes, func(id ident.Release) bool { return r.Selected[id] })
}

// VolumeText names a volume or a snapshot by its id in the storage system, which is lost with the cluster.
func VolumeText(volume *object.Object) string {
	storage := volume.Storage
	switch {
	case !volume.Is(object.PV):
		return "snapshot " + storage.Handle + " of " + storage.Bound.Path()
	case storage.Bound.Name == "":
		return "volume " + storage.Handle
	}
	return "volume " + storage.Handle + " of claim " + storage.Bound.Path()
}
