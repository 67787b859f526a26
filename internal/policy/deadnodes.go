package policy

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// passOverDeadNodes stops waiting for a pod that is past its grace period on a node that does not answer, when the
// whole cluster goes. It holds nothing outside the cluster, and nothing will ever confirm that it has stopped.
func passOverDeadNodes(d *decider) {
	if !d.all() {
		return
	}
	stuckIn := map[string]bool{}
	for _, pod := range d.m.OfKind(object.Pod) {
		if !d.onDeadNode(pod) {
			continue
		}
		d.passOverVolumes(pod) // once its release's records have gone, the pod has no decision
		if d.Goes(pod) {
			d.note(report.Warning, d.m.Holder(pod), pod, "not waited for, since its node "+pod.Pod.Node+" does not answer")
			delete(d.Decisions, pod)
			stuckIn[pod.ID.Namespace] = true
		}
	}
	for _, namespace := range d.m.OfKind(object.Namespace) {
		if stuckIn[namespace.ID.Name] && namespace.Terminating() && !slices.ContainsFunc(d.m.Contents(namespace), d.Goes) {
			d.note(report.Warning, d.m.Holder(namespace), namespace, "not waited for, since it holds only pods on a node that does not answer")
			delete(d.Decisions, namespace)
		}
	}
}

// passOverVolumes also stops waiting for the claims that such a pod holds, and for their volumes. The report names those as remaining.
// A volume that is to be deleted first gets half of a release's time, since a dead node is often removed within minutes.
func (d *decider) passOverVolumes(pod *object.Object) {
	patience := time.Duration(d.Settings.ReleaseTimeout) / 2
	for _, claim := range d.m.Claims(pod) {
		volume := d.m.VolumeOf(claim)
		if d.Goes(volume) && d.Now.Before(pod.GraceEnds.Add(patience)) {
			continue
		}
		for _, attachment := range d.m.Attachments(volume) {
			if d.Goes(attachment) {
				delete(d.Decisions, attachment)
			}
		}
		if !d.Goes(claim) || !claim.Terminating() {
			continue
		}
		d.note(report.Warning, d.m.Holder(claim), claim, "not waited for, since "+pod.ID.String()+" holds it")
		delete(d.Decisions, claim)
		if d.Goes(volume) && (d.Decisions[volume].Verb == Await || volume.Terminating()) {
			d.note(report.Warning, "", volume, "was to be deleted, but a pod on a node that does not answer held its claim. It goes on costing money")
			delete(d.Decisions, volume)
		}
	}
}

func (d *decider) onDeadNode(pod *object.Object) bool {
	if pod.GraceEnds.IsZero() || d.Now.Before(pod.GraceEnds) || d.m.Profile(pod).Finalized {
		return false
	}
	node := d.m.NodeOf(pod)
	return node != nil && node.Unreachable
}
