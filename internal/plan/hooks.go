package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// hooksDue lists the hooks of an event that are still to run.
func (b *builder) hooksDue(u *unit, event helm.Event) []helm.Hook {
	if u.stored == nil || slices.Contains(b.Overrides.SkipHooks, u.ID) {
		return nil
	}
	if event == helm.PostDelete && b.IsLeftRunning(u.ID) { // they are written for a release whose workloads have gone
		return nil
	}
	return u.stored.HooksDue(event)
}

// eachHook visits every hook that is still to run.
func (b *builder) eachHook(visit func(u *unit, hook helm.Hook, event helm.Event)) {
	for _, u := range b.releases() {
		for _, event := range []helm.Event{helm.PreDelete, helm.PostDelete} {
			for _, hook := range b.hooksDue(u, event) {
				visit(u, hook, event)
			}
		}
	}
}

// hooks is the node of a release's hooks for one event.
func (u *unit) hooks(event helm.Event) order.Node {
	if event == helm.PreDelete {
		return u.preDelete
	}
	return u.postDelete
}

// hookNode is a task while any hook of the event has yet to pass. They run one at a time.
func (b *builder) hookNode(u *unit, event helm.Event, phase workflow.Phase) order.Node {
	due := b.hooksDue(u, event)
	if len(due) == 0 {
		return b.graph.Marker()
	}
	return b.addChore(u, phase, func(u *unit) { b.advanceHook(u, due[0], event, phase) })
}

// advanceHook moves one hook a step on: it makes room for it, creates it, waits for it, or records that it has passed.
func (b *builder) advanceHook(u *unit, hook helm.Hook, event helm.Event, phase workflow.Phase) {
	journal := u.stored.Journal
	journal.Phase = phase
	live := b.m.Find(hook.ID)
	if gap := b.m.GapFor(hook.ID.Kind); gap != nil {
		u.Waits = append(u.Waits, waitOut(gap.Cause))
		return
	}
	if live == nil {
		b.createHook(u, hook, event, journal)
		return
	}

	mark := u.stored.MarkOf(live)
	_, isHook := u.stored.HookOf(live)
	ours, thisRun, failed := mark.Event == event, mark.Run == b.Run, live.Pod.Outcome == object.Failed
	passed := journalStep(u, journal.With(event, hook))
	passed.Passed = hook.ID
	switch other, until := b.otherUserOf(live, u); {
	case other != nil:
		u.Waits = append(u.Waits, Wait{What: "the hooks of " + string(other.ID) + ", which use the same name", Until: until, Cause: causeFor(
			report.HookTimedOut, live, fmt.Sprintf("is a %s hook, but release %s is still using one of the same name", event, other.ID),
		)})
	case ours && !hook.Runs(), ours && live.Pod.Outcome == object.Succeeded:
		u.Steps = append(u.Steps, passed)
	case live.Terminating():
		u.Waits = append(u.Waits, Wait{Object: live})
	case live.Is(object.CRD): // Helm never deletes one either
		u.Steps = append(u.Steps, passed)
	case !isHook:
		cause := causeFor(report.HookFailed, live, fmt.Sprintf("has the name of a %s hook, but is none of this release's hooks", event))
		u.Waits = append(u.Waits, Wait{Object: live, Cause: cause, Final: true})
	case !hook.Runs() && !b.mayReplace(u, hook, live):
		u.Steps = append(u.Steps, passed)
	case !ours, !thisRun && failed, !thisRun && b.Now.After(mark.Until): // what an earlier attempt left says nothing about this one
		u.Steps = append(u.Steps, hookDeleteStep(live))
	case failed:
		cause := causeFor(report.HookFailed, live, fmt.Sprintf("is a %s hook and failed: %s", event, live.Pod.Status))
		cause.Next = hookAdvice(live) // it stays for that, whatever its delete policy says. A retry replaces it
		u.Waits = append(u.Waits, Wait{Object: live, Cause: cause, Final: true})
	default:
		u.Waits = append(u.Waits, Wait{Object: live, Hook: event})
	}
}

// hookAdvice gives the command that shows a hook's log. The log itself is never copied, since it may hold secrets.
func hookAdvice(hook *object.Object) string {
	logs := fmt.Sprintf("kubectl logs -n %s %s/%s --all-containers", hook.ID.Namespace, strings.ToLower(hook.ID.Kind.Kind), hook.ID.Name)
	return "read its log with `" + logs + "`, then fix what the hook needs or skip this release's hooks,"
}

// otherUserOf finds another release that made a hook's object, and whose hooks are under way. Two releases of a chart
// that does not put the release's name in its hooks would otherwise delete each other's running Jobs.
// It also gives the time at which that release's turn is over, if this run began it.
func (b *builder) otherUserOf(live *object.Object, u *unit) (other *unit, until time.Time) {
	if other = b.units[b.m.HookOf(live)]; other == nil || other == u {
		return nil, until
	}
	event := other.stored.MarkOf(live).Event
	due := b.hooksDue(other, event)
	if len(due) == 0 || !b.order.Ready(other.hooks(event)) || b.Failing.Has(due[0].ID) {
		return nil, until
	}
	current := cmp.Or(b.m.Find(due[0].ID), live)
	if mark := other.stored.MarkOf(current); mark.Run == b.Run {
		until = mark.Until
	}
	if current.Pod.Outcome == object.Failed || !until.IsZero() && !b.Now.Before(until) {
		return nil, until
	}
	return other, until
}

// mayReplace reports whether a hook's object is deleted and made again. One that has to stay, or would take others along, is used as it is.
func (b *builder) mayReplace(u *unit, hook helm.Hook, live *object.Object) bool {
	if b.Keeps(live) || slices.ContainsFunc(b.m.Children(live), b.Keeps) {
		return false
	}
	goesWithAnother := b.Goes(live) && b.unitOf(live) != u // it could be deleted while our hooks need it
	return (hook.Replace || goesWithAnother) && !object.CascadesDelete(live.ID.Kind)
}

func (b *builder) createHook(u *unit, hook helm.Hook, event helm.Event, journal helm.Journal) {
	if _, served := b.m.Resources[hook.ID.Kind]; !served { // an earlier hook may have just made its CRD
		u.Waits = append(u.Waits, Wait{Patience: time.Minute, Cause: &report.Cause{
			Code: report.HookFailed, Object: hook.ID.String(), Exact: hook.ID.Exact(),
			Detail: fmt.Sprintf("is a %s hook of a kind that the cluster does not have", event),
		}})
		return
	}
	until := b.Now.Add(cmp.Or(u.Timeout, time.Duration(b.Settings.ReleaseTimeout)))
	if !b.Deadline.IsZero() && until.After(b.Deadline) {
		until = b.Deadline
	}
	if event == helm.PreDelete && hook.Runs() { // it may delete an owner, and so hide whose the dependents are
		journal = u.withDescendants(journal, b.descendantsOf(u))
	}
	// The first step fails if the journal has moved on: another run may have seen the hook pass, and removed it.
	u.Steps = append(u.Steps, journalStep(u, journal), createStep(hook.ID, u.stored.Manifest(hook, event, b.Run, until)))
}

// hasUninstaller reports whether a release has a pre-delete Job or Pod that is still to run.
func (b *builder) hasUninstaller(u *unit) bool {
	return slices.ContainsFunc(b.hooksDue(u, helm.PreDelete), helm.Hook.Runs)
}

// madeByOperator reports whether a stray looks like one that a release's operator keeps for itself.
func madeByOperator(o *object.Object, u *unit) bool {
	if !o.Custom() || o.Applied {
		return false
	}
	return o.ID.Namespace == "" || o.ID.Namespace == u.stored.Namespace
}

// letsHooksRun reports whether a release's pre-delete hooks need not wait for a stray. They have the first try at what
// the release's own operator made, and a delete that is refused never keeps them from running.
func (b *builder) letsHooksRun(o *object.Object, u *unit) bool {
	if b.unitOf(o).ID != ident.Cluster || !b.hasUninstaller(u) {
		return false
	}
	if slices.ContainsFunc(b.triggersOf(o), func(trigger *object.Object) bool { return b.Resisting.Has(trigger.ID) }) {
		return true
	}
	return madeByOperator(o, u) && !b.isKarpenters(o)
}

// afterUninstallers leaves what an operator made for itself to its release's pre-delete hook, until that has run.
func afterUninstallers(b *builder) {
	for _, o := range b.going {
		if b.unitOf(o).ID != ident.Cluster || b.isKarpenters(o) {
			continue
		}
		for _, u := range b.controllingUnits(o) {
			if b.hasUninstaller(u) && b.allMadeByOperator(o, u) {
				b.link(u.preDelete, b.just(o).node, uninstallerTier, func() string { return "it may remove what its operator made" })
			}
		}
	}
}

func (b *builder) allMadeByOperator(o *object.Object, u *unit) bool {
	return !slices.ContainsFunc(b.triggersOf(o), func(trigger *object.Object) bool { return !madeByOperator(trigger, u) })
}

// controllingUnits lists the releases of an object's sure controllers and drivers.
func (b *builder) controllingUnits(o *object.Object) (units []*unit) {
	for _, need := range b.m.Needs(o) {
		if need.Sure && (need.Kind == graph.Controller || need.Kind == graph.Driver) {
			units = append(units, b.needed(need).units...)
		}
	}
	return slices.DeleteFunc(units, func(u *unit) bool { return u.ID == ident.Cluster })
}
