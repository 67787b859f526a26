package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

const (
	// blockerPatience is how long a blocker that turns up during a run may stand before it fails a release.
	// Kinds are watched one by one, so for a moment the model can show an object without its new owner.
	blockerPatience = 5 * time.Second

	// helmTimeout is how long Helm waits for each thing by default. A pending record that is older was left by a
	// client that died, unless one of its hooks is still running. Then helmHookTimeout applies.
	helmTimeout     = 5 * time.Minute
	helmHookTimeout = 15 * time.Minute
)

// holdForBlockers refuses for each blocker. If one turns up during a run, it holds back only the controllers that it needs.
func holdForBlockers(b *builder) {
	for _, blocker := range b.Blockers {
		wait := Wait{Cause: &blocker.Cause, Patience: blockerPatience}
		if blocker.Need == nil {
			if blocker.Cause.Object == "" && blocker.Cause.Code != report.NamespaceUnclear {
				wait = waitOut(blocker.Cause)
			}
			b.refuse(blocker.Cause)
			b.graph.Link(b.addWait(b.release(ident.Cluster), wait), b.quiet, structure)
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

// mayBeRemovedByHook finds the release whose pre-delete hook may yet remove a blocker. That is the release of its
// controller, if the blocker is that release's own object or was made by its operator.
func (b *builder) mayBeRemovedByHook(blocker policy.Blocker) *release {
	o, rel := blocker.Object, b.releaseOfWorkload(blocker.Need.Workloads[0])
	switch {
	case !b.hasUninstaller(rel), blocker.Cause.Code == report.OutOfScopeBlocks:
	case b.m.Home(o) == rel.ID, b.m.Home(o) == "" && madeByOperator(o, rel):
		return rel
	}
	return nil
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

// holdForHelm holds back a release whose records cannot be read, or on which a Helm client is at work.
func holdForHelm(b *builder) {
	for _, rel := range b.releasesByName() {
		switch {
		case rel.stored.Err != nil:
			read := b.addWait(rel, waitOut(report.CauseOf(rel.stored.Err)))
			b.graph.Link(read, rel.start, structure)
			b.holdControllersOf(rel, read)
		case b.helmAtWork(rel):
			status := rel.stored.Newest().Labels["status"]
			b.graph.Link(b.addWait(rel, Wait{What: "a Helm client, since the release is " + status, Cause: &report.Cause{
				Code:   report.InstallsRunning,
				Detail: fmt.Sprintf("it has been %s for %s, so a Helm client may still be at work on it", status, report.Span(b.Now.Sub(rel.stored.PendingSince()))),
				Next:   "wait for that Helm command to end",
			}}), rel.start, structure)
		}
	}
}

// holdControllersOf keeps the controllers of a release's objects until its records have been read. What passes for
// data now may turn out to be in its manifest, and have to go.
func (b *builder) holdControllersOf(rel *release, read order.Node) {
	for _, o := range b.m.WithDescendants(b.m.Held(rel.ID)) {
		for _, need := range b.m.Needs(o) {
			if b.Keeps(o) && len(need.Workloads) > 0 {
				b.before(b.tasks[read], b.needed(need), because(structure, order.Finalizer, "its records cannot be read"))
			}
		}
	}
}

func (b *builder) helmAtWork(rel *release) bool {
	since := rel.stored.PendingSince()
	if since.IsZero() {
		return false
	}
	patience := helmTimeout
	for _, hook := range rel.stored.Hooks {
		o := b.m.Find(hook.ID)
		if o == nil || o.HasAnnotation(helm.MarkAnnotation) {
			continue
		}
		if hook.Runs() && o.Pod.Outcome == "" {
			patience = helmHookTimeout
		}
	}
	return b.Now.Before(since.Add(patience))
}

// holdForAccelerator keeps every load balancer, and the hooks of its release, until no accelerator sends it traffic.
func holdForAccelerator(b *builder) {
	if !b.HoldLoadBalancers {
		return
	}
	deployed := b.graph.Task()
	for _, o := range b.going {
		if item, _ := b.m.Item(o); !item.LoadBalancer && !b.m.Profile(o).LoadBalancer {
			continue
		}
		nodes := []order.Node{b.just(o).node}
		if rel := b.releaseOf(o); rel.ID != ident.Cluster {
			nodes = append(nodes, rel.start)
		}
		for _, node := range nodes {
			b.graph.Link(deployed, node, structure)
		}
	}
}

// copiesFirst keeps a release's records until a restored copy that has hooks has gone. Without the original, the copy would
// pass for records that are stored in another namespace, and its hooks would run in the original's.
func copiesFirst(b *builder) {
	for _, rel := range b.releasesByName() {
		if !rel.stored.IsCopy() || !slices.ContainsFunc(rel.stored.Hooks, isDeleteHook) {
			continue
		}
		if original := b.releases[b.m.StoredAs(rel.stored.WrittenFor())]; original != nil && original != rel {
			b.graph.Link(rel.done, original.records, controllerTier)
		}
	}
}

func isDeleteHook(h helm.Hook) bool {
	return slices.Contains(h.Events, helm.PreDelete) || slices.Contains(h.Events, helm.PostDelete)
}
