package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const (
	// maxDrain is how long Karpenter may wait for disruption budgets, annotations and volumes on the last nodes.
	maxDrain = 2 * time.Minute
	// idlePatience is how long a controller gets to remove a finalizer that has nothing to do.
	idlePatience = 3 * time.Second
)

// unblock gives the steps that help a terminating object on its way.
func (b *builder) unblock(o *object.Object) (steps []Step) {
	if b.getsDeadline(o) && !b.hasDeadline(o) && b.draining {
		deadline := b.Now.Add(b.drainTime()).UTC().Format(time.RFC3339)
		steps = append(steps, patchStep(SetDeadline, o, object.Annotate(controllers.DrainDeadline, deadline)))
	}
	switch stripped, idle := b.toStrip(o), b.idleFinalizer(o); {
	case len(b.abandoned(o)) > 0:
		steps = append(steps, stripStep(StripFinalizer, o, stripped...).noting(report.Changed, "", "removed without its controller, which is down"))
	case len(stripped) > 0:
		text := "finalizer " + report.Some(stripped, 0) + " was stripped, so what it guarded may be orphaned"
		steps = append(steps, stripStep(StripFinalizer, o, stripped...).noting(report.Overridden, "", text))
	case idle == "", b.Now.Before(o.DeletedAt.Add(idlePatience)):
	case controllers.DeployerOf(o) == nil:
		steps = append(steps, stripStep(StripFinalizer, o, idle))
	case o.Detached: // this only finishes the detach
		steps = append(steps, stripStep(Detach, o, idle))
	}
	return steps
}

// whyStripped says why an object may lose a finalizer. It is empty if it does not.
func (b *builder) whyStripped(o *object.Object) string {
	switch stripped, idle := b.toStrip(o), b.idleFinalizer(o); {
	case len(b.abandoned(o)) > 0:
		return "its controller is down, so Ephemeral removes what that made in AWS"
	case len(stripped) > 0:
		return "an override names " + report.Some(stripped, 0)
	case idle != "" && controllers.DeployerOf(o) == nil:
		return idle + " guards nothing, and its controller may never remove it"
	}
	return ""
}

// getsDeadline holds for the NodeClaims of Karpenter or EKS Auto Mode when the whole cluster goes. Their pods then have nowhere to move to,
// so a disruption budget would stall the drain for good.
func (b *builder) getsDeadline(o *object.Object) bool {
	return b.all() && o.Is(controllers.NodeClaim) && !b.CannotPatch.Has(o.ID)
}

// drainTime leaves at least as long again for the instances to be terminated.
func (b *builder) drainTime() time.Duration {
	if b.Deadline.IsZero() {
		return b.longestDrain()
	}
	return max(min(b.longestDrain(), b.Deadline.Sub(b.Now)/2), 0)
}

func (b *builder) longestDrain() time.Duration {
	return min(maxDrain, time.Duration(b.Settings.ReleaseTimeout)/2)
}

// hasDeadline does not count a later one, such as that of a NodePool's terminationGracePeriod.
func (b *builder) hasDeadline(nodeClaim *object.Object) bool {
	deadline, err := time.Parse(time.RFC3339, nodeClaim.Annotations[controllers.DrainDeadline])
	return err == nil && !deadline.After(b.Now.Add(b.longestDrain()))
}

// idleFinalizer is the finalizer, if any, that has nothing to do when an object goes.
func (b *builder) idleFinalizer(o *object.Object) string {
	if !b.Goes(o) || controllers.DeployerOf(o) != nil && b.Prunes(o) {
		return ""
	}
	for _, cleanup := range b.m.Profile(o).Cleanups {
		if cleanup.Idle {
			return cleanup.Finalizer
		}
	}
	return ""
}

// toStrip lists those of an object's finalizers that an override names or Ephemeral abandons. Giving up on a load balancer gives up on its bindings too.
func (b *builder) toStrip(o *object.Object) []string {
	if len(b.Overrides.Strip) == 0 && !b.Settings.Ephemeral {
		return nil
	}
	finalizers := sets.New[string]()
	for _, s := range b.abandoned(o) {
		finalizers.Insert(s.finalizer)
	}
	for _, strip := range b.Overrides.Strip {
		if strip.Covers(o.ID) {
			finalizers.Insert(strip.Finalizer)
		}
		if controllers.IsBinding(o) && controllers.Abandons(o, strip.Object, strip.Finalizer) {
			finalizers.Insert(o.Finalizers...)
		}
	}
	return lists.Only(o.Finalizers, finalizers.Has)
}

func stripStep(verb Verb, o *object.Object, finalizers ...string) Step {
	rest := lists.Except(o.Finalizers, func(f string) bool { return slices.Contains(finalizers, f) })
	s := patchStep(verb, o, object.Body{"metadata": map[string]any{"finalizers": rest}})
	s.change.Unchanged = true
	return s
}
