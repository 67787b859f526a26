package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// How long deleted objects get to come back before a release's records go. Aggregated roles, which are known to, get longer.
const (
	settleTime     = 100 * time.Millisecond
	longSettleTime = time.Second
)

// fillReleases gives each release the steps and the waits that nothing comes before.
func (b *builder) fillReleases() {
	for _, c := range b.chores {
		if b.order.Ready(c.node) {
			c.unit.reach(c.phase)
			c.do(c.unit)
		}
	}
	for _, o := range b.Going {
		u := b.unitOf(o)
		if o.Terminating() {
			u.Steps = append(u.Steps, b.unblock(o)...)
		}
		if !b.order.Ready(b.nodes[o]) {
			continue
		}
		if b.detachesFirst(o) {
			u = b.units[ident.Cluster]
		}
		u.reach(b.phaseOf(o))
		if b.Deletes(o) {
			u.Steps = append(u.Steps, b.deleteStep(o))
		} else {
			u.Waits = append(u.Waits, Wait{Object: o})
		}
	}
	for _, u := range b.units {
		if u.Records > 0 {
			b.addJournalStep(u)
			b.pinKept(u)
		}
		slices.SortStableFunc(u.Steps, func(x, y Step) int { return cmp.Compare(x.Wave, y.Wave) })
	}
}

func (u *unit) reach(phase workflow.Phase) {
	switch {
	case u.ID == ident.Cluster:
		u.Phase = workflow.Strays
	case phase == workflow.Pending:
	case u.Phase == workflow.Pending, phase.Before(u.Phase):
		u.Phase = phase
	}
}

func (b *builder) deleteStep(o *object.Object) Step {
	decision, u := b.Decisions[o], b.unitOf(o)
	s := Step{Verb: Delete, ID: o.ID, Wave: helm.Rank(o.ID.Kind), Descendants: b.takenAlong(o)}
	// An object whose owner has gone may get a new one at any moment.
	s.change = Change{Target: o, Delete: true, Orphan: decision.Orphan, Unchanged: decision.Reason.Code == policy.OwnerGone}
	switch {
	case decision.Detach:
		return b.detach(s, o)
	case decision.Reason.Code == policy.Record:
		s.Settle = settleTime
		if slices.ContainsFunc(u.stored.Items, func(item helm.Item) bool { return item.Aggregated }) {
			s.Settle = longSettleTime
		}
		// The newest record holds the journal. An old one that outlived the last settled one would be taken for it,
		// and would claim objects that are no longer the release's.
		age := len(u.stored.Records) - 1 - slices.Index(u.stored.Records, o)
		if settled := slices.IndexFunc(u.stored.Revisions, (*helm.Revision).Settled); age <= max(settled, 0) {
			s.Wave = newestRecordWave - age
		}
		if o == u.stored.Newest() {
			// Its own Namespace outlasts its records, and a restored copy of those must not lay claim to it then.
			if home := b.m.Find(object.Namespace.Object("", u.ID.Namespace())); b.Goes(home) && b.m.Holder(home) == u.ID {
				s.Descendants.Add(home.UID, true)
			}
		}
	case unexpected(decision.Reason.Code):
		return s.noting(report.Changed, u.ID, "deleted, since "+decision.Reason.String())
	}
	return s
}

func (b *builder) detach(s Step, o *object.Object) Step {
	deployer := controllers.DeployerOf(o)
	s.Verb, s.change.Unchanged = Detach, true
	s.Descendants.Add(o.UID, true) // once its release has gone, nothing else says that it is waited for
	s.change.Orphan = s.change.Orphan || deployer.Orphan
	needsPatch := !o.Detached || o.HasAnnotation(deployer.Pause.Key)
	if needsPatch && deployer.Detach != nil {
		s.change.Patch = deployer.Detach(o)
	}
	return s.noting(report.Changed, "", deployer.Note)
}

// unexpected reports whether a delete goes beyond what `helm uninstall` would do.
func unexpected(code policy.Code) bool {
	return !slices.Contains([]policy.Code{
		policy.InManifest, policy.InStack, policy.Record, policy.SpentHook, policy.GoesWithOwner, policy.GoesWithHolder, policy.OwnerGone,
	}, code)
}

// toPin lists the objects that have the resource policy only in the manifest. Once the records are gone they would
// look like what an interrupted uninstall left behind.
func (b *builder) toPin(u *unit) []*object.Object {
	return slices.DeleteFunc(slices.Clone(b.m.Held(u.ID)), func(o *object.Object) bool {
		item, _ := b.m.Item(o)
		return !item.Keep || o.HasAnnotation(object.PolicyAnnotation) || o.Terminating()
	})
}

func (b *builder) pinKept(u *unit) {
	if b.order.Ready(u.records) {
		for _, o := range b.toPin(u) {
			u.Steps = append(u.Steps, patchStep(Annotate, o, object.Annotate(object.PolicyAnnotation, "keep")))
		}
	}
}
