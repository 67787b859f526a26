package policy

import (
	"cmp"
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
		if d.IsLeftRunning(id) {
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
		return false
	case d.Selected[d.m.Holder(o)] || d.releaseOfClaim(o) != "":
		return true
	case d.Selected[d.m.Home(o)]:
		return !reason.Inherited || profile.Finalized
	case !d.all():
		return false
	case reason.Code == Protected:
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

// warnOfAftermath warns of what follows from an object's deletion. A warning on the object itself would leave the report with it.
func (d *decider) warnOfAftermath(o *object.Object, text string) {
	d.note(report.Warning, "", nil, o.ID.String()+": "+text)
}

// noteWhatDeployersDeployed says what becomes of all that a deployer that goes has put in the cluster. No decision covers that.
func (d *decider) noteWhatDeployersDeployed() {
	for _, o := range d.m.Deployers() {
		if !d.Goes(o) || d.all() && d.Decisions[o].Detach {
			continue
		}
		var deployed []*object.Object
		for _, link := range d.m.DeployedBy(o) {
			deployed = append(deployed, link.To)
		}
		names := d.namesOfUndeclared(deployed)
		switch detached := d.Decisions[o].Detach || o.Detached; {
		case !detached && d.m.Releases[o.Installs] != nil:
			d.warnOfAftermath(o, "its controller will uninstall release "+string(o.Installs)+"; exclude that release to keep it")
		case names != "" && detached:
			d.warnOfAftermath(o, "what it deployed stays, with nothing to manage it: "+names)
		case names != "":
			d.warnOfAftermath(o, "its controller may delete what it deployed: "+names)
		}
		if parent := controllers.DeployedFromGit(o); parent != "" && d.Decisions[o].Detach {
			d.warnOfAftermath(o, "Kustomization "+parent+" will re-create it unless it leaves Git")
		}
	}
}

// noteWhatControllersMade names, on a shared cluster, what a known controller that goes has made and does not own.
func (d *decider) noteWhatControllersMade() {
	for _, w := range d.m.Workloads() {
		for _, c := range w.Runs {
			if c.Made == nil || d.all() || !d.Goes(w.Object) {
				continue
			}
			made := lists.Only(d.m.Objects, func(o *object.Object) bool { return c.Made(w.Object, o) })
			if names := d.namesOfUndeclared(made); names != "" {
				d.warnOfAftermath(w.Object, "what it made stays, with nothing to manage it: "+names)
			}
		}
	}
}

// namesOfUndeclared names a few of those objects that are in no release, have no owner and do not go. Load balancers come first.
func (d *decider) namesOfUndeclared(objects []*object.Object) string {
	var balancers, others []string
	for _, o := range objects {
		switch {
		case d.Goes(o), d.m.Home(o) != "", len(o.Owners) > 0:
		case d.m.Profile(o).LoadBalancer:
			balancers = append(balancers, o.ID.String())
		default:
			others = append(others, o.ID.String())
		}
	}
	return report.Some(append(balancers, others...), 0)
}

func (d *decider) keptText(o *object.Object) string {
	reason := d.keptFor(o)
	if reason.Inherited && len(d.m.Owners(o)) > 0 {
		return "owned by " + d.m.Owners(o)[0].ID.String() + ", which stays"
	}
	if reason.Code == Data || reason.Code == UnknownFinalizer {
		reason.Detail = strings.Join(d.kindsThatKeep(o), " and ")
	}
	return reason.String()
}

// kindsThatKeep lists the kinds that DeleteKinds needs in order for some data to go. A database and its claim keep each other.
func (d *decider) kindsThatKeep(o *object.Object) []string {
	related := d.aboveClaim(o)
	for _, part := range d.m.WithDescendants([]*object.Object{o}) {
		related = append(append(related, part), d.m.Claims(part)...)
	}
	kinds := sets.New[string]()
	for _, other := range related {
		_, data := keepData(d, other)
		if _, unknown := keepUnknownFinalizers(d, other); d.Keeps(other) && (data || unknown) {
			kinds.Insert(other.ID.Kind.String())
		}
	}
	return sets.List(kinds.Insert(d.keptFor(o).Detail))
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
