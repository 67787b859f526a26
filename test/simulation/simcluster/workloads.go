package simcluster

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// templateHash ends the name of every ReplicaSet. There are no rollouts.
const templateHash = "-6d4cf56db6"

func (c *Cluster) tendWorkloads() {
	for _, deployment := range live(c.All(object.Deployment)) {
		c.tendDeployment(deployment)
	}
	for _, set := range live(c.All(object.ReplicaSet)) {
		c.tendReplicaSet(set)
	}
	for _, set := range live(c.All(object.StatefulSet)) {
		c.tendStatefulSet(set)
	}
	for _, set := range live(c.All(object.DaemonSet)) {
		c.tendDaemonSet(set)
	}
	for _, job := range live(c.All(object.Job)) {
		c.tendJob(job)
	}
}

func live(objects []*Object) []*Object {
	return slices.DeleteFunc(slices.Clone(objects), (*Object).Terminating)
}

func (c *Cluster) podsOf(owner *Object) (pods []*Object) {
	for _, pod := range c.All(object.Pod) {
		if pod.OwnedBy(owner) && !pod.Terminating() {
			pods = append(pods, pod)
		}
	}
	return pods
}

func countReady(pods []*Object) (ready float64) {
	for _, pod := range pods {
		if serving(pod) {
			ready++
		}
	}
	return ready
}

func (c *Cluster) setStatus(by string, o *Object, status M) {
	if !reflect.DeepEqual(o.Body["status"], status) {
		c.update(by, o, func(o *Object) { o.Body = with(o.Body, status, "status") })
	}
}

// makePod creates a pod from a workload's template. As in Kubernetes, that fails without its ServiceAccount.
func (c *Cluster) makePod(owner *Object, name string, alter func(Manifest) Manifest) {
	template := Manifest(owner.Body.Map("spec", "template"))
	pod := template.With("v1", "apiVersion").With("Pod", "kind").With(name, "metadata", "name").In(owner.Namespace).OwnedBy(owner)
	if c.Get(accountOf(owner)) != nil {
		c.make(alter(pod))
	}
}

func unchanged(m Manifest) Manifest { return m }

// freshName is a name that no earlier pod had.
func (c *Cluster) freshName(owner *Object) string {
	return fmt.Sprintf("%s-%05d", owner.Name, locked(c, func() int { return c.version }))
}

func (c *Cluster) tendDeployment(d *Object) {
	set := c.Get(object.ReplicaSet.Object(d.Namespace, d.Name+templateHash))
	switch {
	case set == nil:
		// The Deployment's annotations are copied, and Helm's with them.
		m := NewManifest(object.ReplicaSet, d.Name+templateHash).In(d.Namespace).OwnedBy(d).With(d.Body["spec"], "spec")
		c.make(m.With(d.Annotations, "metadata", "annotations").With(d.Body.Field("spec", "template", "metadata", "labels"), "metadata", "labels"))
	case set.Body.Number("spec", "replicas") != d.Body.Number("spec", "replicas"):
		c.update(byManager, set, func(o *Object) { o.Body = with(o.Body, d.Body.Field("spec", "replicas"), "spec", "replicas") })
	default:
		pods := c.podsOf(set)
		c.setStatus(byManager, d, M{"replicas": float64(len(pods)), "readyReplicas": countReady(pods)})
	}
}

func (c *Cluster) tendReplicaSet(set *Object) {
	pods, wanted := c.podsOf(set), int(set.Body.Number("spec", "replicas"))
	for range wanted - len(pods) {
		c.makePod(set, c.freshName(set), unchanged)
	}
	for _, pod := range pods[min(wanted, len(pods)):] {
		c.remove(byManager, pod, inBackground())
	}
}

func (c *Cluster) tendStatefulSet(set *Object) {
	var names []string
	for i := range set.Body.Number("spec", "replicas") {
		name := fmt.Sprintf("%s-%d", set.Name, i)
		if names = append(names, name); c.Get(object.Pod.Object(set.Namespace, name)) == nil {
			c.makePod(set, name, func(pod Manifest) Manifest { return c.makeClaims(set, name, pod) })
		}
	}
	pods := c.podsOf(set)
	for _, pod := range pods {
		if !slices.Contains(names, pod.Name) {
			c.remove(byManager, pod, inBackground())
		}
	}
	c.setStatus(byManager, set, M{"replicas": float64(len(pods)), "readyReplicas": countReady(pods)})
}

// makeClaims creates a pod's claims and mounts them. Under the retention policy Delete, the StatefulSet owns them.
func (c *Cluster) makeClaims(set *Object, podName string, pod Manifest) Manifest {
	for _, template := range set.Body.Maps("spec", "volumeClaimTemplates") {
		name := template.Text("metadata", "name") + "-" + podName
		claim := NewManifest(object.PVC, name).In(set.Namespace).With(template["spec"], "spec").
			With(set.Body.Field("spec", "selector", "matchLabels"), "metadata", "labels")
		if set.Body.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			claim = claim.OwnedBy(set)
		}
		c.make(claim)
		pod = pod.Mounting(name)
	}
	return pod
}

func (c *Cluster) tendDaemonSet(set *Object) {
	pods, nodes := c.podsOf(set), live(c.All(object.Node))
	for _, node := range nodes {
		if !slices.ContainsFunc(pods, func(pod *Object) bool { return pod.Body.Text("spec", "nodeName") == node.Name }) {
			c.makePod(set, c.freshName(set), func(pod Manifest) Manifest { return pod.With(node.Name, "spec", "nodeName") })
		}
	}
	c.setStatus(byManager, set, M{"desiredNumberScheduled": float64(len(nodes)), "numberReady": countReady(pods)})
}

// tendJob runs one pod, and does not retry it.
func (c *Cluster) tendJob(job *Object) {
	if job.Body.Maps("status", "conditions") != nil {
		return
	}
	pods := c.podsOf(job)
	if len(pods) == 0 {
		c.makePod(job, c.freshName(job), func(pod Manifest) Manifest { return pod.Labelled("job-name", job.Name) })
		return
	}
	switch object.Outcome(pods[0].Body.Text("status", "phase")) {
	case object.Succeeded:
		c.setStatus(byManager, job, M{"succeeded": 1.0, "conditions": L{with(condition("Complete", "True"), "CompletionsReached", "reason")}})
	case object.Failed:
		c.setStatus(byManager, job, M{"failed": 1.0, "conditions": L{with(condition("Failed", "True"), "BackoffLimitExceeded", "reason")}})
	default:
		c.setStatus(byManager, job, M{"active": 1.0})
	}
}

// WorkloadOf gives "namespace/name" of the workload that made a pod, or of the pod if none did.
func WorkloadOf(pod *Object) string {
	name := pod.Name
	for _, owner := range pod.OwnerReferences {
		switch owner.Kind {
		case object.ReplicaSet.Kind:
			name = owner.Name[:max(strings.LastIndex(owner.Name, "-"), 0)]
		case object.StatefulSet.Kind, object.DaemonSet.Kind, object.Job.Kind:
			name = owner.Name
		}
	}
	return pod.Namespace + "/" + name
}
