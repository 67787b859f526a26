package kuberig

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
)

// Annotations that time the stand-ins. Each holds a duration such as "2s".
const (
	// StopAfter, on a pod, is how long it takes to stop.
	StopAfter = "rig.test/stop-after"
	// FinalizeAfter, on any object, is how long its controller takes to clean up after it.
	FinalizeAfter = "rig.test/finalize-after"
	// ApplyAfter, on a Kustomization, is how long a reconciliation runs before it applies the manifest.
	ApplyAfter = "rig.test/apply-after"
)

type health int

const (
	healthy health = iota
	broken
	hung
)

// kubelet schedules pods and reports on them as if they ran. Only those with a Program really do.
type kubelet struct {
	ctx     context.Context
	cluster *Cluster
	client  kubernetes.Interface
	// addresses counts the pod addresses that have been given out.
	addresses atomic.Int32

	mu     sync.Mutex
	pods   map[types.UID]*corev1.Pod
	nodes  map[string]*corev1.Node
	images map[string]health
	// containers has an entry for as long as a pod's program runs or is about to be restarted.
	containers map[types.UID]*container
	// busy holds the pods that are being tended, and stale those of them that need another pass.
	busy, stale sets.Set[types.UID]
	// changed is closed, and replaced, when pods or images change.
	changed chan struct{}
}

func startKubelet(c *Cluster) *kubelet {
	ctx, client := c.life, c.Client
	k := &kubelet{
		ctx: ctx, cluster: c, client: client, changed: make(chan struct{}), containers: map[types.UID]*container{},
		pods: map[types.UID]*corev1.Pod{}, nodes: map[string]*corev1.Node{}, images: map[string]health{},
		busy: sets.New[types.UID](), stale: sets.New[types.UID](),
	}
	go follow(ctx, client.CoreV1().Nodes(), func() {}, k.noteNode)
	go follow(ctx, client.CoreV1().Pods(""), func() {}, func(o metav1.Object, gone bool) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.announce()
		if gone {
			delete(k.pods, o.GetUID())
			k.stopContainer(o.GetUID(), errKilled)
			return
		}
		k.pods[o.GetUID()] = o.(*corev1.Pod)
		k.wake(o.GetUID())
	})
	return k
}

// Break makes the pods of an image unready, or fail if they run to completion. A Program is killed.
// An image is named by the end of its repository, such as "aws-load-balancer-controller".
func (c *Cluster) Break(image string) { c.kubelet.set(image, broken) }

// Hang makes the pods of an image never finish, and never stop once deleted.
func (c *Cluster) Hang(image string) { c.kubelet.set(image, hung) }

// Repair undoes Break and Hang.
func (c *Cluster) Repair(image string) { c.kubelet.set(image, healthy) }

func (k *kubelet) set(image string, h health) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.images[image] = h
	k.announce()
	k.wakeAll()
}

func (k *kubelet) repairAll() {
	k.mu.Lock()
	clear(k.images)
	k.mu.Unlock()
	k.set("", healthy)
}

func runs(pod *corev1.Pod, image string) bool {
	repository, _, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	return strings.HasSuffix("/"+repository, "/"+image)
}

// running reports whether a healthy pod of the image is ready and has not been told to stop.
func (k *kubelet) running(image string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, pod := range k.pods {
		if runs(pod, image) && pod.DeletionTimestamp == nil && ready(pod) && k.health(pod) == healthy {
			return true
		}
	}
	return false
}

// announce wakes all who await a change. The caller holds mu.
func (k *kubelet) announce() {
	close(k.changed)
	k.changed = make(chan struct{})
}

// await returns once a condition on the pods holds, or ctx ends.
func (k *kubelet) await(ctx context.Context, holds func() bool) {
	for {
		k.mu.Lock()
		changed := k.changed
		k.mu.Unlock()
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func ready(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (k *kubelet) health(pod *corev1.Pod) health {
	for image, h := range k.images {
		if h != healthy && runs(pod, image) {
			return h
		}
	}
	return healthy
}

// wakeAll wakes every pod. The caller holds mu.
func (k *kubelet) wakeAll() {
	for uid := range k.pods {
		k.wake(uid)
	}
}

// wake looks after one pod until a pass finds that nothing changed meanwhile. The caller holds mu.
func (k *kubelet) wake(uid types.UID) {
	pod := k.pods[uid]
	if pod == nil || k.ctx.Err() != nil {
		return
	}
	k.syncContainer(pod)
	if k.busy.Has(uid) {
		k.stale.Insert(uid)
		return
	}
	if k.isOrphan(pod) {
		return
	}
	k.busy.Insert(uid)
	h := k.containerHealth(pod)
	go func() {
		err := k.tend(pod, h)
		if err != nil {
			sleep(k.ctx, retryDelay)
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		again := err != nil || k.stale.Has(uid)
		k.busy.Delete(uid)
		k.stale.Delete(uid)
		if again {
			k.wake(uid)
		}
	}()
}

func (k *kubelet) tend(pod *corev1.Pod, h health) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	completes := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	switch {
	case pod.DeletionTimestamp != nil:
		if *pod.DeletionGracePeriodSeconds == 0 || h == hung {
			return nil
		}
		sleep(k.ctx, delay(pod, StopAfter))
		return ignoreGone(pods.Delete(k.ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		}))
	case pod.Spec.NodeName == "":
		return k.schedule(pod)
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	case completes && h == broken:
		return k.report(pod, corev1.PodFailed, corev1.ConditionFalse)
	case completes && h == healthy:
		return k.report(pod, corev1.PodSucceeded, corev1.ConditionFalse)
	case h == broken && (ready(pod) || pod.Status.Phase != corev1.PodRunning):
		return k.report(pod, corev1.PodRunning, corev1.ConditionFalse)
	case h != broken && !ready(pod):
		return k.report(pod, corev1.PodRunning, corev1.ConditionTrue)
	}
	return nil
}

func (k *kubelet) report(pod *corev1.Pod, phase corev1.PodPhase, ready corev1.ConditionStatus) error {
	patch := fmt.Sprintf(`{"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q}]%s}}`, phase, ready, k.addressFields(pod))
	_, err := k.client.CoreV1().Pods(pod.Namespace).Patch(k.ctx, pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return ignoreGone(err)
}

// ignoreGone drops the errors that mean the object is no longer the one that was seen.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
