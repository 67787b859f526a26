package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// blockerPatience is how long a blocker that turns up during a run may stand before it fails a release.
// Kinds are watched one by one, so for a moment the model can show an object without its new owner.
const blockerPatience = 5 * time.Second

// holdForBlockers refuses for each blocker. If one turns up during a run, it holds back only the controllers that it needs.
func holdForBlockers(b *builder) {
	for _, blocker := range b.Blockers {
		wait := Wait{Cause: &blocker.Cause, Patience: blockerPatience}
		if blocker.Need == nil {
			if blocker.Cause.Object == "" && blocker.Cause.Code != report.NamespaceUnclear {
				wait = waitOut(blocker.Cause)
			}
			b.refuse(blocker.Cause)
			b.graph.Link(b.addWait(b.release(ident.Cluster), wait), b.prepared, structure)
			continue
		}
		uninstaller := b.mayBeRemovedByHook(blocker)
		if uninstaller == nil {
			b.refuse(blocker.Cause)
		}
		for _, w := range blocker.Need.Workloads {
			b.holdController(b.releaseOfWorkload(w), b.running(w), wait, uninstaller)
		}
	}
}

func (b *builder) holdController(rel *release, running *group, wait Wait, uninstaller *release) {
	node := b.addWait(rel, wait)
	b.graph.Link(node, running.node, structure)
	if uninstaller != nil {
		b.graph.Link(uninstaller.preDelete, node, structure)
	}
	if rel.ID == ident.Cluster {
		return
	}
	b.graph.Link(node, rel.resources, structure)
	if uninstaller == nil {
		b.graph.Link(node, rel.start, structure)
	}
}

// releaseOfWorkload is the release with which a workload goes, or that is left running with it.
func (b *builder) releaseOfWorkload(w *graph.Workload) *release {
	if rel := b.releases[b.m.Home(w.Object)]; rel != nil && !b.Goes(w.Object) {
		return rel
	}
	return b.releaseOf(w.Object)
}

// refuse records a cause, under an earlier one if that has the same root.
func (b *builder) refuse(c report.Cause) {
	i := slices.IndexFunc(b.refusals, func(root report.Cause) bool {
		return root.Code == c.Code && root.ServedBy == c.ServedBy && root.Next == c.Next
	})
	if i < 0 || c.Object == "" {
		b.refusals = append(b.refusals, c)
		return
	}
	b.refusals[i].Others = append(b.refusals[i].Others, c.Object)
}

// waitOut waits for a failure to read to pass, unless it is of a kind that does not pass.
func waitOut(cause report.Cause) Wait {
	return Wait{Cause: &cause, Final: cause.Code == report.RecordUndecodable || cause.Code == report.AccessDenied}
}

// holdReleases holds back each release that cannot begin, and warns of that.
func holdReleases(b *builder) {
	for _, rel := range b.byName {
		wait, text := b.whyDelayed(rel)
		if text == "" {
			continue
		}
		hold := b.addWait(rel, wait)
		b.graph.Link(hold, rel.start, structure)
		b.heldReleases = append(b.heldReleases, warning(rel.ID, nil, text))
		if rel.stored.Err != nil {
			b.holdControllersOf(b.tasks[hold], because(structure, order.Finalizer, "its records cannot be read"))
		}
	}
}

// whyDelayed gives what a release has to wait for before it begins, and the warning for that. The warning is empty if there is nothing.
func (b *builder) whyDelayed(rel *release) (Wait, string) {
	switch hidden := b.hiddenPart(rel); {
	case rel.stored.Err != nil:
		return waitOut(report.CauseOf(rel.stored.Err)), "cannot be removed while its records cannot be read"
	case hidden != nil:
		return waitOut(*hidden), "cannot be removed while some of its objects cannot be seen. " + hidden.Detail
	case !b.helmAtWork(rel):
		return Wait{}, ""
	}
	status := rel.stored.Newest().Labels["status"]
	cause := &report.Cause{
		Code:   report.InstallsRunning,
		Detail: fmt.Sprintf("it has been %s for %s, so a Helm client may still be at work on it", status, report.Span(b.Now.Sub(rel.stored.PendingSince()))),
		Next:   "wait for that Helm command to end",
	}
	return Wait{What: "a Helm client, since the release is " + status, Cause: cause}, "is " + status + ", so the teardown will wait for the Helm client"
}

// holdControllersOf keeps the controllers of a release's kept objects until a task has shown whether those really stay.
// What passes for data may turn out to be in a manifest that could not be read, for example.
func (b *builder) holdControllersOf(t task, why reason) {
	for _, o := range lists.Only(b.m.WithDescendants(b.m.Held(t.release.ID)), b.Keeps) {
		for _, need := range lists.Only(b.m.Needs(o), (*graph.Need).IsForWorkloads) {
			b.before(t, b.needed(need), why)
		}
	}
}

func (b *builder) helmAtWork(rel *release) bool { return b.Now.Before(rel.stored.BusyUntil(b.m.Find)) }

// holdForAccelerator keeps every load balancer, and the hooks of its release, until no accelerator sends it traffic.
func holdForAccelerator(b *builder) {
	if !b.HoldLoadBalancers {
		return
	}
	acceleratorReady := b.graph.Task() // nothing completes this task, but a later plan leaves it out
	for _, o := range b.going {
		if item, _ := b.m.Item(o); !item.LoadBalancer && !b.m.Profile(o).LoadBalancer {
			continue
		}
		nodes := []order.Node{b.just(o).node}
		if rel := b.releaseOf(o); rel.ID != ident.Cluster {
			nodes = append(nodes, rel.start)
		}
		for _, node := range nodes {
			b.graph.Link(acceleratorReady, node, structure)
		}
	}
}
