package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// spreadRule keeps what a kept object needs, or what would take it along.
type spreadRule func(d *decider, kept *object.Object, reason Reason)

var spreadRules = []rule[spreadRule]{
	{"keepChildren", keepChildren},
	{"keepOwners", keepOwners},
	{"keepDeployers", keepDeployers},
	{"keepContainers", keepContainers},
	{"keepClaimsInUse", keepClaimsInUse},
	{"keepUsersOfData", keepUsersOfData},
	{"keepDeletersOfClaims", keepDeletersOfClaims},
	{"keepBoundVolumes", keepBoundVolumes},
	{"keepBoundComposites", keepBoundComposites},
	{"keepLaterStages", keepLaterStages},
	{"keepWhatIsInUse", keepWhatIsInUse},
}

func (d *decider) spread() {
	rules := enabled(d, spreadRules)
	for ; len(d.unspread) > 0; d.unspread = d.unspread[1:] {
		if o := d.unspread[0]; !o.Terminating() {
			for _, r := range rules {
				r.apply(d, o, d.Decisions[o].Reason)
			}
		}
	}
}

// keepChildren keeps what a kept object owns, unless a selected release holds it.
func keepChildren(d *decider, kept *object.Object, reason Reason) {
	reason.Inherited = true
	for _, child := range d.m.Children(kept) {
		if !d.Selected[d.m.Holder(child)] {
			d.keep(child, reason)
		}
	}
}

// keepOwners keeps the owners of a kept object if they are in no release, since the garbage collector would
// delete it with them. An owner in a selected release goes all the same, and orphans the object.
// A CRD cannot do that, so it is kept in any case.
func keepOwners(d *decider, kept *object.Object, _ Reason) {
	owners := d.m.Owners(kept)
	if slices.ContainsFunc(owners, d.lasts) {
		return
	}
	for _, owner := range owners {
		if !d.Selected[d.m.Home(owner)] || owner.Is(object.CRD) {
			d.keep(owner, Reason{Code: OwnsKept, About: kept})
		}
	}
}

// keepDeployers keeps a deployer that cannot be detached, such as a kro instance, if its controller would delete a
// kept object. It needs no owner reference for that, and it is enough that it made the object's Namespace.
// It also keeps a Crossplane claim whose composite owns such a deployer. That would be composed again as soon as it was detached.
func keepDeployers(d *decider, kept *object.Object, reason Reason) {
	if len(d.m.Deployers()) == 0 {
		return
	}
	for pending := d.shieldedFromDeployers(kept, reason); len(pending) > 0; pending = pending[1:] {
		o := pending[0]
		if d.aboveKept.Has(o) {
			continue
		}
		d.aboveKept.Insert(o)
		pending = slices.Concat(pending, d.m.Owners(o), d.m.Containers(o))
		if claim := d.m.ClaimOf(o); claim != nil {
			d.keep(claim, Reason{Code: DeletesKept, About: kept})
		}
		for _, parent := range d.m.DeployersOf(o) {
			switch deployer := controllers.DeployerOf(parent); {
			case !deployer.Detachable():
				d.keep(parent, Reason{Code: DeploysKept, About: kept})
			case d.all() && deployer.Pause.Key == "" && !d.reconcilerIsKept(parent): // it is detached before anything else goes
			default:
				pending = append(pending, parent)
			}
		}
	}
}

// keepContainers keeps the Namespace and the CRD of a kept object.
func keepContainers(d *decider, kept *object.Object, reason Reason) {
	if reason.Code == KeptKind && isNamespaceDefault(kept) {
		return
	}
	for _, container := range d.m.Containers(kept) {
		d.keep(container, Reason{Code: HoldsKept, About: kept})
	}
}

// keepClaimsInUse keeps a claim while any of its users stays.
func keepClaimsInUse(d *decider, kept *object.Object, _ Reason) {
	for _, claim := range d.m.Claims(kept) {
		d.keep(claim, Reason{Code: InUse, About: kept})
	}
}

// keepUsersOfData keeps a workload in no release whose pods mount a kept claim. It may be the database that the data belongs to.
func keepUsersOfData(d *decider, kept *object.Object, _ Reason) {
	for _, user := range d.m.Users(kept) {
		if d.m.Home(user) == "" {
			d.keep(user, Reason{Code: UsesData, About: kept})
		}
	}
}

// keepDeletersOfClaims keeps a resource whose operator would delete a kept claim of its pods, even if a manifest holds it.
// Orphaning would not help, since it does not own the claim. The DeleteKinds setting overrules this.
func keepDeletersOfClaims(d *decider, kept *object.Object, _ Reason) {
	for _, user := range d.m.Users(kept) {
		for _, owner := range d.m.Ancestors(user) {
			if d.m.Traits(owner).Effect == controllers.DeletesClaims && !d.choice(owner.ID.Kind).delete {
				d.keep(owner, Reason{Code: DeletesKept, About: kept})
			}
		}
	}
}

// keepBoundVolumes keeps the volume of a kept claim. It also keeps the claim of a kept volume, if the driver
// would delete the volume with it.
func keepBoundVolumes(d *decider, kept *object.Object, _ Reason) {
	if volume := d.m.VolumeOf(kept); volume != nil {
		d.keep(volume, Reason{Code: Bound, About: kept})
	}
	if claim := d.m.BoundTo(kept); claim != nil && kept.Storage.MayBeReclaimed {
		d.keep(claim, Reason{Code: Bound, About: kept})
	}
}

// keepBoundComposites keeps the composite of a kept Crossplane claim. It also keeps a claim whose composite is, or owns,
// a kept object. It is Crossplane that would delete that composite, so it could not be made to orphan anything.
func keepBoundComposites(d *decider, kept *object.Object, _ Reason) {
	if composite := d.m.CompositeOf(kept); composite != nil {
		d.keep(composite, Reason{Code: Bound, About: kept})
	}
	if !kept.Custom() && len(kept.Owners) == 0 {
		return
	}
	for _, ancestor := range d.m.Ancestors(kept) {
		if claim := d.m.ClaimOf(ancestor); claim != nil {
			d.keep(claim, Reason{Code: DeletesKept, About: kept})
		}
	}
}

// keepLaterStages keeps what kept data depends on: a Crossplane provider for its resources, or a Ceph cluster for its volumes.
func keepLaterStages(d *decider, kept *object.Object, _ Reason) {
	for _, demand := range d.m.Traits(kept).Demands {
		if demand.Controller != nil && demand.Need.Effect == controllers.Outside {
			d.keepStagesAfter(demand.Controller, demand.Need.Stage, kept)
		}
	}
	if kept.Is(controllers.Volumes...) {
		for _, c := range controllers.Table {
			if c.RunsDriver(kept.Storage.Driver) {
				d.keepStagesAfter(c, 0, kept)
			}
		}
	}
}

func (d *decider) keepStagesAfter(c *controllers.Controller, stage int, kept *object.Object) {
	if earliest, seen := d.keptStage[c.Name]; seen && earliest <= stage {
		return
	}
	d.keptStage[c.Name] = stage
	for _, o := range d.m.Objects {
		for _, demand := range d.m.Traits(o).Demands {
			if demand.Controller == c && demand.Need.Stage > stage && demand.Need.Effect == controllers.Outside {
				d.keep(o, Reason{Code: NeededByKept, About: kept})
			}
		}
	}
}
