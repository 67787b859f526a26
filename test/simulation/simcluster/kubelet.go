package simcluster

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Annotations that time a pod. Each holds a duration such as "2s", and is one second by default.
const (
	// StopAfter is how long a deleted pod takes to stop. It may be longer than its grace period.
	StopAfter = "rig.test/stop-after"
	// RunFor is how long the pod of a Job runs before its program has a say.
	RunFor = "rig.test/run-for"
)

const byKubelet = "the kubelet"

// Program is what the pod of a Job does. It is called at each pass until it gives an outcome.
type Program func(World) object.Outcome

// Fails is a program that fails.
func Fails(World) object.Outcome { return object.Failed }

// Hangs is a program that never ends.
func Hangs(World) object.Outcome { return "" }

// Program sets what the Job or Pod "namespace/name" does. Any other one succeeds.
func (c *Cluster) Program(workload string, program Program) {
	c.change(func() { c.programs[workload] = program })
}

// Break makes the pods of the workload "namespace/name" unready.
func (c *Cluster) Break(workload string) { c.change(func() { c.broken.Insert(workload) }) }

// Repair undoes Break.
func (c *Cluster) Repair(workload string) { c.change(func() { c.broken.Delete(workload) }) }

// LoseNode has a node's kubelet stop answering, so that its pods never finish terminating.
func (c *Cluster) LoseNode(name string) {
	c.t.Helper()
	c.must(c.Patch(object.Node.Object("", name), M{"status": M{"conditions": L{condition("Ready", "Unknown")}}}))
}

func (c *Cluster) tendPods() {
	atOnce := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	for _, pod := range c.All(object.Pod) {
		name := pod.Body.Text("spec", "nodeName")
		node := c.Get(object.Node.Object("", name))
		switch {
		case name == "":
			c.schedule(pod)
		case node == nil:
			c.remove(byManager, pod, atOnce)
		case !reachable(node):
		case pod.Terminating():
			if c.Lasted("stop "+string(pod.UID), duration(pod, StopAfter)) && c.driversRun(pod) {
				c.remove(byKubelet, pod, atOnce)
			}
		case !finished(pod):
			c.runPod(pod)
		}
	}
}

func reachable(node *Object) bool { return node.Body.Condition("Ready").Text("status") != "Unknown" }

func duration(o *Object, annotation string) time.Duration {
	if d, err := time.ParseDuration(o.Annotations[annotation]); err == nil {
		return d
	}
	return time.Second
}

// schedule binds a pod to the first node that it fits, once its claims exist.
func (c *Cluster) schedule(pod *Object) {
	for _, volume := range pod.Body.Maps("spec", "volumes") {
		if spec := volume.Field("ephemeral", "volumeClaimTemplate", "spec"); spec != nil {
			c.make(NewManifest(object.PVC, pod.Name+"-"+volume.Text("name")).In(pod.Namespace).OwnedBy(pod).With(spec, "spec"))
		}
	}
	if slices.ContainsFunc(ClaimsOf(pod), func(claim ident.Object) bool { return !c.Get(claim).Live() }) {
		return
	}
	selector := labels.SelectorFromValidatedSet(pod.Body.Strings("spec", "nodeSelector"))
	for _, node := range c.All(object.Node) {
		if node.Live() && reachable(node) && matches(selector, node) {
			c.update("the scheduler", pod, func(o *Object) { o.Body = with(o.Body, node.Name, "spec", "nodeName") })
			return
		}
	}
}

func (c *Cluster) runPod(pod *Object) {
	if pod.Body.Text("status", "phase") == "" && !c.canStart(pod) {
		return
	}
	workload := WorkloadOf(pod)
	c.mu.Lock()
	program, broken := c.programs[workload], c.broken.Has(workload)
	c.mu.Unlock()

	phase, ready := object.Outcome("Running"), "True"
	completes := slices.Contains([]string{"Never", "OnFailure"}, pod.Body.Text("spec", "restartPolicy"))
	if completes && c.Lasted("run "+string(pod.UID), duration(pod, RunFor)) {
		if program == nil {
			phase = object.Succeeded
		} else if outcome := program(c); outcome != "" {
			phase = outcome
		}
	}
	if broken || phase != "Running" {
		ready = "False"
	}
	if pod.Body.Text("status", "phase") != string(phase) || pod.Body.Condition("Ready").Text("status") != ready {
		c.setStatus(byKubelet, pod, M{"phase": string(phase), "conditions": L{condition("Ready", ready)}})
	}
}

// canStart reports whether all that a pod mounts is there.
func (c *Cluster) canStart(pod *Object) bool {
	for _, volume := range pod.Body.Maps("spec", "volumes") {
		for kind, name := range map[ident.Kind]string{object.Secret: volume.Text("secret", "secretName"), object.ConfigMap: volume.Text("configMap", "name")} {
			if name != "" && c.Get(kind.Object(pod.Namespace, name)) == nil {
				return false
			}
		}
	}
	return c.driversRun(pod)
}

// driversRun reports whether a pod's volumes can be mounted and unmounted. A driver without a stand-in always can.
func (c *Cluster) driversRun(pod *Object) bool {
	if pod.Terminating() && pod.Body.Text("status", "phase") == "" {
		return true // nothing was mounted
	}
	names := DriversOf(c, pod)
	for _, standIn := range locked(c, func() []StandIn { return c.standIns }) {
		if driver, ok := standIn.(Driver); ok && slices.Contains(names, driver.Name) && !Running(c, driver.NodePlugin()) {
			return false
		}
	}
	return true
}

func finished(pod *Object) bool {
	phase := object.Outcome(pod.Body.Text("status", "phase"))
	return phase == object.Succeeded || phase == object.Failed
}

func serving(pod *Object) bool {
	return !pod.Terminating() && pod.Body.Condition("Ready").Text("status") == "True"
}
