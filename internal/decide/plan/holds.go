package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/model"
	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/decide/policy"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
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
		if len(blocker.Controllers) == 0 {
			if blocker.Cause.Object == "" && blocker.Cause.Code != report.NamespaceUnclear {
				wait = waitOut(blocker.Cause)
			}
			b.refuse(blocker.Cause)
			b.graph.Link(b.addWait(b.unit(ident.Cluster), wait), b.quiet, structure)
			continue
		}
		uninstaller := b.mayBeRemovedByHook(blocker)
		if uninstaller == nil {
			b.refuse(blocker.Cause)
		}
		for _, w := range blocker.Controllers {
			b.holdController(b.unitOf(w.Object), b.running(w), wait, uninstaller)
		}
	}
}

func (b *builder) holdController(u *unit, running *group, wait Wait, uninstaller *unit) {
	node := b.addWait(u, wait)
	b.graph.Link(node, running.node, structure)
	if uninstaller != nil {
		b.graph.Link(uninstaller.preDelete, node, structure)
	}
	if u.ID == ident.Cluster {
		return
	}
	b.graph.Link(node, u.resources, structure)
	if uninstaller == nil {
		b.graph.Link(node, u.start, structure)
	}
}

// holdForMarks annotates a resource that is kept as possible data, before the evidence for that is removed.
func holdForMarks(b *builder) {
	for _, mark := range b.Marks {
		node := b.addChore(b.unit(ident.Cluster), workflow.Strays, func(u *unit) {
			u.Steps = append(u.Steps, patchStep(Annotate, mark.Object, annotation(policy.PossibleDataAnnotation, `{"version":1}`)))
		})
		b.graph.Link(b.quiet, node, structure)
		for _, w := range mark.Controllers {
			b.graph.Link(node, b.running(w).node, structure)
			b.edge(b.unit(ident.Cluster), b.unitOf(w.Object), reason{})
		}
	}
}

// mayBeRemovedByHook finds the release whose pre-delete hook may yet remove a blocker. That is the release of its
// controller, if the blocker is that release's own object or was made by its operator.
func (b *builder) mayBeRemovedByHook(blocker policy.Blocker) *unit {
	id, err := ident.ParseObject(blocker.Cause.Exact)
	o, u := b.m.Find(id), b.unitOf(blocker.Controllers[0].Object)
	switch {
	case err != nil, o == nil, !b.hasUninstaller(u), blocker.Cause.Code == report.OutOfScopeBlocks:
	case b.m.Home(o) == u.ID, b.m.Home(o) == "" && madeByOperator(o, u):
		return u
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
	for _, u := range b.releases() {
		switch {
		case u.stored.Err != nil:
			b.graph.Link(b.addWait(u, waitOut(report.CauseOf(u.stored.Err))), u.start, structure)
		case b.helmAtWork(u):
			status := u.stored.Newest().Labels["status"]
			b.graph.Link(b.addWait(u, Wait{What: "a Helm client, since the release is " + status, Cause: &report.Cause{
				Code:   report.InstallsRunning,
				Detail: fmt.Sprintf("it has been %s for %s, so a Helm client may still be at work on it", status, report.Span(b.Now.Sub(u.stored.PendingSince()))),
				Next:   "wait for that Helm command to end",
			}}), u.start, structure)
		}
	}
}

func (b *builder) helmAtWork(u *unit) bool {
	since := u.stored.PendingSince()
	if since.IsZero() {
		return false
	}
	patience := helmTimeout
	for _, hook := range u.stored.Hooks {
		o := b.m.Find(hook.ID)
		if o == nil || o.HasAnnotation(release.MarkAnnotation) {
			continue
		}
		if hook.Runs() && o.Pod.Outcome == "" {
			patience = helmHookTimeout
		}
	}
	return b.Now.Before(since.Add(patience))
}

// holdForGaps holds back whatever could hide behind a kind that cannot be listed. All else goes on.
func holdForGaps(b *builder) {
	if len(b.m.Gaps) == 0 {
		return
	}
	for _, u := range b.releases() {
		if cause := b.hiddenPart(u); cause != nil {
			b.graph.Link(b.addWait(u, waitOut(*cause)), u.start, structure)
		}
	}
	for _, o := range b.going {
		if !object.CascadesDelete(o.ID.Kind) || !b.toBeDeleted(o) {
			continue
		}
		if gap := b.m.GapInside(o); gap != nil {
			node := b.addWait(b.unitOf(o), waitOut(*causeFor(gap.Cause.Code, o, "may hold something that has to stay. "+gap.Cause.Detail)))
			from, _ := b.bounds(o)
			b.graph.Link(from, node, structure)
			b.graph.Link(node, b.nodes[o], structure)
		}
	}
}

// hiddenPart says why some of a release's objects, their pods, or its operator's objects cannot be seen. Otherwise it is nil.
func (b *builder) hiddenPart(u *unit) *report.Cause {
	for _, gap := range b.m.Gaps {
		// The release's own conversion webhook goes with its resources, after all that needed it was checked.
		if gap.Cause.Code == report.WebhookFailed && !u.stored.Journal.Phase.Before(workflow.Resources) {
			continue
		}
		hidden := slices.ContainsFunc(u.stored.Items, func(item release.Item) bool {
			hidesItsPods := gap.Hides(object.Pod) && slices.Contains(podKinds, item.ID.Kind)
			return hidesItsPods || gap.Hides(item.ID.Kind)
		})
		if hidden || b.operates(u, gap) || b.balances(u, gap.Kind) || b.drives(u, gap) {
			return &gap.Cause
		}
	}
	return nil
}

// operates reports whether a release runs the operator of a hidden kind. It ships the CRD, or it works with a CRD that no
// other operator ships.
func (b *builder) operates(u *unit, gap model.Gap) bool {
	kind := gap.Kind
	workloads, shippers := b.m.WorkloadsOf(u.ID), b.m.Shippers(kind)
	if slices.Contains(shippers, u.ID) {
		return len(workloads) > 0
	}
	if gap.Cause.Code == report.WebhookFailed { // the webhook may have gone with the release that really was its operator
		return false
	}
	shippedWithOperator := slices.ContainsFunc(shippers, func(id ident.Release) bool { return len(b.m.WorkloadsOf(id)) > 0 })
	if shippedWithOperator || b.m.Definition(kind) == nil {
		return false
	}
	return slices.ContainsFunc(workloads, func(w *model.Workload) bool { return slices.Contains(w.UpdatedGroups(), kind.Group) })
}

// balances reports whether a release runs a known controller that makes load balancers for a kind.
func (b *builder) balances(u *unit, kind ident.Kind) bool {
	isBalancer := func(need controllers.Need) bool { return need.LoadBalancer && need.Kind == kind.String() }
	for _, w := range b.m.WorkloadsOf(u.ID) {
		for _, c := range w.Runs {
			if slices.ContainsFunc(c.Needs, isBalancer) {
				return true
			}
		}
	}
	return false
}

// drives reports whether a release runs a CSI driver, while the claims, volumes or pods that may need it are hidden.
func (b *builder) drives(u *unit, gap model.Gap) bool {
	if !slices.ContainsFunc([]ident.Kind{object.PVC, object.PV, object.Pod}, gap.Hides) {
		return false
	}
	if slices.ContainsFunc(u.stored.Items, func(item release.Item) bool { return item.ID.Kind == object.CSIDriver }) {
		return true
	}
	return slices.ContainsFunc(b.m.WorkloadsOf(u.ID), func(w *model.Workload) bool {
		return len(w.Pod.Plugins) > 0 || slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return len(c.Drivers) > 0 })
	})
}

// holdForAccelerator keeps every load balancer, and the hooks of its release, until no accelerator sends it traffic.
func holdForAccelerator(b *builder) {
	if !b.HoldLoadBalancers {
		return
	}
	deployed := b.graph.Task()
	for _, o := range b.going {
		if item, _ := b.m.Item(o); !item.LoadBalancer && !b.m.Traits(o).LoadBalancer {
			continue
		}
		nodes := []order.Node{b.just(o).node}
		if u := b.unitOf(o); u.ID != ident.Cluster {
			nodes = append(nodes, u.start)
		}
		for _, node := range nodes {
			b.graph.Link(deployed, node, structure)
		}
	}
}

// copiesFirst keeps a release's records until a restored copy that has hooks has gone. Without the original, the copy would
// pass for records that are stored in another namespace, and its hooks would run in the original's.
func copiesFirst(b *builder) {
	for _, u := range b.releases() {
		if !u.stored.IsCopy() || !slices.ContainsFunc(u.stored.Hooks, isDeleteHook) {
			continue
		}
		if original := b.units[ident.NewRelease(u.stored.Revisions[0].Namespace, u.ID.Name())]; original != nil && original != u {
			b.graph.Link(u.done, original.records, controllerTier)
			original.alsoAfter(u)
		}
	}
}

func isDeleteHook(h release.Hook) bool {
	return slices.Contains(h.Events, release.PreDelete) || slices.Contains(h.Events, release.PostDelete)
}
