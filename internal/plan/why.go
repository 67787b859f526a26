package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// maxReasons bounds each chain of reasons.
const maxReasons = 20

// ReasonsFor says, a sentence at a time, why an object or a release goes, stays or waits. It is empty if nothing has that name.
// An object is Kind/namespace/name, or Kind/name at cluster scope. The kind may be spelt in any way that kubectl allows.
func (p Plan) ReasonsFor(name string) (lines []string) {
	for _, o := range p.b.named(name) {
		lines = slices.Concat(lines, p.b.whyDecided(o), p.b.whyPruned(o), p.b.whyWaiting(o))
	}
	if id := ident.Release(name); p.b.m.Releases[id] != nil {
		lines = append(lines, p.whyRelease(id)...)
	}
	return lines
}

func (p Plan) whyRelease(id ident.Release) []string {
	if !p.b.Selected[id] {
		stays := fmt.Sprintf("Release %s stays. Each of its objects is %s.", id, policy.Reason{Code: p.b.Staying[id], Detail: string(id)})
		return append([]string{stays}, p.b.whyPruned(cmp.Or(p.b.m.Held(id)...))...)
	}
	lines := []string{fmt.Sprintf("Release %s goes.", id)}
	if reason, found := p.b.LeftRunning[id]; found {
		lines = append([]string{fmt.Sprintf("Release %s is %s.", id, reason)}, p.b.whyDecided(reason.About)...)
	}
	for _, edge := range p.Edges {
		if edge.From == id || edge.To == id {
			lines = append(lines, fmt.Sprintf("%s goes before %s: %s.", edge.From, edge.To, edge.Reason))
		}
	}
	return lines
}

func (b *builder) named(name string) []*object.Object {
	kind, path, _ := strings.Cut(strings.Replace(strings.TrimSpace(name), " ", "/", 1), "/")
	namesakes := lists.Only(b.m.Objects, func(o *object.Object) bool { return o.ID.Path() == path })
	return lists.Only(namesakes, func(o *object.Object) bool {
		resource := b.m.Resources[o.ID.Kind]
		spellings := append([]string{o.ID.Kind.Kind, o.ID.Kind.String(), resource.Plural, resource.CRDName()}, resource.ShortNames...)
		return slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, kind) })
	})
}

// whyDecided follows each reason to the object that it names.
func (b *builder) whyDecided(o *object.Object) (lines []string) {
	for seen := sets.New[*object.Object](); o != nil && !seen.Has(o) && len(lines) < maxReasons; {
		seen.Insert(o)
		decision := b.Decisions[o]
		switch owners := lists.Only(slices.Concat(b.m.Owners(o), b.m.Managers(o)), b.Keeps); {
		case decision == nil:
			return append(lines, o.ID.String()+" is left alone, since no rule mentions it.")
		case decision.Reason.Inherited && len(owners) > 0:
			lines = append(lines, fmt.Sprintf("%s stays with its owner, %s.", o.ID, owners[0].ID))
			o = owners[0]
			continue
		case decision.Verb == policy.Keep:
			lines = append(lines, fmt.Sprintf("%s stays. It is %s.", o.ID, decision.Reason))
		case decision.Release == ident.Cluster:
			lines = append(lines, fmt.Sprintf("%s goes, since %s.", o.ID, b.actionFor(o).Reason))
		default:
			lines = append(lines, fmt.Sprintf("%s goes with release %s, since %s.", o.ID, decision.Release, b.actionFor(o).Reason))
		}
		o = decision.Reason.About
	}
	return lines
}

// whyPruned names a GitOps object that goes, and whose own cleanup may delete something that the teardown leaves alone.
func (b *builder) whyPruned(o *object.Object) []string {
	if o == nil || b.Goes(o) {
		return nil
	}
	if pruners := lists.Only(b.m.DeployersAbove(o), b.Prunes); len(pruners) > 0 {
		return []string{fmt.Sprintf("However, %s goes, and its controller may remove it, as it would after `helm uninstall`.", pruners[0].ID)}
	}
	return nil
}

// whyWaiting follows one chain of tasks back from an object, to one that can be done now or is under way.
func (b *builder) whyWaiting(o *object.Object) (lines []string) {
	if !b.Goes(o) {
		return nil
	}
	for t := b.removal(o); len(lines) < maxReasons; {
		earlier, why := b.blockerOf(t)
		if why == "" {
			return append(lines, b.stateOfFirst(t)...)
		}
		lines = append(lines, fmt.Sprintf("Before %s comes %s: %s.", t, earlier, why))
		t = earlier
	}
	return lines
}

// blockerOf picks the most telling of the tasks that come before another, and says why it does. It passes over the
// steps with which every plan begins, and prefers a task that an order rule has put there. Without one, why is empty.
func (b *builder) blockerOf(later task) (earlier task, why string) {
	for node, links := range b.order.Blockers(later.node) {
		t, chosen := b.tasks[node], why != ""
		if t.release == nil || t.phase == workflow.Strays {
			continue
		}
		for _, link := range links {
			if reason, found := b.reasons[link]; found {
				return t, reason.String()
			}
		}
		if !chosen {
			earlier, why = t, b.plainReason(t, later)
		}
	}
	return earlier, why
}

// plainReason says why one task comes before another, where no order rule does.
func (b *builder) plainReason(first, then task) string {
	switch {
	case slices.Contains(b.triggersOf(then.object), first.object):
		return "that delete takes it along"
	case first.release == then.release && first.release.ID != ident.Cluster:
		return "that is the order within a release"
	}
	return "that has to be settled first"
}

// stateOfFirst ends such a chain. If its first object is already being deleted, it says what holds that.
func (b *builder) stateOfFirst(t task) []string {
	switch {
	case t.object != nil && t.object.Terminating():
		cause := b.explainObject(b.culprit(t.object))
		return append([]string{cause.Object + " " + cause.Detail + "."}, cause.Evidence()...)
	case !b.order.Ready(t.node):
		return []string{fmt.Sprintf("Before %s comes only what the plan does first, such as protecting what stays.", t)}
	}
	return []string{fmt.Sprintf("Nothing comes before %s.", t)}
}

func (t task) String() string {
	switch {
	case t.object != nil && t.release.ID == ident.Cluster:
		return t.object.ID.String()
	case t.object != nil:
		return fmt.Sprintf("%s (release %s)", t.object.ID, t.release.ID)
	case len(t.waits) > 0 && t.waits[0].What != "":
		return "the wait for " + t.waits[0].What
	case len(t.waits) > 0:
		return "a wait (" + strings.TrimSuffix(t.waits[0].Cause.Headline(), ".") + ")"
	}
	return fmt.Sprintf("the turn of the %s of release %s", t.phase, t.release.ID)
}
