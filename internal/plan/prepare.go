package plan

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// detachesFirst reports whether an object would reinstall a release, and so goes before anything else does.
// Once its delete has been accepted it installs nothing, and is waited for like any other.
func (b *builder) detachesFirst(o *object.Object) bool {
	return b.DeleteIsDue(o) && b.Decisions[o].First && !b.waitsForHook(o)
}

// waitsForHook reports whether a GitOps object that is to be detached is in a chart whose pre-delete hook has yet to run.
// That hook may look for it, or delete it. So it is only suspended at first, and is deleted after the hook.
func (b *builder) waitsForHook(o *object.Object) bool {
	if !b.DeleteIsDue(o) || !b.Decisions[o].Detach || !b.hasUninstaller(b.releaseOf(o)) {
		return false
	}
	deployer := controllers.DeployerOf(o)
	return deployer.Detach != nil && !deployer.Pausable()
}

// precautions lists the policy's, and a suspend for each GitOps object that waits for a hook.
func (b *builder) precautions() []policy.Precaution {
	all := slices.Clip(b.Precautions)
	for _, o := range lists.Only(b.m.Deployers(), b.waitsForHook) {
		if !o.Detached || !o.Idle {
			all = append(all, policy.Precaution{Measure: policy.Suspend, Object: o})
		}
	}
	return all
}

// prepare does what has to come before the first delete of a release. It protects what stays. Then it detaches or pauses
// GitOps objects from the root down, and then it scales down the Deployments in the Quiesce setting.
// In any other order, one would undo what was done to the next.
func prepare(b *builder) {
	precautionsTaken, stopped := b.graph.Marker(), b.graph.Marker()
	b.graph.Link(precautionsTaken, stopped, structure)
	b.graph.Link(stopped, b.prepared, structure)

	nodes := map[*object.Object]order.Node{}
	deployers := lists.Only(b.going, b.detachesFirst)
	for _, o := range deployers {
		nodes[o] = b.nodes[o]
		b.release(ident.Cluster)
	}
	for _, precaution := range b.precautions() {
		step := precautionStep(precaution)
		if node := b.addStep(step); step.Verb == Pause {
			deployers, nodes[precaution.Object] = append(deployers, precaution.Object), node
		} else {
			b.graph.Link(node, precautionsTaken, structure)
		}
	}
	for _, o := range deployers {
		b.graph.Link(precautionsTaken, nodes[o], structure)
		b.graph.Link(nodes[o], stopped, structure)
		for _, parent := range b.m.DeployersOf(o) {
			if node, pending := nodes[parent.From]; pending {
				b.graph.Link(node, nodes[o], controllerTier)
			}
		}
	}
	for _, deployment := range b.quiesced() {
		if node, needed := b.scaleDown(deployment); needed {
			b.graph.Link(stopped, node, structure)
			b.graph.Link(node, b.prepared, structure)
		}
	}
}

// precautionStep gives the step for a precaution. Its note is also the reason that the plan gives.
func precautionStep(p policy.Precaution) Step {
	o := p.Object
	switch p.Measure {
	case policy.Retain:
		return patchStep(Retain, o, o.Retain()).noting(report.Changed, "", "set to Retain, so deleting its claim no longer deletes it. To undo that, set its policy back to Delete")
	case policy.Unretain:
		return patchStep(Unretain, o, o.Unretain()).noting(report.Changed, "", "set back from Retain to Delete, since nothing keeps it any more")
	case policy.Anchor:
		step := patchStep(Anchor, o, o.Anchor(p.Namespace))
		step.change.Unchanged = true // the patch replaces the whole list of owners
		return step.noting(report.Changed, "", "given a Namespace as a second owner, so that it outlives the first")
	case policy.Suspend:
		step := patchStep(Pause, o, controllers.DeployerOf(o).Detach(o))
		step.change.Unchanged = true // the patch may replace the whole list of finalizers
		return step.noting(report.Changed, "", "kept from syncing and from pruning, in case its chart's pre-delete hook deletes it. To undo that, apply its manifest again")
	}
	deployer := controllers.DeployerOf(o)
	if !deployer.Pausable() {
		const text = "suspended and not deleted, since it is still in Git. Resuming it installs the release again"
		return patchStep(Pause, o, deployer.Detach(o)).noting(report.Changed, "", text)
	}
	return patchStep(Pause, o, object.Annotate(deployer.Pause.Key, deployer.Pause.Value)).noting(report.Changed, "", "paused, since it would re-create what is deleted")
}

// afterDeployers has an object go after a GitOps object that also goes, and would put it back until then.
// An installer may still be in the middle of an upgrade, so its release keeps the records that say what that puts back.
func afterDeployers(b *builder) {
	for _, o := range b.going {
		switch installed := b.releases[o.Installs]; {
		case installed == nil:
		case o.Terminating():
			b.sequence(b.nodes[o], installed.records, uninstallerTier, "its %s may still be installing it", o.ID)
		case b.waitsForHook(o): // that hook may itself have to come after the release
			b.sequence(b.nodes[o], installed.records, guessTier, "its %s may still be installing it", o.ID)
		}
		if !b.DeleteIsDue(o) || b.detachesFirst(o) {
			continue
		}
		for _, link := range b.m.DeployersOf(o) {
			if deployer := link.From; link.Sure && !deployer.Idle && b.Goes(deployer) && !b.detachesFirst(deployer) {
				b.sequence(b.nodes[deployer], b.nodes[o], uninstallerTier, "its %s would put it back", deployer.ID)
			}
		}
	}
}

// quiesced lists the Deployments that the Quiesce setting names.
func (b *builder) quiesced() (deployments []*object.Object) {
	for _, name := range b.Settings.Quiesce {
		if o := b.m.Find(quiescedID(name)); o != nil && !o.Terminating() {
			deployments = lists.Add(deployments, o)
		}
	}
	return deployments
}

func quiescedID(name string) ident.Object {
	namespace, name, _ := strings.Cut(name, "/")
	return object.Deployment.Object(namespace, name)
}

// scaleDown scales a Deployment down. Its pods have a share of the time to stop, and after that they are only named.
func (b *builder) scaleDown(deployment *object.Object) (order.Node, bool) {
	pods := b.m.Pods(deployment)
	if deployment.Pod.Wanted == 0 && !b.QuiesceEnds.IsZero() && !b.Now.Before(b.QuiesceEnds) {
		for _, pod := range pods {
			b.warn("", pod, "had not stopped when the releases were removed, although "+deployment.ID.String()+" was scaled to zero")
		}
		return 0, false
	}
	if deployment.Pod.Wanted == 0 && len(pods) == 0 {
		return 0, false
	}
	if deployment.Pod.Wanted > 0 {
		step := patchStep(ScaleToZero, deployment, object.InSpec("replicas", 0))
		return b.addStep(step.noting(report.Changed, "", "scaled to zero")), true
	}
	stopping := task{release: b.release(ident.Cluster), phase: workflow.Strays}
	for _, pod := range pods {
		stopping.waits = append(stopping.waits, Wait{Object: pod, Until: b.QuiesceEnds})
	}
	return b.addChore(stopping), true
}
