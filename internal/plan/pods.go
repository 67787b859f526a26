package plan

import (
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// podService is what a release does for other releases' pods. Of two releases, the one with the later service goes later.
type podService int

const (
	servesNoPods podService = iota
	admitsPods
	schedulesPods
	networksPods
)

// beforeWhatServesPods has schedulers, network plugins and webhooks on pod creation go after other releases' pods and hooks.
// A hook's pod cannot start without them, and a pod that was set up by one may not be able to stop.
func beforeWhatServesPods(b *builder) {
	pods := b.podsByRelease()
	services := map[*release]podService{}
	type server struct {
		*group
		service podService
		name    string
		serves  func(pod *object.Object) bool
	}
	var servers []server
	for _, h := range b.webhooks() {
		if (h.FailsClosed || h.registration.Is(object.MutatingWebhooks)) && h.covers(b.m.Resources[object.Pod], "CREATE") {
			selects := func(pod *object.Object) bool { return b.selects(h, pod.ID, pod.Pod.Labels) }
			servers = append(servers, server{h.serving, admitsPods, h.registration.ID.String(), selects})
		}
	}
	everyPod := func(*object.Object) bool { return true }
	for _, w := range b.m.Workloads() {
		switch {
		case !b.Goes(w.Object):
		case w.Is(object.DaemonSet) && w.Pod.NetworkPlugin:
			servers = append(servers, server{b.running(w), networksPods, "the network plugin of " + w.ID.String(), everyPod})
		case w.Role() == controllers.Scheduler:
			servers = append(servers, server{b.running(w), schedulesPods, "the scheduler " + w.ID.String(), everyPod})
		}
	}
	for _, s := range servers {
		for _, rel := range s.releases {
			services[rel] = max(services[rel], s.service)
		}
	}
	for _, rel := range append(b.releasesByName(), b.releases[ident.Cluster]) {
		for _, s := range servers {
			for _, pod := range pods[rel] {
				isHook := !b.Goes(pod)
				if !isHook && services[rel] >= s.service || !s.serves(pod) {
					continue
				}
				text := func() string { return fmt.Sprintf("%s serves its %s", s.name, pod.ID) }
				if !isHook {
					b.hint(pod, s.group, text)
				}
				for _, to := range s.releases {
					b.edge(rel, to, reason{evidenceTier, order.Evidence, text})
				}
				if rel.ID != ident.Cluster { // one edge orders the whole release
					break
				}
			}
		}
	}
}

// podsByRelease lists each release's hooks that are still to run, and then the pods and the workloads that go.
func (b *builder) podsByRelease() map[*release][]*object.Object {
	pods := map[*release][]*object.Object{}
	b.eachHook(func(rel *release, hook helm.Hook, _ helm.Event) {
		if hook.Runs() {
			pods[rel] = append(pods[rel], hook.Object())
		}
	})
	for _, o := range b.Going {
		if o.Is(object.RunsPods...) && o.Pod.Outcome == "" {
			pods[b.releaseOf(o)] = append(pods[b.releaseOf(o)], o)
		}
	}
	return pods
}
