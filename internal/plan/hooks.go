package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

var deleteEvents = []helm.Event{helm.PreDelete, helm.PostDelete}

// hooksDue lists the hooks of an event that are still to run.
func (b *builder) hooksDue(rel *release, event helm.Event) []helm.Hook {
	switch {
	case rel.stored == nil, slices.Contains(b.Overrides.SkipHooks, rel.ID):
		return nil
	case event == helm.PreDelete && rel.atRisk != nil:
		return nil
	case event == helm.PostDelete && rel.LeftRunning: // they are written for a release whose workloads have gone
		return nil
	}
	return rel.stored.HooksDue(event)
}

// eachHook visits every hook that is still to run.
func (b *builder) eachHook(visit func(rel *release, hook helm.Hook, event helm.Event)) {
	for _, rel := range b.byName {
		for _, event := range deleteEvents {
			for _, hook := range b.hooksDue(rel, event) {
				visit(rel, hook, event)
			}
		}
	}
}

// hooks is the node of a release's hooks for one event.
func (rel *release) hooks(event helm.Event) order.Node {
	if event == helm.PreDelete {
		return rel.preDelete
	}
	return rel.postDelete
}

// hookNode is a task while any hook of the event has yet to pass. They run one at a time.
func (b *builder) hookNode(rel *release, event helm.Event, phase workflow.Phase) order.Node {
	if len(b.hooksDue(rel, event)) == 0 {
		return b.graph.Marker()
	}
	return b.addChore(task{release: rel, phase: phase, event: event})
}

// advanceHook moves the first hook that is due a step on: it makes room for it, creates it, waits for it, or records that it has passed.
func (b *builder) advanceHook(rel *release, event helm.Event, phase workflow.Phase) {
	hook, journal := b.hooksDue(rel, event)[0], rel.stored.Journal
	journal.Phase = phase
	live := b.m.Find(hook.ID)
	if gap := b.m.GapFor(hook.ID.Kind); gap != nil {
		rel.Waits = append(rel.Waits, waitOut(gap.Cause))
		return
	}
	if live == nil {
		b.createHook(rel, hook, event, journal)
		return
	}

	mark := rel.stored.MarkOf(live)
	_, isHook := rel.stored.HookOf(live)
	ours, thisRun, failed := mark.Event == event, mark.Run == b.Run, live.Pod.Outcome == object.Failed
	passed := journalStep(rel, journal.With(event, hook))
	passed.Passed = hook.ID
	switch other, until := b.otherUserOf(live, rel); {
	case other != nil:
		rel.Waits = append(rel.Waits, Wait{What: "the hooks of " + string(other.ID) + ", which use the same name", Until: until, Cause: report.About(
			live.ID, report.HookTimedOut, fmt.Sprintf("is a %s hook, but release %s is still using one of the same name", event, other.ID),
		)})
	case ours && !hook.Runs(), ours && live.Pod.Outcome == object.Succeeded:
		rel.Steps = append(rel.Steps, passed)
	case live.Terminating():
		rel.Waits = append(rel.Waits, Wait{Object: live})
	case live.Is(object.CRD): // Helm never deletes one either
		rel.Steps = append(rel.Steps, passed)
	case !isHook && (b.m.Holder(live) != rel.ID || !b.Goes(live)): // as in Helm, a hook may replace an object of its own manifest
		cause := report.About(live.ID, report.HookFailed, fmt.Sprintf("has the name of a %s hook, but is none of this release's hooks", event))
		rel.Waits = append(rel.Waits, Wait{Object: live, Cause: cause, Final: true})
	case !hook.Runs() && !b.mayReplace(rel, hook, live):
		rel.Steps = append(rel.Steps, passed)
	case !ours, !thisRun && failed, !thisRun && b.Now.After(mark.Until): // what an earlier attempt left says nothing about this one
		rel.Steps = append(rel.Steps, Step{Verb: RunHook, ID: live.ID, Descendants: helm.Descendants{live.UID: true}, change: Change{Target: live, Delete: true}})
	case failed:
		cause := report.About(live.ID, report.HookFailed, fmt.Sprintf("is a %s hook and failed: %s", event, report.Clip(live.Pod.Status, report.MaxText)))
		cause.Next = hookAdvice(live) // it stays for that, whatever its delete policy says. A retry replaces it
		rel.Waits = append(rel.Waits, Wait{Object: live, Cause: cause, Final: true})
	default:
		rel.Waits = append(rel.Waits, Wait{Object: live, Hook: event})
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
func (b *builder) otherUserOf(live *object.Object, rel *release) (other *release, until time.Time) {
	if other = b.releases[b.m.HookOf(live)]; other == nil || other == rel {
		return nil, until
	}
	event := other.stored.MarkOf(live).Event
	due := b.hooksDue(other, event)
	if len(due) == 0 || !b.order.Ready(other.hooks(event)) || b.Resisting.Has(due[0].ID) {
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
func (b *builder) mayReplace(rel *release, hook helm.Hook, live *object.Object) bool {
	if b.Keeps(live) || slices.ContainsFunc(b.m.Children(live), b.Keeps) {
		return false
	}
	goesWithAnother := b.Goes(live) && b.releaseOf(live) != rel // it could be deleted while our hooks need it
	return (hook.Replace || goesWithAnother) && !object.CascadesDelete(live.ID.Kind)
}

func (b *builder) createHook(rel *release, hook helm.Hook, event helm.Event, journal helm.Journal) {
	if _, served := b.m.Resources[hook.ID.Kind]; !served { // an earlier hook may have just made its CRD
		cause := report.About(hook.ID, report.HookFailed, fmt.Sprintf("is a %s hook of a kind that the cluster does not have", event))
		rel.Waits = append(rel.Waits, Wait{Patience: time.Minute, Cause: cause})
		return
	}
	until := b.Now.Add(cmp.Or(rel.Timeout, time.Duration(b.Settings.ReleaseTimeout)))
	if !b.Deadline.IsZero() && until.After(b.Deadline) {
		until = b.Deadline
	}
	if event == helm.PreDelete && hook.Runs() { // it may delete an owner, and so hide whose the dependents are
		journal = rel.stored.WithDescendants(journal, b.descendantsOf(rel))
	}
	// The first step fails if the journal has moved on: another run may have seen the hook pass, and removed it.
	create := Change{Create: rel.stored.Manifest(hook, event, b.Run, until)}
	rel.Steps = append(rel.Steps, journalStep(rel, journal), Step{Verb: RunHook, ID: hook.ID, change: create})
}
