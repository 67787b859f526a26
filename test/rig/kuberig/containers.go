package kuberig

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Program runs a pod's container until ctx ends, and calls ready once it is. If the cause of that end is ErrPodDeleted,
// it has the pod's grace period to stop. If it returns earlier, it is restarted.
type Program func(ctx context.Context, c *Cluster, pod *corev1.Pod, ready func()) error

// ErrPodDeleted tells a Program to shut down in good order.
var ErrPodDeleted = errors.New("the pod is being deleted")

var errKilled = errors.New("the container is killed")

// PodRange holds the pods' addresses. Whoever sets Options.Programs has to route it to loopback.
var PodRange = netip.MustParsePrefix("10.244.0.0/16")

const restartDelay = time.Second

type container struct {
	stop  context.CancelCauseFunc
	ready bool
}

func (k *kubelet) programOf(pod *corev1.Pod) Program {
	for image, program := range k.cluster.options.Programs {
		if runs(pod, image) {
			return program
		}
	}
	return nil
}

// syncContainer starts or stops a pod's program, so that it runs exactly while the pod does. The caller holds mu.
func (k *kubelet) syncContainer(pod *corev1.Pod) {
	switch program := k.programOf(pod); {
	case program == nil:
	case k.health(pod) == broken, k.isOrphan(pod):
		k.stopContainer(pod.UID, errKilled)
	case pod.DeletionTimestamp != nil:
		k.stopContainer(pod.UID, ErrPodDeleted)
	case pod.Status.PodIP != "" && k.containers[pod.UID] == nil:
		ctx, stop := context.WithCancelCause(k.ctx)
		k.containers[pod.UID] = &container{stop: stop}
		go k.keepRunning(ctx, pod, program)
	}
}

// stopContainer does not wait. The caller holds mu.
func (k *kubelet) stopContainer(uid types.UID, cause error) {
	if c := k.containers[uid]; c != nil {
		c.stop(cause)
	}
}

func (k *kubelet) keepRunning(ctx context.Context, pod *corev1.Pod, program Program) {
	change := func(apply func()) {
		k.mu.Lock()
		defer k.mu.Unlock()
		apply()
		k.announce()
		k.wake(pod.UID)
	}
	var own *container
	change(func() { own = k.containers[pod.UID] })
	defer change(func() { delete(k.containers, pod.UID) })
	for ; ctx.Err() == nil; sleep(ctx, restartDelay) {
		err := program(ctx, k.cluster, pod, func() { change(func() { own.ready = true }) })
		change(func() { own.ready = false })
		if ctx.Err() == nil {
			log.Printf("Restarting pod %s/%s: %v", pod.Namespace, pod.Name, err)
		}
	}
}

// containerHealth is health, but a pod whose program is not ready counts as broken, and a deleted one whose program
// has not stopped as hung. The caller holds mu.
func (k *kubelet) containerHealth(pod *corev1.Pod) health {
	switch c := k.containers[pod.UID]; {
	case k.programOf(pod) == nil:
	case c != nil && pod.DeletionTimestamp != nil:
		return hung
	case c == nil, !c.ready:
		return broken
	}
	return k.health(pod)
}

// awaitContainers returns once no program runs.
func (k *kubelet) awaitContainers() {
	k.await(context.Background(), func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		return len(k.containers) == 0
	})
}

// addressFields gives a pod its address, as further fields of a status in JSON. With stand-ins, pods have none.
func (k *kubelet) addressFields(pod *corev1.Pod) string {
	if !k.cluster.runsPrograms() || pod.Status.PodIP != "" {
		return ""
	}
	address := PodRange.Addr()
	for range k.addresses.Add(1) {
		address = address.Next()
	}
	return fmt.Sprintf(`,"podIP":"%[1]s","podIPs":[{"ip":"%[1]s"}]`, address)
}
