package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// maxReasons bounds each chain of reasons.
const maxReasons = 20

// ReasonsFor says, a sentence at a time, why an object or a release goes, stays or waits. It is empty if nothing has that name.
// An object is Kind/namespace/name, or Kind/name at cluster scope. The kind may be spelt in any way that kubectl allows.
func (p Plan) ReasonsFor(name string) (lines []string) {
	for _, o := range p.b.named(name) {
		lines = slices.Concat(lines, p.b.whyDecided(o), p.b.whyWaiting(o))
	}
	if id := ident.Release(name); p.b.m.Releases[id] != nil {
		lines = append(lines, p.whyRelease(id)...)
	}
	return lines
}

func (p Plan) whyRelease(id ident.Release) []string {
	if !p.b.Selected[id] {
		return []string{fmt.Sprintf("Release %s stays. Each of its objects is %s.", id, policy.Reason{Code: p.b.Staying[id], Detail: string(id)})}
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

// whyWaiting follows one chain of tasks back from an object, to one that can be done now.
func (b *builder) whyWaiting(o *object.Object) (lines []string) {
	if !b.Goes(o) {
		return nil
	}
	node := b.nodes[o]
	for len(lines) < maxReasons {
		earlier, links, blocked := b.order.Blocker(node)
		if !blocked {
			return append(lines, "Nothing comes before "+b.tasks[node].String()+".")
		}
		if first := b.tasks[earlier]; first.object == nil && first.release.ID == ident.Cluster {
			return append(lines, fmt.Sprintf("Before %s comes only what the plan does first, such as protecting what stays.", b.tasks[node]))
		}
		lines = append(lines, fmt.Sprintf("Before %s comes %s: %s.", b.tasks[node], b.tasks[earlier], b.reasonOf(links, node, earlier)))
		node = earlier
	}
	return lines
}

// reasonOf words the links that lead from one task to a later one.
func (b *builder) reasonOf(links []order.Link, later, earlier order.Node) string {
	for _, link := range links {
		if why, found := b.reasons[link]; found {
			return why.String()
		}
	}
	switch first, then := b.tasks[earlier], b.tasks[later]; {
	case first.object != nil && then.object != nil && slices.Contains(b.triggersOf(then.object), first.object):
		return "that delete takes it along"
	case first.release == then.release && first.release.ID != ident.Cluster:
		return "that is the order within a release"
	}
	return "that has to be settled first"
}

func (t task) String() string {
	switch {
	case t.object != nil && t.release.ID == ident.Cluster:
		return t.object.ID.String()
	case t.object != nil:
		return fmt.Sprintf("%s (release %s)", t.object.ID, t.release.ID)
	case t.phase == workflow.Pending:
		return "a wait of release " + string(t.release.ID)
	}
	return fmt.Sprintf("the turn of the %s of release %s", t.phase, t.release.ID)
}
