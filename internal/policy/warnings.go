package policy

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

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
		names := d.namesOfWhatStays(d.m.DeployedBelow(o))
		switch detached := !d.Prunes(o); {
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
			if names := d.namesOfWhatStays(lists.Only(made, func(o *object.Object) bool { return d.m.Home(o) == "" })); names != "" {
				d.warnOfAftermath(w.Object, "what it made stays, with nothing to manage it: "+names)
			}
		}
	}
}

// namesOfWhatStays names a few of those objects that have no owner and do not go. Load balancers come first.
// Any other object of a release is named by that release.
func (d *decider) namesOfWhatStays(objects []*object.Object) string {
	var balancers, others []string
	releases := sets.New[string]()
	for _, o := range objects {
		switch home := d.m.Home(o).OrNone(); {
		case d.Goes(o), d.Selected[home], len(o.Owners) > 0:
		case d.m.Profile(o).LoadBalancer:
			balancers = append(balancers, o.ID.String())
		case home != "":
			releases.Insert("release " + string(home))
		default:
			others = append(others, o.ID.String())
		}
	}
	return report.Some(slices.Concat(balancers, sets.List(releases), others), 0)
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
