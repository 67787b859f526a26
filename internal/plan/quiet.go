package plan

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// detachesFirst reports whether an object would reinstall a release, and so goes before anything else does.
// Once its delete has been accepted it installs nothing, and is waited for like any other.
func (b *builder) detachesFirst(o *object.Object) bool {
	if !b.toBeDeleted(o) || !b.Decisions[o].Detach {
		return false
	}
	return b.all() || b.Reinstalls(o)
}

// stopWhatReinstalls detaches or pauses GitOps objects from the root down, and then scales down the Deployments in
// the Quiesce setting. In any other order, one would undo what was done to the next.
func stopWhatReinstalls(b *builder) {
	nodes := map[*object.Object]order.Node{}
	deployers := slices.DeleteFunc(slices.Clone(b.going), func(o *object.Object) bool { return !b.detachesFirst(o) })
	for _, o := range deployers {
		nodes[o] = b.nodes[o]
		b.unit(ident.Cluster)
	}
	for _, o := range b.toPause() {
		deployers = append(deployers, o)
		nodes[o] = b.addChore(b.unit(ident.Cluster), workflow.Strays, func(u *unit) { u.Steps = append(u.Steps, b.pauseStep(o)) })
	}
	stopped := b.graph.Marker()
	b.graph.Link(stopped, b.quiet, structure)
	for _, o := range deployers {
		b.graph.Link(nodes[o], stopped, structure)
		for _, parent := range b.m.DeployersOf(o) {
			if node, pending := nodes[parent]; pending {
				b.graph.Link(node, nodes[o], controllerTier)
			}
		}
	}
	for _, deployment := range b.quiesced() {
		if node, needed := b.quiesce(deployment); needed {
			b.graph.Link(stopped, node, structure)
			b.graph.Link(node, b.quiet, structure)
		}
	}
	b.stopOperators()
}

// afterDeployers has a stray go after a GitOps object that also goes, and would put it back until then.
func afterDeployers(b *builder) {
	for _, o := range b.going {
		if !b.IsStray(o) || !b.toBeDeleted(o) || b.detachesFirst(o) {
			continue
		}
		for _, deployer := range b.m.DeployersOf(o) {
			if b.Goes(deployer) && !b.detachesFirst(deployer) {
				b.graph.Link(b.nodes[deployer], b.nodes[o], uninstallerTier)
			}
		}
	}
}

// toPause lists the objects that are to be paused, and are not yet.
func (b *builder) toPause() []*object.Object {
	return slices.DeleteFunc(slices.Clone(b.Pause), func(o *object.Object) bool {
		pause := controllers.DeployerOf(o).Pause
		if pause.Key == "" {
			return o.Installs == "" // a HelmRelease can be suspended
		}
		return o.Annotations[pause.Key] == pause.Value
	})
}

func (b *builder) pauseStep(o *object.Object) Step {
	deployer := controllers.DeployerOf(o)
	if deployer.Pause.Key == "" {
		const text = "suspended and not deleted, since it is still in Git. Resuming it installs the release again"
		return patchStep(Pause, o, deployer.Detach(o)).noting(report.Changed, "", text)
	}
	return patchStep(Pause, o, annotation(deployer.Pause.Key, deployer.Pause.Value)).noting(report.Changed, "", "paused, since it would re-create what is deleted")
}

func (b *builder) quiesced() []*object.Object { return policy.Quiesced(b.m, b.Settings) }

// quiesce scales a Deployment down. Its pods have a share of the time to stop, and after that they are only named.
func (b *builder) quiesce(deployment *object.Object) (order.Node, bool) {
	pods := b.podsOf(deployment)
	if deployment.Pod.Wanted == 0 && !b.QuiesceEnds.IsZero() && !b.Now.Before(b.QuiesceEnds) {
		for _, pod := range pods {
			b.warn("", pod, "had not stopped when the releases were removed, although "+deployment.ID.String()+" was scaled to zero")
		}
		return 0, false
	}
	if deployment.Pod.Wanted == 0 && len(pods) == 0 {
		return 0, false
	}
	return b.scaleDown(deployment, Wait{Until: b.QuiesceEnds}), true
}

func (b *builder) scaleDown(workload *object.Object, wait Wait) order.Node {
	return b.addChore(b.unit(ident.Cluster), workflow.Strays, func(u *unit) {
		if workload.Pod.Wanted > 0 {
			step := patchStep(ScaleToZero, workload, object.Body{"spec": map[string]any{"replicas": 0}})
			u.Steps = append(u.Steps, step.noting(report.Changed, "", "scaled to zero"))
			return
		}
		for _, wait.Object = range b.podsOf(workload) {
			u.Waits = append(u.Waits, wait)
		}
	})
}

// stopOperators has an operator stop before the load balancer that it would make again is deleted. One that is in no
// release is scaled down, but only once nothing else needs it.
func (b *builder) stopOperators() {
	for _, operator := range b.Stop {
		runs := operator.Pod.Wanted > 0 || len(b.podsOf(operator)) > 0
		if runs && !b.Goes(operator) {
			b.nodes[operator] = b.scaleDown(operator, Wait{})
			b.graph.Link(b.quiet, b.nodes[operator], structure)
		}
	}
	for _, operator := range b.Stop {
		for _, manager := range b.StopAfter[operator] {
			first, managerRuns := b.nodes[manager]
			if then, runs := b.nodes[operator]; runs && managerRuns {
				b.graph.Link(first, then, controllerTier)
			}
		}
	}
	for _, o := range b.going {
		for _, earlier := range b.Decisions[o].After {
			if node, pending := b.nodes[earlier]; pending && b.toBeDeleted(o) {
				b.graph.Link(node, b.nodes[o], structure)
			}
		}
	}
}

// podsOf lists the pods that a workload owns, directly or through ReplicaSets or Jobs, and that have not ended.
func (b *builder) podsOf(workload *object.Object) []*object.Object {
	family := b.m.Children(workload)
	for _, child := range b.m.Children(workload) {
		family = slices.Concat(family, b.m.Children(child))
	}
	return slices.DeleteFunc(slices.Clone(family), func(o *object.Object) bool { return !o.Is(object.Pod) || o.Pod.Outcome != "" })
}
