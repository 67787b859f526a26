package plan

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// podServer is something that other releases' pods cannot do without.
type podServer struct {
	*group
	name   string
	serves func(pod *object.Object) bool
	// isNetwork is set if a pod needs it in order to stop, and not only to start.
	isNetwork bool
}

func (b *builder) podServers() (servers []podServer) {
	for _, h := range b.webhooks() {
		if (h.FailsClosed || h.registration.Is(object.MutatingWebhooks)) && h.covers(b.m.Resources[object.Pod], "CREATE") {
			selects := func(pod *object.Object) bool { return b.selects(h, pod.ID, pod.Pod.Labels) }
			servers = append(servers, podServer{h.serving, h.registration.ID.String(), selects, false})
		}
	}
	everyPod := func(*object.Object) bool { return true }
	for _, w := range b.m.Workloads() {
		switch {
		case !b.Goes(w.Object):
		case w.Is(object.DaemonSet) && w.Pod.NetworkPlugin:
			servers = append(servers, podServer{b.running(w), "the network plugin of " + w.ID.String(), everyPod, true})
		case w.Role() == controllers.ServesPods:
			servers = append(servers, podServer{b.running(w), w.ID.String(), everyPod, false})
		}
	}
	return servers
}

// beforeWhatServesPods has schedulers, node agents, network plugins and webhooks on pod creation go after other releases' pods and hooks.
// Their own pods only have to stop, so those wait for nothing but a network plugin.
func beforeWhatServesPods(b *builder) {
	servers := b.podServers()
	b.eachHook(func(rel *release, hook helm.Hook, event helm.Event) {
		for _, s := range servers {
			if hook.Runs() && s.serves(hook.Object()) {
				b.weaklyBefore(b.tasks[rel.hooks(event)], s.group, "%s serves its %s", s.name, hook.ID)
			}
		}
	})
	isServer, isNetwork := map[*release]bool{}, map[*release]bool{}
	for _, s := range servers {
		for _, rel := range s.releases {
			isServer[rel], isNetwork[rel] = true, isNetwork[rel] || s.isNetwork
		}
	}
	running := lists.Only(b.m.OfKind(object.RunsPods...), func(o *object.Object) bool { return b.Goes(o) && o.Pod.Outcome == "" })
	for _, pods := range lists.GroupBy(running, b.releaseOf) {
		rel := b.releaseOf(pods[0])
		for _, s := range servers {
			if isNetwork[rel] || isServer[rel] && !s.isNetwork {
				continue
			}
			for _, pod := range pods {
				if s.serves(pod) {
					b.weaklyBefore(b.removal(pod), s.group, "%s serves its %s", s.name, pod.ID)
					if rel.ID != ident.Cluster { // that orders the whole release
						break
					}
				}
			}
		}
	}
}
