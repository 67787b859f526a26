package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/order"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// maxLinger keeps a long sync interval from using up the teardown's time.
const maxLinger = 10 * time.Minute

var lastOutReasons = map[controllers.Role]string{
	controllers.Capacity:   "its pods may run on nodes of the NodePools in %s",
	controllers.Autoscaler: "its pods may run on nodes that %s manages",
	controllers.ClusterDNS: "%s is the cluster's DNS",
	controllers.Network:    "%s is the cluster's network",
}

func (p *planner) orderLastOut() {
	ids := p.unitIDs()
	roles := map[ident.Release]controllers.Role{}
	for _, id := range ids {
		roles[id] = p.role(id)
	}
	for _, late := range ids {
		role := roles[late]
		if role == controllers.DNSSync {
			p.outliveHosts(late)
		}
		if role == controllers.Autoscaler {
			p.warnOfSelfHosting(late)
		}
		if role == controllers.Capacity || role == controllers.Autoscaler {
			p.clearWayForDrain(late, role)
		}
		for _, other := range ids {
			if role >= controllers.Capacity && roles[other] < role {
				p.edge(other, late, order.LastOut, lastOutReasons[role], late)
			}
		}
	}
}

// clearWayForDrain sees to it that what outlives a release's nodes does not stall their drain.
func (p *planner) clearWayForDrain(id ident.Release, role controllers.Role) {
	early := &p.units[id].Brief.Early // for their disruption budgets
	for _, other := range p.present {
		later := p.role(other)
		if later > role && (p.selected[other] || p.all() && later >= controllers.ClusterDNS && !p.policy.LeavesAlone(other)) {
			add(early, other)
		}
	}
	// Karpenter waits for a drained pod's volumes to be detached, which takes their driver.
	for _, pod := range p.s.OfKind(kube.Pod) {
		if len(pod.Claims) == 0 || !p.onKarpenterNode(pod) || p.remover(pod) != "" {
			continue
		}
		for _, name := range pod.Claims {
			if claim := p.s.Find(kube.Claim.Object(pod.ID.Namespace, name)); claim != nil {
				for _, driver := range p.byDriver[p.s.DriverOf(claim)] {
					p.edge(id, driver, order.Finalizer, "draining its nodes detaches the volume of %s", claim.ID)
				}
			}
		}
	}
}

func (p *planner) onKarpenterNode(pod *snapshot.Object) bool {
	node := p.s.Find(kube.Node.Object("", pod.Node))
	return node != nil && node.Labels[controllers.NodePoolLabel] != ""
}

// outliveHosts keeps external-dns running for one sync after the last object that it may keep a record for.
func (p *planner) outliveHosts(id ident.Release) {
	warn := func(text string) { p.note(report.Note{Kind: report.Warning, Release: id, Text: text}) }
	var interval time.Duration
	for _, workload := range p.workloads[id] {
		if workload.Sync.Deletes {
			interval = max(interval, workload.Sync.Interval)
		} else {
			warn("its policy never deletes DNS records, so they will stay")
		}
	}
	if interval > maxLinger {
		warn(fmt.Sprintf("it syncs every %s but is given only %s, so DNS records may stay", report.Span(interval), report.Span(maxLinger)))
	}
	if interval > 0 {
		// Even if no such object is left now: an earlier attempt may have removed the last a moment ago.
		p.units[id].Brief.Linger = settings.Duration(min(max(interval, time.Second), maxLinger))
	}
	for _, o := range p.s.Objects {
		if controllers.NamesHost(o.Object) {
			p.edge(p.remover(o), id, order.LastOut, "%s removes the DNS records of %s", id, o.ID)
		}
	}
}

// warnOfSelfHosting warns if the last drain would take away Karpenter itself, or the DNS that it needs.
func (p *planner) warnOfSelfHosting(id ident.Release) {
	for _, controller := range controllers.Table {
		if controller.Role != controllers.Autoscaler && controller.Role != controllers.ClusterDNS {
			continue
		}
		pods := slices.DeleteFunc(p.s.OfKind(kube.Pod), func(pod *snapshot.Object) bool { return pod.Node == "" || !controller.Runs(pod.Images) })
		if len(pods) > 0 && len(slices.DeleteFunc(pods, p.onKarpenterNode)) == 0 {
			p.note(report.Note{
				Kind: report.Warning, Release: id,
				Text: controller.Name + " runs only on Karpenter's own nodes, so the last drain may not finish; move it to a managed node group or Fargate",
			})
		}
	}
}
