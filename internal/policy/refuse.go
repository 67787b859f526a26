package policy

import (
	"cmp"
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// straysBlock is worded to follow "It is".
const straysBlock = "in no release, and the Strays setting is block"

func causeFor(code report.Code, id ident.Release, o *object.Object, detail string) report.Cause {
	cause := report.About(o.ID, code, detail)
	cause.Release = id.OrNone()
	return *cause
}

func (s *scope) refuse(cause report.Cause) { s.Blockers = append(s.Blockers, Blocker{Cause: cause}) }

// refuseToStrand refuses to take its last controller, its driver or its conversion webhook from an object that stays.
// When the whole cluster goes those are left running instead, except for the sake of a release that the user keeps.
func refuseToStrand(d *decider) {
	// A release that is left running still loses its records.
	goes := func(w *graph.Workload) bool { return d.Goes(w.Object) || d.IsLeftRunning(d.m.Home(w.Object)) }
	isLost := func(need *graph.Need) bool { return need.Sure && need.ForAnyCopy().FailsWithout(goes) }
	for _, o := range d.m.Objects {
		if d.Goes(o) || len(d.m.Needs(o)) == 0 || d.m.Profile(o).Follows {
			continue
		}
		if home := d.Staying[d.m.Home(o)]; home == Skipped || d.all() && !home.Is(Excluded, OlderThanStack) {
			continue
		}
		need := cmp.Or(lists.Only(d.m.Needs(o), isLost)...)
		if need == nil || d.onItsWayOut(o) {
			continue
		}
		if deployer := d.pruner(o); deployer != nil {
			d.await(o, d.Decisions[deployer].Release, Reason{Code: GoesWithOwner, About: deployer, Detail: "goes with"}, deployer)
		} else if need.Kind != graph.Driver || o.Is(object.Pod, object.PVC) { // a workload's pods speak for it
			d.block(o, need)
		}
	}
}

// block refuses because an object that stays has a need.
func (d *decider) block(o *object.Object, need *graph.Need) {
	code, why := d.whyBlocking(o, need)
	if code == "" {
		return
	}
	cause := causeFor(code, d.m.Home(o), o, fmt.Sprintf("%s. It is %s", need.Evidence, why))
	cause.ServedBy = d.m.Home(need.Workloads[0].Object)
	root := d.m.Roots(o)[0]
	if root != o {
		cause.Detail += fmt.Sprintf(" (its owner is %s)", root.ID)
	}
	switch deployer := controllers.DeployerOf(o); {
	case code == report.StrayBlocks && deployer != nil && deployer.Detachable():
		cause.Next = "set Strays to delete, which leaves what it deployed in place (a delete by hand would remove all of that),"
	case code == report.StrayBlocks && root != o:
		cause.Next = "delete its owner, or set Strays to delete,"
	case code == report.OutOfScopeBlocks && cause.Release == "":
		cause.Next = "delete that object yourself, or exclude " + d.m.Name(need.Workloads[0]) + ","
	}
	d.Blockers = append(d.Blockers, Blocker{cause, o, need})
}

// whyBlocking says why an object stays, worded to follow "It is". The code is empty for what the cluster itself is made of.
func (d *decider) whyBlocking(o *object.Object, need *graph.Need) (report.Code, string) {
	switch kept := d.keptFor(o); {
	case kept.Code == PartOfCluster, kept.Code == ClusterService:
		return "", ""
	case kept.Code.outOfScope(), kept.Code == OtherController:
		return report.OutOfScopeBlocks, kept.String()
	case d.Keeps(o):
		return report.KeptObjectBlocks, kept.String()
	}
	if other := d.otherController(o, d.outlasts); other != nil {
		return report.OutOfScopeBlocks, Reason{Code: OtherController, Detail: d.m.Name(other)}.String()
	}
	if !d.mayDeleteStrays() && (need.Kind == graph.Controller || o.Is(object.PVC)) {
		return report.StrayBlocks, straysBlock
	}
	return report.OutOfScopeBlocks, "in no release, and stays"
}
