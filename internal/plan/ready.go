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
	"github.com/helmteardown/helm-teardown/internal/lists"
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
		if !b.order.Ready(c.node) {
			continue
		}
		c.release.reach(c.phase)
		c.release.Steps, c.release.Waits = append(c.release.Steps, c.steps...), append(c.release.Waits, c.waits...)
		if c.event != "" {
			b.advanceHook(c.release, c.event, c.phase)
		}
	}
	for _, o := range b.Going {
		rel := b.releaseOf(o)
		if o.Terminating() {
			rel.Steps = append(rel.Steps, b.unblock(o)...)
		}
		if !b.order.Ready(b.nodes[o]) {
			continue
		}
		if b.detachesFirst(o) {
			rel = b.releases[ident.Cluster]
		}
		rel.reach(b.phaseOf(o))
		if b.DeleteIsDue(o) {
			rel.Steps = append(rel.Steps, b.deleteStep(o))
		} else {
			rel.Waits = append(rel.Waits, Wait{Object: o})
		}
	}
	for _, rel := range b.releases {
		if rel.Records > 0 {
			b.addJournalStep(rel)
			b.pinKept(rel)
		}
		slices.SortStableFunc(rel.Steps, func(x, y Step) int { return cmp.Compare(x.Wave, y.Wave) })
	}
}

func (rel *release) reach(phase workflow.Phase) {
	switch {
	case rel.ID == ident.Cluster:
		rel.Phase = workflow.Strays
	case phase == workflow.Pending:
	case rel.Phase == workflow.Pending, phase.Before(rel.Phase):
		rel.Phase = phase
	}
}

func (b *builder) deleteStep(o *object.Object) Step {
	decision, rel := b.Decisions[o], b.releaseOf(o)
	s := Step{Verb: Delete, ID: o.ID, Wave: helm.Rank(o.ID.Kind), Descendants: b.toRemember(o)}
	// An object whose owner has gone may get a new one at any moment.
	s.change = Change{Target: o, Delete: true, Orphan: decision.Orphan, Unchanged: decision.Reason.Code == policy.OwnerGone}
	switch {
	case decision.Detach:
		return b.detach(s, o)
	case decision.LeavesDataOn != nil:
		s.change.Patch = controllers.LeaveData(o)
		return s.noting(report.Changed, rel.ID, "deleted, after its operator was told to leave its data on the kept volume")
	case decision.Reason.Code == policy.Record:
		return b.deleteRecord(s, o, rel)
	case unexpected(decision.Reason.Code):
		return s.noting(report.Changed, rel.ID, "deleted, since "+decision.Reason.String())
	}
	return s
}

func (b *builder) deleteRecord(s Step, record *object.Object, rel *release) Step {
	s.Wave, s.Settle = recordWave+rel.stored.TurnOf(record), settleTime
	if slices.ContainsFunc(rel.stored.Items, func(item helm.Item) bool { return item.Aggregated }) {
		s.Settle = longSettleTime
	}
	// Its own Namespace outlasts its records, and a restored copy of those must not lay claim to it then.
	if home := b.m.Namespace(rel.ID.Namespace()); record == rel.stored.Newest() && b.Goes(home) && b.m.Holder(home) == rel.ID {
		s.Descendants.Add(home.UID, true)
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
	return !code.Is(policy.InManifest, policy.InStack, policy.Record, policy.SpentHook, policy.GoesWithOwner, policy.GoesWithHolder, policy.OwnerGone)
}

// toPin lists the objects that have the resource policy only in the manifest. Once the records are gone they would
// look like what an interrupted uninstall left behind.
func (b *builder) toPin(rel *release) []*object.Object {
	return lists.Only(b.m.Held(rel.ID), func(o *object.Object) bool {
		item, _ := b.m.Item(o)
		return item.Keep && !o.HasAnnotation(object.PolicyAnnotation) && !o.Terminating()
	})
}

func (b *builder) pinKept(rel *release) {
	if b.order.Ready(rel.records) {
		for _, o := range b.toPin(rel) {
			rel.Steps = append(rel.Steps, patchStep(Annotate, o, object.Annotate(object.PolicyAnnotation, "keep")))
		}
	}
}
