package policy

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func isRecord(o *object.Object) bool {
	_, ok := helm.RecordOf(o)
	return ok
}

// removeReleaseObjects removes what the selected releases hold, what their hooks left, and what their objects made.
func removeReleaseObjects(d *decider) {
	for _, o := range d.m.Objects {
		switch id := d.m.Holder(o); {
		case !d.Selected[id], isMadeAgain(o), d.isLeftToStack(o):
		case d.mustGo[o] == Evicted && d.IsLeftRunning(id): // it is of use until the drain
		default:
			d.remove(o, id, d.whyHeld(o))
		}
	}
	for _, o := range d.m.Objects {
		if d.Decisions[o] == nil {
			d.removeIfMadeByRelease(o)
		}
	}
	awaitWhatStraysLeft(d)
}

// awaitWhatStraysLeft waits for the dependents of the strays that an earlier attempt deleted for a selected release's sake.
func awaitWhatStraysLeft(d *decider) {
	for _, id := range d.m.ReleaseIDs() {
		if !d.Selected[id] {
			continue
		}
		for _, o := range d.m.DependentsOf(d.m.Releases[id].Journal.Strays) {
			switch {
			case d.Decisions[o] != nil:
			case d.m.OwnerGone(o):
				d.collect(o, ident.Cluster)
			case d.awaitsReclaim(o):
				d.await(o, ident.Cluster, Reason{Code: FollowsItsObject})
			}
		}
	}
}

func (d *decider) whyHeld(o *object.Object) Reason {
	if isRecord(o) {
		return Reason{Code: Record}
	}
	if d.m.Holder(o).IsManifest() {
		return Reason{Code: InStack}
	}
	if d.isInManifest(o) {
		return Reason{Code: InManifest}
	}
	if d.isOfOlderRevision(o) {
		return Reason{Code: InManifest, Detail: ", in a revision that is older or was uninstalled"}
	}
	if o.Is(object.Namespace) && d.m.Remembered(o.UID) != "" { // it outlasts the records that listed it
		return Reason{Code: MadeByRelease, Detail: "it is the release's own Namespace"}
	}
	return Reason{Code: Annotated}
}

func (d *decider) removeIfMadeByRelease(o *object.Object) {
	switch home := d.m.Home(o); {
	case d.goesOnlyWithNamespace(o):
	case d.blocksStacksDelete(o):
		d.remove(o, d.m.Holder(d.m.VolumeOf(o)), Reason{Code: Stray, Detail: "the stack's volume cannot go while it is bound"})
	case d.releaseOfClaim(o) != "" && len(o.Owners) == 0:
		d.remove(o, d.releaseOfClaim(o), Reason{Code: MadeByRelease, Detail: "the release made it, and the settings delete such data"})
	case !d.Selected[home] && home != ident.Cluster:
	case d.m.HookOf(o) != "":
		if d.hookIsSpent(o, d.m.Releases[home]) {
			d.remove(o, home, Reason{Code: SpentHook})
		}
	case d.m.OwnerGone(o):
		d.collect(o, home)
	case d.m.Remembered(o.UID) != "" && len(o.Owners) == 0:
		d.remove(o, home, Reason{Code: MadeByRelease, Detail: "its owner in the release has gone"})
	}
}

// hookIsSpent reports whether a hook's object goes. A Job or a Pod does. So does what a delete hook made, if its policy
// says so or the manifest has it too. Like Helm, we leave the rest, and never delete a CRD that a hook made.
func (d *decider) hookIsSpent(o *object.Object, r *helm.Release) bool {
	hook, _ := r.HookOf(o)
	if hook.Runs() {
		return true
	}
	item, _ := r.Item(o.ID)
	return (hook.DeleteOnSuccess || item.Current) && r.MarkOf(o).Event != "" && !o.Is(object.CRD)
}
