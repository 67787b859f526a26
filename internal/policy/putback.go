package policy

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// stopWhatWouldPutBack pauses the deployers that stay and would reinstall a release or re-create a load balancer.
// For a load balancer that a kept resource owns, it stops that resource's operator first.
// Load balancers count only when the whole cluster goes. On a shared cluster those controllers have other work.
func stopWhatWouldPutBack(d *decider) {
	undoing := sets.New[*object.Object]()
	if d.all() {
		for _, o := range d.goingLoadBalancers() {
			d.stopOperators(o)
		}
		undoing = d.findWhatWouldUndo()
	}
	for _, o := range d.m.Deployers() {
		if d.Goes(o) || o.Terminating() {
			continue
		}
		if d.Selected[o.Installs] || undoing.Has(o) {
			d.pause(o, controllers.DeployerOf(o))
		}
	}
}

// stopWhatWouldRestoreStrays deals with a deployer that stays on a shared cluster, and would put back a stray.
// The stray could return just as its controller goes, and then be stuck for good. If it is a HelmRelease, its release
// would return too. The deployer has other work, so it is not deleted.
// It is paused if that is possible, and otherwise the teardown is refused.
func stopWhatWouldRestoreStrays(d *decider) {
	if d.all() {
		return
	}
	restorers := d.findRestorers()
	for _, o := range d.m.Deployers() {
		stray := restorers[o]
		switch deployer := controllers.DeployerOf(o); {
		case stray == nil, d.Goes(o), o.Terminating(), d.staying[d.m.Home(o)] == Skipped:
		case deployer.Pause.Key != "":
			d.pause(o, deployer)
		default:
			why := fmt.Sprintf(". That has to go, since %s", d.Decisions[stray].Reason)
			if d.isLooseInstaller(stray) {
				why = ", and so release " + string(stray.Installs)
			}
			d.refuse(report.Cause{
				Code: report.OutOfScopeBlocks, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(),
				Detail: "stays, and would re-create " + stray.ID.String() + why,
				Next:   "take that object out of Git, or stop " + o.ID.String() + " from syncing,",
			})
		}
	}
}

// findRestorers maps each deployer to the first of the deleted or scaled-down objects that it deployed.
// On a shared cluster only objects in no release count. A release's own deployer is known by what it installs.
func (d *decider) findRestorers() map[*object.Object]*object.Object {
	restorers := map[*object.Object]*object.Object{}
	if len(d.m.Deployers()) == 0 {
		return restorers
	}
	changed := slices.DeleteFunc(slices.Clone(d.m.Objects), func(o *object.Object) bool {
		return !d.Goes(o) || d.Decisions[o].Verb != Delete || !d.all() && !d.IsStray(o) && !d.isLooseInstaller(o)
	})
	if d.all() {
		changed = append(changed, d.scaledDown()...)
	}
	for _, o := range changed {
		for _, deployer := range d.m.SurelyDeployersOf(o) {
			if !deployer.Idle {
				restorers[deployer] = cmp.Or(restorers[deployer], o)
			}
		}
	}
	return restorers
}

// isLooseInstaller reports whether an object is in no release, and installs a selected one.
func (d *decider) isLooseInstaller(o *object.Object) bool {
	return d.Selected[o.Installs] && d.m.Home(o) == ""
}

// IsStray reports whether an object in no release is deleted for the sake of a controller that goes.
func (r *Result) IsStray(o *object.Object) bool {
	decision := r.Decisions[o]
	if decision == nil || decision.Unit != ident.Cluster || r.Selected[o.Installs] {
		return false
	}
	return slices.Contains([]Code{Stray, HoldsClaim, Deploys}, decision.Reason.Code)
}

// findWhatWouldUndo gives the deployers that would bring back a load balancer or a release, also by way of other
// deployers that go. One that can be paused counts if it would bring back anything that is deleted.
func (d *decider) findWhatWouldUndo() sets.Set[*object.Object] {
	found := sets.New[*object.Object]()
	if len(d.m.Deployers()) == 0 {
		return found
	}
	pending := slices.Clone(d.Stop)
	for o, decision := range d.Decisions {
		switch {
		case decision.Verb == Keep:
		case d.m.Traits(o).LoadBalancer, d.Selected[o.Installs]:
			pending = append(pending, o)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, ancestor := range d.m.Ancestors(pending[0]) {
			for _, parent := range d.m.SurelyDeployersOf(ancestor) {
				if !found.Has(parent) && d.Goes(parent) {
					pending = append(pending, parent)
				}
				found.Insert(parent)
			}
		}
	}
	for o, decision := range d.Decisions {
		if decision.Verb != Delete {
			continue
		}
		for _, parent := range d.m.SurelyDeployersOf(o) {
			if controllers.DeployerOf(parent).Pause.Key != "" {
				found.Insert(parent)
			}
		}
	}
	return found
}

func (d *decider) pause(o *object.Object, deployer *controllers.Deployer) {
	var reason Reason
	if decision := d.Decisions[o]; decision != nil {
		reason = decision.Reason
	}
	switch {
	case reason.Code == Skipped, o.Idle:
	case !d.all() && d.m.RemoteConfig(o) != nil:
		d.note(report.Warning, "", o, "not paused, since its ProviderConfig seems to be for another cluster. If it is for this one, it will re-create what is deleted")
	case slices.Contains([]Code{Excluded, NotSelected, OlderThanStack, PredatesStack}, reason.Code):
		d.blockDeployer(o, report.OutOfScopeBlocks, reason.String())
	case deployer.Pause.Key == "" && reason.Code != "":
		d.blockDeployer(o, report.KeptObjectBlocks, reason.String())
	case !d.mayDeleteStrays() && d.m.Home(o) == "":
		d.blockDeployer(o, report.StrayBlocks, straysBlock)
	case !slices.Contains(d.Pause, o):
		d.Pause = append(d.Pause, o)
	}
}

func (d *decider) blockDeployer(o *object.Object, code report.Code, why string) {
	if !d.blocked.Has(o) {
		d.blocked.Insert(o)
		d.refuse(report.Cause{
			Code: code, Release: d.m.Holder(o), Object: o.ID.String(), Exact: o.ID.Exact(), Detail: "would re-create what is deleted. It is " + why,
		})
	}
}
