package uninstall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Doctor explains why a wait did not end. Whatever it cannot read it leaves out: it never fails.
// One Doctor can serve many releases at once, and lists the cluster's workloads only once.
type Doctor struct {
	// Briefs says which release serves what.
	Briefs map[ident.Release]workflow.Brief

	once      sync.Once
	workloads []workload
}

type workload struct {
	holder        ident.Release
	images        []string
	ready, wanted int64
}

// Explain gives the cause for a move that waited too long, or completes the Failure of one that has it.
func (d *Doctor) Explain(ctx context.Context, j *Job, move *Move) report.Cause {
	if move.Failure != nil {
		cause := *move.Failure
		if len(move.Objects) > 0 {
			cause.Event = latestWarning(ctx, j.Client, move.Objects[0])
		}
		return cause
	}
	objects := slices.Clone(move.Objects)
	slices.SortStableFunc(objects, func(a, b *kube.Object) int { return cmp.Compare(blame(b), blame(a)) })
	o := objects[0]
	if move.Hook != "" {
		return d.explainHook(ctx, j, o, string(move.Hook))
	}
	if kube.Container(o.ID.Kind) {
		inside, err := j.contents(ctx, o, nil)
		if err != nil {
			cause := kube.CauseOf(err)
			return report.Cause{Code: cause.Code, Object: o.ID.String(), Exact: o.ID.Exact(), Detail: "cannot be emptied. " + cause.Detail}
		}
		if stuck := stuckInside(inside, o.ID); len(stuck) > 0 {
			return d.Explain(ctx, j, &Move{Objects: stuck})
		}
	}

	cause := report.Cause{
		Code: report.ObjectsRemain, Object: o.ID.String(), Exact: o.ID.Exact(),
		Detail: "is still there, although what it belongs to has been deleted", Event: latestWarning(ctx, j.Client, o),
	}
	if o.Deleting() {
		cause.Detail = "has been deleting for " + report.Span(j.Now().Sub(o.DeletedAt).Truncate(time.Second))
	}
	if len(o.Finalizers) > 0 {
		cause.Code, cause.Finalizers = report.FinalizerStuck, slices.Compact(slices.Sorted(slices.Values(o.Finalizers)))
		cause.ServedBy, cause.Ready = d.server(ctx, j, o)
	}
	seen := map[ident.Object]bool{o.ID: true}
	for _, other := range objects {
		if !seen[other.ID] && len(cause.Others) < report.MaxNamed {
			cause.Others = append(cause.Others, other.ID.String())
		}
		seen[other.ID] = true
	}
	cause.More = len(seen) - 1 - len(cause.Others)
	return cause
}

// blame ranks objects by how likely they are to be the root cause.
func blame(o *kube.Object) int {
	switch {
	case !o.Deleting():
		return 0
	case slices.ContainsFunc(o.Finalizers, func(f string) bool { return !controllers.Platform(f) }):
		return 2
	}
	return 1
}

func stuckInside(s *snapshot.Snapshot, container ident.Object) (stuck []*kube.Object) {
	for _, o := range s.Contents(container) {
		if o.Deleting() {
			stuck = append(stuck, o.Object)
		}
	}
	return stuck
}

func (d *Doctor) explainHook(ctx context.Context, j *Job, hook *kube.Object, event string) report.Cause {
	state, _ := hookState(hook)
	cause := *hookCause(report.HookTimedOut, hook, fmt.Sprintf("is a %s hook and has not finished: %s", event, state))
	cause.Event = latestWarning(ctx, j.Client, hook)
	pods, _ := j.Client.List(ctx, kube.Query{Kind: kube.Pod, Namespace: hook.ID.Namespace, Labels: jobLabel + "=" + hook.ID.Name})
	if len(pods) > 0 && cause.Event == "" {
		cause.Event = latestWarning(ctx, j.Client, pods[len(pods)-1])
	}
	return cause
}

// server names the release that should remove an object's finalizers, and says how many of its pods are ready.
func (d *Doctor) server(ctx context.Context, j *Job, o *kube.Object) (id ident.Release, ready string) {
	d.once.Do(func() { d.workloads = listWorkloads(ctx, j.Client) })
	var candidates []ident.Release
	for candidate, brief := range d.Briefs {
		if slices.ContainsFunc(fate.Duties(brief, o), func(duty workflow.Duty) bool {
			return duty.Part == workflow.Serves &&
				(duty.Controller != controllers.CSI.Name || slices.Contains(brief.Drivers, o.Annotations["pv.kubernetes.io/provisioned-by"]))
		}) {
			candidates = append(candidates, candidate)
		}
	}
	slices.Sort(candidates)
	for _, demand := range controllers.Demands(o) { // the controller may be out of scope
		for _, w := range d.workloads {
			if demand.Controller != nil && w.holder != "" && demand.Controller.Runs(w.images) {
				candidates = append(candidates, w.holder)
			}
		}
	}
	if len(candidates) == 0 || d.workloads == nil {
		return cmp.Or(candidates...), ""
	}
	holder := candidates[0]
	if r, err := j.Store.Load(ctx, holder); err == nil {
		holder = r.Annotated()
	}
	var up, wanted int64
	for _, w := range d.workloads {
		if w.holder == holder {
			up, wanted = up+w.ready, wanted+w.wanted
		}
	}
	return candidates[0], fmt.Sprintf("%d/%d", up, wanted)
}

func listWorkloads(ctx context.Context, client *kube.Client) []workload {
	workloads := []workload{}
	for _, kind := range kube.LongRunning {
		err := client.Scan(ctx, kube.Query{Kind: kind, Full: true}, func(o *kube.Object) {
			workloads = append(workloads, workload{
				holder: o.Release(), images: o.Images(),
				ready:  o.Number("status", "readyReplicas") + o.Number("status", "numberReady"),
				wanted: o.Number("spec", "replicas") + o.Number("status", "desiredNumberScheduled"),
			})
		})
		if err != nil {
			return nil
		}
	}
	return workloads
}

func latestWarning(ctx context.Context, client *kube.Client, o *kube.Object) string {
	events, _ := client.List(ctx, kube.Query{
		Kind: kube.Event, Namespace: o.ID.Namespace, Fields: "type=Warning,involvedObject.uid=" + string(o.UID), Full: true,
	})
	if len(events) == 0 {
		return ""
	}
	when := func(e *kube.Object) string { // RFC 3339 in UTC sorts as text
		return cmp.Or(e.Text("series", "lastObservedTime"), e.Text("lastTimestamp"), e.Text("eventTime"), e.Text("metadata", "creationTimestamp"))
	}
	latest := slices.MaxFunc(events, func(a, b *kube.Object) int { return cmp.Compare(when(a), when(b)) })
	return report.Clip(latest.Text("reason")+": "+latest.Text("message"), report.MaxText)
}
