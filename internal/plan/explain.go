package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Describe says what a wait is for, for a display.
func (p Plan) Describe(w Wait) workflow.Waiting {
	if w.Object == nil {
		if w.What == "" {
			return workflow.Waiting{For: w.Cause.Headline()}
		}
		return workflow.Waiting{For: w.What}
	}
	if w.Hook != "" {
		return workflow.Waiting{For: w.Object.ID.String(), Since: w.Object.Created, Status: w.Object.Pod.Status}
	}
	o := p.b.culprit(w.Object)
	s := p.b.likeliestFinalizer(o)
	return workflow.Waiting{For: o.ID.String(), Since: o.DeletedAt, Finalizer: s.finalizer, Controller: s.controller, Ready: s.readiness()}
}

// Hopeless reports whether a wait is known not to end unless somebody steps in.
func (p Plan) Hopeless(w Wait) bool {
	switch {
	case w.Object == nil:
		return false
	case w.Hook != "":
		return w.Object.Pod.Ready == 0 && p.b.whyCannotRun(w.Object.Pod.Account) != ""
	}
	o := p.b.culprit(w.Object)
	return o.Terminating() && p.b.likeliestFinalizer(o).hopeless()
}

// Ranked lists a release's waits, with the likeliest root cause first.
func (p Plan) Ranked(r *Release) []Wait {
	blame := func(w Wait) int {
		switch {
		case w.Final:
			return 6
		case w.Cause != nil, w.Hook != "":
			return 5
		case !w.Until.IsZero():
			return 0
		case p.Hopeless(w):
			return 4
		case !w.Object.Terminating():
			return 1
		case p.b.m.Profile(w.Object).Finalized:
			return 3
		}
		return 2
	}
	byBlame := make([][]Wait, 7)
	for _, w := range r.Waits {
		rank := len(byBlame) - 1 - blame(w)
		byBlame[rank] = append(byBlame[rank], w)
	}
	return slices.Concat(byBlame...)
}

// Explain says why a release's waits have not ended. It also gives the objects whose events may say more.
func (p Plan) Explain(r *Release) (report.Cause, []*object.Object) {
	waits := p.Ranked(r)
	switch w := waits[0]; {
	case w.Cause != nil && w.Object == nil:
		return *w.Cause, nil
	case w.Cause != nil:
		return *w.Cause, append([]*object.Object{w.Object}, p.b.m.Children(w.Object)...)
	case w.Object == nil:
		return report.Cause{Code: report.OutOfTime, Detail: "time ran out while it waited for " + w.What}, nil
	case w.Hook != "":
		cause := report.About(w.Object.ID, report.HookTimedOut, fmt.Sprintf("is a %s hook and has not finished: %s", w.Hook, report.Clip(w.Object.Pod.Status, report.MaxText)))
		if why := p.b.whyCannotRun(w.Object.Pod.Account); why != "" {
			cause.Detail += ". It cannot run, since " + why
		} else {
			cause.Next = hookAdvice(w.Object)
		}
		return *cause, append([]*object.Object{w.Object}, p.b.m.Children(w.Object)...)
	}

	o := p.b.culprit(waits[0].Object)
	cause := p.b.explainObject(o)
	for _, w := range waits[1:] {
		switch {
		case w.Object == nil, w.Object == o:
		case len(cause.Others) < report.MaxNamed:
			cause.Others = append(cause.Others, w.Object.ID.String())
		default:
			cause.More++
		}
	}
	return cause, []*object.Object{o}
}

// culprit is the object itself, unless it is a Namespace or a CRD that waits for something inside.
func (b *builder) culprit(o *object.Object) *object.Object {
	found := o
	for _, inside := range b.m.Contents(o) {
		if inside.Terminating() && b.m.Profile(inside).Finalized {
			return inside
		} else if inside.Terminating() && found == o {
			found = inside
		}
	}
	return found
}

func (b *builder) explainObject(o *object.Object) report.Cause {
	cause := *report.About(o.ID, report.ObjectsRemain, "is still there, although what it belongs to has been deleted")
	if !o.Terminating() {
		return cause
	}
	cause.Detail = "has been deleting for " + report.Span(b.Now.Sub(o.DeletedAt).Truncate(time.Second))
	if gap := b.m.GapInside(o); gap != nil {
		cause.Code, cause.Detail = gap.Cause.Code, "cannot be emptied. "+gap.Cause.Detail
		return cause
	}
	s := b.likeliestFinalizer(o)
	if len(o.Finalizers) > 0 {
		cause.Code, cause.Finalizers = report.FinalizerStuck, lists.Union(o.Finalizers)
		cause.ServedBy, cause.Ready = s.release, s.readiness()
	}
	if s.controller != "" && s.release == "" {
		cause.Detail += fmt.Sprintf(", and its controller is %s", s.controller)
	}

	switch waitsFor := b.stillThere(o); {
	case s.health == stopped:
		cause.Next = "repair that controller, or strip the finalizer,"
	case s.health == unserved:
		cause.Detail += ", and nothing in the cluster serves " + s.finalizer
		cause.Next = "install that finalizer's controller again, or strip the finalizer,"
	case waitsFor != nil && waitsFor.Terminating():
		cause.Detail += fmt.Sprintf(". It waits for %s, which is being deleted too", waitsFor.ID)
		cause.Next = fmt.Sprintf("find out why %s does not go", waitsFor.ID)
	case waitsFor != nil:
		cause.Detail += fmt.Sprintf(". It waits for %s", waitsFor.ID)
		cause.Next = fmt.Sprintf("remove %s", waitsFor.ID)
	case s.health == running && b.IsLeftRunning(s.release):
		cause.Next = b.adviseOnLeftRunning(s.release)
	case s.health == running:
		cause.Next = fmt.Sprintf("read the log of %s, which is running, to see what it waits for,", s.controller)
	case len(o.Finalizers) > 0:
		cause.Next = "find out what the controller of that finalizer waits for"
	case o.Is(object.Pod):
		cause.Next = "find out why node " + cmp.Or(o.Pod.Node, "(none)") + " does not stop that pod"
	}
	return cause
}

// adviseOnLeftRunning names the objects for which a controller stays. A stuck object of that controller may be waiting for them.
func (b *builder) adviseOnLeftRunning(id ident.Release) string {
	runsIt := func(w *graph.Workload) bool { return b.m.Home(w.Object) == id }
	var staying []string
	kinds := sets.New[string]()
	for _, o := range b.m.Objects {
		if o.Custom() && !b.Goes(o) && slices.ContainsFunc(b.m.Needs(o), func(n *graph.Need) bool { return slices.ContainsFunc(n.Workloads, runsIt) }) {
			staying = append(staying, o.ID.String())
			kinds.Insert(o.ID.Kind.String())
		}
	}
	advice := "read the log of " + string(id)
	if len(staying) == 0 {
		return advice + ", which is running, to see what it waits for,"
	}
	return fmt.Sprintf("%s, which is left running for %s. If it waits for those, add %s to DeleteKinds,", advice, report.Some(staying, 0), report.Some(sets.List(kinds), 0))
}

// stillThere finds what a terminating object's controller is most likely waiting for: a pod, a node or a dependent.
func (b *builder) stillThere(o *object.Object) *object.Object {
	candidates := slices.Concat(b.m.Users(o), b.m.NamedBy(o))
	switch {
	case o.Is(object.PV):
		candidates = append(b.m.Attachments(o), b.m.BoundTo(o))
	case o.Is(object.Node):
		candidates = b.podsOn(o)
	case o.Is(controllers.NodeClaim):
		for _, node := range b.m.Children(o) {
			candidates = slices.Concat(candidates, b.podsOn(node), []*object.Object{node})
		}
	case slices.Contains(o.Finalizers, "foregroundDeletion"):
		candidates = b.m.Children(o)
	}
	for _, child := range b.m.Children(o) {
		if child.Terminating() {
			candidates = append(candidates, child)
		}
	}
	return cmp.Or(candidates...)
}

// podsOn lists the pods that a node's drain waits for.
func (b *builder) podsOn(node *object.Object) []*object.Object {
	if !node.Is(object.Node) {
		return nil
	}
	return lists.Only(b.m.OfKind(object.Pod), func(pod *object.Object) bool {
		return pod.Pod.Node == node.ID.Name && pod.Pod.Outcome == "" && !pod.OwnedBy(object.DaemonSet)
	})
}
