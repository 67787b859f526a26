package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// beforeControllers has an object go before each workload that may serve one of its finalizers, and before all that
// this workload needs in order to run. A workload that only has a broad grant is a guess, and a declared order beats it.
// The guess counts for more if the workload is stopped early, for the sake of a load balancer that it may make again.
func beforeControllers(b *builder) {
	stoppedEarly := map[*object.Object]bool{}
	for _, o := range b.going {
		for _, earlier := range b.Decisions[o].After {
			stoppedEarly[earlier] = stoppedEarly[earlier] || b.m.Traits(o).LoadBalancer
		}
	}
	for _, o := range b.going {
		for _, demand := range b.m.Traits(o).Demands {
			servers := b.m.Servers(o, demand)
			link := func(c graph.Candidate, tier order.Tier, strength order.Strength) {
				why := reason{tier, strength, func() string { return fmt.Sprintf("its %s %s", o.ID, policy.Need(b.m, demand, c)) }}
				b.needWorkload(o, c.Workload, why)
				for _, part := range b.m.RoleParts(c.Workload, o.ID.Kind) {
					b.need(o, b.just(part), why)
				}
			}
			for _, c := range servers.Likely {
				link(c, controllerTier, order.Finalizer)
			}
			if identified(demand, servers) {
				continue
			}
			for _, c := range servers.Possible {
				tier := guessTier
				if stoppedEarly[c.Object] && o.Custom() {
					tier = referenceTier
				}
				link(c, tier, order.Evidence)
			}
		}
	}
}

// identified reports whether the table knows a finalizer's controller, and that was found or runs outside the cluster.
func identified(demand controllers.Demand, servers graph.Servers) bool {
	if demand.Controller == nil {
		return false
	}
	return len(servers.Likely) > 0 || demand.Controller.External
}

// beforeDrivers has a pod go before the drivers of its volumes, inline ones too. Without them it cannot stop.
// A claim, a volume and an attachment go before theirs as well.
func beforeDrivers(b *builder) {
	for _, o := range b.going {
		if driver := b.m.DriverOf(o); driver != "" && !o.Is(object.StorageClass) {
			b.needDriver(o, driver, func() string { return fmt.Sprintf("its %s needs the driver %s", o.ID, driver) })
		}
		for _, driver := range b.m.DriversUsedBy(o) {
			b.needDriver(o, driver, func() string { return fmt.Sprintf("its %s has a volume of the driver %s", o.ID, driver) })
		}
	}
}

// hooksBeforeDrivers has a release go before the drivers of the volumes that its hooks have yet to mount.
func hooksBeforeDrivers(b *builder) {
	for _, u := range b.releases() {
		for _, hook := range slices.Concat(b.hooksDue(u, helm.PreDelete), b.hooksDue(u, helm.PostDelete)) {
			for _, driver := range b.m.DriversOf(hook.ID.Namespace, hook.Pod()) {
				why := reason{controllerTier, order.Finalizer, func() string { return fmt.Sprintf("its hook %s has a volume of the driver %s", hook.ID, driver) }}
				for _, c := range b.m.Drivers(driver) {
					for _, to := range b.running(c.Workload).units {
						b.edge(u, to, why)
					}
				}
			}
		}
	}
}

// needDriver has an object go before a driver's workloads, and before its CSIDriver object. The kubelet reads that, and
// it may be all that says which workloads those are.
func (b *builder) needDriver(o *object.Object, driver string, text func() string) {
	if registration := b.m.Find(object.CSIDriver.Object("", driver)); b.Goes(registration) {
		b.need(o, b.just(registration), reason{controllerTier, order.Finalizer, text})
	}
	for _, c := range b.m.Drivers(driver) {
		if !slices.Contains(b.m.Ancestors(o), c.Object) {
			b.needWorkload(o, c.Workload, reason{controllerTier, order.Finalizer, text})
		}
	}
}

// beforeClaims has the pods that mount a claim go before it, and the claim before its volume. Kubernetes would hold each until then.
func beforeClaims(b *builder) {
	for _, o := range b.going {
		if volume := b.m.VolumeOf(o); b.toBeDeleted(volume) {
			b.need(o, b.just(volume), reason{protectionTier, order.Finalizer, func() string { return fmt.Sprintf("its %s is bound to %s", o.ID, volume.ID) }})
		}
		for _, claim := range b.m.Claims(o) {
			if b.toBeDeleted(claim) {
				b.need(o, b.just(claim), reason{protectionTier, order.Finalizer, func() string { return fmt.Sprintf("its %s mounts %s", o.ID, claim.ID) }})
			}
		}
	}
}

// beforeContainers gives every object its own turn before its Namespace or its CRD goes, which would delete it at once.
func beforeContainers(b *builder) {
	for _, o := range b.going {
		for _, container := range b.m.Containers(o) {
			if !b.Goes(container) || b.takenAlongBy(o, container) {
				continue
			}
			b.need(o, b.just(container), reason{containerTier, order.Evidence, func() string {
				return fmt.Sprintf("its %s would go with %s", o.ID, container.ID)
			}})
		}
	}
}

// beforeShippersRecords has a stray go before the records of a release that ships its CRD and runs nothing. If the CRD
// stays, only those records show that the release never ran a controller. Without them the stray would pass for data.
func beforeShippersRecords(b *builder) {
	if !b.all() {
		return
	}
	for _, o := range b.going {
		if !o.Custom() || b.unitOf(o).ID != ident.Cluster {
			continue
		}
		for _, id := range b.m.Shippers(o.ID.Kind) {
			if u := b.units[id]; u != nil && u.Records > 0 && len(b.m.WorkloadsOf(id)) == 0 {
				b.graph.Link(b.nodes[o], u.records, referenceTier)
				u.alsoAfter(b.unitOf(o))
			}
		}
	}
}

// beforeOwners keeps an owner outside a release from taking along that release's object before its pre-delete hooks have passed.
func beforeOwners(b *builder) {
	for _, o := range b.going {
		if b.m.Holder(o) == "" || !b.toBeDeleted(o) || len(b.hooksDue(b.unitOf(o), helm.PreDelete)) == 0 {
			continue
		}
		for _, owner := range b.m.Owners(o) {
			if b.Goes(owner) && b.unitOf(owner) != b.unitOf(o) {
				b.need(o, b.just(owner), reason{containerTier, order.Evidence, func() string { return fmt.Sprintf("its %s would go with %s", o.ID, owner.ID) }})
			}
		}
	}
}

// takenAlongBy reports whether one delete makes both objects go, so that neither can come first.
func (b *builder) takenAlongBy(o, other *object.Object) bool {
	return slices.ContainsFunc(b.triggersOf(other), func(trigger *object.Object) bool { return slices.Contains(b.triggersOf(o), trigger) })
}

// beforeReferences has an object with a finalizer go before what it names, directly or through others, and before
// what defines its kind. An object without one goes before what it names only if that has a finalizer, which may be
// there for its sake.
func beforeReferences(b *builder) {
	for _, o := range b.going {
		link := func(other *object.Object, verb string) {
			if b.Goes(other) && !b.takenAlongBy(o, other) {
				b.need(o, b.just(other), reason{referenceTier, order.Finalizer, func() string { return fmt.Sprintf("its %s %s %s", o.ID, verb, other.ID) }})
			}
		}
		if !b.m.Traits(o).Finalized {
			for _, named := range b.m.Names(o) {
				if b.m.Traits(named).Finalized {
					link(named, "refers to")
				}
			}
			continue
		}
		for _, named := range b.m.Reaches(o) {
			link(named, "has a finalizer and refers to")
		}
		for _, definer := range b.m.Definers(o) {
			link(definer, "is of a kind that is defined by")
		}
	}
}
