package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

func (s *scope) note(kind report.NoteKind, id ident.Release, o *object.Object, text string) {
	n := report.Note{Kind: kind, Release: id, Text: text}
	if o != nil {
		n.Object = o.ID.String()
	}
	s.Notes = append(s.Notes, n)
}

// noteWhatStays reports the objects that a user might have expected to go.
func (d *decider) noteWhatStays() {
	for _, id := range d.m.ReleaseIDs() {
		if !d.Selected[id] {
			continue
		}
		switch {
		case d.IsLeftRunning(id) && id.IsManifest():
			d.note(report.Kept, id, nil, d.LeftRunning[id].String()+". CloudFormation deletes it next")
		case d.IsLeftRunning(id):
			d.note(report.Kept, id, nil, d.LeftRunning[id].String()+". It goes with the cluster")
		}
		d.noteNamesakes(d.m.Releases[id])
		d.noteCopy(d.m.Releases[id])
		d.noteFailedHooks(d.m.Releases[id])
		d.noteTwoHistories(d.m.Releases[id])
	}
	for _, volume := range d.Volumes {
		switch {
		case d.Goes(volume):
		case d.isScratch(d.m.BoundTo(volume)):
			d.note(report.Warning, "", volume, VolumeText(volume)+" is the scratch space of a pod that stays, and lasts only as long as that pod")
		default:
			d.note(report.Kept, "", volume, VolumeText(volume))
		}
	}
	for _, o := range d.m.Objects {
		switch {
		case d.Goes(o), o.Is(controllers.Volumes...):
		case !d.onItsWayOut(o):
			d.noteObject(o)
		case d.all() && d.m.Profile(o).Finalized:
			d.note(report.Warning, d.m.Holder(o), o, "is being deleted but was not waited for, and still has its finalizer "+strings.Join(o.Finalizers, ", "))
		}
	}
	d.noteWhatDeployersDeployed()
	d.noteWhatControllersMade()
	if entries := d.Settings.KeepKinds.Unmatched(slices.Collect(maps.Keys(d.m.Resources))); len(entries) > 0 {
		d.note(report.Warning, "", nil, "KeepKinds names "+report.Some(entries, 0)+", which this cluster does not have; check the spelling")
	}
}

func (d *decider) noteObject(o *object.Object) {
	profile, home := d.m.Profile(o), d.m.Home(o).OrNone()
	switch {
	case profile.Follows && !d.Selected[d.m.Holder(o)]:
	case d.isScratch(o): // its volume has a warning
	case d.all() && profile.LoadBalancer:
		d.note(report.Warning, home, o, "stays, and so does its load balancer, which would block the deletion of the VPC")
	case d.all() && o.Is(controllers.NodePool) && !d.Keeps(o):
		d.note(report.Warning, home, o, "stays, since no Karpenter that goes with the cluster was found, so its instances will be leftovers")
	case d.takenByStack(o) != nil:
		if d.Keeps(o) && d.worthANote(o) && !o.Is(object.Passive...) {
			d.note(report.Warning, home, o, "is left for CloudFormation to delete. It is "+d.keptFor(o).String())
		}
	case d.Keeps(o) && d.worthANote(o):
		d.note(report.Kept, home, o, d.keptText(o))
	case d.Keeps(o):
	case d.Selected[d.m.HookOf(o)]:
		d.note(report.Kept, home, o, "left by a hook, as Helm leaves it")
	case d.Selected[home] && isMadeAgain(o):
		d.note(report.Kept, home, o, "left as it is, since Kubernetes would only make it again")
	case d.all() && profile.Finalized:
		d.note(report.Kept, home, o, "left as it is, with its finalizer "+strings.Join(o.Finalizers, ", "))
	case o.ByHelm && home == "" && d.Selected[d.m.StoredAs(o.Release())]:
		d.note(report.Kept, "", o, fmt.Sprintf("annotated for release %s, which did not install it here", o.Release()))
	}
}

// worthANote reports whether a kept object is in a selected release, is data in scope, or has a controller's finalizer.
func (d *decider) worthANote(o *object.Object) bool {
	reason, profile := d.keptFor(o), d.m.Profile(o)
	switch {
	case reason.Code == LeftRunning: // its release has the note
		return profile.Finalized
	case d.Selected[d.m.Holder(o)] || d.releaseOfClaim(o) != "":
		return true
	case d.Selected[d.m.Home(o)]:
		return !reason.Inherited || profile.Finalized
	case !d.all():
		return false
	case reason.Code == PartOfCluster:
		return profile.Finalized && !reason.Inherited && !o.Is(object.Node)
	case profile.Finalized:
		return true
	case d.m.Home(o) != "":
		return false
	case reason.Code == OwnsKept && o.Custom():
		return true
	}
	return profile.Effect.DestroysData()
}

func (d *decider) keptText(o *object.Object) string {
	reason := d.keptFor(o)
	if reason.Inherited && len(d.m.Owners(o)) > 0 {
		return "owned by " + d.m.Owners(o)[0].ID.String() + ", which stays"
	}
	if reason.Code.Is(Data, UnknownFinalizer) {
		reason.Detail = strings.Join(d.kindsThatKeep(o), " and ")
	}
	return reason.String()
}

// kindsThatKeep lists the kinds that DeleteKinds needs in order for some data to go. A database and its claim keep each
// other, and so do all the parts of a Crossplane claim.
func (d *decider) kindsThatKeep(o *object.Object) []string {
	kinds := sets.New(d.keptFor(o).Detail)
	for _, top := range d.aboveClaim(o) {
		if len(d.m.Owners(top)) == 0 {
			kinds.Insert(d.dataKindsUnder(top)...)
		}
	}
	return sets.List(kinds)
}

func (d *decider) dataKindsUnder(top *object.Object) []string {
	if _, known := d.dataKinds[top]; !known {
		kinds := sets.New[string]()
		for _, part := range d.m.WithDescendants(slices.Concat(d.m.Managers(top), d.m.Managed(top), []*object.Object{top})) {
			for _, kept := range lists.Only(append([]*object.Object{part}, d.m.Claims(part)...), d.Keeps) {
				if _, isData := keepData(d, kept); isData || d.mayBeKeptData(kept) {
					kinds.Insert(kept.ID.Kind.String())
				}
			}
		}
		d.dataKinds[top] = kinds.UnsortedList()
	}
	return d.dataKinds[top]
}

// noteNamesakes reports the objects that are in a release's manifests but are not its own.
func (d *decider) noteNamesakes(r *helm.Release) {
	for _, item := range r.Items {
		o := d.m.Find(item.ID)
		if o == nil || d.Goes(o) || d.takenByStack(o) != nil {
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
